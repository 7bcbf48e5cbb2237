# Unrolling, stepped addresses, deferred warnings and narrow integers, at their edges. Most of these
# optimisations are made only for a GPU.

# Thread i runs `f(i - 1, ...)`, so that one launch has every trip count from 0.
expect_each_count <- function(f, x, y = 0, counts = 22) {
  kernel <- compileGPUKernel(function(out, x, y) out[globalIndex()] <- f(globalIndex() - 1L, x, y))
  want <- vapply(seq_len(counts) - 1L, function(n) as.double(f(n, x, y)), 0)
  expect_close(.gpu(kernel, numeric(counts), x, y, threads = counts), want, 1e-14)
}

test_that("unrolled loops run each iteration once and in order, whatever is left over", {
  set.seed(1)
  x <- runif(64)
  expect_each_count(x = x, function(n, x, y) {
    total <- 0
    for (k in seq_len(n)) total <- total / 2 + x[k] / x[k + 2L] - x[65L - k]
    total
  })
  expect_each_count(x = matrix(x, 2), y = sample(32L), function(n, x, y) {
    total <- 0
    for (k in seq_len(n)) total <- total / 2 + x[2, k] * exp(x[1, y[k]])
    total
  })
  expect_each_count(x = x, function(n, x, y) {
    total <- 0
    k <- 1L
    while (k <= 3L * n) {
      total <- total / 2 + x[k] + (if (k > 1L) x[k - 1L] else 0)
      k <- k + 3L
    }
    total + k
  })
})

test_that("a load does not pass a store that may change its element", {
  set.seed(2)
  x <- runif(40)
  updates <- list(
    function(x, y, n, by) for (k in seq_len(n)) x[k] <- x[k] / y[k] + 1,
    function(x, y, n, by) for (k in seq_len(n)) x[k + 1L] <- x[k] / y[k] + 1,
    function(x, y, n, by) for (k in seq_len(n)) x[k * by + 1L] <- x[k * by + 1L] / y[k] + 1,
    function(x, y, n, by) {
      for (k in seq_len(n)) {
        x[k] <- y[k]
        x[k] <- x[k] / 3
      }
    }
  )
  for (update in updates) {
    in_r <- as.function(c(formals(update), call("{", body(update), quote(x))))
    expect_close(.gpu(compileGPUKernel(update), x, x, 19L, 0L, threads = 1), in_r(x, x, 19L, 0L))
  }
  shift <- compileGPUKernel(function(to, from, n) for (k in seq_len(n)) to[k + 1L] <- from[k] / 2)
  both <- gpuArray(x)
  .gpu(shift, both, both, 39L, threads = 1)
  expect_identical(both[], x[1] / 2^(0:39))
})

test_that("a loop warns once, and goes on, in whichever iteration the cause is", {
  kernel <- compileGPUKernel(function(out, x) {
    total <- 0L
    count <- 0
    for (k in seq_along(x)) {
      total <- total + x[k]
      count <- count + 1
    }
    out[1] <- total
    out[2] <- count
  })
  x <- rep(1L, 11)
  expect_no_warning(expect_identical(.gpu(kernel, c(0, 0), x, threads = 1), c(11, 11)))
  for (k in c(1, 4, 8, 11)) {
    large <- replace(x, k, .Machine$integer.max)
    expect_warning(got <- .gpu(kernel, c(0, 0), large, threads = 1), "overflow")
    expect_identical(got, c(NA, 11))
    expect_no_warning(got <- .gpu(kernel, c(0, 0), replace(x, k, NA), threads = 1))
    expect_identical(got, c(NA, 11))
  }
})

test_that("a running maximum prefers NA to NaN, in either order", {
  kernel <- compileGPUKernel(function(out, x) {
    i <- globalIndex()
    high <- x[i, 1]
    for (k in 2:ncol(x)) high <- max(high, x[i, k])
    out[i] <- high
  })
  set.seed(3)
  x <- matrix(sample(edge_doubles, 600, TRUE), 100)
  got <- .gpu(kernel, numeric(100), x, threads = 100)
  expect_close(got + 0, apply(x, 1, max) + 0)
  expect_identical(is.nan(got), is.nan(apply(x, 1, max)))
})

test_that("integral arithmetic is exact on both sides of 32 bits", {
  # The subscript makes the launch specialise on the sizes of `a` and `b`.
  f <- function(i, x, a, b) {
    product <- (a - i) * (b + i)
    difference <- abs(-a - b - i)
    x[(product + difference) %% 7 + 1] + product %% 1021 + (difference %/% 3) + (a + b > 2^31 - i)
  }
  kernel <- compileGPUKernel(function(out, x, a, b) out[globalIndex()] <- f(globalIndex(), x, a, b))
  sizes <- list(c(2^26, 2^26), c(2^30 - 1, 2^20), c(1 - 2^30, 3), c(2^31, 5), c(2^32 + 9, -7))
  for (size in sizes) {
    want <- f(1:8, 1:7 / 8, size[1], size[2])
    expect_identical(.gpu(kernel, numeric(8), 1:7 / 8, size[1], size[2], threads = 8), want)
  }
})

test_that("a counter may end at the largest integer", {
  kernel <- compileGPUKernel(function(out, x, first, last) {
    total <- 0
    for (k in first:last) total <- total + x[k - first + 1L] / (k %% 5L + 1L)
    out[1] <- total
  })
  x <- sqrt(1:11)
  for (first in c(.Machine$integer.max - 10L, -.Machine$integer.max)) {
    want <- Reduce(`+`, x / ((first + 0:10) %% 5L + 1L))
    expect_identical(.gpu(kernel, 0, x, first, first + 10L, threads = 1), want)
  }
})

test_that("a task reports a bad subscript from any place in its unrolled loop", {
  set.seed(4)
  x <- runif(500)
  index <- sample(500L, 3001, TRUE)
  gather <- expect_function(function(x, index) x[index] / 3, x, index)
  for (k in c(1, 70, 130, 3001)) {
    for (bad in c(NA, 501L, .Machine$integer.max)) {
      expect_function(gather, x, replace(index, k, bad))
    }
  }
})

test_that("a task on a GPU starts several loads before it uses one", {
  skip_if(on_cpu())
  x <- gpuArray(sqrt(1:5000))
  code <- withr::with_options(
    list(gpukernel.dump = "narrow_integers"),
    capture.output(invisible(gpuFunction(function(x) 1 / (x + 0.125))(x)))
  )
  steps <- regmatches(code, regexpr("(?<== )(load|div)", code, perl = TRUE))
  expect_match(paste(steps, collapse = " "), "load load load load div", fixed = TRUE)
})
