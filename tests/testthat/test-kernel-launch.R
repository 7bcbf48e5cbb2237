negate <- compileGPUKernel(function(x) {
  i <- globalIndex()
  if (i <= length(x)) x[i] <- -x[i]
})

test_that("each thread knows its place in a grid of three axes", {
  f <- function(out) {
    fields <- c(
      threadIdx$x, threadIdx$y, threadIdx$z, blockIdx$x, blockIdx$y, blockIdx$z,
      blockDim$x, blockDim$y, blockDim$z, gridDim$x, gridDim$y, gridDim$z
    )
    for (k in 1:12) out[globalIndex(), globalIndex(2), globalIndex(d = 3), k] <- fields[k]
  }
  grid <- c(2L, 3L, 2L)
  for (block in list(c(5L, 2L, 3L), c(1L, 7L, 1L), c(40L, 1L, 2L))) {
    place <- t(arrayInd(seq_len(prod(grid * block)), grid * block) - 1L)
    want <- t(rbind(place %% block, place %/% block, place * 0L + block, place * 0L + grid))
    dim(want) <- c(grid * block, 12L)
    got <- .gpu(compileGPUKernel(f), want * 0L - 1L, gridDim = grid, blockDim = block)
    expect_identical(got, want)
  }
})

test_that("every thread runs once, whatever the length", {
  for (n in c(0, 1, 2, 31, 33, 255, 1025, 100003)) {
    expect_identical(.gpu(negate, seq_len(n), threads = n), -seq_len(n))
  }
})

test_that("exactly `threads` threads run, unless the kernel works by blocks", {
  expect_identical(.gpu(negate, 1:9, threads = 5, blockDim = 4), c(-(1:5), 6:9))
  count <- function(body, ...) {
    f <- eval(bquote(function(n) {
      .(body)
      atomicAdd(n[1], 1L)
    }))
    .gpu(compileGPUKernel(f), 0L, ...)
  }
  expect_identical(count(NULL, threads = 100), 100L)
  expect_identical(count(NULL, threads = c(5, 7)), 35L)
  expect_identical(count(NULL, threads = c(5, 7, 3), blockDim = c(4, 2, 2)), 105L)
  for (by_blocks in alist(blockDim$x, gridDim$x, syncThreads(), blockSum(1))) {
    expect_identical(count(by_blocks, threads = 100, blockDim = 64), 128L)
  }
})

test_that("arguments go by position, by name and in `.args`", {
  kernel <- compileGPUKernel(function(x, device, by = device * 2) x[1] <- device + by)
  expect_identical(.gpu(kernel, 0, 1, blockDim = 1), 3)
  expect_identical(.gpu(kernel, by = 10, 0, 1, blockDim = 1), 11)
  expect_identical(.gpu(kernel, 0, .args = list(by = 5, device = 2), blockDim = 1), 7)
  expect_bad_argument(.gpu(kernel, 0, blockDim = 1), "`device`")
  expect_bad_argument(.gpu(kernel, 0, 1, 2, 3, blockDim = 1), "given 4")
  expect_bad_argument(.gpu(kernel, 0, 1, size = 2, blockDim = 1), "`size`")
})

test_that("a vector of length 1 serves as a scalar or as an array", {
  kernel <- compileGPUKernel(function(out, a) out[1] <- a * a[1] + length(a))
  expect_identical(.gpu(kernel, 0, 3, blockDim = 1), 10)
  expect_error(.gpu(kernel, 0, c(3, 4), blockDim = 1), "this has length 2")
})

test_that("functions, lists and strings can be arguments", {
  kernel <- compileGPUKernel(function(out, f, options, mode) {
    out[1] <- f(options$values[2]) * if (mode == "up") 1 else -1
  })
  expect_identical(.gpu(kernel, 0, sqrt, list(values = c(1, 9)), "up", blockDim = 1), 3)
  expect_identical(.gpu(kernel, 0, \(x) x + 1, data.frame(values = 1:2), "down", blockDim = 1), -3)
})

test_that("the result is what was written, with its attributes", {
  x <- structure(matrix(1:4, 2, dimnames = list(c("p", "q"), NULL)), unit = "m")
  expect_identical(.gpu(negate, x, threads = 4), -x)
  expect_identical(as.vector(x), 1:4)
  expect_identical(.gpu(negate, ts(c(a = 1, b = 2)), threads = 2), -ts(c(a = 1, b = 2)))
  both <- function(p, unused, q) q[1] <- p[1] <- 1L
  expect_identical(run_once(both, 0, 0, 0L), list(p = 1, q = 1L))
  expect_null(expect_invisible(run_once(function(x) x[1], 0)))
})

