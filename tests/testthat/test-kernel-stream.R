bump <- bump_kernel()
store <- compileGPUKernel(function(x, at) x[at] <- 1, name = "store")

test_that("a stream keeps its order, past the number of launches that it holds", {
  x <- gpuArray(numeric(3))
  stream <- gpuStream()
  for (k in 1:600) .gpu(bump, x, blockDim = 3, stream = stream)
  expect_invisible(.gpu(bump, x, blockDim = 3, stream = stream))
  expect_identical(x[], rep(601, 3))
})

test_that("events time a stream, and order two", {
  x <- gpuArray(numeric(1000))
  one <- gpuStream()
  other <- gpuStream()
  start <- gpuEvent(one)
  for (k in 1:20) .gpu(bump, x, threads = 1000, stream = one)
  middle <- gpuEvent(one)
  gpuStreamWait(other, middle)
  .gpu(bump, x, threads = 1000, stream = other)
  expect_gt(elapsedTime(start, middle), 0)
  expect_gte(elapsedTime(middle, gpuEvent(other)), 0)
  expect_identical(x[], rep(21, 1000))
  start <- gpuEvent()
  Sys.sleep(0.05)
  expect_gt(elapsedTime(start, gpuEvent()), 0.02)
})

test_that("an error is raised once, at the next wait of any kind", {
  x <- gpuArray(numeric(2))
  stream <- gpuStream()
  waits <- alist(
    gpuSynchronize(stream), gpuSynchronize(), gpuSynchronize(gpuEvent(stream)), x[1], x[1] <- 0,
    gpuArray(x), .gpu(bump, 1, blockDim = 1), elapsedTime(gpuEvent(stream), gpuEvent(stream))
  )
  for (wait in waits) {
    .gpu(store, x, 3, blockDim = 1, stream = stream)
    .gpu(bump, x, blockDim = 1, stream = stream)
    expect_error(eval(wait), "x[at]", fixed = TRUE, class = "gpukernel_runtime_error")
    expect_silent(eval(wait))
  }
})

test_that("no error is lost", {
  x <- gpuArray(numeric(2))
  stream <- gpuStream()
  for (k in 1:300) .gpu(store, x, 2 + k, blockDim = 1, stream = stream)
  expect_error(gpuSynchronize(stream), "299 later")

  .gpu(store, x, 3, blockDim = 1, stream = gpuStream())
  .gpu(store, x, 4, blockDim = 1, stream = gpuStream())
  gpuMemory(release = TRUE)
  expect_silent(gpuSynchronize(stream))
  expect_error(gpuSynchronize(), "3")
  expect_error(gpuSynchronize(), "4")

  noisy <- compileGPUKernel(function(x) {
    message("about to fail")
    x[3] <- 1
  })
  .gpu(noisy, x, blockDim = 1, stream = stream)
  said <- tryCatch(gpuSynchronize(stream), message = conditionMessage)
  expect_match(said, "about to fail")
  expect_error(gpuSynchronize(stream), class = "gpukernel_runtime_error")
})

test_that("a warning waits too", {
  overflow <- compileGPUKernel(function(x) x[1] <- x[1] + 1L)
  x <- gpuArray(.Machine$integer.max)
  expect_silent(.gpu(overflow, x, blockDim = 1, stream = gpuStream()))
  expect_warning(gpuSynchronize(), class = "gpukernel_warning")
})

test_that("what a launch reads outlives its names", {
  add <- compileGPUKernel(function(x, y) y[globalIndex()] <- y[globalIndex()] + x[globalIndex()])
  y <- gpuArray(numeric(64))
  stream <- gpuStream()
  for (k in 1:10) {
    .gpu(add, gpuArray(rep(k + 0, 64)), y, blockDim = 64, stream = stream)
    .gpu(add, rep(k + 0, 64), y, blockDim = 64, stream = stream)
    if (k == 5) gc()
  }
  expect_identical(y[], rep(110, 64))
})

test_that("a saved stream works, and a saved event has no time", {
  stream <- gpuStream()
  saved <- unserialize(serialize(list(stream = stream, event = gpuEvent(stream)), NULL))
  expect_identical(.gpu(bump, gpuArray(1), blockDim = 1, stream = saved$stream)[], 2)
  expect_silent(gpuSynchronize(saved$event))
  expect_error(elapsedTime(saved$event, saved$event), "saved", class = "gpukernel_error")
})

test_that("bad arguments are named", {
  refused <- function(code, name) expect_error(code, name, fixed = TRUE, class = "gpukernel_error")
  refused(.gpu(bump, 1, blockDim = 1, stream = gpuStream()), "`x` is not one")
  refused(.gpu(bump, 1, blockDim = 1, stream = 1), "`stream`")
  refused(gpuEvent("cpu"), "`stream`")
  refused(gpuSynchronize(1), "`x`")
  refused(elapsedTime(gpuEvent(), 1), "`end`")
  skip_without_gpu()
  refused(.gpu(bump, gpuArray(1), blockDim = 1, stream = gpuStream(), device = "cpu"), "`device`")
  refused(elapsedTime(gpuEvent(), gpuEvent(gpuStream("cpu"))), "one device")
})

test_that("saving an array raises the error of the launch that wrote it", {
  x <- gpuArray(1)
  .gpu(compileGPUKernel(function(x) x[2] <- 0), x, blockDim = 1, stream = gpuStream())
  expect_error(serialize(x, NULL), class = "gpukernel_runtime_error")
  expect_identical(unserialize(serialize(x, NULL))[], 1)
})

test_that("the last wait tells of every stream that failed", {
  stray <- compileGPUKernel(function(x) x[2] <- 0)
  for (k in 1:2) .gpu(stray, gpuArray(1), blockDim = 1, stream = gpuStream())
  expect_length(capture_messages(report_unwaited()), 2)
})
