# Runs the testthat suite against the installed package, and ends on a count of its tests.
#   Rscript tools/run-tests.R [FILTER]     from the top of the repository

# On a copy, because testthat rewrites snapshots and several devices are tested at once.
invisible(file.copy("tests/testthat", tempdir(), recursive = TRUE))
Sys.setenv(NOT_CRAN = "true") # Snapshots are skipped without it.

filter <- commandArgs(trailingOnly = TRUE)
tests <- as.data.frame(testthat::test_dir(
  file.path(tempdir(), "testthat"),
  filter = if (length(filter)) filter[[1]],
  reporter = testthat::SummaryReporter$new(show_praise = FALSE, omit_dots = TRUE, max_reports = 40),
  package = "gpukernel", load_package = "installed", stop_on_failure = FALSE
))

# A warning fails a test: it is all that testthat gives for a snapshot that was never recorded.
failed <- tests$failed > 0 | tests$error | tests$warning > 0
skipped <- tests$skipped & !failed
passed <- !failed & !skipped
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(passed), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed)))
