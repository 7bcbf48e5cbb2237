# With default options, the commonest races are errors.

launch <- function(.f, ...) .gpu(compileGPUKernel(.f), ...)
expect_race <- function(code) expect_error(code, "race", class = "gpukernel_error")

test_that("threads that update one element are an error, at every launch", {
  total <- compileGPUKernel(function(x, total) total[1] <- total[1] + x[globalIndex()])
  for (k in 1:3) expect_race(.gpu(total, rep(1, 1000), 0, threads = 1000))
  expect_identical(.gpu(total, 5, 0, threads = 1), 5)

  count <- compileGPUKernel(function(bin, counts) {
    b <- bin[globalIndex()]
    counts[b] <- counts[b] + 1L
  })
  expect_identical(.gpu(count, 100:1, integer(100), threads = 100), rep(1L, 100))
  expect_race(.gpu(count, rep(1:10, 10), integer(100), threads = 100))
})

test_that("an index that ignores one axis of the launch is a race", {
  add <- function(m, sums) {
    i <- globalIndex(1)
    sums[i] <- sums[i] + m[i, globalIndex(2)]
  }
  expect_race(launch(add, matrix(1, 8, 8), numeric(8), threads = c(8, 8)))
  expect_identical(launch(add, matrix(1, 8, 1), numeric(8), threads = c(8, 1)), rep(1, 8))
})

test_that("reading what a neighbour writes is a race", {
  expect_race(launch(threads = 99, as.double(1:100), .f = function(x) {
    i <- globalIndex()
    x[i + 1] <- x[i + 1] + x[i]
  }))
})

test_that("a missing barrier is an error", {
  reversing <- function(between) {
    eval(bquote(function(x) {
      tile <- sharedArray(64)
      t <- threadIdx$x + 1L
      tile[t] <- x[t]
      .(between)
      x[t] <- tile[65L - t]
    }))
  }
  x <- as.double(1:64)
  expect_identical(launch(reversing(quote(syncThreads())), x, blockDim = 64), rev(x))
  expect_race(launch(reversing(NULL), x, blockDim = 64))
})

test_that("a race is found after much work, far into the grid, and after launches without one", {
  expect_race(launch(threads = 64, rep(1, 3e5), 0, .f = function(x, total) {
    s <- 0
    for (v in x) s <- s + v
    total[1] <- total[1] + s
  }))
  expect_race(launch(numeric(64), blockDim = 64, .f = function(x) {
    i <- globalIndex()
    tile <- sharedArray(64)
    tile[i] <- 0
    for (k in 1:5000) tile[i] <- tile[i] + 1
    x[i] <- tile[65 - i]
  }))
  count <- function(x, total) if (x[globalIndex()] > 0) total[1] <- total[1] + 1
  expect_race(launch(count, rep(c(0, 1, 0), each = 1e5), 0, threads = 3e5))
  tally <- compileGPUKernel(function(b, n) n[b[globalIndex()]] <- n[b[globalIndex()]] + 1L)
  bins <- gpuArray(1:96)
  for (k in 1:10) .gpu(tally, bins, integer(96), threads = 96)
  bins[] <- 1L
  expect_race(.gpu(tally, bins, integer(96), threads = 96))
})

test_that("a test and a write race if they guard a counter", {
  expect_race(launch(integer(2), rep(1:2, 50), 0L, threads = 100, .f = function(seen, b, n) {
    if (seen[b[globalIndex()]] == 0L) {
      seen[b[globalIndex()]] <- 1L
      atomicAdd(n[1], 1L)
    }
  }))
})

test_that("a compare-and-swap loop, and a read of shared memory that is not used, are accepted", {
  expect_identical(1024, launch(1, threads = 10, .f = function(total) {
    repeat {
      old <- total[1]
      if (atomicCAS(total[1], old, 2 * old) == old) break
    }
  }))
  expect_identical(c(2, 4), launch(c(1, 2), blockDim = 32, .f = function(x) {
    i <- globalIndex()
    tile <- sharedArray(32)
    if (i <= length(x)) tile[i] <- x[i]
    syncThreads()
    v <- tile[i]
    if (i <= length(x)) x[i] <- 2 * v
  }))
})

test_that("screening leaves no mark on the data, the output or the generator", {
  scatter <- compileGPUKernel(function(x, to) {
    i <- globalIndex()
    if (i == 1) cat("once\n")
    x[to[i]] <- x[to[i]] + runif(1)
  })
  run <- function(...) {
    x <- gpuArray(numeric(50))
    withr::local_seed(1)
    said <- capture.output(.gpu(scatter, x, 50:1, threads = 50, ...))
    list(x[], said, runif(1))
  }
  expect_identical(run(), run(check = FALSE))
})

test_that("threads may all write one value to a flag", {
  flag <- function(x, found) if (x[globalIndex()] > 0) found[1] <- TRUE
  expect_true(launch(flag, c(-1, 1, 2, 3), FALSE, threads = 4))
})

test_that("several elements of a local array can be assigned without a race being reported", {
  kernel <- compileGPUKernel(function(x, picks, out) {
    own <- numeric(4)
    own[picks] <- x[globalIndex()]
    out[globalIndex()] <- sum(own)
  })
  x <- as.numeric(1:256)
  expect_identical(.gpu(kernel, x, c(1L, 3L), numeric(256), threads = 256, check = TRUE), 2 * x)
})
