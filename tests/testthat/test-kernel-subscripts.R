# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

test_that("each pattern of subscripts reads and writes the right elements, in any block", {
  f <- function(out, x, order, n) {
    i <- globalIndex()
    if (i > n) return()
    out[i, 1] <- x[i] + x[n] * 1000
    out[n + 1 - i, 2] <- x[2 * i - 1]
    out[order[i], 3] <- x[[order[i]]]
    out[i + 3 * n] <- x[max(i - 1, 1)] + x[min(i + 1, n)] * 1000
    if (i %% 3 == 0) out[i, 5] <- x[i / 3] else out[i, 5] <- x[i + 0.9]
  }
  kernel <- compileGPUKernel(f)
  n <- 77
  x <- as.double(seq_len(2 * n))^2
  order <- (seq_len(n) * 10L) %% 77L + 1L
  i <- seq_len(n)
  want <- cbind(
    x[i] + x[n] * 1000, rev(x[2 * i - 1]), x[i], x[pmax(i - 1, 1)] + x[pmin(i + 1, n)] * 1000,
    x[ifelse(i %% 3 == 0, i / 3, i)]
  )
  for (block in c(1, 2, 5, 8, 16, 33, 1024)) {
    expect_identical(.gpu(kernel, want * 0, x, order, n, threads = n, blockDim = block), want)
  }
})

test_that("arrays of any rank are indexed in R's order", {
  f <- function(out, x) {
    i <- globalIndex(1); j <- globalIndex(2); k <- globalIndex(3)
    if (i <= dim(x)[1] && j <= ncol(x) && k <= dim(x)[[3]]) {
      for (l in seq_len(dim(x)[4])) out[l, k, j, i] <- x[i, j, k, l]
    }
  }
  x <- array(1:210, c(7, 5, 3, 2))
  for (block in list(NULL, c(2, 2, 2))) {
    got <- .gpu(compileGPUKernel(f), aperm(x) * 0L, x, threads = dim(x)[1:3], blockDim = block)
    expect_identical(got, aperm(x))
  }
})

test_that("shapes are R's", {
  m <- matrix(1:6, 2)
  v <- c(1, 2, 3)
  frame <- data.frame(p = 1:4, q = 4:1 / 2)
  expect_expressions(alist(
    length(m), nrow(m), ncol(m), dim(m)[2], length(dim(m)), NROW(v), NCOL(v), is.matrix(m),
    is.matrix(v), is.null(dim(v)), length(a), length(c(a, a)), length(NULL), length(2:a),
    nrow(frame), ncol(frame), frame$q[a], frame[["p"]][a], frame[[2]][a]
  ), list(a = 1:3))
})

test_that("a subscript of a reference must lie within its extent", {
  kernels <- list(
    compileGPUKernel(function(out, x, at) out[1] <- x[at]),
    compileGPUKernel(function(out, x, at) x[[at[globalIndex()]]] <- out[1])
  )
  for (kernel in kernels) {
    for (at in list(0, 0.5, -1, 4, NA_real_, NaN, Inf, 2^32 + 1, 1e300, 0L, 4L, NA_integer_)) {
      expect_fails(.gpu(kernel, 0, c(1, 2, 3), at, blockDim = 1), "out of bounds for `x`")
    }
  }
  expect_identical(.gpu(kernels[[1]], 0, c(1, 2, 3), 3.9, blockDim = 1), 3)
  expect_fails(.gpu(kernels[[1]], 0, numeric(), 1, blockDim = 1), "length is 0")
})

test_that("each subscript of a matrix is checked by itself", {
  kernel <- compileGPUKernel(function(m, i, j) m[i, j] <- 1)
  expect_fails(.gpu(kernel, diag(2), 3, 1, blockDim = 1), "number of rows is 2")
  expect_fails(.gpu(kernel, diag(2), 0, 2, blockDim = 1), "number of rows is 2")
  expect_fails(.gpu(kernel, diag(2), 1, 3, blockDim = 1), "number of columns is 2")
})

test_that("a loop's subscripts are checked in the round that fails, and not before", {
  f <- function(out, x, from, to, stop_at) {
    for (k in from:to) { if (k == stop_at) break; out[1] <- out[1] + x[2L * k - 1L] }
  }
  kernel <- compileGPUKernel(f)
  x <- as.double(1:9)
  expect_identical(.gpu(kernel, 0, x, 1L, 5L, 0L, blockDim = 1), 25)
  expect_identical(.gpu(kernel, 0, x, 1L, 99L, 3L, blockDim = 1), 4)
  expect_fails(.gpu(kernel, 0, x, 1L, 99L, 0L, blockDim = 1), "Subscript 11 ")
  expect_fails(.gpu(kernel, 0, x, 3L, -5L, 9L, blockDim = 1), "Subscript -1 ")
})

