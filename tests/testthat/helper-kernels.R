# One suite serves every device: the environment picks it, and R supplies each right answer.
options(
  gpukernel.device = Sys.getenv("GPUKERNEL_TEST_DEVICE", "cpu"),
  gpukernel.backend = Sys.getenv("GPUKERNEL_TEST_BACKEND", "llvm")
)

# No test touches the user's disk cache, nor does any process that a test starts. To try the suite
# on code from the disk, run it twice with a folder in GPUKERNEL_TEST_CACHE.
Sys.setenv(R_USER_CACHE_DIR = Sys.getenv("GPUKERNEL_TEST_CACHE", tempfile("cache")))
options(gpukernel.cache = nzchar(Sys.getenv("GPUKERNEL_TEST_CACHE")))

on_cpu <- function() getOption("gpukernel.device") == "cpu"

# A kernel that calls the scalar function `f` on an element of each of `count` vectors.
map_kernel <- function(f, count, ...) {
  inputs <- paste0("v", seq_len(count))
  code <- sprintf(
    "function(out, %s) { i <- globalIndex(); if (i <= length(out)) out[i] <- f(%s) }",
    toString(inputs), toString(paste0(inputs, "[i]"))
  )
  compileGPUKernel(eval(str2lang(code)), ...)
}

# Runs `.f` in a thread for each element of the vectors in `...`, which are recycled.
in_kernel <- function(.f, ..., .out = numeric(max(lengths(list(...))))) {
  vectors <- lapply(unname(list(...)), rep_len, length(.out))
  .gpu(map_kernel(.f, length(vectors)), .args = c(list(.out), vectors), threads = length(.out))
}

# Of the same type, missing in the same places, and within `tolerance` of each element's own size
# (`floor` at least). With no tolerance the sign of zero counts too.
expect_close <- function(got, want, tolerance = 0, floor = 0) {
  close <- got == want
  if (is.double(want) && tolerance == 0) close <- close & 1 / got == 1 / want
  if (tolerance > 0) {
    close <- close | (is.finite(want) & abs(got - want) <= tolerance * pmax(abs(want), floor))
  }
  wrong <- which(is.na(got) != is.na(want) | (!is.na(want) & !close))
  testthat::expect(
    typeof(got) == typeof(want) && length(got) == length(want) && length(wrong) == 0L,
    sprintf(
      "%d of %d wrong (%s against R's %s). Element %d is %s; R gives %s.",
      length(wrong), length(want), typeof(got), typeof(want), wrong[1L],
      format(got[wrong[1L]], digits = 17), format(want[wrong[1L]], digits = 17)
    )
  )
}

expect_same_as_r <- function(.f, ..., tolerance = 0, floor = 0) {
  want <- suppressWarnings(do.call(mapply, c(list(.f), unname(list(...)))))
  got <- suppressWarnings(in_kernel(.f, ..., .out = vector(typeof(want), length(want))))
  expect_close(got, want, tolerance, floor)
}

edge_doubles <- c(0, -0, 1, -1, 0.5, -0.5, 2.5, -2.5, 3, -7, 1e-300, 1e300, Inf, -Inf, NaN, NA)
edge_integers <- c(0L, 1L, -1L, 2L, -7L, 46341L, .Machine$integer.max, -.Machine$integer.max, NA)
