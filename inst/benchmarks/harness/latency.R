# The delays that a user feels: the first compile, and the cost of a launch.

# A compile is slowest when nothing is loaded or cached, so each sample takes a process of its own.
in_fresh_processes <- function(program, name, quick) {
  script <- tempfile(fileext = ".R")
  writeLines(deparse(bquote({
    library(gpukernel)
    options(gpukernel.device = "cpu")
    fun <- .(program$kernel)
    start <- Sys.time()
    result <- .(program$timed)
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    stopifnot(.(program$correct))
    cat(seconds)
  })), script)
  samples <- replicate(if (quick) 1 else 7, {
    output <- system2(file.path(R.home("bin"), "Rscript"), shQuote(script), stdout = TRUE)
    if (!is.null(attr(output, "status"))) stop("the process failed")
    as.numeric(output)
  })
  list(ours = c(median = stats::median(samples)), peers = c(target = program$target))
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
  race(list(.gpu = thousand_calls(.gpu)), list(listing = thousand_calls(listing)), quick)
}

# A process has only one driver, so this takes a process of its own.
beside_cpu_launch <- function(program, name, quick) {
  driver <- load_twins("idle_driver.cpp", "c++ -fPIC")[["path"]]
  script <- tempfile(fileext = ".R")
  times <- tempfile()
  writeLines(deparse(bquote({
    library(gpukernel)
    Sys.setenv(GPUKERNEL_CUDA_DRIVER = .(driver))
    source(.(file.path(home, "harness", "timing.R")))
    kernel <- compileGPUKernel(.(program$kernel))
    thousand_calls <- function(device) {
      x <- gpuArray(as.numeric(1:32), device = device)
      y <- gpuArray(numeric(32), device = device)
      function() for (k in 1:1000) .gpu(kernel, x, y, threads = 32)
    }
    ours <- list(idle_gpu = thousand_calls("cuda"))
    saveRDS(race(ours, list(cpu = thousand_calls("cpu")), .(quick)), .(times))
  })), script)
  if (system2(file.path(R.home("bin"), "Rscript"), shQuote(script)) != 0) stop("the process failed")
  readRDS(times)
}
