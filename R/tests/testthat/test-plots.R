withr::local_pdf(NULL)
chain <- list(
  nodes = data.frame(var = c("g__A__High", "g__A__Low", "b", "c", "alone"), importance = 5:1, influence = -2:2),
  edges = data.frame(x = c("g__A__High", "b", "c"), y = c("b", "c", "g__A__Low"), importance = 3:1,
                     influence = c(1, 0, -1), association_sign = c(1, -1, 1))
)

test_that("levels are summed by feature and ordered as asked", {
  parts <- plotFeatures(chain, levels_order = "High", return_all = TRUE)
  expect_equal(as.character(parts$importance$Feature), c("alone", "c", "b", "g__A"))
  expect_equal(ggplot2::layer_data(parts$importance_p, 2)$y, c(1, 2, 3, 9))
  expect_equal(levels(parts$influences$level), c("High", "Higher values", "Low"))
  expect_s3_class(plotFeatures(chain), "ggplot")
})

test_that("the network shows the nodes that are asked for", {
  shown <- function(...) {
    plot <- plotNetwork(...) + ggplot2::theme(legend.box = "horizontal")
    print(plot)
    plot$data$label
  }
  expect_setequal(shown(chain), c("g__A = High", "g__A = Low", "b", "c"))
  expect_length(shown(chain, hide_isolated_nodes = FALSE, layout = "fr"), 5)
  expect_length(shown(list(nodes = chain$nodes, edges = chain$edges[0, ])), 5)
  skip_without_python()
  expect_setequal(shown(chain, path_length = 2), c("g__A = High", "b", "c"))
})

test_that("an empty result gives a plot that says so", {
  empty <- lapply(chain, function(table) table[0, ])
  for (plot in list(plotFeatures(empty), plotNetwork(empty), plotFeatures(empty, return_all = TRUE)$influence_p)) {
    expect_match(ggplot2::layer_data(plot)$label, "no rule")
  }
  expect_error(plotNetwork(list(resamp = list())), "stabilitySelection")
})
