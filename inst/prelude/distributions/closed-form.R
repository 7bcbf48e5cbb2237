# The continuous distributions whose quantiles have a closed form.

# Uniform ----

is_interval <- function(low, high) is.finite(low) && is.finite(high) && low <= high

builtin(special_function, settings = "log")
dunif <- function(x, min = 0, max = 1, log = FALSE) {
  in_double3(x, min, max, function(x, low, high) {
    if (high <= low) return(NaN)
    if (x < low || x > high) no_density(log) else if (log) -.log(high - low) else 1 / (high - low)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
punif <- function(q, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, min, max, function(q, low, high) {
    if (!is_interval(low, high)) return(NaN)
    if (q >= high || q <= low) return(all_or_none(q >= high, lower.tail, log.p))
    inside <- if (lower.tail) q - low else high - q
    outside <- if (lower.tail) high - q else q - low
    if (!log.p) return(inside / (high - low))
    if (inside < outside) log_ratio(inside, high - low) else log1p(-outside / (high - low))
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qunif <- function(p, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, min, max, function(p, low, high) {
    if (!is_probability(p, log.p) || !is_interval(low, high)) return(NaN)
    low + both_tails(p, lower.tail, log.p)$lower * (high - low)
  })
}

# Exponential ----

builtin(special_function, settings = "log")
dexp <- function(x, rate = 1, log = FALSE) {
  in_double2(x, rate, function(x, rate) {
    if (rate < 0 || rate == Inf) return(NaN)
    if (x < 0) no_density(log) else if (log) .log(rate) - rate * x else rate * exp(-rate * x)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pexp <- function(q, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double2(q, rate, function(q, rate) {
    if (rate < 0) return(NaN)
    if (q <= 0) return(all_or_none(FALSE, lower.tail, log.p))
    from_hazard(rate * q, .log(rate) + .log(q), lower.tail, log.p)
  })
}

# A probability from the cumulative hazard, whose logarithm is used only where it underflows.
from_hazard <- function(hazard, log_hazard, lower_tail, log_p) {
  if (isTRUE(hazard < 1e-300) && lower_tail && log_p) return(log_hazard)
  from_log_tail(-hazard, FALSE, lower_tail, log_p)
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qexp <- function(p, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double2(p, rate, function(p, rate) {
    if (rate < 0 || !is_probability(p, log.p)) return(NaN)
    hazard <- -both_tails(p, lower.tail, log.p)$log_upper
    if (hazard == 0) 0 else hazard / rate
  })
}

# Weibull ----

builtin(special_function, settings = "log")
dweibull <- function(x, shape, scale = 1, log = FALSE) {
  in_double3(x, shape, scale, function(x, shape, scale) {
    if (shape <= 0 || scale <= 0) return(NaN)
    if (x < 0 || x == Inf) return(no_density(log))
    if (x == 0 && shape != 1) return(point_density(shape < 1, log))
    if (shape == Inf && x == scale) return(Inf)
    rise <- if (shape == 1) 0 else (shape - 1) * log_ratio(x, scale)
    from_log(log_ratio(shape, scale) + rise - weibull_hazard(x, shape, scale), log)
  })
}

weibull_hazard <- function(x, shape, scale) {
  ratio <- x / scale
  if (is.finite(ratio) && ratio > 1e-300) return(.pow(ratio, shape))
  exp(shape * (.log(x) - .log(scale)))
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pweibull <- function(q, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, shape, scale, function(q, shape, scale) {
    if (shape <= 0 || scale <= 0) return(NaN)
    if (q <= 0) return(all_or_none(FALSE, lower.tail, log.p))
    from_hazard(weibull_hazard(q, shape, scale), shape * log_ratio(q, scale), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qweibull <- function(p, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, shape, scale, function(p, shape, scale) {
    if (shape <= 0 || scale <= 0 || !is_probability(p, log.p)) return(NaN)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else 0)
    # A lower tail this small is its own hazard, and may underflow.
    tiny <- lower.tail && log.p && p < -40
    log_hazard <- if (tiny) p else .log(-both_tails(p, lower.tail, log.p)$log_upper)
    scale * exp(log_hazard / shape)
  })
}

# Logistic ----

builtin(special_function, settings = "log")
dlogis <- function(x, location = 0, scale = 1, log = FALSE) {
  in_double3(x, location, scale, function(x, location, scale) {
    if (scale <= 0) return(NaN)
    z <- abs((x - location) / scale)
    odds <- exp(-z)
    divisor <- scale * (1 + odds)^2
    if (log) -z - .log(divisor) else odds / divisor
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
plogis <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, location, scale, function(q, location, scale) {
    if (scale <= 0) return(NaN)
    z <- (if (lower.tail) q - location else location - q) / scale
    if (log.p) min(z, 0) - log1p(exp(-abs(z))) else 1 / (1 + exp(-z))
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qlogis <- function(p, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, location, scale, function(p, location, scale) {
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else -Inf)
    if (!is_probability(p, log.p) || scale < 0) return(NaN)
    tails <- both_tails(p, lower.tail, log.p)
    smaller <- min(tails$lower, tails$upper)
    size <- if (smaller > 1e-300) {
      log1p(abs(tails$excess) / smaller)
    } else {
      -(if (log.p && p < -1) p else .log(smaller))
    }
    location + scale * (if (tails$excess < 0) -size else size)
  })
}

# Cauchy ----

builtin(special_function, settings = "log")
dcauchy <- function(x, location = 0, scale = 1, log = FALSE) {
  in_double3(x, location, scale, function(x, location, scale) {
    if (scale <= 0) return(NaN)
    gap <- x - location
    z <- gap / scale
    divisor <- pi * scale * (1 + z * z)
    if (isTRUE(divisor == Inf) && is.finite(scale)) {
      return(from_log(.log(scale / pi) - 2 * .log(.hypot(gap, scale)), log))
    }
    if (log) -.log(divisor) else 1 / divisor
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
pcauchy <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, location, scale, function(q, location, scale) {
    gap <- if (lower.tail) q - location else location - q
    if (scale <= 0 || is.na(gap)) return(NaN)
    tail <- atan(scale / abs(gap)) / pi
    if (gap > 0) return(if (log.p) log1p(-tail) else 1 - tail)
    if (!log.p) tail else if (isTRUE(tail < 1e-300)) log_ratio(scale / pi, -gap) else .log(tail)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"))
qcauchy <- function(p, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, location, scale, function(p, location, scale) {
    if (!is_probability(p, log.p) || scale < 0 || scale == Inf) return(NaN)
    if (scale == 0) return(location)
    tails <- both_tails(p, lower.tail, log.p)
    # The angle is measured from the centre or from the end, whichever is nearer.
    central <- abs(tails$excess) < 0.5
    slope <- tanpi(if (central) 0.5 * abs(tails$excess) else min(tails$lower, tails$upper))
    size <- if (central) slope else 1 / abs(slope)
    location + scale * (if (tails$excess < 0) -size else size)
  })
}
