# Random vectors in whole functions. The seeds are fixed, and the bounds are five standard errors.

test_that("draws follow the seed, and recycle their parameters", {
  fast <- compile_whole(function(n) rnorm(n, c(0, 100), 0.1))
  set.seed(1)
  first <- fast(4000)
  expect_false(identical(fast(4000), first))
  set.seed(1)
  expect_identical(fast(4000), first)
  expect_lt(max(abs(rowMeans(matrix(first, 2)) - c(0, 100))), 5 * 0.1 / sqrt(2000))
  expect_identical(fast(0), numeric())
})

test_that("samples have the right elements, names and weights", {
  set.seed(2)
  found <- compile_whole(function(x, f) {
    list(
      shuffled = sample(x),
      levels = sample(f),
      count = sample(6),
      weighted = sample(3, 4000, TRUE, c(1, 0, 3)),
      ranks = rank(rep(1, 30), ties.method = "random")
    )
  })(function_data$xn, function_data$f)
  expect_identical(found$shuffled[names(function_data$xn)], function_data$xn)
  expect_identical(sort(found$levels), sort(function_data$f))
  expect_identical(sort(found$count), 1:6)
  expect_true(setequal(found$ranks, 1:30) && is.unsorted(found$ranks))
  expect_false(2L %in% found$weighted)
  expect_lt(abs(mean(found$weighted == 3L) - 0.75), 5 * sqrt(0.75 * 0.25 / 4000))
  expect_function_error(function(x) sample(x, 5), 1:3, .message = "larger than the population")
})

test_that("each round has draws of its own, whatever its result", {
  set.seed(3)
  found <- compile_whole(function(n) {
    list(replicate(n, runif(3)), lapply(seq_len(n), function(i) runif(i)),
         replicate(n, list(a = runif(1), b = runif(2)), simplify = FALSE))
  })(10)
  expect_identical(lengths(found[[2L]]), 1:10)
  expect_length(unique(unlist(found)), 30 + 55 + 30)
})
