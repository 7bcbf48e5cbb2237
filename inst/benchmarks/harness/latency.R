# The delays that a user feels: the first compile, and the cost of a launch.

# Gives the value of `code`, with these variables added to the process's environment.
in_fresh_process <- function(code, settings = character()) {
  files <- tempfile(c("code", "value"))
  on.exit(unlink(files))
  saveRDS(call("{", quote(options(gpukernel.cache = FALSE)), code), files[1])
  script <- "f <- commandArgs(TRUE); saveRDS(eval(readRDS(f[1]), globalenv()), f[2])"
  status <- system2(
    file.path(R.home("bin"), "Rscript"), shQuote(c("-e", script, files)),
    env = sprintf("%s=%s", names(settings), shQuote(settings))
  )
  if (status != 0) stop("the process failed")
  readRDS(files[2])
}

# A compile is slowest when nothing is loaded or cached, so each sample takes a process of its own.
first_output <- function(program) {
  in_fresh_process(bquote({
    .(if (!isFALSE(program$attached)) quote(library(gpukernel)))
    options(gpukernel.device = "cpu")
    fun <- .(program$kernel)
    .(program$before)
    peak <- .(resident_peak)
    before <- peak()
    start <- Sys.time()
    result <- .(program$timed)
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    megabytes <- peak() - before
    stopifnot(.(program$correct))
    c(seconds = seconds, megabytes = megabytes)
  }))
}

in_fresh_processes <- function(program, name, quick) {
  typical <- function(sample) stats::median(replicate(if (quick) 1 else 5, sample()))
  numba <- if (with_python && !is.null(program$script)) {
    script <- shQuote(file.path(home, "twins", "numba", program$script))
    typical(function() as.numeric(system2(python_with("cpu"), script, stdout = TRUE)))
  }
  list(
    ours = c(gpukernel = typical(function() first_output(program)[["seconds"]])),
    peers = c(limit = program$limit, Numba = numba)
  )
}

# The first call of a whole function, once another has loaded and set up the compiler.
first_call <- function(program, quick) {
  arguments <- program$make()
  check <- if (is.null(program$correct)) {
    bquote(all.equal(result, .(do.call(program$fun, arguments))))
  } else {
    program$correct
  }
  call <- list(
    kernel = program$fun,
    before = bquote({
      gpuFunction(function(x) x[1] + 1)(1)
      arguments <- .(arguments)
    }),
    timed = quote(do.call(gpuFunction(fun), arguments)),
    correct = check
  )
  stats::median(replicate(if (quick) 1 else 5, first_output(call)[["seconds"]]))
}

first_call_beside_limit <- function(program, name, quick) {
  list(ours = c(gpukernel = first_call(program, quick)), peers = c(limit = program$limit))
}

# What `gpuFunction()` and its first call add to the time of a call, in a process that has compiled
# nothing, with its disk cache under `folder`.
first_call_overhead <- function(program, arguments, folder) {
  in_fresh_process(settings = c(R_USER_CACHE_DIR = folder), bquote({
    library(gpukernel)
    options(gpukernel.device = "cpu", gpukernel.cache = TRUE)
    fun <- .(program$fun)
    arguments <- .(arguments)
    set.seed(1)
    start <- Sys.time()
    fast <- gpuFunction(fun, strict = TRUE)
    result <- do.call(fast, arguments)
    between <- Sys.time()
    do.call(fast, arguments)
    end <- Sys.time()
    list(result = result, seconds = 2 * unclass(between) - unclass(start) - unclass(end))
  }))
}

warm_beside_cold <- function(program, name, quick) {
  arguments <- program$make()
  seconds <- replicate(if (quick) 1 else 9, {
    folder <- tempfile()
    cold <- first_call_overhead(program, arguments, folder)
    warm <- first_call_overhead(program, arguments, folder)
    unlink(folder, recursive = TRUE)
    stopifnot(identical(warm$result, cold$result))
    c(warm = warm$seconds, cold = cold$seconds)
  })
  typical <- apply(seconds, 1, stats::median)
  list(ours = c(gpukernel = typical[["warm"]]), peers = typical["cold"])
}

beside_one_call <- function(program, name, quick) {
  list(
    ours = c(gpukernel = first_call(program(16), quick)),
    peers = c(`twice one call` = 2 * first_call(program(1), quick))
  )
}

compile_costs <- new.env()

# The peer is the same kind of program at a fifth of the length, five times over.
beside_shorter <- function(cost) {
  function(program, name, quick) {
    if (is.null(compile_costs[[name]])) {
      lines <- c(5, 1) * if (quick) 10 else 1000
      compile_costs[[name]] <- sapply(lines, function(n) first_output(program(n)))
    }
    costs <- compile_costs[[name]][cost, ]
    list(ours = c(gpukernel = costs[1]), peers = c(`in proportion` = 5 * costs[2]))
  }
}

beside_listing <- function(program, name, quick) {
  kernel <- compileGPUKernel(program$kernel, name = name)
  listing <- as.function(c(formals(.gpu), quote(list(.kernel, ..., threads))), globalenv())
  # The usual call names no device.
  old <- options(gpukernel.device = "cpu")
  on.exit(options(old))

  x <- program$wrap(as.numeric(1:32))
  y <- program$wrap(numeric(32))
  result <- .gpu(kernel, x, y, threads = 32)
  same_values(result[], 2 * (1:32))

  thousand_calls <- function(f) function() for (k in 1:1000) f(kernel, x, y, threads = 32)
  race(list(gpukernel = thousand_calls(.gpu)), list(listing = thousand_calls(listing)), quick)
}

# A process has only one driver, so this takes a process of its own.
beside_cpu_launch <- function(program, name, quick) {
  with_idle_driver(bquote({
    library(gpukernel)
    source(.(file.path(home, "harness", "timing.R")))
    kernel <- compileGPUKernel(.(program$kernel))
    thousand_calls <- function(device) {
      x <- gpuArray(as.numeric(1:32), device = device)
      y <- gpuArray(numeric(32), device = device)
      function() for (k in 1:1000) .gpu(kernel, x, y, threads = 32)
    }
    race(list(idle_gpu = thousand_calls("cuda")), list(cpu = thousand_calls("cpu")), .(quick))
  }))
}
