test_that("a barrier orders a block of any shape", {
  reverse <- function(x) {
    cache <- sharedArray(block_volume())
    t <- place_in_block()
    i <- blockIdx$x * block_volume() + t
    cache[t] <- x[i]
    syncThreads()
    x[i] <- cache[block_volume() + 1L - t]
  }
  for (block in block_shapes) {
    x <- runif(3 * prod(block))
    got <- cooperate(reverse, x, gridDim = 3, blockDim = block)
    expect_identical(got, by_runs(x, prod(block), rev))
  }
})

test_that("a choice between a written array and an unwritten one sees what was written", {
  reverse_either <- function(x, unwritten, written, use_unwritten) {
    i <- threadIdx$x + 1L
    written[i] <- x[i]
    syncThreads()
    x[i] <- if (use_unwritten > 0L) unwritten[65L - i] else written[65L - i]
  }
  kernel <- compileGPUKernel(reverse_either, .checkBounds = FALSE)
  x <- runif(64)
  got <- .gpu(kernel, x, numeric(64), numeric(64), 0L, gridDim = 1, blockDim = 64)
  expect_identical(got$x, rev(x))
})

test_that("barriers work in loops and helpers, and values of every type outlive them", {
  from_left <- function(value) {
    cache <- sharedArray(blockDim$x)
    cache[threadIdx$x + 1L] <- value
    syncThreads()
    value <- cache[(threadIdx$x - 1L) %% blockDim$x + 1L]
    syncThreads()
    value
  }
  rotate <- function(x, rounds) {
    i <- globalIndex()
    value <- x[i]
    is_large <- value > 50
    count <- as.integer(value)
    z <- complex(real = value, imaginary = 1)
    for (round in seq_len(rounds)) {
      for (step in 1:2) value <- from_left(value)
      if (round %% 2L == 0L) value <- from_left(value)
      if (is_large) count <- count + round
    }
    x[i] <- value + 1000 * count + Re(z * 1i)
  }
  x <- as.numeric(sample(100))
  want <- x[(0:99 - 7) %% 100 + 1] + 1000 * (x + 6 * (x > 50)) - 1
  expect_identical(cooperate(rotate, x, 3L, blockDim = 100), want)
})

test_that("a tiled product is R's, on every core", {
  product <- function(a, b, out) {
    tile_a <- sharedArray(c(8, 8))
    tile_b <- sharedArray(c(8, 8))
    tx <- threadIdx$x + 1
    ty <- threadIdx$y + 1
    i <- globalIndex(1)
    j <- globalIndex(2)
    total <- 0
    for (start in seq(0, ncol(a) - 1, by = 8)) {
      tile_a[tx, ty] <- if (i <= nrow(a) && start + ty <= ncol(a)) a[i, start + ty] else 0
      tile_b[tx, ty] <- if (start + tx <= nrow(b) && j <= ncol(b)) b[start + tx, j] else 0
      syncThreads()
      for (k in 1:8) total <- total + tile_a[tx, k] * tile_b[k, ty]
      syncThreads()
    }
    if (i <= nrow(out) && j <= ncol(out)) out[i, j] <- total
  }
  a <- matrix(as.numeric(sample(9, 50 * 29, TRUE)), 50)
  b <- matrix(as.numeric(sample(9, 29 * 43, TRUE)), 29)
  got <- cooperate(product, a, b, matrix(0, 50, 43), threads = c(50, 43), blockDim = c(8, 8))
  expect_identical(got, a %*% b)
})

test_that("counts and votes cover the threads that have not returned", {
  vote <- function(x, out) {
    t <- place_in_block()
    if (x[t] < 0) return()
    first <- syncThreadsCount(x[t] > 0.5)
    second <- syncThreadsCount(TRUE)
    out[t, 1] <- syncThreadsAnd(x[t] < 0.9 || NA)
    out[t, 2] <- syncThreadsOr(x[t] > 0.9 && NA)
    out[t, 3] <- syncThreadsOr(x[t] > 0.5)
    out[t, 4] <- first
    out[t, 5] <- second
  }
  for (block in list(7, c(20, 5))) {
    x <- replace(runif(prod(block), -0.3, 1), intersect(33:64, seq_len(prod(block))), -1)
    live <- x[x >= 0]
    row <- c(
      all(live < 0.9 | NA), any(live > 0.9 & NA), any(live > 0.5), sum(live > 0.5), length(live)
    )
    want <- matrix(0L, length(x), 5)
    want[x >= 0, ] <- rep(row, each = length(live))
    expect_identical(cooperate(vote, x, matrix(0L, length(x), 5), blockDim = block), want)
  }
})

