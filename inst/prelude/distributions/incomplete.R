# The incomplete gamma and beta functions, and their inverses.
#
# Both are seen as distributions of s, the logarithm of a gamma variable or the logit of a beta one,
# whose density is log-concave for all shapes. A "tail" is a list: `log`, the logarithm of the tail
# that can be computed without cancellation; `lower`, which one that is; and `slope`, the density
# of s divided by that tail.

# x log(x / mean) + mean - x for x > 0, given gap = x - mean (Loader's saddle-point form).
# `log_mean` is used only if `mean` has all but underflowed.
half_deviance <- function(x, mean, gap, log_mean = .log(mean)) {
  half_sum <- 0.5 * x + 0.5 * mean
  if (isTRUE(abs(gap) > half_sum)) return(x * log_ratio(x, mean, log_mean) - gap)
  v <- 0.5 * gap / half_sum
  v * .fma(2 * v * v * x, .polynomial(v * v, deviance_terms), gap)
}

# A point of (0, 1) as x, y = 1 - x and their logarithms, which stay finite if x or y underflows.
point_at <- function(x) list(x = x, y = 1 - x, log_x = .log(x), log_y = log1p(-x))

point_at_odds <- function(odds, log_odds) {
  right <- odds > 1
  ratio <- if (right) 1 / odds else odds
  larger <- 1 / (1 + ratio)
  log_larger <- -log1p(ratio)
  point <- list(x = ratio * larger, y = larger, log_x = log_larger - abs(log_odds),
                log_y = log_larger)
  mirror_point(point, right)
}

mirror_point <- function(point, mirrored) {
  list(
    x = if (mirrored) point$y else point$x,
    y = if (mirrored) point$x else point$y,
    log_x = if (mirrored) point$log_y else point$log_x,
    log_y = if (mirrored) point$log_x else point$log_y
  )
}

# A "saddle" describes the density of s, sqrt(size / (2 pi)) exp(-deviance - error), with no large
# terms left to cancel. `gap` is the slope of its logarithm.
gamma_saddle <- function(a, y, log_y = .log(y), error_at = stirling_error) {
  list(size = a, gap = a - y, deviance = half_deviance(a, y, a - y, log_y), error = error_at(a))
}

beta_saddle <- function(a, b, point, error_at = stirling_error) {
  small <- min(a, b)
  large <- max(a, b)
  n <- a + b
  n_error <- small - (n - large)
  # a - n x, from whichever of x and y is the more accurate.
  gap <- if (point$x < point$y) {
    .fma(-n, point$x, a) - n_error * point$x
  } else {
    .fma(n, point$y, -b) + n_error * point$y
  }
  list(
    size = small * (large / n),
    gap = gap,
    deviance = half_deviance(a, n * point$x, gap, .log(n) + point$log_x) +
      half_deviance(b, n * point$y, -gap, .log(n) + point$log_y),
    error = error_at(a) + error_at(b) - error_at(n)
  )
}

saddle_log_density <- function(saddle) {
  0.5 * .log(saddle$size) - log_root_two_pi - saddle$error - saddle$deviance
}

# That density divided by `size` is a Poisson or a binomial probability.
# `saddle_at` is given the other arguments, whose shapes are at least 1 and so need less code.
saddle_log_mass <- function(saddle_at, ...) {
  saddle <- saddle_at(..., error_at = stirling_error_from_one)
  -0.5 * .log(saddle$size) - log_root_two_pi - saddle$error - saddle$deviance
}

# Near the centre of a large shape, a continued fraction would take too long.
is_near_normal <- function(saddle) isTRUE(saddle$size >= 100 && saddle$deviance <= 8)

# Temme's uniform expansion. In w, the root of twice the deviance, the density is the normal's
# times a power series, which is integrated term by term. `skew` is (b - a) / (a + b) for an upper
# tail and its negative for a lower; the gamma distribution is the limit of large b.
large_shape_slope <- function(saddle, skew) {
  w <- sqrt(2 * saddle$deviance)
  step <- 1 / sqrt(saddle$size)
  skew_squared <- skew * skew
  previous <- root_two_pi * scaled_normal_tail(w)
  moment <- 1
  total <- previous
  w_power <- 1
  step_power <- 1
  used <- 0L
  for (k in 1:14) {
    coefficient <- 0
    for (j in 0:(k %/% 2L)) {
      used <- used + 1L
      coefficient <- .fma(coefficient, skew_squared, large_shape_terms[used])
    }
    if (k %% 2L == 1L) coefficient <- coefficient * skew
    step_power <- step_power * step
    total <- .fma(coefficient * step_power, moment, total)
    w_power <- w_power * w
    following <- .fma(as.double(k), previous, w_power)
    previous <- moment
    moment <- following
  }
  1 / (step * total)
}

