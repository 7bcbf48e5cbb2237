# Random draws. Inversion is used wherever it is cheap, since lanes do not diverge in it.

check_one_draw <- function(n) {
  if (!isTRUE(n == 1)) stop("A thread draws one number at a time: `n` must be 1.")
}

normal_from <- function(u) central_normal_quantile(u, 1 - u, 2 * u - 1)

# Continuous distributions ----

builtin(generator)
runif <- function(n, min = 0, max = 1) {
  check_one_draw(n)
  in_double2(min, max, function(low, high) {
    if (is_interval(low, high)) low + (high - low) * .uniform() else NaN
  })
}

builtin(generator)
rnorm <- function(n, mean = 0, sd = 1) {
  check_one_draw(n)
  in_double2(mean, sd, function(mean, sd) {
    if (sd < 0 || sd == Inf) NaN else mean + sd * normal_from(.uniform())
  })
}

builtin(generator)
rlnorm <- function(n, meanlog = 0, sdlog = 1) exp(rnorm(n, meanlog, sdlog))

builtin(generator)
rexp <- function(n, rate = 1) {
  check_one_draw(n)
  in_double1(rate, function(rate) if (rate <= 0) NaN else -.log(.uniform()) / rate)
}

builtin(generator)
rweibull <- function(n, shape, scale = 1) {
  check_one_draw(n)
  in_double2(shape, scale, function(shape, scale) {
    if (!is_positive(shape) || !is_positive(scale)) return(if (scale == 0) 0 else NaN)
    scale * exp(.log(-.log(.uniform())) / shape)
  })
}

builtin(generator)
rlogis <- function(n, location = 0, scale = 1) {
  check_one_draw(n)
  in_double2(location, scale, function(location, scale) {
    u <- .uniform()
    if (is.infinite(scale)) NaN else location + scale * .log(u / (1 - u))
  })
}

builtin(generator)
rcauchy <- function(n, location = 0, scale = 1) {
  check_one_draw(n)
  in_double2(location, scale, function(location, scale) {
    if (scale < 0 || scale == Inf) NaN else location + scale * tan(pi * (.uniform() - 0.5))
  })
}

# Marsaglia and Tsang's method, for a positive, finite shape. Below 1 the draw is `value` times
# exp(log_factor), kept apart because the product often underflows.
gamma_parts <- function(shape) {
  d <- (if (shape < 1) shape + 1 else shape) - 1 / 3
  spread <- 1 / (3 * sqrt(d))
  repeat {
    u <- .uniform_pair()
    root <- 1 + spread * normal_from(u[1])
    t <- root - 1
    # Their test, written so that it does not cancel for a large shape. Its series begins at t^4,
    # which gives a squeeze that spares most groups of lanes the logarithms.
    if (0.75 * d * t^4 < (1 - u[2]) * min(root, 1)) break
    if (root > 0 && .log(u[2]) < d * (3 * (.log(root) - t) + t * t * (1.5 - t))) break
  }
  list(value = d * root^3, log_factor = if (shape < 1) .log(.uniform()) / shape else 0)
}

gamma_draw <- function(shape) {
  parts <- gamma_parts(shape)
  if (shape < 1) parts$value * exp(parts$log_factor) else parts$value
}

# The ratio of two gamma draws.
gamma_ratio <- function(top_shape, bottom_shape) {
  top <- gamma_parts(top_shape)
  bottom <- gamma_parts(bottom_shape)
  ratio <- top$value / bottom$value
  if (min(top_shape, bottom_shape) < 1) ratio * exp(top$log_factor - bottom$log_factor) else ratio
}

builtin(generator)
rgamma <- function(n, shape, rate = 1, scale = 1 / rate) {
  check_one_draw(n)
  check_rate_or_scale(!missing(rate) && !missing(scale), rate, scale)
  in_double2(shape, scale, function(shape, scale) {
    if (is_positive(shape) && is_positive(scale)) return(scale * gamma_draw(shape))
    if (shape == 0 || scale == 0) 0 else if (shape < 0 || scale < 0) NaN else Inf
  })
}

