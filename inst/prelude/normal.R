# The normal distribution.

dnorm <- function(x, mean = 0, sd = 1, log = FALSE) {
  gap <- .real(x) - .real(mean)
  if (!is_positive(sd)) {
    if (is.na(x) || is.na(mean) || !isTRUE(sd >= 0)) return(undefined(gap + sd))
    if (sd == 0 && is.na(gap)) return(NaN)
    return(if (sd == 0 && gap == 0) Inf else if (log) -Inf else 0)
  }
  z <- gap / sd
  if (log) {
    -(log_root_two_pi + 0.5 * z * z + .log(.like(.real(sd), z)))
  } else {
    inverse_root_two_pi * exp(-0.5 * z * z) / sd
  }
}

pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  gap <- .real(q) - .real(mean)
  if (is.na(gap) || !isTRUE(sd >= 0)) return(undefined(gap + sd))
  z <- gap / abs(sd)
  if (!is_positive(sd) && is.na(z)) z <- .like(if (gap < 0) -Inf else Inf, z)
  normal_probability(if (lower.tail) z else -z, log.p)
}

# pnorm(-z) exp(z^2 / 2) for z >= 0. One rational function covers the half line, so lanes never
# part. The cap keeps its terms finite; past it, z^2 / 2 swamps the logarithm of this factor.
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
