# Prints endoR's CPU seconds for preparing the cirrhosis analysis, and for one resample (the mean of two).
# Usage: Rscript time_endor.R FOLDER
suppressPackageStartupMessages({
  library(endoR)
  library(caret)
})
folder <- commandArgs(TRUE)[1]
model <- readRDS(file.path(folder, "model.rds"))
data <- read.csv(file.path(folder, "data.csv"), check.names = FALSE)
target <- factor(read.csv(file.path(folder, "target.csv"))$target)
cpu <- function(work) sum(system.time(suppressMessages(work))[c("user.self", "sys.self")])

preparing <- cpu(plan <- preCluster(model, "rf", data, target, times = 2, p = 0.75, classPos = "Cirrhosis",
                                    discretize = TRUE, K = 3))
resampling <- cpu(for (rows in plan$partitions) {
  run <- model2DE(data = plan$data[rows, ], target = target[rows], exec = plan$exec, classPos = "Cirrhosis",
                  min_imp = 1, light = TRUE)
  stopifnot(nrow(run$edges) > 0)
})
cat("\n", preparing, resampling / 2, "\n")
