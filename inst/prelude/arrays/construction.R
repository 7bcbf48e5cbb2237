# Making vectors and matrices, and rearranging them.

constant_vector <- function(value, length) {
  n <- size_of(length, "length")
  .map(n, function(k) value)
}

array_numeric <- function(length = 0L) constant_vector(0, length)

array_double <- function(length = 0L) constant_vector(0, length)

array_integer <- function(length = 0L) constant_vector(0L, length)

array_logical <- function(length = 0L) constant_vector(FALSE, length)

array_raw <- function(length = 0L) constant_vector(as.raw(0L), length)

character <- function(length = 0L) constant_vector(.at("", 0L), length)

array_vector <- function(mode = "logical", length = 0L) {
  constant_vector(switch(mode,
    logical = FALSE,
    integer = 0L,
    numeric = ,
    double = 0,
    complex = 0i,
    raw = as.raw(0L),
    character = .at("", 0L),
    .refuse("`mode` must name a type of number.", hint = "To make a list, use `lapply()`.")
  ), length)
}

# The element at `k` of several vectors end to end. `element` takes a part's number and an offset.
across_parts <- function(sizes, k, element) {
  for (part in .unroll(length(sizes) - 1L, identity)) {
    if (k < sizes[[part]]) return(element(part, k))
    k <- k - sizes[[part]]
  }
  element(length(sizes), k)
}

sum_list <- function(sizes) {
  total <- as.integer64(0L)
  for (size in sizes) total <- total + size
  total
}

# The name that `c()` gives to the element at `k` of an argument called `name`.
joined_name <- function(x, k, name) {
  labels <- names(x)
  own <- if (is.null(labels)) .at("", 0L) else .at(labels, k)
  if (name == "") return(own)
  if (isTRUE(own != "")) return(.prefixed(.joined_text(name, "."), own))
  if (length(x) == 1L) .at(name, 0L) else .prefixed(name, .widened(k + 1L, .na("")))
}

argument_name <- function(x, k) if (is.null(.list_names(x))) "" else .list_names(x)[[k]]

without_nulls <- function(x) {
  .joined_lists(.unroll(length(x), function(k) {
    if (.kind(x[[k]]) == "null") list() else list_part(x, k)
  }))
}

array_c <- function(...) {
  parts <- without_nulls(list(...))
  for (part in parts) if (is_list(part)) return(join_lists(parts))
  for (part in parts) if (.kind(part) != "text") numbers_or_strings(part)
  sizes <- .unroll(length(parts), function(k) length(parts[[k]]))
  absent <- .call(.na, unname(parts))
  values <- .map(sum_list(sizes), function(k) {
    across_parts(sizes, k, function(part, k) .widened(.at(parts[[part]], k), absent))
  })
  is_named <- FALSE
  for (k in .unroll(length(parts), identity)) {
    is_named <- is_named |
      (argument_name(parts, k) != "" & sizes[[k]] > 0L) |
      !is.null(names(parts[[k]]))
  }
  .labelled(values, if (is_named) {
    .map(sum_list(sizes), function(k) {
      across_parts(sizes, k, function(part, k) {
        joined_name(parts[[part]], k, argument_name(parts, part))
      })
    })
  })
}

numbers_or_strings <- function(x) if (is.character(x) || is.raw(x)) x else numbers(x)

append <- function(x, values, after = length(x)) {
  if (missing(after)) return(c(x, values))
  c(head(x, after), values, tail(x, max(length(x) - after, 0L)))
}

# The elements of a vector, and their names, at the offsets that `rule` gives.
rearranged <- function(x, n, rule) {
  if (.kind(x) == "factor") return(with_codes(x, rearranged(.fields(x)$codes, n, rule)))
  labels <- names(x)
  .labelled(
    .map(n, function(k) .at(x, rule(k))),
    if (!is.null(labels)) .map(n, function(k) .at(labels, rule(k)))
  )
}

array_rev <- function(x) {
  if (is_list(x)) return(rev_list(as_list(x)))
  last <- length(x) - 1L
  reversed <- rearranged(x, length(x), function(k) last - k)
  if (.rank(x) == 1L) shaped_like(reversed, .labelled(x, names(reversed))) else reversed
}

factor_rev <- function(x) array_rev(x)

array_rep <- function(x, times = 1L, length.out = NULL, each = 1L) {
  n <- length(x)
  each <- size_of(each, "each")
  if (!is.null(length.out)) {
    total <- size_of(length.out, "length.out")
    .check(n * each > 0L | total == 0L, "An empty vector cannot be repeated to a length.")
  } else if (is_single(times)) {
    total <- product_of(c(n, each, size_of(times, "times")))
  } else {
    return(repeat_each(if (is_constant(each, 1L)) x else array_rep(x, each = each), times))
  }
  if (is_single(x)) return(rearranged(x, total, function(k) 0L))
  is_once <- is.null(length.out) && is_constant(times, 1L)
  rearranged(x, total, function(k) {
    offset <- .present(k %/% max(each, 1L))
    if (is_once) offset else .present(offset %% max(n, 1L))
  })
}

