# Draws from R's own generator, for `random = "R"`.

# As `.map()`, but the rule is called in order.
map_in_turn <- function(n, rule, model) {
  if (.is_constant(n) && n >= 1L && n <= 8L) return(.map(n, rule))
  values <- .grow(empty(model), n)
  for (k in offsets_below(n)) values <- .set(values, k, rule(k))
  values
}

# `convert` gives a draw its type.
draws_from_r <- function(what, n, first, second = 0, convert = identity) {
  count <- number_of_draws(n)
  a <- recycler(.shaped(numbers(not_null(first))), count)
  b <- recycler(.shaped(numbers(not_null(second))), count)
  has_parameters <- length(a$x) > 0L & length(b$x) > 0L
  map_in_turn(count, model = convert(0), function(k) {
    drawn <- if (has_parameters) .draw(what, recycled(a, k), recycled(b, k)) else NA_real_
    .warn(is.na(drawn), "NAs produced")
    convert(drawn)
  })
}

method("runif", "R")
r_runif <- function(n, min = 0, max = 1) draws_from_r("runif", n, min, max)

method("rnorm", "R")
r_rnorm <- function(n, mean = 0, sd = 1) draws_from_r("rnorm", n, mean, sd)

method("rlnorm", "R")
r_rlnorm <- function(n, meanlog = 0, sdlog = 1) draws_from_r("rlnorm", n, meanlog, sdlog)

method("rexp", "R")
r_rexp <- function(n, rate = 1) draws_from_r("rexp", n, 1 / rate)

method("rweibull", "R")
r_rweibull <- function(n, shape, scale = 1) draws_from_r("rweibull", n, shape, scale)

method("rlogis", "R")
r_rlogis <- function(n, location = 0, scale = 1) draws_from_r("rlogis", n, location, scale)

method("rcauchy", "R")
r_rcauchy <- function(n, location = 0, scale = 1) draws_from_r("rcauchy", n, location, scale)

method("rgamma", "R")
r_rgamma <- function(n, shape, rate = 1, scale = 1 / rate) {
  check_rate_or_scale(!missing(rate) && !missing(scale), rate, scale)
  draws_from_r("rgamma", n, shape, scale)
}

method("rchisq", "R")
r_rchisq <- function(n, df, ncp) draws_from_r("rchisq", n, df)

method("rbeta", "R")
r_rbeta <- function(n, shape1, shape2, ncp) draws_from_r("rbeta", n, shape1, shape2)

method("rt", "R")
r_rt <- function(n, df, ncp) draws_from_r("rt", n, df)

method("rf", "R")
r_rf <- function(n, df1, df2, ncp) draws_from_r("rf", n, df1, df2)

method("rpois", "R")
r_rpois <- function(n, lambda) draws_from_r("rpois", n, lambda, convert = as.integer64)

method("rbinom", "R")
r_rbinom <- function(n, size, prob) draws_from_r("rbinom", n, size, prob, as.integer64)

method("rgeom", "R")
r_rgeom <- function(n, prob) draws_from_r("rgeom", n, prob, convert = as.integer64)

method("rnbinom", "R")
r_rnbinom <- function(n, size, prob, mu) {
  given <- prob_or_mu(missing(prob), missing(mu), prob, mu)
  if (missing(mu)) {
    draws_from_r("rnbinom", n, size, given, as.integer64)
  } else {
    draws_from_r("rnbinom_mu", n, size, given)
  }
}

# The arguments are those of `sample.int()`. Independent, equally likely offsets need no call of it.
offsets_from_r <- function(n, size, replace, prob, hashes) {
  force(n)
  is_direct <- is.null(prob) && is.na(hashes) && n == trunc(n) && (replace || size < 2L)
  if (!is.null(prob)) {
    for (weight in checked_weights(prob, size_of(n, "n"), size, replace)) .draw("weight", weight)
  }
  if (!is_direct) .draw("sample", n, size, replace, hashes)
  map_in_turn(size, model = as.integer64(0L), function(k) {
    .integral(if (is_direct) .draw("index", n) else .draw("sampled") - 1)
  })
}
