# Medians, quantiles and sorts inside parallel loops, which a GPU's threads share.

versions <- c("outer", "inner", "host", if (!on_cpu()) c("block", "team"))

in_each_version <- function(f, ...) {
  compiled <- compile_whole(f)
  for (version in versions) {
    got <- withr::with_options(list(gpukernel.version = version), compiled(...))
    expect_equal(got, f(...), tolerance = 1e-15, info = version)
  }
}

# The periodic columns mislead an evenly spaced sample, so its pivots miss on either side.
awkward_columns <- function(n) {
  is_sampled <- seq_len(n) %% 8 == 5
  cbind(
    rnorm(n), as.numeric(n:1), sample(c(-Inf, 0, 2, Inf), n, replace = TRUE), rep(3, n),
    runif(n) + is_sampled, runif(n) - is_sampled, ifelse(is_sampled, runif(n), Inf),
    deparse.level = 0
  )
}

test_that("each column's quantiles are R's, however its threads are mapped", {
  set.seed(1)
  f <- function(m, p) apply(m, 2, function(x) quantile(x, p, names = FALSE))
  in_each_version(f, awkward_columns(1024), c(0.5, 0, 0.03, 1))
})

test_that("medians of groups of very different sizes are R's, in each type", {
  set.seed(2)
  sizes <- c(1, 2, 31, 32, 33, 34, 257, 2500)
  group <- factor(sample(rep(seq_along(sizes), sizes)))
  x <- rnorm(length(group))
  f <- function(x, group) tapply(x, group, function(v) as.numeric(median(v, na.rm = TRUE)))
  in_each_version(f, replace(x, c(5, 50, 500), NA), group)
  expect_function(f, as.integer(sign(x) * pmin(abs(x) * 2e9, 2^31 - 1)), group)
  expect_function(f, x > 0, group)
  floats <- gpuArray(awkward_columns(512), FloatType)
  medians <- function(m) apply(m, 2, median)
  expect_equal(compile_whole(medians)(floats)[], medians(floats[]), tolerance = 1e-6)
})

test_that("each column's order is R's, with ties as they came", {
  set.seed(3)
  f <- function(m) apply(m, 2, order)
  in_each_version(f, awkward_columns(300)[, 1:4])
  for (n in c(2, 3, 64)) expect_function(f, awkward_columns(n))
})

test_that("a `for` loop of medians is one launch on a GPU, if its rounds are independent", {
  m <- matrix(sin(seq_len(2000)), ncol = 20)
  independent <- function(m) {
    out <- numeric(ncol(m))
    for (j in seq_len(ncol(m))) out[j] <- median(m[, j])
    out
  }
  dependent <- function(m) {
    centre <- 0
    for (j in 1:3) centre <- median(abs(m[, j] - centre))
    centre
  }
  expect_function(dependent, m)
  steps <- gpuProfile(got <- compile_whole(independent)(m))
  expect_identical(got, independent(m))
  expect_identical("select" %in% steps$name, on_cpu())
})

test_that("a few long medians are shared among many of a GPU's threads", {
  skip_without_gpu()
  m <- gpuArray(matrix(sin(seq_len(6e4)), ncol = 3))
  f <- function(m) apply(m, 2, median)
  steps <- gpuProfile(got <- compile_whole(f)(m))
  expect_identical(got[], f(m[]))
  expect_gte(max(steps$threads, na.rm = TRUE), 3 * 256)
  expect_lt(sum(steps$bytes, na.rm = TRUE), 1000)
})
