# The beta distribution, and the t and F distributions that derive from it.

# Replaces an infinite parameter by a huge one. The distribution has reached its limit long before,
# so the limit needs no code of its own.
finite_substitute <- function(x) if (x == Inf) 1e150 else x

# Beta ----

are_beta_shapes <- function(a, b) min(a, b) > 0 && a + b < Inf

# With a shape of 0 or Inf, all the mass is at this point. If both are 0, it is split between the
# ends instead.
beta_atom <- function(a, b) if (a == b) 0.5 else 1 / (1 + b / a)

builtin(special_function, settings = "log", refused = "ncp")
dbeta <- function(x, shape1, shape2, ncp = 0, log = FALSE) {
  in_double3(x, shape1, shape2, function(x, a, b) {
    if (a < 0 || b < 0) return(NaN)
    if (!are_beta_shapes(a, b)) {
      return(point_density(if (a + b == 0) x == 0 || x == 1 else x == beta_atom(a, b), log))
    }
    if (x <= 0 || x >= 1) {
      own <- if (x == 0) a else if (x == 1) b else Inf
      if (own != 1) return(point_density(own < 1, log))
      return(if (log) .log(a * b) else a * b)
    }
    point <- point_at(x)
    value <- if (min(a, b) <= 2) {
      (a - 1) * point$log_x + (b - 1) * point$log_y - log_beta(a, b)
    } else {
      saddle_log_mass(beta_saddle, a - 1, b - 1, point) + .log(a + b - 1)
    }
    from_log(value, log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
pbeta <- function(q, shape1, shape2, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, shape1, shape2, function(q, a, b) {
    if (a < 0 || b < 0) return(NaN)
    if (q <= 0 || q >= 1) return(all_or_none(q >= 1, lower.tail, log.p))
    if (a + b == 0) return(if (log.p) -log_two else 0.5)
    if (!are_beta_shapes(a, b)) return(all_or_none(q >= beta_atom(a, b), lower.tail, log.p))
    from_tail(beta_tail(a, b, point_at(q)), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
qbeta <- function(p, shape1, shape2, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, shape1, shape2, function(p, a, b) {
    if (a < 0 || b < 0 || !is_probability(p, log.p)) return(NaN)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) 1 else 0)
    tails <- both_tails(p, lower.tail, log.p)
    if (a + b == 0) return(0.5 + 0.5 * sign(tails$excess))
    if (!are_beta_shapes(a, b)) return(beta_atom(a, b))
    logit <- beta_logit_quantile(tails$log_lower, tails$log_upper, a, b)
    odds <- exp(-abs(logit))
    smaller <- odds / (1 + odds)
    if (logit < 0) smaller else 1 - smaller
  })
}

# Student's t: t^2 / df is the odds of a beta variable with shapes 1/2 and df / 2 ----

builtin(special_function, settings = "log", refused = "ncp")
dt <- function(x, df, ncp, log = FALSE) {
  in_double2(x, df, function(x, df) {
    if (df <= 0) return(NaN)
    if (df == Inf) return(dnorm(x, log = log))
    half <- 0.5 * df
    peak <- stirling_error(half + 0.5) - stirling_error(half) + (half * log1p(1 / df) - 0.5)
    odds <- x / df * x
    fall <- if (odds < Inf) log1p(odds) else 2 * .log(abs(x)) - .log(df)
    from_log(peak - log_root_two_pi - (half + 0.5) * fall, log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
pt <- function(q, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  in_double2(q, df, function(q, df) {
    if (df <= 0) return(NaN)
    if (df == Inf || !is_positive(abs(q))) return(pnorm(q, lower.tail = lower.tail, log.p = log.p))
    point <- point_at_odds(q / df * q, 2 * .log(abs(q)) - .log(df))
    two_sided <- from_tail(beta_tail(0.5, 0.5 * df, point), FALSE, log.p)
    if ((q < 0) == as.logical(lower.tail)) {
      if (log.p) two_sided - log_two else 0.5 * two_sided
    } else {
      if (log.p) log1p(-0.5 * exp(two_sided)) else 1 - 0.5 * two_sided
    }
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
qt <- function(p, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  in_double2(p, df, function(p, df) {
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else -Inf)
    if (df <= 0 || !is_probability(p, log.p)) return(NaN)
    if (df == Inf) return(normal_quantile(p, lower.tail, log.p))
    tails <- both_tails(p, lower.tail, log.p)
    inside <- abs(tails$excess)
    if (inside == 0) return(0)
    central <- inside < 0.5
    log_outside <- if (central) log1p(-inside) else min(tails$log_lower, tails$log_upper) + log_two
    log_inside <- if (central) .log(inside) else log1p(-2 * min(tails$lower, tails$upper))
    size <- exp(0.5 * (beta_logit_quantile(log_inside, log_outside, 0.5, 0.5 * df) + .log(df)))
    if (tails$excess < 0) -size else size
  })
}

# F: x df1 / df2 is the odds of a beta variable with shapes df1 / 2 and df2 / 2 ----

f_shape <- function(df) 0.5 * finite_substitute(df)

f_point <- function(x, a, b) {
  log_odds <- .log(x) + log_ratio(a, b)
  ratio <- a / b
  point_at_odds(if (is.finite(ratio) && ratio > 1e-300) x * ratio else exp(log_odds), log_odds)
}

builtin(special_function, settings = "log", refused = "ncp")
df <- function(x, df1, df2, ncp, log = FALSE) {
  in_double3(x, df1, df2, function(x, df1, df2) {
    a <- f_shape(df1)
    b <- f_shape(df2)
    if (!are_beta_shapes(a, b)) return(NaN)
    if (x < 0 || x == Inf || min(df1, df2) == Inf) return(point_density(x == 1, log))
    if (x == 0 && a != 1) return(point_density(a < 1, log))
    point <- f_point(x, a, b)
    # With df1 = 2 the density starts at 1, where the general form would cancel.
    if (a == 1) return(from_log((b + 1) * point$log_y, log))
    from_log(saddle_log_density(beta_saddle(a, b, point)) - .log(x), log)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
pf <- function(q, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  in_double3(q, df1, df2, function(q, df1, df2) {
    a <- f_shape(df1)
    b <- f_shape(df2)
    if (!are_beta_shapes(a, b)) return(NaN)
    if (!is_positive(q) || (min(df1, df2) == Inf && q != 1)) {
      return(all_or_none(q > 1, lower.tail, log.p))
    }
    from_tail(beta_tail(a, b, f_point(q, a, b)), lower.tail, log.p)
  })
}

builtin(special_function, settings = c("lower.tail", "log.p"), refused = "ncp")
qf <- function(p, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  in_double3(p, df1, df2, function(p, df1, df2) {
    a <- f_shape(df1)
    b <- f_shape(df2)
    if (!are_beta_shapes(a, b) || !is_probability(p, log.p)) return(NaN)
    if (is_end(p, log.p)) return(if (is_upper_end(p, lower.tail, log.p)) Inf else 0)
    if (min(df1, df2) == Inf) return(1)
    tails <- both_tails(p, lower.tail, log.p)
    exp(beta_logit_quantile(tails$log_lower, tails$log_upper, a, b) - log_ratio(a, b))
  })
}
