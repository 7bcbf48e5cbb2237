draws <- 2000

draw <- function(call, n = draws) {
  set.seed(1)
  in_kernel(eval(bquote(function(i) .(call))), i = seq_len(n))
}

# Draws from several sets of parameters at once, so that lanes take different paths. Put through
# their own distribution functions they are uniform; a count is spread over its step at random.
expect_distribution <- function(name, ..., discrete = FALSE) {
  sets <- data.frame(...)
  set <- rep(seq_len(nrow(sets)), draws)
  parameters <- as.list(sets[set, , drop = FALSE])
  named <- toString(paste(names(sets), "=", names(sets)))
  f <- eval(str2lang(sprintf("function(%s) r%s(1, %s)", toString(names(sets)), name, named)))
  # A double could not be stored where R gives an integer.
  out <- vector(typeof(do.call(f, as.list(sets[1, , drop = FALSE]))), length(set))
  set.seed(1)
  x <- do.call(in_kernel, c(list(f, .out = out), parameters))
  probability <- function(q) do.call(paste0("p", name), c(list(q), parameters))
  u <- probability(x)
  if (discrete) u <- runif(length(x), probability(x - 1), u)
  fit <- tapply(u, set, function(u) suppressWarnings(ks.test(u, "punif"))$p.value)
  expect_gt(min(fit), 1e-5, label = paste0("The worst fit of r", name, "()"))
}

test_that("draws by inversion follow their distributions", {
  expect_distribution("unif", min = -1, max = 3)
  expect_distribution("norm", mean = 1, sd = 2)
  expect_distribution("lnorm", meanlog = 1, sdlog = 2)
  expect_distribution("exp", rate = 3)
  expect_distribution("weibull", shape = 0.7, scale = 2)
  expect_distribution("logis", location = 1, scale = 2)
  expect_distribution("cauchy", location = 1, scale = 2)
  expect_distribution("geom", prob = c(0.4, 1e-4), discrete = TRUE)
})

test_that("draws built on the gamma distribution follow theirs", {
  expect_distribution("gamma", shape = c(0.05, 1, 2.5, 1e15), rate = 2)
  expect_distribution("chisq", df = 3)
  expect_distribution("beta", shape1 = c(0.1, 4), shape2 = c(0.6, 30))
  expect_distribution("t", df = c(0.5, 5, Inf))
  expect_distribution("f", df1 = c(1, 4), df2 = c(7, Inf))
})

test_that("counts follow their distributions on both sides of the change of method", {
  expect_distribution("pois", lambda = c(0.3, 29, 30, 1e9), discrete = TRUE)
  expect_distribution("binom", size = c(1, 50, 60, 1e9), prob = c(0.3, 0.9, 0.5, 0.7),
                      discrete = TRUE)
  expect_distribution("nbinom", size = c(0.5, 40), prob = 0.3, discrete = TRUE)
  expect_distribution("nbinom", size = 2, mu = 40, discrete = TRUE)
})

test_that("invalid and degenerate parameters give what they give in R", {
  suppressWarnings({
    expect_same_as_r(function(sd) rnorm(1, 2, sd), sd = c(-1, 0, Inf, NA))
    expect_same_as_r(function(high) runif(1, 2, high), high = c(1, 2, Inf, NA))
    expect_same_as_r(function(shape) rgamma(1, shape), shape = c(-1, 0, Inf, NA))
    expect_same_as_r(function(a) rbeta(1, a, 2), a = c(-1, 0, Inf, NA))
    expect_same_as_r(function(lambda) rpois(1, lambda), lambda = c(-1, 0, Inf, NA))
    expect_same_as_r(function(size, p) rbinom(1, size, p),
                     size = c(2.5, -1, 0, 5, 5, 5, 5), p = c(0.5, 0.5, 0.5, 0, 1, 2, NA))
  })
})

test_that("sample.int() draws each index as often as it should", {
  counts <- tabulate(draw(quote(sample.int(7, 1))), 8)
  expect_identical(c(sum(counts), counts[8]), c(as.integer(draws), 0L))
  expect_gt(chisq.test(counts[1:7])$p.value, 1e-5)

  weights <- c(0, 1, 3, 0)
  counts <- tabulate(in_kernel(function(i) sample.int(4, 1, prob = weights), i = 1:draws), 4)
  expect_identical(counts[c(1, 4)], c(0L, 0L))
  expect_gt(chisq.test(counts[2:3], p = c(0.25, 0.75))$p.value, 1e-5)
})

test_that("sample() draws an element, or an index if it is given one number", {
  index <- draw(quote(sample.int(3, 1)), 50)
  captured <- c(0.5, 7, -2)
  from <- function(f) {
    set.seed(1)
    in_kernel(f, rep(3L, 50))
  }
  expect_identical(from(function(n) sample(n, 1)), index)
  expect_identical(from(function(n) sample(0:(n - 1L), 1)), index - 1)
  expect_identical(from(function(n) sample(c(4, 5, 6), 1)), index + 3)
  expect_identical(from(function(n) sample(captured, 1, replace = TRUE)), captured[index])
  expect_identical(from(function(n) sample(c(FALSE, TRUE), 1, prob = c(0, 1))), rep(1, 50))
  expect_error(from(function(n) sample(captured)), "this has length 3")
})

test_that("counts and indices go past the range of an integer", {
  expect_distribution("pois", lambda = 1e12, discrete = TRUE)
  expect_distribution("binom", size = 1e13, prob = 0.6, discrete = TRUE)
  expect_distribution("geom", prob = 1e-14, discrete = TRUE)
  expect_distribution("nbinom", size = 3, prob = 1e-13, discrete = TRUE)
  # With only 52 bits, a third of these indices would be drawn twice as often as the rest.
  n <- 0.75 * 2^52
  k <- draw(bquote(sample.int(.(n), 1)))
  expect_gt(ks.test(k / n, "punif")$p.value, 1e-5)
  expect_gt(chisq.test(tabulate(k %% 3 + 1))$p.value, 1e-5)
})

test_that("a thread can draw several numbers at once", {
  expect_gt(ks.test(draw(quote(sum(rnorm(4)) / 2)), "pnorm")$p.value, 1e-5)
  expect_identical(unique(draw(quote(prod(sample.int(5))), 100)), 120)
})
