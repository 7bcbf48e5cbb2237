# Lists of any length that are filled an element at a time. All elements have the same form, so the
# list is held as a struct of arrays, its `store`, which has a ragged column in the place of each
# vector. ../layouts.R describes the layout.

# The placeholder for a struct of arrays or a column whose form is not known yet.
empty_store <- function() .record("empty")

is_empty_store <- function(x) .kind(x) == "empty"

padded <- function(x, n, value) {
  old <- length(x)
  x <- .grow(x, max(n, old))
  for (k in offsets_below(max(n - old, 0L))) x <- .set(x, old + k, value)
  x
}

# At least `n` elements. Growing calls the runtime, so it adds a few spare ones.
with_room <- function(x, n, value) {
  if (n > length(x)) padded(x, n + min(.present(n %/% 2L), 64L), value) else x
}

# Records the type of `value` at offset `k`. Offsets with no type yet get the type of `others`.
with_type_at <- function(types, k, value, others, n = k + 1L) {
  if (is_empty_store(types)) types <- empty(0L)
  .set(padded(types, n, .type_code(others)), k, .type_code(value))
}

# The size of the vector at offset `k` of a ragged column, or -1 for NULL.
size_at <- function(column, k) {
  if (k < length(column$sizes)) .present(.at(column$sizes, k)) else as.integer64(-1L)
}

# Gives the vector at offset `k` a new size, and keeps its first `kept` elements. If it does not fit
# its space, it moves to the end and gets at least twice as much, so that growth is amortised.
resized_in_column <- function(column, k, size, kept) {
  values <- column$values
  capacities <- column$capacities
  capacity <- max(size_at(column, k), 0L)
  if (k < length(capacities)) capacity <- max(capacity, .present(.at(capacities, k)))
  starts <- with_room(column$starts, k + 1L, 0L)
  start <- .present(.at(starts, k))
  end <- column$end
  if (size > capacity) {
    room <- max(size, 2L * capacity)
    values <- with_room(values, end + room, .na(values))
    for (j in offsets_below(kept)) values <- .set(values, end + j, .at(values, start + j))
    if (room > size) capacities <- .set(with_room(capacities, k + 1L, 0L), k, room)
    start <- end
    end <- end + room
  }
  sizes <- .set(with_room(column$sizes, k + 1L, -1L), k, size)
  ragged_column(values, .set(starts, k, start), sizes, column$types, capacities, end)
}

# Puts the elements of `value` after the first `kept` of the vector at offset `k`.
write_in_column <- function(column, k, value, kept) {
  column <- resized_in_column(column, k, .select(is.null(value), -1L, kept + length(value)), kept)
  if (.kind(value) == "null") return(column)
  values <- column$values
  start <- .present(.at(column$starts, k)) + kept
  for (j in offsets_below(length(value))) values <- .set(values, start + j, .at(value, j))
  column$values <- values
  column
}

# Puts a vector or NULL at offset `k` of a ragged column.
set_in_column <- function(column, k, given) {
  value <- .as_held(given)
  if (is_empty_store(column)) {
    if (.kind(value) == "null") return(column)
    none <- empty(as.integer64(0L))
    column <- ragged_column(empty(.na(value)), none, none, empty_store(), none, as.integer64(0L))
  }
  old <- .as_held(column$values)
  types <- column$types
  may_differ <- !is_empty_store(types) || .is_tagged(given) || .is_tagged(column$values) ||
    is.logical(value) != is.logical(old) || is.integer(value) != is.integer(old) ||
    is.complex(value) != is.complex(old)
  if (.kind(value) != "null" && may_differ) {
    types <- with_type_at(types, k, given, column$values, max(length(column$sizes), k + 1L))
  }
  if (.kind(value) != "null" && is.character(value) != is.character(old)) refuse_unlike()
  held <- ragged_column(
    .widened(old, .na(old, value)), column$starts, column$sizes, types, column$capacities,
    column$end
  )
  made <- write_in_column(held, k, value, as.integer64(0L))
  if (.kind(value) == "null") made$values <- typed_like(made$values, column$values)
  made
}

refuse_unlike <- function() {
  .refuse("The elements of a list whose length depends on the data must all have the same form.",
          hint = "Keep a list for each kind of element.")
}

