all_pairs <- function(parts) complex(real = rep(parts, each = length(parts)), imaginary = parts)

set.seed(1)
ordinary <- complex(real = rnorm(40, sd = 3), imaginary = rnorm(40))
# These lie on every cut, from both sides.
axes <- all_pairs(c(0, -0, 0.5, -0.5, 2, -2.5))
extreme <- all_pairs(c(0, -0, 1, -2.5, 1e-300, 1e300, Inf, -Inf, NaN))

# Compares part by part, so that a small part is not hidden by a large one.
expect_parts <- function(f, ..., tolerance = 0, floor = 0) {
  want <- suppressWarnings(f(...))
  got <- in_kernel(f, ..., .out = vector(typeof(want), length(want)))
  expect_close(c(Re(got), Im(got)), c(Re(want), Im(want)), tolerance, floor)
}

unary <- function(name) eval(bquote(function(z) .(as.name(name))(z)))

test_that("arithmetic gives R's bits, infinities included", {
  z <- c(extreme, ordinary[1:8])
  pairs <- expand.grid(x = z, y = z)
  for (operator in c("+", "-", "*", "/")) {
    expect_parts(eval(bquote(function(x, y) .(as.name(operator))(x, y))), pairs$x, pairs$y)
  }
})

test_that("the other operand may be of any type", {
  z <- ordinary[1:4]
  expect_parts(function(z, x) (x - z) * x / z + TRUE, z, c(1.5, -0, Inf, 2))
  expect_parts(function(z, k) k / z - z * k, z, 1:4)
  expect_true(is.na(in_kernel(function(z, k) z + k, 1i, NA_integer_, .out = 0i)))
})

test_that("roots, exponentials and logarithms hold over the whole plane", {
  near_circle <- complex(modulus = 1 + 1e-9, argument = 1:3)
  z <- c(ordinary, axes, extreme, near_circle, 709.9 + 1i, 1.5e308 + 1.5e308i, 5e-324 + 5e-324i)
  for (name in c("sqrt", "exp", "log", "sinh", "cosh", "tanh", "Mod", "abs", "Arg")) {
    expect_parts(unary(name), z, tolerance = 2e-15, floor = 1e-300)
  }
  expect_parts(function(z) log(z, 3) + log2(z) + log10(z), ordinary, tolerance = 2e-15, floor = 1)
  expect_parts(function(z) log(2, z), ordinary, tolerance = 2e-15, floor = 1)
})

test_that("trigonometric functions take R's side of each cut", {
  for (name in c("sin", "cos", "tan", "asin", "acos", "atan", "asinh", "acosh", "atanh")) {
    expect_parts(unary(name), c(ordinary, axes, 1e200 + 1e200i), tolerance = 2e-15, floor = 1e-100)
  }
})

test_that("whole powers are R's products, and others are close", {
  pairs <- expand.grid(z = c(ordinary[1:8], extreme), k = c(0, 1, 2, 7, -1, -3))
  expect_parts(function(z, k) z^k, pairs$z, pairs$k)
  expect_parts(function(z) z^2, c(ordinary, extreme))
  pairs <- expand.grid(z = c(ordinary, axes), w = c(0.5, -1.5, 1i, 2 - 1i))
  expect_parts(function(z, w) z^w, pairs$z, pairs$w, tolerance = 1e-13, floor = 1)
  expect_parts(function(z) 2^z, ordinary, tolerance = 1e-14, floor = 1)
})

test_that("numbers are made from parts, and taken apart", {
  x <- c(1.5, -2, 0, NA)
  expect_parts(function(x, y) complex(real = x, imaginary = y), x, 1:4)
  expect_parts(function(x) complex(imaginary = x), x)
  expect_parts(function(r, t) complex(modulus = r, argument = t), 1:3, x[1:3], tolerance = 1e-15)
  expect_parts(function(z) round(Conj(z), 1) + round(z), ordinary)
  for (name in c("Mod", "Arg", "Conj")) expect_same_as_r(unary(name), x)
  expect_same_as_r(function(z) is.nan(z) + 2L * is.finite(z) + 4L * is.infinite(z), extreme)
})

test_that("what has no meaning for a complex number is refused", {
  expect_error(in_kernel(function(z) floor(z), 1i), "complex", class = "gpukernel_compile_error")
  expect_error(in_kernel(function(z) dnorm(z), 1i), "complex", class = "gpukernel_compile_error")
  expect_error(in_kernel(function(x) Re(complex(3, x)), 1), "one number at a time")
})
