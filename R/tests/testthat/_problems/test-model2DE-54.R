# Extracted from test-model2DE.R:54

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "endopy", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
skip_without_python()
forest <- fit_forest()
explain <- function(data = flowers, ...) model2DE(forest, "rf", data, iris$Species, classPos = "versicolor", ...)

# test -------------------------------------------------------------------------
plain <- fit_forest(iris[1:4])
rules <- preCluster(plain, "rf", iris[1:4], iris$Species, times = 1)$exec
cut <- discretizeDecisions(rules, iris[1:4], iris$Species, K = 3)
on_rows <- function(step, rules, ...) step(rules, cut$data_ctg, iris$Species, "versicolor", ...)
expect_setequal(on_rows(getDecisionsMetrics, cut$rules_ctg)$condition, cut$rules_ctg$condition)
