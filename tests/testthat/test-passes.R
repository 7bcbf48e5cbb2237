# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

# The IR for a launch with these arguments, before and after the scalar pipeline.
compile_ir <- function(f, ...) {
  kernel <- compileGPUKernel(f)
  before <- withr::with_options(
    list(gpukernel.dump = "lowering"),
    capture.output(invisible(.gpu(kernel, ..., blockDim = 32)))
  )
  list(before = paste(before, collapse = "\n"), after = stage_text(kernel, "ir"))
}

expect_count <- function(ir, pattern, count) {
  label <- sprintf("The count of `%s`", pattern)
  expect_equal(count_matches(ir$after, pattern), count, label = label)
}

# That a pattern does not match means something only beside a case in which it does: by default,
# the same kernel before the passes.
expect_absent <- function(ir, patterns, control = ir$before) {
  for (pattern in patterns) {
    expect_match(control, pattern, label = "The control")
    expect_count(ir, pattern, 0)
  }
}

x <- as.double(1:64)
real_arithmetic <- "f64 = (add|sub|mul|floor|abs|min|max|convert)"

test_that("`x[i + 1]` is consecutive, and has no double arithmetic", {
  ir <- compile_ir(function(y, x) { i <- globalIndex(); y[i] <- x[i + 1] }, x, x)
  expect_absent(ir, real_arithmetic)
  gather <- compile_ir(function(y, x, k) { i <- globalIndex(); y[i] <- x[k[i] + 1L] }, x, x, 1:32)
  expect_absent(ir, c("varying i64", "overflows", "warn"), control = gather$after)
})

test_that("strides are found", {
  f <- function(y, x) { i <- globalIndex(); y[2 * i - 1] <- x[length(x) + 1 - i] }
  ir <- compile_ir(f, x, x)
  expect_match(ir$after, "linear(2)", fixed = TRUE)
  expect_match(ir$after, "linear(-1)", fixed = TRUE)
  expect_absent(ir, real_arithmetic)
})

test_that("a double that counts to an integral argument is an integer", {
  f <- function(y, x, n) { k <- 1; while (k <= n) { y[globalIndex()] <- x[k]; k <- k + 1 } }
  expect_absent(compile_ir(f, x, x, 10), real_arithmetic)
  f <- function(y, n) for (k in 1:n) y[globalIndex()] <- y[k + 32]
  expect_absent(compile_ir(f, x, 10), real_arithmetic)
})

test_that("what all threads share is uniform", {
  f <- function(y, x) { s <- 0; for (k in seq_along(x)) s <- s + x[k]; y[globalIndex()] <- s }
  own <- function(y, x) y[globalIndex()] <- x[globalIndex()]
  expect_absent(compile_ir(f, x, x), "varying f64", control = compile_ir(own, x, x)$after)
})

test_that("a loop over a row of a matrix has consecutive loads", {
  f <- function(y, m) { i <- globalIndex(); for (j in seq_len(ncol(m))) y[i] <- y[i] + m[i, j] }
  g <- function(y, m) { i <- globalIndex(); for (j in seq_len(nrow(m))) y[i] <- exp(m[j, i]) }
  column <- compile_ir(g, x, matrix(x, 2))
  expect_absent(compile_ir(f, x, matrix(x, 32)), "varying i64", control = column$after)
})

test_that("a bounded integer loses its overflow and NA tests", {
  f <- function(y) {
    n <- 0L
    while (n < 500L && y[globalIndex()] > n) n <- n + 1L
    y[globalIndex()] <- n
  }
  expect_absent(compile_ir(f, x), c("overflows", "warn"))
})

test_that("constants fold, common subexpressions are shared, and dead code goes", {
  f <- function(y) {
    i <- globalIndex()
    v <- y[i]
    unused <- exp(v)
    y[i] <- if (i > 0) sqrt(v) / sqrt(v) + sqrt(2 * 8) else log(v)
  }
  ir <- compile_ir(f, x)
  expect_count(ir, "sqrt", 1)
  expect_absent(ir, c("math exp", "math log", "if L"))
  expect_count(ir, "check", 1)
})

test_that("a small branch becomes a select", {
  f <- function(y) { i <- globalIndex(); v <- y[i]; y[i] <- if (v > 0) v * 2 else -v }
  ir <- compile_ir(f, x)
  expect_absent(ir, "if L")
  expect_count(ir, "select", 1)
})

test_that("a loop-invariant load leaves both of its loops", {
  f <- function(y, x, n) {
    i <- globalIndex()
    s <- 0
    for (j in seq_len(n)) for (k in seq_len(n)) s <- s * x[i] + 1
    y[i] <- s
  }
  ir <- compile_ir(f, x, x, 3L)
  load_is_first <- function(text) regexpr("load %x", text) < regexpr("loop L", text)
  expect_count(ir, "load %x", 1)
  expect_equal(vapply(ir, load_is_first, NA), c(before = FALSE, after = TRUE))
})

test_that("on a GPU, a counted loop has a copy without checks", {
  f <- function(y, x, n) { s <- 0; for (k in seq_len(n)) s <- s + x[k]; y[1] <- s }
  loads <- function(...) {
    kernel <- compileGPUKernel(f, list(DoublePtrType, DoublePtrType, Int32Type), ...)
    count_matches(stage_text(kernel, "llvm"), "load double")
  }
  expect_equal(c(loads(), loads(.checkBounds = FALSE)), c(2, 1))
})

# nolint end
