# An answer depends on the code, the arguments and the seed, and never on earlier calls.

usual <- list(c(3, 1, 2, 5), c(0.5, 7, 2, 2, 4, 1))
odd <- list(
  c(1, NA, 3, 4), numeric(), 2, c(-1, -2), c(NaN, Inf), c(2L, 1L), c(TRUE, NA), c(a = 1, b = 2),
  c(1e308, 1e308), "text"
)
exact <- list(
  function(x) max(as.integer(x[x > 1 & x < 9])),
  function(x) sapply(x, function(v) unname(x)[x == v + 1]),
  function(x) t(apply(matrix(x, 2), 1, sort)),
  function(x) sum(sapply(1:2, function(j) x[which(x == j)])),
  function(x) if (length(x) > 1) x[-1] / x[-length(x)] else NA,
  function(x) {
    best <- 0L
    for (v in x) if (v > best) best <- v
    c(best, sqrt(x))
  }
)
random <- list(
  function(x) mean(x) + rnorm(1),
  function(x) c(sum(x, runif(2)), max(x), rexp(1)),
  function(x) sapply(x, function(v) if (is.na(v)) 0 else v + runif(1)) + runif(1)
)

seeded <- function(f) {
  function(x) withr::with_seed(7, list(f(x), runif(1)))
}

test_that("each of a sequence of odd and usual inputs gets a fresh compile's answer, and R's", {
  functions <- c(exact, random)
  for (k in seq_along(functions)) {
    withr::local_seed(k)
    f <- functions[[k]]
    fast <- compile_whole(f)
    inputs <- c(usual[1], sample(odd, if (on_cpu()) 3 else 1), usual[2], sample(odd, 1), usual[1])
    for (x in inputs) {
      differences <- outcome_difference(seeded(fast), seeded(compile_whole(f)), list(x), 0)
      if (k <= length(exact)) {
        may_refuse <- !list(x) %in% usual
        differences <- c(differences, outcome_difference(fast, f, list(x), may_refuse = may_refuse))
      }
      expect_no_difference(sprintf("%s of %s: %s", deparse1(f), deparse1(x), differences))
    }
  }
})

test_that("sums of very large and very small numbers are the same after an NA", {
  fast <- compile_whole(function(x) c(sum(x), mean(x), sd(x)))
  inputs <- list(
    rep(0x1.b6ffd97d5131ap+962, 3), c(1e300, 1e280, 1, -1e300, -1e280), c(-1, 1) / 7e161
  )
  before <- lapply(inputs, function(x) compile_whole(compiled_of(fast)$definition$fun)(x))
  fast(c(1, NA))
  expect_identical(lapply(inputs, fast), before)
  expect_identical(before[[1]][2:3], c(inputs[[1]][1], 0))
})

test_that("a failed guess repeats no output and no warning", {
  fast <- compile_whole(function(x) {
    cat("start\n")
    warning("early")
    message(length(x))
    mean(x) + max(x[x > 1])
  })
  for (x in list(c(1, 2), c(1, NA), c(0, 0), c(1, 2))) {
    expect_function(fast, x, .counts_warnings = TRUE)
  }
})
