# What the driver is asked to do, by the simulator's trace.
skip_if_not(on_simulator() && !on_cpu(), "needs the simulator")
skip_if_repeated()
dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))

traced <- function(code) {
  file <- withr::local_tempfile()
  .C("ptxsim_trace", file)
  tryCatch(code, finally = .C("ptxsim_trace", ""))
  utils::read.csv(file)
}

rounds_of <- function(x, rounds) {
  for (k in seq_len(rounds)) {
    x <- rev(x) / 2 + k
    x[1] <- x[2]
  }
  x
}

test_that("a loop of launches and stores waits once", {
  fast <- compile_whole(rounds_of)
  x <- gpuArray(sin(1:3000))
  for (k in 1:2) fast(x, 3)
  steps <- traced(fast(x, 10))$step
  expect_gte(sum(steps == "launch"), 20)
  expect_identical(sum(steps %in% c("wait", "download")), 1L)
})

test_that("a long loop is replayed as graphs, with the arguments of each round", {
  fast <- compile_whole(rounds_of)
  x <- sin(1:40)
  steps <- traced(got <- fast(x, 1000))$step
  expect_identical(got, rounds_of(x, 1000))
  expect_gte(sum(steps == "graph"), 3)
  # These end part of the way through a graph.
  for (rounds in c(1, 70, 301)) expect_identical(fast(x, rounds), rounds_of(x, rounds))
})

test_that("a loop keeps to a few buffers, so that its graphs need no updates", {
  fast <- compile_whole(function(x) {
    for (k in 1:600) x <- rev(x) / 2 + 1
    x
  })
  x <- gpuArray(sin(1:2100))
  # These leave many idle buffers of the right size.
  lapply(1:37, function(k) gpuArray(x[]))
  gc()
  fast(x)
  steps <- traced(fast(x))$step
  expect_gte(sum(steps == "graph"), 8)
  expect_lt(sum(steps == "update"), 200)
})

test_that("large copies go in parts", {
  x <- seq(0, 1, length.out = 3.3e6)
  steps <- traced(got <- gpuArray(x)[])
  expect_identical(got, x)
  for (step in c("upload", "download")) {
    expect_gt(sum(steps$step == step), 3)
    expect_equal(sum(steps$bytes[steps$step == step]), 8 * length(x))
  }
})

test_that("an upload overlaps with earlier launches, unless they use its buffer", {
  count_up <- function(v) {
    while (v < 5000) v <- v + 1
    v - 4999
  }
  a <- sin(1:40)
  b <- as.double(1:1e5)
  overlaps <- function(f) {
    fast <- compile_whole(f)
    expect_identical(fast(a, b), f(a, b))
    steps <- traced(fast(a, b))
    launches <- steps[steps$step == "launch", ]
    steps$finished[steps$step == "upload" & steps$bytes == 8e5] <
      launches$finished[which.max(launches$seconds)]
  }
  expect_true(overlaps(function(a, b) {
    for (k in 1:2) a <- sapply(rev(a), count_up)
    b[ceiling(a * 1000)]
  }))
  # The pool gives `b` the buffer that `u` has had.
  expect_false(overlaps(function(a, b) {
    u <- seq_along(b) / 2
    for (k in 1:2) u <- rev(u) / 1e3
    for (k in 1:2) a <- sapply(rev(a), function(v) count_up(u[ceiling(v) + 1 + k]))
    b[ceiling(a * 1000)]
  }))
})

test_that("an array on the GPU takes none of the host's memory", {
  skip_if_not(file.exists("/proc/self/status"))
  data_bytes <- function() {
    line <- grep("^VmData", readLines("/proc/self/status"), value = TRUE)
    1024 * as.numeric(gsub("[^0-9]", "", line))
  }
  fast <- compile_whole(function(x) message(x[2]))
  x <- gpuArray(numeric(1e7))
  suppressMessages(fast(x))
  before <- data_bytes()
  during <- tryCatch(
    withCallingHandlers(fast(x), message = function(m) stop(data_bytes())),
    error = function(e) as.numeric(conditionMessage(e))
  )
  expect_lt(during - before, 4e7)
})

test_that("a kernel may have more than 4 KiB of parameters", {
  inputs <- paste0("v", 1:300)
  reads <- paste0("out[1] <- out[1] + ", inputs, "[2]", collapse = "; ")
  code <- sprintf("function(out, %s) {%s}", toString(inputs), reads)
  wide <- compileGPUKernel(eval(str2lang(code)))
  arguments <- c(list(c(0, 0)), lapply(1:300, function(k) c(k, 2 * k)))
  expect_identical(.gpu(wide, .args = arguments, threads = 1, check = FALSE), c(300 * 301, 0))
})