# Puts `value` at offset `k` of a struct of arrays. A string in a record's fields chooses code, so
# with `fixes` it is kept as a constant, which all elements must share.
set_in_struct <- function(store, k, value, fixes = FALSE) {
  kind <- .kind(value)
  if (kind == "null" && (is_empty_store(store) || !is_vector_node(store))) return(store)
  if (kind == "text" && fixes) {
    if (!is_empty_store(store) && (store$kind != "fixed" || store$text != value)) refuse_unlike()
    return(fixed_node(value))
  }
  if (has_elements(value) || kind == "text" || kind == "null") {
    return(set_vector_in_struct(store, k, value))
  }
  if (kind == "frame") value <- frame_like(value, as_list(value))
  if (kind == "distances" || (kind != "list" && !.is_record(value))) {
    .refuse("A list whose length depends on the data cannot hold ", value, ".")
  }
  parts <- .fields(value)
  if (is_empty_store(store)) {
    blanks <- .unroll(length(parts), function(p) empty_store())
    store <- struct_node(kind, .named_list(blanks, .list_names(parts)))
  }
  if (store$kind != kind || length(store$parts) != length(parts)) refuse_unlike()
  nodes <- .unroll(length(parts), function(p) {
    if (argument_name(parts, p) != argument_name(store$parts, p)) refuse_unlike()
    held <- store$parts[[p]]
    if (.kind(parts[[p]]) == "null" && !is_empty_store(held) && !is_vector_node(held)) {
      refuse_unlike()
    }
    set_in_struct(held, k, parts[[p]], fixes || kind != "list")
  })
  struct_node(kind, .named_list(nodes, .list_names(parts)))
}

# A 1-d array has a kind of its own, since the rank must be known at compile time.
set_vector_in_struct <- function(store, k, value) {
  if (.rank(value) > 2L) .refuse("A list whose length depends on the data cannot hold ", value, ".")
  kind <- if (.rank(value) == 1L) "array_1d" else "vector"
  if (.kind(value) == "null") kind <- store$kind
  none <- empty_store()
  if (is_empty_store(store)) store <- vector_node(kind, none, none, none, none, none)
  if (store$kind != kind) refuse_unlike()
  vector_node(
    kind,
    values = set_in_column(store$values, k, value),
    extents = set_in_column(store$extents, k, if (is.array(value)) extents_of(value)),
    rows = set_in_column(store$rows, k, .labels(value, 1L)),
    columns = set_in_column(store$columns, k, .labels(value, 2L)),
    attributes = set_in_struct(store$attributes, k, if (.kind(value) != "null") .attributes(value))
  )
}

# The element at offset `k` of a struct of arrays.
get_from_struct <- function(store, k) {
  column <- function(values, starts, sizes, types, is_expected) {
    size <- if (k < length(sizes)) .present(.at(sizes, k)) else as.integer64(-1L)
    exists <- is_expected && .speculate(size >= 0L, "the element is not NULL", optional = TRUE)
    if (!exists && size < 0L) return(NULL)
    start <- .present(.at(starts, k))
    held <- .as_held(values)
    typed_as_element(.map(size, function(j) .at(held, start + j)), values, types, k)
  }
  read_node(store, list(
    constant = function(value) value, column = column, vector = assemble_vector,
    struct = function(kind, parts) if (kind == "list") parts else new_record(kind, parts)
  ))
}

assemble_vector <- function(values, extents, rows, columns, attributes, is_1d) {
  x <- values
  if (.kind(extents) != "null") {
    size <- function(axis) if (is.null(extents)) length(x) else .present(.at(extents, axis))
    sizes <- if (is_1d) size(0L) else c(size(0L), size(1L))
    x <- if (!is.null(x)) .shaped(x, sizes, !is.null(extents))
  }
  .attributed(.labelled(x, rows, columns), as_list(attributes))
}

growable_list <- function(store, is_set, names = NULL) {
  .record("growable", store = store, is_set = is_set, names = names)
}

null_list <- function(n) {
  if (.is_constant(n) && n <= 16L) return(.unroll(n, function(k) NULL))
  growable_list(empty_store(), .map(n, function(k) FALSE))
}

with_element <- function(x, k, value) {
  parts <- .fields(x)
  is_set <- parts$is_set
  if (k >= length(is_set)) is_set <- padded(is_set, k + 1L, FALSE)
  is_set <- .set(is_set, k, !is.null(value))
  growable_list(set_in_struct(parts$store, k, value), is_set,
                if (!is.null(parts$names)) padded(parts$names, k + 1L, .at("", 0L)))
}

