#' Stable decision rules and interaction networks from tree ensembles
#'
#' The functions of endoR, with its arguments and its lists, run by the Python package endopy.
#' Get the Python side once with [install_endopy()].
#'
#' By default each feature is tested, and only the supported ones enter rules. For endoR's own method and
#' numbers, set `options(endopy.compat = TRUE)`.
#'
#' What [stabilitySelection()], [evaluateAlpha()], [getNetwork()] and [distill()] give holds no row of your data, so
#' it can be saved and shared. The results of [model2DE()], [preCluster()] and [model2DE_resampling()] hold the rows
#' in `data`, as in endoR. They also hold the target, subjects and covariates in the attribute `endopy`, as do
#' their parts `exec` and `resamp`, and the result of [model2DE_cluster()] for the first resample. Of those, share
#' only tables such as `nodes`, `edges` and `rules_imp`.
#'
#' @references Ruaud A, Pfister N, Ley RE, Youngblut ND (2022). Interpreting tree ensemble machine learning
#'   models with endoR. PLOS Computational Biology.
#' @keywords internal
"_PACKAGE"

environment_name <- "r-endopy"
state <- new.env()

#' Install the Python side
#'
#' Makes the virtual environment `r-endopy`, which the package then finds by itself. To use another Python
#' that has endopy, name it in the environment variable `RETICULATE_PYTHON`.
#'
#' @param source The folder of endopy's source, which holds `pyproject.toml`, or a wheel built from it.
#' @param python The Python to start from, 3.11 or later. By default, the newest that reticulate finds.
#' @return The path of the environment's Python, invisibly.
#' @examples
#' \dontrun{
#' install_endopy("~/endopy")
#' }
#' @export
install_endopy <- function(source = ".", python = reticulate::virtualenv_starter(">=3.11")) {
  source <- normalizePath(source, mustWork = TRUE)
  if (dir.exists(source) && !file.exists(file.path(source, "pyproject.toml"))) {
    stop(source, " holds no pyproject.toml. Give the folder of endopy's source.", call. = FALSE)
  }
  if (is.null(python)) stop("No Python of version 3.11 or later was found. Give its path as `python`.", call. = FALSE)
  reticulate::virtualenv_create(environment_name, python, packages = FALSE)
  own <- reticulate::virtualenv_python(environment_name)
  if (system2(own, c("-m", "pip", "install", shQuote(source))) != 0) {
    stop("pip could not install ", source, ".", call. = FALSE)
  }
  invisible(own)
}

#' Is the Python side there?
#'
#' @return `TRUE` if Python starts and imports endopy.
#' @examples
#' endopy_available()
#' @export
endopy_available <- function() {
  !inherits(try(python_side(), silent = TRUE), "try-error")
}

python_side <- function() {
  if (is.null(state$calls)) {
    if (!reticulate::py_available() && reticulate::virtualenv_exists(environment_name)) {
      # reticulate heeds this after a Python that the user names, and before one in the working directory.
      withr::local_envvar(VIRTUAL_ENV = dirname(dirname(reticulate::virtualenv_python(environment_name))))
    }
    # Left to itself, reticulate would download a Python that has no endopy.
    withr::local_envvar(RETICULATE_USE_MANAGED_VENV = "no")
    state$calls <- tryCatch(reticulate::import("endopy.rbridge.calls"), error = function(error) {
      used <- if (reticulate::py_available()) paste("The Python at", reticulate::py_config()$python) else "Python"
      stop(used, " could not import endopy: ", conditionMessage(error), "\nRun install_endopy() and restart R, ",
           "or set RETICULATE_PYTHON to a Python that has endopy.", call. = FALSE)
    })
  }
  state$calls
}

