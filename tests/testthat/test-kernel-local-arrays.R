run_once <- function(fun, ...) .gpu(compileGPUKernel(fun), ..., blockDim = 1)

test_that("a local array is each thread's own, and starts as zeros every time", {
  expect_same_as_r(function(n, x) {
    total <- 0
    for (round in 1:2) {
      v <- numeric(20)
      for (k in seq_len(n)) v[k] <- v[k] + k * x
      for (e in v) total <- total + e
    }
    total
  }, rep(0:20, 3), seq(0.5, 63))
})

test_that("assignment copies, whatever the length", {
  for (size in c(3L, 30L)) {
    expect_same_as_r(eval(bquote(function(x, k) {
      v <- numeric(.(size))
      v[k] <- x
      w <- v
      v[k] <- -1
      w[1] <- w[1] + 100
      v[k] + w[k] + 10 * v[1]
    })), c(2, 3, 5), 1:3)
  }
})

test_that("buffers can be swapped from round to round", {
  expect_same_as_r(function(steps) {
    old <- numeric(12)
    new <- numeric(12)
    old[6] <- 1
    for (step in seq_len(steps)) {
      for (k in 2:11) new[k] <- (old[k - 1] + old[k + 1]) / 2
      kept <- old
      old <- new
      new <- kept
    }
    old[6] + 3 * new[5]
  }, 0:40)
})

test_that("a helper changes only its own copy, and `<<-` the original", {
  spoil <- function(v, k) {
    v[k] <- 99
    v
  }
  expect_same_as_r(function(k) {
    v <- rep(1, 10)
    w <- spoil(v, k)
    peek <- function(u) {
      force(u)
      v[1] <<- 7
      u[1]
    }
    before <- peek(v)
    v[k] + 1000 * w[k] + before / 8
  }, 1:10)
})

test_that("an element of a wider type promotes the array", {
  expect_same_as_r(function(n) {
    v <- integer(10)
    for (k in seq_len(n)) v[k] <- k / 2
    v[3] + 0
  }, 0:10)
  expect_same_as_r(function(k) {
    v <- logical(10)
    v[k] <- 5L
    v[2] + 0L
  }, 1:4)
})

test_that("a local array is subscripted as in R, but cannot grow", {
  expect_same_as_r(function(k) rep(2.5, 10)[k], c(1, 10.9, 11, NA, Inf))
  expect_error(
    in_kernel(function(k) {
      v <- numeric(10)
      v[k] <- 1
      v[1]
    }, 11),
    "11.*`v`.*10",
    class = "gpukernel_runtime_error"
  )
})

test_that("matrices and arrays have their shapes, and recycle their data", {
  expect_same_as_r(function(i, j) {
    m <- matrix(c(1, 2, 3), 3, 4)
    a <- array(0L, c(2, 3, 4))
    m[i, j] <- m[i, j] * 10
    a[2, i, j] <- 7L
    m[2, 3] + a[2, 2, 3] + nrow(m) * ncol(matrix(1:6, 2)) + length(a)
  }, rep(1:3, 4), rep(1:4, each = 3))
})

test_that("sequences and captured vectors can be copied and changed", {
  weights <- runif(15)
  expect_same_as_r(function(k) {
    order <- 1:15
    order[k] <- 1L
    w <- rev(weights)
    w[2] <- 0
    w <- rev(w)
    w[order[14]] + w[k]
  }, 1:15)
})

test_that("a list holds copies of arrays", {
  expect_same_as_r(function(k) {
    v <- numeric(10)
    p <- list(a = v, b = rep(2, 10))
    v[k] <- 5
    p$a[1] <- 3
    p <- list(a = p$b, b = p$a)
    p$a[k] + 10 * p$b[k] + 100 * v[1]
  }, 1:3)
})

