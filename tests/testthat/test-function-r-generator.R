# `random = "R"`: the numbers, and the seed that is left, are R's.

seeded <- function(f, ...) {
  withr::local_preserve_seed()
  set.seed(7)
  outcome <- observe(f(...))
  c(outcome, list(seed = get(".Random.seed", globalenv()), following = rnorm(1)))
}

expect_r_draws <- function(.f, ..., .tolerance = 0) {
  fast <- if (inherits(.f, "gpuFunction")) .f else compile_whole(.f, random = "R")
  want <- seeded(compiled_of(fast)$definition$fun, ...)
  got <- seeded(fast, ...)
  if (got$failed && !want$failed) stop(got$value)
  expect_no_difference(c(
    if (got$failed != want$failed) "It does not fail.",
    if (!want$failed) first_difference(got$value, want$value, .tolerance),
    said_difference(got, want),
    if (!identical(got[c("seed", "following")], want[c("seed", "following")])) "The seed differs."
  ))
  invisible(fast)
}

test_that("each generator gives R's numbers, with recycled, invalid and empty parameters", {
  fast <- expect_r_draws(function(n, a, b, p) {
    list(
      runif(n, -a, b), rnorm(n, a, b), rlnorm(n, a, b), rexp(n, a), rweibull(n, a, b),
      rlogis(n, a, b), rcauchy(n, a, b), rgamma(n, a, b), rgamma(n, scale = b, shape = a),
      rchisq(n, a), rbeta(n, a, b), rt(n, a), rf(n, a, b), rpois(n, a), rbinom(n, b, p),
      rgeom(n, p), rnbinom(n, a, p), rnbinom(n, a, mu = b)
    )
  }, 7, c(0.3, 2, 50), c(1, 400), c(0.2, 0.9))
  expect_r_draws(fast, 12, c(-1, NA, 0, Inf, NaN, 3), c(2, -1, 0, 5), c(0.5, 2, NA, 0, 1))
  expect_r_draws(fast, 3, numeric(), c(1, 2), numeric())
  expect_r_draws(fast, 0, c(1, 2), c(1, 2), c(0.1, 0.2))
  expect_r_draws(fast, 1, c(1, 2), c(1, 2), c(0.1, 0.2))
  expect_r_draws(function(x) list(rnorm(x), runif(1), rnorm(3, x), rpois(2, 1e10)), c(a = 5, b = 6))
})

test_that("every form of sample() gives R's sample", {
  fast <- expect_r_draws(function(x, size, replace, p) {
    list(sample(x), sample(x, size, replace), sample(x, size, replace, p), sample(x, 1, prob = p))
  }, c(a = 4, b = 5, c = 6, d = 7), 3, FALSE, c(1, 3, 3, 2))
  expect_r_draws(fast, c(a = 4, b = 5, c = 6, d = 7), 9, TRUE, c(1, 0, 3, 2))
  expect_r_draws(fast, setNames(sqrt(1:300), 1:300), 1, TRUE, 300:1 + 0.5)
  counts <- expect_r_draws(function(n, size) {
    list(sample(n, 1), sample.int(n, size), sample(n, size, TRUE))
  }, 10, 4)
  for (n in c(4.5, 2e7, 1e12)) expect_r_draws(counts, n, 4)
  expect_r_draws(counts, 10, 0)
  expect_r_draws(function(n) sample.int(n, 5, useHash = TRUE), 20)
  expect_r_draws(function(x) rank(x, ties.method = "random"), c(2, NA, 2, 1, 2, 2, NA, 1))
})

test_that("loops and apply calls draw in R's order, and say why they are serial", {
  f <- function(n, m) {
    y <- numeric(n)
    for (i in seq_len(n)) y[i] <- rnorm(1)
    list(
      y, sapply(seq_len(n), function(i) runif(1)), replicate(n, rnorm(n)),
      lapply(seq_len(n), function(i) rexp(rpois(1, 2))), apply(m, 1, sample),
      lapply(1:2, function(i) list(a = runif(i))), tapply(m[, 1], m[, 2] > 7, sample, size = 1),
      mapply(rnorm, 1:3, m[1:3, 1]), exp(m)[1] > 0
    )
  }
  fast <- expect_r_draws(f, 5, matrix(2:11 + 0, 5))
  found <- explain(fast, 5, matrix(2:11 + 0, 5))
  serial <- found$serial$code[grepl("R's own generator", found$serial$reason)]
  for (start in c("for (", "sapply(", "replicate(")) expect_true(any(startsWith(serial, start)))
  expect_gt(nrow(found$kernels), 0L)
})

test_that("draws are not removed, shared, hoisted or forced early", {
  expect_r_draws(function(n, x) {
    rnorm(n)
    unused <- sapply(x, function(v) runif(1))
    late <- function(z, n) {
      total <- 0
      for (i in seq_len(n)) total <- total + runif(1) * z
      total
    }
    list(
      length(runif(n)), runif(1) - runif(1), late(rnorm(1), n), late(rnorm(1), n - n),
      sapply(x, function(v, z) runif(1) - z, rnorm(1)), sapply(x, function(v, z) v * z, rexp(1)),
      ifelse(x > 9, rnorm(n), runif(n)), ifelse(x > 2, rnorm(n), runif(n))
    )
  }, 3, c(1, 2, 3))
})

test_that("arguments that draw are evaluated in R's order, or the call is refused", {
  expect_r_draws(function(n) {
    list(rnorm(n, runif(n), rexp(n)), cbind(runif(n), b = rnorm(n)), outer(runif(n), runif(2)))
  }, 3)
  reordered <- list(
    function(n) rnorm(n, sd = runif(1), mean = runif(1)),
    function(n, x = runif(n)) findInterval(x, sort(runif(n)))
  )
  for (f in reordered) {
    expect_error(compile_whole(f, random = "R")(3), "in another order", class = "gpukernel_error")
  }
})

test_that("a rerun draws the same numbers, and an error leaves the seed as R does", {
  f <- function(x) {
    k <- sample(3:5)
    z <- rnorm(2 * min(k)) + x
    if (x[1] > 5) stop("too large")
    c(z, runif(1))
  }
  fast <- expect_r_draws(f, c(1, 2))
  expect_r_draws(fast, c(6, 2))
  local_box_muller()
  expect_error(compile_whole(f, random = "R")(c(1, 2)), "cannot take back its draws")
  mixed <- gpuFunction(f, random = "R")
  expect_identical(seeded(function() suppressMessages(mixed(c(1, 2)))), seeded(f, c(1, 2)))
})

test_that("each kind of generator is followed", {
  f <- function(n) c(rnorm(n), rgamma(1, 2), sample(9, 1), sample(4))
  fast <- compile_whole(f, random = "R")
  withr::local_preserve_seed()
  withr::defer(RNGkind("default", "default", "default"))
  kinds <- list(
    c("L'Ecuyer-CMRG", "Box-Muller", "Rejection"),
    c("Knuth-TAOCP-2002", "Ahrens-Dieter", "Rounding"),
    c("Wichmann-Hill", "Kinderman-Ramage", "Rejection")
  )
  for (kind in kinds) {
    suppressWarnings(RNGkind(kind[1], kind[2], kind[3]))
    expect_r_draws(fast, 4)
  }
})

test_that("the choice is checked and saved", {
  expect_error(gpuFunction(function() 1, random = "r"), "`random`", class = "gpukernel_error")
  fast <- compile_whole(function(n) runif(n), random = "R")
  expect_r_draws(unserialize(serialize(fast, NULL)), 3)
})
