# That the checker is silent on correct kernels is tested with them, by cooperate().

checked <- function(f, ...) .gpu(compileGPUKernel(f), ..., check = TRUE)

expect_finding <- function(code, ...) {
  finding <- testthat::expect_error(code, class = "gpukernel_runtime_error")
  for (text in c(...)) testthat::expect_match(conditionMessage(finding), text, fixed = TRUE)
  invisible(finding)
}

test_that("a missing syncThreads() is a race, within a warp or between warps", {
  reverse <- function(x) {
    cache <- sharedArray(blockDim$x)
    t <- threadIdx$x + 1L
    cache[t] <- x[t]
    x[t] <- cache[blockDim$x + 1L - t]
  }
  for (n in c(2, 32, 256)) {
    finding <- expect_finding(
      checked(reverse, runif(n), blockDim = n),
      "A data race on `cache[", "`cache[t] <- x[t]`", "`cache[blockDim$x + 1L - t]`"
    )
    expect_identical(sum(unlist(finding$threads)), n + 1)
  }
})

test_that("a missing second barrier is a race, with the element's subscripts", {
  f <- function(x) {
    tile <- sharedArray(c(4, 3))
    for (round in 1:2) {
      tile[threadIdx$x + 1, threadIdx$y + 1] <- round
      syncThreads()
      x[place_in_block()] <- tile[2, 3]
    }
  }
  expect_finding(
    checked(f, numeric(12), blockDim = c(4, 3)),
    "`tile[2, 3]`", "Thread 2, 3 by `globalIndex()` (blockIdx 0, 0; threadIdx 1, 2) writes it"
  )
})

test_that("an unguarded increment is a race, in a block or between blocks", {
  tally <- function(bin, counts) {
    b <- bin[globalIndex()]
    counts[b] <- counts[b] + 1L
  }
  bin <- c(1:5, 3L)
  for (block in c(6, 1)) {
    finding <- expect_finding(
      checked(tally, bin, integer(5), threads = 6, blockDim = block),
      "A data race on `counts[3]`", if (block == 1) "Blocks run in any order" else "syncThreads()"
    )
    expect_setequal(unlist(finding$threads), c(3, 6))
  }
  expect_identical(checked(tally, 5:1, integer(5), blockDim = 5), rep(1L, 5))
})

test_that("threads may write the same value, but not different ones", {
  f <- function(x, found) found[1] <- x[globalIndex()]
  expect_identical(checked(f, rep(2, 80), 0, gridDim = 2, blockDim = 40), 2)
  expect_finding(checked(f, c(rep(2, 79), 3), 0, gridDim = 2, blockDim = 40), "`found[1]`")
  expect_finding(checked(f, c(1i, 2i), 0i, blockDim = 2), "`found[1]`")
})

test_that("a plain access races with an atomic", {
  reading <- function(total, x) {
    atomicAdd(total[1], 1)
    x[globalIndex()] <- total[1]
  }
  expect_finding(checked(reading, 0, numeric(2), blockDim = 2), "atomically", "reads it")
  clearing <- function(total) {
    if (globalIndex() == 1L) total[1] <- 0
    syncThreads()
    atomicAdd(total[1], 1)
  }
  expect_identical(checked(clearing, 5, blockDim = 64), 64)
  expect_finding(checked(clearing, 5, gridDim = 2, blockDim = 64), "atomically", "writes it")
})

test_that("syncWarp() orders only its own warp, and a shuffle orders nothing", {
  f <- function(x, distance, syncs) {
    t <- threadIdx$x
    x[t + 1L, 1] <- t
    if (syncs) syncWarp() else shuffleXor(t, 1L)
    x[t + 1L, 2] <- x[bitwXor(t, distance) + 1L, 1]
  }
  x <- matrix(0L, 64, 2)
  expect_identical(checked(f, x, 16L, TRUE, blockDim = 64)[, 2], bitwXor(0:63, 16L))
  expect_finding(checked(f, x, 32L, TRUE, blockDim = 64), "A data race on `x[33, 1]`")
  expect_finding(checked(f, x, 16L, FALSE, blockDim = 64), "A data race")
})

test_that("a hand-over needs a fence between the write and the atomic", {
  f <- function(x, finished, fence_at) {
    if (fence_at == 1) threadFence()
    x[globalIndex()] <- 1
    if (fence_at == 2) threadFence()
    syncThreads()
    if (threadIdx$x > 0L) return()
    if (fence_at == 3) threadFence()
    if (atomicAdd(finished[1], 1L) == gridDim$x - 1L) x[1] <- add_up(x)
  }
  launch <- function(fence_at) checked(f, numeric(24), 0L, fence_at, gridDim = 3, blockDim = 8)
  for (fence_at in 0:1) expect_finding(launch(fence_at), "A data race on `x[1]`", "`x[k]`")
  for (fence_at in 2:3) expect_identical(launch(fence_at)$x[1], 24)
})

test_that("a lock orders what it guards", {
  f <- function(lock, total) {
    while (atomicCAS(lock[1], 0L, 1L) != 0L) next
    total[1] <- total[1] + 1
    threadFence()
    atomicExch(lock[1], 0L)
  }
  expect_identical(checked(f, 0L, 0, gridDim = 5, blockDim = 1)$total, 5)
})

test_that("reading shared memory that nothing has set is found, in any block", {
  f <- function(x) {
    cache <- sharedArray(8)
    if (globalIndex() != 14L) cache[threadIdx$x + 1L] <- 1
    syncThreads()
    x[globalIndex()] <- cache[8L - threadIdx$x]
  }
  for (blocks in 2:3) {
    expect_finding(
      checked(f, numeric(24), gridDim = blocks, blockDim = 8),
      "A read of `cache[6]`, which nothing has set", "Thread 11 "
    )
  }
  counting <- function(x) {
    counts <- sharedArray(2, Int32Type)
    atomicAdd(counts[2], 1L)
  }
  expect_finding(checked(counting, 0, blockDim = 4), "A read of `counts[2]`")
})

test_that("a gpuArray is checked on the CPU and stays where it was", {
  shift <- compileGPUKernel(function(from, to) to[globalIndex()] <- from[5 - globalIndex()] + 1)
  x <- gpuArray(c(1, 2, 3, 4))
  y <- gpuArray(numeric(4))
  .gpu(shift, x, y, blockDim = 4, check = TRUE)
  expect_identical(y[], c(5, 4, 3, 2))
  .gpu(shift, y, x, blockDim = 4)
  expect_identical(x[], c(3, 4, 5, 6))
  expect_finding(.gpu(shift, x, x, blockDim = 4, check = TRUE), "A data race on `to[")
  .gpu(shift, y, x, blockDim = 4)
  expect_identical(x[], c(3, 4, 5, 6))
})

test_that("other failures and output are as without the checker", {
  expect_finding(checked(function(x) x[globalIndex()] <- 1, c(0, 0), blockDim = 3), "out of bounds")
  expect_output(checked(function(x) cat(globalIndex(), ""), 0, blockDim = 3), "1 2 3")
  expect_error(
    .gpu(compileGPUKernel(function(x) NULL), 0, blockDim = 1, check = NA), "`check`",
    class = "gpukernel_error"
  )
})
