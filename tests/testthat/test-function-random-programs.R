# `Rscript tools/fuzz.R 0 SEED functions` shrinks a program that fails here, and `vectors` a kernel.
test_that("random array programs give R's values and failures, in each version", {
  for (seed in 1:12) {
    expect_null(check_array_program(random_array_program(seed)), label = sprintf("The fault of seed %d", seed))
  }
})

test_that("random vector expressions in a kernel give R's values", {
  for (seed in 1:12) {
    program <- random_array_program(seed, in_kernel = TRUE)
    expect_null(check_array_program(program), label = sprintf("The fault of seed %d", seed))
  }
})
