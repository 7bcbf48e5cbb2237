# What the distributions share: the `log`, `lower.tail` and `log.p` arguments.

# The rounding error of `log_two`.
log_two_error <- 2.3190468138462996e-17

from_log <- function(value, log) {
  force(value)
  if (log) value else exp(value)
}

no_density <- function(log) if (log) -Inf else 0

point_density <- function(here, log) if (here) Inf else no_density(log)

# A distribution function at a point that has all the mass at or below it, or else none.
all_or_none <- function(all, lower_tail, log_p) {
  if (all == as.logical(lower_tail)) (if (log_p) 0 else 1) else no_density(log_p)
}

# The tail that was asked for, from the logarithm of the lower tail or of the upper.
from_log_tail <- function(value, is_lower, lower_tail, log_p) {
  force(value)
  if (is_lower == as.logical(lower_tail)) return(from_log(value, log_p))
  if (log_p) log1mexp(value) else -expm1(value)
}

is_probability <- function(p, log_p = FALSE) if (log_p) p <= 0 else p >= 0 && p <= 1

# Whether the quantile is an end of the support, and if so whether it is the upper one.
is_end <- function(p, log_p) p == 0 || p == (if (log_p) -Inf else 1)
is_upper_end <- function(p, lower_tail, log_p) p == all_or_none(TRUE, lower_tail, log_p)

# Both tails of a quantile function's argument, their logarithms, and the excess of the lower over
# the upper, each to full relative accuracy. The compiler drops those that go unused.
both_tails <- function(p, lower_tail, log_p) {
  given <- if (log_p) exp(p) else p
  other <- if (log_p) -expm1(p) else 1 - p
  log_given <- if (log_p) p else .log(p)
  log_other <- if (log_p) log1mexp(p) else log1p(-p)
  excess <- if (log_p) expm1(p + log_two + log_two_error) else 2 * p - 1
  list(
    lower = if (lower_tail) given else other,
    upper = if (lower_tail) other else given,
    log_lower = if (lower_tail) log_given else log_other,
    log_upper = if (lower_tail) log_other else log_given,
    excess = if (lower_tail) excess else -excess
  )
}
