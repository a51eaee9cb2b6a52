# Writes the files in this folder from synthetic data: Rscript make.R
# R 4.4.3, randomForest 4.7-1.2, ranger 0.18.0, gbm 2.2.3, xgboost 3.2.0.1, caret 7.0-1
suppressMessages({library(randomForest); library(ranger); library(gbm); library(xgboost); library(caret)})
set.seed(2)
n <- 90
X <- data.frame(x = round(rnorm(n), 2), fruit = sample(c("pear", "apple", "fig"), n, TRUE),
                cyl = factor(sample(c(4, 6, 8), n, TRUE), c(8, 4, 6)), flag = runif(n) > 0.5,
                grade = ordered(sample(1:6, n, TRUE)))
y <- X$x + 2 * (X$fruit == "fig") + (X$cyl == "6") + X$flag + sin(as.integer(X$grade))
unseen <- transform(X, fruit = replace(fruit, 1:25, "kiwi"))
gaps <- transform(X, cyl = replace(cyl, 1:20, NA), x = replace(x, 15:30, NA))

# One table a case: the rows, then R's own leaf in each tree.
keep <- function(name, model, rows, leaves, ...) {
  saveRDS(model, paste0(name, ".rds"), ...)
  write.csv(cbind(rows, tree = matrix(as.integer(leaves), n)), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
}
rf_leaves <- function(m, rows) attr(predict(m, rows, nodes = TRUE), "nodes")
ranger_leaves <- function(m, rows) predict(m, rows, type = "terminalNodes")$predictions

m <- combine(randomForest(X, y, ntree = 1, maxnodes = 4), grow(randomForest(X, y, ntree = 2), 1))
keep("randomforest-combined", m, X, rf_leaves(m, X), compress = "xz")
m <- randomForest(y ~ ., cbind(X, y), ntree = 3)
keep("randomforest-text", m, X, rf_leaves(m, X), compress = "bzip2", version = 2)
named <- setNames(X[c("x", "cyl")], c("g__[Ruminococcus] sp", "2 cyl"))
m <- randomForest(data.frame(named), y, ntree = 2)
keep("randomforest-mangled", m, named, rf_leaves(m, data.frame(named)))
m <- ranger(x = X, y = y, num.trees = 3, splitrule = "extratrees", seed = 1)
keep("ranger-unseen", m, unseen, ranger_leaves(m, unseen))
m <- ranger(x = gaps, y = y, num.trees = 3, respect.unordered.factors = "order", seed = 1)
keep("ranger-gaps", m, gaps, ranger_leaves(m, gaps))

factors <- function(rows) transform(rows, fruit = factor(fruit), flag = NULL)
m <- gbm(y ~ ., data = cbind(factors(gaps), y), distribution = "gaussian", n.trees = 4, interaction.depth = 5,
         n.minobsinnode = 3, keep.data = FALSE)
numbered <- m
numbered$trees <- lapply(m$trees, function(t) { k <- t[[1]] == -1; t[[2]][k] <- which(k) - 1; t })
keep("gbm-unseen", m, factors(unseen), predict(numbered, factors(unseen), n.trees = 1:4, single.tree = TRUE))

N <- as.matrix(X["x"])
m <- xgb.train(list(max_depth = 2, eta = 1, nthread = 1), xgb.DMatrix(N[1:60, , drop = FALSE], label = y[1:60]), 30,
               evals = list(v = xgb.DMatrix(N[61:n, , drop = FALSE], label = y[61:n])),
               early_stopping_rounds = 2, verbose = 0)
keep("xgboost-early", m, X["x"], predict(m, N, predleaf = TRUE))
saveRDS(m, "refused-xgboost-version2.rds", version = 2)

# Without caret's own functions, so that the files hold none of its code.
train_bare <- function(...) {
  m <- train(y ~ ., cbind(X, y), method = "ranger", num.trees = 3, trControl = trainControl("none"), ...,
             tuneGrid = data.frame(mtry = 2, splitrule = "variance", min.node.size = 5))
  m[c("modelInfo", "control", "trainingData")] <- NULL
  m$finalModel$call <- NULL
  m
}
m <- train_bare(preProcess = c("center", "scale"))
design <- predict(m$preProcess, model.matrix(delete.response(m$terms), X)[, -1])
keep("caret-scaled", m, X, ranger_leaves(m$finalModel, as.data.frame(design)))
saveRDS(train_bare(preProcess = "pca"), "refused-caret-pca.rds")
saveRDS(randomForest(X, y, ntree = 1, keep.forest = FALSE), "refused-no-forest.rds")

scope <- new.env(parent = emptyenv())
scope$self <- scope
saveRDS(list(
  code = compiler::cmpfun(function(x, ...) if (x > 1) sum(x, ...) else list(a = x)), scope = scope, call = y ~ x,
  frame = data.frame(n = c(1L, NA), s = c("\u00e9", NA), f = factor(c("b", NA), c("b", "a")), row.names = c("p", "q")),
  latin = iconv("\u00fc", "UTF-8", "latin1"), run = 3:7, digits = as.character(1:2), sorted = sort(c(2.5, 1)),
  matrix = matrix(1:6, 2), truth = c(TRUE, FALSE), raw = as.raw(1:2), z = 1i, nothing = NULL, items = list(1, "a")
), "values.rds", compress = FALSE)