test_that("threads may leave a loop of barriers by returning, or by having nothing left to do", {
  returning <- function(x) {
    for (round in 1:100) {
      if (round > threadIdx$x %% 40L) return()
      x[globalIndex()] <- syncThreadsCount(TRUE)
    }
  }
  finishing <- function(x) {
    for (round in seq_len(threadIdx$x %% 40L)) x[globalIndex()] <- syncThreadsCount(TRUE)
  }
  rounds <- 0:89 %% 40L
  want <- vapply(rounds, function(n) if (n == 0L) 0L else sum(rounds >= n), 0L)
  expect_identical(cooperate(returning, integer(90), blockDim = 90), want)
  expect_identical(cooperate(finishing, integer(90), blockDim = 90), want)
})

test_that("a barrier that some threads cannot reach is an error", {
  in_branch <- function(x, n) {
    if (place_in_block() <= n) syncThreads()
    x[place_in_block()] <- 1
  }
  for (n in c(1, 32, 127)) expect_stuck(in_branch, "do not reach this barrier", n, blockDim = 128)
  expect_stuck(in_branch, "do not reach this barrier", 16, blockDim = c(16, 8))
  expect_identical(cooperate(in_branch, numeric(128), 128, blockDim = 128), rep(1, 128))

  in_loop <- function(x, width) {
    for (round in 0:(threadIdx$x %/% width)) syncThreads()
    x[globalIndex()] <- 1
  }
  for (width in c(5L, 64L)) expect_stuck(in_loop, "do not reach", width, blockDim = 128)

  skipping <- function(x) {
    for (round in 1:3) {
      if (round == 2L && threadIdx$x >= 96L) next
      x[globalIndex()] <- blockSum(round)
    }
  }
  expect_stuck(skipping, "do not reach", blockDim = 128)
})

test_that("a failure after a barrier names its thread, while the others wait", {
  kernel <- compileGPUKernel(function(x) {
    syncThreads()
    if (globalIndex(1) == 45 && globalIndex(2) == 2) x[9] <- 1
    syncThreads()
    x[1] <- 2
  })
  failure <- expect_error(
    .gpu(kernel, numeric(8), gridDim = 2, blockDim = c(40, 3)), "Subscript 9",
    class = "gpukernel_runtime_error"
  )
  expect_identical(failure$thread, c(45, 2))
})

test_that("an endless loop of barriers answers a time limit", {
  skip_if_not(on_cpu())
  kernel <- compileGPUKernel(function(x) while (syncThreadsOr(x[1] < 1)) next)
  withr::defer(setTimeLimit())
  expect_error(regexp = "time limit", {
    setTimeLimit(elapsed = 0.3, transient = TRUE)
    .gpu(kernel, 0, gridDim = 4, blockDim = 256)
  })
})

test_that("each thread keeps its own local arrays across a barrier", {
  keep <- function(x, n) {
    own <- numeric(n)
    for (k in seq_len(n)) own[k] <- k * globalIndex()
    syncThreads()
    x[globalIndex()] <- add_up(own)
  }
  expect_identical(cooperate(keep, numeric(200), 20, gridDim = 2, blockDim = 100), 210 * 1:200)
})

test_that("the largest local arrays overflow no stack", {
  skip_if_not(on_cpu()) # A GPU sets this much aside for every thread that it could run.
  for (meet in list(function() 0, function() syncThreadsCount(FALSE), function() warpSum(0))) {
    kernel <- compileGPUKernel(function(x) {
      own <- numeric(65536)
      own[globalIndex()] <- globalIndex()
      x[globalIndex()] <- meet() + own[globalIndex()] + own[65536]
    })
    expect_identical(.gpu(kernel, numeric(256), gridDim = 4, blockDim = 64), as.numeric(1:256))
  }
})

