# Launches a correct kernel. On the CPU the checker must also find nothing, and give the same.
cooperate <- function(f, ..., .types = NULL, .any_order = FALSE) {
  kernel <- if (is.null(.types)) compileGPUKernel(f) else compileGPUKernel(f, .types)
  got <- .gpu(kernel, ...)
  if (on_cpu()) {
    checked <- suppressWarnings(.gpu(kernel, ..., check = TRUE))
    if (!.any_order) testthat::expect_identical(checked, got)
  }
  got
}

# With GPUKERNEL_TEST_CHECK set, the whole suite runs under the checker.
if (nzchar(Sys.getenv("GPUKERNEL_TEST_CHECK"))) {
  .gpu <- function(.kernel, ..., check = TRUE) gpukernel::.gpu(.kernel, ..., check = check)
}

block_volume <- function() blockDim$x * blockDim$y * blockDim$z
place_in_block <- function() {
  threadIdx$x + blockDim$x * (threadIdx$y + blockDim$y * threadIdx$z) + 1L
}
add_up <- function(x) {
  total <- 0
  for (k in seq_along(x)) total <- total + x[k]
  total
}

# One thread, one warp, a part of a warp, rows that warps span, and the largest.
block_shapes <- list(1, 32, 70, c(5, 3, 4), c(32, 4, 8))

# What R gives for `f` applied to the elements of each run of `size`, leaving out those not `live`.
by_runs <- function(x, size, f, live = TRUE, block = length(x)) {
  k <- seq_along(x) - 1L
  run <- paste(k %/% block, k %% block %/% size)
  live <- rep_len(live, length(x))
  split(x[live], run[live]) <- lapply(split(x[live], run[live]), f)
  x
}

# A launch of `f`, whose first argument is an array of 128 doubles, fails.
expect_stuck <- function(f, pattern, ...) {
  expect_fails(.gpu(compileGPUKernel(f), numeric(128), ...), pattern)
}