# first + a1 / (b1 + a2 / (b2 + ...)) by Steed's method, where terms(m) is c(am, bm). As used
# here it needs about 50 terms at most.
continued_fraction <- function(first, terms) {
  value <- first
  change <- -1
  inverse <- 1
  for (m in 1:200) {
    pair <- terms(as.double(m))
    carried <- pair[1] * inverse
    inverse <- 1 / (if (m == 1L) pair[2] else pair[2] + carried)
    change <- -change * (carried * inverse)
    value <- value + change
    if (!isTRUE(abs(change) > 1e-15 * abs(value))) break
  }
  value
}

# Legendre's fraction for the upper tail, and for the lower the limit of beta_slope()'s. They
# share a loop, so that lanes on either side of the mean advance together.
gamma_slope <- function(a, y, lower) {
  lead <- 1 + (if (lower) a - y else y - a)
  continued_fraction(if (lower) lead * (a / (a + 1)) else lead, function(m) {
    if (!lower) return(c(m * (a - m), lead + 2 * m))
    ratio <- y / (a + (2 * m - 1))
    c((a + (m - 1)) * ratio * ratio * m,
      m + m * ratio + (a + m) / (a + (2 * m + 1)) * (lead + 2 * m))
  })
}

# DiDonato and Morris's fraction for the lower tail.
beta_slope <- function(a, b, point, gap) {
  continued_fraction((gap + 1) * (a / (a + 1)), function(m) {
    inverse <- 1 / (a + (2 * m - 1))
    shared <- (b - m) * point$x * inverse * m
    c((a + (m - 1)) * shared * ((a + b + (m - 1)) * point$x * inverse),
      m + shared + (a + m) / (a + (2 * m + 1)) * (gap + 1 + m * (1 + point$y)))
  })
}

# For a < 1 the lower tail can be so near 1 that its logarithm must be built from terms that vanish
# with a. This is the logarithm of 1 + a sum((1 - b)_n x^n / (n! (a + n))), for x <= 1/2, bx < 3.
small_shape_series <- function(a, x, bx) {
  term <- 1
  total <- 0
  for (n in 1:60) {
    term <- term * (x - bx * (1 / n))
    total <- total + term / (a + n)
    if (abs(term) < 1e-16) break
  }
  log1p(a * total)
}

# lgamma(b + a) - lgamma(b) for a <= min(b, 1), with an error that vanishes with a.
log_gamma_rise <- function(b, a) {
  growth <- 0
  for (j in 0:7) growth <- growth + (1 + growth) * (a / (b + j))
  far <- b + 8
  # Stirling's error changes too little over a short step to subtract, so a longer one is scaled.
  width <- max(a, 1e-4)
  middle <- far + 0.5 * a
  change <- stirling_error_from_one(middle + 0.5 * width) -
    stirling_error_from_one(middle - 0.5 * width)
  ratio <- a / far
  stretch <- if (ratio < 1e-20) a * (1 - 0.5 / far) else (far + a - 0.5) * log1p(ratio)
  (stretch - a) + a * .log(far) + change * (a / width) - log1p(growth)
}

# For a positive, finite shape, and a finite y with a finite logarithm.
gamma_tail <- function(a, y, log_y = .log(y)) {
  saddle <- gamma_saddle(a, y, log_y)
  log_density <- saddle_log_density(saddle)
  # The upper tail's fraction is slow for a small y.
  lower <- y < max(a, 3)
  if (lower && a < 1) {
    value <- a * log_y - log_gamma1p(a) + small_shape_series(a, 0, y)
    slope <- exp(log_density - value)
  } else {
    slope <- if (is_near_normal(saddle)) {
      large_shape_slope(saddle, if (lower) -1 else 1)
    } else {
      gamma_slope(a, y, lower)
    }
    value <- log_density - .log(slope)
  }
  list(log = value, lower = lower, slope = slope)
}

