# Statistics and labels over the whole range of numbers.

test_that("spread and correlation neither overflow nor underflow before R's do", {
  y <- c(1, 2, 3, 5)
  expect_as_function(
    list(x = exp(c(300, 350, 360, 400)), y = y), cor(x, y), cov(x, y),
    .again = list(list(x = y^2 * 1e-170), list(x = y^2 * 1e300))
  )
  expect_as_function(list(x = c(1, -1, 1, -1) * 1e154), sd(x), var(x))
})

test_that("running sums and products come back from past the largest double", {
  expect_as_function(list(x = c(1e308, 1e308, -1e308, -1e308)), cumsum(x), sum(x), mean(x))
  expect_as_function(list(x = c(1e300, 1e300, 1e-300, 1e-300)), cumprod(x), prod(x))
})

test_that("a running product of factors above 1 never falls", {
  r <- withr::with_seed(1, pmax(0, rnorm(2e4, 0, 1e-4)))
  expect_false(is.unsorted(compile_whole(function(r) cumprod(1 + r))(r)))
})

test_that("the mean of equal values is that value", {
  expect_as_function(
    list(x = rep(c(0.1, 0.7), each = 3), g = rep(1:2, each = 3)), .tolerance = 0,
    ave(x, g), tapply(x, g, mean), mean(x[1:3]), colMeans(matrix(x, 3)), rowMeans(t(matrix(x, 3)))
  )
})

test_that("NA outranks NaN in an extreme", {
  fast <- compile_whole(function(x) c(max(x), min(x), range(x)))
  for (x in list(c(NA, 1, NaN), c(NaN, NA), c(1, NaN))) {
    expect_identical(is.nan(fast(x)), is.nan(c(max(x), min(x), range(x))))
  }
})

test_that("positions do not wrap past 2^31", {
  skip_if_not(on_cpu())
  skip_if_repeated()
  n <- 2^31 + 10
  expect_identical(compile_whole(function(n) sum(seq_len(n) > 0))(n), n)
  expect_identical(compile_whole(function(n) match(TRUE, seq_len(n) == n))(n), n)
})

test_that("a number that has been a label is the number that R reads from it", {
  expect_as_function(
    list(x = c(0.3, 0.3, 0.7, 1 / 3, 1e5, -2.1e-7)), .tolerance = 0,
    as.numeric(names(table(x))), as.numeric(levels(factor(x))), as.numeric(as.character(x))
  )
})

test_that("strings made from numbers are not taken to differ from equal strings", {
  for (f in list(
    function(i, k) union(paste0("s", i), k), function(i, k) duplicated(c(k, as.character(i))),
    function(i, k) match(k, paste0("s", i)), function(i, k) k == as.character(i)
  )) {
    inputs <- list(1:2, c("s1", "2"))
    expect_no_difference(outcome_difference(compile_whole(f), f, inputs, may_refuse = TRUE))
  }
})

test_that("what R rejects is an error", {
  for (code in alist(solve(m, tol = 0), diag(ncol = k), sort(m, k))) {
    f <- eval(bquote(function(m, k) .(code)))
    expect_error(f(matrix(1, 2, 2), 3L))
    expect_error(compile_whole(f)(matrix(1, 2, 2), 3L), class = "gpukernel_error")
  }
})

test_that("attaching bit64 changes nothing for other data", {
  skip_if_not_installed("bit64")
  skip_if_repeated()
  results <- in_new_process({
    suppressPackageStartupMessages(library(bit64))
    f <- function(x, n) list(x[1:n], order(x), match(2, x), 2 %in% x, rank(x), is.double(x))
    list(gpuFunction(f, strict = TRUE)(c(3, 1, 2), 2), f(c(3, 1, 2), 2))
  })
  expect_identical(results[[1]], results[[2]])
})
