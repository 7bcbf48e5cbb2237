# A GPU runs a grid in slices if it may take long, or if its local arrays do not all fit at once.

test_that("large local arrays need memory only for the threads that run", {
  kernel <- compileGPUKernel(function(out) {
    v <- numeric(60000)
    for (k in 1:3) v[k * 20000L] <- k * globalIndex()
    out[globalIndex()] <- v[20000] + v[60000] + v[1]
  })
  expect_identical(.gpu(kernel, numeric(2), gridDim = 2, blockDim = 1), c(4, 8))
})

test_that("each thread keeps arrays of its own, large and small, across a barrier", {
  own <- function(n, id, most, wait) {
    counts <- integer(min(n, most))
    halves <- numeric(min(n, most))
    few <- numeric(3)
    for (k in seq_len(n)) {
      counts[k] <- id + k
      halves[n + 1L - k] <- k / 2
      few[k %% 3L + 1L] <- k
    }
    wait()
    sum(counts * (if (id %% 2L == 0L) halves else rev(halves))) + few[2]
  }
  kernel <- compileGPUKernel(function(out, n, most) {
    block <- blockIdx$x + gridDim$x * (blockIdx$y + gridDim$y * blockIdx$z)
    id <- block * block_volume() + place_in_block()
    out[id] <- own(n[id], id, most, function() syncThreads())
  })
  set.seed(1)
  n <- replace(sample(0:5, 12 * 35, TRUE), 100, 2048L)
  expect_identical(
    .gpu(kernel, numeric(length(n)), n, 2048L, gridDim = c(2, 3, 2), blockDim = c(7, 5)),
    mapply(own, n, seq_along(n), MoreArgs = list(2048L, function() NULL))
  )
})

# The rest need a small card, and the driver starts only once in a process.
skip_if_not(on_simulator() && !on_cpu(), "needs the simulator")
skip_if_repeated()

test_that("a grid whose local arrays do not fit at once runs whole, and reports as one launch", {
  got <- in_new_process({
    dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
    kernel <- compileGPUKernel(function(out, n) {
      id <- 1L + blockIdx$x + gridDim$x * (blockIdx$y + gridDim$y * blockIdx$z)
      v <- numeric(8000)
      v[2] <- id
      out[id] <- v[[n[id]]] + sqrt(id - 2)
    })
    launch <- function(n) .gpu(kernel, numeric(24), n, gridDim = c(4, 3, 2), blockDim = 1)
    one_bad <- replace(rep(2L, 24), 20, 8001L)
    # A block takes 2 MB, so these hold one block, part of a row and a plane.
    lapply(c(3e6, 7e6, 2.6e7), function(bytes) {
      gpuMemory(release = TRUE)
      .C("ptxsim_cap_memory", bytes)
      list(
        value = suppressWarnings(launch(rep(2L, 24))),
        warning = tryCatch(launch(rep(2L, 24)), warning = conditionMessage),
        error = tryCatch(suppressWarnings(launch(one_bad)), error = identity)
      )
    })
  })
  for (outcome in got) {
    expect_close(outcome$value, c(NaN, 2:24 + sqrt(0:22)))
    expect_match(outcome$warning, "NaNs produced")
    expect_match(conditionMessage(outcome$error), "blockIdx 3, 1, 1", fixed = TRUE)
  }
})

test_that("a large grid starts with one wave under a watchdog, and can be stopped", {
  got <- in_new_process(.env = c(PTXSIM_CARD = "rtx4060", PTXSIM_MULTIPROCESSORS = 1), {
    dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
    kernel <- compileGPUKernel(function(out, steps) {
      block <- blockIdx$x + gridDim$x * (blockIdx$y + gridDim$y * blockIdx$z)
      total <- runif(1)
      for (k in seq_len(steps)) total <- total / 3 + block
      if (block < length(out) && threadIdx$x == 255L) out[block + 1L] <- total
    })
    launch <- function(grid, device = "cuda", ...) {
      set.seed(1)
      out <- gpuArray(numeric(140), device = device)
      trace <- tempfile()
      .C("ptxsim_trace", trace)
      .gpu(kernel, out, 8L, gridDim = grid, blockDim = 256, check = FALSE, ...)
      value <- out[]
      .C("ptxsim_trace", "")
      list(value = value, blocks = subset(read.csv(trace), step == "launch")$blocks)
    }
    grids <- list(140, c(10, 14), c(5, 2, 14))
    list(
      gpu = lapply(grids, launch), cpu = lapply(grids, launch, "cpu"),
      one_wave = launch(6), queued = launch(140, stream = gpuStream()),
      stopped = tryCatch(error = conditionMessage, {
        setTimeLimit(elapsed = 0.3, transient = TRUE)
        launch(c(1e4, 1e4))
      })
    )
  })
  for (k in 1:3) {
    expect_identical(got$gpu[[k]]$value, got$cpu[[k]]$value)
    expect_lte(got$gpu[[k]]$blocks[1], 6)
    expect_equal(sum(got$gpu[[k]]$blocks), 140)
  }
  expect_equal(got$one_wave$blocks, 6)
  expect_equal(got$queued, list(value = got$cpu[[1]]$value, blocks = 140))
  expect_match(got$stopped, "time limit")
})
