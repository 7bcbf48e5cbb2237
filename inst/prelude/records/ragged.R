# Lists of any length whose elements are vectors. These lie end to end in `values`, and each begins
# at its offset in `starts`.

# `labels` are the names within the vectors, end to end. If all have one length, that is `width`;
# and if they are matrices, they have `rows`. If there are "some" `nulls`, the empty vectors stand
# for them. With `is_simplified`, R would have made it a matrix. If the vectors may differ in type,
# `types` has the code of each.
ragged <- function(values, starts, names = NULL, labels = NULL, width = NULL, rows = NULL,
                   nulls = "none", is_simplified = FALSE, types = NULL) {
  .record("ragged", values = values, starts = starts, names = names, labels = labels, width = width,
          rows = rows, nulls = nulls, is_simplified = is_simplified, types = types)
}

without_empty <- function(x) {
  parts <- .fields(x)
  is_kept <- lengths(x) > 0L
  ragged(parts$values, parts$starts[c(TRUE, is_kept)], parts$names[is_kept], parts$labels)
}

ragged_parts <- function(x) {
  parts <- .fields(x)
  .check(!parts$is_simplified, "Whether `sapply()` gives a list depends on the data.",
         hint = "Use `lapply()` or `vapply()`.")
  parts
}

# A list from outside, of plain vectors of one type.
is_ragged <- function(x) {
  .kind(x) == "ragged" || (.kind(x) == "list" && !is.null(.prepared(x, "ragged_mark")))
}

as_ragged <- function(x) {
  if (.kind(x) == "ragged") return(x)
  if (.kind(x) == "growable") return(growable_as_ragged(x))
  ragged(
    .prepared(x, "ragged_values"), .broadcast(as.integer64, .prepared(x, "ragged_starts")),
    .prepared(x, "ragged_names")
  )
}

# Whether it is a data frame from outside whose many columns one loop is to go over.
has_alike_columns <- function(x) {
  .kind(x) == "frame" && !is.null(.prepared(x, "alike_mark")) && .takes_columns_as_alike()
}

alike_columns <- function(x) {
  columns <- with_field(as_ragged(x), "width", as.integer64(.rows(x)))
  types <- .prepared(x, "mixed_types")
  if (is.null(types)) return(columns)
  codes <- c(.type_code(NA), .type_code(0L), .type_code(0))
  with_field(columns, "types", .broadcast(function(type) .at(codes, type - 1L), types))
}

method("length", "ragged")
ragged_length <- function(x) length(ragged_parts(x)$starts) - 1L

method("seq_along", "ragged")
ragged_seq_along <- function(along.with) seq_len(length(along.with))

method("is.list", "ragged")
ragged_is.list <- function(x) TRUE

# `x` with the type of the vector at `k`, which is that of all the `values` unless `types` has it.
typed_as_element <- function(x, values, types, k) {
  is_listed <- has_elements(types) && k < length(types)
  .tagged(x, if (is_listed) .present(.at(types, k)) else .type_code(values))
}

ragged_element <- function(x, k) {
  parts <- ragged_parts(x)
  typed_as_element(held_element(parts, k), parts$values, parts$types, k)
}

held_element <- function(parts, k) {
  values <- .as_held(parts$values)
  start <- .present(.at(parts$starts, k))
  n <- if (is.null(parts$width)) .present(.at(parts$starts, k + 1L)) - start else parts$width
  slice <- function(values) if (!is.null(values)) .map(n, function(j) .at(values, start + j))
  if (parts$nulls == "some") return(if (n > 0L) .labelled(slice(values), slice(parts$labels)))
  if (is.null(parts$rows)) return(.labelled(slice(values), slice(parts$labels)))
  .shaped(slice(values), c(parts$rows, .present(n %/% max(parts$rows, 1L))))
}

method("[[", "ragged")
`ragged_[[` <- function(x, i) if_element(x, i, function(k) ragged_element(x, k))

method("[[<-", "ragged")
`ragged_[[<-` <- function(x, i, value) `growable_[[<-`(as_growable(x), i, value)

# A name that is not found is an error, since R might match a part of another.
method("$", "ragged")
`ragged_$` <- function(x, name) element_of(x, element_offset(x, name))

method("[", "ragged")
`ragged_[` <- function(x, i) {
  chosen <- select_strictly(i, .labelled(offsets_below(length(x)), names(x)), 1L)
  taken <- each_as_list(length(chosen$offsets), function(k) {
    element_of(x, element_offset(x, picked(chosen, k) + 1L))
  })
  long_list_named(taken, take(names(x), chosen))
}

# The matrix whose columns are the vectors, which have one length.
ragged_columns <- function(x) {
  parts <- .fields(x)
  n <- length(parts$starts) - 1L
  width <- parts$width
  if (is.null(width)) {
    width <- .present(length(parts$values) %/% max(n, 1L))
    .check(has_one_length(parts$starts), "The vectors differ in length.")
  }
  first <- if (n > 0L && !is.null(parts$labels)) .map(width, function(k) .at(parts$labels, k))
  .labelled(.shaped(parts$values, c(width, n)), first, parts$names)
}

has_one_length <- function(starts) {
  !holds_anywhere(offsets_below(length(starts) - 1L), function(k) {
    .at(starts, k + 1L) - .at(starts, k) != .at(starts, 1L)
  })
}
