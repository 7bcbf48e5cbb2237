test_that("output is R's, in the order of the threads", {
  speak <- function(i, x) {
    if (i %% 3L == 0L) print(x)
    for (k in seq_len(i %% 2L + 1L)) cat("thread", i, x > 0.5, c(k, 2L), sprintf("%.2f%%\n", x))
  }
  x <- c(runif(199), NA)
  kernel <- compileGPUKernel(function(x) {
    if (globalIndex() <= 200) speak(globalIndex(), x[globalIndex()])
  })
  expect_identical(
    capture.output(.gpu(kernel, x, threads = 200, blockDim = 48)),
    capture.output(for (i in 1:200) speak(i, x[i]))
  )
})

test_that("text stays text", {
  kernel <- compileGPUKernel(function() cat("%s %n \"\\ \u00e9", 1i, sep = "|"))
  expect_output(.gpu(kernel, blockDim = 1), "%s %n \"\\ \u00e9|0+1i", fixed = TRUE)
})

test_that("warnings and messages are conditions, and the result still comes", {
  kernel <- compileGPUKernel(function(x) {
    if (x[globalIndex()] < 0) warning("negative: ", x[globalIndex()])
    if (x[globalIndex()] > 1) message("large")
    x[globalIndex()] <- 0
  })
  expect_message(
    expect_warning(got <- .gpu(kernel, c(1, -2, 3), blockDim = 3), "negative: -2",
      class = "gpukernel_warning"
    ),
    "large"
  )
  expect_identical(got, numeric(3))
})

test_that("what was printed before a failure is shown", {
  kernel <- compileGPUKernel(function() {
    cat("before\n")
    stop("after")
  })
  expect_output(expect_error(.gpu(kernel, blockDim = 1), "after"), "before")
})

test_that("output past the limit is counted in a warning", {
  kernel <- compileGPUKernel(function() cat("x\n"))
  expect_warning(
    lines <- capture.output(.gpu(kernel, gridDim = 101, blockDim = 100)), "10100.*10000"
  )
  expect_length(lines, 10000)
})
