on_simulator <- function() grepl("ptxsim", Sys.getenv("GPUKERNEL_CUDA_DRIVER"), fixed = TRUE)

skip_without_gpu <- function() testthat::skip_if(on_cpu(), "needs a GPU or the simulator")

skip_without_nvrtc <- function() {
  parts <- gpuToolchain()[c("libNVVM", "NVRTC", "nvJitLink", "headers"), ]
  testthat::skip_if_not(all(parts$found), "needs the CUDA toolkit")
}

is_repeated <- function() {
  getOption("gpukernel.backend") != "llvm" || nzchar(Sys.getenv("GPUKERNEL_CPU"))
}

# For what gives the same answer in each run of the suite, and is slow.
skip_if_repeated <- function() testthat::skip_if(is_repeated(), "another run has it")

test_arch <- function() {
  devices <- gpuDevices()
  devices$arch[devices$device == gpuStream()$device]
}

bump_kernel <- function() {
  compileGPUKernel(name = "bump", function(x) {
    i <- globalIndex()
    if (i <= length(x)) x[i] <- x[i] + 1
  })
}

# Evaluates `code` at the top level of a new R process, on this suite's device, and gives its value.
# Named values in `...` become global variables there, and `.env` are environment variables.
in_new_process <- function(code, ..., .env = character(), .attach = TRUE) {
  files <- c(script = tempfile(), input = tempfile(), output = tempfile())
  on.exit(unlink(files))
  saveRDS(list(...), files[["input"]])
  writeLines(deparse(bquote({
    if (.(.attach)) library(gpukernel)
    options(.(options("gpukernel.device", "gpukernel.backend", "gpukernel.cache")))
    list2env(readRDS(.(files[["input"]])), globalenv())
    saveRDS(.(substitute(code)), .(files[["output"]]))
  })), files[["script"]])
  withr::local_envvar(c(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "", .env))
  rscript <- file.path(R.home("bin"), "Rscript")
  log <- suppressWarnings(system2(rscript, files[["script"]], stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(log, "status"))) stop(paste(log, collapse = "\n"))
  readRDS(files[["output"]])
}

# Turns on an empty disk cache, for the processes that the test starts too, and gives its folder.
local_cache <- function(frame = parent.frame()) {
  root <- withr::local_tempdir(.local_envir = frame)
  withr::local_envvar(R_USER_CACHE_DIR = root, `_R_CHECK_PACKAGE_NAME_` = NA, .local_envir = frame)
  withr::local_options(gpukernel.cache = TRUE, .local_envir = frame)
  gpuCache()$path
}
