edges <- c(0, -0, 1, -1, 0.5, -0.5, 2, -2.5, 3, -7, 1e-300, 1e300, Inf, -Inf, NaN, NA)
two_ulp <- 2 * .Machine$double.eps

test_that("powers have R's special cases", {
  cases <- expand.grid(x = edges, y = c(edges, 1075, -1075))
  suppressWarnings(
    expect_same_as_r(function(x, y) x^y, x = cases$x, y = cases$y, tolerance = two_ulp)
  )
  expect_same_as_r(function(x, y) 1 / x^y, x = c(-0, -Inf, -Inf), y = c(3, -3, -1075))
  expect_same_as_r(function(x, y) x^y, x = c(NA, 1L, 2L, -3L), y = c(0L, NA, -2L, 3L))
})

test_that("the formulas for constant exponents hold over the whole range", {
  set.seed(1)
  x <- c(edges, 1e-154, 1e154, 1e-205, 1e205, exp(runif(100, -700, 700)), runif(50, -2, 2))
  for (y in c(0, 1, 3, 4, 7, -1, -2, -5, 0.5, -0.5, 1.5, -1.5, 0.3)) {
    expect_same_as_r(eval(bquote(function(x) x^.(y))), x = x, tolerance = two_ulp)
  }
  expect_same_as_r(function(x) x^2, x = x)
})

test_that("a whole power is exact when it is representable", {
  power <- function(x, y) x^y
  expect_same_as_r(power, x = rep(2, 72), y = c(seq(-1074, 1023, by = 30), 1023, 1024))
  expect_same_as_r(power, x = rep(10, 23), y = 0:22)
  expect_same_as_r(power, x = rep(-3, 34), y = 0:33)
  expect_same_as_r(power, x = rep(-1, 4), y = c(2001, 2002, -1e15, 1e15 + 1))
})

test_that("logarithms take a base", {
  cases <- expand.grid(x = c(edges, 8, 1000), base = c(2, 10, 3, 0.5, 1, 0, -1, Inf, NA))
  suppressWarnings({
    expect_same_as_r(function(x, base) log(x, base), x = cases$x, base = cases$base,
                     tolerance = 2 * two_ulp)
    expect_same_as_r(function(x) log(x), x = edges, tolerance = two_ulp)
  })
  expect_same_as_r(function(x) log(x), x = c(1L, 7L, NA), tolerance = two_ulp)
})

test_that("half-turn trigonometry is exact at its zeros and accurate beside them", {
  set.seed(1)
  x <- c(edges, seq(-4, 4, by = 0.25), 1e15 + 0.5, runif(50, -0.25, 0.25))
  suppressWarnings({
    expect_same_as_r(function(x) sinpi(x), x = x, tolerance = two_ulp)
    expect_same_as_r(function(x) cospi(x), x = x, tolerance = two_ulp)
    expect_same_as_r(function(x) tanpi(x), x = x, tolerance = two_ulp)
  })
  # R loses every digit here.
  expect_equal(in_kernel(function(x) sinpi(x), x = 1 - 2^-53) * 2^53, pi, tolerance = two_ulp)
  expect_equal(in_kernel(function(x) cospi(x), x = 0.5 + 2^-53) * 2^53, -pi, tolerance = two_ulp)
})

test_that("round() and signif() give R's bits", {
  set.seed(1)
  # Three decimals make near ties common.
  x <- c(edges[-11], 0.15, 0.25, 0.35, round(runif(200, -100, 100), 3), exp(runif(100, -30, 30)))
  digits <- sample(c(-4:17, 2, 2, 2, 1.5, NA, Inf, -Inf), length(x), replace = TRUE)
  expect_same_as_r(function(x) round(x), x = x)
  expect_same_as_r(function(x) round(x, 2), x = x)
  expect_same_as_r(function(x, digits) round(x, digits), x = x, digits = digits)
  expect_same_as_r(function(x, digits) signif(x, digits), x = x, digits = digits,
                   tolerance = two_ulp)
  expect_same_as_r(function(x) signif(x, 4), x = round(runif(100, 1, 99), 3))
  expect_identical(in_kernel(function(x) round(x, -1), x = c(15L, 25L, NA)), c(20, 20, NA))
})
