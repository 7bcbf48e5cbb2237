# What no function expects.
oddities <- list(
  NULL, NA, NA_character_, "", "text", c("a", "b"), character(), -1, 0, 2.5, Inf, NaN, 1:5, 1i,
  raw(1), TRUE, list(), list(NULL), list(a = list(1)), sum, `if`, function(...) NULL, quote(x),
  quote(f(x)), expression(1), y ~ x, new.env(), matrix(0, 0, 0), factor("a"), iris, pairlist(1),
  "\xff", VoidType, DoubleType, DoublePtrType, ComplexType, NA_integer_, numeric(),
  2^53, 1e300, strrep("x", 1e5), methods::new("externalptr")
)

# The first error or warning, apart from a kernel's own warnings; or NULL.
condition_of <- function(code) {
  outcome <- tryCatch(
    withCallingHandlers(
      utils::capture.output(invisible(code)),
      gpukernel_warning = function(w) invokeRestart("muffleWarning")
    ),
    error = identity, warning = identity
  )
  if (inherits(outcome, "condition")) outcome
}

says <- function(condition, text) {
  grepl(text, conditionMessage(condition), fixed = TRUE, useBytes = TRUE)
}

# NULL if the outcome is a value or one of the package's own errors; otherwise what went wrong.
fault_of <- function(code) {
  condition <- condition_of(code)
  is_ours <- inherits(condition, "gpukernel_error") && !says(condition, "Internal error")
  if (!is.null(condition) && !is_ours) conditionMessage(condition)
}

expect_no_faults <- function(faults) {
  faults <- strtrim(encodeString(as.character(unlist(faults))), 200L)
  testthat::expect(length(faults) == 0L, paste(faults, collapse = "\n"))
}
