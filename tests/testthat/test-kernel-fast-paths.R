# Each shortcut of the passes and the emitter, on both sides of the test that chooses it.

# Runs `f(i, ...)` in `n` threads, with the other arguments whole.
in_threads <- function(f, n, x, y) {
  kernel <- compileGPUKernel(function(out, x, y) {
    i <- globalIndex()
    if (i <= length(out)) out[i] <- f(i, x, y)
  })
  .gpu(kernel, numeric(n), x, y, threads = n)
}

expect_threads_as_r <- function(f, n, x, y = 0) {
  want <- vapply(seq_len(n), function(i) as.double(f(i, x, y)), 0)
  expect_close(in_threads(f, n, x, y), want)
}

x <- sqrt(1:150)

test_that("loops agree with R when their lanes differ in length or direction", {
  triangle <- function(i, x, y) {
    total <- 0
    for (k in (i + 1):y) total <- total / 2 + x[k]
    total
  }
  for (last in c(150, 70, 1)) expect_threads_as_r(triangle, 100, x, last)
  expect_threads_as_r(n = 100, x = x, y = 9, function(i, x, y) {
    total <- 0
    for (k in seq_len(140 - i)) {
      if (x[k + i] > y + 3) break
      if (k == i) return(-total)
      total <- total + x[k + i]
    }
    total
  })
  expect_threads_as_r(n = 70, x = x, function(i, x, y) {
    total <- 0
    k <- i
    while (k <= length(x)) {
      total <- total + x[k]
      k <- k + 32L
    }
    total + k
  })
  expect_threads_as_r(n = 100, x = x, y = 50, function(i, x, y) {
    total <- 0
    for (j in i:y) for (k in 1:2) total <- total + x[j + k] * k
    total
  })
  expect_threads_as_r(n = 100, x = c(rep(1:8, 8), -17:18) + 0.5, function(i, x, y) {
    total <- 0
    for (t in 1:x[i]) {
      if (t == 7) break
      total <- total + 2^abs(t)
    }
    total
  })
})

test_that("a loaded subscript that is out of bounds is reported from its own round", {
  kernel <- compileGPUKernel(function(y, index, x) {
    i <- globalIndex()
    total <- 0
    for (k in 1:length(index)) total <- total + x[index[index[k]]]
    if (i == 1) y[1] <- total
  })
  index <- c(3L, 1L, 2L, 9L, 4L, 8L, 7L, 6L, 5L)
  expect_identical(.gpu(kernel, 0, index, x, threads = 1), Reduce(`+`, x[index[index]]))
  for (bad in c(0L, -2000000000L, 2000000000L, NA)) {
    expect_error(
      .gpu(kernel, 0, replace(index, c(4, 8), c(bad, 77L)), x, threads = 1), format(bad),
      class = "gpukernel_runtime_error"
    )
  }
  expect_error(.gpu(kernel, 0, index, numeric(), threads = 1), class = "gpukernel_runtime_error")
})

test_that("clamped, wrapped and reflected subscripts agree with R at and between the edges", {
  for (shift in c(-40, -1, 0, 3)) {
    expect_threads_as_r(n = 150, x = x, y = shift, function(i, x, y) {
      n <- length(x)
      x[min(max(i + y, 1), n)] + 2 * x[(i + y - 1) %% n + 1] + 4 * x[(y - i) %% n + 1] +
        8 * x[if (i == 1) n else i - 1] + 16 * x[max(n - i - abs(y), 1)]
    })
  }
  expect_error(
    in_threads(function(i, x, y) x[i %% 200 + 1], 150, x, 0), "151",
    class = "gpukernel_runtime_error"
  )
})

test_that("a divisor that all threads share gives R's quotient and remainder", {
  set.seed(1)
  whole <- c(-60:60, 49L * (1:40), sample(.Machine$integer.max, 60) * c(-1L, 1L), edge_integers)
  for (by in c(1L, 3L, 49L, -1L, -49L, 0L, .Machine$integer.max, NA)) {
    expect_same_as_r(function(x) x %% by, whole)
    expect_same_as_r(function(x) x %/% by, whole)
  }
  real <- c(whole[1:192], runif(64, -1e3, 1e3), 2^50 - 0:31, 2^52 + 0:31, -10^-(1:32), edge_doubles)
  for (by in c(1, 3, 49, 1000003, 2^50 - 1, 0.3, -7, 0, Inf)) {
    expect_same_as_r(function(x) x %% by, real)
  }
})

test_that("64-bit integers are divided exactly on both sides of what doubles can hold", {
  n <- c(49 * (-32:31), 2^49 - 0:31, 3 * 2^51 + 0:31)
  for (by in c(49, -3, 2^49 - 1)) {
    expect_close(in_kernel(function(n) as.integer64(n) %% as.integer64(by), n), n %% by)
  }
  by <- seq_along(n)
  expect_close(in_kernel(function(n, by) as.integer64(n) %% by, n, by), n %% by)
})

test_that("a loop's condition that becomes NA is still an error", {
  halvings <- function(x) {
    n <- 0
    while (n < 50 && x > 1) {
      x <- if (x == 10) NaN else x / 2
      n <- n + 1
    }
    n
  }
  expect_same_as_r(halvings, c(0, 1:4 * 3, Inf))
  expect_error(in_kernel(halvings, c(3, 40, 7)), "x > 1", class = "gpukernel_runtime_error")
})

test_that("exp() and log() are within 2 ulp in every part of their tables", {
  steps <- seq(-1, 1, length.out = 2001)
  ulps <- 2 * .Machine$double.eps
  expect_same_as_r(function(x) exp(x), c(steps, 700 * steps, 1e-10 * steps), tolerance = ulps)
  expect_same_as_r(function(x) log(x), c(2^steps, 1e300^steps, 1 + steps / 1e6), tolerance = ulps)
})
