skip_without_python()
withr::local_pdf(NULL)
model <- fit_study()
runs <- model2DE_resampling(model, "rf", study$x, study$y, times = 10)
stable <- unserialize(serialize(stabilitySelection(runs, 20), NULL))

test_that("a selection or a network that is saved holds no row", {
  holds_rows <- function(result) {
    bytes <- serialize(result, NULL)
    found <- function(order) grepRaw(writeBin(study$y[1], raw(), endian = order), bytes, fixed = TRUE)
    length(c(found("little"), found("big"))) > 0
  }
  expect_true(holds_rows(runs))
  network <- getNetwork(runs$resamp[[1]]$rules, runs$data, study$y)
  for (result in list(stabilitySelection(runs), evaluateAlpha(runs, 5), network)) expect_false(holds_rows(result))
  expect_match(plotNetwork(network)$labels$caption, "supported")
  expect_null(plotNetwork(unserialize(serialize(network, NULL)))$labels$caption)
})

test_that("a level's name may hold two underscores", {
  x <- data.frame(type = study$x$site, age = study$x$age)
  levels(x$type) <- c("g__Prevotella", "mixed", "g__Blautia", "other")
  y <- study$y + 9 * (x$age > 50) * startsWith(as.character(x$type), "g__")
  selected <- stabilitySelection(model2DE_resampling(fit_forest(x, y), "rf", x, y, times = 3), 20)
  expect_contains(selected$nodes$var, "type__g__Blautia")
  expect_setequal(plotFeatures(selected, return_all = TRUE)$importance$Feature, names(x))
  expect_setequal(featureImportance(selected$nodes_agg)$Feature, names(x))
  expect_true(all(selected$edges$x == "age" | selected$edges$y == "age"))
  expect_match(plotNetwork(selected)$labels$caption, "Outlined")
})

test_that("a stable result has its tests of features and pairs", {
  features <- getAssociations(stable)
  expect_setequal(features$feature[features$supported], c("g__Blautia", "g__Dorea", "age", "site"))
  pairs <- subset(getInteractions(stable), supported)
  expect_setequal(c(pairs$x, pairs$y), c("g__Blautia", "g__Dorea"))
  expect_error(getInteractions(stable["nodes"]), "whole result")
})

test_that("the network marks the supported edges, and no others", {
  drawn <- function(result) {
    plot <- plotNetwork(result)
    print(plot)
    igraph::as_data_frame(attr(plot$data, "graph"))
  }
  expect_true(any(drawn(stable)$supported))
  # Unpruned branches also join features that merely add up.
  edges <- drawn(model2DE(model, "rf", study$x, study$y, maxdepth = 3, prune = FALSE))
  expect_setequal(edges$supported, c(TRUE, FALSE))
  expect_equal(edges$supported, startsWith(edges$from, "g__") & startsWith(edges$to, "g__"))
})

test_that("a taxon's name is not taken for a level", {
  taxa <- c("g__Blautia", "g__Dorea")
  expect_contains(as.character(plotFeatures(stable, return_all = TRUE)$importance$Feature), taxa)
  expect_contains(featureImportance(stable$nodes_agg)$Feature, taxa)
})

test_that("fdr and adjust decide which features enter rules", {
  features <- function(...) model2DE(model, "rf", study$x, study$y, prune = FALSE, ...)$nodes$var
  expect_false("noise" %in% features())
  expect_contains(features(fdr = NULL), "noise")
  named <- data.frame(twin = study$x$age, row.names = paste0("S", 1:300))
  expect_false("age" %in% features(adjust = named))
})

test_that("noise gives an empty result, and says why", {
  noise <- withr::with_seed(2, rnorm(300))
  expect_message(none <- model2DE_resampling(model, "rf", study$x, noise, times = 2), "No feature is supported")
  expect_warning(none <- stabilitySelection(none), "no resample has one")
  expect_false(any(getAssociations(none)$supported))
  expect_s3_class(plotNetwork(none), "ggplot")
})

test_that("a few rules follow a forest, or any function", {
  short <- distill(model, study$x, study$y, max_rules = 4)
  expect_output(print(short), "g__Blautia")
  expect_gt(cor(predict(short, study$x), predict(model, study$x)), 0.85)
  step <- distill(function(rows) ifelse(rows$site == "gut", "ill", "well"), study$x, classPos = "ill")
  expect_equal(predict(step, study$x) == "ill", study$x$site == "gut")
  expect_equal(predict(step, study$x, "prob")[, "ill"] > 0.5, study$x$site == "gut")
  expect_error(distill(function(rows) stop("no such column"), study$x), "no such column")
})

test_that("the report shows the stable result", {
  path <- withr::local_tempfile(fileext = ".html")
  expect_error(writeReport(stable, path), "not saved with this result")
  writeReport(stabilitySelection(runs, 20), path, title = "Two genera", rule_model = distill(model, study$x, max_rules = 2))
  page <- paste(readLines(path, warn = FALSE), collapse = "")
  expect_match(page, "Two genera")
  expect_match(page, "10 resamples")
  expect_error(writeReport(runs, path), "stabilitySelection")
  runs$resamp <- lapply(runs$resamp, function(one) replace(one, "rules", list(one$rules[-1, ])))
  expect_error(writeReport(stabilitySelection(runs, 20), path), "edited")
})

test_that("Python reads a stable result that R saved", {
  saveRDS(stable, path <- withr::local_tempfile(fileext = ".rds"))
  back <- reticulate::import("endopy.rbridge", convert = FALSE)$from_r(path)
  expect_match(reticulate::py_to_r(back$rules$condition$tolist()), "^(g__|age|site)")
  features <- reticulate::py_to_r(back$features$feature$tolist())
  expect_setequal(features, c("g__Blautia", "g__Dorea", "age", "site"))
})
