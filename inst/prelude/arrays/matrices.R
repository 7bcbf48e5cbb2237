# Matrix products, outer products, sweeps and norms.

# An operand of a product. `rows` and `columns` are its extents after any transposition.
operand <- function(x, rows, columns, is_transposed = FALSE) {
  list(x = x, rows = rows, columns = columns, is_transposed = is_transposed)
}

as_operand <- function(x, is_transposed) {
  if (is_transposed) {
    operand(x, columns_of(x), rows_of(x), TRUE)
  } else {
    operand(x, rows_of(x), columns_of(x))
  }
}

operand_cell <- function(a, i, j) {
  .real(.at(a$x, if (a$is_transposed) .offset(j, i, a$columns) else .offset(i, j, a$rows)))
}

operand_labels <- function(a, axis) {
  if (.rank(a$x) == 2L) dimension_labels(a$x, if (a$is_transposed) 3L - axis else axis)
}

product <- function(a, b) {
  .check(
    a$columns == b$rows, "The matrices are non-conformable: ", a$rows, " x ", a$columns, " and ",
    b$rows, " x ", b$columns, "."
  )
  if (is.complex(a$x) || is.complex(b$x)) {
    .refuse(
      "Complex matrices cannot be multiplied here.", hint = "Multiply their `Re()` and `Im()`."
    )
  }
  rows <- a$rows
  terms <- a$columns
  columns <- if (.is_whole_function() && .speculate(b$columns == 1L, "the product is one column")) {
    1L
  } else {
    b$columns
  }
  is_thin <- is_constant(rows, 1L) || is_constant(columns, 1L) || is_constant(terms, 1L)
  is_small <- min(rows, terms, columns) <= 4L | as.double(rows) * terms * columns <= 32768
  # Inline code and the library differ in their last digits, so the choice depends on the sizes
  # alone, and not on which speculations have failed.
  is_inline <- is_thin || !.is_outermost() || .speculate(is_small, "the product is small") ||
    !surely(!is_small, "the product is large")
  values <- if (is_inline) {
    .map_matrix(rows, columns, function(i, j) {
      .fold("add", .map(terms, function(k) operand_cell(a, i, k) * operand_cell(b, k, j)))
    })
  } else {
    library_product(a, b)
  }
  values <- .labelled(values, operand_labels(a, 1L), operand_labels(b, 2L))
  if (!has_axis_names(a$x) && !has_axis_names(b$x)) return(values)
  with_axis_names(
    values, axis_name(a$x, 1L + a$is_transposed), axis_name(b$x, 2L - b$is_transposed)
  )
}

library_product <- function(a, b) {
  model <- .real(.na(a$x)) + .real(.na(b$x))
  n <- product_of(c(a$rows, b$columns))
  values <- if (a$columns == 0L) {
    .map(n, function(k) .widened(0L, model))
  } else {
    .library("product", n, array = .widened(a$x, model), array = .widened(b$x, model),
             a$is_transposed, b$is_transposed, a$rows, a$columns, b$columns)
  }
  .shaped(values, c(a$rows, b$columns))
}

# A vector is a row or a column, whichever fits.
as_row_if <- function(x, is_row) {
  is_row <- !is.matrix(x) & is_row
  operand(x, .select(is_row, 1L, rows_of(x)), .select(is_row, rows_of(x), columns_of(x)))
}

builtin()
`%*%` <- function(x, y) {
  x <- at_most_matrix(x)
  y <- at_most_matrix(y)
  a <- as_row_if(
    x,
    .rank(x) == 2L ||
      surely(length(x) == rows_of(y) | !is.matrix(y) & length(x) == 1L, "the vector is a row")
  )
  if (.rank(x) == 2L) a <- as_row_if(x, length(x) == rows_of(y))
  product(a, as_row_if(y, !surely(a$columns == rows_of(y), "the vector is a column")))
}

builtin()
crossprod <- function(x, y = NULL) {
  x <- at_most_matrix(x)
  product(as_operand(x, TRUE), as_operand(if (is.null(y)) x else at_most_matrix(y), FALSE))
}

builtin()
tcrossprod <- function(x, y = NULL) {
  x <- at_most_matrix(x)
  y <- if (is.null(y)) x else at_most_matrix(y)
  a <- as_row_if(x, is.matrix(y) & length(x) == columns_of(y) & columns_of(y) != 1L)
  product(a, as_operand(y, TRUE))
}

