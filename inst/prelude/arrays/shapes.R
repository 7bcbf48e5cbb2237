# Making matrices and arrays, and transposing them.

filling <- function(data, n) {
  if (is_single(data)) return(recycler(data, n))
  .check(length(data) > 0L | n == 0L, "An array cannot be filled from an empty vector here.")
  recycler(data, n)
}

method("matrix", "array")
array_matrix <- function(data = NA, nrow = 1L, ncol = 1L, byrow = FALSE, dimnames = NULL) {
  data <- numbers_or_strings(not_null(data))
  n <- length(data)
  rows <- size_of(nrow, "nrow")
  columns <- size_of(ncol, "ncol")
  other <- if (missing(nrow)) columns else rows
  if (missing(nrow) || missing(ncol)) {
    .check(other > 0L | n == 0L, "A matrix with data cannot have an extent of 0.")
    free <- .present((n + other - 1L) %/% max(other, 1L))
    if (missing(nrow)) rows <- free else columns <- free
  }
  .check(max(rows, columns) <= 2147483647L, "A matrix cannot have so many rows or columns.")
  total <- product_of(c(rows, columns))
  is_filled <- !is_single(data) && .is_whole_function() &&
    .speculate(total == n, "the data fill the matrix")
  made <- if (is_filled) {
    if (byrow) {
      .map_matrix(rows, columns, function(i, j) .at(data, .offset(j, i, columns)))
    } else {
      .shaped(data, c(rows, columns))
    }
  } else {
    fill_matrix(filling(data, total), rows, columns, byrow)
  }
  if (is.null(dimnames)) made else `dimnames<-`(made, dimnames)
}

method("matrix", "factor")
factor_matrix <- function(...) array_matrix(...)

fill_matrix <- function(source, rows, columns, byrow) {
  n <- length(source$x)
  .warn(n > 1L & (rows * columns) %% max(n, 1L) != 0L, "data length differs from size of matrix")
  # A vector is most often recycled down each column, or along each row.
  line <- .select(byrow, columns, rows)
  if (source$wraps && .is_whole_function() && .speculate(line == n, "the data fill one line")) {
    return(.map_matrix(rows, columns, function(i, j) .at(source$x, .select(byrow, j, i))))
  }
  .map_matrix(rows, columns, function(i, j) {
    recycled(source, .select(byrow, .offset(j, i, columns), .offset(i, j, rows)))
  })
}

method("array", "array")
array_array <- function(data = NA, dim = length(data), dimnames = NULL) {
  sizes <- sizes_of(dim)
  source <- filling(not_null(data), product_of(sizes))
  made <- .shaped(.map(product_of(sizes), function(k) recycled(source, k)), sizes)
  if (is.null(dimnames)) made else `dimnames<-`(made, dimnames)
}

builtin()
t <- function(x) {
  if (.kind(x) == "factor") {
    .refuse("A factor cannot be transposed here.", hint = .conversion_hint(x))
  }
  x <- numbers_or_strings(unframed(not_null(x)))
  if (.rank(x) > 2L) .refuse("`t()` needs a vector or a matrix, but this is ", x, ".")
  rows <- rows_of(x)
  columns <- columns_of(x)
  transposed <- if (is_constant(rows, 1L) || is_constant(columns, 1L)) {
    .shaped(x, c(columns, rows))
  } else {
    .map_matrix(columns, rows, function(i, j) cell(x, j, i))
  }
  transposed <- .labelled(transposed, .labels(x, 2L), .labels(x, 1L))
  if (is_series(x)) return(transposed)
  with_axis_names(attributed_like(transposed, x), axis_names(x, list(2L, 1L)))
}

builtin()
aperm <- function(a, perm = NULL) {
  rank <- .rank(a)
  if (rank == 0L) .refuse("`aperm()` needs an array, but this is ", a, ".")
  axes <- known_axes(if (is.null(perm)) rank:1L else perm, rank)
  if (length(axes) != rank) .refuse("`perm` must name each dimension once.")
  sizes <- extents_along(a, axes)
  values <- .map(length(a), function(k) .at(a, permuted_offset(a, axes, k)))
  transposed <- with_labels(.shaped(values, sizes), lapply(axes, function(axis) .labels(a, axis)))
  table_like(transposed, a, axes)
}

