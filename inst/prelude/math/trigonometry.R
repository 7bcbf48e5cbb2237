# Trigonometry in half turns. The argument is reduced exactly, so the zeros are exact too.

# The rounding error of `pi`.
pi_error <- 1.2246467991473532e-16

# x = quarter / 2 + rest modulo 2, with quarter in -2:2 and |rest| <= 1/4.
reduce_half_turns <- function(x) {
  within_turn <- x - 2 * .round(0.5 * x)
  quarter <- .round(2 * within_turn)
  list(quarter = quarter, rest = within_turn - 0.5 * quarter)
}

# sin(pi r) - pi r and cos(pi r) - 1, for |r| <= 1/4.
sine_excess <- function(r) r * .fma(r * r, .polynomial(r * r, sinpi_terms), pi_error)
cosine_excess <- function(r) r * r * .polynomial(r * r, cospi_terms)

# sin(pi (quarter / 2 + r)), for quarter in -2:3.
quarter_sine <- function(quarter, r) {
  value <- if (is_odd(quarter)) 1 + cosine_excess(r) else .fma(r, pi, sine_excess(r))
  if (quarter < 0 || quarter > 1) 0 - value else value
}

builtin(math_function, warns_of_nan)
sinpi <- function(x) {
  if (!is.finite(x)) return(.like(undefined(.real(x)), x))
  angle <- reduce_half_turns(as.double(x))
  .like(quarter_sine(angle$quarter, angle$rest), x)
}

builtin(math_function, warns_of_nan)
cospi <- function(x) {
  if (!is.finite(x)) return(.like(undefined(.real(x)), x))
  angle <- reduce_half_turns(as.double(x))
  .like(quarter_sine(angle$quarter + 1, angle$rest), x)
}

builtin(math_function, warns_of_nan)
tanpi <- function(x) {
  if (!is.finite(x)) return(.like(undefined(.real(x)), x))
  angle <- reduce_half_turns(as.double(x))
  r <- angle$rest
  sine <- .fma(r, pi, sine_excess(r))
  sine_error <- .fma(r, pi, -sine) + sine_excess(r)
  cosine <- 1 + cosine_excess(r)
  cosine_error <- (1 - cosine) + cosine_excess(r)
  odd <- is_odd(angle$quarter)
  top <- if (odd) -cosine else sine
  top_error <- if (odd) -cosine_error else sine_error
  bottom <- if (odd) sine else cosine
  bottom_error <- if (odd) sine_error else cosine_error
  # One step of refinement. At a pole it makes the NaN that R gives.
  inverse <- 1 / bottom
  ratio <- top * inverse
  residual <- .fma(-ratio, bottom, top) + (top_error - ratio * bottom_error)
  .like(.fma(residual, inverse, ratio), x)
}