factor_rep <- function(x, ...) array_rep(x, ...)

repeat_each <- function(x, times) {
  n <- length(x)
  is_scalar <- length(times) == 1L
  .check(
    is_scalar | length(times) == n, "`times` must have one element, or one for each of ", n, "."
  )
  ends <- .scan("add", n, function(k) size_of(.at(times, .select(is_scalar, 0L, k)), "times"))
  rearranged(x, if (n > 0L) .present(.at(ends, n - 1L)) else n, function(k) {
    if (is_scalar) .present(k %% n) else count_not_above(ends, k)
  })
}

# How many elements of a sorted vector are at most `x`. Every lane halves equally often.
count_not_above <- function(sorted, x) {
  found <- as.integer64(0L)
  left <- length(sorted)
  while (left > 0L) {
    half <- left - left %/% 2L
    found <- .select(.present(.at(sorted, found + half - 1L)) <= x, found + half, found)
    left <- left - half
  }
  found
}

array_rep_len <- function(x, length.out) array_rep(.shaped(x), length.out = length.out)

rep.int <- function(x, times) array_rep(.shaped(x), times)

filling <- function(data, n) {
  if (is_single(data)) return(recycler(data, n))
  .check(length(data) > 0L | n == 0L, "An array cannot be filled from an empty vector here.")
  recycler(data, n)
}

