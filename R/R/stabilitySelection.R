#' Keep the rules that are among the best in most resamples
#'
#' Each resample selects its best `q = sqrt((2 * pi_thr - 1) * alpha_error * P)` rules, where `P` is the mean
#' number of rules after pruning. `evaluateAlpha()` tries several values of `alpha_error`; a good one is the
#' lowest at which the stable rules cover nearly all rows.
#'
#' @inheritParams model2DE
#' @param rules What [model2DE_resampling()] gave, or a list of results of [model2DE_cluster()]. Those of endoR
#'   serve as well.
#' @param alpha_error The number of false rules that is accepted, on average: 5, or endoR's 1 with `compat`.
#' @param pi_thr A rule is stable if at least this share of the resamples selects it.
#' @param compat Whether to give endoR's numbers. By default, the mode that the resamples were run in.
#' @return `stabilitySelection()` gives a list of `parameters`; `rules_agg`, the rules that each resample
#'   selects; `rules_summary`, their means over the `inN` resamples that select them; the terms of all
#'   resamples, `edges_agg` and `nodes_agg`; and the `nodes` and `edges` of the stable rules.
#'
#'   `evaluateAlpha()` gives such a list for each alpha, and `summary_table`: `alpha`, `n_dec` (stable rules)
#'   and `n_samp` (rows that pass at least one).
#'
#'   A selection keeps the tables of [getAssociations()] and [getInteractions()], and no row of the data.
#' @export
stabilitySelection <- function(rules, alpha_error = NULL, pi_thr = 0.7, aggregate_taxa = FALSE, taxa = NULL,
                               compat = NULL) {
  if (length(alpha_error) > 1) stop("alpha_error must be one number. evaluateAlpha() takes several.", call. = FALSE)
  selection <- select_stable(rules, alpha_error, NULL, own_arguments(c("rules", "alpha_error"), threads = FALSE))[[1]]
  if (!nrow(selection$rules_summary)) {
    warning("No rule is stable, since no resample has one.", call. = FALSE)
  } else if (!nrow(selection$nodes)) {
    warning("No rule is stable. See what a higher alpha_error gives with evaluateAlpha().", call. = FALSE)
  }
  selection
}

#' @rdname stabilitySelection
#' @param alphas The values of `alpha_error` to try.
#' @param data The `data` of [preCluster()], if `rules` does not hold it.
#' @param decision_ensembles If `FALSE`, only the summary table is given.
#' @export
evaluateAlpha <- function(rules, alphas = c(5, 10, 15, 20, 30, 50, 75), pi_thr = 0.7, data = NULL,
                          decision_ensembles = TRUE, aggregate_taxa = FALSE, taxa = NULL, compat = NULL) {
  if (is.null(data)) data <- rules[["data"]]
  if (is.null(data)) stop("Give `data`, as preCluster() made it, to count the rows of the rules.", call. = FALSE)
  options <- own_arguments(c("rules", "alphas", "data", "decision_ensembles"), threads = FALSE)
  select_stable(rules, alphas, data, options, decision_ensembles)
}

select_stable <- function(rules, alphas, data, options, decision_ensembles = TRUE) {
  resamples <- if ("resamp" %in% names(rules)) rules$resamp else rules
  is_resample <- function(one) is.list(one) && all(c("pdecisions", "rules") %in% names(one))
  if (!length(resamples) || !all(vapply(resamples, is_resample, NA))) {
    stop("rules must be what model2DE_resampling() gave, or a list of results of model2DE_cluster().", call. = FALSE)
  }
  about <- about_resamples(resamples, options$compat)
  options$compat <- NULL

  stack <- function(name) data.table::rbindlist(lapply(resamples, `[[`, name), use.names = TRUE, fill = TRUE)
  # Python gets the columns that it reads, with the resample of each row and text as factors.
  sent <- function(table, name, columns) {
    sizes <- vapply(resamples, function(one) NROW(one[[name]]), 0L)
    own <- lapply(stats::setNames(nm = columns), function(column) {
      values <- if (nrow(table)) table[[column]] else numeric()
      if (is.character(values)) factor(values, unique(values)) else values
    })
    list2DF(c(own, list(resample = rep(seq_along(sizes) - 1L, sizes))))
  }
  terms <- list(edges_agg = stack("edges_agg"), nodes_agg = stack("nodes_agg"))
  pool <- list(
    pdecisions = vapply(resamples, function(one) as.numeric(one$pdecisions), 0),
    rules = sent(stack("rules"), "rules", c("condition", "len", "support", "err", "pred", "gain", "imp", "n")),
    nodes_agg = sent(terms$nodes_agg, "nodes_agg",
                     c("condition", "var", "d", "importance", "influence", "support", "pred", "s.rm", "pred.rm")),
    edges_agg = sent(terms$edges_agg, "edges_agg", c("condition", "x", "y")),
    plain = as.character(about$plain), labels = as.character(about$labels)
  )
  arguments <- list(pool = pool, alphas = alphas, data = data, compat = about$compat)
  answer <- python("stability_selection", c(arguments, options))
  summary_table <- as.data.frame(answer$summary_table)
  if (!decision_ensembles) return(summary_table)
  if (!is.null(about$saved)) about <- c(for_this_session(about), python("get_findings", about["saved"]))
  selections <- lapply(answer$selections, function(own) {
    selection <- c(list(alpha_error = own$parameters[["alpha_error"]]), options)
    described(append(own, terms, 3), as_about(c(about, list(selection = selection))))
  })
  c(stats::setNames(selections, alphas), list(summary_table = summary_table))
}

# The mode of the resamples and, if all are of one analysis in that mode, that analysis and the rows of each.
about_resamples <- function(resamples, compat) {
  each <- lapply(resamples, attr, "endopy", exact = TRUE)
  field <- function(name) lapply(each, function(about) about[[name]])
  modes <- unique(unlist(field("compat")))
  if (length(modes) > 1) stop("Some resamples were run with compat and some without.", call. = FALSE)
  compat <- c(compat, modes, getOption("endopy.compat", FALSE))[[1]]
  union_of <- function(name) unique(unlist(unique(field(name))))
  about <- list(compat = compat, plain = union_of("plain"), labels = union_of("labels"))
  if (length(unique(field("key"))) > 1 || !identical(compat, modes)) return(about)
  c(about, list(saved = Find(is.raw, field("saved")), partitions = unname(lapply(resamples, attr, "endopy_rows"))))
}
