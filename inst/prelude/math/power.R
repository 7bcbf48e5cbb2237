# Powers and logarithms.

builtin(operator, light)
`^` <- function(e1, e2) {
  if (is.complex(e1) || is.complex(e2)) return(complex_power(as.complex(e1), as.complex(e2)))
  x <- .like(.real(e1), e1, e2)
  y <- .like(.real(e2), e1, e2)
  if (.is_constant(e2) && !is.na(e2)) {
    # Each formula is within 2 ulp. Adding 0 turns -0 into 0, as R does.
    if (e2 == 2) return(x * x)
    if (e2 == 1) return(x + 0)
    if (e2 == 3) return(x * x * (x + 0))
    if (e2 == 4) return((x * x) * (x * x))
    if (e2 == -1) return(1 / (x + 0) + 0)
    if (e2 == -2) return(inverse_square(x))
    if (e2 == 0.5) return(sqrt(x + 0))
    if (e2 == -0.5) return(1 / sqrt(x + 0))
    if (e2 == 1.5) return((x + 0) * sqrt(x + 0))
    if (e2 == -1.5) return(inverse_root_cubed(x))
  }
  # Past this exponent only the powers of 0, 1 and -1 are representable.
  if (is_integral(y) && abs(y) <= 1074) integral_power(x, y) else general_power(x, y)
}

# Here and below, x is moved towards 1 so that the divisor is in range whenever the result is.
inverse_square <- function(x) {
  scale <- either(isTRUE(abs(x) > 1), 0x1p-40, 0x1p40, x)
  scaled <- x * scale
  scale * scale / (scaled * scaled)
}

inverse_root_cubed <- function(x) {
  large <- isTRUE(x > 1)
  scaled <- (x + 0) * either(large, 0x1p-40, 0x1p40, x)
  root <- sqrt(scaled)
  # Without the root's rounding error, the three roundings could come to more than 2 ulp.
  error <- 0.5 * root * .fma(-root, root, scaled)
  cube <- .fma(scaled, root, if (is.finite(error)) error else 0)
  either(large, 0x1p-60, 0x1p60, x) / cube
}

# Binary powering that carries each product's rounding error along (Graillat's compensated
# product). It is exact whenever the result is representable, which a GPU's pow() is not.
integral_power <- function(x, y) {
  base <- x + 0
  base_error <- .like(0, x)
  if (y < 0) {
    inverse <- 1 / base + 0
    base_error <- inverse * .fma(-inverse, base, 1)
    base <- inverse
  }
  power <- .like(1, x)
  error <- .like(0, x)
  bits <- as.integer(abs(y))
  repeat {
    if (bitwAnd(bits, 1L) == 1L) {
      error <- product_error(power, error, base, base_error)
      power <- power * base
    }
    bits <- bitwShiftR(bits, 1L)
    if (bits == 0L) break
    base_error <- product_error(base, base_error, base, base_error)
    base <- base * base
  }
  if (is.finite(error) && error != 0) power + error else power
}

general_power <- function(x, y) {
  power <- .pow(x + 0, y)
  if (is_positive(x) && is.finite(y)) return(power)
  # Where R and C differ.
  if (isTRUE(x == 1)) return(x)
  if (is.na(x) || is.na(y)) return(x + y)
  if (x < 0 && !is_integral(y)) return(.like(NaN, x))
  if (is.infinite(x)) power + 0 else power
}

builtin(math_function, attributes_of_longest, light, warns_of_nan, nan_if_negative)
log <- function(x, base = exp(1)) {
  if (missing(base)) return(if (is.complex(x)) complex_log(x) else .log(.real(x)))
  if (is.complex(x) || is.complex(base)) return(complex_log_base(as.complex(x), base))
  value <- .like(.real(x), x, base)
  if (isTRUE(base == 10)) return(log10(value))
  if (isTRUE(base == 2)) return(log2(value))
  .log(value) / .log(.like(.real(base), x, base))
}