each_as_growable <- function(n, f) {
  f <- .summary(f, serial = TRUE)
  made <- growable_list(empty_store(), .grow(empty(FALSE), 0L))
  for (k in offsets_below(n)) {
    made <- .by_form(f(k), function(value) with_element(made, k, value))
  }
  made
}

as_growable <- function(x) {
  if (.kind(x) == "growable") return(x)
  if (is_ragged(x)) {
    x <- as_ragged(x)
    return(long_list_named(each_as_growable(length(x), function(k) ragged_element(x, k)), names(x)))
  }
  x <- as_list(x)
  made <- growable_list(empty_store(), .grow(empty(FALSE), 0L))
  for (k in .unroll(length(x), identity)) made <- with_element(made, as.integer64(k) - 1L, x[[k]])
  long_list_named(made, list_names(x))
}

can_grow <- function(x) is_ragged(x) || (!has_attributes(x) && are_of_one_sort(as_list(x)))

opened_list <- function(x) {
  if (!.kind(x) %in% c("list", "ragged")) return(x)
  if (can_grow(x)) as_growable(x) else as_own_list(x)
}

holds_vectors <- function(x) is_empty_store(.fields(x)$store) || is_vector_node(.fields(x)$store)

holds_frames <- function(x) {
  .kind(x) == "growable" && !holds_vectors(x) && .fields(x)$store$kind == "frame"
}

growable_element <- function(x, k) {
  .keep_types()
  is_set <- .at(.fields(x)$is_set, k)
  is_sure <- .speculate(is_set, "the element is not NULL", optional = holds_vectors(x))
  if (!is_sure && !is_set) return(NULL)
  get_from_struct(.fields(x)$store, k)
}

# The ragged list keeps the elements and their names, but not their dimensions.
growable_as_ragged <- function(x) {
  if (!holds_vectors(x)) {
    .refuse("A list of vectors is needed here.", hint = "Pick them out with `lapply()`.")
  }
  found <- each_as_list(length(x), function(k) {
    element <- growable_element(x, k)
    values <- .map(length(element), function(j) .at(.as_held(element), j))
    typed_like(.labelled(values, names(element)), element)
  })
  with_field(long_list_named(found, names(x)), "nulls", "some")
}

method("length", "growable")
growable_length <- function(x) length(.fields(x)$is_set)

method("seq_along", "growable")
growable_seq_along <- function(along.with) seq_len(length(along.with))

method("is.list", "growable")
growable_is.list <- function(x) TRUE

method("[[", "growable")
`growable_[[` <- function(x, i) if_element(x, i, function(k) growable_element(x, k))

method("$", "growable")
`growable_$` <- function(x, name) `ragged_$`(x, name)

method("[", "growable")
`growable_[` <- function(x, i) `ragged_[`(x, i)

method("[[<-", "growable")
`growable_[[<-` <- function(x, i, value) {
  .check(length(i) == 1L, "`[[<-` takes one subscript, not ", length(i), ".")
  if (.kind(value) == "null") return(without_element(x, i))
  .check(!is.null(value), "A value that is NULL only at some times cannot be assigned here.")
  put_element(x, i, value)
}

# The last element leaves its place in the store to the next, so that a stack does not grow.
without_element <- function(x, i) {
  offset <- sought_offset(x, i)
  .check(is.character(i) | offset >= 0L, "The list has no such element.")
  last <- length(x) - 1L
  if (!isTRUE(offset <= last)) return(x)
  if (!.speculate(offset == last, "the last element is removed") && offset != last) {
    kept <- each_as_growable(last, function(k) growable_element(x, k + (k >= offset)))
    return(long_list_named(kept, names(x)[-(offset + 1L)]))
  }
  parts <- .fields(x)
  growable_list(
    parts$store, .grow(parts$is_set, last), if (!is.null(parts$names)) .grow(parts$names, last)
  )
}

put_element <- function(x, i, value) {
  if (!is.character(i)) {
    .check(i >= 1 & i < 0x1p48, "The list cannot have an element ", i, ".")
    return(with_element(x, .as_offset(i), value))
  }
  labels <- names(x)
  if (is.null(labels)) labels <- character(length(x))
  offset <- find_label(labels, .at(i, 0L))
  offset <- .present(.select(is.na(offset), length(x), offset))
  labels <- .set(padded(.grow(labels, length(x)), offset + 1L, .at("", 0L)), offset, .at(i, 0L))
  long_list_named(with_element(x, offset, value), labels)
}

