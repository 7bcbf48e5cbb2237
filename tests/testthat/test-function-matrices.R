# Whole functions on matrices and arrays.

test_that("subscripts keep and drop dimensions as in R", {
  expect_on_data(
    m[0, ], m[NA, 1], m[-1, -1], mn["a", ], mn[c("a", "b"), 1], mn[1, , drop = FALSE],
    m[cbind(1:2, 2:3)], cube[1, , ], cube[2, , , drop = FALSE], head(mn, 2), tail(matrix(x, 10), 2),
    which(mn > 0, arr.ind = TRUE)
  )
})

test_that("a matrix that the data have made a vector is recycled as one", {
  expect_as_function(
    list(m = function_data$mn, rows = c(1, 2), w = c(p = 1, q = 2, r = 3)),
    m[rows, ] * w,
    .again = list(list(rows = c(3, 0)), list(rows = c(3, 0), w = 1:6 + 0))
  )
  expect_function_error(function(m) m + t(m), function_data$m, .message = "non-conformable")
})

test_that("matrices are made, bound and turned", {
  expect_on_data(
    cbind(xn, 2), cbind(x, f), cbind(mn, y = 1:4), rbind(xn, xn * 2), dim(cbind(none, none)),
    matrix(xn, 2, dimnames = list(NULL, 1:2)), matrix(f, 4), diag(square), toeplitz(x[1:3]),
    aperm(cube), aperm(cube, c(2, 1, 3)), outer(xn, xn), kronecker(m, diag(2)), embed(x, 3)
  )
})

test_that("attributes follow arithmetic, branches and loops", {
  expect_on_data(
    scale(mn) * 2, t(scale(m)), scale(m) > 0, if (one > 0) scale(m) else m, t(counts),
    counts[1:2, ], counts[1, ], counts > 1, dimnames(counts), structure(x, unit = "m") + 1,
    .again = list(list(one = -1))
  )
  expect_function(function(m) {
    for (round in seq_len(ncol(m))) m <- scale(m + round)
    attr(m, "scaled:center")
  }, function_data$mn)
})

test_that("products and systems agree with R's", {
  expect_on_data(
    m %*% 1:3, 1:4 %*% m, 1:3 %*% t(1:2), crossprod(mn, 1:4), tcrossprod(xn), solve(square, 1:3),
    chol2inv(chol(square)), determinant(-square), norm(m), norm(m, "F"),
    .tolerance = 1e-9
  )
  expect_function_error(function(m) solve(m), matrix(1, 2, 2), .message = "singular")
})

test_that("rows and columns are summarised", {
  expect_on_data(
    rowSums(mn), colMeans(dn), sweep(mn, 1, 1:4, "/"), cor(mn), cov2cor(square), c(dist(m)),
    as.matrix(dist(mn, "manhattan")), mahalanobis(mn, colMeans(m), square),
    .tolerance = 1e-9
  )
})

test_that("arrays of other ranks are taken as in R, or refused", {
  expect_on_data(
    rowSums(cube), colMeans(cube), lengths(mn), outer(counts, xn), apply(counts, 1, cumsum),
    append(m, 0, 1), replace(c(a = 1L, b = 2L), 1:2, 0.5),
    lower.tri(m, 2L), replicate(3, diff(tapply(x, l, mean))) >= diff(tapply(x, l, mean))
  )
  expect_function_error(function(x) crossprod(x), function_data$cube, .message = "or a matrix")
  expect_function_error(function(x) attr(x, x), 1:3, .message = "must be written in the code")
})

test_that("a density takes its shape from the first argument that is as long as the result", {
  fast <- compile_whole(function(x, mean) dnorm(x, mean))
  m <- function_data$mn
  for (case in list(list(1:4, m), list(1:4, m[, 1L, drop = FALSE]), list(1:2, m), list(1:12, m))) {
    expect_function(fast, case[[1L]], case[[2L]])
  }
})
