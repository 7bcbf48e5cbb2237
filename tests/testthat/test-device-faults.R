# Each test takes a process of its own, as the driver starts only once in one.
skip_if_not(on_simulator() && !on_cpu(), "needs the simulator")
skip_if_repeated()

simulator <- quote({
  dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
  fail_call <- function(n) .C("ptxsim_fail_call", as.integer(n))[[1]]
  holdings <- function() {
    gpuMemory(release = TRUE)
    .C("ptxsim_holdings", numeric(5))[[1]]
  }
})

test_that("each driver call can fail, with a device error and no leak", {
  skip_without_nvrtc()
  code <- "__device__ int v; __global__ void put(int* x) { *x = v; }"
  sweep <- in_new_process(simulator = simulator, program = compileCUDA(code), {
    eval(simulator)
    fun <- function(x, at) x[at] <- x[at] + 1
    loaded <- loadGPUModule(program)
    try(gpuVariable(loaded, "v", device = "cpu"), silent = TRUE) # So that its type is learnt once.
    saved <- serialize(loaded, NULL)
    work <- function() {
      kernel <- compileGPUKernel(fun)
      x <- gpuArray(c(1, 2))
      stream <- gpuStream()
      start <- gpuEvent(stream)
      .gpu(kernel, x, 1, threads = 1, stream = stream)
      gpuStreamWait(stream, start)
      elapsedTime(start, gpuEvent(stream))
      failure <- tryCatch(.gpu(kernel, x, 3, threads = 1), gpukernel_runtime_error = identity)
      x[2] <- 5
      module <- unserialize(saved)
      gpuVariable(module, "v") <- 4
      put <- cudaKernel(module, "put", sharedBytes = 8)
      stopifnot(
        inherits(failure, "error"), .gpu(put, 0L, blockDim = 1) == 4, kernelInfo(put)$occupancy > 0,
        gpuArray(gpuArray(x), device = "cuda:1")[2] == 5, unserialize(serialize(x, NULL))[1] == 2
      )
      "done"
    }
    attempt <- function(n, code) {
      fail_call(n)
      outcome <- tryCatch(code, gpukernel_device_error = function(e) "refused")
      if (fail_call(0) > 0) "past the end" else outcome
    }
    sweep <- function(run) {
      outcomes <- character()
      while (!"past the end" %in% outcomes) outcomes <- c(outcomes, run(length(outcomes) + 1))
      outcomes
    }
    starting <- sweep(function(n) {
      start_up <- function() format(gpuArray(1, device = "cuda:0")[])
      unlist(parallel::mccollect(parallel::mcparallel(attempt(n, start_up()))))[[1]]
    })
    work()
    before <- holdings()
    # No collection must run while a call is set to fail, or it would be a release that did.
    working <- sweep(function(n) {
      if (n %% 8 == 0) gpuMemory(release = TRUE)
      outcome <- attempt(n, work())
      gpuSynchronize()
      outcome
    })
    leaked <- holdings() - before
    releasing <- sweep(function(n) {
      work()
      attempt(n * 4, class(gpuMemory(release = TRUE)))
    })
    list(starting = starting, working = working, leaked = leaked, last = work())
  })
  expect_setequal(sweep$starting, c("refused", "1", "past the end"))
  expect_setequal(sweep$working, c("refused", "done", "past the end"))
  expect_identical(sweep$leaked, numeric(5))
  expect_identical(sweep$last, "done")
})

test_that("short of memory, R collects; out of it, there is an error and work goes on", {
  outcome <- in_new_process(simulator = simulator, bump = bump_kernel(), {
    eval(simulator)
    .C("ptxsim_cap_memory", 2e6)
    stream <- gpuStream()
    .gpu(bump, 1, blockDim = 1)
    before <- holdings()[1]
    for (k in 1:30) x <- .gpu(bump, gpuArray(numeric(4e4 + 500 * k)), blockDim = 1, stream = stream)
    errors <- list(
      tryCatch(gpuArray(raw(3e6)), error = identity),
      tryCatch(.gpu(bump, numeric(3e5), blockDim = 1), error = identity)
    )
    first <- x[1]
    rm(x)
    list(errors = errors, first = first, leaked = holdings()[1] - before)
  })
  for (error in outcome$errors) expect_s3_class(error, "gpukernel_device_error")
  expect_match(conditionMessage(outcome$errors[[1]]), "out of memory")
  expect_identical(outcome[c("first", "leaked")], list(first = 1, leaked = 0))
})