# Checks that the axes are distinct constants, and gives them as a list.
known_axes <- function(given, rank) {
  if (!.is_constant(length(.fixed(given)))) .refuse("The dimensions must be written in the code.")
  .unroll(length(given), function(k) {
    axis <- .at(given, k - 1L)
    is_valid <- .is_constant(axis) && !is.character(axis) && isTRUE(axis >= 1L & axis <= rank)
    for (earlier in .unroll(k - 1L, identity)) {
      is_valid <- is_valid && .at(given, earlier - 1L) != axis
    }
    if (!is_valid) {
      .refuse("The dimensions must be distinct numbers from 1 to ", rank, ", written in the code.")
    }
    as.integer(axis)
  })
}

extents_along <- function(x, axes) .call(c, lapply(axes, function(axis) .extent(x, axis)))

# The offset in `x` of the element that is at offset `k` in `aperm(x, axes)`.
permuted_offset <- function(x, axes, k) {
  places <- split_offset(k, extents_along(x, axes))
  offset <- as.integer64(0L)
  for (axis in rev_list(.unroll(.rank(x), identity))) {
    for (own in .unroll(length(axes), identity)) {
      if (axes[[own]] == axis) offset <- .offset(.at(places, own - 1L), offset, .extent(x, axis))
    }
  }
  offset
}

builtin()
toeplitz <- function(x) {
  x <- numbers(not_null(x))
  .map_matrix(length(x), length(x), function(i, j) .at(x, abs(i - j)))
}

map_cells <- function(x, rule) {
  if (.kind(x) == "frame") return(.map_matrix(as.integer64(nrow(x)), length(x), rule))
  .map_matrix(rows_of(any_matrix(x)), columns_of(x), rule)
}

builtin()
row <- function(x) map_cells(x, function(i, j) .narrow(i + 1L))

builtin()
col <- function(x) map_cells(x, function(i, j) .narrow(j + 1L))

builtin()
lower.tri <- function(x, diag = FALSE) if (diag) row(x) >= col(x) else row(x) > col(x)

builtin()
upper.tri <- function(x, diag = FALSE) if (diag) row(x) <= col(x) else row(x) < col(x)

diagonal_of <- function(x) {
  n <- min(rows_of(x), columns_of(x))
  rows <- rownames(x)
  columns <- colnames(x)
  agree <- !is.null(rows) && !is.null(columns) &&
    !holds_anywhere(offsets_below(n), function(k) .at(rows, k) != .at(columns, k))
  .labelled(.map(n, function(k) cell(x, k, k)), if (agree) .map(n, function(k) .at(rows, k)))
}

builtin()
diag <- function(x = 1, nrow, ncol, names = TRUE) {
  if (missing(x) && missing(nrow)) .refuse("`diag()` needs `x` or `nrow`.")
  x <- numbers(not_null(x))
  if (.rank(x) > 2L) .refuse("`diag()` needs a vector or a matrix, but this is ", x, ".")
  if (.rank(x) == 2L) {
    if (!.speculate(is.matrix(x), "it is a matrix") && !is.matrix(x)) {
      return(diag(.labelled(.shaped(x), .labels(x, 1L)), nrow, ncol, names))
    }
    .check(missing(nrow) && missing(ncol), "`nrow` and `ncol` cannot be given with a matrix.")
    return(if (names) diagonal_of(as_matrix(x)) else .shaped(diagonal_of(as_matrix(x))))
  }
  if (
    missing(nrow) && missing(ncol) &&
      (is_single(x) || !.speculate(length(x) != 1L, "the diagonal has several elements"))
  ) {
    if (is_single(x)) {
      return(diag(1, .at(x, 0L)))
    }
    return(if (length(x) == 1L) diag(1, .at(x, 0L)) else diag(x, length(x)))
  }
  rows <- if (missing(nrow)) length(x) else size_of(nrow, "nrow")
  columns <- if (missing(ncol)) rows else size_of(ncol, "ncol")
  source <- filling(x, min(rows, columns))
  nothing <- .widened(FALSE, .na(x))
  .map_matrix(rows, columns, function(i, j) if (i == j) recycled(source, i) else nothing)
}

builtin()
`diag<-` <- function(x, value) {
  x <- as_matrix(x)
  chosen <- selection(.map(min(rows_of(x), columns_of(x)), function(k) .offset(k, k, rows_of(x))))
  put(.widened(x, .na(x, value)), chosen, replacement(value, chosen, TRUE))
}