array_matrix <- function(data = NA, nrow = 1L, ncol = 1L, byrow = FALSE, dimnames = NULL) {
  if (.kind(data) != "text") data <- numbers_or_strings(data)
  n <- length(data)
  rows <- size_of(nrow, "nrow")
  columns <- size_of(ncol, "ncol")
  other <- if (missing(nrow)) columns else rows
  if (missing(nrow) || missing(ncol)) {
    .check(other > 0L | n == 0L, "A matrix with data cannot have an extent of 0.")
    free <- .present((n + other - 1L) %/% max(other, 1L))
    if (missing(nrow)) rows <- free else columns <- free
  }
  total <- product_of(c(rows, columns))
  made <- if (!is_single(data) && .is_whole() && .expects(total == n, "the data fill the matrix")) {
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

fill_matrix <- function(source, rows, columns, byrow) {
  n <- length(source$x)
  .warn(n > 1L & (rows * columns) %% max(n, 1L) != 0L, "data length differs from size of matrix")
  # A vector is most often recycled down each column, or along each row.
  line <- .select(byrow, columns, rows)
  if (source$wraps && .is_whole() && .expects(line == n, "the data fill one line")) {
    return(.map_matrix(rows, columns, function(i, j) .at(source$x, .select(byrow, j, i))))
  }
  .map_matrix(rows, columns, function(i, j) {
    recycled(source, .select(byrow, .offset(j, i, columns), .offset(i, j, rows)))
  })
}

array_array <- function(data = NA, dim = length(data), dimnames = NULL) {
  sizes <- sizes_of(dim)
  source <- filling(data, product_of(sizes))
  made <- .shaped(.map(product_of(sizes), function(k) recycled(source, k)), sizes)
  if (is.null(dimnames)) made else `dimnames<-`(made, dimnames)
}

t <- function(x) {
  if (.kind(x) != "text") x <- numbers_or_strings(x)
  if (.rank(x) > 2L) .refuse("`t()` needs a vector or a matrix, but this is ", x, ".")
  rows <- rows_of(x)
  columns <- columns_of(x)
  turned <- if (is_constant(rows, 1L) || is_constant(columns, 1L)) {
    .shaped(x, c(columns, rows))
  } else {
    .map_matrix(columns, rows, function(i, j) cell(x, j, i))
  }
  .labelled(turned, .labels(x, 2L), .labels(x, 1L))
}

row <- function(x) .map_matrix(rows_of(as_matrix(x)), columns_of(x), function(i, j) .narrow(i + 1L))

col <- function(x) .map_matrix(rows_of(as_matrix(x)), columns_of(x), function(i, j) .narrow(j + 1L))

lower.tri <- function(x, diag = FALSE) row(x) + diag > col(x)

upper.tri <- function(x, diag = FALSE) row(x) < col(x) + diag

diagonal_of <- function(x) {
  n <- min(rows_of(x), columns_of(x))
  rows <- rownames(x)
  columns <- colnames(x)
  agree <- !is.null(rows) && !is.null(columns) &&
    !holds_anywhere(offsets_below(n), function(k) .at(rows, k) != .at(columns, k))
  .labelled(.map(n, function(k) cell(x, k, k)), if (agree) .map(n, function(k) .at(rows, k)))
}

diag <- function(x = 1, nrow, ncol, names = TRUE) {
  x <- numbers(x)
  if (.rank(x) == 2L) {
    return(if (names) diagonal_of(as_matrix(x)) else .shaped(diagonal_of(as_matrix(x))))
  }
  if (
    missing(nrow) &&
      (is_single(x) || !.expects(length(x) != 1L, "the diagonal has several elements"))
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

`diag<-` <- function(x, value) {
  x <- as_matrix(x)
  chosen <- selection(.map(min(rows_of(x), columns_of(x)), function(k) .offset(k, k, rows_of(x))))
  put(.widened(x, .na(x, value)), chosen, replacement(value, chosen, TRUE))
}

# One argument of `cbind()`, or of `rbind()` as if it were turned: `count` lines of `size` each.
bound_part <- function(x, name, by_row) {
  if (.kind(x) == "factor") x <- .fields(x)$codes
  if (.kind(x) == "frame") {
    .refuse("Data frames cannot be bound here.", hint = "Use `as.matrix()` first.")
  }
  if (.kind(x) != "text") x <- numbers_or_strings(x)
  is_matrix <- .rank(x) == 2L && is.matrix(x)
  across <- if (by_row) 1L else 2L
  list(
    x = x, name = name, is_matrix = is_matrix,
    size = .select(is_matrix, .extent(x, 3L - across), length(x)),
    count = .select(is_matrix, .extent(x, across), as.integer64(length(x) > 0L)),
    along = if (is_matrix) .labels(x, 3L - across) else names(x),
    across = if (is_matrix) .labels(x, across)
  )
}

line_length <- function(parts) {
  size <- as.integer64(0L)
  for (part in parts) size <- max(size, part$size)
  for (part in parts) size <- .select(part$is_matrix, part$size, size)
  for (part in parts) {
    .check(!part$is_matrix | part$size == size, "Matrices with ", part$size, " and ", size,
           " rows or columns cannot be bound.")
    .warn(part$size > size | size %% max(part$size, 1L) != 0L,
          "number of rows or columns of result is not a multiple of vector length")
  }
  size
}

bound_element <- function(part, size, place, line, by_row) {
  if (is_single(part$x)) return(.at(part$x, 0L))
  if (!part$fits) place <- .present(place %% max(part$size, 1L))
  .at(part$x, if (by_row) .offset(line, place, part$count) else .offset(place, line, part$size))
}

bind <- function(arguments, called, by_row) {
  parts <- .joined_lists(.unroll(length(arguments), function(k) {
    if (.kind(arguments[[k]]) == "null") {
      list()
    } else {
      list(bound_part(arguments[[k]], called[[k]], by_row))
    }
  }))
  if (length(parts) == 0L) return(NULL)
  size <- line_length(parts)
  parts <- .unroll(length(parts), function(k) {
    part <- parts[[k]]
    part$fits <- is_single(part$x) ||
      .expects(part$size == size | part$count == 0L, "the lengths are equal")
    part
  })
  counts <- .unroll(length(parts), function(k) parts[[k]]$count)
  absent <- .call(.na, .unroll(length(parts), function(k) parts[[k]]$x))
  element <- function(place, line) {
    across_parts(counts, line, function(k, line) {
      .widened(bound_element(parts[[k]], size, place, line, by_row), absent)
    })
  }
  along <- NULL
  for (part in rev_list(parts)) if (!is.null(part$along) && part$size == size) along <- part$along
  for (part in rev_list(parts)) if (!is.null(part$along) && part$is_matrix) along <- part$along
  across <- line_names(parts, counts)
  if (by_row) {
    .labelled(.map_matrix(sum_list(counts), size, function(i, j) element(j, i)), across, along)
  } else {
    .labelled(.map_matrix(size, sum_list(counts), element), along, across)
  }
}

line_names <- function(parts, counts) {
  is_named <- FALSE
  for (part in parts) {
    is_named <- is_named |
      !is.null(part$across) |
      (part$name != "" & !part$is_matrix & part$count > 0L)
  }
  if (!is_named) return(NULL)
  .map(sum_list(counts), function(line) {
    across_parts(counts, line, function(k, line) {
      part <- parts[[k]]
      if (!is.null(part$across)) .at(part$across, line) else .select(part$is_matrix, "", part$name)
    })
  })
}

cbind <- function(..., deparse.level = 1L) bind(list(...), .dots_names(deparse.level), FALSE)

rbind <- function(..., deparse.level = 1L) bind(list(...), .dots_names(deparse.level), TRUE)

diff <- function(x, lag = 1L, differences = 1L) {
  x <- numbers(x)
  .check(lag >= 1 & differences >= 1, "`lag` and `differences` must be at least 1.")
  lag <- .as_offset(lag) + 1L
  step <- function(x) {
    n <- max(rows_of(x) - lag, 0L)
    if (.rank(x) < 2L) return(x[seq_len(n) + lag] - .shaped(x[seq_len(n)]))
    x[seq_len(n) + lag, , drop = FALSE] - unname(x[seq_len(n), , drop = FALSE])
  }
  x <- step(x)
  if (!is_constant(differences, 1L)) for (round in seq_len(differences - 1L)) x <- step(x)
  x
}

embed <- function(x, dimension = 1L) {
  width <- size_of(dimension, "dimension")
  if (.rank(x) > 1L) .refuse("`embed()` takes only a vector here.")
  .check(width >= 1L & width <= length(x), "The embedding dimension is wrong.")
  .map_matrix(length(x) - width + 1L, width, function(i, j) .at(x, i + width - 1L - j))
}
