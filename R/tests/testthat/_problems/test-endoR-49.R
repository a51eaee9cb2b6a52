# Extracted from test-endoR.R:49

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "endopy", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
skip_without_python()
original <- "endoR"
skip_if_not_installed(original)
suppressPackageStartupMessages(withr::local_package("caret"))
endor <- function(name, ...) {
  utils::capture.output(result <- suppressMessages(getExportedValue(original, name)(...)))
  result
}
forest <- fit_forest(iris[1:4], ntree = 8)
withr::local_options(endopy.compat = TRUE)

# test -------------------------------------------------------------------------
plan <- endor("preCluster", forest, "rf", iris[1:4], iris$Species, times = 3, discretize = TRUE)
ours <- model2DE_resampling(forest, "rf", iris[1:4], iris$Species, "versicolor", times = 3, filter = FALSE)
pieces <- on_workers(plan, iris$Species, classPos = "versicolor", filter = FALSE)
expect_same_network(stabilitySelection(pieces, 30), stabilitySelection(ours, 30))