is_one_number <- function(x) .kind(x) == "scalar" && is.numeric(x)

# The offset of `x[[i]]`, or NULL unless that is sure to exist.
existing_offset <- function(x, i) {
  if (!is_one_number(i) && !is.character(i)) return(NULL)
  k <- sought_offset(x, i)
  if (.speculate(isTRUE(k >= 0L & k < length(x)), "the element exists")) .present(k)
}

# `x` with `value` added to the end of the vector at offset `k`. NULL unless both are sure to be
# plain vectors of one type.
with_appended <- function(x, k, value) {
  parts <- .fields(x)
  store <- parts$store
  if (is_empty_store(store) || store$kind != "vector" || !has_elements(value)) return(NULL)
  column <- store$values
  is_plain <- is_empty_store(store$extents) && is_empty_store(store$rows) &&
    length(store$attributes$parts) == 0L && .rank(value) == 0L && .kind(names(value)) == "null"
  keeps_type <- is_empty_store(column$types) &&
    is_constant(.type_code(value) == .type_code(column$values), TRUE)
  if (!is_plain || !keeps_type || !.speculate(!is.null(value), "something is appended")) {
    return(NULL)
  }
  kept <- .select(.at(parts$is_set, k), size_at(column, k), 0L)
  store$values <- write_in_column(column, k, value, .present(kept))
  growable_list(store, .set(parts$is_set, k, TRUE), parts$names)
}

stored_element <- function(x, k) get_from_struct(.fields(x)$store, k)

# `x[[k]][i] <- value` or `x[[k]][i, j] <- value`, without a copy of the element. NULL unless this
# is sure to replace one number, and to change no type.
with_cell <- function(x, k, value, subscripts) {
  store <- .fields(x)$store
  if (is_empty_store(store) || !is_vector_node(store)) return(NULL)
  column <- store$values
  for (i in subscripts) if (!is_one_number(i)) return(NULL)
  keeps_type <- .kind(value) == "scalar" && is_empty_store(column$types) &&
    !.is_tagged(column$values) && !is.character(column$values) && .fits_in(value, column$values)
  if (!keeps_type) return(NULL)
  k <- existing_offset(x, k)
  if (is.null(k)) return(NULL)
  offset <- .as_offset(subscripts[[1L]])
  is_inside <- .at(.fields(x)$is_set, k) & offset >= 0L
  if (length(subscripts) == 2L) {
    extents <- store$extents
    if (is_empty_store(extents) || !.speculate(size_at(extents, k) == 2L, "it is a matrix")) {
      return(NULL)
    }
    rows <- .present(.at(extents$values, .present(.at(extents$starts, k))))
    across <- .as_offset(subscripts[[2L]])
    is_inside <- is_inside & offset < rows & across >= 0L & across < 2147483647L
    offset <- .offset(offset, across, rows)
  }
  if (!.speculate(is_inside & offset < size_at(column, k), "the cell exists")) return(NULL)
  store$values$values <- .set(column$values, .present(.at(column$starts, k)) + offset, value)
  with_field(x, "store", store)
}

method("[<-", "growable")
`growable_[<-` <- function(x, i, value) {
  .check(length(value) == 1L, "The elements of this list can be assigned only one at a time.")
  .check(length(i) == 1L, "The elements of this list can be assigned only one at a time.")
  put_element(x, i, value[[1L]])
}

join_long_lists <- function(parts) {
  if (!is.null(.list_names(parts))) .refuse("Lists cannot be joined under names here.")
  for (part in parts) if (.kind(part) == "list" && !can_grow(part)) return(deferred_join(parts))
  made <- as_growable(if (has_elements(parts[[1L]])) as.list(parts[[1L]]) else parts[[1L]])
  for (part in parts[-1L]) {
    start <- length(made)
    before <- names(made)
    part <- if (is_list(part) && !is_ragged(part)) as_list(part) else iterable(part)
    for (k in if (is_list(part)) .unroll(length(part), identity) else seq_len(length(part))) {
      made <- with_element(made, start + k - 1L, part[[k]])
    }
    if (!is.null(names(part))) {
      made <- long_list_named(
        made, c(if (is.null(before)) character(start) else before, names(part))
      )
    }
  }
  made
}
