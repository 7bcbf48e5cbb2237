# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

# The IR for a launch with these arguments.
optimised <- function(f, ...) {
  kernel <- compileGPUKernel(f)
  .gpu(kernel, ..., blockDim = 32)
  stage_text(kernel, "ir")
}

expect_count <- function(ir, pattern, count) {
  expect_equal(count_matches(ir, pattern), count, label = sprintf("The count of `%s`", pattern))
}

x <- as.double(1:64)
real_arithmetic <- "f64 = (add|sub|mul|floor|abs|min|max|convert)"

# The tests below count no matches of these patterns, which would mean nothing if none could match.
test_that("the patterns match code that the passes cannot improve", {
  f <- function(y, x, k) {
    i <- globalIndex()
    if (x[i] > 2) for (j in seq_len(k[i])) y[i] <- y[i] + x[k[i] + k[j]] / 3
  }
  ir <- optimised(f, x, x, rep(1:2, 32))
  patterns <- c(real_arithmetic, "varying i64", "varying f64", "overflows", "warn")
  for (pattern in patterns) expect_gt(count_matches(ir, pattern), 0, label = pattern)
})

test_that("`x[i + 1]` is consecutive, and has no double arithmetic", {
  ir <- optimised(function(y, x) { i <- globalIndex(); y[i] <- x[i + 1] }, x, x)
  expect_count(ir, real_arithmetic, 0)
  expect_count(ir, "varying i64", 0)
  expect_count(ir, "overflows|warn", 0)
})

test_that("strides are found", {
  ir <- optimised(function(y, x) { i <- globalIndex(); y[2 * i - 1] <- x[length(x) + 1 - i] }, x, x)
  expect_match(ir, "linear(2)", fixed = TRUE)
  expect_match(ir, "linear(-1)", fixed = TRUE)
  expect_count(ir, real_arithmetic, 0)
})

test_that("a double that counts to a whole argument is an integer", {
  f <- function(y, x, n) { k <- 1; while (k <= n) { y[globalIndex()] <- x[k]; k <- k + 1 } }
  expect_count(optimised(f, x, x, 10), real_arithmetic, 0)
  f <- function(y, n) for (k in 1:n) y[globalIndex()] <- y[k + 32]
  expect_count(optimised(f, x, 10), real_arithmetic, 0)
})

test_that("what all threads share is uniform", {
  f <- function(y, x) { s <- 0; for (k in seq_along(x)) s <- s + x[k]; y[globalIndex()] <- s }
  expect_count(optimised(f, x, x), "varying f64", 0)
})

test_that("a loop over a row of a matrix has consecutive loads", {
  f <- function(y, m) { i <- globalIndex(); for (j in seq_len(ncol(m))) y[i] <- y[i] + m[i, j] }
  expect_count(optimised(f, x, matrix(x, 32)), "varying i64", 0)
})

test_that("a bounded integer loses its overflow and NA tests", {
  f <- function(y) {
    n <- 0L
    while (n < 500L && y[globalIndex()] > n) n <- n + 1L
    y[globalIndex()] <- n
  }
  expect_count(optimised(f, x), "overflows|warn", 0)
})

test_that("constants fold, twins are shared, and what is unused goes", {
  f <- function(y) {
    i <- globalIndex()
    v <- y[i]
    unused <- exp(v)
    y[i] <- if (2 > 1) sqrt(v) / sqrt(v) + sqrt(2 * 8) else log(v)
  }
  ir <- optimised(f, x)
  expect_count(ir, "sqrt", 1)
  expect_count(ir, "math|if L", 0)
  expect_count(ir, "check", 1)
})

test_that("a small branch becomes a select", {
  f <- function(y) { i <- globalIndex(); v <- y[i]; y[i] <- if (v > 0) v * 2 else -v }
  ir <- optimised(f, x)
  expect_count(ir, "if L", 0)
  expect_count(ir, "select", 1)
})

test_that("on a GPU, a counted loop has a copy without checks", {
  f <- function(y, x, n) { s <- 0; for (k in seq_len(n)) s <- s + x[k]; y[1] <- s }
  loads <- function(...) {
    kernel <- compileGPUKernel(f, list(DoublePtrType, DoublePtrType, Int32Type), ...)
    count_matches(stage_text(kernel, "llvm"), "load double")
  }
  expect_equal(c(loads(), loads(.checkBounds = FALSE)), c(2, 1))
})

# nolint end