# Arguments and results cross in R's own serialization, so factors, NA and every digit arrive as they are.
python <- function(name, arguments) {
  calls <- python_side()
  origin <- live_part(attr(arguments[["data"]], "endopy_origin"))
  if (!is.null(arguments[["data"]])) arguments$data <- as.data.frame(arguments$data)
  predict <- if (is.function(arguments[["model"]])) serialized_function(arguments$model)
  if (!is.null(predict)) arguments$model <- NULL
  arguments[] <- lapply(arguments, function(value) {
    if (is.data.frame(value)) attr(value, "endopy") <- attr(value, "endopy_origin") <- NULL
    value
  })

  parts <- calls$call(name, serialize(arguments, NULL), origin, predict)
  answer <- unserialize(parts[[1]])
  if (!is.null(answer$error)) stop(answer$error, call. = FALSE)
  for (note in answer$notes) message(note)
  value <- with_data_tables(answer$value)
  if (!is.null(parts[[3]])) {
    # A table of levels remembers the numbers that it was made from, for as long as this session lasts.
    levels <- intersect(c("data", "data_ctg", "data_dummy"), names(value))
    data.table::setattr(value[[levels]], "endopy_origin", as_about(list(live = parts[[3]])))
  }
  if (is.null(answer$about)) value else described(value, as_about(c(answer$about, list(saved = parts[[2]]))))
}

serialized_function <- function(model) {
  force(model)
  function(rows) {
    failed <- function(error) list(error = conditionMessage(error))
    serialize(tryCatch(list(value = model(unserialize(rows))), error = failed), NULL)
  }
}

# What is known about a result is an environment, so it prints as one line, and is stored once however many parts
# of a list hold it. `saved` is the analysis itself.
as_about <- function(fields) list2env(fields, parent = emptyenv())

without_analysis <- function(about) as_about(Filter(Negate(is.raw), as.list(about)))

# The analysis holds the rows. As a Python object it serves this session, and saveRDS() does not write it.
for_this_session <- function(about) {
  if (is.null(about$saved)) return(about)
  c(about[names(about) != "saved"], list(live = reticulate::r_to_py(about$saved)))
}

# The Python object in `about`, unless it was made in another session.
live_part <- function(about) if (!is.null(about$live) && !reticulate::py_is_null_xptr(about$live)) about$live

described <- function(result, about) {
  if (!is.null(result[["nodes_agg"]])) {
    data.table::setattr(result$nodes_agg, "endopy_plain", about$plain)
    data.table::setattr(result$nodes_agg, "endopy_labels", about$labels)
  }
  structure(result, endopy = about)
}

with_data_tables <- function(value) {
  if (is.data.frame(value)) return(data.table::setDT(value)[])
  if (is.list(value)) value[] <- lapply(value, with_data_tables)
  value
}

# The arguments that the calling function was given, with endoR's three for parallel work as one number of threads.
# The others are left to Python, where the defaults stand: those in the signatures here only show them.
own_arguments <- function(without = NULL, threads = TRUE, frame = parent.frame()) {
  defaults <- formals(sys.function(sys.parent()))
  is_sent <- function(name) {
    required <- identical(defaults[[name]], quote(expr = ))
    required || name == "compat" || !eval(call("missing", as.name(name)), frame)
  }
  wanted <- Filter(is_sent, setdiff(names(defaults), c(without, "in_parallel", "n_cores", "cluster")))
  arguments <- lapply(stats::setNames(nm = wanted), get, envir = frame, inherits = FALSE)
  if (threads) arguments$n_jobs <- count_threads(frame$in_parallel, frame$n_cores, frame$cluster)
  written <- if ("target" %in% wanted) substitute(target, frame)
  if (is.call(written) && identical(written[[1]], quote(`$`))) arguments$target_name <- as.character(written[[3]])
  arguments
}

count_threads <- function(in_parallel, n_cores, cluster = NULL) {
  if (!isTRUE(in_parallel)) 1 else if (!is.null(cluster)) length(cluster) else max(1, n_cores, na.rm = TRUE)
}
