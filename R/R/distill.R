#' A few rules that stand in for a model
#'
#' Finds rules of up to three tests each, whose amounts add up to the model's predictions. They describe the model;
#' which features the data supports is the question of [getAssociations()].
#'
#' @inheritParams model2DE
#' @param target One value for each row of `data`. With it, `fidelity` also scores the rules and the model.
#' @param max_rules The most rules. There are fewer when more would not help.
#' @param classPos Of two classes, the one whose log-odds the amounts are. By default the second.
#' @param features The names of the columns that rules may test. By default, all.
#' @param sample_weight One weight a row.
#' @param seed Fixes the rows that are held out to measure the fidelity.
#' @return A list that prints as a scorecard: the `rules` with their `amount`, the `baseline` that they add to, its
#'   `unit`, the `fidelity` to the model on held-out rows, and `notes`. It holds no row of `data`.
#'
#'   `predict()` gives a number or a class for each row, or a matrix of probabilities.
#' @examplesIf requireNamespace("randomForest") && endopy_available()
#' forest <- randomForest::randomForest(mpg ~ ., mtcars, ntree = 50)
#' short <- distill(forest, mtcars[-1], mtcars$mpg, max_rules = 3)
#' short
#' predict(short, mtcars[1:3, ])
#' @export
distill <- function(model, data, target = NULL, max_rules = 10, classPos = NULL, features = NULL,
                    sample_weight = NULL, seed = 0) {
  structure(python("distill", own_arguments(threads = FALSE)), class = "endopy_rules")
}

#' @rdname distill
#' @param x,object What `distill()` gave.
#' @param newdata Rows with the model's columns.
#' @param type `"response"` or `"prob"`.
#' @param ... Not used.
#' @importFrom stats predict
#' @export
predict.endopy_rules <- function(object, newdata, type = c("response", "prob"), ...) {
  arguments <- list(saved = attr(object, "endopy")$saved, data = newdata, type = match.arg(type))
  predictions <- python("predict_rules", arguments)
  if (is.data.frame(predictions)) as.matrix(predictions) else predictions
}

#' @rdname distill
#' @export
print.endopy_rules <- function(x, ...) {
  writeLines(attr(x, "endopy")$text)
  invisible(x)
}