test_that("a failed launch changes no R vector", {
  x <- c(1, 2)
  expect_fails(run_once(function(x) for (k in 1:3) x[k] <- 0, x), "out of bounds")
  expect_identical(x, c(1, 2))
})

test_that("a launch is not misled by what was true of the last one", {
  kernel <- compileGPUKernel(function(out, x, k, step) out[1] <- x[k * step + 1] + k %% 7)
  x <- as.double(1:9)
  cases <- list(c(2, 2), c(2, 0.5), c(-2, -3), c(2^40, 0), c(0.5, 4), c(2^-20, 2^21), c(3, 1))
  for (case in cases) {
    want <- x[case[1] * case[2] + 1] + case[1] %% 7
    expect_identical(.gpu(kernel, 0, x, case[1], case[2], blockDim = 1), want)
  }
  expect_fails(.gpu(kernel, 0, x, NA_real_, 1, blockDim = 1), "Subscript NA")
})

test_that("a shape that no device takes is refused", {
  expect_bad_argument(.gpu(negate, 1), "threads|blockDim")
  expect_bad_argument(.gpu(negate, 1, threads = 1, gridDim = 1), "threads")
  expect_bad_argument(.gpu(negate, 1, blockDim = c(32, 33)), "1024")
  expect_bad_argument(.gpu(negate, 1, threads = 1, blockDim = 0), "blockDim")
  expect_bad_argument(.gpu(negate, 1, gridDim = 2^31, blockDim = 1), "limit")
  expect_bad_argument(.gpu(negate, 1, threads = c(2^52, 2^52)), "limit")
})

test_that("devices are listed, and chosen by name", {
  devices <- gpuDevices()
  expect_identical(devices[[1]][1], "cpu")
  for (device in devices[[1]]) expect_identical(.gpu(negate, 2, threads = 1, device = device), -2)
  expect_bad_argument(.gpu(negate, 2, threads = 1, device = "abacus"), "abacus")
  expect_error(.gpu(negate, 2, threads = 1, device = "cuda:99"), class = "gpukernel_device_error")
})

test_that("the number of CPU threads does not change the answer", {
  for (count in c(1, 2, 64)) {
    withr::local_options(gpukernel.threads = count)
    expect_identical(.gpu(negate, 1:300000, threads = 300000, device = "cpu"), -(1:300000))
  }
  withr::local_options(gpukernel.threads = "many")
  expect_bad_argument(.gpu(negate, 1, threads = 1, device = "cpu"), "gpukernel.threads")
})

test_that("a forked child launches and compiles", {
  x <- as.double(1:300000)
  launch <- function(kernel) sum(.gpu(kernel, x, threads = length(x), device = "cpu"))
  expect_identical(launch(negate), -sum(x))
  got <- parallel::mclapply(1:2, mc.cores = 2, function(k) {
    c(launch(negate), launch(compileGPUKernel(function(x) if (globalIndex() == 1) x[1] <- k + 1)))
  })
  expect_identical(got, list(c(-sum(x), sum(x) + 1), c(-sum(x), sum(x) + 2)))
})

test_that("a time limit ends an endless loop on the CPU", {
  skip_if_not(on_cpu())
  endless <- list(
    function(x) repeat NULL,
    function(x) while (globalIndex() %% 50 != 7 || x[1] < 1) next,
    function(x) for (j in 1:1e15) for (k in 1:3) x[1] <- x[1] * 0.5 + k
  )
  withr::defer(setTimeLimit())
  for (f in endless) {
    kernel <- compileGPUKernel(f)
    expect_error(regexp = "time limit", {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      .gpu(kernel, 0, threads = 1000, check = FALSE)
    })
  }
  expect_identical(.gpu(negate, 2, threads = 1), -2)
})

test_that("a failure in one CPU thread ends the endless loops of the others", {
  skip_if_not(on_cpu())
  f <- function(x) if (globalIndex() == 1) stop("first") else repeat NULL
  expect_fails(.gpu(compileGPUKernel(f), 0, gridDim = 50, blockDim = 1), "first")
})

test_that("kernels and modules survive being saved", {
  kernel <- local(envir = new.env(parent = globalenv()), {
    rate <- 3
    compileGPUKernel(function(x) x[1] <- x[1] * rate, list(DoublePtrType), name = "scale")
  })
  expect_identical(.gpu(kernel, 1, blockDim = 1), 3)
  copy <- function(x) unserialize(serialize(x, NULL))
  expect_identical(.gpu(copy(kernel), 2, blockDim = 1), 6)
  expect_identical(.gpu(loadGPUModule(copy(as(kernel, "Module")))$scale, 3, blockDim = 1), 9)
})
