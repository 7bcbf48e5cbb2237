# The cache lasts as long as the process, so each test has code that no other test has.

# How many pieces of machine code it makes. With one thread, each is compiled by itself.
pieces_made <- function(code) {
  old <- options(gpukernel.threads = 1L)
  on.exit(options(old))
  steps <- gpuProfile(code)
  sum(steps$kind == "compile" & steps$device != "host")
}

x <- c(0.3, 1.7, 2.9, 0.8, 1.1)

test_that("functions that differ only in names share their machine code", {
  first <- function(x) sum(atan(x) * sinh(x) + cos(x))
  second <- function(values) {
    angle <- atan(values)
    sum(angle * sinh(values) + cos(values))
  }
  expect_gt(pieces_made(gpuFunction(first)(x)), 0L)
  expect_identical(pieces_made(result <- gpuFunction(second)(x)), 0L)
  expect_equal(result, second(x))
})

test_that("code outlives the function that it was made for", {
  f <- function(x) max(asinh(x) / cosh(x) - tan(x))
  expect_gt(pieces_made(gpuFunction(f)(x)), 0L)
  gc()
  expect_identical(pieces_made(gpuFunction(f)(x)), 0L)
})

test_that("more calls of a helper, with other constants and columns, make no more kernels", {
  helper <- function(v) sum(asinh(v - max(v))) / 3
  summed <- function(calls) {
    terms <- sprintf("helper(tanh(m[, %d] * %g))", seq_len(calls), seq_len(calls) + 0.25)
    eval(str2lang(paste("function(m)", paste(terms, collapse = " + "))))
  }
  m <- matrix(seq(0, 0.2, length.out = 16 * 50), 50)
  expect_gt(pieces_made(gpuFunction(summed(8))(m)), 1L)
  # Only the host code is new.
  expect_identical(pieces_made(result <- gpuFunction(summed(16))(m)), 1L)
  expect_equal(result, summed(16)(m))
})

test_that("code that differs in one detail is not confused", {
  values <- c(-2, -0, 0, 3, 5)
  bodies <- alist(
    x * 2.5, x * 3.5, x / 2.5, x / 4, 2.5 / x, x - 2.5, 2.5 - x, x * 2.5 + 2.5, x * 2.5 + 3.5,
    x * 0, x * -0, x + NA_real_, x + NaN, x < 3, x <= 3, x %% 3, x %% 4, x %/% 3,
    floor(x / 3), ceiling(x / 3), cumsum(x), cumprod(x), c(2, 4, 8)[x %% 3 + 1],
    c(2, 4, 9)[x %% 3 + 1]
  )
  for (body in bodies) {
    f <- eval(bquote(function(x) .(body)))
    expect_true(identical(gpuFunction(f)(values), f(values), num.eq = FALSE), label = deparse(body))
  }
})

# The host code, and on a GPU the kernel that keeps the first sum there.
new_for_two_sums <- if (on_cpu()) 1L else 2L

test_that("shared code fails at the place of the call that failed", {
  by_first <- compile_whole(function(a, i) sum(sapply(i, function(k) atan(a[[k]]))))
  by_second <- compile_whole(function(b, j) sum(sapply(j, function(n) atan(b[[n]]))))
  by_first(x, 1:5)
  expect_identical(pieces_made(by_second(x, 1:5)), 0L)
  expect_error(by_first(x, 2:6), "a[[k]]", fixed = TRUE)
  expect_error(by_second(x, 2:6), "b[[n]]", fixed = TRUE)

  both <- compile_whole(function(a, i, b, j) {
    sum(sapply(i, function(k) atan(a[[k]]))) + sum(sapply(j, function(n) atan(b[[n]])))
  })
  expect_lte(pieces_made(both(x, 1:5, x, 1:4)), new_for_two_sums)
  expect_error(both(x, 2:6, x, 1:4), "a[[k]]", fixed = TRUE)
  expect_error(both(x, 1:5, x, 3:6), "b[[n]]", fixed = TRUE)
})

