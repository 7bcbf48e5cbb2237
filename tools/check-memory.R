# Fails unless ten thousand compiles and a million launches leave the process's memory flat.
#   Rscript tools/check-memory.R [SHARE]     the share of that work to do; the default is 1
# The environment picks the device, as it does for the tests. Needs Linux.

library(gpukernel)
source("tests/testthat/helper-kernels.R")
share <- as.numeric(c(commandArgs(trailingOnly = TRUE), 1)[1L])

# Machine code has mappings of its own, so they are counted as well.
usage <- function() {
  gc()
  gpuMemory(release = TRUE)
  resident <- grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)
  maps <- readLines("/proc/self/maps")
  c(bytes = 1024 * as.numeric(gsub("\\D", "", resident)), maps = length(maps))
}

# The first fifth is left out, since caches and heaps fill in it.
is_flat <- function(what, count, step) {
  count <- ceiling(count * share / 10)
  used <- sapply(0:9, function(part) {
    for (k in part * count + seq_len(count)) step(k)
    usage()
  })
  growth <- used[, 10L] - used[, 2L]
  cat(sprintf(
    "%.0f %s: %s MiB; %+d mappings\n",
    10 * count, what, paste(round(used["bytes", ] / 2^20), collapse = " "), growth[["maps"]]
  ))
  growth[["bytes"]] < 2^23 && growth[["maps"]] < 16
}

bump <- compileGPUKernel(function(x, by) x[globalIndex()] <- x[globalIndex()] + by)
resident <- gpuArray(numeric(4))
stream <- gpuStream()

flat <- c(
  is_flat("compiles", 1e4, function(k) {
    f <- eval(bquote(function(x) x[1] <- .(k)))
    stopifnot(.gpu(compileGPUKernel(f), 0, blockDim = 1) == k)
  }),
  is_flat("launches", 1e6, function(k) .gpu(bump, numeric(4), k, blockDim = 4)),
  is_flat("launches on a stream", 1e6, function(k) {
    .gpu(bump, resident, k, blockDim = 4, stream = stream)
  }),
  is_flat("failed launches", 1e4, function(k) try(.gpu(bump, 0, k, blockDim = 4), silent = TRUE))
)
cat(sprintf("%d passed, %d failed\n", sum(flat), sum(!flat)))
quit(status = as.integer(!all(flat)))
