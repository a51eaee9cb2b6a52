skip_without_python <- function() {
  skip_if_not_installed("randomForest")
  # Where a Python was named, a failure to use it is an error.
  skip_if(!nzchar(Sys.getenv("RETICULATE_PYTHON")) && !endopy_available(), "no Python has endopy")
}

flowers <- data.frame(iris[1:4], "bed's kind" = factor(rep(c("dry & warm", "wet", "caf\u00e9"), 50)), check.names = FALSE)

fit_forest <- function(x = flowers, y = iris$Species, ntree = 20) {
  withr::with_seed(1, randomForest::randomForest(x, y, ntree = ntree, maxnodes = 8))
}

# The numbers of a table by rule, node or unordered pair.
keyed <- function(table, columns) {
  table <- as.data.frame(table)
  key <- if (!is.null(table$condition)) {
    vapply(strsplit(table$condition, " & "), function(tests) paste(sort(tests), collapse = " & "), "")
  } else if (!is.null(table$x)) {
    paste(pmin(table$x, table$y), pmax(table$x, table$y))
  } else {
    table$var
  }
  data.frame(table[columns], row.names = key)[order(key), , drop = FALSE]
}

expect_same_network <- function(ours, theirs) {
  for (name in c("nodes", "edges")) {
    numbers <- c("importance", "influence")
    expect_gt(nrow(theirs[[name]]), 0)
    expect_equal(keyed(ours[[name]], numbers), keyed(theirs[[name]], numbers), tolerance = 1e-6)
  }
}

with_globals <- function(values, code) {
  list2env(values, globalenv())
  on.exit(rm(list = names(values), envir = globalenv()))
  code
}

# A study with one main effect, one pair, a factor, and noise.
study <- withr::with_seed(1, {
  x <- data.frame(g__Blautia = runif(300), g__Dorea = runif(300), age = runif(300, 20, 80), noise = rnorm(300),
                  site = factor(sample(c("gut", "skin", "mouth", "nose"), 300, TRUE)))
  signal <- 3 * (x$g__Blautia > 0.5) * (x$g__Dorea > 0.4) + x$age / 40 + 1.5 * (x$site %in% c("gut", "nose"))
  list(x = x, y = signal + rnorm(300, sd = 0.5))
})

fit_study <- function() withr::with_seed(1, randomForest::randomForest(study$x, study$y, ntree = 20, mtry = 3, maxnodes = 16))

on_workers <- function(plan, target, ...) {
  globals <- utils::modifyList(list(target = target), list(...))
  globals <- c(globals, plan[setdiff(c("data", "exec"), names(globals))])
  send <- function(value) unserialize(serialize(value, NULL))
  with_globals(send(globals), lapply(plan$partitions, function(rows) send(model2DE_cluster(rows))))
}
