utils::globalVariables(".data")

#' Draw the importance and influence of features
#'
#' A feature that was not cut into levels has one influence, that of its higher values.
#'
#' @param decision_ensemble A list with `nodes` and `edges`, as [model2DE()] or [stabilitySelection()] gives it.
#' @param levels_order The order of the levels. Those that it does not name come last.
#' @param colour_low,colour_mid,colour_high The colours of a negative influence, of none, and of a positive one.
#' @param return_all Whether to give the two panels and their tables apart.
#' @return A ggplot. With `return_all`, a list of the tables `importance` and `influences`, and the ggplots
#'   `importance_p` and `influence_p`.
#' @export
plotFeatures <- function(decision_ensemble, levels_order = NULL, colour_low = "#E69F00", colour_mid = "grey87",
                         colour_high = "#0072B2", return_all = FALSE) {
  nodes <- nodes_of(decision_ensemble)
  totals <- sort(vapply(split(nodes$importance, nodes$feature), sum, 0))
  in_order <- function(features) factor(features, names(totals))
  importance <- data.frame(Feature = in_order(names(totals)), importance = unname(totals))
  level <- replace(nodes$level, is.na(nodes$level), "Higher values")
  by_feature <- level[order(-totals[nodes$feature], level)]
  usual <- c("Higher values", "veryLow", "Very_Low", "Low", "Medium", "High", "veryHigh", "Very_High")
  influences <- data.frame(
    var = nodes$var, influence = nodes$influence,
    level = factor(level, intersect(c(levels_order, usual, by_feature), level)),
    Feature_short = in_order(nodes$feature), importance = unname(totals[nodes$feature])
  )

  importance_p <- ggplot2::ggplot(importance, ggplot2::aes(x = .data$Feature, y = .data$importance)) +
    ggplot2::geom_linerange(ggplot2::aes(ymin = 0, ymax = .data$importance), colour = "grey60") +
    ggplot2::geom_point(size = 2.5) +
    ggplot2::coord_flip() +
    ggplot2::labs(x = NULL, y = "Importance") +
    ggplot2::theme_minimal() +
    # The panels are laid out before the device is known, whose letters may be wider.
    ggplot2::theme(plot.margin = ggplot2::margin(5.5, 5.5, 5.5, 5.5 + max(nchar(names(totals)), 0) / 2))
  influence_p <- ggplot2::ggplot(influences, ggplot2::aes(.data$level, .data$Feature_short, fill = .data$influence)) +
    ggplot2::geom_tile(colour = "white", linewidth = 0.5) +
    ggplot2::scale_fill_gradient2("Influence", low = colour_low, mid = colour_mid, high = colour_high) +
    ggplot2::scale_x_discrete(guide = ggplot2::guide_axis(angle = if (nlevels(influences$level) > 4) 45 else 0)) +
    ggplot2::labs(x = "Level", y = NULL) +
    ggplot2::theme_minimal() +
    ggplot2::theme(axis.text.y = ggplot2::element_blank(), panel.grid.major.x = ggplot2::element_blank())
  if (!nrow(nodes)) importance_p <- influence_p <- empty_plot()
  if (return_all) {
    return(list(importance = importance, importance_p = importance_p, influences = influences,
                influence_p = influence_p))
  }
  if (!nrow(nodes)) return(importance_p)
  # The names of the features take their room from the left panel.
  widths <- c(0.8 + max(nchar(names(totals))) / 40, max(1, nlevels(influences$level) / 8))
  cowplot::plot_grid(importance_p, influence_p, align = "h", axis = "tb", rel_widths = widths)
}

