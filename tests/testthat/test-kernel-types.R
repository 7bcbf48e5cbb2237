# The nearest single-precision numbers.
single <- function(x) readBin(writeBin(x, raw(), size = 4), "double", length(x), size = 4)

# What `x` becomes as an argument of the given type.
passed_as <- function(x, type) {
  kernel <- compileGPUKernel(function(x) x[1] <- x[1], list(pointerType(type)))
  .gpu(kernel, x, blockDim = 1)
}

# Runs `f` on elements of `a` and `b`, which have the given type, as does the result.
in_type <- function(type, f, a, b = a) {
  kernel <- map_kernel(f, 2L, rep(list(pointerType(type)), 3L))
  .gpu(kernel, numeric(length(a)), a, b, threads = length(a))
}

test_that("an argument is converted if that loses nothing", {
  expect_identical(passed_as(c(1L, NA), DoubleType), c(1, NA))
  expect_identical(passed_as(c(TRUE, NA), Int32Type), c(1L, NA))
  expect_identical(passed_as(c(-3, NA), Int32Type), c(-3L, NA))
  expect_identical(passed_as(c(0, 1, NA), LogicalType), c(FALSE, TRUE, NA))
  expect_identical(passed_as(c(0, 255), Int8Type), as.raw(c(0, 255)))
  expect_identical(passed_as(c(5, NA), Int64Type), c(5L, NA))
  expect_identical(passed_as(c(2^53, -2^31, NA), Int64Type), c(2^53, -2^31, NA))
  expect_close(passed_as(c(0.1, -0, 1e300, NA), FloatType), c(single(0.1), -0, Inf, NA))
})

test_that("an argument that would lose something is named", {
  lossy <- list(
    list(1.5, Int32Type), list(2^31, Int32Type), list(-2^31, Int32Type), list(Inf, Int64Type),
    list(2^63, Int64Type), list(2, LogicalType), list(256, Int8Type), list(NA, Int8Type),
    list(1i, DoubleType), list("1", DoubleType), list(list(1), DoubleType), list(NULL, DoubleType)
  )
  for (case in lossy) expect_bad_argument(passed_as(case[[1]], case[[2]]), "`x`")
})

test_that("scalars of each type arrive", {
  f <- function(out, l, r, n, w, s, d) {
    values <- c(l, as.integer(r), n, w, as.double(s), d)
    for (k in 1:6) out[k] <- values[k]
  }
  types <- list(DoublePtrType, LogicalType, Int8Type, Int32Type, Int64Type, FloatType, DoubleType)
  launch <- function(...) .gpu(compileGPUKernel(f, types), numeric(6), ..., blockDim = 1)
  expect_identical(launch(TRUE, 200, -5, -2^40, 0.1, 0.1), c(1, 200, -5, -2^40, single(0.1), 0.1))
  expect_close(launch(NA, 0, NA, NA, NA, NA), c(NA, 0, NA, NA, NA, NA))
  expect_bad_argument(launch(TRUE, 1, 1:2, 1, 1, 1), "`n`")
})

test_that("float arithmetic is correctly rounded, and never fused", {
  withr::local_seed(1)
  data <- all_pairs(single(c(edge_doubles, rnorm(8), 1e-40, 3e38)))
  a <- data$a
  b <- data$b
  expect_close(in_type(FloatType, \(a, b) a * b + a, a, b), single(single(a * b) + a))
  expect_close(in_type(FloatType, \(a, b) a / b - b, a, b), single(single(a / b) - b))
  expect_close(in_type(FloatType, \(a, b) sqrt(abs(a)), a), single(sqrt(abs(a))))
  expect_close(in_type(FloatType, \(a, b) max(floor(a), b), a, b), pmax(floor(a), b))
  expect_close(in_type(FloatType, \(a, b) a * 0.1, a), single(a * single(0.1)))
})

test_that("float functions are within 2 ulp", {
  withr::local_seed(1)
  a <- single(c(runif(100), rnorm(100, 0, 10), 0, Inf, NA))
  for (f in list(exp, log, sin, cos, tanh, log1p, atan)) {
    got <- suppressWarnings(in_type(FloatType, function(a, b) f(a), a))
    expect_close(got, suppressWarnings(single(f(a))), 2^-22, floor = 2^-126)
  }
})

test_that("a float kernel has no double arithmetic, unless .useFloat is off", {
  skip_if_not(gpuToolchain()["libdevice", "found"], "needs the CUDA toolkit")
  f <- function(x, n) {
    s <- 0
    for (k in seq_len(n)) s <- s + ifelse(x[k] > 0.5, exp(-x[k]^2 / 2), max(x[k], 0) * pi) / k
    x[1] <- s
  }
  doubles <- function(...) {
    ptx <- generatePTX(compileGPUKernel(f, list(FloatPtrType, Int32Type), ...))
    count_matches(ptx, "(add|sub|mul|div|fma)[.a-z]*\\.f64")
  }
  expect_equal(doubles(), 0)
  expect_gt(doubles(.useFloat = FALSE), 0)
})

test_that("a double beside a float is never narrowed", {
  captured <- 0.1
  f <- function(out, x, y) {
    out[1] <- x[1] * y
    out[2] <- x[1] * captured
    s <- 0
    for (k in 1:3) s <- s + 0.1
    out[3] <- s * x[1]
  }
  kernel <- compileGPUKernel(f, list(DoublePtrType, FloatPtrType, DoubleType))
  expect_identical(.gpu(kernel, numeric(3), 3, 0.1, blockDim = 1), 3 * c(0.1, 0.1, 0.1 + 0.1 + 0.1))
})

test_that("64-bit integers are exact past 2^53, and overflow to NA", {
  a <- c(2^31 + 1, -2^31 - 1, 7, NA)
  expect_identical(in_type(Int64Type, \(a, b) (a * a) %% 1000L, a), c(201L, 201L, 49L, NA))
  expect_identical(in_type(Int64Type, \(a, b) (a * a + 1L) %/% a - a, a), c(0L, -1L, 0L, NA))
  expect_identical(in_type(Int64Type, \(a, b) a %/% b, c(-7, 7), c(2, 0)), c(-4L, NA))
  a <- c(2^32, -2^32, 2)
  expect_warning(got <- in_type(Int64Type, `*`, a, rep(2^31, 3)), "overflow")
  expect_identical(got, c(NA, NA, 2^32))
})

test_that("indices and lengths are 64-bit", {
  f <- function(x) x[1] <- (globalIndex() + length(x)) * .Machine$integer.max
  expect_identical(run_once(f, 0), 2 * .Machine$integer.max)
})

test_that("a pointer type may name the global address space", {
  kernel <- compileGPUKernel(function(x) x[1] <- 2, list(pointerType(DoubleType, addrspace = 1)))
  expect_match(stage_text(kernel, "llvm"), "addrspace(1) %x", fixed = TRUE)
  expect_identical(.gpu(kernel, 0, blockDim = 1), 2)
  expect_identical(pointerType(FloatType), FloatPtrType)
})
