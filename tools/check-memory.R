# Fails unless ten thousand compiles, a million launches, and their like for whole functions and
# worklists, leave the process's memory flat.
#   Rscript tools/check-memory.R [SHARE]     the share of that work to do; the default is 1
# The environment picks the device, as it does for the tests. Needs Linux.

library(gpukernel)
options(gpukernel.cache = FALSE)
for (file in Sys.glob("tests/testthat/helper-*.R")) source(file)
share <- as.numeric(c(commandArgs(trailingOnly = TRUE), 1)[1L])

# Machine code has mappings of its own, so they are counted as well.
usage <- function() {
  gc()
  gpuMemory(release = TRUE)
  resident <- grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)
  maps <- readLines("/proc/self/maps")
  c(bytes = 1024 * as.numeric(gsub("\\D", "", resident)), maps = length(maps))
}

# The first fifth is left out, since caches and heaps fill in it. A kernel keeps 16 programs.
is_flat <- function(what, count, step) {
  count <- max(10, ceiling(count * share / 10))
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

# Its arrays are large enough to come from the pool, and it fails with some of them in hand.
summarise <- gpuFunction(function(x, by, limit) {
  sorted <- sort(x * by)
  if (by > limit) stop("too large: ", by)
  list(least = sorted[1:3], above = x[x > 0.5], counts = table(x > 0.5))
})
axpy <- gpuFunction(function(a, x) a * x + 1)
numbers <- runif(if (on_simulator()) 100 else 1e4)

graph <- asDeviceGraph(cbind(1:20, 2:21))
count_down <- function() for (k in forAll(worklist())) if (k > 1L) wlPush(k - 1L)
mark <- function(seen) for (k in forAll(worklist())) seen[k] <- 1
fails <- function(code) stopifnot(inherits(tryCatch(code, error = identity), "gpukernel_error"))

flat <- c(
  is_flat("compiles", 1e4, function(k) {
    f <- eval(bquote(function(x) x[1] <- .(k)))
    stopifnot(.gpu(compileGPUKernel(f), 0, blockDim = 1) == k)
  }),
  is_flat("launches", 1e6, function(k) .gpu(bump, numeric(4), k, blockDim = 4)),
  is_flat("launches on a stream", 1e6, function(k) {
    .gpu(bump, resident, k, blockDim = 4, stream = stream)
  }),
  is_flat("failed launches", 1e4, function(k) fails(.gpu(bump, 0, k, blockDim = 4))),
  is_flat("compiles of functions", 2e3, function(k) {
    f <- eval(bquote(function(x) sum(x * .(k))))
    stopifnot(gpuFunction(f)(rep(1, 1000)) == 1000 * k)
  }),
  is_flat("small calls", 1e6, function(k) axpy(k, c(1, 2))),
  is_flat("calls", 2e4, function(k) summarise(numbers, k, Inf)),
  is_flat("failed calls", 1e4, function(k) fails(summarise(numbers, k, 0))),
  is_flat("operations on gpuArrays", 1e5, function(k) sum(sqrt(resident) + k)),
  is_flat("compiles of worklist programs", 2e3, function(k) {
    step <- eval(bquote(function(x) for (i in forAll(worklist())) x[i] <- .(k)))
    iterate(step(resident), initial = 1L)
    stopifnot(resident[1] == k)
  }),
  is_flat("worklist programs", 5e4, function(k) iterate(count_down(), initial = 1:4)),
  is_flat("failed worklist runs", 1e4, function(k) fails(iterate(mark(resident), initial = 5L))),
  is_flat("graph algorithms", 1e4, function(k) graphBFS(graph, 1)),
  is_flat("new graphs", 1e4, function(k) graphComponents(cbind(1:20, 2:21)))
)
cat(sprintf("%d passed, %d failed\n", sum(flat), sum(!flat)))
quit(status = as.integer(!all(flat)))
