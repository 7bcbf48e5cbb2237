# Whatever befalls a compiler, R gets an error or an interrupt, and can go on.
skip_on_cran()
skip_if_not(on_cpu() && Sys.info()[["sysname"]] == "Linux", "another run has it")
skip_if_repeated()

# These are also sent to new processes, so they use nothing else of the tests'.
helpers <- quote({
  # The front end is soon done with each of these steps, and LLVM is not.
  long_kernel <- function(steps, ...) {
    lines <- c("i <- globalIndex(); a <- x[i]", rep("a <- sin(a) + 1", steps), "x[i] <- a")
    compileGPUKernel(eval(str2lang(paste(c("function(x) {", lines, "}"), collapse = "\n"))), ...)
  }
  launch <- function(kernel) .gpu(kernel, numeric(32), blockDim = 32)[1]
  outcome_of <- function(code) tryCatch(code, gpukernel_error = function(e) class(e)[1])
})
eval(helpers)
after_steps <- function(steps) Reduce(function(a, k) sin(a) + 1, seq_len(steps), 0)

children <- function() scan(sprintf("/proc/%1$d/task/%1$d/children", Sys.getpid()), quiet = TRUE)

# `code` would take far longer than the bound, which is on processor time so as not to heed load.
expect_stops_at_limit <- function(code, ...) {
  withr::defer(setTimeLimit())
  before <- children()
  times <- system.time(gcFirst = FALSE, {
    error <- tryCatch(error = identity, {
      setTimeLimit(...)
      code
    })
    setTimeLimit()
  })
  expect_match(conditionMessage(error), "time limit")
  expect_lt(sum(times[c("user.self", "sys.self", "user.child", "sys.child")]), 4)
  expect_identical(setdiff(children(), before), numeric())
  expect_equal(launch(long_kernel(1)), 1)
}

build_fixture <- function(name, library = tempfile(fileext = ".so")) {
  compiler <- system2(file.path(R.home("bin"), "R"), "CMD config CXX17", stdout = TRUE)
  skip_if_not(nzchar(Sys.which(sub(" .*", "", compiler))), "needs a C++ compiler")
  source <- test_path("fixtures", name)
  command <- paste(compiler, "-std=c++17 -shared -fPIC", shQuote(source), "-o", shQuote(library))
  stopifnot(system(command) == 0L)
  library
}

# As in_new_process(), with the functions of fixtures/limits.cpp at hand.
under_limits <- local({
  library <- NULL
  function(code, ...) {
    skip_if(nzchar(Sys.getenv("LD_PRELOAD")), "a sanitizer needs unlimited address space")
    if (is.null(library)) library <<- build_fixture("limits.cpp")
    variables <- c(LD_PRELOAD = library, OPENBLAS_NUM_THREADS = "1")
    in_new_process(helpers = helpers, job = substitute(code), ..., .env = variables, {
      dyn.load(Sys.getenv("LD_PRELOAD"))
      eval(helpers)
      eval(job)
    })
  }
})

test_that("a kernel that is compiled in another process gives R's answer, or its own error", {
  expect_equal(launch(long_kernel(200)), after_steps(200))
  kernel <- long_kernel(800, list(DoublePtrType))
  expect_match(generatePTX(kernel), ".entry", fixed = TRUE)
  code <- as.call(c(as.name("{"), rep(list(quote(a <- sin(a))), 800), quote(nowhere(a))))
  absent <- getGPUBuiltInRoutines(nowhere = list(DoubleType, DoubleType))
  options <- list(.builtInRoutines = absent)
  expect_refused(run_once(storing(code), 0, 1, .options = options), "nowhere")
})

test_that("LLVM's work on a huge kernel answers both time limits", {
  kernel <- long_kernel(10000)
  expect_stops_at_limit(launch(kernel), elapsed = 1)
  expect_stops_at_limit(launch(kernel), cpu = 1)
  typed <- long_kernel(10000, list(DoublePtrType))
  expect_stops_at_limit(generatePTX(typed), cpu = 1.5)
})

test_that("the passes over a huge function answer a time limit", {
  steps <- sprintf("x <- x - mean(x) * %d", 1:1500)
  f <- eval(str2lang(paste(c("function(x) {", steps, "x }"), collapse = "\n")))
  expect_stops_at_limit(compile_whole(f)(c(1, 2)), cpu = 1)
})

