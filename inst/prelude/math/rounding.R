# Rounding to decimal digits.

# 10^n by plain squaring, for an integral n in -308:308. Beyond 10^22 this is less accurate than
# `^`, but it gives round() and signif() the last bit that they have in R.
power_of_ten <- function(n) {
  power <- 1
  base <- 10
  bits <- as.integer(abs(n))
  while (bits > 0L) {
    if (bitwAnd(bits, 1L) == 1L) power <- power * base
    bits <- bitwShiftR(bits, 1L)
    base <- base * base
  }
  if (n < 0) 1 / power else power
}

builtin(math_function, attributes_of_longest, type_of_one_operand, keeps_duration)
round <- function(x, digits = 0) {
  if (!is.complex(x)) return(round_real(x, digits))
  .complex(round_real(Re(x), digits), round_real(Im(x), digits))
}

round_real <- function(x, digits) {
  if (.is_constant(digits) && isTRUE(digits == 0)) return(.round(.real(x)))
  .like(round_to_places(as.double(x), floor(as.double(digits) + 0.5)), x)
}

# Of the two candidates that enclose x, the nearer as measured in doubles, and on a tie the even
# one: Maechler's rule, which R has followed since version 4.
round_to_places <- function(x, places) {
  if (is.na(x) || is.na(places)) return(x + places)
  if (is.infinite(x) || places > 323) return(x)
  if (places < -308) return(0)
  if (places == 0) return(.round(x))
  size <- abs(x)
  # More than 15 significant digits are asked for. With fixed `places` the bound is a constant.
  if (size >= integral_power(2, floor((15 - places) * 3.321928094887362 + 0.5))) return(x)
  scale <- power_of_ten(min(places, 308))
  extra <- if (places > 308) power_of_ten(places - 308) else 1
  scaled <- size * scale * extra
  below <- floor(scaled) / scale / extra
  above <- ceiling(scaled) / scale / extra
  down <- size - below
  up <- above - size
  .copysign(if (down < up || (down == up && !is_odd(floor(scaled)))) below else above, x)
}

builtin(math_function, attributes_of_longest, type_of_one_operand, keeps_duration)
signif <- function(x, digits = 6) {
  .like(round_to_digits(as.double(x), floor(as.double(digits) + 0.5)), x)
}

round_to_digits <- function(x, digits) {
  if (is.na(x) || is.na(digits)) return(x + digits)
  if (is.infinite(x) || x == 0 || digits > 22) return(x)
  places <- max(digits, 1) - 1 - floor(log10(abs(x)))
  scale <- power_of_ten(min(abs(places), 308))
  if (places > 0) {
    extra <- if (places > 308) power_of_ten(places - 308) else 1
    return(.round(x * scale * extra) / scale / extra)
  }
  rounded <- .round(x / scale) * scale
  if (is.finite(rounded)) rounded else trunc(x / scale) * scale
}
