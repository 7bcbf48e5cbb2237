binary <- function(names) lapply(names, function(name) call(name, quote(a), quote(b)))
unary <- function(names) lapply(names, function(name) call(name, quote(a)))
logicals <- c(TRUE, FALSE, NA)

operators <- c(
  binary(c("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&", "|", "&&", "||", "xor")),
  binary(c("min", "max", "pmin", "pmax")),
  alist(pmin(a, b, na.rm = TRUE), pmax(a, b, na.rm = TRUE), any(a, b), all(a, b, na.rm = TRUE))
)

test_that("operators give R's bits and types for every pair of types", {
  values <- list(edge_doubles, edge_integers, logicals)
  for (a in values) for (b in values) expect_expressions(operators, all_pairs(a, b))
})

test_that("constants are folded to what the operators give at run time", {
  pairs <- all_pairs(list(0, -2.5, Inf, NA_real_, -7L, 2147483647L, NA))
  for (name in c("+", "*", "/", "%%", "%/%", "<=", "==", "&", "||", "max")) {
    expect_expressions(Map(call, name, pairs$a, pairs$b), list(unused = 0))
  }
})

test_that("an operation with one constant keeps -0, NA and infinities", {
  code <- alist(
    a + 0, 0 + a, a + -0, a - 0, 0 - a, a * 0, a * 1, a * -1, a / 1, a / 3, a / 4, 0 / a, a - a,
    a / a, a == a, a <= a, a + 0L, a * 0L, a %/% 1L, a & FALSE, a | TRUE, a & TRUE, a < Inf,
    a > NA, a^0, a^1, a^2, 1^a, -(-a), (a + 1) - 1, (a + 0.1) + 0.2,
    if (!is.na(a) && a < 0) a else 0, if (!is.na(a) && a >= 0) 0 else a,
    a < 0, a <= 0, 0 < a, 0 <= a
  )
  expect_expressions(code, list(a = c(edge_doubles, 2^-1074, -2^-1074)))
  expect_expressions(code, list(a = edge_integers))
})

test_that("a logical less one is -1", {
  # LLVM 19's NVPTX drops the sign when it converts a single bit to a real.
  code <- alist(a - 1L, -a, (a - 1L) / 2, as.double(-(b > 0)), if (b > 0) -1L else 0L)
  expect_expressions(code, list(a = logicals, b = c(1, 0, -1)))
})

test_that("products and sums are neither fused nor reordered", {
  withr::local_seed(1)
  code <- alist(a * b + c, c - a * b, a * a - b * b, a + b + c, a + (b + c), a / b / c, sqrt(a) * b)
  expect_expressions(code, list(a = runif(200), b = rnorm(200), c = rnorm(200)))
})

test_that("subnormal numbers are not flushed to zero", {
  code <- alist(a + b, a * b, a / b, sqrt(a), a > 0, ceiling(a), as.logical(a), sign(a))
  expect_expressions(code, all_pairs(c(5e-324, -5e-324, 1e-310, 2.3e-308, 0.5, 3)))
})

test_that("%% and %/% are R's", {
  withr::local_seed(1)
  code <- c(binary(c("%%", "%/%")), alist(a %% 2L, a %/% -3L, a %% 1, a %/% 8, 100L %% b))
  expect_expressions(code, all_pairs(edge_integers))
  expect_expressions(code, all_pairs(c(-9:9, 2^31, -2^40, 2^52, 0.25, -1.5)))
  expect_expressions(code, all_pairs(edge_doubles[!edge_doubles %in% c(1e300, 1e-300)]))
  expect_expressions(code, list(a = rnorm(300, 0, 100), b = rnorm(300)), 1e-15, floor = 1)
  expect_expressions(code, all_pairs(1:10 / 10), 1e-15, floor = 1)
})

test_that("a remainder lies between 0 and the divisor, however large the quotient", {
  remainders <- in_kernel(function(a) a %% 7, 10^(15:300))
  expect_true(all(remainders >= 0 & remainders < 7))
})

test_that("powers are R's", {
  expect_expressions(alist(a^b), all_pairs(edge_doubles), 5e-16)
  expect_expressions(alist(a^b), all_pairs(edge_integers), 5e-16)
  expect_expressions(alist(a^3, a^-1, a^0.5, a^-2L, 2^a, 10^a), list(a = edge_doubles), 5e-16)
})

test_that("functions of one number give R's bits and types", {
  code <- unary(c(
    "-", "+", "!", "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "isTRUE", "isFALSE",
    "is.na", "is.nan", "is.finite", "is.infinite", "is.numeric", "is.logical", "is.double",
    "is.integer", "is.null", "as.logical", "as.integer", "as.double", "as.numeric", "as.raw"
  ))
  halves <- c(1.5, -3.5, 0.49999999999999994, 2^52 - 0.5, 2147483647.9, -2147483648, 255.9, 256)
  for (a in list(c(edge_doubles, halves), edge_integers, logicals)) {
    expect_expressions(code, list(a = a))
  }
})

