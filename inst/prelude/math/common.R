# Constants and small helpers that the functions on scalars share. See ../README.md.

log_two <- 0.6931471805599453
root_two_pi <- 2.5066282746310007
log_root_two_pi <- 0.9189385332046728
inverse_root_two_pi <- 0.3989422804014327

is_positive <- function(x) is.finite(x) && x > 0

is_integral <- function(x) is.finite(x) && x == trunc(x)

# For an integral x. It is cheaper than `%%`.
is_odd <- function(x) 0.5 * x != trunc(0.5 * x)

# The result for missing or invalid arguments, given their sum: NA if one is NA, and otherwise NaN.
undefined <- function(total) if (is.na(total)) total else .like(NaN, total)

# One of two constants in the type of `model`, so that floats are not promoted to doubles.
either <- function(test, yes, no, model) if (test) .like(yes, model) else .like(no, model)

rational <- function(x, top, bottom) .polynomial(x, top) / .polynomial(x, bottom)

# Call `f` on its arguments as doubles, unless one is missing. The result is a float if they are.
in_double1 <- function(x, f) {
  first <- as.double(x)
  .like(if (is.na(first)) first else f(first), x)
}

in_double2 <- function(x, a, f) {
  first <- as.double(x)
  second <- as.double(a)
  .like(if (is.na(first) || is.na(second)) first + second else f(first, second), x, a)
}

in_double3 <- function(x, a, b, f) {
  first <- as.double(x)
  second <- as.double(a)
  third <- as.double(b)
  absent <- is.na(first) || is.na(second) || is.na(third)
  .like(if (absent) first + second + third else f(first, second, third), x, a, b)
}

# log(top / bottom), even if the quotient is out of range. `log_bottom` is used only then.
log_ratio <- function(top, bottom, log_bottom = .log(bottom)) {
  ratio <- top / bottom
  in_range <- is.finite(ratio) && min(ratio, bottom) > 1e-300
  value <- .log(if (in_range) ratio else top)
  if (in_range) value else value - log_bottom
}

# log(1 - exp(x)) for x <= 0 (Maechler's switch).
log1mexp <- function(x) if (isTRUE(x > -log_two)) .log(-expm1(x)) else log1p(-exp(x))

# The product of a + a_error and b + b_error, less the rounded a * b.
product_error <- function(a, a_error, b, b_error) {
  .fma(a_error, b, .fma(a, b_error, .fma(a, b, -(a * b))))
}

# R takes a count that is within 1e-7 of an integer as that integer.
is_nearly_integral <- function(x) is.finite(x) && abs(x - .round(x)) <= 1e-7 * max(1, abs(x))
