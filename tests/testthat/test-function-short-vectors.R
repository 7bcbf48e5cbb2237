# Short vectors and small matrices in serial loops. Code for small shapes is compiled once some size
# is 1000, and an array of over 128 elements leaves the stack.

steps <- if (on_cpu()) 1000L else 3L

test_that("a filter gives the same bits whether or not its code is for one shape", {
  filter <- function(y, a, z) {
    x <- numeric(length(z))
    p <- diag(length(z))
    for (t in seq_along(y)) {
      x <- a %*% x
      p <- a %*% p %*% t(a) + 0.1
      pz <- p %*% z
      variance <- sum(z * pz) + 1
      x <- x + pz * (y[t] - sum(z * x)) / variance
      p <- p - pz %*% t(pz) / variance
      y[t] <- x[1]
    }
    y
  }
  y <- sin(seq_len(steps))
  a <- diag(0.7, 3) + 0.05
  fast <- expect_function(filter, y[1:3], a, c(1, 0.5, 0))
  general <- fast(y[-steps], a, c(1, 0.5, 0))
  expect_identical(fast(y, a, c(1, 0.5, 0))[-steps], general)
  expect_function(fast, y, diag(0.7, 2), c(NA, 1))
  expect_function(fast, y[1:3], matrix(sin(1:100) / 9, 10), cos(1:10))
  expect_function_error(fast, y, a, c(1, 2), .message = "non-conformable")
})

test_that("arrays from earlier iterations keep their values, on the stack and off it", {
  fast <- compile_whole(function(x, n) {
    older <- old <- best <- x
    for (t in seq_len(n)) {
      new <- rev(old) / 2 + older / 3 + t %% 3
      if (t %% 7 == 2) best <- new
      kept <- new
      new[1] <- -kept[length(kept)]
      older <- old
      old <- new
    }
    list(older, old, best)
  })
  for (size in c(3, 128, 129)) {
    for (n in c(0L, 1L, steps)) expect_function(fast, sqrt(seq_len(size)), n)
  }
})

test_that("a vector may be short in one iteration and long in the next", {
  expect_function(function(v, sizes) {
    last <- 0L
    for (size in sizes) {
      k <- seq_len(size)
      v[k] <- rev(v[k])
      last <- c(sum(last), v[k][v[k] %% 2L == 0L])
      if (size == 5L) return(list(v, last))
    }
    v
  }, 1:3000, c(2L, 0L, 3000L, 128L, 129L, 1L, 900L, 5L, 7L))
})

test_that("short vectors can be printed, and warn and fail in R's order", {
  fast <- compile_whole(function(x, n, bad) {
    for (t in seq_len(n)) {
      x <- rev(x) - 1
      if (t <= 2 && bad == 0) cat(x, sqrt(x), "\n")
      if (t == bad) stop("at ", x)
    }
    x
  })
  expect_function(fast, c(1.5, 4, 9), steps, 0L)
  expect_function_error(fast, c(3, 4, 9), steps, 3L, .message = "at 610")
})

test_that("a few keys are sorted, ranked and counted as many are", {
  fast <- compile_whole(function(x, sizes) {
    total <- 0
    for (size in sizes) {
      v <- x[seq_len(size)]
      weights <- sqrt(seq_len(size))
      total <- total / 2 + sum(order(v) * weights) + sum(pmin(sort(v), 9) * seq_along(sort(v))) +
        median(v, na.rm = TRUE) + sum(tabulate(order(-v) %/% 2L, 3L) * 1:3)
    }
    total
  })
  keys <- c(2, 0, 2, -1, Inf, 0, 5, 2, Inf, -3, 1, 1, 0, sin(1:300))
  expect_function(fast, keys, c(1:3, 12L, 13L, 300L, 6L))
  expect_function(fast, replace(keys, 2, NA), c(3L, 13L, 14L))
})

test_that("only long vectors are launched, and few shapes get code of their own", {
  skip_if_not(on_cpu())
  fast <- compile_whole(function(x, n) {
    for (t in seq_len(n)) x <- rev(x) / 2 + 1
    x
  })
  count <- function(kind, ...) sum(gpuProfile(fast(...))$kind == kind)
  expect_equal(count("launch", runif(20), 5L), 0)
  expect_gt(count("launch", runif(1e4), 5L), 0)
  expect_equal(count("compile", runif(2), 5L), 0)
  for (size in 2:4) expect_gt(count("compile", runif(size), 1000L), 0)
  for (size in 2:8) expect_equal(count("compile", runif(size), 1000L), 0)
})
