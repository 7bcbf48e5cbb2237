# The Poisson, binomial, negative binomial and geometric distributions.

is_count <- function(x) x >= 0 && is_nearly_integral(x)

# As `is_count()`, with R's warning of a fraction.
is_given_count <- function(x) {
  .warn(is.finite(x) && !is_nearly_integral(x), "non-integer x")
  is_count(x)
}

count_up_to <- function(q) floor(q + 1e-7)

# The least count in 0:top at which tail_at() reaches p. It starts from the Cornish-Fisher
# expansion, in which `lean` is the third cumulant over the variance, then gallops and bisects.
count_quantile <- function(p, lower_tail, log_p, tail_at, mean, sd, lean, top = Inf) {
  z <- normal_quantile(p, lower_tail, log_p)
  guess <- .round(mean + sd * z + lean * (z * z - 1) / 6)
  k <- if (is.finite(guess)) max(min(guess, top - 1), 0) else 0
  # A probability that was computed for a count must give that count back, despite rounding.
  target <- if (log_p) p else .log(p)
  slack <- -1e-13 * target + (if (log_p) 0 else 4e-16)
  low <- -1
  high <- top
  stride <- max(1, 0x1p-52 * k)
  repeat {
    value <- from_tail(tail_at(k), lower_tail, TRUE)
    reached <- isTRUE(if (lower_tail) value >= target - slack else value <= target + slack)
    if (reached) high <- k else low <- k
    k <- if (reached) k - stride else k + stride
    stride <- 2 * stride
    if (k <= low || k >= high) k <- floor(0.5 * low + 0.5 * high)
    if (k <= low || k >= high) return(high)
  }
}

flip_tail <- function(tail) list(log = tail$log, lower = !tail$lower, slope = tail$slope)

# Poisson ----

poisson_log_mass <- function(k, lambda) {
  if (k == 0) -lambda else saddle_log_mass(gamma_saddle, k, lambda)
}

poisson_tail <- function(k, lambda) flip_tail(gamma_tail(k + 1, lambda))

