# Complex numbers. A builtin calls its method for "complex" when an operand is complex.
#
# Infinities and signed zeros follow annex G of the C standard, as they do in R. The elementary
# functions are those of Kahan's "Branch cuts for complex elementary functions" (1987).

builtin(elementwise, settings = "length.out")
complex <- function(length.out = 0L, real = 0, imaginary = 0, modulus = 1, argument = 0) {
  polar <- !missing(modulus) || !missing(argument)
  has_part <- polar || !missing(real) || !missing(imaginary)
  if (!isTRUE(length.out == 1 || (length.out == 0 && has_part))) {
    stop("`complex()` makes one number at a time in a kernel.")
  }
  if (polar) modulus * complex_exp(.complex(0, argument)) else .complex(real, imaginary)
}

builtin(pointwise)
Mod <- function(z) if (is.complex(z)) .hypot(Re(z), Im(z)) else abs(.real(z))

builtin(pointwise)
Arg <- function(z) {
  if (is.complex(z)) return(atan2(Im(z), Re(z)))
  x <- .real(z)
  if (is.na(x)) x else .like(if (x < 0) pi else 0, x)
}

builtin(pointwise, type_of_one_operand)
Conj <- function(z) if (is.complex(z)) .complex(Re(z), -Im(z)) else .real(z)

method("abs", "complex")
complex_abs <- function(z) Mod(z)
method("is.nan", "complex")
complex_is_nan <- function(z) is.nan(Re(z)) || is.nan(Im(z))
method("is.finite", "complex")
complex_is_finite <- function(z) is.finite(Re(z)) && is.finite(Im(z))
method("is.infinite", "complex")
complex_is_infinite <- function(z) is.infinite(Re(z)) || is.infinite(Im(z))

is_all_nan <- function(z) is.na(Re(z)) && is.na(Im(z))
scale_parts <- function(z, factor) .complex(factor * Re(z), factor * Im(z))
times_i <- function(z) .complex(-Im(z), Re(z))
over_i <- function(z) .complex(Im(z), -Re(z))

# Arithmetic ----

method("+", "complex")
complex_add <- function(x, y) .complex(Re(x) + Re(y), Im(x) + Im(y))
method("-", "complex")
complex_sub <- function(x, y) .complex(Re(x) - Re(y), Im(x) - Im(y))

plain_product <- function(x, y) {
  .complex(Re(x) * Re(y) - Im(x) * Im(y), Re(x) * Im(y) + Im(x) * Re(y))
}

# An infinite number as parts of size 0 or 1; in any other, NaN becomes 0.
direction <- function(z) {
  infinite <- is.infinite(z)
  part <- function(x) .copysign(if (infinite) is.infinite(x) else if (is.na(x)) 0 else x, x)
  .complex(part(Re(z)), part(Im(z)))
}

method("*", "complex")
complex_mul <- function(x, y) {
  product <- plain_product(x, y)
  if (!is_all_nan(product)) return(product)
  overflows <- is.infinite(scale_parts(y, Re(x))) || is.infinite(scale_parts(y, Im(x)))
  if (!is.infinite(x) && !is.infinite(y) && !overflows) return(product)
  scale_parts(plain_product(direction(x), direction(y)), Inf)
}

# Smith's method, with Baudin and Smith's care for a ratio that underflows.
smith_quotient <- function(x, y) {
  steep <- isTRUE(abs(Re(y)) < abs(Im(y)))
  large <- if (steep) Im(y) else Re(y)
  small <- if (steep) Re(y) else Im(y)
  ratio <- small / large
  by_ratio <- if (isTRUE(abs(ratio) <= 0x1p-1022)) {
    .complex(small * (Re(x) / large), small * (Im(x) / large))
  } else {
    scale_parts(x, ratio)
  }
  real <- if (steep) Re(by_ratio) + Im(x) else Im(by_ratio) + Re(x)
  imaginary <- if (steep) Im(by_ratio) - Re(x) else Im(x) - Re(by_ratio)
  divisor <- small * ratio + large
  .complex(real / divisor, imaginary / divisor)
}

