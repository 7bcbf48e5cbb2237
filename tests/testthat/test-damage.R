# Text and saved objects that the package reads itself, damaged at random. GPUKERNEL_FUZZ_ROUNDS and
# GPUKERNEL_FUZZ_SEED make a longer run or another one.

rounds <- as.integer(Sys.getenv("GPUKERNEL_FUZZ_ROUNDS", "60"))

fuzz <- function(attempt) {
  skip_if_repeated()
  seeds <- as.integer(Sys.getenv("GPUKERNEL_FUZZ_SEED", "0")) + seq_len(rounds)
  expect_no_faults(lapply(seeds, function(seed) {
    sprintf("seed %d: %s", seed, withr::with_seed(seed, attempt()))
  }))
}

pick <- function(x) x[[sample.int(length(x), 1L)]]

damage_text <- function(text) {
  tokens <- regmatches(text, gregexpr("[\\w.%@$]+|\\s+|.", text, perl = TRUE))[[1L]]
  at <- sample.int(length(tokens), 1L)
  hostile <- c("(", ")", "[", "]", ",", "{", "}", "\"", "/*", "-1", strrep("9", 30), "\u00e9", "")
  tokens <- switch(sample.int(5L, 1L),
    tokens[seq_len(at)],
    tokens[-(at + 0:sample.int(12L, 1L))],
    append(tokens, tokens[at:min(at + 12L, length(tokens))], at),
    replace(tokens, at, pick(tokens)),
    replace(tokens, at, pick(hostile))
  )
  paste(tokens, collapse = "")
}

# Replaces, drops or shortens one part, at any depth.
damage_object <- function(x, depth = 0L) {
  has_parts <- (is.environment(x) || typeof(x) == "list") && length(names(x)) > 0L
  if (!has_parts || (depth > 0L && runif(1) < 0.2)) {
    return(if (is.atomic(x) && runif(1) < 0.3) x[-1L] else pick(oddities))
  }
  class <- oldClass(x)
  oldClass(x) <- NULL
  name <- pick(sort(names(x)))
  part <- list(damage_object(x[[name]], depth + 1L))
  if (is.environment(x)) assign(name, part[[1L]], x) else x[name] <- part
  oldClass(x) <- class
  x
}

summing <- compileGPUKernel(types = list(DoublePtrType, Int32Type), function(x, n) {
  for (k in seq_len(n)) atomicAdd(x[1], max(x[k], 0) %% 3)
})

test_that("damaged LLVM IR is refused or translated, and then stays as it is", {
  ir <- as.vector(as.character(summing$module))
  fuzz(function() {
    fault_of({
      fixed <- fixPTXCodeForNVVM(damage_text(ir))
      again <- tryCatch(fixPTXCodeForNVVM(fixed), gpukernel_error = conditionMessage)
      if (!identical(again, fixed)) stop("A second pass gave: ", again)
    })
  })
})

test_that("damaged PTX signatures are refused or read", {
  ptx <- "
    .version 7.0
    .global .align 4 .u32 counter;
    .visible .entry _Z3putPfi(.param .u64 a, .param .u32 b) { ret; }
    .visible .entry plain(.param .align 8 .b8 s[16], .param .f64 d, .param .u64 .ptr .global p) {}"
  fuzz(function() {
    fault_of({
      loaded <- loadGPUModule(damage_text(damage_text(ptx)))
      print(loaded)
      print(cudaKernel(loaded, "plain", c("pair", "double", damage_text("const unsigned int*"))))
    })
  })
})

test_that("damaged CUBINs are refused or read", {
  skip_without_nvrtc()
  cubin <- generateCUBIN(compileCUDA("__global__ void put(float* x, int n) { *x = n; }"))
  # The header and the tables of sections are at the two ends.
  weights <- 1 + 20 * (seq_along(cubin) <= 64) + 5 * (rev(seq_along(cubin)) <= 1024)
  fuzz(function() {
    cubin[sample(length(cubin), 4L, prob = weights)] <- as.raw(sample(0:255, 4L))
    fault_of(print(loadGPUModule(cubin)))
  })
})

test_that("damaged saved objects work or give an error, and never crash", {
  uses <- list(
    kernel = function(x) .gpu(x, 1, blockDim = 1),
    module = function(x) .gpu(loadGPUModule(x)$first, 1, blockDim = 1),
    module = function(x) as.character(x),
    array = function(x) list(x[], x[2], gpuArray(x), .gpu(bump, x, blockDim = 1)),
    stream = function(x) gpuSynchronize(gpuEvent(x)),
    program = function(x) generatePTX(x),
    loaded = function(x) .gpu(x$put, 0L, blockDim = 1)
  )
  bump <- bump_kernel()
  fuzz(function() {
    k <- sample.int(length(uses), 1L)
    saved <- readRDS(test_path("fixtures", "saved-1.rds"))[[names(uses)[k]]]
    condition <- condition_of(uses[[k]](damage_object(saved)))
    if (!is.null(condition) && says(condition, "Internal error")) conditionMessage(condition)
  })
})