test_that("a shared array has any rank, and any size that is known at the launch", {
  depth <- 3L
  fill <- function(x, columns) {
    box <- sharedArray(c(blockDim$x, columns, depth, 2), Int32Type)
    t <- threadIdx$x + 1L
    for (j in seq_len(columns)) for (k in 1:depth) for (l in 1:2) box[t, j, k, l] <- t * j * k * l
    syncThreads()
    x[t] <- add_up(box) + length(box) + dim(box)[2]
  }
  for (case in list(c(40, 2, 3), c(9, 5, 1))) {
    depth <- as.integer(case[3])
    want <- prod(3, case * (case + 1) / 2) + 2 * prod(case) + case[2]
    got <- cooperate(fill, numeric(case[1]), case[2], blockDim = case[1])
    expect_identical(got, rep(want, case[1]))
  }
})

test_that("a shared array holds every type", {
  values <- list(c(TRUE, NA), as.raw(1:2), c(NA, 2L), c(0.5, -2), c(1i, 2 - 3i))
  types <- list(LogicalType, Int8Type, Int64Type, FloatType, ComplexType)
  for (k in seq_along(types)) {
    type <- types[[k]]
    swap <- function(x) {
      cache <- sharedArray(64, type)
      cache[globalIndex()] <- x[globalIndex()]
      syncThreads()
      x[globalIndex()] <- cache[65 - globalIndex()]
    }
    x <- rep(values[[k]], 32)
    expect_identical(cooperate(swap, x, blockDim = 64), rev(x))
  }
})

test_that("too much shared memory is an error that gives the limit", {
  kernel <- compileGPUKernel(function(x, n) {
    cache <- sharedArray(n)
    cache[n] <- 7
    x[1] <- cache[n]
  })
  expect_identical(.gpu(kernel, 0, 6144, blockDim = 1), 7)
  expect_error(.gpu(kernel, 0, 6145, blockDim = 1), "49152", class = "gpukernel_compile_error")
  expect_error(.gpu(kernel, 0, -1, blockDim = 1), "size -1", class = "gpukernel_runtime_error")
})

# A random nest of loops and branches around exchanges through shared memory. Its control is the
# same in every thread, so R can run all the threads at once, as vectors.
random_barrier_code <- function(depth) {
  inner <- function() random_barrier_code(depth - 1L)
  k <- sample(9L, 1L)
  switch(sample(if (depth == 0L) 4L else 8L, 1L),
    bquote(a <- passed(a + b, .(k))),
    bquote(b <- (b + counted(a %% 3 == 0)) %% 1009),
    bquote(a <- ifelse(b %% 2 == 0, a + .(k), u)),
    bquote(u <- u + .(k)),
    call("{", inner(), inner(), inner()),
    bquote(if (u %% 2 == 0) .(inner()) else .(inner())),
    bquote(for (round in seq_len(u %% 3 + 1)) .(call("{", inner(), inner()))),
    bquote(for (round in 1:3) .(call("{", inner(), quote(if (u %% 3 == 0) break), inner())))
  )
}

test_that("random programs with barriers give what R gives in lockstep", {
  withr::local_seed(11)
  counted <- function(x) syncThreadsCount(x)
  passed <- function(value, distance) {
    cache <- sharedArray(block_volume())
    cache[place_in_block()] <- value
    syncThreads()
    value <- cache[(place_in_block() + distance) %% block_volume() + 1L]
    syncThreads()
    value %% 1009
  }
  in_lockstep <- list(counted = sum, passed = function(value, distance) {
    value[(seq_along(value) + distance) %% length(value) + 1L] %% 1009
  })
  for (block in list(48, 100, c(12, 5), c(3, 4, 5), 256, c(40, 2))) {
    code <- as.call(c(as.name("{"), replicate(4, random_barrier_code(2L))))
    f <- eval(bquote(function(x, u) {
      a <- x[place_in_block()]
      b <- as.numeric(place_in_block())
      .(code)
      x[place_in_block()] <- a + 2000 * b + u
    }))
    x <- as.numeric(sample(prod(block)))
    start <- c(in_lockstep, list(a = x, b = as.numeric(seq_along(x)), u = 1))
    want <- eval(call("{", code, quote(a + 2000 * b + u)), start)
    expect_identical(cooperate(f, x, 1, blockDim = block), want)
  }
})
