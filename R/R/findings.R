#' Which features and pairs the data supports
#'
#' A model uses noise too, and an edge only says that two features share a rule. These are the tests, at the `fdr`
#' and with the `adjust` and `groups` that the analysis was given. `getAssociations()` tests each feature, and
#' `getInteractions()` each pair in the model's branches.
#'
#' @param decision_ensemble What [model2DE()], [stabilitySelection()], [model2DE_resampling()] or [preCluster()] gave.
#' @param in_parallel,n_cores With `in_parallel`, the work uses `n_cores` threads.
#' @return A data table, with the strongest evidence first, whose column `supported` is the verdict.
#'
#'   `getAssociations()` gives each `feature` with its `p_value`, `q_value` and `direction`, and the `effect` of the
#'   stated `contrast` with its 95% interval. Features that carry the same `signal` name one leading feature there.
#'
#'   `getInteractions()` gives the features `x` and `y`, the `strength` of the evidence, and the `size`: the share of
#'   the target's variation that the pair explains beyond the two features on their own.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(mpg ~ ., mtcars, ntree = 50)
#' de <- model2DE(forest, "rf", mtcars[-1], mtcars$mpg)
#' getAssociations(de)[, c("feature", "q_value", "supported", "direction")]
#' @export
getAssociations <- function(decision_ensemble) {
  findings_of(decision_ensemble, "associations")
}

#' @rdname getAssociations
#' @export
getInteractions <- function(decision_ensemble, in_parallel = FALSE, n_cores = parallel::detectCores() - 1) {
  findings_of(decision_ensemble, "interactions", n_jobs = count_threads(in_parallel, n_cores))
}

#' Write a result as one HTML file
#'
#' The page works offline. It holds counts and means of groups of samples, never a sample's ID or row. For a stable
#' result, the resamples are run once more. A selection that was saved and read back has no rows to run them on, so
#' make it anew from the resamples.
#'
#' @param decision_ensemble What [model2DE()] or [stabilitySelection()] gave.
#' @param path The file to write.
#' @param title The heading. By default it names what is explained.
#' @param rule_model What [distill()] gave, to show it as well.
#' @param min_group The mean outcome of a smaller group of samples is withheld.
#' @return The path, invisibly.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(mpg ~ ., mtcars, ntree = 50)
#' writeReport(model2DE(forest, "rf", mtcars[-1], mtcars$mpg), tempfile(fileext = ".html"))
#' @export
writeReport <- function(decision_ensemble, path, title = NULL, rule_model = NULL, min_group = 5) {
  arguments <- own_arguments(c("decision_ensemble", "rule_model"), threads = FALSE)
  arguments$saved <- analysis_of(decision_ensemble)
  if (is.null(decision_ensemble[["nodes"]])) stop("Run stabilitySelection() on the resamples first.", call. = FALSE)
  arguments$path <- path.expand(path)
  if (!missing(min_group)) arguments$min_group <- as.integer(min_group)
  if (!is.null(rule_model)) {
    if (!inherits(rule_model, "endopy_rules")) stop("rule_model must be what distill() gave.", call. = FALSE)
    arguments$rule_model <- attr(rule_model, "endopy")$saved
  }
  about <- attr(decision_ensemble, "endopy")
  if (!is.null(about$selection)) {
    summary <- decision_ensemble$rules_summary
    arguments$conditions <- summary$condition[summary$inN >= decision_ensemble$parameters[["pi_thr"]] - 1e-9]
    arguments[c("partitions", "selection")] <- list(about$partitions, about$selection)
  }
  invisible(python("write_report", arguments))
}

findings_of <- function(result, name, ...) {
  kept <- attr(result, "endopy", exact = TRUE)[[name]]
  if (is.null(kept)) python(paste0("get_", name), list(saved = analysis_of(result), ...)) else data.table::copy(kept)
}

has_findings <- function(result) {
  about <- attr(result, "endopy", exact = TRUE)
  !is.null(about$interactions) || !is.null(about$saved) || !is.null(live_part(about))
}

analysis_of <- function(result) {
  about <- attr(result, "endopy", exact = TRUE)
  if (!is.null(about$live)) {
    if (!is.null(live_part(about))) return(reticulate::py_to_r(about$live))
    stop("This needs the rows, which were not saved with this result. Run stabilitySelection() on the resamples ",
         "again, or getNetwork() on the rules.", call. = FALSE)
  }
  saved <- about$saved
  if (is.null(saved) || inherits(result, "endopy_rules")) {
    stop("This needs a whole result of endopy's model2DE(), preCluster(), model2DE_resampling() or ",
         "stabilitySelection(). A selection must be from the resamples of one analysis, the first among them.",
         call. = FALSE)
  }
  saved
}
