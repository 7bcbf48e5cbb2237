test_that("a warp is 32 consecutive threads of a block of any shape", {
  survey <- function(out) {
    t <- place_in_block()
    out[t, 1] <- laneIndex()
    out[t, 2] <- ballot(t %% 3L == 0L)
    out[t, 3] <- shuffle(t, 1L)
  }
  for (block in block_shapes) {
    t <- as.numeric(seq_len(prod(block)))
    want <- cbind(
      by_runs(t, 32, seq_along),
      by_runs(t, 32, function(t) sum(2^(which(t %% 3 == 0) - 1))),
      by_runs(t, 32, min)
    )
    expect_identical(cooperate(survey, matrix(0, length(t), 3), blockDim = block), want)
  }
})

test_that("a shuffle gives a thread its own value where the source is absent", {
  shuffles <- function(x, out, delta) {
    t <- globalIndex()
    if (t %% 7L == 0L) return()
    out[t, 1] <- shuffleUp(x[t], delta)
    out[t, 2] <- shuffleDown(x[t], delta)
    out[t, 3] <- shuffleXor(x[t], delta)
    out[t, 4] <- shuffle(x[t], 33L - laneIndex())
  }
  t <- 1:75
  lane <- (t - 1L) %% 32L
  source <- cbind(lane - 5L, lane + 5L, bitwXor(lane, 5L), 31L - lane)
  from <- t - lane + source
  from <- ifelse(source %in% 0:31 & from <= 75 & from %% 7L != 0L, from, t)
  vectors <- list(
    c(NA, runif(74)), c(2:75, NA), sample(c(TRUE, FALSE, NA), 75, TRUE), t + 1i, as.raw(t)
  )
  for (x in vectors) {
    want <- matrix(x[from], 75)
    want[t %% 7L == 0L, ] <- x[2]
    expect_identical(cooperate(shuffles, x, matrix(x[2], 75, 4), 5L, blockDim = 75), want)
  }
})

test_that("a shuffle's lane must be in the warp", {
  f <- function(x, lane) x[globalIndex()] <- shuffle(1, lane)
  for (lane in c(0L, 33L, NA)) expect_stuck(f, "from 1 to 32", lane, blockDim = 32)
})

test_that("votes are any() and all()", {
  vote <- function(x, out) {
    out[globalIndex(), 1] <- warpAny(x[globalIndex()])
    out[globalIndex(), 2] <- warpAll(x[globalIndex()])
  }
  pairs <- list(TRUE, FALSE, c(TRUE, NA), c(FALSE, NA), c(TRUE, FALSE))
  x <- head(unlist(lapply(pairs, rep_len, 32)), -9)
  want <- cbind(by_runs(x, 32, any), by_runs(x, 32, all))
  expect_identical(cooperate(vote, x, matrix(NA, length(x), 2), blockDim = length(x)), want)
})

test_that("sums, extremes and scans cover the threads that have not returned", {
  collect <- function(x, live, out) {
    i <- blockIdx$x * block_volume() + place_in_block()
    if (!live[i]) return()
    out[i, 1] <- warpSum(x[i])
    out[i, 2] <- warpMin(x[i])
    out[i, 3] <- warpMax(x[i])
    out[i, 4] <- blockSum(x[i])
    out[i, 5] <- blockMin(x[i])
    out[i, 6] <- blockMax(x[i])
    out[i, 7] <- blockCumsum(x[i])
  }
  expect_collected <- function(x, block) {
    n <- prod(block)
    # The first block is whole, and the third has an NA. In the second a whole warp returns.
    live <- c(rep(TRUE, n), runif(n) < 0.7 & seq_len(n) > 32, rep(TRUE, n))
    x <- replace(x[seq_len(3 * n)], 2 * n + 40, NA)
    sizes <- rep(c(32, n), 3:4)
    want <- mapply(sizes, c(sum, min, max, sum, min, max, cumsum), FUN = function(size, f) {
      by_runs(as.numeric(x), size, f, live, n) * live
    })
    got <- cooperate(collect, x, live, matrix(0, 3 * n, 7), gridDim = 3, blockDim = block)
    expect_close(as.vector(got) + 0, as.vector(want) + 0)
  }
  expect_collected(sample(1000) / 4 - 100, c(7, 5, 3))
  expect_collected(.Machine$integer.max - sample(1000), 128)
})

test_that("syncWarp() orders a warp's memory", {
  reverse <- function(x) {
    cache <- sharedArray(64)
    t <- threadIdx$x + 1L
    cache[t] <- x[t]
    syncWarp()
    x[t] <- cache[t + 33L - 2L * laneIndex()]
  }
  x <- runif(64)
  expect_identical(cooperate(reverse, x, blockDim = 64), by_runs(x, 32, rev))
})

test_that("whole warps may part ways, but the lanes of one may not", {
  operations <- list(
    function() shuffleXor(1, 1L), function() warpSum(1) / 32, function() is.null(syncWarp())
  )
  for (operation in operations) {
    f <- function(x, n) {
      value <- if (place_in_block() <= n) operation() else 2
      x[place_in_block()] <- value
    }
    expect_stuck(f, "do not reach this operation", 40, blockDim = c(16, 8))
    expect_identical(cooperate(f, numeric(128), 64, blockDim = c(16, 8)), rep(c(1, 2), each = 64))
  }
  in_loop <- function(x) {
    for (round in seq_len(laneIndex())) x[globalIndex()] <- ballot(TRUE)
    x[globalIndex()] <- 0
  }
  expect_stuck(in_loop, "do not reach this operation", blockDim = 32)
})

test_that("one warp may finish a block's work while the others go to the next barrier", {
  total <- function(x) {
    partials <- sharedArray(32)
    t <- threadIdx$x + 1L
    own <- warpSum(x[t])
    if (laneIndex() == 1L) partials[t %/% 32L + 1L] <- own
    syncThreads()
    if (t <= 32L) {
      all <- warpSum(if (t <= 4L) partials[t] else 0)
      syncWarp()
      if (t == 1L) partials[1] <- all
    }
    syncThreads()
    x[t] <- partials[1]
  }
  expect_identical(cooperate(total, as.numeric(1:128), blockDim = 128), rep(8256, 128))
})