test_that("the size may be known only at the launch", {
  kernel <- compileGPUKernel(function(m, out, extra) {
    i <- globalIndex()
    if (i > nrow(m)) return()
    row <- localArray(ncol(m) + extra, DoubleType)
    for (j in seq_len(ncol(m))) row[j] <- m[i, j]
    for (j in seq_along(row)) if (j > 1) row[j] <- row[j] + row[j - 1]
    out[i] <- row[length(row)]
  })
  for (columns in c(1, 7, 8, 300, 3000)) {
    m <- matrix(as.numeric(seq_len(5 * columns)), 5)
    expect_identical(.gpu(kernel, m, numeric(5), columns %% 3, threads = 5), rowSums(m))
  }
})

test_that("sizes that cannot be had are errors that give the limit", {
  sized <- function(out, n) {
    v <- numeric(n)
    v[n] <- 1
    out[1] <- v[n]
  }
  expect_error(run_once(sized, 0, 1e6), "524288", class = "gpukernel_compile_error")
  expect_error(run_once(sized, 0, -1), "size -1", class = "gpukernel_runtime_error")
  by_data <- function(n) length(numeric(n))
  expect_identical(in_kernel(by_data, c(0, 1024)), c(0, 1024))
  expect_error(in_kernel(by_data, 1025), "1025.*1024", class = "gpukernel_runtime_error")
})

test_that("a chain of assignments makes separate arrays", {
  expect_same_as_r(function(a) {
    u <- v <- w <- numeric(20)
    u[1] <- a
    v[2] <- a
    u[1] + 10 * u[2] + 100 * v[1] + w[1] + w[2]
  }, 1:3)
})

test_that("an argument keeps its elements, whatever becomes of the caller's array", {
  first_after <- function(v, action) {
    force(v)
    force(action)
    v[1]
  }
  reader <- function(v) {
    force(v)
    function(k) v[k]
  }
  expect_same_as_r(function(a) {
    v <- numeric(20)
    first_after(v, v[1] <- a)
  }, 1:3)
  expect_same_as_r(function(a) {
    v <- numeric(20)
    replace <- function() v <<- rep(a, 20)
    first_after(v, replace())
  }, c(1, 2))
  expect_same_as_r(function(a) {
    v <- numeric(20)
    read <- reader(v)
    v[1] <- a
    read(1)
  }, 1:3)
  expect_same_as_r(function(a) {
    v <- numeric(20)
    list(v, v[1] <- a)[[1]][1]
  }, 1:3)
  expect_refused(run_once(function(x) {
    v <- numeric(20)
    x[1] <- v[v[1] <- 1]
  }, 0), "in the middle")
})

test_that("a list of arrays can be put inside itself, and taken out", {
  expect_same_as_r(function(a) {
    l <- list(p = rep(a, 20), q = list(numeric(20)))
    l$q <- l
    before <- l$q$q[[1]][1]
    l <- l$q
    before + 10 * l$p[1] + 100 * l$q[[1]][1]
  }, c(1, 2))
})

test_that("vector(), rep_len(), `each` and `byrow` fill as in R", {
  expect_same_as_r(function(k) vector("numeric", 12)[k] + rep_len(c(1, 2, 3), 11)[k], 1:12)
  expect_same_as_r(function(k) rep(c(1, 2, 3), times = 2, each = 2)[k], 1:13)
  expect_same_as_r(function(k) rep(1:3, each = 2, length.out = 9)[k], 1:10)
  by_row <- rep(c(TRUE, FALSE), each = 6)
  expect_same_as_r(function(k, by) matrix(1:6, 2, byrow = by)[k], 1:6, by_row)
})

test_that("a slice of a local array is assigned in full", {
  sliced <- function(a, n) {
    v <- rep(a, 12)
    v[n:2] <- v[2:n] + 1:(n - 1)
    for (k in 1:2) v[c(k, 12)] <- 7
    sum(v * 1:12)
  }
  expect_same_as_r(sliced, c(1, 2, 3), c(2L, 5L, 11L))
  # With `<<-`, every argument that is a local array is a copy.
  shared <- function(a) {
    v <- rep(a, 12)
    clear <- function(k) v[1:k] <<- 0
    clear(3)
    sum(v * 1:12)
  }
  expect_same_as_r(shared, c(1, 2, 3))
})

test_that("a range past the end of a short vector selects NA", {
  expect_same_as_r(function(n) sum(c(2, 3)[seq_len(n)]), 0:3)
})
