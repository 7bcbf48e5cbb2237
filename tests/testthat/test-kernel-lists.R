test_that("columns of data frames and tibbles are vectors", {
  kernel <- compileGPUKernel(function(d, out) {
    i <- globalIndex()
    if (i <= nrow(d)) out[i] <- d$mpg[i] / d[["wt"]][i] + d[[2]][i] + ncol(d)
  })
  tibble <- structure(mtcars[1:5, ], class = c("tbl_df", "tbl", "data.frame"))
  for (d in list(mtcars, tibble, mtcars[1, ], mtcars[0, ], transform(mtcars, cyl = 1L))) {
    expect_identical(
      .gpu(kernel, d, numeric(nrow(d)), threads = nrow(d)), d$mpg / d$wt + d[[2]] + ncol(d)
    )
  }
})

test_that("an element of a data frame can be taken by row and column", {
  kernel <- compileGPUKernel(function(d, out) {
    out[globalIndex()] <- d[globalIndex(), "hp"] + d[1, 1]
  })
  expect_identical(.gpu(kernel, mtcars, numeric(32), blockDim = 32), mtcars$hp + 21)
})

test_that("factors and dates are their codes, and unused columns may hold anything", {
  d <- data.frame(kind = factor(c("b", "a", NA)), day = as.Date("2020-01-01") + 0:2, note = "text")
  names(d)[3] <- "gr\u00f6\u00dfe"
  kernel <- compileGPUKernel(function(d, out) {
    out[globalIndex()] <- as.integer(d$kind[globalIndex()]) + as.numeric(d$day[globalIndex()])
  })
  expect_identical(
    .gpu(kernel, d, numeric(3), blockDim = 3), as.integer(d$kind) + as.numeric(d$day)
  )
  expect_error(
    .gpu(compileGPUKernel(function(d, out) out[1] <- d[[3]][1]), d, 0, blockDim = 1),
    "character",
    class = "gpukernel_compile_error"
  )
})

test_that("fields of lists have their values at the launch, in any order", {
  kernel <- compileGPUKernel(function(p, out) {
    out[1] <- p$rate * p[["inner"]]$table[2] + if (is.null(p$shift)) 0 else p$shift
  })
  inner <- list(table = c(1, 10))
  expect_identical(.gpu(kernel, list(rate = 2, inner = inner), 0, blockDim = 1), 20)
  expect_identical(.gpu(kernel, list(inner = inner, rate = 3L), 0, blockDim = 1), 30)
  expect_identical(.gpu(kernel, list(rate = 2, inner = inner, shift = 1), 0, blockDim = 1), 21)
  settings <- list(scale = 2)
  scaled <- compileGPUKernel(function(x) x[1] <- x[1] * settings$scale)
  expect_identical(.gpu(scaled, 1, blockDim = 1), 2)
  settings$scale <- 5
  expect_identical(.gpu(scaled, 1, blockDim = 1), 5)
})

test_that("a named vector's element can be taken by name", {
  kernel <- compileGPUKernel(function(par, out) out[1] <- par["b"] - par[["a"]])
  expect_identical(.gpu(kernel, c(a = 1, b = 5), 0, blockDim = 1), 4)
  expect_identical(.gpu(kernel, c(b = 1, a = 5), 0, blockDim = 1), -4)
  expect_error(.gpu(kernel, c(1, 5), 0, blockDim = 1), "`par`", class = "gpukernel_compile_error")
})

test_that("a column cannot be written", {
  expect_error(
    .gpu(compileGPUKernel(function(d) d$mpg[1] <- 0), mtcars, blockDim = 1),
    "argument of its own",
    class = "gpukernel_compile_error"
  )
})

test_that("a helper returns several values in a list", {
  solve_quadratic <- function(b, c) {
    gap <- b^2 - 4 * c
    if (gap < 0) return(list(count = 0L, root = NA))
    list(count = if (gap == 0) 1L else 2L, root = (sqrt(gap) - b) / 2)
  }
  expect_same_as_r(function(b, c) {
    found <- solve_quadratic(b, c)
    for (k in seq_len(found$count)) found$root <- found[[2]] + 1
    found$root + found$count
  }, c(0, 2, 5), c(1, 1, 1))
})

test_that("switch() chooses by number, or by a string that is known", {
  expect_same_as_r(function(k) switch(k, 10L, 2.5, k * 3), c(1, 2.9, 3))
  expect_error(
    in_kernel(function(k) switch(k, 1, 2), 3), "switch",
    class = "gpukernel_runtime_error"
  )
  link <- function(x, name) switch(name, log = , ln = log(x), square = x^2, x)
  expect_same_as_r(function(x) link(x, "log") + link(x, "square") + link(x, "other"), c(1, 1))
  kernel <- compileGPUKernel(function(x, name) x[1] <- link(x[1], name))
  expect_identical(.gpu(kernel, 3, "square", blockDim = 1), 9)
  expect_identical(.gpu(kernel, 3, "none", blockDim = 1), 3)
})

test_that("code compiled for a list is not reused for something else", {
  kernel <- compileGPUKernel(function(x, p) x[1] <- is.null(p) + 2 * is.data.frame(p))
  given <- list(list(1), NULL, data.frame(a = 1), 5)
  found <- vapply(given, function(p) .gpu(kernel, 0, p, blockDim = 1), 0)
  expect_identical(found, c(0, 1, 2, 0))
})

test_that("a variable is not confused with a fact about a list", {
  d <- data.frame(a = 1:3)
  d.rows <- 10
  expect_same_as_r(function(x) x + nrow(d) + d.rows, 1)
})

test_that("a list does not give a written argument a second name", {
  expect_refused(run_once(function(x) {
    l <- list(v = x)
    x[1] <- 5
    x[2] <- l$v[1]
  }, c(0, 0)), "copy")
})

test_that("an array in a list is changed only through the name that R would use", {
  expect_refused(run_once(function(x) {
    l <- list(value = numeric(20))
    l$val[1] <- 4
  }, 0), "no field `val`")
  expect_refused(run_once(function(x) {
    l <- list(v = numeric(20))
    local({
      l <- list(v = numeric(20))
      l$v[1] <<- 4
    })
  }, 0), "cannot tell which")
})
