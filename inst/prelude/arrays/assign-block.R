# Assigning to a block that is most of an array. The values often come from the array itself, as in
# a stencil, so a scatter would have to store them all first. A single map makes the new array
# without that temporary.

is_span <- function(i) {
  .kind(i) == "missing" || (.kind(i) == "range" && is_constant(.range(i)$step, 1L))
}

span_of <- function(i, extent) {
  if (.kind(i) == "missing") return(list(first = 0L, size = extent, fits = TRUE))
  first <- .range(i)$first - 1L
  list(first = first, size = length(i), fits = first >= 0L & first + length(i) <= extent)
}

could_rewrite <- function(x, subscripts, value) {
  could <- .is_whole_function() && .kind(x) == "array" && !is_short(value) &&
    .kind(value) != "text" && length(subscripts) == max(.rank(x), 1L) && .rank(x) <= 2L
  for (i in subscripts) could <- could && is_span(i)
  could
}

# The new array, or NULL if the block may be small.
rewritten <- function(x, subscripts, value) {
  if (!could_rewrite(x, subscripts, value)) return(NULL)
  rows <- span_of(subscripts[[1L]], rows_of(x))
  columns <- span_of(if (.rank(x) == 2L) subscripts[[2L]] else .record("missing"), columns_of(x))
  size <- rows$size * columns$size
  is_most <- rows$fits & columns$fits & 2L * size >= length(x) & size == length(value)
  if (!.speculate(is_most & (.rank(x) < 2L | is.array(x)), "most of the array is assigned")) {
    return(NULL)
  }
  element <- function(i, j) {
    row <- i - rows$first
    column <- j - columns$first
    is_inside <- row >= 0L & row < rows$size & column >= 0L & column < columns$size
    if (is_inside) .widened(.at(value, .offset(row, column, rows$size)), .na(x)) else cell(x, i, j)
  }
  made <- .map_matrix(rows_of(x), columns_of(x), element)
  shaped_like(if (.rank(x) == 0L) .shaped(made) else made, x)
}
