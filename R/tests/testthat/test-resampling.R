skip_without_python()
forest <- fit_forest()
resample <- function(step = model2DE_resampling, ...) {
  step(forest, "rf", flowers, iris$Species, classPos = "versicolor", times = 6, p = 0.8, K = 3, ...)
}
model <- fit_study()
on_study <- function(step, ...) step(model, "rf", study$x, study$y, times = 5, ...)

for (compat in c(FALSE, TRUE)) {
  test_that(paste("workers give what one call gives, with compat", compat), {
    plan <- on_study(preCluster, discretize = TRUE, compat = compat)
    # As in endoR's example.
    colnames(plan$data) <- compatibleNames(colnames(plan$data))
    pieces <- on_workers(plan, study$y, filter = FALSE)
    expect_named(pieces[[1]], c("pdecisions", "rules", "nodes_agg", "edges_agg"))
    whole <- on_study(model2DE_resampling, discretize = TRUE, filter = FALSE, compat = compat)
    expect_same_network(stabilitySelection(pieces, 20), stabilitySelection(whole, 20))
    expect_identical(attr(stabilitySelection(pieces, 20), "endopy")$compat, compat)
  })
}

test_that("workers take numeric labels for classes if the model does", {
  labels <- as.numeric(iris$Species == "versicolor")
  arguments <- list(fit_forest(y = factor(labels)), "rf", flowers, labels, times = 1, discretize = TRUE)
  plan <- suppressMessages(do.call(preCluster, arguments))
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
  rows <- resample(preCluster, compat = TRUE)$partitions
  expect_identical(.Random.seed, before)
  expect_identical(rows[[2]], withr::with_seed(2, sample(150, 120, TRUE, rep(1, 150))))
  expect_identical(suppressMessages(resample(preCluster, compat = TRUE, seed = 1))$partitions, rows)
  expect_length(intersect(resample(preCluster)$partitions, resample(preCluster, seed = 1)$partitions), 0)
  expect_setequal(as.character(iris$Species[resample(preCluster, sample_weight = 1:0, compat = TRUE)$partitions[[1]]]), "versicolor")
})

test_that("resamples of one class select nothing", {
  expect_warning(stable <- stabilitySelection(resample(sample_weight = 1:0, compat = TRUE)), "No rule is stable")
  expect_equal(nrow(stable$nodes), 0)
})

test_that("what is missing is named", {
  expect_error(model2DE_cluster(1:10), "data, target, exec")
  expect_error(stabilitySelection(list(1, 2)), "model2DE_resampling")
  expect_error(evaluateAlpha(resample()$resamp), "Give `data`")
  expect_error(resample(sample_weight = 1:3), "3 values, but data has 150")
  expect_error(resample(sample_weight = 1:3, compat = TRUE), "3 values, but target has 150")
})

test_that("each mode has its own defaults", {
  defaults <- function(compat) {
    runs <- model2DE_resampling(forest, "rf", flowers, iris$Species, "versicolor", compat = compat)
    alpha <- stabilitySelection(runs)$parameters[["alpha_error"]]
    c(length(runs$resamp), length(runs$partitions[[1]]), alpha, "Petal.Width" %in% names(runs$data))
  }
  expect_equal(defaults(FALSE), c(100, 112, 5, TRUE))
  expect_equal(defaults(TRUE), c(10, 75, 1, FALSE))
})

test_that("subjects, covariates, weights and pruning options reach the workers", {
  design <- list(groups = rep(1:100, 3), adjust = study$x["age"], sample_weight = rep(1:2, 150), fdr = 0.05)
  plan <- do.call(on_study, c(preCluster, design))
  whole <- stabilitySelection(do.call(on_study, c(model2DE_resampling, design, maxDecay = 0.1)), 20)
  stable <- stabilitySelection(on_workers(plan, study$y, maxDecay = 0.1), 20)
  expect_same_network(stable, whole)
  expect_equal(stable$rules_summary, whole$rules_summary)
  expect_equal(getAssociations(stable), getAssociations(whole))
  expect_true(all(table(factor(design$groups[plan$partitions[[1]]])) %% 3 == 0))
  expect_error(on_workers(plan, rev(study$y)), "target or classPos is not what preCluster")
})

test_that("workers heed rules that were edited, also in place", {
  plan <- on_study(preCluster)
  first <- function() model2DE_cluster(plan$partitions[[1]])$rules
  with_globals(list(data = plan$data, target = study$y, exec = plan$exec), {
    expect_gt(nrow(first()), 1)
    data.table::set(plan$exec, seq_len(nrow(plan$exec)), "condition", "X[,1]>0.5")
    expect_equal(first()$condition, "X[,1]>0.5")
  })
})

test_that("only the first resample carries the analysis back", {
  pieces <- on_workers(on_study(preCluster), study$y)
  expect_gt(nrow(getAssociations(stabilitySelection(rev(pieces)))), 0)
  expect_error(getAssociations(stabilitySelection(pieces[-1])), "the first among them")
})

test_that("survival times and counts reach the workers", {
  skip_if_not_installed("survival")
  rate <- exp(study$y - mean(study$y))
  years <- rep(1:3, 100)
  times <- withr::with_seed(1, stats::rexp(300, rate))
  outcomes <- list(
    list(target = survival::Surv(pmin(times, 3), times < 3)),
    list(target = withr::with_seed(1, stats::rpois(300, rate * years)), exposure = years)
  )
  rules <- on_study(preCluster)
  for (outcome in outcomes) {
    once <- do.call(model2DE, c(list(data = rules$data, exec = rules$exec), outcome))
    expect_gt(subset(getAssociations(once), feature == "g__Blautia")$effect_low, 0)
  }
  given <- c(list(model, "rf", study$x, times = 3), outcomes[[2]])
  plan <- do.call(preCluster, given)
  expect_same_network(stabilitySelection(on_workers(plan, given$target), 20),
                      stabilitySelection(do.call(model2DE_resampling, given), 20))
  expect_error(model2DE(model, "rf", study$x, survival::Surv(times, times + 1, times < 3)), "right-censored")
})
