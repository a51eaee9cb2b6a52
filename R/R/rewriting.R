#' Rewrite rules in dummy groups and levels
#'
#' `changeDecisionsDummies()` reads a rule's tests on one-hot columns as one test on their levels.
#' `discretizeDecisions()` cuts the numeric columns into levels. It and `decisions2FullDummy()` give each level
#' a 0/1 column `Feature__Level`. A set of levels says that each other level is 0; with `compat` it becomes one
#' rule for each of its levels. Within a session, the new table remembers the numbers that it was made from, so
#' that [pruneDecisions()] tests the features as [model2DE()] does.
#'
#' @inheritParams model2DE
#' @param rules A table of `condition`, such as `"X[,3]>0.5 & X[,7]<=2.5"`, and `n`. The text is never run.
#' @param target One value for each row of `data`. With it, rules that came with measures are measured again.
#' @param K The number of levels.
#' @param splitV The `splitV_med` of [discretizeData()] or [discretizeData_model()], whose `data_ctg` is then
#'   `data`.
#' @return `changeDecisionsDummies()` gives the rules, `discretizeDecisions()` a list of `rules_ctg` and
#'   `data_ctg`, and `decisions2FullDummy()` a list of `rules` and `data_dummy`.
#' @examplesIf endopy_available()
#' rules <- data.frame(condition = c("X[,3]<=2.45", "X[,3]>2.45 & X[,4]<=1.75"), n = 1)
#' discretizeDecisions(rules, iris[-5], K = 3)$rules_ctg
#' @export
discretizeDecisions <- function(rules, data = NULL, target = NULL, mode = "data", K = 2, splitV = NULL,
                                classPos = NULL, in_parallel = FALSE, n_cores = parallel::detectCores() - 1,
                                cluster = NULL, compat = getOption("endopy.compat", FALSE), dummy_var = NULL) {
  python("discretize_decisions", own_arguments(threads = FALSE))
}

#' @rdname discretizeDecisions
#' @export
changeDecisionsDummies <- function(rules, dummy_var, data, target = NULL, classPos = NULL, in_parallel = FALSE,
                                   n_cores = parallel::detectCores() - 1, cluster = NULL,
                                   compat = getOption("endopy.compat", FALSE)) {
  python("change_decisions_dummies", own_arguments(threads = FALSE))
}

#' @rdname discretizeDecisions
#' @export
decisions2FullDummy <- function(rules, data, in_parallel = FALSE, n_cores = parallel::detectCores() - 1,
                                cluster = NULL, compat = getOption("endopy.compat", FALSE), dummy_var = NULL) {
  python("decisions2full_dummy", own_arguments(threads = FALSE))
}

#' Cut numeric columns into levels
#'
#' `discretizeData()` cuts the columns that have more than two values at their quantiles.
#' `discretizeData_model()` cuts those that `conditions` test, where `getThresholds()` finds that the
#' thresholds gather.
#'
#' @inheritParams model2DE
#' @param data A data frame, tibble, data table or matrix.
#' @param features The names or numbers of the columns to cut. By default, all.
#' @param K The number of levels.
#' @param knames The names of the `K` levels, from the lowest.
#' @param return_split Whether to give the cuts too.
#' @param conditions The text of rules.
#' @param Kmax The most levels that a column may get.
#' @return The data with factors. With `return_split`, a list of that `data_ctg`, the cuts `splitV`, and the
#'   levels' medians `splitV_med`, both by column number. `getThresholds()` gives, by column number, the values
#'   `var_v` and the cuts `thr`.
#' @examplesIf endopy_available()
#' summary(discretizeData(iris, K = 3))
#' @export
discretizeData <- function(data, K = 2, features = NULL, knames = NULL, return_split = FALSE,
                           compat = getOption("endopy.compat", FALSE)) {
  splits <- python("discretize_data", own_arguments("return_split", threads = FALSE))
  if (return_split) splits else splits$data_ctg
}

#' @rdname discretizeData
#' @export
discretizeData_model <- function(data, conditions, Kmax = 2, return_split = FALSE,
                                 compat = getOption("endopy.compat", FALSE)) {
  splits <- python("discretize_data_model", own_arguments("return_split", threads = FALSE))
  if (return_split) splits else splits$data_ctg
}

#' @rdname discretizeData
#' @export
getThresholds <- function(conditions, data, Kmax = 2, compat = getOption("endopy.compat", FALSE)) {
  python("get_thresholds", own_arguments(threads = FALSE))
}

#' Replace punctuation and spaces by underscores
#'
#' endoR needs such names. This package takes any name as it is, and finds a model's columns under either.
#'
#' @param x Text.
#' @return The text with one underscore for each run of punctuation and spaces, and none at the end.
#' @export
compatibleNames <- function(x) {
  python("compatible_names", list(x = as.character(x)))
}
