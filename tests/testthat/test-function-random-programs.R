# `Rscript tools/fuzz.R 0 SEED functions` shrinks a program that fails here, and `vectors` a kernel.
expect_programs <- function(seeds, in_kernel) {
  for (seed in seeds) {
    problem <- check_array_program(random_array_program(seed, in_kernel))
    expect_null(problem, label = sprintf("The fault of seed %d", seed))
  }
}

test_that("random array programs give R's values and failures, in each version", {
  expect_programs(if (on_cpu()) 1:25 else 1:10, in_kernel = FALSE)
})

test_that("random vector expressions in a kernel give R's values", {
  expect_programs(1:25, in_kernel = TRUE)
})
