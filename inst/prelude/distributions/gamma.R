# The gamma and chi-squared distributions.

check_rate_or_scale <- function(both_given, rate, scale) {
  if (both_given && !isTRUE(abs(rate * scale - 1) < 1e-15)) {
    stop("Specify `rate` or `scale` but not both.")
  }
}

builtin(special_function, settings = "log")
dgamma <- function(x, shape, rate = 1, scale = 1 / rate, log = FALSE) {
  check_rate_or_scale(!missing(rate) && !missing(scale), rate, scale)
  in_double3(x, shape, scale, function(x, shape, scale) {
    if (shape < 0 || scale <= 0) return(NaN)
    if (x == 0 && shape != 1) return(point_density(shape < 1, log))
    y <- x / scale
    if (x < 0 || !is.finite(y) || scale == Inf || !is_positive(shape)) return(no_density(log))
    log_scale <- .log(scale)
    value <- if (shape >= 2) {
      saddle_log_mass(gamma_saddle, shape - 1, y, .log(x) - log_scale)
    } else {
      (if (shape == 1) 0 else (shape - 1) * log_ratio(x, scale, log_scale)) - y -
        small_log_gamma(shape)
    }
    from_log(value - log_scale, log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pgamma <- function(q, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE, log.p = FALSE) {
  check_rate_or_scale(!missing(rate) && !missing(scale), rate, scale)
  in_double3(q, shape, scale, function(q, shape, scale) {
    y <- q / scale
    if (shape < 0 || scale <= 0 || is.na(y)) return(NaN)
    if (q <= 0 || scale == Inf) return(all_or_none(FALSE, lower.tail, log.p))
    if (y == Inf || !is_positive(shape)) {
      return(all_or_none(y == Inf || shape == 0, lower.tail, log.p))
    }
    from_tail(gamma_tail(shape, y, log_ratio(q, scale)), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qgamma <- function(p, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE, log.p = FALSE) {
  check_rate_or_scale(!missing(rate) && !missing(scale), rate, scale)
  in_double3(p, shape, scale, function(p, shape, scale) {
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else 0)
    if (!is_probability(p, log.p) || shape < 0 || scale <= 0) return(NaN)
    if (!is_positive(shape)) return(shape)
    tails <- both_tails(p, lower.tail, log.p)
    exp(gamma_log_quantile(tails$log_lower, tails$log_upper, shape) + .log(scale))
  })
}

builtin(special_function, settings = "log", refused = "ncp")
dchisq <- function(x, df, ncp = 0, log = FALSE) {
  dgamma(x, df / 2, scale = 2, log = log)
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
pchisq <- function(q, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  pgamma(q, df / 2, scale = 2, lower.tail = lower.tail, log.p = log.p)
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
qchisq <- function(p, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  qgamma(p, df / 2, scale = 2, lower.tail = lower.tail, log.p = log.p)
}
