# Programs as their authors would write them, with no thought for the compiler.

test_that("a log-likelihood over a grid of parameters", {
  eruptions <- faithful$eruptions
  loglik <- function(mu, sigma, p = 0.35) {
    ll <- 0
    for (y in eruptions) {
      ll <- ll + log(p * dnorm(y, 2, 0.25) + (1 - p) * dnorm(y, mean = mu, sd = sigma))
    }
    return(ll)
  }
  expect_same_as_r(loglik, seq(3, 5, length.out = 9), c(0.3, 0.5, 1), tolerance = 1e-12)
})

test_that("a logistic regression's deviance, from a data frame and a matrix", {
  X <- model.matrix(~ wt + hp, mtcars)
  deviance <- function(slope) {
    beta <- c(18, slope, 0.03)
    total <- 0
    for (i in 1:nrow(X)) {
      eta <- 0
      for (j in 1:ncol(X)) eta <- eta + X[i, j] * beta[j]
      total <- total - 2 * dbinom(mtcars$am[i], 1, plogis(eta), log = TRUE)
    }
    total
  }
  expect_same_as_r(deviance, seq(-9, -6, by = 0.5), tolerance = 1e-11)
})

test_that("a Kalman filter that skips missing values", {
  y <- presidents
  filter <- function(q, r) {
    state <- list(mean = 50, variance = 1e4)
    ll <- 0
    for (t in seq_along(y)) {
      state$variance <- state$variance + q
      if (is.na(y[t])) next
      f <- state$variance + r
      v <- y[t] - state$mean
      state <- list(mean = state$mean + state$variance / f * v, variance = state$variance * r / f)
      ll <- ll - 0.5 * (log(2 * pi * f) + v^2 / f)
    }
    ll
  }
  expect_same_as_r(filter, c(1, 10, 50, 100), c(20, 40), tolerance = 1e-13)
})

test_that("implied volatility by bisection, with the pricer as an argument", {
  price <- function(sigma, S = 100, K = 95, r = 0.02, tau = 0.5) {
    d1 <- (log(S / K) + (r + sigma^2 / 2) * tau) / (sigma * sqrt(tau))
    S * pnorm(d1) - K * exp(-r * tau) * pnorm(d1 - sigma * sqrt(tau))
  }
  bisect <- function(f, interval, ..., tol = 1e-9) {
    stopifnot(f(interval[1], ...) * f(interval[2], ...) < 0)
    while (interval[2] - interval[1] > tol) {
      mid <- (interval[1] + interval[2]) / 2
      interval[if (f(mid, ...) > 0) 2 else 1] <- mid
    }
    mid
  }
  implied <- function(bid) bisect(\(s, target) price(s) - target, c(0.01, 3), target = bid)
  expect_same_as_r(implied, 7:20, tolerance = 1e-8)
})

test_that("Euclid's algorithm, primes and a congruential generator", {
  gcd <- function(a, b) {
    while (b != 0) {
      r <- a %% b
      a <- b
      b <- r
    }
    a
  }
  is_prime <- function(n) {
    if (n < 4) return(n > 1)
    for (d in 2:floor(sqrt(n))) if (n %% d == 0) return(FALSE)
    TRUE
  }
  lehmer <- function(seed) {
    for (step in 1:50) seed <- (16807 * seed) %% (2^31 - 1)
    seed
  }
  expect_expressions(alist(gcd(a, 360L), is_prime(a), lehmer(a)), list(a = 1:130))
})

test_that("each thread sorts its own row", {
  sort_rows <- function(m) {
    row <- globalIndex()
    if (row > nrow(m)) return(invisible(NULL))
    for (j in 2:ncol(m)) {
      key <- m[row, j]
      k <- j - 1
      while (k >= 1 && m[row, k] > key) {
        m[row, k + 1] <- m[row, k]
        k <- k - 1
      }
      m[row, k + 1] <- key
    }
  }
  got <- .gpu(compileGPUKernel(sort_rows), volcano, threads = nrow(volcano))
  expect_identical(got, t(apply(volcano, 1, sort)))
})

test_that("a distance matrix", {
  distances <- function(d, x) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    if (max(i, j) > nrow(x)) return()
    squares <- 0
    for (k in seq(ncol(x))) squares <- squares + (x[i, k] - x[j, k])^2
    d[i, j] <- sqrt(squares)
  }
  x <- as.matrix(USArrests)
  want <- as.matrix(dist(x))
  expect_equal(.gpu(compileGPUKernel(distances), want * NA, x, threads = dim(want)), want)
})
