# Warnings and output are R's, in R's order.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

expect_says <- function(.f, ...) {
  expect_gt(length(observe(.f(...))$said), 0)
  expect_function(.f, ..., .counts_warnings = TRUE)
}

test_that("a function that makes a NaN of numbers warns, once for each call", {
  expect_says(function(x) list(sqrt(x), log(x), asin(x), qnorm(x), dnorm(1, 0, x)), c(-2, -3, 0.5))
  expect_function(function(x) list(sqrt(x), log(x), qnorm(x), x / 0 - x / 0), c(NA, NaN, 0.5))
  expect_warning(compile_whole(function(s) rnorm(2, 0, s))(-1), "NAs produced")
  expect_warning(in_kernel(function(a) log(a), c(1, -1)), "NaNs produced")
})

test_that("a fraction for a count warns", {
  expect_says(function(x) c(dpois(x, 1), dbinom(x, 3, 0.5), dgeom(x, 0.5), choose(3, x)), 1.4)
  expect_says(function(n) pbinom(1, n, 0.5), 2.5)
})

test_that("stopifnot() stops at its first failure", {
  f <- function(p, q) stopifnot(p, { cat("second\n"); if (q) TRUE else 1L })
  expect_identical(observe(compile_whole(f)(FALSE, FALSE))$said, character())
  expect_says(f, TRUE, TRUE)
})

test_that("a serial loop warns in each round, between the lines that it prints", {
  expect_says(x = c(-1, 4, -9), function(x) {
    for (v in x) { cat("before", v, "\n"); root <- sqrt(v); message("after") }
    root
  })
})

test_that("one warning hides no other", {
  expect_says(function(v) mean(as.numeric(v), na.rm = TRUE), c("1", "1,200", NA))
  expect_says(function(x, f) { top <- max(x[x > 99]); f[1] <- "z"; list(top, f) }, 1, factor(1:2))
  expect_says(function(k) list(k + k, as.integer(k * 4), 1:3 + k), c(2e9L, 1L))
})

test_that("a warning outlasts any amount of output", {
  skip_if_not(on_cpu())
  expect_says(function(n) { for (i in 1:n) cat("."); warning("late"); n }, 10001)
})

test_that("suppressWarnings() silences its own code and no other", {
  expect_says(function(x) { a <- suppressWarnings({ warning("no"); sqrt(x) }); a + log(x) }, -1)
})

test_that("the function of an apply call prints once for each element", {
  expect_says(function(x) lapply(x, function(v) { cat(v, ""); seq_len(v) }), 1:3)
  expect_says(function(x) sapply(x, function(v) { message(v); c(v, v) }), 1:3)
})

test_that("ifelse() skips an arm that no element takes", {
  f <- function(x) {
    calls <- 0
    slow <- function() { calls <<- calls + 1; 2 }
    root <- function(v) { if (any(v < 0)) stop("negative"); sqrt(v) }
    list(ifelse(x > -9, 1, slow()), ifelse(x < 0, 0, root(x)), ifelse(x < 0, 0, log(x)), calls)
  }
  expect_function(f, c(-1, -4))
})

test_that("a result is as visible as in R", {
  for (f in list(
    function(n) for (i in 1:n) n <- n + 1, function(n) m <- n, function(n) (m <- n),
    function(n) invisible(n), function(n) invisible(n) + 1
  )) {
    expect_identical(withVisible(compile_whole(f)(2)), withVisible(f(2)))
  }
})
# nolint end

test_that("more kinds of warning than a report can hold are a limit, and not a fault", {
  columns <- toString(rep("x", 40L))
  f <- eval(str2lang(sprintf("function(x, y) cbind(y, %s)", columns)))
  expect_identical(gpuFunction(f)(c(1, 2), c(3, 4)), f(c(1, 2), c(3, 4)))
  outcome <- observe(compile_whole(f)(c(1, 2), c(3, 4)))
  expect_match(conditionMessage(outcome$value), "different warnings")
})