builtin(generator, refused = "ncp")
rchisq <- function(n, df, ncp = 0) {
  check_one_draw(n)
  in_double1(df, function(df) {
    if (is_positive(0.5 * df)) 2 * gamma_draw(0.5 * df) else if (df == 0) 0 else NaN
  })
}

builtin(generator, refused = "ncp")
rbeta <- function(n, shape1, shape2, ncp = 0) {
  check_one_draw(n)
  in_double2(shape1, shape2, function(a, b) {
    if (a < 0 || b < 0) return(NaN)
    if (a + b == 0) return(floor(2 * .uniform()))
    if (are_beta_shapes(a, b)) 1 / (1 + gamma_ratio(b, a)) else beta_atom(a, b)
  })
}

builtin(generator, refused = "ncp")
rt <- function(n, df, ncp) {
  check_one_draw(n)
  in_double1(df, function(df) {
    shape <- f_shape(df)
    if (shape <= 0) return(NaN)
    parts <- gamma_parts(shape)
    t <- normal_from(.uniform()) * sqrt(shape / parts$value)
    if (shape < 1) t * exp(-0.5 * parts$log_factor) else t
  })
}

builtin(generator, refused = "ncp")
rf <- function(n, df1, df2, ncp) {
  check_one_draw(n)
  in_double2(df1, df2, function(df1, df2) {
    a <- f_shape(df1)
    b <- f_shape(df2)
    if (are_beta_shapes(a, b)) gamma_ratio(a, b) / a * b else NaN
  })
}

# Counts ----

# These are 64-bit integers, where R turns to doubles for those that an integer cannot hold.

# Below this mean, walking up from 0 is quicker than rejection.
walking_limit <- 30

# Inversion, from the mass at 0 and the ratio of the mass at each count to that before it.
walk_from_zero <- function(mass, ratio_at) {
  force(mass)
  u <- .uniform()
  k <- 0
  # The masses may round to a total a little under 1, so the walk also ends when they run out.
  while (u > mass) {
    u <- u - mass
    mass <- mass * ratio_at(k + 1)
    if (mass < 1e-18) break
    k <- k + 1
  }
  k
}

# Hormann's transformed rejection with a squeeze, over 0:top. `a` and `b` shape the hat, and
# log_mass() is scaled to it.
transformed_rejection <- function(centre, a, b, squeeze, top, log_mass) {
  force(a)
  force(squeeze)
  # Added to a large centre, the offset would be rounded before it is floored.
  base <- floor(centre)
  repeat {
    u <- .uniform_pair()
    offset <- u[1] - 0.5
    inverse <- 1 / min(u[1], 1 - u[1])
    k <- base + floor((2 * a * inverse + b) * offset + (centre - base))
    if (abs(offset) <= 0.43 && u[2] <= squeeze) return(k)
    if (k >= 0 && k <= top && .log(u[2] / (a * inverse * inverse + b)) <= log_mass(k)) return(k)
  }
}

poisson_draw <- function(lambda) {
  if (lambda < walking_limit) return(walk_from_zero(exp(-lambda), function(k) lambda * (1 / k)))
  b <- 0.931 + 2.53 * sqrt(lambda)
  # At the edges of some counts the published hat is 0.4% too low and the squeeze 0.6% too high.
  log_hat <- .log(1.01 * (1.1239 + 1.1328 / (b - 3.4)))
  transformed_rejection(
    lambda + 0.43, 0.02483 * b - 0.059, b, 0.98 * (0.9277 - 3.6224 / (b - 2)), Inf,
    function(k) poisson_log_mass(k, lambda) - log_hat
  )
}

# For a probability of at most 1/2.
binomial_draw <- function(n, p) {
  point <- point_at(p)
  if (n * p < walking_limit) {
    odds <- p / point$y
    return(walk_from_zero(exp(n * point$log_y), function(k) (n - k + 1) * odds * (1 / k)))
  }
  sd <- sqrt(n * p * point$y)
  # Doubles this large are too far apart to hold the mode, and the skew is negligible.
  if (sd > 1e14) return(.round(n * p + sd * normal_from(.uniform())))
  b <- 1.15 + 2.53 * sd
  log_hat <- .log((2.83 + 5.1 / b) * sd) + binomial_log_mass(floor((n + 1) * p), n, point)
  transformed_rejection(
    n * p + 0.5, 0.0248 * b + 0.01 * p - 0.0873, b, 0.92 - 4.2 / b, n,
    function(k) binomial_log_mass(k, n, point) - log_hat
  )
}

