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
  expect_error(arrays$m + quote(values), "non-numeric argument")
})

test_that("a gpuArray with a class gets that class's arithmetic", {
  hours <- as.difftime(1:2, units = "hours")
  minutes <- as.difftime(30, units = "mins")
  expect_identical(gpuArray(hours) + gpuArray(minutes), hours + minutes)
  expect_identical(max(gpuArray(hours)), max(hours))
})

test_that("R's functions give R's answer, and leave the array as it is", {
  values <- list(
    x = c(a = 3, b = NA, c = 1, d = 8), i = c(1L, 2L, 4L, 7L), f = factor(c("p", "q", "p")),
    m = matrix(c(2, 1, 5, 3), 2, dimnames = list(c("a", "b"), NULL))
  )
  groups <- c(1, 1, 2, 2)
  codes <- alist(
    replace(x, 2, 0), replace(x, "e", 0), replace(i, 1, 0.5), replace(i, 6, 1L), replace(x, 1, "a"),
    replace(x, i > 2, i[1]), replace(f, 1, "q"), ave(x, groups), ave(i, groups), ave(i),
    pmin(x, i), pmax(x, i), ifelse(x > 2, x, 0), ifelse(m > 2, 1, m), sweep(m, 2, 1:2),
    scale(m), outer(m, 1:2), na.omit(x), split(x, groups), levels(f), unname(x), unname(m),
    setNames(i, 4:1), smoothEnds(i), lapply(list(m), `[<-`, , 1, value = 0)[[1]],
    lapply(list(i), `[[<-`, 2, value = 0.5)[[1]],
    `is.na<-`(x, 1), `diag<-`(m, 0), `split<-`(i, groups, value = list(0.5, 9)),
    `names<-`(x, NULL), `dim<-`(i, c(2, 2)), `dim<-`(m, NULL), `colnames<-`(m, c("u", "v")),
    `levels<-`(f, c("r", "r"))
  )
  for (code in codes) {
    arrays <- lapply(values, gpuArray)
    expect_identical(in_r(eval(code, arrays)), eval(code, values), info = code)
    expect_identical(lapply(arrays, `[`), values, info = code)
  }
  # This fails after it has assigned, where it takes a gpuArray for a subscript of a vector.
  expect_error(pmin(arrays$x, 2, na.rm = TRUE), "subscript")
  expect_identical(lapply(arrays, `[`), values)
})

test_that("R's replacement functions give one name a new array, of the same type", {
  for (type in list(FloatType, DoubleType, Int64Type)) {
    x <- alias <- gpuArray(diag(2), type)
    diag(x) <- 5
    rownames(x) <- c("a", "b")
    .gpu(bump, x, 1L, threads = 4)
    expect_identical(x$form$type, alias$form$type)
    expect_equal(x[], rbind(a = c(6, 1), b = c(1, 6)))
    expect_equal(alias[], diag(2))
  }
})

test_that("the user's own assignments change an array under every name", {
  x <- alias <- gpuArray(c(a = 0, b = 0, c = 0, d = 0, e = 0))
  (function(y) y[1] <- 1)(x)
  lapply(2, function(k) x[k] <- 2)
  suppressWarnings(local(x[3] <- 3))
  x[[4]] <- 4
  x[["e"]] <- 5
  expect_identical(alias[], c(a = 1, b = 2, c = 3, d = 4, e = 5))
  for (code in alist(x[[6]] <- 1, x[["z"]] <- 1, x[[1:2]] <- 1, x[[1]] <- 1:2, x[[]] <- 1)) {
    expect_bad_argument(eval(code), "gpuArray")
  }
  m <- gpuArray(diag(2))
  m[[1, 2]] <- 7
  expect_identical(m[], rbind(c(1, 7), c(0, 1)))
})

test_that("a package assigns in place if it declares gpukernel, and otherwise to a copy", {
  skip_if_repeated()
  library <- withr::local_tempdir()
  needs <- c(
    importer = "Imports: stats,\n  gpukernel (>= 0.1)", suggester = "Suggests: gpukernel",
    stranger = "Suggests: gpukernel.extras"
  )
  for (name in names(needs)) {
    folder <- file.path(withr::local_tempdir(), name)
    dir.create(file.path(folder, "R"), recursive = TRUE)
    put <- function(file, ...) writeLines(c(...), file.path(folder, file))
    put("DESCRIPTION", paste("Package:", name), "Version: 1.0", needs[name])
    put("NAMESPACE", "export(zero)")
    put("R/zero.R", "zero <- function(x) { x[1] <- 0; x[[2]] <- 0; x }")
    withr::with_envvar(c(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = ""), {
      utils::install.packages(
        folder, library, repos = NULL, type = "source", quiet = TRUE,
        INSTALL_opts = "--no-test-load"
      )
    })
    x <- gpuArray(c(1, 2, 3))
    expect_identical(loadNamespace(name, library)$zero(x)[], c(0, 0, 3))
    expect_identical(x[], if (name == "stranger") c(1, 2, 3) else c(0, 0, 3))
    unloadNamespace(name)
  }
})
