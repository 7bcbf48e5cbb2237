# `Rscript tools/fuzz.R 0 SEED FAMILY` shrinks a program that fails here. The families of the tests
# below are functions, vectors and mixed.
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

test_that("random programs with unknown calls give R's values, output and effects, in R's order", {
  seeds <- if (on_cpu()) 1:25 else 1:8
  has_region <- vapply(seeds, function(seed) {
    program <- random_mixed_program(seed)
    fast <- compile_mixed(program)
    expect_null(check_mixed_program(program, fast), label = sprintf("The fault of seed %d", seed))
    compiles_region(program, fast)
  }, NA)
  # Otherwise this would compare R with itself.
  expect_gte(mean(has_region), 0.5)
})
