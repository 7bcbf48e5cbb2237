# Sorting, selection and matrix products, which compiled functions leave to library routines.

# Each gives n doubles that are hard for some part of a sort.
spreads <- list(
  normal = function(n) rnorm(n),
  ties = function(n) sample(c(-Inf, -1.5, -0, 0, 2, Inf), n, replace = TRUE),
  sorted = function(n) sort(runif(n)),
  reversed = function(n) as.numeric(n:1),
  nearly_constant = function(n) replace(rep(3, n), (n + 1) %/% 2, 1),
  mostly_zero = function(n) rnorm(n) * (runif(n) < 0.05),
  # They differ only in their last bits.
  clusters = function(n) sample(c(-1000, 1), n, replace = TRUE) * (1 + sample(n) * 2^-52),
  outliers = function(n) ifelse(runif(n) < 0.001, -1e300 * runif(n), 1e9 + runif(n)),
  every_exponent = function(n) sample(c(-1, 1), n, replace = TRUE) * 2^runif(n, -1074, 1023)
)

as_integers <- function(x) as.integer(pmax(pmin(x * 1e6, 2^31 - 1), 1 - 2^31))
as_floats <- function(x) gpuArray(x, FloatType)

# The routine's launches while `code` runs, on the suite's device.
expect_routine <- function(code, name) {
  steps <- gpuProfile(code)
  expect_true(gpuStream()$device %in% steps$device[steps$kind == "launch" & steps$name == name])
}

sorting <- compile_whole(function(x) sort(x))
ordering <- compile_whole(function(x) order(x))
middle <- compile_whole(function(x) median(x))
quantiles <- compile_whole(function(x, p) quantile(x, p, names = FALSE))
products <- list(
  function(a, b) a %*% b,
  function(a, b) crossprod(a, b),
  function(a, b) tcrossprod(a, b)
)

expect_sorts <- function(x, info, given = x) {
  # Only the bits tell whether -0 and 0 have kept their order.
  expect_true(identical(sorting(given)[], x[order(x)], num.eq = FALSE), info = info)
  expect_true(identical(ordering(given)[], order(x)), info = info)
}

test_that("sort() and order() are R's, for each spread of values and each method", {
  set.seed(1)
  for (name in names(spreads)) {
    for (n in if (on_cpu()) c(1, 3, 14, 700, 8193, 150000) else c(1, 70)) {
      x <- spreads[[name]](n)
      expect_sorts(x, paste(name, n))
      expect_sorts(as_integers(x), paste(name, n, "integers"))
    }
  }
})

test_that("a mixture of all spreads is sorted over several tiles, in each type", {
  set.seed(2)
  x <- sample(unlist(lapply(spreads, function(spread) spread(250)), use.names = FALSE))
  expect_sorts(x, "doubles")
  expect_sorts(as_integers(x), "integers")
  expect_sorts(as_floats(x)[], "floats", as_floats(x))
  expect_routine(sorting(x[1:500]), "sort")
  expect_routine(ordering(x[1:500]), "order")
})

test_that("keys are in order whichever of their bytes vary, and however many tiles they fill", {
  set.seed(8)
  for (bytes in list(integer(), 2, c(0, 3), 0:2)) {
    n <- sample(c(4096, 4097, 8191), 1)
    x <- rep(7, n)
    for (byte in bytes) x <- x + 256^byte * sample(0:100, n, replace = TRUE)
    expect_sorts(as.integer(x), toString(bytes))
  }
  expect_sorts(sample(c(-0, 0, -3, 5), 13000, replace = TRUE), "whole numbers")
})

test_that("median() and quantile() are R's, for ranks in any order", {
  set.seed(3)
  p <- c(0.9, 0, 0.5, 1, 0.5, 0.013)
  for (name in setdiff(names(spreads), "ties")) {
    for (n in if (on_cpu()) c(1, 2, 2049, 150000) else c(2, 41)) {
      x <- spreads[[name]](n)
      expect_equal(middle(x), median(x), tolerance = 1e-15, info = paste(name, n))
      expect_equal(quantiles(x, p), unname(quantile(x, p)), tolerance = 1e-15, info = name)
    }
  }
  x <- rnorm(if (on_cpu()) 20000 else 1100)
  for (p in list(0:500 / 500, 0:127 / 127)) {
    expect_equal(quantiles(x, p), unname(quantile(x, p)), tolerance = 1e-15)
  }
})

test_that("selection over several blocks is R's, in each type", {
  set.seed(9)
  p <- c(0.5, 1, 0.02, 0.5, 0)
  for (name in c("normal", "ties", "sorted", "clusters")) {
    x <- spreads[[name]](9001)
    expect_identical(middle(x), median(x), info = name)
    expect_identical(middle(as_floats(x))[], median(as_floats(x)[]), info = name)
    expect_equal(
      quantiles(as_integers(x), p), unname(quantile(as_integers(x), p)), tolerance = 1e-15,
      info = name
    )
  }
  expect_routine(middle(x), "select")
})

test_that("a sort leaves its input alone, and is the same on one thread and in a fork", {
  skip_if_not(on_cpu())
  set.seed(4)
  x <- round(rnorm(2e5), 3)
  kept <- x + 0 * x
  shared <- ordering(x)
  expect_identical(withr::with_options(list(gpukernel.threads = 1), ordering(x)), shared)
  expect_identical(parallel::mccollect(parallel::mcparallel(ordering(x)))[[1]], shared)
  expect_identical(x, kept)
})

