skip_without_python()
forest <- fit_forest()
resample <- function(step = model2DE_resampling, ...) {
  step(forest, "rf", flowers, iris$Species, classPos = "versicolor", times = 6, p = 0.8, K = 3, ...)
}

for (compat in c(FALSE, TRUE)) {
  test_that(paste("workers give what one call gives, with compat", compat), {
    plan <- resample(preCluster, discretize = TRUE, compat = compat)
    globals <- list(data = plan$data, target = iris$Species, exec = plan$exec, classPos = "versicolor", filter = FALSE)
    pieces <- with_globals(globals, lapply(plan$partitions, model2DE_cluster))
    expect_named(pieces[[1]], c("pdecisions", "rules", "nodes_agg", "edges_agg"))
    whole <- resample(filter = FALSE, compat = compat)
    expect_same_network(stabilitySelection(unserialize(serialize(pieces, NULL)), 20), stabilitySelection(whole, 20))
    expect_identical(attr(stabilitySelection(pieces, 20), "endopy")$compat, compat)
  })
}

test_that("workers take numeric labels for classes if the model does", {
  labels <- as.numeric(iris$Species == "versicolor")
  arguments <- list(fit_forest(y = factor(labels)), "rf", flowers, labels, times = 1, discretize = TRUE)
  plan <- do.call(preCluster, arguments)
  piece <- with_globals(list(data = plan$data, target = labels, exec = plan$exec), model2DE_cluster(plan$partitions[[1]]))
  expect_message(whole <- do.call(model2DE_resampling, arguments), "Positive class: 1")
  expect_equal(keyed(piece$rules, "err"), keyed(whole$resamp[[1]]$rules, "err"))
})

test_that("evaluateAlpha() counts the stable rules and their rows", {
  runs <- resample()
  alphas <- evaluateAlpha(runs, c(1, 20))
  expect_named(alphas, c("1", "20", "summary_table"))
  expect_named(alphas$`20`, c("parameters", "rules_agg", "rules_summary", "edges_agg", "nodes_agg", "nodes", "edges"))
  stable <- subset(alphas$`20`$rules_summary, inN >= 0.7 * 6)$condition
  X <- as.data.frame(runs$data)
  covered <- Reduce(`|`, lapply(stable, function(condition) eval(str2lang(condition))))
  expect_equal(unlist(alphas$summary_table[2, ]), c(alpha = 20, n_dec = length(stable), n_samp = sum(covered)))
  expect_equal(nrow(alphas$`20`$rules_agg), sum(alphas$`20`$rules_summary$inN))
})

test_that("the seed chooses the rows and leaves the session's random numbers alone", {
  withr::local_seed(7)
  before <- .Random.seed
  rows <- resample(preCluster)$partitions
  expect_identical(.Random.seed, before)
  expect_identical(rows[[2]], withr::with_seed(2, sample(150, 120, TRUE, rep(1, 150))))
  expect_length(intersect(rows, resample(preCluster, seed = 1)$partitions), 0)
  expect_setequal(as.character(iris$Species[resample(preCluster, sample_weight = 1:0)$partitions[[1]]]), "versicolor")
})

test_that("resamples of one class select nothing", {
  expect_warning(stable <- stabilitySelection(resample(sample_weight = 1:0)), "No rule is stable")
  expect_error(plotNetwork(stable), "no nodes")
})

test_that("what is missing is named", {
  expect_error(model2DE_cluster(1:10), "data, target, exec")
  expect_error(stabilitySelection(list(1, 2)), "model2DE_resampling")
  expect_error(evaluateAlpha(resample()$resamp), "Give `data`")
  expect_error(resample(sample_weight = 1:3), "3 values, but target has 150")
})
