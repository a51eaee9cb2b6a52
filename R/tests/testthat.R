library(testthat)
library(endopy)

test_check("endopy")
