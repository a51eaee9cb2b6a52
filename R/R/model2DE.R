#' Turn a model into decision rules and a network
#'
#' The model only proposes rules; every number comes from `data` and `target`. Each feature is tested on those
#' rows, and only the supported ones enter rules. To keep just the rules that survive resampling, use
#' [model2DE_resampling()] and [stabilitySelection()].
#'
#' @param model A fitted model of randomForest, RRF, ranger, gbm or xgboost, bare or from caret, tidymodels or
#'   mlr3. For any other model, a function from a data frame to its predictions.
#' @param model_type `"auto"`, or the model's kind: `"rf"`, `"ranger"`, `"gbm"` or `"xgb"`.
#' @param data A data frame, tibble, data table or matrix with the model's columns.
#' @param target One value for each row of `data`, or for survival `Surv(time, event)`.
#' @param ntree Use the first `ntree` trees.
#' @param maxdepth Cut each branch at this many tests.
#' @param classPos The class to explain, against the rest. By default the second of two classes, or the most
#'   frequent of more. With `compat`, always the most frequent.
#' @param dummy_var The start of the names of each group of one-hot columns.
#' @param discretize Whether to cut numeric columns into levels. By default they are cut if `K` is given or `mode`
#'   is `"model"`, and otherwise rules keep the model's thresholds. With `compat`, the default is endoR's: only
#'   [model2DE_resampling()] cuts.
#' @param K The number of levels; 2 if only `discretize` is given.
#' @param mode Cut at the quantiles of the `"data"`, or where the thresholds of the `"model"` gather.
#' @param prune Whether to keep only the tests that add to a rule's effect, and merge rules that hold nearly the
#'   same rows.
#' @param maxDecay The error that dropping a test may add.
#' @param typeDecay 1 if `maxDecay` is absolute, 2 if it is relative.
#' @param aggregate_taxa Whether weak taxa join their genus or family in the network.
#' @param taxa A table with the columns `Feature`, `f`, `g` and `s`.
#' @param filter Whether to drop the many rules that carry little importance.
#' @param min_imp Rules with this share of the highest importance are always kept.
#' @param exec Rules to use in place of a model's: a table of `condition` and `n`.
#' @param in_parallel,n_cores,cluster With `in_parallel`, the work uses `n_cores` threads, or one for each
#'   node of `cluster`. The result never depends on them.
#' @param light Whether to leave out the rules of the steps in between.
#' @param compat Whether to give endoR's numbers, with its known faults of method.
#' @param fdr The false discovery rate at which features and pairs are supported. `NULL` lets every feature that
#'   the model uses enter rules, noise included, as `compat` does.
#' @param adjust Covariates that every test is adjusted for: a data frame with a row for each row of `data`, or
#'   names of columns of `data`.
#' @param groups Each row's subject, where subjects have several rows, so that no test counts them as independent.
#'   Resamples then draw subjects.
#' @param sample_weight One weight a row, or two, for `classPos` and the rest.
#' @param exposure For counts: what each was counted over, such as the years at risk. The results are of their rate.
#' @return A list of data tables: `data`, whose columns `X[,j]` counts; the rules after each step (`exec`,
#'   `rules_ori`, `rules_pruned`, `rules_imp`, `rules_filtered`), or with `light` only `n_decisions` and the
#'   last `rules`; `nodes` and `edges`; and their terms by rule, `nodes_agg` and `edges_agg`.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(Species ~ ., iris, ntree = 50)
#' de <- model2DE(forest, "rf", iris[-5], iris$Species, classPos = "versicolor", K = 3)
#' de$nodes
#' plotFeatures(de, levels_order = c("Low", "Medium", "High"))
#' plotNetwork(de)
#' @export
model2DE <- function(model, model_type, data, target, ntree = "all", maxdepth = Inf, classPos = NULL,
                     dummy_var = NULL, discretize = NULL, K = NULL, mode = "data", prune = TRUE, maxDecay = 0.05,
                     typeDecay = 2, aggregate_taxa = FALSE, taxa = NULL, filter = TRUE, min_imp = 0.7,
                     exec = NULL, in_parallel = FALSE, n_cores = parallel::detectCores() - 1, cluster = NULL,
                     light = FALSE, compat = getOption("endopy.compat", FALSE), fdr = 0.1, adjust = NULL,
                     groups = NULL, sample_weight = NULL, exposure = NULL) {
  python("model2de", own_arguments(c(if (!is.null(exec)) "model", if (missing(model_type)) "model_type")))
}

