# Binding rows and columns.

# Describes one argument of `cbind()` or `rbind()`. It adds lines of `size` elements to the result,
# where a line is a column for `cbind()` and a row for `rbind()`.
bound_part <- function(x, name, by_row) {
  x <- numbers_or_strings(if (.kind(x) == "factor") .fields(x)$codes else x)
  is_matrix <- .rank(x) == 2L && is.matrix(x)
  across <- if (by_row) 1L else 2L
  list(
    x = x, name = name, is_matrix = is_matrix,
    size = .select(is_matrix, .extent(x, 3L - across), length(x)),
    along = if (is_matrix) .labels(x, 3L - across) else names(x),
    across = if (is_matrix) .labels(x, across)
  )
}

# How many lines a part adds. An empty vector adds one only if the lines are empty.
line_count <- function(part, size, by_row) {
  if (is_single(part$x)) return(as.integer64(1L))
  .select(
    part$is_matrix, .extent(part$x, if (by_row) 1L else 2L),
    as.integer64(part$size > 0L | size == 0L)
  )
}

line_length <- function(parts, by_row) {
  size <- as.integer64(0L)
  for (part in parts) size <- max(size, part$size)
  for (part in parts) size <- .select(part$is_matrix, part$size, size)
  for (part in parts) {
    .check(!part$is_matrix | part$size == size, "Matrices with ", part$size, " and ", size,
           if (by_row) " columns" else " rows", " cannot be bound.")
    .warn(part$size > size | size %% max(part$size, 1L) != 0L,
          "number of ", if (by_row) "columns" else "rows",
          " of result is not a multiple of vector length (arg ", part$position, ")")
  }
  size
}

bound_element <- function(part, size, place, line, by_row) {
  if (is_single(part$x)) return(.at(part$x, 0L))
  if (!part$fits) place <- .present(place %% max(part$size, 1L))
  .at(part$x, if (by_row) .offset(line, place, part$count) else .offset(place, line, part$size))
}

bind <- function(arguments, called, by_row) {
  for (argument in arguments) {
    if (.kind(argument) == "frame") {
      return(
        if (by_row) {
          stack_frames(arguments)
        } else {
          frame_of(arguments, called, FALSE)
        }
      )
    }
  }
  parts <- .joined_lists(.unroll(length(arguments), function(k) {
    if (.kind(arguments[[k]]) == "null") {
      list()
    } else {
      list(c(bound_part(arguments[[k]], called[[k]], by_row), list(position = k)))
    }
  }))
  if (length(parts) == 0L) return(NULL)
  size <- line_length(parts, by_row)
  parts <- .unroll(length(parts), function(k) {
    part <- parts[[k]]
    part$count <- line_count(part, size, by_row)
    part$fits <- is_single(part$x) ||
      .speculate(part$size == size | part$count == 0L, "the lengths are equal")
    part
  })
  counts <- .unroll(length(parts), function(k) parts[[k]]$count)
  absent <- .call(.na, .unroll(length(parts), function(k) parts[[k]]$x))
  part_element <- function(k, place, line) {
    .widened(bound_element(parts[[k]], size, place, line, by_row), absent)
  }
  element <- function(place, line) {
    across_parts(counts, line, function(k, line) part_element(k, place, line))
  }
  along <- NULL
  for (part in rev_list(parts)) if (!is.null(part$along) && part$size == size) along <- part$along
  for (part in rev_list(parts)) if (!is.null(part$along) && part$is_matrix) along <- part$along
  across <- line_names(parts, counts)
  first <- function() .widened(.shaped(parts[[1L]]$x), absent)
  grows <- grows_in_place(parts[[1L]]$x) && parts[[1L]]$fits
  total <- sum_list(counts)
  stacked <- function() .map_matrix(total, size, function(i, j) element(j, i))
  made <- if (!by_row && grows) {
    with_columns(first(), counts, size, part_element)
  } else if (!by_row) {
    .map_matrix(size, total, element)
  } else if (!grows || !.is_outermost()) {
    stacked()
  } else if (.runs_on("gpu", 2 * total * size)) {
    stacked()
  } else {
    with_rows(first(), counts, size, part_element)
  }
  if (by_row) .labelled(made, across, along) else .labelled(made, along, across)
}

# These two add lines to the elements of the first part, in its own memory. `added(k, place, line)`
# is an element of the `k`th part.
with_columns <- function(first, counts, size, added) {
  sizes <- .unroll(length(counts), function(k) counts[[k]] * size)
  rows <- max(size, 1L)
  made <- appended(first, sizes, function(k, offset) {
    added(k, .present(offset %% rows), .present(offset %/% rows))
  })
  .shaped(made, c(size, sum_list(counts)))
}

# Every column but the first must move, so the last goes first.
with_rows <- function(first, counts, size, added) {
  old <- counts[[1L]]
  rows <- sum_list(counts)
  made <- .grow(first, rows * size)
  for (back in offsets_below(size)) {
    j <- size - 1L - back
    for (up in offsets_below(.select(j > 0L, old, 0L))) {
      i <- old - 1L - up
      made <- .set(made, j * rows + i, .at(made, j * old + i))
    }
    start <- j * rows + old
    for (k in .unroll(length(counts) - 1L, function(k) k + 1L)) {
      for (i in offsets_below(counts[[k]])) made <- .set(made, start + i, added(k, j, i))
      start <- start + counts[[k]]
    }
  }
  .shaped(made, c(rows, size))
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

builtin(grows_from_null, binds)
cbind <- function(..., deparse.level = 1L) {
  spells_all <- FALSE
  for (x in list(...)) {
    if (is_series(x)) .refuse("Time series cannot be bound here.", hint = "Use `as.numeric()`.")
    spells_all <- spells_all || .kind(x) == "frame"
  }
  bind(list(...), .dots_names(if (spells_all) 2L else deparse.level), FALSE)
}

builtin(grows_from_null, binds)
rbind <- function(..., deparse.level = 1L) bind(list(...), .dots_names(deparse.level), TRUE)