builtin()
outer <- function(X, Y, FUN = "*", ...) {
  X <- numbers_or_strings(not_null(X))
  Y <- numbers_or_strings(not_null(Y))
  rows <- length(X)
  columns <- length(Y)
  product_of(c(rows, columns))
  first <- .map_matrix(rows, columns, function(i, j) .at(X, i))
  second <- .map_matrix(rows, columns, function(i, j) .at(Y, j))
  is_product <- .kind(FUN) == "text" && FUN == "*"
  values <- if (is_product) {
    .broadcast(function(a, b) if (is.complex(a)) a * b else .real(a) * b, first, second)
  } else {
    match.fun(FUN)(first, second, ...)
  }
  .check(
    length(values) == rows * columns, "The function gave ", length(values), " values for ",
    rows * columns, " pairs.", hint = "It must be vectorised, as `pmax()` is and `max()` is not."
  )
  sizes <- function(x) if (.rank(x) == 0L) length(x) else extents_of(x)
  values <- with_labels(.shaped(values, c(sizes(X), sizes(Y))), c(axis_labels(X), axis_labels(Y)))
  if (!has_axis_names(X) && !has_axis_names(Y)) return(values)
  each_name <- function(x) .call(c, .unroll(max(.rank(x), 1L), function(axis) axis_name(x, axis)))
  with_axis_names(values, each_name(X), each_name(Y))
}

builtin()
`%o%` <- function(X, Y) outer(X, Y)

builtin()
sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  if (.kind(x) == "frame") {
    swept <- sweep(as.matrix(x), MARGIN, STATS, FUN, check.margin, ...)
    if (is.logical(swept)) return(swept)
    columns <- .unroll(length(x), function(j) line_of(swept, 2L, j - 1L))
    return(new_frame(.named_list(columns, .list_names(as_list(x))), frame_rows(x), "plain"))
  }
  if (.rank(x) > 2L || !is_single(MARGIN)) {
    return(match.fun(FUN)(x, spread_along(numbers(STATS), x, known_axes(MARGIN, .rank(x))), ...))
  }
  x <- as_matrix(x)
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

# An array of the extents of `x`, whose `values` change only along the `axes`.
spread_along <- function(values, x, axes) {
  n <- product_of(extents_along(x, axes))
  fits <- length(values) == n | length(values) == 1L
  if (.rank(values) > 1L) fits <- have_same_elements(extents_of(values), extents_along(x, axes))
  .check(fits, "`STATS` must have the extents of the margin.")
  spread <- .map(length(x), function(k) {
    places <- split_offset(k, extents_of(x))
    offset <- 0L * k
    for (axis in rev_list(axes)) offset <- offset * .extent(x, axis) + places[[axis]]
    .at(values, .select(length(values) == 1L, 0L, offset))
  })
  .shaped(spread, extents_of(x))
}

builtin()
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
  for (name in as_list(.list_names(found))) x <- with_attribute(x, name, found[[name]])
  x
}

builtin()
kronecker <- function(X, Y) {
  x <- numbers(X)
  y <- numbers(Y)
  if (max(.rank(x), .rank(y)) != 2L) .refuse("`kronecker()` needs matrices here.")
  rows <- rows_of(y)
  columns <- columns_of(y)
  product_of(c(length(x), length(y)))
  .map_matrix(rows_of(x) * rows, columns_of(x) * columns, function(i, j) {
    cell(x, .present(i %/% rows), .present(j %/% columns)) /
      1 *
      cell(y, .present(i %% rows), .present(j %% columns))
  })
}

builtin()
`%x%` <- function(X, Y) kronecker(X, Y)

builtin()
norm <- function(x, type = "O") {
  if (type == "2" && .rank(x) < 2L) return(euclidean_length(numbers(x)))
  x <- abs(as_matrix(x) / 1)
  switch(EXPR = type,
    O = , o = , `1` = max(colSums(x), 0),
    I = , i = max(rowSums(x), 0),
    M = , m = max(x, 0),
    `F` = , f = , E = , e = euclidean_length(x),
    `2` = {
      .check(min(dim(x)) == 1L, "The 2-norm is supported only for a vector, or one row or column.")
      euclidean_length(x)
    },
    .refuse("`type` cannot be \"", type, "\".")
  )
}

# Scaled by a power of two, so that no square overflows.
euclidean_length <- function(x) {
  top <- max(abs(x), 0)
  unit <- .select(is.finite(top) & top > 0, 2^floor(log2(top)), 1)
  unit * sqrt(sum((x / unit)^2))
}
