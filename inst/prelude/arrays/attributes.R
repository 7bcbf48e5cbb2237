# Names, dimensions and types.

builtin(needs_attributes)
names <- function(x) {
  switch(.kind(x),
    list = if (is_ragged(x)) .fields(as_ragged(x))$names else list_names(as_list(x)),
    frame = if (has_alike_columns(x)) .prepared(x, "ragged_names") else list_names(as_list(x)),
    ragged = ragged_parts(x)$names,
    growable = .fields(x)$names,
    factor = names(.fields(x)$codes),
    classed = ,
    object = names(.fields(x)[[1L]]),
    if (.rank(x) < 2L || !is.array(x)) .labels(x, 1L)
  )
}

list_names <- function(x) if (!is.null(.list_names(x))) .call(c, .list_names(x))

# Checks the names for an axis of extent `n`, and gives them as strings or NULL.
labels_for <- function(value, n, what) {
  labels <- as_strings(value)
  .check(is.null(labels) | length(labels) == n,
         "There are ", length(labels), " ", what, " for ", n, " places.")
  labels
}

builtin(needs_attributes)
`names<-` <- function(x, value) {
  if (is_long_list(x)) return(with_field(x, "names", labels_for(value, length(x), "names")))
  if (.kind(x) == "frame") return(frame_like(x, named_list(as_list(x), value)))
  if (.kind(x) == "object" || (.kind(x) == "list" && has_attributes(x))) {
    return(with_field(as_object(x), "list", named_list(as_list(x), value)))
  }
  if (.kind(x) == "list") return(list_with_names(x, value))
  if (.kind(x) == "factor") return(with_codes(x, `names<-`(.fields(x)$codes, value)))
  if (.rank(x) > 1L) .refuse("A matrix cannot be given `names` here.", hint = "Use `dimnames`.")
  with_axis_names(.labelled(x, labels_for(value, length(x), "names")), NULL)
}

list_with_names <- function(x, value) {
  if (is.null(value) || are_known_strings(value)) return(named_list(as_list(x), value))
  `names<-`(as_growable(x), value)
}

are_known_strings <- function(x) {
  are_known <- .is_constant(length(x))
  for (k in .unroll(if (are_known) length(x) else 0L, identity)) {
    are_known <- are_known && !is.null(.as_text(.at(x, k - 1L)))
  }
  are_known
}

named_list <- function(x, value) {
  if (is.null(value)) return(.named_list(x, NULL))
  .named_list(x, .unroll(length(value), function(k) .as_text(.at(value, k - 1L))))
}

builtin(needs_attributes)
setNames <- function(object = nm, nm) {
  names(object) <- nm
  object
}

dimension_labels <- function(x, axis) if (is.array(x)) .labels(x, axis)

builtin(needs_attributes)
rownames <- function(x) {
  if (.kind(x) != "frame") return(dimension_labels(x, 1L))
  rows <- frame_rows(x)
  if (.is_record(x) && !is.null(rows)) {
    .check(
      !anyNA(rows) && anyDuplicated(rows) == 0L,
      "R would make up names for the rows that are repeated or NA, which cannot be done here.",
      hint = "Keep the positions of the rows instead."
    )
  }
  as_strings(if (is.null(rows)) seq_len(nrow(x)) else rows)
}

builtin(needs_attributes)
colnames <- function(x) if (.kind(x) == "frame") names(x) else dimension_labels(x, 2L)

builtin(needs_attributes)
dimnames <- function(x) {
  if (.kind(x) == "frame") return(list(rownames(x), names(x)))
  labels <- axis_labels(x)
  if (.kind(attribute(x, ".axis_names")) != "null") {
    labels <- list_with_names(labels, attribute(x, ".axis_names"))
  }
  for (own in axis_labels(x)) if (.rank(x) > 0L && .kind(own) != "null") return(labels)
  NULL
}

# The names of the dimnames are an attribute of their own.
with_axis_names <- function(x, ...) with_attribute(x, ".axis_names", c(...))

has_axis_names <- function(x) .kind(attribute(x, ".axis_names")) != "null"

axis_name <- function(x, axis) {
  given <- attribute(x, ".axis_names")
  if (axis <= length(given)) .at(given, axis - 1L) else .at("", 0L)
}

axis_names <- function(x, axes) {
  if (has_axis_names(x)) .call(c, lapply(axes, function(axis) axis_name(x, axis)))
}

builtin(needs_attributes)
`dimnames<-` <- function(x, value) {
  if (.rank(x) == 0L) .refuse("`dimnames` need an array, but this is ", x, ".")
  x <- without_empty_dimnames(x)
  value <- as_list(value)
  if (length(value) > .rank(x)) .refuse("There are more `dimnames` than dimensions.")
  x <- with_axis_names(with_labels(x, .unroll(length(value), function(axis) {
    labels_for(value[[axis]], .extent(x, axis), "dimnames")
  })), list_names(value))
  # R keeps a list that holds only NULL.
  is_blank <- length(value) > 1L && length(without_nulls(value)) == 0L
  if (is_blank) with_attribute(x, ".blank_dimnames", TRUE) else x
}

builtin()
`length<-` <- function(x, value) {
  if (.kind(x) == "null") .refuse("The length of NULL cannot be set here.")
  if (.kind(x) == "factor") return(with_codes(x, `length<-`(.fields(x)$codes, value)))
  x <- numbers_or_strings(x)
  n <- size_of(value, "length")
  if (n > length(x)) extended(x, n) else rearranged(x, n, identity)
}

