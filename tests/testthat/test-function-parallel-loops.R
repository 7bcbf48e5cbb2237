# Loops that are parallel, wholly or in part, though they are not written as plain maps.

reasons <- function(f, ...) explain(compile_whole(f), ...)$serial$reason

expect_distributed <- function(f, ..., .tolerance = 1e-11) {
  fast <- expect_function(f, ..., .tolerance = .tolerance, .counts_warnings = TRUE)
  expect_match(explain(fast, ...)$serial$reason, "the rest is parallel", all = FALSE)
  invisible(fast)
}

# Enough work for a loop to be distributed, with few enough steps for the simulator.
points <- withr::with_seed(1, runif(if (on_cpu()) 300 else 700))
weights <- withr::with_seed(2, runif(100))

test_that("a counted `while` is parallel, and leaves its counter as R does", {
  upward <- function(x, i, n) {
    while (i < n) {
      i <- i + 1
      x[i] <- x[i]^2
    }
    list(x, i)
  }
  expect_length(reasons(upward, points, 0, 5), 0L)
  fast <- compile_whole(upward)
  for (ends in list(c(0, 5), c(2, 4.5), c(3, 3), c(4, -1), c(0, NA), c(0.5, 4)))
    expect_no_difference(outcome_difference(fast, upward, list(points[1:6], ends[1], ends[2])))
  downward <- function(x, last) {
    i <- length(x)
    while (last <= i) {
      x[i] <- -x[i]
      i <- i - 2
    }
    list(x, i)
  }
  expect_length(reasons(downward, points, 1), 0L)
  for (last in c(1, 2.5, 9)) expect_function(downward, points[1:7], last)
})

test_that("a `while` is not counted if its counter or its bound can change otherwise", {
  expect_function(function(n) {
    shrink <- function() n <<- n - 1
    skip <- function() j <<- j + 1
    i <- j <- k <- 0
    while (i < n) {
      i <- i + 1
      shrink()
    }
    while (j < n) {
      skip()
      j <- j + 1
    }
    is_first <- TRUE
    rounds <- 0
    while (k < 3) {
      rounds <- rounds + 1
      if (is_first) {
        is_first <- FALSE
        next
      }
      k <- k + 1
    }
    c(i, j, k, n, rounds)
  }, 9)
})

test_that("a loop that fills both triangles is parallel", {
  lower <- function(x) {
    d <- diag(length(x))
    for (i in seq_along(x)) for (j in 1:i) d[i, j] <- d[j, i] <- x[i] - 2 * x[j]
    d
  }
  upper <- function(x) {
    n <- length(x)
    d <- diag(n)
    for (i in 1:(n - 1)) {
      for (j in (i + 1):n) {
        d[i, j] <- x[i] - 2 * x[j]
        d[j, i] <- -d[i, j]
      }
    }
    d
  }
  for (f in c(lower, upper)) {
    expect_function(f, points[1:40])
    expect_length(reasons(f, points[1:40]), 0L)
  }
})

test_that("a loop that fills each triangle twice is serial", {
  square <- function(x) {
    d <- diag(length(x))
    for (i in seq_along(x)) for (j in seq_along(x)) d[i, j] <- d[j, i] <- x[i] - 2 * x[j]
    d
  }
  expect_function(square, points[1:40])
  expect_match(reasons(square, points[1:40]), "same element")
})

test_that("a loop that reads the row before is parallel, and one that reads its own row is not", {
  spread <- function(m) {
    for (t in 2:nrow(m)) for (j in 2:(ncol(m) - 1)) m[t, j] <- m[t - 1, j - 1] + m[t - 1, j + 1]
    m
  }
  sweep_along <- function(m) {
    for (t in 2:nrow(m)) for (j in 2:ncol(m)) m[t, j] <- m[t - 1, j] + m[t, j - 1]
    m
  }
  m <- matrix(points[1:300], 3)
  for (f in c(spread, sweep_along)) expect_function(f, m)
  expect_length(reasons(spread, m), 1L)
  expect_length(reasons(sweep_along, m), 2L)
})

test_that("costly terms are computed in parallel and added in R's order", {
  total <- function(x, w) {
    s <- 0
    count <- 0L
    for (v in x) {
      if (v < 0.1) next
      term <- 0
      for (u in w) term <- term / 2 + u / v
      s <- s + term
      if (term > 2) count <- count + 1L
    }
    list(s, count, v)
  }
  fast <- expect_distributed(total, points, weights, .tolerance = 0)
  expect_identical(fast(points[1:2], weights), total(points[1:2], weights))
})

test_that("a total runs over several strips", {
  skip_if_not(on_cpu())
  expect_distributed(function(n) {
    s <- 0
    for (i in seq_len(n)) s <- s * 0.99999 + sin(i)
    s
  }, 2^17 + 3)
})

test_that("results that are appended are computed in parallel", {
  expect_distributed(function(x, w) {
    all <- NULL
    large <- numeric()
    for (v in x) {
      distance <- sum(abs(w - v)^1.5)
      all <- c(all, distance)
      if (distance > 30) large[length(large) + 1] <- distance
    }
    list(all, large)
  }, points, weights)
})

test_that("a distributed loop fails and warns in R's order", {
  f <- function(x, w, limit) {
    s <- 0
    for (v in x) {
      s <- s + sum(exp(w * sqrt(v)))
      if (v > 5) stop("too large")
      if (s > limit) stop("too much")
    }
    s
  }
  fast <- expect_distributed(f, points, weights, Inf)
  expect_no_warning(expect_error(fast(c(points, -1), weights, 1000), "too much"))
  expect_error(fast(c(points, 6, -1), weights, Inf), "too large")
})

test_that("chains that return lists run in parallel", {
  chain <- function(start, w) {
    path <- numeric(length(w))
    for (k in seq_along(w)) path[k] <- start <- cos(start * w[k])
    list(path = path, last = c(value = start), is_high = start > 0.9)
  }
  chains <- function(x, w) lapply(x, chain, w)
  fast <- expect_distributed(chains, points, weights)
  expect_match(explain(fast, points, weights)$verdict, "1 partly parallel")
})
