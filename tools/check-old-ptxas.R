# Has the ptxas of older CUDA releases, and of the current one, assemble a kernel of every kind at
# full optimisation. A driver holds the same assembler, and a crash there would end R.
#   sh tools/with-ptxsim.sh Rscript tools/check-old-ptxas.R     after sh tools/setup.sh

library(gpukernel)
options(gpukernel.cache = FALSE)
options(gpukernel.device = "cuda")

old_toolkits <- file.path("build/cuda-old", c("12.0", "12.2", "12.4"), "nvidia/cuda_nvcc")
toolkits <- c(normalizePath(old_toolkits, mustWork = TRUE), system("sh tools/find-cuda.sh", TRUE))

# Only their code matters, so the samples may race.
kernel <- function(f, x = as.numeric(1:256)) {
  function() .gpu(compileGPUKernel(f), x, gridDim = 2, blockDim = 128, check = FALSE)
}
whole <- function(f, ...) function() gpuFunction(f, strict = TRUE)(...)
graph <- function(algorithm, ...) {
  edges <- data.frame(from = c(1:5, 1), to = c(2:6, 3), weight = 1:6)
  function() algorithm(asDeviceGraph(edges), ...)
}
x <- sin(1:2000)

# It has an unrolled loop, and a local array that is too large for the stack.
loops <- function(x) {
  own <- numeric(4000)
  high <- 0
  for (k in seq_along(x)) high <- max(high, x[k] / globalIndex())
  for (k in seq_along(x)) own[k * threadIdx$x %% 9L + 1L] <- high
  x[globalIndex()] <- own[blockIdx$x + 1L] + runif(1)
}

samples <- list(
  plain = kernel(function(x) x[globalIndex()] <- exp(x[globalIndex()]) %% 3),
  loops = kernel(loops),
  barriers = kernel(function(x) {
    cache <- sharedArray(blockDim$x)
    cache[threadIdx$x + 1] <- x[globalIndex()]
    for (k in seq_len(x[1])) syncThreads()
    if (syncThreadsOr(cache[1] > 0)) x[globalIndex()] <- syncThreadsCount(TRUE) + cache[2]
  }),
  `block sums` = kernel(function(x) {
    x[globalIndex()] <- blockCumsum(x[globalIndex()]) / blockSum(x[globalIndex()])
  }),
  warps = kernel(function(x) {
    own <- x[globalIndex()]
    if (own > 0) syncWarp()
    x[globalIndex()] <- if (warpAny(own > 9)) shuffleXor(own, 1L) else warpMax(own)
  }),
  atomics = kernel(x = integer(4), function(x) {
    atomicMax(x[1], threadIdx$x)
    threadFence()
    if (atomicAdd(x[2], 1L) == 255L) atomicExch(x[3], atomicCAS(x[4], 0L, x[1]))
  }),
  `reductions and scans` = whole(function(x) cumsum(x[x > 0]) / sum(x), x),
  segments = whole(function(m) apply(m, 2, function(v) max(v) - mean(v)), matrix(x, 200)),
  histograms = whole(function(bin) tabulate(bin, 7), 1:2000 %% 7L + 1L),
  sorting = whole(function(x) c(sort(x), order(as.integer(9 * x)), sort(x[1:100])), x),
  products = whole(function(m) crossprod(m) %*% t(m), matrix(x, 40)),
  worklists = function() {
    halve <- function() for (i in forAll(worklist())) if (i > 1L) wlPush(i %/% 2L)
    iterate(halve(), 1:9)
  },
  locks = function() {
    add <- function(totals, locks, claims) {
      for (i in forAll(worklist())) {
        exclusive(claims, 1L, totals[1] <- totals[1] + i, orElse = retry(i))
        atomic(locks, 1L, totals[2] <- totals[2] + 1L)
      }
    }
    iterate(add(gpuArray(integer(2)), lockArray(1), lockArray(1)), 1:3)
  },
  graphBFS = graph(graphBFS, 1),
  graphDistances = graph(graphDistances, 1),
  graphComponents = graph(graphComponents),
  graphPageRank = graph(graphPageRank),
  graphTriangles = graph(graphTriangles),
  graphSpanningForest = graph(graphSpanningForest),
  graphIndependentSet = graph(graphIndependentSet)
)

# The files of the modules that the simulator loads for a sample.
modules_of <- function(sample) {
  folder <- tempfile()
  dir.create(folder)
  Sys.setenv(PTXSIM_SAVE = folder)
  sample()
  list.files(folder, full.names = TRUE)
}

assembles <- function(module, toolkit) {
  ptxas <- file.path(toolkit, "bin", "ptxas")
  if (system2(ptxas, shQuote(c("-O3", "-arch=sm_90", "-o", nullfile(), module))) == 0L) {
    return(TRUE)
  }
  dir.create("build/logs/ptxas", showWarnings = FALSE, recursive = TRUE)
  file.copy(module, "build/logs/ptxas")
  cat(sprintf("%s fails on build/logs/ptxas/%s\n", ptxas, basename(module)))
  FALSE
}

# Every release reads what the oldest libNVVM writes. It has no cuBLAS, so our own kernels multiply.
Sys.setenv(CUDA_HOME = toolkits[1])
passed <- logical()
for (backend in c("llvm", "nvvm")) {
  options(gpukernel.backend = backend)
  for (name in names(samples)) {
    modules <- modules_of(samples[[name]])
    results <- outer(modules, toolkits, function(...) as.logical(mapply(assembles, ...)))
    passed <- c(passed, length(modules) > 0L && all(results))
    cat(sprintf("%s, %s: %d modules, %d failures\n", name, backend, length(modules), sum(!results)))
  }
}
cat(sprintf("%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = as.integer(!all(passed)))