# Small whole numbers, whose sums are exact in any order.
whole_matrix <- function(rows, columns) matrix(sample(-3:3, rows * columns, TRUE) + 0, rows)

# For each of `products`, its arguments.
factors_of <- function(a, b) list(list(a, b), list(t(a), b), list(a, t(b)))

test_that("products of each shape are R's, in doubles and floats, with NaN and Inf too", {
  set.seed(5)
  compiled <- lapply(products, gpuFunction)
  shapes <- list(
    c(130, 19, 35), c(40, 260, 33), c(3, 700, 2), c(1, 200, 40), c(200, 70, 1), c(7, 1000, 5),
    c(6, 30, 200)
  )
  for (shape in shapes) {
    a <- whole_matrix(shape[1], shape[2])
    b <- whole_matrix(shape[2], shape[3])
    for (is_finite in c(TRUE, FALSE)) {
      if (!is_finite) {
        a[1] <- Inf
        b[c(1, length(b))] <- c(0, NaN)
      }
      for (k in seq_along(products)) {
        given <- factors_of(a, b)[[k]]
        expect_equal(do.call(compiled[[k]], given), a %*% b, tolerance = 0)
        expect_equal(do.call(compiled[[k]], lapply(given, as_floats))[], a %*% b, tolerance = 0)
      }
    }
  }
})

test_that("a matrix crossed with itself fills both triangles", {
  set.seed(6)
  crossed <- compile_whole(function(x) crossprod(x))
  transposed <- compile_whole(function(x) tcrossprod(x))
  for (shape in list(c(70, 45), c(9, 140), c(260, 34), c(4200, 10), c(200, 13), c(100, 21))) {
    x <- matrix(rnorm(prod(shape)), shape[1])
    for (got in list(crossed(x), transposed(t(x)), crossed(as_floats(x))[])) {
      expect_equal(got, crossprod(x), tolerance = 1e-6)
      expect_identical(got, t(got))
    }
  }
  expect_routine(crossed(x), "multiply")
})

test_that("cuBLAS multiplies where it starts, and our kernels where it does not", {
  skip_without_gpu()
  skip_if_repeated()
  parts <- gpuToolchain()
  headers <- parts["headers", "path"]
  skip_if_not(file.exists(file.path(headers, "cublas_v2.h")), "needs the headers of cuBLAS")
  compiler <- system2(file.path(R.home("bin"), "R"), "CMD config CXX17", stdout = TRUE)
  skip_if_not(nzchar(Sys.which(sub(" .*", "", compiler))), "needs a C++ compiler")
  toolkit <- withr::local_tempdir()
  dir.create(file.path(toolkit, "lib"))
  file.symlink(parts["libdevice", "path"], file.path(toolkit, "lib", "libdevice.10.bc"))
  expect_identical(0L, system(paste(
    compiler, "-shared -fPIC", shQuote(test_path("fixtures", "cublas.cpp")),
    shQuote(parts["driver", "path"]), shQuote(paste0("-I", headers)),
    "-o", shQuote(file.path(toolkit, "lib", "libcublas.so"))
  )))

  set.seed(7)
  a <- whole_matrix(70, 50)
  b <- whole_matrix(50, 60)
  x <- whole_matrix(700, 20)
  calls <- c(
    Map(list, products, factors_of(a, b), FALSE),
    list(
      list(products[[1]], list(a, b), TRUE), list(function(a) crossprod(a), list(a), FALSE),
      list(function(a) tcrossprod(a), list(a), TRUE),
      list(function(x) crossprod(x), list(x), FALSE),
      list(function(x) crossprod(x), list(x[, 1:10]), FALSE)
    )
  )
  calls <- lapply(calls, function(call) {
    list(f = `environment<-`(call[[1]], globalenv()), given = call[[2]], in_floats = call[[3]])
  })
  with_mock <- function(fails, calls) {
    log <- withr::local_tempfile()
    results <- in_new_process(
      tryCatch(
        lapply(calls, function(call) {
          given <- if (call$in_floats) lapply(call$given, gpuArray, FloatType) else call$given
          value <- do.call(gpuFunction(call$f, strict = TRUE), given)[]
          list(value = value, row = gpuToolchain()["cuBLAS", ])
        }),
        gpukernel_device_error = conditionMessage
      ),
      calls = calls, .env = c(CUDA_HOME = toolkit, MOCK_CUBLAS_LOG = log, MOCK_CUBLAS_FAILS = fails)
    )
    if (is.character(results)) return(results)
    expect_identical(
      lapply(results, `[[`, "value"), lapply(calls, function(call) do.call(call$f, call$given))
    )
    list(log = readLines(log), rows = do.call(rbind, lapply(results, `[[`, "row")))
  }

  # Its first start fails, so the first product is ours. So is the last, which is thin.
  run <- with_mock("create", c(calls[1], calls))
  expect_identical(
    run$log, c("create", "create", rep("dgemm", 3), "sgemm", "dsyrk", "ssyrk", "dgemm")
  )
  expect_identical(run$rows$found[1:2], c(FALSE, TRUE))
  expect_match(run$rows$advice[1], "cuBLAS could not start")
  expect_identical(run$rows$version[2], "12.3")
  expect_match(
    with_mock("dgemm", calls[1]), "cuBLAS could not multiply the matrices (it failed to run)",
    fixed = TRUE
  )
})
