# Runs the real endoR for endopy.compare_with_r(). It takes and gives serialized lists.
# A job holds numbers and generated names only. An empty one asks whether endoR loads.
function(serialized) {
  job <- unserialize(serialized)
  # endoR finds caret's contrasts only on the search path.
  missing <- tryCatch(suppressPackageStartupMessages({
    loadNamespace("endoR")
    library(caret)
    NULL
  }), error = conditionMessage)
  if (!length(job) || !is.null(missing)) return(serialize(list(missing = missing), NULL))
  options(digits = 15)
  # The order of sort() decides ties in pruning.
  if (capabilities("ICU")) icuSetCollate(locale = "root")

  # endoR returns what it has so far in place of an error, so errors are noted as they pass.
  errors <- character()
  endor <- function(name, ...) {
    step <- getExportedValue("endoR", name)
    arguments <- c(list(...), job$options)
    arguments <- arguments[!duplicated(names(arguments)) & names(arguments) %in% names(formals(step))]
    note <- function(error) errors <<- c(errors, paste0(name, ": ", conditionMessage(error)))
    result <- NULL
    utils::capture.output(try(silent = TRUE, suppressWarnings(suppressMessages(
      withCallingHandlers(result <- do.call(step, arguments), error = note)
    ))))
    result
  }
  table_of <- function(frame) if (!is.null(frame)) data.table::as.data.table(frame)

  stepped_around <- FALSE
  prepare <- function() {
    if (!is.null(job$exec)) return(list(exec = table_of(job$exec), data = job$data))
    plan <- endor("preCluster", model = job$model, data = job$data, target = job$target, times = 1)
    if (is.null(plan$data) && !is.null(plan$exec)) {
      # Without discretizing, preCluster() loses its data.
      any_rules <- data.table::data.table(condition = c("X[,1]>0", "X[,1]>1"), n = 1)
      plan$data <- endor("decisions2FullDummy", rules = any_rules, data = job$data)$data_dummy
    }
    if (!is.null(plan$exec$to_update)) {
      # This stray column keeps equal rules apart, and each copy gets the n of them all.
      stepped_around <<- length(unique(plan$exec$to_update)) > 1
      rules <- as.data.frame(plan$exec)[c("condition", "n")]
      rules$n <- rules$n / stats::ave(rules$n, rules$condition, FUN = length)
      plan$exec <- table_of(rules[!duplicated(rules$condition), ])
    }
    list(exec = plan$exec, data = plan$data)
  }

  once <- function() {
    spreads <- !job$options$discretize && any(vapply(job$data, nlevels, 0L) > 2)
    if (is.null(job$exec) && !spreads) {
      return(endor("model2DE", model = job$model, data = job$data, target = job$target))
    }
    plan <- prepare()
    if (!is.null(plan$exec)) c(plan, endor("model2DE", data = plan$data, target = job$target, exec = plan$exec))
  }

  # model2DE_resampling() draws its own rows, so its loop is run here on the given ones.
  resample <- function() {
    plan <- prepare()
    if (is.null(plan$exec) || is.null(plan$data)) return(list())
    resamp <- lapply(job$partitions, function(rows) {
      run <- endor("model2DE", data = plan$data[rows, , drop = FALSE], target = job$target[rows],
                   exec = plan$exec, aggregate_taxa = FALSE)
      rules <- if (job$options$filter) run$rules_filtered else run$rules_imp
      list(pdecisions = NROW(run$rules_imp), rules = rules, rules_pruned = run$rules_pruned,
           nodes_agg = run$nodes_agg, edges_agg = run$edges_agg)
    })
    stable <- endor("stabilitySelection", rules = resamp)
    c(plan, list(resamp = resamp), stable[intersect(names(stable), c("rules_summary", "nodes", "edges"))])
  }

  # Factors travel much faster than text.
  compact <- function(value) {
    if (is.data.frame(value)) {
      value <- as.data.frame(value)[setdiff(names(value), c("ruleID", "fullID"))]
      value[] <- lapply(value, function(own) if (is.character(own)) factor(own, unique(own)) else own)
      value
    } else if (is.list(value)) {
      lapply(value, compact)
    } else {
      value
    }
  }

  job$options$taxa <- table_of(job$options$taxa)
  time <- system.time(tables <- if (is.null(job$partitions)) once() else resample())
  serialize(connection = NULL, list(
    tables = compact(tables),
    errors = unique(errors),
    stepped_around = stepped_around,
    seconds = time[["user.self"]] + time[["sys.self"]],
    collates = identical(sort(c("X[,10]<=1", "X[,1]>1", "X[,1]<=1")), c("X[,1]<=1", "X[,1]>1", "X[,10]<=1")),
    version = paste0("endoR ", utils::packageVersion("endoR"), " on R ", getRversion())
  ))
}
