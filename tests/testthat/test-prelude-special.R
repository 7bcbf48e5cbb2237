test_that("the gamma function and its relatives agree with R", {
  set.seed(1)
  x <- c(0, -1, -2, 1, 2, 6, 171.5, 172, 1e-100, -1e-100, 1e300, Inf, -Inf, NaN, NA,
         -0.5, -1.5, -6.25, -40.5, runif(60, 0, 8), runif(20, 8, 170), exp(runif(20, -200, 200)))
  suppressWarnings({
    expect_same_as_r(function(x) gamma(x), x = x, tolerance = 1e-12)
    expect_same_as_r(function(x) lgamma(x), x = x, tolerance = 1e-12)
    expect_same_as_r(function(x) digamma(x), x = x, tolerance = 1e-12)
    expect_same_as_r(function(x) trigamma(x), x = x, tolerance = 1e-12)
  })
})

test_that("lgamma() keeps its relative accuracy beside its zeros", {
  step <- 2^-50
  slopes <- in_kernel(function(x) lgamma(x), x = c(1, 2) + step) / step
  expect_equal(slopes, digamma(c(1, 2)), tolerance = 1e-14)
})

test_that("factorials are exact as far as doubles allow", {
  expect_identical(in_kernel(function(n) factorial(n), n = 0:22), c(1, cumprod(1:22)))
  expect_same_as_r(function(n) lfactorial(n), n = c(0:20, 1000L, NA), tolerance = 1e-14)
})

test_that("beta() and lbeta() agree with R", {
  set.seed(1)
  cases <- rbind(
    expand.grid(a = c(-1, 0, 1, 2.5, Inf, NA), b = c(0, 1, 4, 1e15, Inf)),
    data.frame(a = 10^runif(100, -5, 2), b = 10^runif(100, -5, 4))
  )
  suppressWarnings({
    expect_same_as_r(function(a, b) beta(a, b), a = cases$a, b = cases$b, tolerance = 1e-12)
    expect_same_as_r(function(a, b) lbeta(a, b), a = cases$a, b = cases$b, tolerance = 1e-12)
  })
})

test_that("choose() and lchoose() take any real n", {
  cases <- expand.grid(n = c(-50, -2.5, -1, 0, 1, 2.5, 7, 35.3, 70, 1e6, NA),
                       k = c(-1, 0, 1, 2, 2.4, 7, 29, 30, 35, 40, NA))
  suppressWarnings({
    expect_same_as_r(function(n, k) choose(n, k), n = cases$n, k = cases$k, tolerance = 1e-12)
    expect_same_as_r(function(n, k) lchoose(n, k), n = cases$n, k = cases$k, tolerance = 1e-12)
  })
})

test_that("choose() is exact in the last row of Pascal's triangle that doubles hold", {
  row <- 1
  for (n in 1:56) row <- c(row, 0) + c(0, row)
  expect_identical(in_kernel(function(k) choose(56, k), k = 0:56), row)
})

test_that("findInterval() agrees with R for every combination of flags", {
  flags <- c(FALSE, TRUE)
  cases <- expand.grid(x = c(NA, -Inf, Inf, seq(0, 5, by = 0.5)), closed = flags, inside = flags,
                       open = flags)
  for (breaks in list(c(1, 2, 2, 4, 4), c(1, 1, 3), 1:100 / 25)) {
    expect_same_as_r(
      function(x, closed, inside, open) findInterval(x, breaks, closed, inside, open),
      x = cases$x, closed = cases$closed, inside = cases$inside, open = cases$open
    )
  }
})

test_that("findInterval() stops at disorder", {
  for (breaks in list(c(2, 1, 3, 4, 5), c(NA, 1, 3, 4, 5), 1000:1)) {
    expect_error(in_kernel(function(x) findInterval(x, breaks), x = 6), "sorted",
                 class = "gpukernel_runtime_error")
  }
})

test_that("findInterval() checks all of a gpuArray at each launch, unless it is told not to", {
  breaks <- gpuArray(as.numeric(1:1000))
  checked <- map_kernel(function(x) findInterval(x, breaks), 1)
  expect_identical(.gpu(checked, 0L, 900.5, threads = 1), 900L)
  breaks[2] <- 0
  expect_fails(.gpu(checked, 0L, 900.5, threads = 1), "sorted")
  expect_identical(in_kernel(function(x) findInterval(x, breaks, checkSorted = FALSE), 900.5), 900)
})
