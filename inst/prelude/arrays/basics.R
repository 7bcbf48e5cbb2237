# The helpers that all the functions on arrays use. See ../README.md.

has_elements <- function(x) .kind(x) %in% c("scalar", "short", "range", "array")

is_short <- function(x) .kind(x) %in% c("scalar", "short")

is_list <- function(x) .kind(x) %in% c("list", "frame")

is_constant <- function(x, value) .is_constant(x) && x == value

is_single <- function(x) is_constant(length(x), 1L)

# Whether the elements are logical or integer, so that sums of them are exact.
is_counted <- function(x) is.logical(x) || is.integer(x)

# `x` as an operand of arithmetic. What is not numeric is refused.
numbers <- function(x) {
  if (.kind(x) == "distances") return(distance_vector(x))
  if (.kind(x) == "null") return(empty(0L))
  if (.kind(x) == "text") .refuse("Numbers are needed, but this is a string.")
  if (!has_elements(x) || is.character(x) || is.raw(x)) {
    .refuse("Numbers are needed, but this is ", x, ".", hint = .conversion_hint(x))
  }
  x
}

not_null <- function(x) {
  .check(!is.null(x), "Numbers are needed, but this is NULL.",
         hint = "A column or a field that does not exist is NULL.")
  x
}

# For the functions that take a data frame as a matrix, as they do in R.
unframed <- function(x) if (.kind(x) == "frame") as.matrix(x) else x

numbers_or_strings <- function(x) {
  if (.kind(x) == "factor") return(factor_strings(x))
  if (.kind(x) == "text") .shaped(x) else if (is.character(x) || is.raw(x)) x else numbers(x)
}

empty <- function(model) .map(0L, function(k) model)

offsets_below <- function(n) seq_len(n) - 1L

rows_of <- function(x) .extent(x, 1L)

# Past the first, the extents of an array count as one.
columns_of <- function(x) {
  columns <- .extent(x, 2L)
  for (axis in .unroll(max(.rank(x) - 2L, 0L), identity)) columns <- columns * .extent(x, axis + 2L)
  columns
}

extents_of <- function(x) .map(.rank(x), function(k) .extent(x, k + 1L))

cell <- function(x, i, j) .at(x, .offset(i, j, rows_of(x)))

as_matrix <- function(x) any_matrix(numbers(x))

at_most_matrix <- function(x) {
  if (.rank(x) > 2L) .refuse("A vector or a matrix is needed, but this is ", x, ".")
  numbers(not_null(x))
}

# As `as_matrix()`, but the elements may be strings.
any_matrix <- function(x) {
  if (.rank(x) != 2L) .refuse("A matrix is needed, but this is ", x, ".")
  .check(is.matrix(x), "A matrix is needed, but this has become a vector.",
         hint = "Add `drop = FALSE` where it is subscripted.")
  x
}

labelled_like <- function(values, x) with_labels(values, axis_labels(x))

with_labels <- function(x, labels) .call(.labelled, .joined_lists(list(list(x), unname(labels))))

axis_labels <- function(x) .unroll(max(.rank(x), 1L), function(axis) .labels(x, axis))

shaped_like <- function(values, x) {
  if (.rank(x) > 0L) values <- .shaped(values, extents_of(x), is.array(x))
  attributed_like(labelled_like(values, x), x)
}

# An array with the shape and attributes of `x`. `rule` takes an offset into `x`. The loop has the
# same rows and columns as the loop that made `x`, so that the two can be fused.
map_like <- function(x, rule) {
  if (.rank(x) == 0L) return(shaped_like(.map(length(x), rule), x))
  rows <- rows_of(x)
  shaped_like(.map_matrix(rows, columns_of(x), function(i, j) rule(.offset(i, j, rows))), x)
}

# Checks a size that the user gave, and truncates it to a 64-bit integer.
size_of <- function(n, what) {
  .check(n >= 0 & n < 0x1p48, "`", what, "` must be a size, not ", n, ".")
  .as_offset(n) + 1L
}

# R's position for an offset below `n`.
position <- function(offset, n) {
  if (.speculate(n < 2147483647L, "the length is an integer")) .narrow(offset + 1L) else offset + 1L
}

# A count of at most `n`, as an integer if it fits one.
as_count <- function(count, n) position(count - 1L, n)

# The value of `holds`. In a whole function it is the constant TRUE until that speculation fails;
# after that, and in a kernel, it is tested at run time.
surely <- function(holds, claim) {
  (.is_whole_function() && .speculate(holds, claim, optional = TRUE)) || holds
}

may_assume <- function(claim) {
  .is_whole_function() && .may_speculate(claim, optional = TRUE)
}

# Gives `values` the type tag of `x`, whose stored elements they were made from.
typed_like <- function(values, x) .tagged(values, .type_code(x))

# Describes how `x` is recycled to length `n`. `recycled()` reads the elements.
recycler <- function(x, n) {
  if (is_single(x)) return(list(x = x, wraps = FALSE, single = TRUE))
  fits <- .is_whole_function() &&
    .speculate(n == length(x), "the lengths are equal", optional = TRUE)
  list(x = x, wraps = !fits, single = FALSE)
}

recycled <- function(source, k) {
  .at(source$x, if (source$single) 0L else if (source$wraps) k %% max(length(source$x), 1L) else k)
}

count_where <- function(x, test) .fold("add", x, function(v) as.integer64(isTRUE(test(v))))

holds_anywhere <- function(x, test) .fold("max", x, function(v) isTRUE(test(v))) > 0L

# A total is computed in doubles, and rounded to a float if `x` has floats.
as_precise_as <- function(total, x) if (.is_float(.na(x))) as.single(total) else total

as_strings <- function(x) {
  if (.kind(x) == "factor") return(factor_strings(x))
  if (is.null(x) || is.character(x)) return(.shaped(x))
  if (is.complex(x)) .refuse("Complex numbers cannot be made into strings here.")
  .shaped(.widened(numbers(x), .na("")))
}

new_record <- function(kind, fields) .call(.record, .joined_lists(list(list(kind), fields)))

with_field <- function(x, name, value) {
  old <- .fields(x)
  fields <- .unroll(length(old), function(k) if (argument_name(old, k) == name) value else old[[k]])
  new_record(.kind(x), .named_list(fields, .list_names(old)))
}

refuse_argument <- function(is_given, name) {
  if (is_given) .refuse("The argument `", name, "` is not supported here.", hint = "Leave it out.")
}

# An argument that chooses code, and so must be a constant.
static_flag <- function(x, name) {
  if (!.is_constant(.fixed(x))) {
    .refuse("`", name, "` must be passed, or be written in the code as TRUE or FALSE.")
  }
  x
}