# For positive, finite shapes. The tail is chosen as for a gamma distribution that has the smaller
# of the two shapes.
beta_tail <- function(shape1, shape2, at) {
  saddle <- beta_saddle(shape1, shape2, at)
  log_density <- saddle_log_density(saddle)
  first_smaller <- shape1 <= shape2
  share <- if (first_smaller) at$x else at$y
  near_side <- isTRUE(saddle$gap > 0) == first_smaller ||
    (share <= 0.5 && (shape1 + shape2) * share < 3)
  lower <- near_side == first_smaller
  a <- if (lower) shape1 else shape2
  b <- if (lower) shape2 else shape1
  point <- mirror_point(at, !lower)
  if (near_side && a < 1) {
    value <- a * point$log_x + log_gamma_rise(b, a) - log_gamma1p(a) +
      small_shape_series(a, point$x, b * point$x)
    slope <- exp(log_density - value)
  } else {
    slope <- if (is_near_normal(saddle)) {
      large_shape_slope(saddle, (a - b) / (a + b))
    } else {
      beta_slope(a, b, point, if (lower) saddle$gap else -saddle$gap)
    }
    value <- log_density - .log(slope)
  }
  list(log = value, lower = lower, slope = slope)
}

from_tail <- function(tail, lower_tail, log_p) {
  from_log_tail(tail$log, tail$lower, lower_tail, log_p)
}

# The s in [low, high] where tail_at(s) has the given tails: Newton's method on the logarithm of
# the smaller, with bisection whenever a step leaves the bracket or fails to shrink.
invert_tail <- function(tail_at, log_lower, log_upper, start, low, high) {
  lower <- log_lower < log_upper
  target <- min(log_lower, log_upper)
  s <- min(max(start, low), high)
  last_step <- Inf
  step_before <- Inf
  for (attempt in 1:100) {
    tail <- tail_at(s)
    value <- from_tail(tail, lower, TRUE)
    slope <- if (tail$lower == lower) tail$slope else tail$slope * exp(tail$log - value)
    miss <- if (lower) target - value else value - target
    step <- miss / slope
    # What the next step would add is about the square of this.
    if (isTRUE(abs(step) <= 1e-7 && abs(miss) <= -1e-7 * target)) return(s + step)
    if (isTRUE(miss > 0)) low <- s else high <- s
    if (!isTRUE(s + step >= low && s + step <= high && abs(step) <= 0.5 * step_before)) {
      step <- 0.5 * (low + high) - s
    }
    if (abs(step) <= 2e-16 * max(abs(s), 1)) break
    s <- s + step
    step_before <- last_step
    last_step <- abs(step)
  }
  s
}

# A first guess at s less its mode: Wilson and Hilferty's cube, widened to any skew.
quantile_offset <- function(log_lower, log_upper, size, skew) {
  z <- normal_quantile(min(log_lower, log_upper), log_lower < log_upper, TRUE)
  w <- (z - skew / (3 * sqrt(size))) / sqrt(size)
  offset <- if (abs(skew) < 1e-8) w else 3 / skew * log1p(max(skew * w / 3, -1))
  if (is.na(offset)) 0 else offset
}

# The lower tail is at most exp(a s - log_scale), which bounds s from below, and tightly when it is
# far out. The bound is eased for rounding, and stops where every quantile is out of range.
power_bound <- function(log_tail, a, log_scale) {
  bound <- (log_tail + log_scale - 1e-12 * (1 + abs(log_scale) - log_tail)) / a
  if (is.finite(bound)) min(max(bound, -2500), 2500) else -2500
}

# The logarithm of a quantile of the gamma distribution.
gamma_log_quantile <- function(log_lower, log_upper, a) {
  # Chernoff's bound.
  high <- .log(min(a + sqrt(a) * sqrt(-2 * log_upper) - log_upper, 1.79e308)) + 1e-12
  low <- min(power_bound(log_lower, a, positive_log_gamma(a + 1)), high)
  start <- .log(a) + quantile_offset(log_lower, log_upper, a, 1)
  invert_tail(function(s) gamma_tail(a, exp(s), s), log_lower, log_upper, start, low, high)
}

# The logit of a quantile of the beta distribution.
beta_logit_quantile <- function(log_lower, log_upper, a, b) {
  log_area <- log_beta(a, b)
  low <- power_bound(log_lower, a, log_area + .log(a))
  high <- -power_bound(log_upper, b, log_area + .log(b))
  start <- log_ratio(a, b) +
    quantile_offset(log_lower, log_upper, 1 / (1 / a + 1 / b), (b - a) / (a + b))
  tail_at <- function(s) beta_tail(a, b, point_at_odds(exp(s), s))
  invert_tail(tail_at, log_lower, log_upper, start, low, high)
}
