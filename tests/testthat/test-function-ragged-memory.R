# Iterations whose arrays differ greatly in length take memory in proportion to their total.

# The value of `f`, and the most memory that its device held. A simulated GPU has `cap` bytes.
with_peak <- function(f, ..., cap = Inf) {
  in_new_process(f = f, arguments = list(...), cap = cap, {
    options(gpukernel.cache = FALSE)
    if (is.finite(cap)) {
      dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
      gpuArray(1)
      .C("ptxsim_cap_memory", cap)
    }
    value <- do.call(gpuFunction(f, strict = TRUE), arguments)
    list(value = value, peak = max(gpuMemory()$peak))
  })
}

is_simulated <- !on_cpu() && grepl("ptxsim", Sys.getenv("GPUKERNEL_CUDA_DRIVER"))

set.seed(1)
group <- sample(c(rep(1L, 1e4), rep(2:1001, 20)))
x <- rnorm(length(group))
running <- function(x, group) ave(x, group, FUN = cumsum)

test_that("a long first group does not set the room for all the others", {
  got <- with_peak(running, x, group)
  expect_equal(got$value, running(x, group))
  expect_lt(got$peak, 5e7) # That length for each group would be 8e7.
})

test_that("a workspace shrinks to the memory that is free", {
  skip_if_not(is_simulated)
  expect_equal(with_peak(running, x, group, cap = 6e6)$value, running(x, group))
})

test_that("a call does not fail for room that only a wrong assumption needs", {
  skip_if_not(is_simulated)
  sizes <- rep(c(4000L, 1L), c(40, 460))
  f <- function(sizes) lapply(sizes, function(size) seq_len(size) / 2)
  expect_identical(with_peak(f, sizes, cap = 8e6)$value, f(sizes))
})

test_that("measuring the first of many long results leaves the draws as they are", {
  f <- compile_whole(function(n, size) lapply(seq_len(n), function(k) runif(size + (k > n))))
  drawn <- function(n) withr::with_seed(1, f(n, 2^14))
  expect_identical(drawn(65L)[1:3], drawn(3L))
})

test_that("a GPU finds the room for the longest group in two launches", {
  skip_if(on_cpu())
  sizes <- round(1.5^(1:20))
  f <- function(x, sizes) vapply(sizes, function(size) sum(cumsum(x[seq_len(size)])^2), 0)
  fast <- expect_function(f, x, sizes)
  steps <- as.data.frame(withr::with_options(
    list(gpukernel.version = "inner"), gpuProfile(fast(x, sizes))
  ))
  expect_lte(max(table(steps$name[steps$kind == "launch"])), 2)
})
