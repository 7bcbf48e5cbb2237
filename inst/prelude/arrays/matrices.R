# Products, broadcasts and linear systems.

# An operand of a product: `rows` by `columns` once it has been turned, if it `is_turned`.
operand <- function(x, rows, columns, is_turned = FALSE) {
  list(x = x, rows = rows, columns = columns, is_turned = is_turned)
}

as_operand <- function(x, is_turned) {
  if (is_turned) {
    operand(x, columns_of(x), rows_of(x), TRUE)
  } else {
    operand(x, rows_of(x), columns_of(x))
  }
}

operand_cell <- function(a, i, j) {
  .real(.at(a$x, if (a$is_turned) .offset(j, i, a$columns) else .offset(i, j, a$rows)))
}

operand_labels <- function(a, axis) dimension_labels(a$x, if (a$is_turned) 3L - axis else axis)

product <- function(a, b) {
  .check(
    a$columns == b$rows, "The matrices are non-conformable: ", a$rows, " x ", a$columns, " and ",
    b$rows, " x ", b$columns, "."
  )
  if (is.complex(a$x) || is.complex(b$x)) .refuse("Complex matrices cannot be multiplied here.")
  rows <- a$rows
  terms <- a$columns
  columns <- if (.is_whole() && .expects(b$columns == 1L, "the product is one column")) {
    1L
  } else {
    b$columns
  }
  is_thin <- is_constant(rows, 1L) || is_constant(columns, 1L) || is_constant(terms, 1L)
  is_small <- min(rows, terms, columns) <= 4L | as.double(rows) * terms * columns <= 32768
  values <- if (is_thin || !.is_outermost() || .expects(is_small, "the product is small")) {
    .map_matrix(rows, columns, function(i, j) {
      .fold("add", .map(terms, function(k) operand_cell(a, i, k) * operand_cell(b, k, j)))
    })
  } else {
    library_product(a, b)
  }
  .labelled(values, operand_labels(a, 1L), operand_labels(b, 2L))
}

library_product <- function(a, b) {
  model <- .real(.na(a$x)) + .real(.na(b$x))
  n <- product_of(c(a$rows, b$columns))
  values <- if (a$columns == 0L) {
    .map(n, function(k) .widened(0L, model))
  } else {
    .library("product", n, array = .widened(a$x, model), array = .widened(b$x, model), a$is_turned,
             b$is_turned, a$rows, a$columns, b$columns)
  }
  .shaped(values, c(a$rows, b$columns))
}

# A vector is a row or a column, whichever fits.
as_row_if <- function(x, is_row) {
  is_row <- !is.matrix(x) & is_row
  operand(x, .select(is_row, 1L, rows_of(x)), .select(is_row, rows_of(x), columns_of(x)))
}

surely <- function(holds, claim) (.is_whole() && .expects(holds, claim)) || holds

`%*%` <- function(x, y) {
  x <- numbers(x)
  y <- numbers(y)
  a <- as_row_if(
    x,
    .rank(x) == 2L ||
      surely(length(x) == rows_of(y) | !is.matrix(y) & length(x) == 1L, "the vector is a row")
  )
  if (.rank(x) == 2L) a <- as_row_if(x, length(x) == rows_of(y))
  product(a, as_row_if(y, !surely(a$columns == rows_of(y), "the vector is a column")))
}

crossprod <- function(x, y = NULL) {
  x <- numbers(x)
  product(as_operand(x, TRUE), as_operand(if (is.null(y)) x else numbers(y), FALSE))
}

tcrossprod <- function(x, y = NULL) {
  x <- numbers(x)
  y <- if (is.null(y)) x else numbers(y)
  a <- as_row_if(x, is.matrix(y) & length(x) == columns_of(y) & columns_of(y) != 1L)
  product(a, as_operand(y, TRUE))
}

# nolint start: object_name_linter.
outer <- function(X, Y, FUN = "*", ...) {
  rows <- length(X)
  columns <- length(Y)
  product_of(c(rows, columns))
  first <- .map_matrix(rows, columns, function(i, j) .at(X, i))
  second <- .map_matrix(rows, columns, function(i, j) .at(Y, j))
  is_product <- .kind(FUN) == "text" && FUN == "*"
  values <- if (is_product) {
    .lift(function(a, b) if (is.complex(a)) a * b else .real(a) * b, first, second)
  } else {
    match.fun(FUN)(first, second, ...)
  }
  .check(
    length(values) == rows * columns, "The function gave ", length(values), " values for ",
    rows * columns, " pairs."
  )
  sizes <- function(x) if (.rank(x) == 0L) length(x) else extents_of(x)
  .call(
    .labelled,
    .joined_lists(list(
      list(.shaped(values, c(sizes(X), sizes(Y)))), axis_labels(X), axis_labels(Y)
    ))
  )
}