builtin(needs_attributes)
`rownames<-` <- function(x, value) {
  if (.kind(x) == "frame") {
    return(frame_like(x, as_list(x), labels_for(value, nrow(x), "row names")))
  }
  x <- any_matrix(x)
  .labelled(x, labels_for(value, rows_of(x), "row names"), .labels(x, 2L))
}

builtin(needs_attributes)
`colnames<-` <- function(x, value) {
  if (.kind(x) == "frame") return(`names<-`(x, value))
  x <- any_matrix(x)
  .labelled(x, .labels(x, 1L), labels_for(value, columns_of(x), "column names"))
}

sizes_of <- function(dim) {
  if (!is_short(dim)) .refuse("The extents must be written out, as in `c(n, m)`, or be a `dim()`.")
  .map(length(dim), function(k) size_of(.at(dim, k), "dim"))
}

product_of <- function(sizes) {
  total <- .at(sizes, 0L)
  for (k in .unroll(length(sizes) - 1L, identity)) {
    .check(as.double(total) * .at(sizes, k) < 0x1p48, "The array is too large.")
    total <- total * .at(sizes, k)
  }
  total
}

builtin()
`dim<-` <- function(x, value) {
  if (is.null(value)) return(.shaped(x))
  sizes <- sizes_of(value)
  total <- product_of(sizes)
  .check(
    total == length(x), "The extents make ", total, " elements, but there are ", length(x), "."
  )
  without_empty_dimnames(attributed_like(.shaped(x, sizes), x))
}

builtin()
as.vector <- function(x, mode = "any") {
  if (.kind(x) == "classed") x <- .fields(x)$numbers
  if (.kind(x) == "distances") x <- numbers(x)
  if (.kind(x) == "frame") x <- as.list(x)
  switch(mode,
    any = if (.kind(x) == "factor") as_strings(x) else if (has_elements(x)) .shaped(x) else x,
    numeric = ,
    double = as.double(x),
    integer = as.integer(x),
    logical = as.logical(x),
    character = as.character(x),
    .refuse("`mode` cannot be \"", mode, "\" here.")
  )
}

builtin(reads_empty_list, needs_attributes)
as.character <- function(x, ...) if (is.null(x)) empty(.na("")) else as_strings(x)

builtin(needs_attributes)
is.vector <- function(x, mode = "any") {
  if (mode == "any") return(is_bare_vector(x))
  if (.is_record(x) && !is_long_list(x)) return(FALSE)
  is_bare_vector(x) && switch(mode,
    numeric = is.numeric(x), logical = is.logical(x), integer = is.integer(x),
    double = is.double(x), complex = is.complex(x), character = is.character(x), raw = is.raw(x),
    list = is.list(x), refuse_argument(TRUE, "mode")
  )
}

is_bare_vector <- function(x) {
  if (.kind(x) == "list") return(!has_attributes(x))
  if (!has_elements(x)) return(.kind(x) %in% c("ragged", "growable", "text"))
  is_plain <- !is.array(x) & !is.null(x)
  for (attached in .attributes(x)) is_plain <- is_plain & is.null(attached)
  is_plain
}

builtin()
as.matrix <- function(x, ...) {
  if (.kind(x) == "frame") return(matrix_of_frame(x))
  if (.kind(x) == "distances") return(distance_matrix(x))
  if (.rank(x) == 2L) return(attributed_like(labelled_like(.shaped(x, extents_of(x)), x), x))
  .labelled(.shaped(not_null(x), c(length(x), 1L)), names(x))
}

# The vector that is left when a matrix drops the axis other than `axis`.
along <- function(x, axis) {
  own <- .labels(x, axis)
  other <- .labels(x, 3L - axis)
  # R names a single element only if exactly one axis has names.
  if (!is.null(other) && length(x) == 1L) own <- if (is.null(own)) other
  .labelled(.shaped(x), own)
}

builtin()
drop <- function(x) {
  if (.rank(x) > 2L) return(drop_extents(x))
  if (.rank(x) < 2L) return(x)
  rows <- rows_of(x)
  columns <- columns_of(x)
  if (is_constant(columns, 1L)) return(along(x, 1L))
  if (is_constant(rows, 1L)) return(along(x, 2L))
  if (.is_whole_function() && .speculate(rows != 1L & columns != 1L, "no extent is 1")) return(x)
  if (.is_whole_function() && .speculate(columns == 1L, "there is one column")) return(along(x, 1L))
  if (columns == 1L) along(x, 1L) else if (rows == 1L) along(x, 2L) else x
}

drop_extents <- function(x) {
  kept <- .joined_lists(.unroll(.rank(x), function(axis) {
    extent <- .extent(x, axis)
    if (is_constant(extent, 1L)) return(list())
    if (.speculate(extent != 1L, "no extent is 1, along axis ", axis)) return(list(axis))
    .check(extent == 1L, "Whether an extent is dropped depends on the data.",
           hint = "Add `drop = FALSE`.")
    list()
  }))
  if (length(kept) == 0L) return(.shaped(x))
  labels <- .unroll(length(kept), function(k) .labels(x, kept[[k]]))
  sizes <- .call(c, .unroll(length(kept), function(k) .extent(x, kept[[k]])))
  with_labels(.shaped(x, if (length(kept) > 1L) sizes), labels)
}
