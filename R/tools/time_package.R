# CPU seconds of the cirrhosis analysis through the R package: Rscript R/tools/time_package.R FOLDER
# The folder holds model.rds, data.csv and target.csv, as the cirrhosis vignette makes them.
library(endopy)
in_folder <- function(name) file.path(commandArgs(TRUE), name)
model <- readRDS(in_folder("model.rds"))
table <- read.csv(in_folder("data.csv"), check.names = FALSE)
target <- factor(read.csv(in_folder("target.csv"))$target)

timed <- function(label, work) {
  time <- system.time(suppressMessages(work))
  cat(sprintf("%-36s %5.2f\n", label, time[["user.self"]] + time[["sys.self"]]))
  invisible(work)
}
explain <- function(step, ...) step(model, "rf", table, target, classPos = "Cirrhosis", ...)

timed("start and first call", explain(model2DE))
timed("model2DE", explain(model2DE))
for (compat in c(FALSE, TRUE)) {
  cat("\n100 resamples, compat =", compat, "\n")
  options <- c(list(times = 100, p = 0.75, compat = compat), if (compat) list(discretize = TRUE, K = 3))
  min_imp <- 1
  runs <- timed("model2DE_resampling", do.call(explain, c(model2DE_resampling, options, min_imp = min_imp)))
  plan <- timed("preCluster", do.call(explain, c(preCluster, options)))
  data <- plan$data
  exec <- plan$exec
  pieces <- timed("model2DE_cluster on each", lapply(plan$partitions, model2DE_cluster))
  stable <- timed("stabilitySelection", stabilitySelection(pieces, alpha_error = 5))
  stopifnot(identical(stable$nodes, stabilitySelection(runs, alpha_error = 5)$nodes))
}