#' Prune and score a model's rules on many resamples
#'
#' `model2DE_resampling()` does all the work in one call. `preCluster()` only prepares the rules and draws
#' the resamples, for [model2DE_cluster()]. Pass the result on to [stabilitySelection()].
#'
#' @inheritParams model2DE
#' @param times The number of resamples: 100, or endoR's 10 with `compat`.
#' @param p Each resample draws this share of the rows, with replacement: 0.75, or endoR's 0.5 with `compat`.
#' @param sample_weight Rows are drawn in proportion to it: one weight a row, or two, for `classPos` and the
#'   rest.
#' @param min_imp Rules with this share of the highest importance are always kept: 0.9, or 0.7 with `compat`.
#' @param seed Fixes the resamples. With `compat` they are those that endoR draws, which ignores the seed. The
#'   session's random numbers are not disturbed.
#' @return A list of `partitions` (the rows of each resample), `exec` (the prepared rules) and `data` (the
#'   columns that they count). `model2DE_resampling()` adds `resamp`, with a list for each resample as
#'   [model2DE_cluster()] gives it.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(Species ~ ., iris, ntree = 50)
#' runs <- model2DE_resampling(forest, "rf", iris[-5], iris$Species, classPos = "versicolor")
#' evaluateAlpha(runs, alphas = c(1, 5, 10))$summary_table
#' stabilitySelection(runs)$nodes
#' @export
model2DE_resampling <- function(model, model_type, data, target, classPos = NULL, times = NULL, p = NULL,
                                sample_weight = NULL, ntree = "all", maxdepth = Inf, dummy_var = NULL,
                                prune = TRUE, maxDecay = 0.05, typeDecay = 2, discretize = NULL, K = NULL,
                                mode = "data", filter = TRUE, min_imp = NULL, seed = 0, in_parallel = FALSE,
                                n_cores = parallel::detectCores() - 1, cluster = NULL,
                                compat = getOption("endopy.compat", FALSE), fdr = 0.1, adjust = NULL,
                                groups = NULL, exposure = NULL) {
  runs <- planned("model2de_resampling", own_arguments(if (missing(model_type)) "model_type"))
  runs$resamp <- Map(as_resample, runs$resamp, runs$partitions, list(attr(runs, "endopy")))
  runs
}

#' @rdname model2DE_resampling
#' @export
preCluster <- function(model, model_type, data, target, times = NULL, p = NULL, sample_weight = NULL,
                       classPos = NULL, ntree = "all", maxdepth = Inf, dummy_var = NULL, discretize = NULL,
                       K = NULL, mode = "data", seed = 0, in_parallel = FALSE,
                       n_cores = parallel::detectCores() - 1, compat = getOption("endopy.compat", FALSE),
                       fdr = 0.1, adjust = NULL, groups = NULL, exposure = NULL) {
  planned("pre_cluster", own_arguments(if (missing(model_type)) "model_type", threads = FALSE))
}