test_that("NVRTC answers a time limit", {
  skip_without_nvrtc()
  code <- "template <int N> __device__ double f(double x) { return f<N - 1>(f<N - 1>(sin(x))); }
    template <> __device__ double f<0>(double x) { return x; }
    __global__ void run(double* x) { *x = f<16>(*x); }"
  code <- gsub("__device__", "__device__ __forceinline__", code)
  expect_stops_at_limit(compileCUDA(code), elapsed = 0.5)
})

test_that("Ctrl-C stops a long compile", {
  outcome <- in_new_process(helpers = helpers, {
    eval(helpers)
    kernel <- long_kernel(10000)
    first <- tryCatch(interrupt = function(e) "interrupted", {
      system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
      launch(kernel)
    })
    list(first, sum(proc.time()[c(1, 2, 4, 5)]) < 6, launch(long_kernel(1)))
  })
  expect_identical(outcome, list("interrupted", TRUE, 1))
})

test_that("a fatal error in LLVM is a compile error", {
  outcomes <- under_limits({
    set_option <- function(option) {
      .C("set_llvm_option", getLoadedDLLs()$gpukernel[["path"]], option)
    }
    attempt <- function(code) tryCatch(code, gpukernel_compile_error = conditionMessage)
    set_option("-start-after=no-such-pass")
    failures <- c(
      attempt(launch(long_kernel(1))), attempt(launch(long_kernel(200))),
      attempt(generatePTX(long_kernel(1, list(DoublePtrType))))
    )
    set_option("-start-after=")
    list(failures = failures, after = launch(long_kernel(2)))
  })
  expect_length(grep("LLVM could not compile.*no-such-pass", outcomes$failures), 3)
  expect_equal(outcomes$after, after_steps(2))
})

test_that("a compile that runs out of memory is a device error", {
  outcomes <- under_limits({
    kernels <- list(long_kernel(1), long_kernel(3000), long_kernel(3000, list(DoublePtrType)))
    outcome_of(launch(compileGPUKernel(function(x) no_such_function())))
    attempt <- function(mebibytes, code) {
      .C("limit_memory", mebibytes * 2^20)
      on.exit(.C("limit_memory", -1))
      outcome_of(code)
    }
    failures <- c(
      attempt(4, launch(kernels[[1]])), attempt(30, launch(kernels[[2]])),
      attempt(12, substr(generatePTX(kernels[[3]]), 1, 9))
    )
    list(failures = failures, after = attempt(30, launch(kernels[[1]])))
  })
  expect_identical(outcomes$failures, rep("gpukernel_device_error", 3))
  expect_identical(outcomes$after, 1)
})

test_that("a launch makes do with the threads that can be started", {
  limits <- expression(
    .C("limit_threads", 1L), .C("limit_threads", 6L), .C("limit_memory", 24 * 2^20),
    .C("limit_memory", 400 * 2^20)
  )
  for (limit in limits) {
    total <- under_limits(limit = limit, {
      options(gpukernel.threads = NULL)
      kernel <- compileGPUKernel(function(x) for (k in 1:4000) x[globalIndex()] <- sqrt(k))
      eval(limit)
      sum(replicate(3, .gpu(kernel, numeric(2^15), threads = 2^15)) == sqrt(4000))
    })
    expect_identical(total, 3L * 32768L)
  }
})

test_that("a crash in libNVVM or nvJitLink is a compile error", {
  toolkit <- withr::local_tempdir()
  dir.create(file.path(toolkit, "lib"))
  library <- build_fixture("crashing.cpp", file.path(toolkit, "lib", "libnvvm.so"))
  file.copy(library, file.path(toolkit, "lib", "libnvJitLink.so"))
  messages <- in_new_process(.env = c(CUDA_HOME = toolkit), {
    kernel <- compileGPUKernel(function(x) x[1] <- 1, list(DoublePtrType))
    attempt <- function(code) tryCatch(code, gpukernel_compile_error = conditionMessage)
    c(attempt(generatePTX(kernel, backend = "nvvm")), attempt(generateCUBIN(kernel)))
  })
  expect_length(grep("The compiler crashed", messages), 2)
})
