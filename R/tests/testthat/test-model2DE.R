skip_without_python()
forest <- fit_forest()
explain <- function(data = flowers, ...) model2DE(forest, "rf", data, iris$Species, classPos = "versicolor", ...)

test_that("the result has endoR's layout", {
  de <- explain(discretize = TRUE, K = 3)
  expect_named(de, c("data", "exec", "rules_ori", "rules_pruned", "rules_imp", "rules_filtered", "nodes", "edges",
                     "nodes_agg", "edges_agg"))
  expect_true(all(vapply(de, data.table::is.data.table, NA)))
  expect_type(de$edges$d_assoc, "character")
  expect_contains(names(de$data), c("Petal.Width__Medium", "bed's kind__dry & warm", "bed's kind__caf\u00e9"))
  light <- explain(discretize = TRUE, K = 3, light = TRUE)
  expect_equal(light$rules, de$rules_filtered)
  expect_equal(light$n_decisions, nrow(de$rules_imp))
})

test_that("R finds the reported support and prediction by running each condition", {
  de <- explain()
  X <- as.data.frame(de$data)
  rows <- lapply(de$rules_imp$condition, function(condition) eval(str2lang(condition)))
  expect_equal(vapply(rows, mean, 0), de$rules_imp$support)
  expect_equal(vapply(rows, function(own) mean(iris$Species[own] == "versicolor"), 0), de$rules_imp$pred)
})

test_that("tibbles, data tables, text columns and threads change nothing", {
  skip_if_not_installed("tibble")
  expected <- explain()
  as_text <- flowers
  as_text[[5]] <- as.character(as_text[[5]])
  expect_same_network(explain(tibble::as_tibble(flowers)), expected)
  expect_same_network(explain(data.table::as.data.table(as_text)), expected)
  expect_same_network(explain(in_parallel = TRUE, n_cores = 2), expected)
})

test_that("one option gives endoR's numbers", {
  compat <- withr::with_options(list(endopy.compat = TRUE), explain(discretize = TRUE))
  expect_same_network(compat, explain(discretize = TRUE, compat = TRUE))
  expect_lt(sum(compat$exec$n), sum(explain(discretize = TRUE)$exec$n))
})

test_that("the class is named, and may be given in any type", {
  two <- factor(as.integer(iris$Species == "versicolor"))
  model <- fit_forest(y = two)
  expect_message(unnamed <- model2DE(model, "rf", flowers, two), "Positive class: 1")
  expect_same_network(model2DE(model, "rf", flowers, two, classPos = 1), unnamed)
  expect_same_network(model2DE(model, "rf", flowers, as.numeric(two == 1), classPos = "1"), unnamed)
})

for (compat in c(FALSE, TRUE)) {
  test_that(paste("the steps one at a time give what model2DE() gives, with compat", compat), {
    withr::local_options(endopy.compat = compat)
    numbers <- study$x[1:4]
    plain <- fit_forest(numbers, study$y)
    cut <- discretizeDecisions(preCluster(plain, "rf", numbers, study$y, times = 1)$exec, numbers, K = 3)
    on_rows <- function(step, rules, ...) step(rules, cut$data_ctg, study$y, ...)
    expect_contains(cut$rules_ctg$condition, on_rows(getDecisionsMetrics, cut$rules_ctg)$condition)
    rules <- on_rows(decisionImportance, on_rows(pruneDecisions, cut$rules_ctg, maxDecay = 0.05, typeDecay = 2))
    network <- on_rows(getNetwork, filterDecisionsImportances(rules))
    expect_same_network(network, model2DE(plain, "rf", numbers, study$y, discretize = TRUE, K = 3))
    expect_equal(sum(featureImportance(network$nodes_agg)$importance), sum(network$nodes$importance))
  })
}

