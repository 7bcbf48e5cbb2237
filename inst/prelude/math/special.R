# The gamma function and its relatives.

# lgamma(x) less Stirling's formula (x - 1/2) log(x) - x + log(2 pi) / 2, for x > 0.
stirling_error <- function(x) {
  error <- stirling_error_from_one(if (x < 1) x + 1 else x)
  if (x < 1) error + (x + 0.5) * (log1p(x) - .log(x)) - 1 else error
}

# The cap keeps the terms finite, where the error is far below any that matters.
stirling_error_from_one <- function(x) rational(min(x, 1e30), stirling_top, stirling_bottom)

# lgamma(1 + t) for t in [0, 5]. The zeros are factors, so that it is accurate near them.
log_gamma1p <- function(t) t * (t - 1) * rational(t, log_gamma_top, log_gamma_bottom) + 0

# lgamma(x) for x in (0, 6].
small_log_gamma <- function(x) {
  value <- log_gamma1p(if (x < 1) x else x - 1)
  if (x < 1) value - .log(x) else value
}

positive_log_gamma <- function(x) {
  if (x <= 6) return(small_log_gamma(x))
  (x - 0.5) * (.log(x) - 1) + (log_root_two_pi - 0.5 + stirling_error_from_one(x))
}

positive_gamma <- function(x) {
  if (x > 172) return(Inf)
  if (x <= 171 && x == trunc(x)) return(factorials[x])
  if (x <= 6) return(if (x < 1) exp(log_gamma1p(x)) / x else exp(log_gamma1p(x - 1)))
  # The full power would overflow before the result does.
  half_power <- .pow(x, 0.5 * x - 0.25)
  half_power * exp(-x) * (root_two_pi * exp(stirling_error_from_one(x))) * half_power
}

is_gamma_pole <- function(x) x <= 0 && x == trunc(x)

# These four reach negative arguments by Euler's reflection formula.
builtin(math_function, warns_of_nan)
gamma <- function(x) {
  in_double1(x, function(x) {
    if (is_gamma_pole(x)) return(NaN)
    value <- positive_gamma(abs(x))
    if (x > 0) value else if (x > -1e-20) -value else pi / (sinpi(x) * value) / -x
  })
}

builtin(math_function)
lgamma <- function(x) {
  in_double1(x, function(x) {
    if (is_gamma_pole(x)) return(Inf)
    value <- positive_log_gamma(abs(x))
    if (x > -1e-20) value else .log(pi / abs(x * sinpi(x))) - value
  })
}

builtin(math_function, warns_of_nan)
digamma <- function(x) {
  in_double1(x, function(x) {
    if (is_gamma_pole(x)) return(NaN)
    y <- if (x < 0) 1 - x else x
    if (y <= 6) {
      t <- if (y < 1) y else y - 1
      from_root <- t - (digamma_root[1] - 1) - digamma_root[2]
      value <- from_root * rational(t, digamma_top, digamma_bottom)
      if (y < 1) value <- value - 1 / y
    } else {
      t <- 1 / y
      value <- .log(y) - t * (0.5 + t * .polynomial(t * t, digamma_far_terms))
    }
    if (x < 0) value - pi * cospi(x) / sinpi(x) else value
  })
}

builtin(math_function, warns_of_nan)
trigamma <- function(x) {
  in_double1(x, function(x) {
    if (is_gamma_pole(x)) return(Inf)
    t <- 1 / (if (x < 1) 1 + abs(x) else x)
    value <- t * rational(t, trigamma_top, trigamma_bottom)
    if (x < 0) (pi / sinpi(x))^2 - value else if (x < 1) value + (1 / x)^2 else value
  })
}

builtin(pointwise, warns_of_nan)
factorial <- function(x) gamma(.real(x) + 1)

builtin(pointwise)
lfactorial <- function(x) lgamma(.real(x) + 1)

# For positive, finite arguments.
log_beta <- function(a, b) {
  small <- min(a, b)
  large <- max(a, b)
  if (large <= 3) return(small_log_gamma(a) + small_log_gamma(b) - small_log_gamma(a + b))
  # Stirling's formula three times, with the large terms already cancelled.
  error <- stirling_error(small) + stirling_error_from_one(large) - stirling_error_from_one(a + b)
  growth <- log1p(small / large)
  log_root_two_pi + error + (small - 0.5) * (log_ratio(small, large) - growth) -
    large * growth - 0.5 * .log(large)
}

builtin(special_function)
lbeta <- function(a, b) {
  in_double2(a, b, function(a, b) {
    if (min(a, b) <= 0) return(if (min(a, b) == 0) Inf else NaN)
    if (max(a, b) == Inf) -Inf else log_beta(a, b)
  })
}

builtin(special_function)
beta <- function(a, b) in_double2(a, b, function(a, b) exp(lbeta(a, b)))

# Rewrites choose(n, k) as sign * choose(n, k), with n >= 0 wherever k > 0, and with the smaller of
# the two k that an integral n allows. The result is 0 if that k is negative.
reduce_choice <- function(n, k) {
  .warn(abs(k - .round(k)) > 1e-7, "'k' must be integer, and was rounded")
  k <- .round(k)
  integral <- is_nearly_integral(n)
  if (integral) n <- .round(n)
  # The number of negative factors in n (n - 1) ... (n - k + 1).
  negative <- if (n < 0) k else if (k > n) k - ceiling(n) else 0
  other <- if (n < 0) -1 - n else n - k
  mirrored <- integral && other < k
  list(
    n = if (n < 0) k - 1 - n else n,
    k = if (mirrored) other else k,
    # n - k + 1, without the rounding of the new n.
    rest = if (mirrored) k + 1 else if (n < 0) -n else n - (k - 1),
    sign = if (is.finite(negative) && is_odd(negative)) -1 else 1
  )
}

# log(abs(choose())) of a reduced choice.
log_choice <- function(choice) {
  n <- choice$n
  k <- choice$k
  if (k < 2) return(if (k < 0) -Inf else if (k == 0) 0 else .log(choice$rest))
  if (!is.finite(n + k)) return(NaN)
  # Where a gamma function's argument would be negative, it is reflected.
  reflected <- choice$rest < 0
  value <- log_beta(if (reflected) k - n else choice$rest, if (reflected) n + 1 else k + 1)
  if (reflected) value + .log(abs(sinpi(n)) / pi) else -value - log1p(n)
}

builtin(special_function)
choose <- function(n, k) {
  in_double2(n, k, function(n, k) {
    choice <- reduce_choice(n, k)
    if (choice$k < 0) return(0)
    # From here on, an integral result is past 2^53.
    if (choice$k >= 30) return(choice$sign * exp(log_choice(choice)))
    # A compensated product, so that an integral result is exact.
    product <- 1
    error <- 0
    for (j in seq_len(choice$k)) {
      term <- if (choice$rest > 0) choice$rest + (j - 1) else choice$n - (j - 1)
      factor <- term / j
      error <- product_error(product, error, factor, .fma(-factor, as.double(j), term) * (1 / j))
      product <- product * factor
    }
    choice$sign * abs(if (is.finite(error)) product + error else product)
  })
}

builtin(special_function)
lchoose <- function(n, k) in_double2(n, k, function(n, k) log_choice(reduce_choice(n, k)))
