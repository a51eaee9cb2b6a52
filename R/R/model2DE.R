#' Turn a model into decision rules and a network
#'
#' The model only proposes rules; every number comes from `data` and `target`. One run overfits: for a
#' result to publish, use [model2DE_resampling()] and [stabilitySelection()].
#'
#' @param model A fitted model of randomForest, RRF, ranger, gbm, xgboost or caret.
#' @param model_type `"auto"`, or the model's kind: `"rf"`, `"ranger"`, `"gbm"` or `"xgb"`.
#' @param data A data frame, tibble, data table or matrix with the model's columns.
#' @param target One value for each row of `data`.
#' @param ntree Use the first `ntree` trees.
#' @param maxdepth Cut each branch at this many tests.
#' @param classPos The class to explain, against the rest. By default the second of two classes, or the most
#'   frequent of more. With `compat`, always the most frequent.
#' @param dummy_var The start of the names of each group of one-hot columns.
#' @param discretize Whether to cut numeric columns into levels.
#' @param K The number of levels.
#' @param mode Cut at the quantiles of the `"data"`, or where the thresholds of the `"model"` gather.
#' @param prune Whether to shorten each rule to the smallest subset of its tests that predicts nearly as well.
#' @param maxDecay The error that pruning may add.
#' @param typeDecay 1 if `maxDecay` is absolute, 2 if it is relative to the rule's error.
#' @param aggregate_taxa Whether weak taxa join their genus or family in the network.
#' @param taxa A table with the columns `Feature`, `f`, `g` and `s`.
#' @param filter Whether to drop the many rules that carry little importance.
#' @param min_imp Rules with this share of the highest importance are always kept.
#' @param exec Rules to use in place of a model's: a table of `condition` and `n`.
#' @param in_parallel,n_cores,cluster With `in_parallel`, the work uses `n_cores` threads, or one for each
#'   node of `cluster`. The result never depends on them.
#' @param light Whether to leave out the rules of the steps in between.
#' @param compat Whether to give endoR's numbers, with its known faults of method.
#' @return A list of data tables: `data`, whose columns `X[,j]` counts; the rules after each step (`exec`,
#'   `rules_ori`, `rules_pruned`, `rules_imp`, `rules_filtered`), or with `light` only `n_decisions` and the
#'   last `rules`; `nodes` and `edges`; and their terms by rule, `nodes_agg` and `edges_agg`.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(Species ~ ., iris, ntree = 50)
#' de <- model2DE(forest, "rf", iris[-5], iris$Species, classPos = "versicolor", discretize = TRUE, K = 3)
#' de$nodes
#' plotFeatures(de, levels_order = c("Low", "Medium", "High"))
#' plotNetwork(de)
#' @export
model2DE <- function(model, model_type, data, target, ntree = "all", maxdepth = Inf, classPos = NULL,
                     dummy_var = NULL, discretize = FALSE, K = 2, mode = "data", prune = TRUE, maxDecay = 0.05,
                     typeDecay = 2, aggregate_taxa = FALSE, taxa = NULL, filter = TRUE, min_imp = 0.7,
                     exec = NULL, in_parallel = FALSE, n_cores = parallel::detectCores() - 1, cluster = NULL,
                     light = FALSE, compat = getOption("endopy.compat", FALSE)) {
  python("model2de", own_arguments(c(if (!is.null(exec)) "model", if (missing(model_type)) "model_type")))
}

#' Prune and score a model's rules on many resamples
#'
#' `model2DE_resampling()` does all the work in one call. `preCluster()` only prepares the rules and draws
#' the resamples, for [model2DE_cluster()]. Pass the result on to [stabilitySelection()].
#'
#' @inheritParams model2DE
#' @param times The number of resamples.
#' @param p Each resample draws this share of the rows, with replacement.
#' @param sample_weight Rows are drawn in proportion to it: one weight a row, or two, for `classPos` and the
#'   rest.
#' @param min_imp Rules with this share of the highest importance are always kept. With `compat` it is 0.7
#'   unless it is given.
#' @param seed Fixes the resamples. 0 gives those that endoR draws. The session's random numbers are not
#'   disturbed.
#' @return A list of `partitions` (the rows of each resample), `exec` (the prepared rules) and `data` (the
#'   columns that they count). `model2DE_resampling()` adds `resamp`, with a list for each resample as
#'   [model2DE_cluster()] gives it.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(Species ~ ., iris, ntree = 50)
#' runs <- model2DE_resampling(forest, "rf", iris[-5], iris$Species, classPos = "versicolor", K = 3)
#' evaluateAlpha(runs, alphas = c(1, 5, 10))$summary_table
#' stabilitySelection(runs, alpha_error = 5)$nodes
#' @export
model2DE_resampling <- function(model, model_type, data, target, classPos = NULL, times = 10, p = 0.5,
                                sample_weight = NULL, ntree = "all", maxdepth = Inf, dummy_var = NULL,
                                prune = TRUE, maxDecay = 0.05, typeDecay = 2, discretize = TRUE, K = 2,
                                mode = "data", filter = TRUE, min_imp = 0.9, seed = 0, in_parallel = FALSE,
                                n_cores = parallel::detectCores() - 1, cluster = NULL,
                                compat = getOption("endopy.compat", FALSE)) {
  left_out <- c(if (missing(min_imp)) "min_imp", if (missing(model_type)) "model_type")
  with_partitions("model2de_resampling", own_arguments(left_out))
}