test_that("the small steps give endoR's lists", {
  data <- data.frame(kind = c("a", "b"), age = 1:6)
  splits <- discretizeData(data, K = 3, features = 2, return_split = TRUE)
  expect_equal(splits$splitV, list(`2` = c(min = 1, Low = 2, Medium = 4, High = 6)))
  expect_equal(splits$splitV_med, list(`2` = list(Low = 1.5, Medium = 3.5, High = 5.5)))
  rules <- data.frame(condition = "X[,2]>5 & X[,1] %in% c('b')", n = 1)
  expect_equal(discretizeDecisions(rules, splits$data_ctg, splitV = splits$splitV_med), discretizeDecisions(rules, data, K = 3),
               ignore_attr = "endopy_origin")
  expect_equal(getThresholds(rules$condition, data), list(`2` = list(var_v = 1:6, thr = 5)))
  expect_equal(as.character(discretizeData_model(data, rules$condition)$age), rep(c("Low", "High"), c(5, 1)))
  dummies <- decisions2FullDummy(rules, data)
  expect_named(dummies$data_dummy, c("kind__a", "kind__b", "age"))
  expect_equal(changeDecisionsDummies(data.frame(condition = "X[,1]<=0.5"), "kind", dummies$data_dummy)$condition, "X[,2]>0.5")
  expect_equal(compatibleNames(c("a. b__c;", NA)), c("a_b_c", NA))
  taxa <- data.frame(Feature = c("genus", "species"), f = "F", g = "G", s = c(NA, "S"))
  expect_equal(aggregateTaxa(taxa, weights = data.frame(Feature = taxa$Feature, weight = 2:1))$newFeature, c("genus", "genus"))
})

test_that("mistakes are errors in R's words, and conditions are never run", {
  expect_error(model2DE(forest, "rf", flowers, iris$Species, classPos = "rose"), "classPos='rose' is not a class")
  expect_error(explain(K = 1), "K must be")
  expect_error(explain(flowers[-1]), "Sepal.Length")
  expect_error(model2DE(lm(mpg ~ wt, mtcars), "rf", mtcars, mtcars$mpg), "is a lm")
  expect_error(explain(exec = data.frame(condition = "stop('ran')")), "cannot read")
})

test_that("a table of levels remembers its numbers, and its factors", {
  whole <- model2DE(fit_study(), "rf", study$x, study$y, K = 3)
  again <- model2DE(data = whole$data, target = study$y, exec = whole$exec)
  expect_equal(getAssociations(again), getAssociations(whole))
  expect_same_network(again, whole)
  stored <- unserialize(serialize(whole$data, NULL))
  expect_gt(nrow(pruneDecisions(whole$exec, stored, study$y)), 0)
})

test_that("the defaults are Python's, and the signatures show them", {
  inspect <- reticulate::import("inspect")
  names <- c(model2DE = "model2de", model2DE_resampling = "model2de_resampling", preCluster = "pre_cluster",
             stabilitySelection = "stability_selection", pruneDecisions = "prune_decisions", distill = "distill",
             discretizeDecisions = "discretize_decisions", filterDecisionsImportances = "filter_decisions_importances")
  spelling <- reticulate::import("endopy.method.keywords")$R_NAMES
  for (name in names(names)) {
    theirs <- inspect$signature(reticulate::import("endopy")[[names[[name]]]])$parameters
    theirs <- reticulate::import_builtins()$dict(theirs)
    shown <- Filter(function(value) is.null(value) || is.atomic(value), as.list(formals(name)))
    for (option in setdiff(names(shown), c("maxdepth", "data"))) {
      own <- theirs[[c(spelling[[option]], option)[1]]]
      if (!is.null(own)) expect_equal(shown[[option]], own$default, label = paste(name, option))
    }
  }
})

test_that("thresholds are kept unless K is given, and under compat unless discretize is", {
  expect_contains(names(explain()$data), "Petal.Width")
  expect_contains(names(explain(K = 3)$data), "Petal.Width__Medium")
  expect_contains(names(explain(K = 3, compat = TRUE)$data), "Petal.Width")
  wrapper <- function(K = 3) explain(K = K)
  expect_contains(names(wrapper()$data), "Petal.Width__Medium")
})

test_that("columns may be renamed by compatibleNames() after the model is fitted", {
  renamed <- stats::setNames(flowers, compatibleNames(names(flowers)))[5:1]
  expect_equal(sort(explain(renamed)$nodes$importance), sort(explain()$nodes$importance))
  expect_contains(explain(renamed)$nodes$var, "Petal_Width")
})
