#' Measure, prune, score and filter rules
#'
#' The steps of [model2DE()] one at a time. `getDecisionsMetrics()` measures the rules and drops those that hold
#' no row. `pruneDecisions()` tests the features, and shortens and merges the rules.
#' `decisionImportance()` scores them and orders them by
#' falling `imp * n`. `filterDecisionsImportances()` drops the many that carry little importance.
#'
#' @inheritParams model2DE
#' @param rules,ruleExec A table of `condition`, such as `"X[,3]>0.5 & X[,7]<=2.5"`, and `n`. The text is never
#'   run.
#' @param data The columns that the conditions count.
#' @param importances Whether to give `gain` and `imp` too.
#' @return A data table of the rules, with `len`, `support`, `err` and `pred`, and, once they are scored, `gain`
#'   and `imp`.
#' @examplesIf endopy_available()
#' rules <- data.frame(condition = c("X[,3]<=2.45 & X[,1]>4", "X[,3]>2.45 & X[,4]<=1.75"), n = 1)
#' rules <- pruneDecisions(rules, iris[-5], iris$Species, "setosa")
#' rules <- decisionImportance(rules, iris[-5], iris$Species, "setosa")
#' getNetwork(rules, iris[-5], iris$Species, "setosa")$nodes
#' @export
getDecisionsMetrics <- function(ruleExec, data, target, classPos = NULL, importances = TRUE, in_parallel = FALSE,
                                n_cores = parallel::detectCores() - 1, cluster = NULL,
                                compat = getOption("endopy.compat", FALSE)) {
  if (!is.list(ruleExec)) ruleExec <- data.frame(condition = as.character(ruleExec))
  python("get_decisions_metrics", c(list(rules = as.data.frame(ruleExec)), own_arguments("ruleExec")))
}

#' @rdname getDecisionsMetrics
#' @export
pruneDecisions <- function(rules, data, target, classPos = NULL, maxDecay = 0, typeDecay = 1, in_parallel = FALSE,
                           n_cores = parallel::detectCores() - 1, cluster = NULL,
                           compat = getOption("endopy.compat", FALSE), fdr = 0.1, adjust = NULL, groups = NULL) {
  python("prune_decisions", own_arguments())
}

#' @rdname getDecisionsMetrics
#' @export
decisionImportance <- function(rules, data, target, classPos = NULL, in_parallel = FALSE,
                               n_cores = parallel::detectCores() - 1, cluster = NULL,
                               compat = getOption("endopy.compat", FALSE)) {
  python("decision_importance", own_arguments())
}

#' @rdname getDecisionsMetrics
#' @export
filterDecisionsImportances <- function(rules, min_imp = 0.7, compat = getOption("endopy.compat", FALSE)) {
  python("filter_decisions_importances", own_arguments(threads = FALSE))
}

#' Build the network of rules
#'
#' `getNetwork()` takes the rules as they are, and measures them on `data` and `target`. `featureImportance()`
#' sums the importance of each feature over its levels and rules.
#'
#' @inheritParams getDecisionsMetrics
#' @inheritParams model2DE
#' @param rules A table of `condition` and `n`.
#' @param nodes_agg The table of that name in a result.
#' @return `getNetwork()` gives a list of `featNames`, `nodes`, `edges`, and their terms by rule, `nodes_agg` and
#'   `edges_agg`. `featureImportance()` gives a data table of `Feature` and `importance`.
#' @export
getNetwork <- function(rules, data, target, classPos = NULL, aggregate_taxa = FALSE, taxa = NULL,
                       in_parallel = FALSE, n_cores = parallel::detectCores() - 1, cluster = NULL,
                       compat = getOption("endopy.compat", FALSE), dummy_var = NULL) {
  network <- python("get_network", own_arguments())
  described(network, as_about(for_this_session(as.list(attr(network, "endopy")))))
}

#' @rdname getNetwork
#' @export
featureImportance <- function(nodes_agg) {
  python("feature_importance", list(nodes_agg = nodes_agg, plain = attr(nodes_agg, "endopy_plain"),
                                    labels = attr(nodes_agg, "endopy_labels")))
}

#' Decide which taxa join which
#'
#' @param taxa A table with the columns `Feature`, `f`, `g` and `s`. Ranks below a feature's own are `NA`.
#' @param features The features to consider. By default, all of `taxa`.
#' @param weights A table of `Feature` and one numeric column. A feature with no weight has 0.
#' @param thr The weight up to which a feature may join a coarser one. By default, the median.
#' @param type `"coarse"` lets a weak species join its stronger genus, and a weak genus its family. `"fine"` lets
#'   a genus or family join its only member. `"both"` does one after the other.
#' @return `taxa` with `newFeature`, `changed`, and `n`, the number of taxa that share the new feature.
#' @export
aggregateTaxa <- function(taxa, features = NULL, weights = NULL, thr = NULL, type = "coarse") {
  python("aggregate_taxa", own_arguments(threads = FALSE))
}