method("/", "complex")
complex_div <- function(x, y) {
  # Both are moved away from the ends of the range by a power of two.
  top <- abs(Re(x)) + abs(Im(x))
  bottom <- max(abs(Re(y)), abs(Im(y)))
  subnormal <- min(abs(Re(x)), abs(Im(x))) < 0x1p-1022 && max(top, bottom) < 0x1p971
  factor <- if (isTRUE(bottom >= 0x1p1023)) 0.5 else 1
  if (isTRUE(bottom < 0x1p-52 || subnormal)) factor <- 0x1p52
  x <- scale_parts(x, factor)
  y <- scale_parts(y, factor)
  quotient <- smith_quotient(x, y)
  if (!is_all_nan(quotient)) return(quotient)
  if (isTRUE(y == 0) && !is_all_nan(x)) return(scale_parts(x, .copysign(Inf, Re(y))))
  grows <- is.infinite(x) && is.finite(y)
  if (!grows && !(is.infinite(y) && is.finite(x))) return(quotient)
  scale_parts(plain_product(direction(x), Conj(direction(y))), if (grows) Inf else 0)
}

# Powers and logarithms ----

method("sqrt", "complex")
complex_sqrt <- function(z) {
  if (is.infinite(Im(z))) return(.complex(Inf, Im(z)))
  size <- max(abs(Re(z)), abs(Im(z)))
  factor <- if (isTRUE(size > 1e300)) 0.5 else if (isTRUE(size < 1e-300)) 0x1p50 else 1
  scaled <- scale_parts(z, factor * factor)
  larger <- sqrt(0.5 * (abs(Re(scaled)) + Mod(scaled))) / factor
  smaller <- if (isTRUE(larger == 0)) 0 else abs(Im(z)) / (2 * larger)
  left <- isTRUE(Re(z) < 0)
  .complex(if (left) smaller else larger, .copysign(if (left) larger else smaller, Im(z)))
}

# A product that is zero if `x` is exactly zero, even if `size` is infinite or NaN.
sized <- function(size, x) if (isTRUE(x == 0)) x * .copysign(1, size) else size * x

# An exponential may overflow although its product with a sine does not, so from here on a part of
# it is applied afterwards.
exponent_limit <- 709

with_excess <- function(z, x) {
  if (!isTRUE(x > exponent_limit)) return(z)
  excess <- exp(x - exponent_limit)
  .complex(sized(excess, Re(z)), sized(excess, Im(z)))
}

method("exp", "complex")
complex_exp <- function(z) {
  if (is.infinite(Re(z)) && !is.finite(Im(z))) return(if (Re(z) < 0) 0i else .complex(Inf, NaN))
  size <- exp(min(Re(z), exponent_limit))
  with_excess(.complex(size * cos(Im(z)), sized(size, sin(Im(z)))), Re(z))
}

method(".log", "complex")
complex_log <- function(z) {
  large <- max(abs(Re(z)), abs(Im(z)))
  small <- min(abs(Re(z)), abs(Im(z)))
  if (isTRUE(large > 0.5 && large < 2)) {
    # Near the unit circle the squares cancel against 1, so their rounding errors count.
    first <- large * large
    second <- small * small
    errors <- .fma(large, large, -first) + .fma(small, small, -second)
    excess <- if (first < 0.5) (first - 0.5) + (second - 0.5) else (first - 1) + second
    return(.complex(0.5 * log1p(excess + errors), Arg(z)))
  }
  shift <- if (isTRUE(large > 1e300)) -1 else if (isTRUE(large < 1e-300)) 1 else 0
  factor <- if (shift < 0) 0x1p-54 else if (shift > 0) 0x1p54 else 1
  .complex(.log(Mod(scale_parts(z, factor))) - shift * (54 * log_two), Arg(z))
}

complex_log_base <- function(z, base) complex_log(z) / complex_log(as.complex(base))
method("log2", "complex")
complex_log2 <- function(z) complex_log_base(z, 2)
method("log10", "complex")
complex_log10 <- function(z) complex_log_base(z, 10)

complex_power <- function(x, y) {
  k <- Re(y)
  is_real <- isTRUE(Im(y) == 0)
  if (is_real && isTRUE(k == 0)) return(1 + 0i)
  if (isTRUE(x == 0)) {
    return(if (is_real) .complex(if (is.na(k)) k else if (k > 0) 0 else Inf, 0) else NaN * 1i)
  }
  if (!is_real || !is_integral(k) || abs(k) > 65536) return(complex_exp(y * complex_log(x)))
  if (k == 1) return(x)
  if (.is_constant(k) && k == 2) return((1 + 0i) * (x * x))
  power <- 1 + 0i
  bits <- as.integer(abs(k))
  repeat {
    if (bitwAnd(bits, 1L) == 1L) power <- power * x
    bits <- bitwShiftR(bits, 1L)
    if (bits == 0L) break
    x <- x * x
  }
  if (k < 0) 1 / (if (k == -1) x else power) else power
}