test_that("shared code warns at the place of the call that warned", {
  gpuFunction(function(a) sum(tanh(sqrt(a))))(x)
  both <- gpuFunction(function(a, b) sum(tanh(sqrt(a))) + sum(tanh(sqrt(b))))
  expect_lte(pieces_made(both(x, x[-1])), new_for_two_sums)
  expect_identical(tryCatch(both(-x, x[-1]), warning = conditionCall), quote(sqrt(a)))
  expect_identical(tryCatch(both(x, -x[-1]), warning = conditionCall), quote(sqrt(b)))
})

test_that("kernels that share code report their own failures", {
  first <- compileGPUKernel(function(from, to) to[globalIndex()] <- sinh(from[globalIndex() + 2L]))
  second <- compileGPUKernel(function(u, v) v[globalIndex()] <- sinh(u[globalIndex() + 2L]))
  expect_error(.gpu(first, x, x, threads = 5), "from[globalIndex() + 2L]", fixed = TRUE)
  expect_error(.gpu(second, x, x, threads = 5), "u[globalIndex() + 2L]", fixed = TRUE)
})

test_that("the kernels that a first call launches are compiled in one batch with its host code", {
  devices <- gpuDevices()
  skip_if(devices$processors[devices$device == "cpu"] < 2L)
  old <- options(gpukernel.threads = 2L)
  on.exit(options(old))
  f <- function(x, flag) {
    y <- acosh(x + 1) / sum(expm1(x))
    if (flag) max(log2(y - min(y) + 1)) else min(log10(y + max(y)))
  }
  long <- seq(0.1, 3, length.out = 200)
  fast <- gpuFunction(f, device = "cpu")
  steps <- gpuProfile(result <- fast(long, TRUE))
  expect_equal(result, f(long, TRUE))
  expect_gt(sum(steps$kind == "launch"), 2L)
  expect_identical(sum(steps$kind == "compile" & steps$device == "cpu"), 1L)
  # The branch that the first call did not take is compiled when it is needed.
  expect_gt(pieces_made(result <- fast(long, FALSE)), 0L)
  expect_equal(result, f(long, FALSE))
})

test_that("a kernel has a step for its machine code only when that is made", {
  run <- function() {
    kernel <- compileGPUKernel(function(x) x[1] <- x[1] * 17.25 + 913)
    pieces_made(.gpu(kernel, x = 1, threads = 1))
  }
  expect_identical(c(run(), run()), c(1L, 0L))
})

test_that("a user's routine is never bound to one of the runtime's", {
  gpuFunction(function(x) sum(x))(1:3)
  routines <- getGPUBuiltInRoutines(`gk::free` = list(DoubleType, DoubleType))
  f <- function(x) x[1] <- `gk::free`(x[1])
  kernel <- compileGPUKernel(f, .builtInRoutines = routines)
  expect_bad_argument(.gpu(kernel, x = 1, threads = 1, device = "cpu"), "only on a GPU")
})

test_that("loops over different columns of a matrix share their machine code", {
  m <- matrix(seq(0.01, 4, length.out = 400), 100)
  second <- function(m) sum(tanh(m[, 2]) * cospi(m[, 2]))
  fourth <- function(m) sum(tanh(m[, 4]) * cospi(m[, 4]))
  expect_gt(pieces_made(gpuFunction(second)(m)), 1L)
  # Only the host code differs.
  expect_identical(pieces_made(result <- gpuFunction(fourth)(m)), 1L)
  expect_equal(result, fourth(m))
})

test_that("host code gives the same bits when it calls one copy of an elementary function", {
  skip_if_not(on_cpu())
  many <- gpuFunction(function(x) c(exp(x[1]), exp(x[2]), exp(x[3]), exp(x[4]), exp(x[5])))
  one <- gpuFunction(function(x) exp(x[1]))
  x <- c(0.3, -740, 710, NA, 12.5)
  expect_identical(many(x), vapply(x, one, 0))
  expect_output(showCode(many, "cpu-llvm"), "call double @gk.exp", fixed = TRUE)
})
