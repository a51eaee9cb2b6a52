# Writes the folder `wrapped` from synthetic data: Rscript wrapped.R
# R 4.4.3, caret 7.0-1, recipes 1.3, parsnip 1.4.1, workflows 1.3.0, mlr3 1.5.0, mlr3pipelines 0.11.0
suppressMessages(for (p in c("randomForest", "ranger", "gbm", "xgboost", "survival", "caret", "recipes", "parsnip",
                             "workflows", "mlr3", "mlr3learners", "mlr3pipelines")) library(p, character.only = TRUE))
dir.create("wrapped", showWarnings = FALSE)
set.seed(3)
n <- 100
X <- data.frame(x = round(rnorm(n, 50, 10), 1), z = round(rlnorm(n), 2),
                fruit = factor(sample(c("pear", "red apple", "fig", "kiwi"), n, TRUE, c(4, 4, 4, 1)),
                               c("pear", "red apple", "fig", "kiwi")),
                grade = ordered(sample(c("low", "high"), n, TRUE), c("low", "high")))
y <- X$x / 10 + log(X$z) + 2 * (X$fruit == "pear") + (X$grade == "high") + rnorm(n, sd = 0.3)
two <- factor(ifelse(y > median(y), "ill", "well"), c("well", "ill"))
three <- cut(y, quantile(y, 0:3 / 3), c("low", "mid", "high"), include.lowest = TRUE)
gaps <- transform(X, x = replace(x, 1:15, NA), fruit = replace(fruit, 10:25, NA))
strange <- transform(gaps, fruit = replace(as.character(fruit), 30:40, "plum"))
counts <- rpois(n, exp(y / 5))
outcome <- Surv(rexp(n, exp(y - 6)), runif(n) > 0.3)

# The files hold none of the packages' code. With WHOLE=1 they are saved as they are.
bare <- function(x, seen = new.env()) {
  if (is.function(x)) return(NULL)
  if (is.environment(x)) {
    key <- rlang::obj_address(x)
    if (!is.null(seen[[key]])) return(seen[[key]])
    copy <- seen[[key]] <- structure(new.env(parent = emptyenv()), class = oldClass(x))
    for (name in intersect(ls(x, all.names = TRUE), c("state", ".__enclos_env__", "private", ".graph", "pipeops")))
      if (!bindingIsActive(name, x)) copy[[name]] <- bare(x[[name]], seen)
    return(copy)
  }
  if (inherits(x, "xgb.Booster")) return(x)
  kept <- attributes(x)
  if (typeof(x) == "list") x <- lapply(unclass(x), bare, seen)
  if (typeof(x) == "list" && !is.null(names(x))) x[names(x) %in% c("call", "modelInfo", "method_info")] <- list(NULL)
  if (!is.null(kept$.Environment)) kept$.Environment <- emptyenv()
  if (!is.null(x) && !is.symbol(x)) attributes(x) <- kept
  x
}
# One table a case: the rows, then R's own numbers or probabilities.
keep <- function(name, model, rows, predicted) {
  predicted <- as.data.frame(predicted)
  names(predicted) <- paste0("R:", if (ncol(predicted) > 1) sub("^.pred_", "", names(predicted)))
  write.csv(cbind(rows, predicted), file.path("wrapped", paste0(name, ".csv")), row.names = FALSE)
  refuse(name, model)
}
refuse <- function(name, model)
  saveRDS(if (nzchar(Sys.getenv("WHOLE"))) model else bare(model), file.path("wrapped", paste0(name, ".rds")), compress = "xz")

m <- randomForest(X, y, ntree = 3, corr.bias = TRUE); keep("randomforest-bias", m, X, predict(m, X))
with_na <- transform(gaps, x = X$x, fruit = addNA(fruit))
m <- randomForest(with_na, three, ntree = 3)
spelled <- m  # Its predict needs a name for the level.
spelled$forest$xlevels$fruit[5] <- "gap"
named <- transform(with_na, fruit = factor(as.integer(fruit), 1:5, spelled$forest$xlevels$fruit))
keep("randomforest-addna", m, with_na, unclass(predict(spelled, named, "prob")))
for (mode in c("ignore", "order", "partition")) {
  m <- ranger(x = with_na, y = y, num.trees = 3, mtry = 3, respect.unordered.factors = mode)
  keep(paste0("ranger-addna-", mode), m, with_na, predict(m, with_na)$predictions)
}
m <- ranger(x = X, y = three, num.trees = 3, probability = TRUE); keep("ranger-shares", m, X, predict(m, X)$predictions)
m <- ranger(x = X, y = two, num.trees = 3)
votes <- rowMeans(predict(m, X, predict.all = TRUE)$predictions == 2)
keep("ranger-votes", m, X, cbind(well = 1 - votes, ill = votes))
m <- ranger(x = X, y = counts, num.trees = 3, splitrule = "poisson"); keep("ranger-poisson", m, X, predict(m, X)$predictions)
m <- ranger(x = X, y = outcome, num.trees = 2, max.depth = 3, oob.error = FALSE)
keep("ranger-survival", m, X, rowSums(predict(m, X)$chf))