builtin(generator)
rpois <- function(n, lambda) {
  check_one_draw(n)
  if (!is.finite(lambda) || lambda < 0) return(NA_integer_)
  as.integer64(poisson_draw(as.double(lambda)))
}

builtin(generator)
rbinom <- function(n, size, prob) {
  check_one_draw(n)
  trials <- as.double(size)
  p <- as.double(prob)
  if (!is_integral(trials) || trials < 0 || !isTRUE(is_probability(p))) return(NA_integer_)
  rarer <- binomial_draw(trials, min(p, 1 - p))
  as.integer64(if (p > 0.5) trials - rarer else rarer)
}

builtin(generator)
rgeom <- function(n, prob) {
  check_one_draw(n)
  if (!isTRUE(prob > 0 && prob <= 1)) return(NA_integer_)
  as.integer64(floor(.log(.uniform()) / log1p(-as.double(prob))))
}

# A Poisson draw whose mean is a gamma draw. As in R, it is a double when `mu` is given.
builtin(generator)
rnbinom <- function(n, size, prob, mu) {
  check_one_draw(n)
  by_mu <- !missing(mu)
  given <- as.double(prob_or_mu(missing(prob), !by_mu, prob, mu))
  k <- NaN
  if (isTRUE(size > 0 && is_nbinom(size, given, by_mu))) {
    shape <- finite_substitute(as.double(size))
    draw <- gamma_draw(shape)
    lambda <- if (by_mu) draw / shape * given else draw / given * (1 - given)
    if (is.finite(lambda)) k <- poisson_draw(lambda)
  }
  if (by_mu) .like(k, size, mu) else as.integer64(k)
}

# Sampling ----

builtin(samples)
sample.int <- function(n, size = n, replace = FALSE, prob = NULL, useHash = FALSE) {
  if (!isTRUE(size == 1)) stop("A thread draws one number at a time: `size` must be 1.")
  if (!isTRUE(n >= 1 && n <= 4.5e15)) stop("`n` must be between 1 and 4.5e15.")
  as.integer64(if (is.null(prob)) uniform_index(floor(as.double(n))) else weighted_index(n, prob))
}

builtin(rearranges, samples)
sample <- function(x, size, replace = FALSE, prob = NULL) {
  if (is.numeric(x) && length(x) == 1L && is.finite(x[1]) && x[1] >= 1) {
    return(sample.int(x[1], if (missing(size)) x[1] else size, prob = prob))
  }
  x[sample.int(length(x), if (missing(size)) length(x) else size, prob = prob)]
}

# The integral part of n times a uniform fraction. Rejection would make lanes diverge, so a large n
# takes a fraction of 106 bits instead. Each probability is within a relative 2^-26 of 1 / n.
uniform_index <- function(n) {
  if (n <= 0x1p26) return(floor(n * .uniform()) + 1)
  u <- .uniform_pair()
  product <- n * u[1]
  integral <- floor(product)
  rest <- (product - integral) + .fma(n * 0x1p-53, u[2], .fma(n, u[1], -product))
  min(integral + floor(rest) + 1, n)
}

weighted_index <- function(n, weights) {
  if (length(weights) != n) stop("`prob` must have `n` elements.")
  total <- 0
  for (weight in weights) {
    if (!is.finite(weight) || weight < 0) stop("`prob` must be finite and not negative.")
    total <- total + as.double(weight)
  }
  if (!is_positive(total)) stop("`prob` must have a positive, finite sum.")
  # The same sums are formed again, so the last one reaches the mark.
  mark <- total * .uniform()
  k <- 0L
  reached <- 0
  while (reached < mark || reached == 0) {
    k <- k + 1L
    reached <- reached + as.double(weights[k])
  }
  k
}
