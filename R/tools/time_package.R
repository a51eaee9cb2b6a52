# CPU seconds of the cirrhosis analysis through the R package: Rscript R/tools/time_package.R FOLDER
# The folder holds model.rds, data.csv and target.csv, as the cirrhosis vignette makes them.
library(endopy)
in_folder <- function(name) file.path(commandArgs(TRUE), name)
model <- readRDS(in_folder("model.rds"))
data <- read.csv(in_folder("data.csv"), check.names = FALSE)
target <- factor(read.csv(in_folder("target.csv"))$target)

timed <- function(label, work) {
  time <- system.time(work)
  cat(sprintf("%-22s %5.2f\n", label, time[["user.self"]] + time[["sys.self"]]))
  invisible(work)
}
once <- function() model2DE(model, "rf", data, target, classPos = "Cirrhosis", discretize = TRUE, K = 3)

timed("start and first call", once())
timed("model2DE", once())
runs <- timed("model2DE_resampling", model2DE_resampling(
  model, "rf", data, target, classPos = "Cirrhosis", K = 3, times = 100, p = 0.75, min_imp = 1
))
timed("stabilitySelection", stabilitySelection(runs, alpha_error = 5))