test_that("kernels with the same code share a module", {
  modules <- in_new_process(simulator = simulator, {
    eval(simulator)
    fun <- function(x) x[1] <- exp(x[1])
    kernels <- replicate(3, compileGPUKernel(fun))
    for (kernel in c(kernels, kernels)) .gpu(kernel, 1, blockDim = 1)
    holdings()[3]
  })
  expect_identical(modules, 1)
})

test_that("a whole function's queue survives the failure of any driver call", {
  outcomes <- in_new_process(simulator = simulator, {
    eval(simulator)
    f <- function(x, limit) {
      for (k in 1:5) {
        x <- sapply(rev(x), function(v) if (v > limit) stop("beyond") else v + 1)
        x[1] <- x[2]
      }
      x
    }
    fast <- gpuFunction(f, strict = TRUE)
    x <- sin(1:20)
    work <- function() {
      failure <- tryCatch(fast(x, 2), gpukernel_runtime_error = conditionMessage)
      if (grepl("beyond", failure[1]) && identical(fast(x, 9), f(x, 9))) "done" else "wrong"
    }
    outcomes <- work()
    while (!"past the end" %in% outcomes) {
      fail_call(length(outcomes))
      outcome <- tryCatch(work(), gpukernel_device_error = function(e) "refused")
      outcomes <- c(outcomes, if (fail_call(0) > 0) "past the end" else outcome)
    }
    c(outcomes, work())
  })
  expect_setequal(outcomes, c("done", "refused", "past the end"))
  expect_identical(outcomes[length(outcomes)], "done")
})

test_that("local arrays take idle memory, give it back, and are blamed if they cannot fit", {
  outcome <- in_new_process(simulator = simulator, .env = c(PTXSIM_MULTIPROCESSORS = "1"), {
    eval(simulator)
    kernel <- compileGPUKernel(function(x, n) {
      own <- numeric(n)
      own[x[1]] <- 5
      x[2] <- own[x[2]]
    })
    .C("ptxsim_cap_memory", 4e7)
    gpuArray(raw(3e7))
    gc()
    idle <- .C("ptxsim_holdings", numeric(5))[[1]][1]
    list(
      idle = idle,
      fits = .gpu(kernel, c(2, 2), 1024, threads = 1, check = FALSE),
      after = length(gpuArray(raw(3.2e7))),
      error = tryCatch(.gpu(kernel, c(2, 2), 40000, threads = 1, check = FALSE), error = identity)
    )
  })
  expect_gte(outcome$idle, 3e7)
  expect_identical(outcome$fits, c(2, 5))
  expect_equal(outcome$after, 3.2e7)
  expect_s3_class(outcome$error, "gpukernel_device_error")
  expect_match(conditionMessage(outcome$error), "bytes of local arrays.*2048 threads")
})

test_that("a module takes the memory that the pool keeps idle", {
  skip_without_nvrtc()
  outcome <- in_new_process(simulator = simulator, {
    eval(simulator)
    module <- loadGPUModule(compileCUDA("__device__ char table[20000000]; __device__ int n = 7;"))
    .C("ptxsim_cap_memory", 4e7)
    held <- gpuArray(raw(3e7))
    refused <- tryCatch(gpuVariable(module, "n"), error = identity)
    rm(held)
    gc()
    idle <- .C("ptxsim_holdings", numeric(5))[[1]][1]
    list(refused = refused, idle = idle, n = gpuVariable(module, "n"))
  })
  expect_s3_class(outcome$refused, "gpukernel_device_error")
  expect_match(conditionMessage(outcome$refused), "out of memory")
  expect_gte(outcome$idle, 3e7)
  expect_identical(outcome$n, 7L)
})

test_that("a worklist is refused by a GPU with no cooperative launch", {
  error <- in_new_process(.env = c(PTXSIM_UNAVAILABLE = "cooperative"), {
    count <- function(total) for (i in forAll(1:10)) atomicAdd(total[1], 1L)
    tryCatch(invoke(count(gpuArray(0L))), error = identity)
  })
  expect_s3_class(error, "gpukernel_device_error")
  expect_match(conditionMessage(error), "no cooperative launch.*device = \"cpu\"")
})
