#' Stable decision rules and interaction networks from tree ensembles
#'
#' The functions of endoR, with its arguments and its lists, run by the Python package endopy.
#' Get the Python side once with [install_endopy()].
#'
#' The default corrects known faults in endoR's method. For endoR's own numbers, set
#' `options(endopy.compat = TRUE)`.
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
#' \dontrun{
#' endopy_available()
#' }
#' @export
endopy_available <- function() {
  !inherits(try(python_side(), silent = TRUE), "try-error")
}

python_side <- function() {
  if (is.null(state$calls)) {
    if (!reticulate::py_available() && reticulate::virtualenv_exists(environment_name)) {
      reticulate::use_virtualenv(environment_name, required = FALSE)
    }
    # Left to itself, reticulate would download a Python that has no endopy.
    withr::local_envvar(RETICULATE_USE_MANAGED_VENV = "no")
    state$calls <- tryCatch(reticulate::import("endopy.rbridge.calls"), error = function(error) {
      stop("Python could not import endopy: ", conditionMessage(error), "\nRun install_endopy() and restart R, ",
           "or set RETICULATE_PYTHON to a Python that has endopy.", call. = FALSE)
    })
  }
  state$calls
}

# Arguments and results cross in R's own serialization, so factors, NA and every digit arrive as they are.
python <- function(name, arguments) {
  if (!is.null(arguments$data)) arguments$data <- as.data.frame(arguments$data)
  answer <- unserialize(python_side()$call(name, serialize(arguments, NULL)))
  if (!is.null(answer$error)) stop(answer$error, call. = FALSE)
  for (note in attr(answer$value, "notes")) message(note)
  if (is.list(answer$value)) attr(answer$value, "notes") <- NULL
  with_data_tables(answer$value)
}

with_data_tables <- function(value) {
  if (is.data.frame(value)) return(data.table::setDT(value)[])
  if (is.list(value)) value[] <- lapply(value, with_data_tables)
  value
}

# The calling function's arguments by name, with endoR's three for parallel work as one number of threads.
own_arguments <- function(without = NULL, threads = TRUE, frame = parent.frame()) {
  wanted <- setdiff(names(formals(sys.function(sys.parent()))), c(without, "in_parallel", "n_cores", "cluster"))
  arguments <- lapply(stats::setNames(nm = wanted), get, envir = frame, inherits = FALSE)
  if (threads) arguments$n_jobs <- count_threads(frame$in_parallel, frame$n_cores, frame$cluster)
  arguments
}

count_threads <- function(in_parallel, n_cores, cluster = NULL) {
  if (!isTRUE(in_parallel)) 1 else if (!is.null(cluster)) length(cluster) else max(1, n_cores, na.rm = TRUE)
}