test_that("round() and signif() to digits are R's", {
  data <- all_pairs(c(0.15, 0.25, 0.35, -2.675, 1234.5678, 1e-7, 1e15, 0, Inf, NA), -2:4)
  expect_expressions(alist(round(a, b), round(a, digits = 2), signif(a, b)), data, 5e-16)
})

test_that("bitwise functions are R's", {
  code <- c(binary(c("bitwAnd", "bitwOr", "bitwXor", "bitwShiftL", "bitwShiftR")), unary("bitwNot"))
  expect_expressions(code, all_pairs(c(edge_integers, 31L, 32L)))
  expect_expressions(code, all_pairs(c(0, 1, 5, 31, -3, 2^30, NA)))
})

test_that("raw values compare, combine and convert as in R", {
  code <- c(binary(c("&", "|", "xor", "==", "<")), alist(!a, as.integer(a), a > 100, a == TRUE))
  expect_expressions(code, all_pairs(as.raw(c(0, 1, 127, 128, 255))))
})

test_that("min() and max() put NA before NaN", {
  code <- alist(is.nan(min(a, b)), is.nan(max(a, b)), is.nan(max(a, 1, b)), is.nan(pmax(a, b)))
  expect_expressions(code, all_pairs(c(1, NA, NaN)))
})

test_that("min() and max() of nothing but NA are infinite", {
  code <- alist(min(a, b, na.rm = TRUE), max(a, b, 1L, na.rm = TRUE), max(c(a, b), a), min(a))
  expect_expressions(code, all_pairs(edge_integers))
  expect_expressions(code, all_pairs(edge_doubles))
})

test_that("ifelse() gives NA for NA, and evaluates only the arm that it needs", {
  code <- alist(
    ifelse(a, b, -1), ifelse(a > 0, 1L, 0L), ifelse(no = 1, yes = b, test = a),
    ifelse(is.na(a) | a == a, 1, stop("not needed"))
  )
  expect_expressions(code, all_pairs(c(0, 2, NA), c(1.5, NA)))
})

test_that("&& and || skip their second operand", {
  code <- alist(
    a > 5 && stop("not skipped"), a < 5 || stop("not skipped"),
    c(b <- 0, a == 1 && (b <- 1), a == 2 || (b <- b + 2), b)[4]
  )
  expect_expressions(code, list(a = 1:3))
})

test_that("R's constants are known", {
  code <- alist(
    pi, T, F, Inf, NaN, NA, NA_integer_, NA_real_, base::pi, .Machine$double.eps, # nolint
    .Machine$integer.max, .Machine$double.xmax, is.nan(NA_real_), is.nan(NaN), 0x10L, 1e-320
  )
  expect_expressions(code, list(unused = 0))
})

test_that("elementary functions are within 2 ulp, with R's special values", {
  withr::local_seed(1)
  code <- unary(c(
    "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"
  ))
  a <- c(edge_doubles, runif(150, -1, 1), rnorm(150, 0, 20), exp(runif(99, -700, 700)))
  a <- c(a, 709.7, 710, -745, pi, pi / 2, 1e22)
  # R's own library may be an ulp out too.
  expect_expressions(code, list(a = a), 3 * 2^-52, floor = 2^-1022)
  expect_expressions(code, list(a = edge_integers), 3 * 2^-52)
  expect_expressions(alist(atan2(a, b), log(a, b)), all_pairs(edge_doubles), 3 * 2^-52)
})

test_that("exact powers and their logarithms are exact, so that floor() of them is R's", {
  code <- alist(2^a, log2(2^a), log2(2^-a), log(2^a, 2), 10^a, log10(10^a), 3^a, a^3, (-1)^a)
  expect_expressions(code, list(a = as.double(0:22)))
})

test_that("odd functions keep the sign of zero", {
  odd <- c("expm1", "log1p", "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh")
  expect_expressions(unary(odd), list(a = c(0, -0)))
})

test_that("integer overflow gives NA and one warning", {
  got <- evaluate_promise(in_kernel(\(a) a * a + a, c(2L, 46341L, 46342L), .out = integer(3)))
  expect_identical(got$result, c(6L, NA, NA))
  expect_length(got$warnings, 1L)
  expect_match(got$warnings, "integer overflow")
})

test_that("what does not overflow, or is not run, gives no warning", {
  guarded <- function(a) if (is.na(a) || a < 100L) a * a else 0L
  expect_silent(got <- in_kernel(guarded, c(3L, NA, 50000L), .out = integer(3)))
  expect_identical(got, c(9L, NA, 0L))
})

test_that("coercion warns of what it loses", {
  expect_warning(in_kernel(as.integer, 3e9), "integer range", class = "gpukernel_warning")
  expect_warning(in_kernel(as.raw, 256, .out = raw(1)), "raw", class = "gpukernel_warning")
})

test_that("%in% tells NA from NaN, in any kind of vector", {
  captured <- c(2.5, NaN, -7)
  expect_same_as_r(function(x) x %in% c(0, 3, NA), edge_doubles)
  expect_same_as_r(function(x) x %in% captured, edge_doubles)
  expect_same_as_r(function(x) x %in% c(NA, 2) || x %in% -1:0, edge_integers)
})
