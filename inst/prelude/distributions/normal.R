# The normal and log-normal distributions.

builtin(special_function, settings = "log")
dnorm <- function(x, mean = 0, sd = 1, log = FALSE) {
  gap <- .real(x) - .real(mean)
  if (!is_positive(sd)) {
    invalid <- is.na(x) || is.na(mean) || !isTRUE(sd >= 0) || (sd == 0 && is.na(gap))
    if (invalid) return(undefined(gap + sd))
    return(either(sd == 0 && gap == 0, Inf, no_density(log), gap + sd))
  }
  # A likelihood has one `sd` for many points, and its inverse is then found once.
  if (log && sd > 1e-30 && sd < 1e30) return(log_normal_density(gap * (1 / .like(sd, gap, sd)), sd))
  z <- gap / sd
  if (log) log_normal_density(z, sd) else inverse_root_two_pi * exp(-0.5 * z * z) / sd
}

log_normal_density <- function(z, sd) {
  -(log_root_two_pi + 0.5 * z * z + .log(.like(.real(sd), z)))
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  gap <- .real(q) - .real(mean)
  if (!isTRUE(sd >= 0) || is.na(gap)) return(undefined(gap + sd))
  z <- gap / abs(sd)
  if (!is_positive(sd) && is.na(z)) z <- either(gap < 0, -Inf, Inf, z)
  normal_probability(if (lower.tail) z else -z, log.p)
}

# pnorm(-z) exp(z^2 / 2) for z >= 0. One rational function covers the half line, so lanes never
# diverge. The cap keeps its terms finite; past it, z^2 / 2 swamps the logarithm of this factor.
scaled_normal_tail <- function(z) {
  if (.is_float(z)) {
    rational(min(z, 1e5), normal_tail_float_top, normal_tail_float_bottom)
  } else {
    rational(min(z, 1e10), normal_tail_top, normal_tail_bottom)
  }
}

# exp(-z^2 / 2) for z >= 0, free of the rounding error of the square.
bell_curve <- function(z) {
  capped <- min(z, 40)
  square <- capped * capped
  exp(-0.5 * square) * .fma(-0.5, .fma(capped, capped, -square), 1)
}

normal_probability <- function(z, log_p) {
  factor <- scaled_normal_tail(abs(z))
  if (log_p && z <= 0) return(.log(factor) - 0.5 * z * z)
  tail <- factor * bell_curve(abs(z))
  if (log_p) log1p(-tail) else if (z > 0) 1 - tail else tail
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qnorm <- function(p, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, mean, sd, function(p, mean, sd) {
    inside <- if (log.p) p < 0 && p > -Inf else p * (1 - p) > 0
    if (inside && sd >= 0) return(mean + sd * normal_quantile(p, lower.tail, log.p))
    if (!is_end(p, log.p)) NaN else if (is_upper_end(p, lower.tail, log.p)) Inf else -Inf
  })
}

# Giles's change of variable. The short fit serves all but one probability in 2000, and the long one
# all that a 53-bit uniform can reach.
central_normal_quantile <- function(lower, upper, excess) {
  w <- -.log(4 * lower * upper)
  ratio <- rational(w, normal_quantile_near_top, normal_quantile_near_bottom)
  if (isTRUE(w > 7)) ratio <- rational(w, normal_quantile_top, normal_quantile_bottom)
  excess * ratio
}

# For a probability strictly between 0 and 1.
normal_quantile <- function(p, lower_tail, log_p) {
  tails <- both_tails(p, lower_tail, log_p)
  if (tails$lower * tails$upper > 1e-17) {
    return(central_normal_quantile(tails$lower, tails$upper, tails$excess))
  }
  # Newton's method from the asymptote. The given tail is the small one, unless it is a logarithm
  # so near 0 that the other tail is its negative.
  log_tail <- if (log_p && p < -1) p else .log(abs(p))
  z <- sqrt(2) * sqrt(-log_tail - 0.5 * .log(-log_tail) - log_root_two_pi - 0.5 * log_two)
  for (step in 1:3) {
    factor <- scaled_normal_tail(z)
    z <- z + (.log(factor) - .fma(0.5 * z, z, log_tail)) * min(root_two_pi * factor, 1 / z)
  }
  if (tails$excess < 0) -z else z
}

builtin(special_function, settings = "log")
dlnorm <- function(x, meanlog = 0, sdlog = 1, log = FALSE) {
  in_double3(x, meanlog, sdlog, function(x, meanlog, sdlog) {
    if (sdlog < 0 || (x == Inf && meanlog == Inf)) return(NaN)
    if (sdlog == 0) return(point_density(isTRUE(.log(x) == meanlog), log))
    if (x <= 0) return(no_density(log))
    log_x <- .log(x)
    from_log(dnorm(log_x, meanlog, sdlog, log = TRUE) - log_x, log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
plnorm <- function(q, meanlog = 0, sdlog = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, meanlog, sdlog, function(q, meanlog, sdlog) {
    if (q <= 0 && sdlog >= 0) return(all_or_none(FALSE, lower.tail, log.p))
    pnorm(.log(q), meanlog, sdlog, lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qlnorm <- function(p, meanlog = 0, sdlog = 1, lower.tail = TRUE, log.p = FALSE) {
  exp(qnorm(p, meanlog, sdlog, lower.tail, log.p))
}
