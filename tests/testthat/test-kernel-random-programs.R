# `Rscript tools/fuzz.R 0 SEED` shrinks a program that fails here.
test_that("random programs give R's values, warnings and failures", {
  for (seed in 1:100) {
    expect_null(check_program(random_program(seed)), label = sprintf("The fault of seed %d", seed))
  }
})