#' Run one resample on a worker
#'
#' Made for `clustermq::Q()`. It reads its other inputs from the worker's global variables: `data` and `exec`
#' of [preCluster()], `target`, and, where they are set, `classPos`, `prune`, `maxDecay`, `typeDecay`,
#' `filter`, `min_imp`, `in_parallel`, `n_cores` and `compat`. `exec` carries all else that [preCluster()] was
#' given and found, so the resamples are those of [model2DE_resampling()]. If you edit `exec`, `data` or `target`,
#' the rules are prepared again from what you give.
#'
#' @param partition The rows of one resample.
#' @return A list of `pdecisions` (the number of rules after pruning), `rules`, `nodes_agg` and `edges_agg`.
#'   `pdecisions` is `NaN` if the target does not vary on these rows. The result for the first of the `partitions`
#'   also carries the analysis back, for [getAssociations()] and its like.
#' @export
model2DE_cluster <- function(partition) {
  about <- started_worker()
  run <- python("run_resample", list(partitions = list(partition)))
  as_resample(run$tables, partition, if (run$carries) about$whole else about$light)
}

# Python keeps its worker for as long as the global variables stay the same.
started_worker <- function() {
  wanted <- c("data", "target", "exec", "classPos", "prune", "maxDecay", "typeDecay", "filter", "min_imp", "compat",
              "in_parallel", "n_cores")
  given <- Filter(Negate(is.function), mget(wanted, globalenv(), ifnotfound = list(NULL)))
  absent <- Filter(function(name) is.null(given[[name]]), wanted[1:3])
  if (length(absent)) {
    stop("model2DE_cluster() needs these global variables: ", toString(absent), ". Give them to Q() in `export`.",
         call. = FALSE)
  }
  plan <- attr(given$exec, "endopy")
  given$compat <- c(given$compat, plan$compat, getOption("endopy.compat", FALSE))[[1]]
  if (!identical(given, state$worker$given)) {
    state$worker <- NULL
    arguments <- given[setdiff(names(given), c("in_parallel", "n_cores"))]
    arguments$n_jobs <- count_threads(given$in_parallel, given$n_cores)
    arguments$saved <- plan$saved
    if (is.null(given$classPos)) arguments$classPos <- plan$classPos
    about <- attr(python("start_worker", arguments), "endopy")
    # A data table can be changed in place, which only a copy would show.
    copied <- lapply(given, data.table::copy)
    state$worker <- list(given = copied, whole = about, light = without_analysis(about))
  }
  state$worker
}

as_resample <- function(tables, rows, about) structure(described(tables, about), endopy_rows = rows)

planned <- function(name, arguments) {
  as_endor <- isTRUE(arguments$compat) && is.null(arguments$groups)
  if (as_endor) {
    arguments$partitions <- endor_partitions(arguments)
    arguments[c("times", "p", "sample_weight", "seed")] <- NULL
  }
  plan <- python(name, arguments)
  if (as_endor) plan$partitions <- arguments$partitions
  data.table::setattr(plan$exec, "endopy", attr(plan, "endopy"))
  plan
}

# The rows that an endoR script has always had: each resample's number is its seed.
endor_partitions <- function(arguments) {
  drawing <- python("endor_drawing", arguments[intersect(c("times", "p"), names(arguments))])
  rows <- NROW(arguments[["target"]])
  if (drawing$p * rows < 2) stop("p must leave 2 rows or more in a resample.", call. = FALSE)
  weights <- if (is.null(arguments$sample_weight)) rep(1, rows) else arguments$sample_weight
  if (length(weights) == 2 && rows > 2) {
    if (is.null(arguments$classPos)) {
      stop("Two sample weights are for classPos and the rest. Give classPos.", call. = FALSE)
    }
    weights <- ifelse(arguments[["target"]] == arguments$classPos, weights[1], weights[2])
  }
  if (length(weights) != rows) {
    stop("sample_weight has ", length(weights), " values, but target has ", rows, ".", call. = FALSE)
  }
  if (isTRUE(arguments$seed != 0)) message("endoR ignores seed, and so does compat.")
  lapply(seq_len(drawing$times), function(number) {
    withr::with_seed(number, sample.int(rows, floor(drawing$p * rows), replace = TRUE, prob = weights))
  })
}