test_that("the failing thread is named, and the device stays usable", {
  kernel <- compileGPUKernel(function(x, at) x[at[globalIndex()]] <- 1)
  at <- replace(1:96, 70, 97L)
  error <- expect_fails(.gpu(kernel, numeric(96), at, threads = 96, blockDim = 32), "97")
  expect_equal(error$thread, 70)
  expect_identical(.gpu(kernel, numeric(96), 1:96, threads = 96, blockDim = 32), rep(1, 96))
})

test_that("a value gives NA beyond its end, as in R", {
  table <- c(5L, 6L, 7L)
  m <- matrix(1:6, 3)
  code <- alist(table[a], c(1, 2)[a], c(1, 2, 3, 4, 5, 6)[a], (3:5)[a], m[a], m[min(a, 3), 2])
  expect_expressions(code, list(a = c(1, 2.9, 3, 3.5, 4, 7, 1e300, Inf, NA)))
  expect_fails(in_kernel(function(a) table[[a]], 4), "out of bounds")
  expect_fails(in_kernel(function(a) table[a], 0), "out of bounds")
})

test_that("a thread reads what it has written, under any name", {
  f <- function(out, x, y) { before <- y[1]; x[1] <- before + 1; out[1] <- y[1] - before }
  kernel <- compileGPUKernel(f)
  both <- gpuArray(c(1, 2))
  expect_identical(.gpu(kernel, 0, gpuArray(c(1, 2)), both, blockDim = 1)$out, 0)
  expect_identical(.gpu(kernel, 0, both, both, blockDim = 1)$out, 1)
  x <- c(1, 2)
  expect_identical(.gpu(kernel, 0, x, x, blockDim = 1)$out, 0)
})

test_that("a plain assignment rebinds the name, and leaves the array alone", {
  expect_identical(run_once(function(out, x) { x <- x[2] * 2; out[1] <- x }, 0, c(1, 2)), 4)
})

test_that("a store converts what it can without loss", {
  store <- compileGPUKernel(function(x, value) x[1] <- value[1])
  stored <- function(x, value) .gpu(store, x, value, blockDim = 1)
  expect_identical(stored(0L, 3), 3L)
  expect_identical(stored(0L, NA_real_), NA_integer_)
  expect_identical(stored(0L, TRUE), 1L)
  expect_identical(stored(0, NA_integer_), NA_real_)
  expect_identical(stored(FALSE, NA), NA)
  expect_fails(stored(0L, 2.5), "as.integer")
  expect_fails(stored(0L, 2^31), "as.integer")
  expect_bad_argument(stored(FALSE, 2), "as.logical")
  expect_bad_argument(stored(raw(1), 256L), "as.raw")
})

test_that("only marked helpers and `<<-` write through", {
  put <- function(v, k) v[k] <- k
  marked <- deviceFunction(put)
  expect_refused(run_once(function(x) put(x, 2), c(0, 0)), "deviceFunction")
  expect_identical(run_once(function(x) marked(x, 2), c(0, 0)), c(0, 2))
  expect_identical(run_once(function(x) (function() x[1] <<- 5)(), c(0, 0)), c(5, 0))
  outside <- c(1, 2)
  expect_refused(run_once(function(x) outside[1] <<- 5, 0), "outside")
})

test_that("R's copies of an array that is written are refused", {
  expect_refused(run_once(function(x) { y <- x; y[1] <- 5; x[2] <- x[1] }, c(0, 0)), "copy")
  expect_refused(run_once(function(x) { old <- x; x[1] <- 5; x[2] <- old[1] }, c(0, 0)), "copy")
  expect_refused(run_once(function(x) for (e in x) x[2] <- x[2] + e, c(1, 1)), "copy")
  expect_refused(run_once(function(x) for (e in rev(x)) x[1] <- x[1] + e, c(1, 1)), "copy")
})

# nolint end

test_that("a name can come from a variable", {
  weights <- c(a = 1, b = 2)
  which <- "b"
  expect_same_as_r(function(x) unname(weights[which]) + c(a = 0, b = x)[[which]], c(1, 2))
})

test_that("two arguments cannot both name one array that is written", {
  expect_refused(run_once(function(x, y) {
    y <- x
    x[1] <- 5
    x[2] <- y[1]
  }, c(0, 0), c(1, 1)), "copy")
})

test_that("a logical NA, which selects every element, is refused", {
  expect_refused(run_once(function(x) x[1] <- length(c(1, 2)[NA]), 0), "must be a number")
})