#' @rdname model2DE_resampling
#' @export
preCluster <- function(model, model_type, data, target, times = 10, p = 0.5, sample_weight = NULL,
                       classPos = NULL, ntree = "all", maxdepth = Inf, dummy_var = NULL, discretize = FALSE,
                       K = 2, mode = "data", seed = 0, in_parallel = FALSE,
                       n_cores = parallel::detectCores() - 1, compat = getOption("endopy.compat", FALSE)) {
  with_partitions("pre_cluster", own_arguments(if (missing(model_type)) "model_type", threads = FALSE))
}

#' Run one resample on a worker
#'
#' Made for `clustermq::Q()`. It reads its other inputs from the worker's global variables: `data` and `exec`
#' of [preCluster()], `target`, and, where they are set, `classPos`, `prune`, `maxDecay`, `typeDecay`,
#' `filter`, `min_imp`, `in_parallel`, `n_cores` and `compat`. Without `compat` or `classPos`, they are those
#' that `exec` was prepared with.
#'
#' @param partition The rows of one resample.
#' @return A list of `pdecisions` (the number of rules after pruning), `rules`, `nodes_agg` and `edges_agg`.
#'   `pdecisions` is `NaN` if the target does not vary on these rows.
#' @export
model2DE_cluster <- function(partition) {
  global <- function(name) {
    value <- get0(name, globalenv(), inherits = FALSE)
    if (!is.function(value)) value
  }
  wanted <- c("data", "target", "exec", "classPos", "prune", "maxDecay", "typeDecay", "filter", "min_imp")
  arguments <- lapply(stats::setNames(nm = wanted), global)
  absent <- names(Filter(is.null, arguments[1:3]))
  if (length(absent)) {
    stop("model2DE_cluster() needs these global variables: ", toString(absent), ". Give them to Q() in `export`.",
         call. = FALSE)
  }
  prepared <- attr(arguments$exec, "endopy")
  if (is.null(arguments$classPos)) arguments$classPos <- prepared$classPos
  compat <- c(global("compat"), prepared$compat, getOption("endopy.compat", FALSE))[[1]]
  threads <- count_threads(global("in_parallel"), global("n_cores"))
  python("model2de_cluster", c(arguments, list(partitions = list(partition), n_jobs = threads, compat = compat)))
}

with_partitions <- function(name, arguments) {
  drawing <- c("times", "p", "sample_weight", "seed")
  partitions <- do.call(draw_partitions, arguments[c(drawing, "target", "classPos")])
  result <- python(name, c(arguments[setdiff(names(arguments), drawing)], list(partitions = partitions)))
  c(list(partitions = partitions), result)
}

# R draws the rows, so that they are the ones an endoR script has always had.
draw_partitions <- function(times, p, sample_weight, seed, target, classPos) {
  is_number <- function(value, least, most) is.numeric(value) && isTRUE(value >= least & value <= most)
  rows <- NROW(target)
  if (!is_number(times, 1, 1e5)) stop("times must be a number from 1 to 100,000.", call. = FALSE)
  if (!is_number(p, 2 / rows, 1)) stop("p must be at most 1, and leave 2 rows or more in a resample.", call. = FALSE)
  if (!is_number(seed, 0, .Machine$integer.max)) stop("seed must be a whole number from 0.", call. = FALSE)
  weights <- if (is.null(sample_weight)) rep(1, rows) else sample_weight
  if (length(weights) == 2 && rows > 2) {
    if (is.null(classPos)) stop("Two sample weights are for classPos and the rest. Give classPos.", call. = FALSE)
    weights <- ifelse(target == classPos, weights[1], weights[2])
  }
  if (length(weights) != rows) {
    stop("sample_weight has ", length(weights), " values, but target has ", rows, ".", call. = FALSE)
  }
  lapply(seq_len(times), function(number) {
    stream <- (number + 100003 * seed) %% .Machine$integer.max
    withr::with_seed(stream, sample.int(rows, floor(p * rows), replace = TRUE, prob = weights))
  })
}