builtin(special_function, settings = "log")
dpois <- function(x, lambda, log = FALSE) {
  in_double2(x, lambda, function(x, lambda) {
    if (lambda < 0) return(NaN)
    if (!is_given_count(x) || lambda == Inf) return(no_density(log))
    from_log(poisson_log_mass(.round(x), lambda), log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
ppois <- function(q, lambda, lower.tail = TRUE, log.p = FALSE) {
  in_double2(q, lambda, function(q, lambda) {
    if (lambda < 0) return(NaN)
    if (q < 0 || q == Inf || !is_positive(lambda)) {
      return(all_or_none(q == Inf || (q >= 0 && lambda == 0), lower.tail, log.p))
    }
    from_tail(poisson_tail(count_up_to(q), lambda), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qpois <- function(p, lambda, lower.tail = TRUE, log.p = FALSE) {
  in_double2(p, lambda, function(p, lambda) {
    if (lambda < 0 || lambda == Inf || !is_probability(p, log.p)) return(NaN)
    if (lambda == 0) return(0)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else 0)
    tail_at <- function(k) poisson_tail(k, lambda)
    count_quantile(p, lower.tail, log.p, tail_at, lambda, sqrt(lambda), 1)
  })
}

# Binomial ----

# For k in 0:n, and n > 0.
binomial_log_mass <- function(k, n, point) {
  if (k == 0) return(n * point$log_y)
  if (k == n) n * point$log_x else saddle_log_mass(beta_saddle, k, n - k, point)
}

binomial_tail <- function(k, n, point) flip_tail(beta_tail(k + 1, n - k, point))

builtin(special_function, settings = "log")
dbinom <- function(x, size, prob, log = FALSE) {
  in_double3(x, size, prob, function(x, size, prob) {
    if (!is_count(finite_substitute(size)) || !is_probability(prob)) return(NaN)
    k <- .round(x)
    n <- .round(finite_substitute(size))
    if (!is_given_count(x) || k > n || (size == Inf && prob > 0)) return(no_density(log))
    from_log(if (n == 0) 0 else binomial_log_mass(k, n, point_at(prob)), log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pbinom <- function(q, size, prob, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, size, prob, function(q, size, prob) {
    .warn(is.finite(size) && !is_nearly_integral(size), "non-integer n")
    if (!is_count(size) || !is_probability(prob)) return(NaN)
    k <- count_up_to(q)
    n <- .round(size)
    if (q < 0 || k >= n || is_end(prob, FALSE)) {
      return(all_or_none(q >= 0 && (k >= n || prob == 0), lower.tail, log.p))
    }
    from_tail(binomial_tail(k, n, point_at(prob)), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qbinom <- function(p, size, prob, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, size, prob, function(p, size, prob) {
    if (size < 0 || size == Inf || !is_probability(prob) || !is_probability(p, log.p)) return(NaN)
    size <- .round(size)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) size else 0)
    if (size == 0 || is_end(prob, FALSE)) return(size * prob)
    point <- point_at(prob)
    tail_at <- function(k) binomial_tail(k, size, point)
    mean <- size * prob
    count_quantile(p, lower.tail, log.p, tail_at, mean, sqrt(mean * point$y), 1 - 2 * prob, size)
  })
}

# Negative binomial ----

# Whichever of `prob` and `mu` was given.
prob_or_mu <- function(no_prob, no_mu, prob, mu) {
  if (no_prob == no_mu) stop("Specify `prob` or `mu` but not both.")
  if (no_mu) prob else mu
}

is_nbinom <- function(size, given, by_mu) {
  size >= 0 && (if (by_mu) given >= 0 && given < Inf else given > 0 && given <= 1)
}

# Whether all the mass is at 0.
is_nbinom_zero <- function(size, given, by_mu) size == 0 || given == (if (by_mu) 0 else 1)

nbinom_point <- function(size, given, by_mu) {
  if (by_mu) point_at_odds(size / given, log_ratio(size, given)) else point_at(given)
}

builtin(special_function, settings = "log")
dnbinom <- function(x, size, prob, mu, log = FALSE) {
  by_mu <- !missing(mu)
  in_double3(x, size, prob_or_mu(missing(prob), !by_mu, prob, mu), function(x, size, given) {
    if (!is_nbinom(size, finite_substitute(given), by_mu)) return(NaN)
    k <- .round(x)
    at_zero <- is_nbinom_zero(size, given, by_mu)
    if (!is_given_count(x) || at_zero || (if (by_mu) given else size) == Inf) {
      return(from_log(if (at_zero && is_count(x) && k == 0) 0 else -Inf, log))
    }
    size <- finite_substitute(size)
    point <- nbinom_point(size, given, by_mu)
    if (k == 0) return(from_log(size * point$log_x, log))
    from_log(saddle_log_density(beta_saddle(size, k, point)) - .log(k), log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pnbinom <- function(q, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  by_mu <- !missing(mu)
  in_double3(q, size, prob_or_mu(missing(prob), !by_mu, prob, mu), function(q, size, given) {
    if (!is_nbinom(size, given, by_mu) || (size == Inf && !by_mu)) return(NaN)
    if (q < 0 || q == Inf || is_nbinom_zero(size, given, by_mu)) {
      return(all_or_none(q >= 0, lower.tail, log.p))
    }
    size <- finite_substitute(size)
    tail <- beta_tail(size, count_up_to(q) + 1, nbinom_point(size, given, by_mu))
    from_tail(tail, lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qnbinom <- function(p, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  by_mu <- !missing(mu)
  in_double3(p, size, prob_or_mu(missing(prob), !by_mu, prob, mu), function(p, size, given) {
    if (size == 0 && given == 0) return(0)
    if (!is_nbinom(size, given, by_mu)) return(NaN)
    if (is_nbinom_zero(size, given, by_mu)) return(0)
    if (!is_probability(p, log.p)) return(NaN)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else 0)
    if (size == Inf && !by_mu) return(Inf)
    size <- finite_substitute(size)
    point <- nbinom_point(size, given, by_mu)
    tail_at <- function(k) beta_tail(size, k + 1, point)
    mean <- size * point$y / point$x
    count_quantile(p, lower.tail, log.p, tail_at, mean, sqrt(mean / point$x), 2 / point$x - 1)
  })
}

# Geometric ----

builtin(special_function, settings = "log")
dgeom <- function(x, prob, log = FALSE) {
  in_double2(x, prob, function(x, prob) {
    if (prob <= 0 || prob > 1) return(NaN)
    if (!is_given_count(x)) return(no_density(log))
    log_failures <- if (x < 0.5) 0 else .round(x) * log1p(-prob)
    if (log) .log(prob) + log_failures else prob * exp(log_failures)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pgeom <- function(q, prob, lower.tail = TRUE, log.p = FALSE) {
  in_double2(q, prob, function(q, prob) {
    if (prob <= 0 || prob > 1) return(NaN)
    if (q < 0) return(all_or_none(FALSE, lower.tail, log.p))
    from_log_tail((count_up_to(q) + 1) * log1p(-prob), FALSE, lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qgeom <- function(p, prob, lower.tail = TRUE, log.p = FALSE) {
  in_double2(p, prob, function(p, prob) {
    if (prob <= 0 || prob > 1 || !is_probability(p, log.p)) return(NaN)
    if (prob == 1) return(0)
    # The slack serves as it does in count_quantile().
    max(ceiling(both_tails(p, lower.tail, log.p)$log_upper / log1p(-prob) - 1 - 1e-12), 0)
  })
}