`%o%` <- function(X, Y) outer(X, Y)

sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  x <- as_matrix(x)
  if (!is_single(MARGIN)) refuse_argument(TRUE, "MARGIN")
  .check(MARGIN == 1 | MARGIN == 2, "`MARGIN` must be 1 or 2.")
  n <- .select(MARGIN == 1, rows_of(x), columns_of(x))
  .check(
    length(STATS) == n | length(STATS) == 1L, "`STATS` has ", length(STATS),
    " elements, but the margin has ", n, "."
  )
  source <- recycler(numbers(STATS), n)
  match.fun(FUN)(
    x,
    .map_matrix(rows_of(x), columns_of(x), function(i, j) {
      recycled(source, .select(MARGIN == 1, i, j))
    }),
    ...
  )
}
# nolint end

scale <- function(x, center = TRUE, scale = TRUE) {
  x <- as.matrix(x)
  found <- list()
  if (!is.logical(center) || static_flag(center, "center")) {
    if (is.logical(center)) center <- colMeans(x, na.rm = TRUE)
    .check(length(center) == columns_of(x), "`center` must have one element for each column.")
    x <- sweep(x, 2L, center)
    found[["scaled:center"]] <- center
  }
  if (!is.logical(scale) || static_flag(scale, "scale")) {
    if (is.logical(scale)) {
      scale <- sqrt(colSums(x^2, na.rm = TRUE) / pmax(colSums(!is.na(x)) - 1, 1))
    }
    .check(length(scale) == columns_of(x), "`scale` must have one element for each column.")
    x <- sweep(x, 2L, scale, "/")
    found[["scaled:scale"]] <- scale
  }
  .attributed(x, found)
}

# Linear systems ----

square <- function(a) {
  a <- as.matrix(numbers(a))
  .check(
    rows_of(a) == columns_of(a), "The matrix must be square, not ", rows_of(a), " x ",
    columns_of(a), "."
  )
  .shaped(as.double(a), c(rows_of(a), rows_of(a)))
}

put_cell <- function(m, i, j, value) .set(m, .offset(i, j, rows_of(m)), value)

swap_rows <- function(m, a, b) {
  for (j in offsets_below(columns_of(m))) {
    held <- cell(m, a, j)
    m <- put_cell(m, a, j, cell(m, b, j))
    m <- put_cell(m, b, j, held)
  }
  m
}

# Gaussian elimination with partial pivoting, of a matrix and the columns to its right.
eliminate <- function(m) {
  n <- rows_of(m)
  sign <- 1
  for (k in offsets_below(n)) {
    best <- k
    for (i in offsets_below(n - k) + k) {
      if (isTRUE(abs(cell(m, i, k)) > abs(cell(m, best, k)))) best <- i
    }
    if (best != k) {
      m <- swap_rows(m, k, best)
      sign <- -sign
    }
    if (isTRUE(cell(m, k, k) == 0)) next
    for (j in offsets_below(columns_of(m) - k - 1L) + (k + 1L)) {
      factor <- cell(m, k, j) / cell(m, k, k)
      for (i in offsets_below(n - k - 1L) + (k + 1L)) {
        m <- put_cell(m, i, j, cell(m, i, j) - factor * cell(m, i, k))
      }
    }
  }
  list(upper = m, sign = sign)
}

# `entry(i, k)` is that of an upper triangular matrix.
substitute_back <- function(entry, b) {
  n <- rows_of(b)
  for (j in offsets_below(columns_of(b))) {
    for (k in rev(offsets_below(n))) {
      known <- cell(b, k, j) / entry(k, k)
      b <- put_cell(b, k, j, known)
      for (i in offsets_below(k)) b <- put_cell(b, i, j, cell(b, i, j) - known * entry(i, k))
    }
  }
  b
}

one_norm <- function(m) .fold("max", colSums(abs(m)))

