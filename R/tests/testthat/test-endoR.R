skip_without_python()
# endoR is on no repository, so DESCRIPTION cannot suggest it and it is found by name.
original <- "endoR"
skip_if_not_installed(original)
suppressPackageStartupMessages(withr::local_package("caret"))
endor <- function(name, ...) {
  utils::capture.output(result <- suppressMessages(getExportedValue(original, name)(...)))
  result
}
forest <- fit_forest(iris[1:4], ntree = 8)
withr::local_options(endopy.compat = TRUE)

test_that("every function of endoR is here, with its arguments in its order", {
  for (name in getNamespaceExports(original)) {
    theirs <- names(formals(getExportedValue(original, name)))
    expect_equal(names(formals(getExportedValue("endopy", name)))[seq_along(theirs)], theirs, label = name)
  }
})

test_that("model2DE() gives endoR's tables", {
  arguments <- list(forest, "rf", iris[1:4], iris$Species, classPos = "versicolor", discretize = TRUE, K = 3)
  ours <- do.call(model2DE, arguments)
  theirs <- do.call(endor, c("model2DE", arguments))
  expect_named(ours, names(theirs))
  expect_same_network(ours, theirs)
  for (name in c("nodes_agg", "edges_agg")) {
    sums <- colSums(Filter(is.numeric, as.data.frame(theirs[[name]])))
    expect_equal(colSums(as.data.frame(ours[[name]])[names(sums)]), sums, tolerance = 1e-6)
  }
})

test_that("resampling and selection give endoR's rows and numbers", {
  arguments <- list(forest, "rf", iris[1:4], iris$Species, "versicolor", times = 3, p = 0.8, K = 3, filter = FALSE,
                    seed = 1)
  expect_message(ours <- do.call(model2DE_resampling, arguments), "ignores seed")
  theirs <- do.call(endor, c("model2DE_resampling", arguments))
  expect_identical(ours$partitions, theirs$partitions)
  expected <- endor("stabilitySelection", theirs, 20)
  expect_same_network(stabilitySelection(ours, 20), expected)
  expect_same_network(stabilitySelection(theirs, 20), expected)
  expect_equal(evaluateAlpha(ours, c(1, 20), decision_ensembles = FALSE),
               endor("evaluateAlpha", theirs, c(1, 20), decision_ensembles = FALSE))
})

test_that("workers take endoR's plan", {
  plan <- endor("preCluster", forest, "rf", iris[1:4], iris$Species, times = 3, p = 0.8, discretize = TRUE, K = 3)
  ours <- model2DE_resampling(forest, "rf", iris[1:4], iris$Species, "versicolor", 3, 0.8, K = 3, filter = FALSE)
  pieces <- on_workers(plan, iris$Species, classPos = "versicolor", filter = FALSE)
  expect_same_network(stabilitySelection(pieces, 30), stabilitySelection(ours, 30))
})