boost <- function(name, target, ..., as = identity) {
  m <- suppressWarnings(gbm(target ~ ., data = cbind(gaps, target), interaction.depth = 2, n.minobsinnode = 3,
                            keep.data = FALSE, ...))
  keep(name, m, gaps, as(suppressMessages(predict(m, gaps, type = "response"))))
}
boost("gbm-test-set", y, distribution = "gaussian", n.trees = 20, shrinkage = 1, train.fraction = 0.7)
boost("gbm-poisson", counts, distribution = "poisson", n.trees = 3)
boost("gbm-coxph", outcome, distribution = "coxph", n.trees = 3)
boost("gbm-adaboost", as.integer(two) - 1, distribution = "adaboost", n.trees = 3, as = function(p) cbind(`0` = 1 - p, `1` = p))
boost("gbm-multinomial", three, distribution = "multinomial", n.trees = 2, as = function(p) p[, , 1])
m <- xgboost(X[1:2], three, nrounds = 2, max_depth = 2, nthreads = 1); keep("xgboost-classes", m, X[1:2], predict(m, X[1:2]))

none <- trainControl("none", returnData = FALSE)
forest <- function(...) train(..., method = "rf", ntree = 3, trControl = none, tuneGrid = data.frame(mtry = 3))
m <- forest(y ~ . - 1, cbind(X, y)); keep("caret-no-intercept", m, X, predict(m, X))
m <- forest(y ~ ., cbind(with_na, y)); keep("caret-addna", m, with_na, predict(m, with_na))
m <- forest(gaps[1:2], y, preProcess = c("YeoJohnson", "range", "medianImpute"))
keep("caret-imputed", m, gaps[1:2], predict(m, gaps[1:2]))
m <- forest(X[1:2], two); keep("mikropml", list(trained_model = m, test_data = X[1:3, ]), X[1:2], predict(m, X[1:2], "prob"))
m <- train(two ~ ., cbind(X, two), method = "gbm", verbose = FALSE, trControl = none,
           tuneGrid = data.frame(n.trees = 3, interaction.depth = 2, shrinkage = 0.5, n.minobsinnode = 3))
keep("caret-gbm", m, X, predict(m, X, "prob"))

trees <- function(mode, ...) set_engine(boost_tree(mode, trees = 4, tree_depth = 4), "xgboost", ...)
rangers <- function(mode) set_engine(rand_forest(mode, trees = 3, mtry = 3), "ranger")
tidy <- function(name, m, rows, type = "prob") keep(name, m, rows, suppressWarnings(predict(m, rows, type)))
tidy("parsnip-xgboost", fit(trees("classification"), two ~ ., cbind(X, two)), X)
tidy("parsnip-second", fit(trees("classification", event_level = "second"), two ~ x + z, cbind(X, two)), X[1:2])
tidy("parsnip-ranger", fit(rangers("classification"), three ~ ., cbind(X, three)), X)
tidy("workflow-formula", fit(workflow(three ~ ., trees("classification")), cbind(X, three)), X)
steps <- recipe(y ~ ., cbind(X, y))
tidy("workflow-dummies", fit(workflow(
  steps |> step_impute_median(x) |> step_log(z, offset = 1, base = 2) |> step_novel(fruit) |> step_unknown(fruit) |>
    step_dummy(fruit, grade) |> step_zv(all_predictors()) |> step_normalize(all_numeric_predictors()),
  trees("regression")), cbind(X, y)), strange, "numeric")
tidy("workflow-factors", fit(workflow(
  steps |> step_BoxCox(z) |> step_center(x) |> step_scale(x) |> step_impute_mean(x) |> step_YeoJohnson(x) |> step_range(x) |>
    step_sqrt(x) |> step_impute_mode(fruit) |> step_other(fruit, threshold = 0.2),
  rangers("regression")), cbind(X, y)), gaps, "numeric")
tidy("workflow-sparse", fit(workflow(
  steps |> step_dummy(fruit, grade, one_hot = TRUE, sparse = "yes"), trees("regression")), cbind(X, y)), X, "numeric")
refuse("refused-pca", fit(workflow(steps |> step_pca(x, z), rangers("regression")), cbind(X, y)))

learn <- function(name, learner, rows, target, new = rows) {
  d <- cbind(rows, target)
  task <- if (is.factor(target)) as_task_classif(d, target = "target") else as_task_regr(d, target = "target")
  if (is.factor(target)) learner$predict_type <- "prob"
  predicted <- learner$train(task)$predict_newdata(new)
  keep(name, learner, new, if (is.factor(target)) predicted$prob else predicted$response)
}
learn("mlr3-ranger", lrn("classif.ranger", num.trees = 3), X, two)
learn("mlr3-regression", lrn("regr.ranger", num.trees = 3), X, y)
learn("mlr3-xgboost", lrn("classif.xgboost", nrounds = 2), X[1:2], two)
learn("mlr3-graph", as_learner(po("scale") %>>% po("imputemedian") %>>% po("imputeoor") %>>% po("encode") %>>%
                                 lrn("classif.xgboost", nrounds = 2)), gaps, three)
refuse("refused-graph", as_learner(po("pca") %>>% lrn("regr.ranger", num.trees = 1))$train(as_task_regr(cbind(X, y), target = "y")))

set.seed(4)
skewed <- transform(X, w = rexp(n)^0.5, v = rnorm(n))
m <- train(y ~ ., data = cbind(skewed, y), method = "rf", ntree = 3, preProcess = c("BoxCox", "center"),
           trControl = trainControl(method = "none"), tuneGrid = data.frame(mtry = 4))
keep("caret-boxcox", m, skewed, predict(m, skewed))
refuse("refused-renamed", forest(recipe(y ~ ., cbind(X, y)) |> step_select(y, z = x, fruit, grade), cbind(X, y)))
m <- forest(recipe(y ~ ., cbind(X, y)) |> step_select(y, x, z, fruit), cbind(X, y)); keep("caret-select", m, X[1:3], predict(m, cbind(X, y)))
