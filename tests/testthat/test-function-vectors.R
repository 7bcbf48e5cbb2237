# Whole functions on vectors.

test_that("subscripts of each kind read as in R, also once a guess has failed", {
  expect_on_data(
    x[0], x[NA], x[-30], x[2.9], x[f], x[c(TRUE, FALSE)], xa[xa > 0], xn[7], xn["q"], xn[-1][["c"]],
    head(x, -3), tail(xn, 2), which(xn > 0)
  )
  expect_as_function(
    list(x = c(a = 1, b = 2, c = 3), i = c(3, 1)), x[i],
    .again = lapply(list(c(1, NA, 9), c(-1, -7), c(0, 2), c(2, 2)), function(i) list(i = i))
  )
})

test_that("assignment promotes, extends and recycles", {
  expect_on_data(
    replace(x, 25, 1), replace(xn, "e", 1), replace(k, 2, 0.5), replace(x, xa > 0, 0),
    replace(x, c(1, 1), 1:2), replace(x, -1, 1:19), `length<-`(xn, 2), `length<-`(k, 22)
  )
})

test_that("totals take NA, empty input and other lengths", {
  expect_on_data(
    sum(x), mean(x), var(x), range(x), prod(x), sum(x, na.rm = TRUE), any(x > 1), which.max(x),
    cumsum(x), cummax(x), rev(x), diff(x), x * c(1, 2),
    .again = list(list(x = function_data$xa), list(x = numeric()), list(x = c(Inf, -Inf, 1)))
  )
  expect_on_data(
    sum(ka), max(ka, na.rm = TRUE), cumsum(ka), sum(l), prod(z), cumsum(z), cumsum(NULL)
  )
})

test_that("order, ranks and matching follow R's rules for ties and NA", {
  expect_on_data(
    sort(xn, TRUE), order(f, -x), order(ch), sort(ch), order(xa, na.last = NA),
    order(xa, na.last = FALSE), rank(xa), rank(k, ties.method = "last")
  )
  expect_on_data(
    unique(xa), duplicated(k, fromLast = TRUE), anyDuplicated(k), match(k, 2:3), setdiff(k, 1),
    is.element(1, k), setequal(k, 1:5)
  )
})

test_that("quantiles have each of R's types", {
  fast <- compile_whole(function(x, p, type) quantile(x, p, type = type))
  for (type in 1:9) {
    for (n in c(2, 10, 13)) expect_function(fast, function_data$x[1:n], 0:20 / 20, type + 0)
  }
  expect_on_data(median(xa, na.rm = TRUE), fivenum(xa), mad(x), mean(x, trim = 0.1))
})

test_that("vectors are made and joined with R's names", {
  expect_on_data(
    c(a = xn, b = 1), c(xn, use.names = FALSE), c(fields, recursive = TRUE), rep(xn, 1:4),
    append(xn, 9, 2), seq(along.with = x), rle(k), rle(xn > 0), na.omit(xa), na.omit(x),
    paste0("x", k), paste("level", ch), paste("a", 1:2, "b"), sprintf("%02d", 1:3)
  )
})

test_that("series are filtered, and keep their times", {
  expect_on_data(
    series * 2, series > 0, diff(series, 2), filter(series, rep(1, 4) / 4),
    filter(xa, 1:3, sides = 1), filter(x, 1:3, circular = TRUE),
    filter(x, c(0.5, 0.2), "recursive", init = 1:2)
  )
  expect_function_error(function(a, b) a - b, ts(1:3), ts(1:3, 2), .message = "different times")
})

test_that("values are compared whole", {
  expect_on_data(
    identical(x, x + 0), identical(xn, unname(xn)), identical(k, k + 0),
    identical(xa, rev(rev(xa))), identical(f, fa), identical(dim(m), 4:3),
    isTRUE(all.equal(x, x + 1e-10)), isTRUE(all.equal(x, x + 1e-6)), isTRUE(all.equal(mn, m)),
    isTRUE(l), typeof(k)
  )
})

test_that("warnings come as in R, and can be suppressed", {
  expect_warning(compile_whole(function(x) x + 1:2)(1:3), "not a multiple")
  expect_warning(compile_whole(function(x) max(x))(numeric()), "no non-missing")
  expect_silent(compile_whole(function(x) suppressWarnings(as.integer(x * 1e10)))(c(1, 2)))
})

test_that("floats stay floats", {
  floats <- gpuArray(c(1, 2.5, 4), FloatType)
  found <- compile_whole(function(x) cumsum(rev(x) * 2)[-1] / sum(x))(floats)
  expect_equal(found[], c(13, 15) / 7.5, tolerance = 1e-6)
  expect_false(identical(found[], c(13, 15) / 7.5))
})

test_that("vector expressions work within a kernel", {
  kernel <- compileGPUKernel(function(out, m, w) {
    i <- globalIndex()
    if (i > nrow(m)) return()
    out[i] <- sum((m[i, ] - w)^2) + drop(m %*% w)[i] + sum(vapply(w, function(a) a * i, 0))
  })
  m <- function_data$m
  w <- c(1, 2, 4)
  expect_equal(
    .gpu(kernel, numeric(4), m, w, threads = 4), colSums((t(m) - w)^2) + drop(m %*% w) + 7 * 1:4
  )
})

test_that("ifelse() runs an arm that has effects only if R would", {
  checked <- expect_function(function(x) ifelse(x > 0, sqrt(x), stop("negative")), c(1, 4))
  expect_warning(expect_error(checked(c(1, -4)), "negative"), "NaNs produced")
})

test_that("unlist() of no elements is NULL", {
  joined <- function(x) unlist(lapply(x, seq_len))
  fast <- compile_whole(joined)
  for (x in list(2:3, integer(), c(0L, 0L), 2:3)) expect_identical(fast(x), joined(x))
})