# Trigonometric and hyperbolic functions ----

# cosh(z), or sinh(z) if `odd`.
hyperbolic <- function(z, odd) {
  x <- max(min(Re(z), exponent_limit), -exponent_limit)
  if (!is.finite(Im(z)) && is.infinite(Re(z))) return(.complex(Inf, NaN))
  times <- function(size, wave) if (isTRUE(size == 0) && is.na(wave)) 0 else sized(size, wave)
  real <- times(if (odd) sinh(x) else cosh(x), cos(Im(z)))
  with_excess(.complex(real, times(if (odd) cosh(x) else sinh(x), sin(Im(z)))), abs(Re(z)))
}

method("sinh", "complex")
complex_sinh <- function(z) hyperbolic(z, TRUE)
method("cosh", "complex")
complex_cosh <- function(z) hyperbolic(z, FALSE)
method("sin", "complex")
complex_sin <- function(z) over_i(complex_sinh(times_i(z)))
method("cos", "complex")
complex_cos <- function(z) complex_cosh(times_i(z))
method("tan", "complex")
complex_tan <- function(z) over_i(complex_tanh(times_i(z)))

method("tanh", "complex")
complex_tanh <- function(z) {
  x <- Re(z)
  if (is.infinite(x)) return(.complex(sign(x), 0))
  slope <- tan(Im(z))
  secant_squared <- 1 + slope * slope
  if (isTRUE(abs(x) > 20)) {
    return(.complex(sign(x) + 0 * slope, 4 * slope / secant_squared * exp(-2 * abs(x))))
  }
  s <- sinh(x)
  inverse <- 1 / (1 + secant_squared * s * s)
  .complex(sized(secant_squared * sqrt(1 + s * s) * inverse, s), sized(inverse, slope))
}

# On the real cuts R ignores the sign of zero: it comes from below on the right, and from above on
# the left.
beside_cut <- function(z) {
  if (isTRUE(Im(z) == 0 && abs(Re(z)) > 1)) .complex(Re(z), .copysign(0, -Re(z))) else z
}

# asin(z) and the real part of acos(z).
arc_parts <- function(point) {
  z <- beside_cut(point)
  if (is.infinite(z) || isTRUE(abs(Re(z)) + abs(Im(z)) > 1e150)) {
    height <- .copysign(.log(Mod(scale_parts(z, 0.5))) + 2 * log_two, Im(z))
    return(list(sine = .complex(atan2(Re(z), abs(Im(z))), height), cosine = abs(Arg(z))))
  }
  below <- sqrt(.complex(1 - Re(z), -Im(z)))
  above <- sqrt(.complex(1 + Re(z), Im(z)))
  height <- asinh(Im(plain_product(Conj(below), above)))
  list(
    sine = .complex(atan2(Re(z), Re(plain_product(below, above))), height),
    cosine = 2 * atan2(Re(below), Re(above))
  )
}

method("asin", "complex")
complex_asin <- function(z) arc_parts(z)$sine

method("acos", "complex")
complex_acos <- function(z) {
  parts <- arc_parts(z)
  .complex(parts$cosine, -Im(parts$sine))
}

method("asinh", "complex")
complex_asinh <- function(z) over_i(complex_asin(times_i(z)))

# As in R, the real part is negative below the real axis.
method("acosh", "complex")
complex_acosh <- function(z) times_i(complex_acos(z))

method("atan", "complex")
complex_atan <- function(z) over_i(complex_atanh(times_i(z)))

method("atanh", "complex")
complex_atanh <- function(point) {
  z <- beside_cut(point)
  x <- abs(Re(z))
  y <- Im(z)
  if (is.infinite(z) || isTRUE(x + abs(y) > 1e150)) {
    return(.complex(if (is.infinite(z)) 0 else Re(1 / z), .copysign(pi / 2, y) + 0 * sign(y)))
  }
  real <- if (isTRUE(x == 1 && abs(y) < 1e-150)) {
    0.5 * (log_two - .log(abs(y)))
  } else {
    0.25 * log1p(4 * x / ((1 - x)^2 + y * y))
  }
  .complex(.copysign(real, Re(z)), 0.5 * atan2(2 * y, (1 - x) * (1 + x) - y * y))
}