#' Draw the network of a decision ensemble
#'
#' Size and width show importance, and colour shows influence. An edge between opposite directions is dashed.
#' An edge only says that two nodes share a rule. It has a dark outline if the data supports an interaction of their
#' features, as [getInteractions()] tests it.
#'
#' @inheritParams plotFeatures
#' @param path_length While some shortest path is longer, the least important edge of each longest one is left
#'   out.
#' @param layout A layout of ggraph, such as `"stress"` or `"fr"`.
#' @param colour_edge_low,colour_edge_mid,colour_edge_high,colour_node_low,colour_node_mid,colour_node_high
#'   The colours of a negative influence, of none, and of a positive one.
#' @param text_size The size of the labels.
#' @param hide_isolated_nodes Whether to leave out the nodes that have no edge. If none has, all are shown.
#' @param seed Fixes the layout.
#' @param mark_supported Whether to test the pairs, and outline the supported edges.
#' @return A ggraph plot.
#' @export
plotNetwork <- function(decision_ensemble, path_length = Inf, layout = "stress", colour_edge_low = "#E69F00",
                        colour_edge_mid = "grey87", colour_edge_high = "#0072B2", colour_node_low = "#E69F00",
                        colour_node_mid = "grey87", colour_node_high = "#0072B2", text_size = 4,
                        hide_isolated_nodes = TRUE, seed = 0, mark_supported = TRUE) {
  nodes <- nodes_of(decision_ensemble)
  if (!nrow(nodes)) return(empty_plot())
  edges <- as.data.frame(decision_ensemble$edges)
  edges <- edges[edges$x != edges$y, ]
  if (nrow(edges) > path_length) edges <- edges[python("limit_paths", list(edges = edges, path_length = path_length)), ]
  tested <- mark_supported && nrow(edges) && has_findings(decision_ensemble) && endopy_available()
  edges$supported <- if (tested) supported_edges(decision_ensemble, nodes, edges) else logical(nrow(edges))
  if (hide_isolated_nodes && nrow(edges)) nodes <- nodes[nodes$var %in% c(edges$x, edges$y), ]
  nodes$label <- ifelse(is.na(nodes$level), nodes$feature, paste(nodes$feature, "=", nodes$level))
  limits <- c(-1, 1) * max(abs(c(nodes$influence, edges$influence)), na.rm = TRUE)

  network <- igraph::make_empty_graph(nrow(nodes), directed = FALSE)
  igraph::vertex_attr(network) <- c(list(name = nodes$var), nodes[c("importance", "influence", "label")])
  ends <- rbind(match(edges$x, nodes$var), match(edges$y, nodes$var))
  network <- igraph::add_edges(network, ends, attr = as.list(edges[setdiff(names(edges), c("x", "y"))]))
  plot <- withr::with_seed(seed, ggraph::ggraph(network, layout = layout))
  if (tested) {
    verdicts <- c("No edge is a supported interaction.", "Outlined edges are supported interactions.")
    plot <- plot + ggplot2::labs(caption = verdicts[1 + any(edges$supported)])
  }
  widths <- c(0.6, 3.5)
  if (any(edges$supported)) {
    own <- widths[1] + diff(widths) * (edges$importance / max(edges$importance))[edges$supported]
    only <- ggplot2::aes(filter = .data$supported)
    plot <- plot +
      ggraph::geom_edge_link0(only, edge_colour = "grey10", edge_width = own + 1.8) +
      ggraph::geom_edge_link0(only, edge_colour = "white", edge_width = own + 0.6)
  }
  if (nrow(edges)) {
    directions <- c("Same direction" = "solid", "Opposite directions" = "22")
    plot <- plot +
      # The dark line keeps an edge with no influence from fading into the page.
      ggraph::geom_edge_link0(edge_colour = "grey40", edge_width = 0.3) +
      ggraph::geom_edge_link0(ggplot2::aes(
        edge_colour = .data$influence, edge_width = .data$importance, edge_alpha = .data$importance,
        edge_linetype = names(directions)[1 + (.data$association_sign < 0)]
      )) +
      ggraph::scale_edge_colour_gradient2(
        low = colour_edge_low, mid = colour_edge_mid, high = colour_edge_high, limits = limits, guide = "none"
      ) +
      ggraph::scale_edge_width("Edge importance", range = widths, limits = c(0, NA)) +
      ggraph::scale_edge_alpha(range = c(0.7, 1)) +
      ggraph::scale_edge_linetype_manual(NULL, values = directions) +
      ggplot2::guides(edge_alpha = "none", edge_linetype = if (all(edges$association_sign >= 0)) "none" else "legend")
  }
  plot +
    ggraph::geom_node_point(ggplot2::aes(size = .data$importance, fill = .data$influence), shape = 21) +
    ggraph::geom_node_text(ggplot2::aes(label = .data$label), size = text_size, repel = TRUE, seed = seed,
                           max.overlaps = Inf, point.size = 6, bg.colour = "white", segment.colour = "grey60") +
    ggplot2::scale_fill_gradient2(
      "Influence", low = colour_node_low, mid = colour_node_mid, high = colour_node_high, limits = limits
    ) +
    ggplot2::scale_size("Node importance", range = c(2, 9), limits = c(0, NA)) +
    ggraph::theme_graph(base_family = "sans", plot_margin = ggplot2::margin(8, 8, 8, 8), caption_face = "plain")
}

supported_edges <- function(decision_ensemble, nodes, edges) {
  pairs <- as.data.frame(getInteractions(decision_ensemble))
  python("supported_edges", list(
    pairs = pairs[pairs$supported, c("x", "y")], nodes = nodes[c("var", "feature")], edges = edges[c("x", "y")],
    new_features = decision_ensemble$newFeatures
  ))
}

empty_plot <- function() {
  ggplot2::ggplot() +
    ggplot2::annotate("text", 0, 0, label = "This result has no rule, so there is nothing to draw.") +
    ggplot2::theme_void()
}

# The nodes, with the feature and level that each name stands for.
nodes_of <- function(decision_ensemble) {
  nodes <- if (is.list(decision_ensemble)) decision_ensemble[["nodes"]]
  if (!is.data.frame(nodes)) {
    stop("decision_ensemble has no table `nodes`. Give what model2DE() or stabilitySelection() gave.", call. = FALSE)
  }
  nodes <- as.data.frame(nodes)
  nodes$feature <- nodes$var <- as.character(nodes$var)
  nodes$level <- rep(NA_character_, nrow(nodes))
  about <- attr(decision_ensemble, "endopy")
  is_level <- grepl(".__.", nodes$var) & !nodes$var %in% about$plain
  nodes$level[is_level] <- sub("^.+__(.+)$", "\\1", nodes$var[is_level])
  # These levels hold two underscores themselves. The longest that fits counts.
  for (label in about$labels[order(nchar(about$labels))]) {
    nodes$level[is_level & endsWith(nodes$var, paste0("__", label))] <- label
  }
  nodes$feature[is_level] <- substr(nodes$var, 1, nchar(nodes$var) - nchar(nodes$level) - 2)[is_level]
  nodes
}
