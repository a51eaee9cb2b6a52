skip_without_python()

test_that("the package's environment wins over one in the working directory, and an error names it", {
  folder <- withr::local_tempdir()
  for (name in c(".venv", "r-endopy")) {
    system2(reticulate::py_exe(), c("-m", "venv", "--without-pip", shQuote(file.path(folder, name))))
  }
  withr::local_dir(folder)
  withr::local_envvar(WORKON_HOME = folder, RETICULATE_PYTHON = NA, VIRTUAL_ENV = NA, PYTHONPATH = NA,
                      R_SESSION_INITIALIZED = NA, R_TESTS = NA)
  script <- shQuote("try(endopy::compatibleNames('a'))")
  said <- system2(file.path(R.home("bin"), "Rscript"), c("-e", script), stdout = TRUE, stderr = TRUE)
  expect_match(paste(said, collapse = " "), "The Python at .*r-endopy.* could not import endopy")
})
