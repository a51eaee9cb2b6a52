# Extracted from test-resampling.R:61

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "endopy", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
skip_without_python()
forest <- fit_forest()
resample <- function(step = model2DE_resampling, ...) {
  step(forest, "rf", flowers, iris$Species, classPos = "versicolor", times = 6, p = 0.8, K = 3, ...)
}
for (compat in c(FALSE, TRUE)) {
  test_that(paste("workers give what one call gives, with compat", compat), {
    plan <- resample(preCluster, discretize = TRUE, compat = compat)
    # As in endoR's example.
    colnames(plan$data) <- compatibleNames(colnames(plan$data))
    pieces <- on_workers(plan, iris$Species, classPos = "versicolor", filter = FALSE)
    expect_named(pieces[[1]], c("pdecisions", "rules", "nodes_agg", "edges_agg"))
    whole <- resample(filter = FALSE, compat = compat)
    expect_same_network(stabilitySelection(pieces, 20), stabilitySelection(whole, 20))
    expect_identical(attr(stabilitySelection(pieces, 20), "endopy")$compat, compat)
  })
}

# test -------------------------------------------------------------------------
expect_error(model2DE_cluster(1:10), "data, target, exec")
expect_error(stabilitySelection(list(1, 2)), "model2DE_resampling")
expect_error(evaluateAlpha(resample()$resamp), "Give `data`")
expect_error(resample(sample_weight = 1:3), "3 values, but target has 150")