solve <- function(a, b, tol = 2.220446049250313e-16) {
  given <- a
  a <- square(a)
  n <- rows_of(a)
  right <- if (missing(b)) .shaped(empty(0), c(n, 0L)) else as.matrix(numbers(b))
  .check(rows_of(right) == n, "`b` has ", rows_of(right), " rows, but `a` has ", n, ".")
  extra <- columns_of(right)
  # The inverse is found too, as R refuses a system by its condition number.
  upper <- eliminate(.map_matrix(n, 2L * n + extra, function(i, j) {
    if (j < n) {
      cell(a, i, j)
    } else if (j < 2L * n) {
      as.double(i == j - n)
    } else {
      as.double(cell(right, i, j - 2L * n))
    }
  }))$upper
  solved <- substitute_back(
    function(i, k) cell(upper, i, k),
    .map_matrix(n, n + extra, function(i, j) cell(upper, i, j + n))
  )
  inverse <- .map_matrix(n, n, function(i, j) cell(solved, i, j))
  condition <- 1 / (one_norm(a) * one_norm(inverse))
  .check(
    anyNA(a) | isTRUE(condition >= tol),
    "The system is computationally singular: the reciprocal condition number is ", condition, "."
  )
  if (missing(b)) return(.labelled(inverse, colnames(given), rownames(given)))
  found <- .map_matrix(n, extra, function(i, j) cell(solved, i, j + n))
  .labelled(.shaped(found, c(n, extra), is.matrix(b)), colnames(given), colnames(b))
}

det <- function(x) {
  reduced <- eliminate(square(x))
  reduced$sign * prod(.map(rows_of(x), function(k) cell(reduced$upper, k, k)))
}

chol <- function(x) {
  r <- square(x)
  n <- rows_of(r)
  for (j in offsets_below(n)) {
    for (i in offsets_below(j + 1L)) {
      rest <- cell(r, i, j)
      for (k in offsets_below(i)) rest <- rest - cell(r, k, i) * cell(r, k, j)
      .check(i < j | rest > 0, "The leading minor of order ", j + 1L, " is not positive definite.")
      r <- put_cell(r, i, j, if (i < j) rest / cell(r, i, i) else sqrt(rest))
    }
  }
  labelled_like(.map_matrix(n, n, function(i, j) .select(i <= j, cell(r, i, j), 0)), x)
}

backsolve <- function(r, x, upper.tri = TRUE, transpose = FALSE) {
  r <- square(r)
  n <- rows_of(r)
  .check(rows_of(x) == n, "`x` has ", rows_of(x), " rows, but `r` has ", n, ".")
  .check(
    !holds_anywhere(offsets_below(n), function(k) cell(r, k, k) == 0), "The matrix is singular."
  )
  # A lower triangle is an upper one, read backwards.
  place <- function(k) .select(upper.tri != transpose, k, n - 1L - k)
  entry <- function(i, k) {
    if (transpose) cell(r, place(k), place(i)) else cell(r, place(i), place(k))
  }
  solved <- substitute_back(
    entry, .map_matrix(n, columns_of(x), function(i, j) as.double(cell(x, place(i), j)))
  )
  .shaped(
    .map_matrix(n, columns_of(x), function(i, j) cell(solved, place(i), j)), c(n, columns_of(x)),
    is.matrix(x)
  )
}

forwardsolve <- function(l, x, upper.tri = FALSE, transpose = FALSE) {
  backsolve(l, x, upper.tri, transpose)
}

# Distances ----

dist <- function(x, method = c("euclidean", "manhattan", "maximum")) {
  .record("distances", points = as.matrix(x), method = match.arg(method))
}

distance_matrix <- function(x) {
  points <- .fields(x)$points
  method <- .fields(x)$method
  n <- rows_of(points)
  .check(!holds_anywhere(points, function(v) !is.finite(v)), "`dist()` needs finite values here.")
  values <- .map_matrix(n, n, function(i, j) {
    gaps <- .map(columns_of(points), function(k) {
      abs(as.double(cell(points, i, k)) - cell(points, j, k))
    })
    switch(
      method, euclidean = sqrt(.fold("add", gaps^2)), manhattan = .fold("add", gaps),
      maximum = .fold("max", gaps)
    )
  })
  labels <- if (is.null(rownames(points))) as_strings(seq_len(n)) else rownames(points)
  .labelled(values, labels, labels)
}
