bump <- compileGPUKernel(function(x, by) {
  i <- globalIndex()
  if (i <= length(x)) x[i] <- x[i] + by[1]
})

test_that("an array comes back as it went", {
  for (x in list(
    edge_doubles, edge_integers, c(TRUE, NA), as.raw(0:255), numeric(), c(a = 1),
    factor(c("p", NA)), Titanic, matrix(0L, 0, 3), as.Date("2020-02-29")
  )) {
    stored <- gpuArray(x)
    expect_identical(stored[], x)
    expect_identical(list(length(stored), dim(stored)), list(length(x), dim(x)))
  }
})

test_that("an array takes R's subscripts", {
  m <- matrix(1:6, 2)
  x <- gpuArray(m)
  parts <- function(x) list(x[2:3], x[2, ], x[, 2, drop = FALSE])
  expect_identical(parts(x), parts(m))
})

test_that("an array is converted to `type` if that loses nothing", {
  expect_identical(gpuArray(c(1, NA), Int32Type)[], c(1L, NA))
  expect_identical(gpuArray(1 / 3, FloatType)[], 11184811 / 2^25)
  expect_identical(gpuArray(gpuArray(1:2), DoubleType)[], c(1, 2))
  expect_bad_argument(gpuArray(0.5, Int32Type), "`x`")
})

test_that("an array is written in place, but its source and its copies are not", {
  source <- c(1, 2)
  x <- gpuArray(source)
  alias <- x
  copy <- gpuArray(x)
  before <- x[]
  expect_identical(expect_invisible(.gpu(bump, x, gpuArray(10), threads = 2)), x)
  expect_identical(alias[], c(11, 12))
  expect_identical(list(source, copy[], before), rep(list(c(1, 2)), 3))
})

test_that("an array of another type can be read but not written", {
  kernel <- compileGPUKernel(function(x, by) x[1] <- by[1], list(DoublePtrType, DoublePtrType))
  expect_identical(.gpu(kernel, 0, gpuArray(5L), blockDim = 1), 5)
  expect_bad_argument(.gpu(kernel, gpuArray(5L), 0, blockDim = 1), "written in place")
})

test_that("a captured array is read where it is", {
  table <- gpuArray(c(1, 2))
  kernel <- compileGPUKernel(function(x) x[1] <- table[2])
  expect_identical(.gpu(kernel, 0, blockDim = 1), 2)
  .gpu(bump, table, 1, threads = 2)
  expect_identical(.gpu(kernel, 0, blockDim = 1), 3)
})

test_that("a launch goes where its arrays are", {
  skip_if(on_cpu())
  x <- gpuArray(1, device = "cpu")
  expect_identical(.gpu(bump, x, 1, threads = 1)[], 2)
  expect_bad_argument(.gpu(bump, x, gpuArray(1), threads = 1), "is on")
  expect_identical(.gpu(bump, gpuArray(x, device = "cuda"), gpuArray(1), threads = 1)[], 3)
})

test_that("an array is saved with its latest contents", {
  x <- gpuArray(c(a = 1, b = 2), FloatType)
  for (round in 1:2) {
    .gpu(bump, x, 1, threads = 2)
    copy <- unserialize(serialize(x, NULL))
    expect_identical(.gpu(bump, copy, 10, threads = 2)[], c(a = 11, b = 12) + round)
  }
})

test_that("arrays print", {
  expect_snapshot({
    gpuArray(matrix(1:4, 2), FloatType, "cpu")
    gpuArray(1:100000, device = "cpu")
  })
})

test_that("R's functions answer for the data", {
  table <- matrix(1:2, 1, dimnames = list("a", c("b", "c")))
  for (x in list(1:2, c(a = 1, b = 2), table, array(1:2, 2, list(c("a", "b"))))) {
    for (f in c(names, dimnames, as.matrix, as.list, as.double, as.integer, as.logical, mean)) {
      expect_identical(f(gpuArray(x)), f(x))
    }
  }
  expect_identical(is.na(gpuArray(c(1, NA))), c(FALSE, TRUE))
  expect_true(anyNA(gpuArray(c(1, NA))))
})

test_that("dates and durations are assigned in the array's own units", {
  days <- gpuArray(as.Date(c("2020-01-01", "2020-01-01")))
  days[1] <- as.POSIXct("2020-01-02", tz = "UTC")
  days[2] <- "2020-01-03"
  expect_identical(days[], as.Date(c("2020-01-02", "2020-01-03")))
  expect_error(days[1] <- "soon", "`value`", class = "gpukernel_error")
  minutes <- gpuArray(as.difftime(1, units = "mins"))
  minutes[1] <- as.difftime(2, units = "hours")
  expect_identical(minutes[], as.difftime(120, units = "mins"))
})

test_that("R's generics answer for the elements, or say how to get them", {
  values <- c(a = 3, b = NA, c = 1)
  x <- gpuArray(values)
  codes <- alist(
    x[[3]], x[["a"]], sum(x), range(x, x, na.rm = TRUE), c(x, 5), summary(x), cbind(x, y = x, 1),
    rbind(values, x), rep(x, 2), unique(x), format(x), is.finite(x), all.equal(x, values),
    quantile(x, na.rm = TRUE), sort(x, na.last = TRUE)[]
  )
  for (code in codes) {
    expect_identical(eval(code), eval(code, list(x = values)), info = code)
  }
  expect_identical(gpuArray(diag(2))[[2, 2]], 1)
  for (code in alist(x[[4]], x[["z"]], x[[1:2]], x[[]])) {
    expect_bad_argument(eval(code), "gpuArray")
  }
})

test_that("arithmetic on gpuArrays gives gpuArrays, and leaves its operands alone", {
  values <- list(x = c(a = 3, b = NA, c = 1), m = matrix(1:6, 3), z = c(3 + 4i, 1i))
  arrays <- lapply(values, gpuArray)
  codes <- alist(
    x + 1, -x, 1 / x, x > 2, m * x, m %% 2:4, log(x, base = 3), cumsum(m), sort(x), rev(x),
    diff(x), t(m), Mod(z)
  )
  if (getRversion() >= "4.3.0") codes <- c(codes, quote(t(m) %*% m))
  for (code in codes) {
    result <- eval(code, arrays)
    expect_s3_class(result, "gpuArray")
    expect_equal(result[], eval(code, values), info = code)
  }
  expect_identical(lapply(arrays, `[`), values)
  expect_identical(mean(arrays$x, na.rm = TRUE), 2)
  expect_identical(median(arrays$m), 3.5)
  expect_error(arrays$m + t(arrays$m), "non-conformable", class = "gpukernel_error")
  expect_error(arrays$m + quote(values), "symbol", class = "gpukernel_error")
})

test_that("a gpuArray with a class gets that class's arithmetic", {
  hours <- as.difftime(1:2, units = "hours")
  minutes <- as.difftime(30, units = "mins")
  expect_identical(gpuArray(hours) + gpuArray(minutes), hours + minutes)
  expect_identical(max(gpuArray(hours)), max(hours))
})
