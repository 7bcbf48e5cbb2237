# Assigning to elements, through the selections of subscripts.R.

# Extends `x` to length `n`. The new elements are NA, and their names are "".
extended <- function(x, n) {
  old <- length(x)
  grown <- .grow(.shaped(x), n)
  for (k in offsets_below(n - old)) grown <- .set(grown, old + k, .na(x))
  labels <- names(x)
  if (is.null(labels)) return(grown)
  .labelled(grown, .map(n, function(k) if (k < old) .at(labels, k) else .at("", 0L)))
}

replacement <- function(value, chosen, is_strict) {
  n <- length(chosen$offsets)
  source <- recycler(value, n)
  if (source$wraps) {
    .check(length(value) > 0L | n == 0L, "The replacement has length zero.")
    is_multiple <- n %% max(length(value), 1L) == 0L
    message <- "number of items to replace is not a multiple of replacement length"
    if (is_strict) .check(is_multiple, "The ", message, ".") else .warn(!is_multiple, message)
  }
  if (!chosen$complete && !source$single) {
    .check(length(value) == 1L | !holds_anywhere(chosen$offsets, is.na),
           "NAs are not allowed in subscripted assignments.")
  }
  source
}

put <- function(x, chosen, source) {
  n <- length(chosen$offsets)
  value <- function(k) recycled(source, k)
  if (is_constant(n, 1L) && chosen$complete) return(.set(x, picked(chosen, 0L), value(0L)))
  if (is_short(x) || is_short(chosen$offsets)) return(put_in_order(x, chosen, source))
  if (chosen$distinct || source$single) return(.scatter(x, chosen$offsets, value))
  # Where a subscript is repeated, the last value wins.
  if (!.is_outermost()) return(put_in_order(x, chosen, source))
  if (.runs_on("gpu", 100 * n)) {
    .scatter(x, last_occurrences(chosen, length(x)), value)
  } else {
    put_in_order(x, chosen, source)
  }
}

# The offsets, with NA for each that comes again later. A few are compared with each other, which
# spares a table as long as the `extent`.
last_occurrences <- function(chosen, extent) {
  n <- length(chosen$offsets)
  offset <- function(k) picked(chosen, k)
  if (as.double(n) * n <= 4 * extent) {
    return(.map(n, function(k) {
      recurs <- holds_anywhere(offsets_below(n), function(j) j > k & offset(j) == offset(k))
      .select(recurs, NA, offset(k))
    }))
  }
  own <- function(k) position(k, n)
  last <- .histogram("max", extent, n, function(k) if (!is.na(offset(k))) offset(k), own)
  .map(n, function(k) {
    .select(!is.na(offset(k)) && .present(.at(last, offset(k))) == own(k), offset(k), NA)
  })
}

put_in_order <- function(x, chosen, source) {
  for (k in offsets_below(length(chosen$offsets))) {
    offset <- picked(chosen, k)
    if (!is.na(offset)) x <- .set(x, offset, recycled(source, k))
  }
  x
}

put_named <- function(x, name, value) {
  offset <- find_label(names(x), name)
  if (!is.na(offset)) return(.set(x, offset, .at(value, 0L)))
  noted_like(c(x, .labelled(.at(value, 0L), name)), x)
}

replace_vector <- function(x, i, value) {
  if (is.character(i) && is_single(i) && is_single(value)) return(put_named(x, .at(i, 0L), value))
  if (is.logical(i) && is_single(value)) {
    full <- full_mask(i, length(x), 1L)
    if (full$fits && (!is_single(i) || surely(length(x) > 0L, "there are elements to assign"))) {
      return(map_like(x, function(k) .select(.at(full$mask, k), .at(value, 0L), .at(x, k))))
    }
  }
  # A single logical is not longer than `x`, and so does not extend it, unless `x` is empty.
  if (is.logical(i) && is_single(i) && !surely(length(x) > 0L, "there are elements to assign")) {
    if (length(x) == 0L) x <- noted_like(extended(x, 1L), x)
  }
  chosen <- select_flat(x, i)
  if (is.character(i)) {
    .check(!holds_anywhere(chosen$offsets, is.na), "New names can be assigned only one at a time.",
           hint = "Add them with `c()`.")
  } else if (!chosen$complete) {
    needed <- if (is.logical(i)) {
      length(i)
    } else {
      .fold("max", chosen$offsets, function(offset) if (!is.na(offset)) offset + 1L)
    }
    if (needed > length(x)) x <- noted_like(extended(x, needed), x)
  }
  put(x, chosen, replacement(value, chosen, FALSE))
}

method("[<-", "array")
`array_[<-` <- function(x, ..., value) {
  if (.kind(value) == "factor") value <- .fields(value)$codes
  if (!has_elements(value) && .kind(value) != "text") {
    .refuse("Cannot assign ", value, " to elements of a vector.",
            hint = "Start from `list()`, and assign with `[[`.")
  }
  x <- .widened(if (is.null(x)) empty(.na(value)) else x, .na(x, value))
  whole <- rewritten(x, list(...), value)
  if (.kind(whole) != "null") return(whole)
  if (length(list(...)) == 0L) return(replace_vector(x, .record("missing"), value))
  if (length(list(...)) == 1L) return(replace_vector(x, ..1, value))
  block <- select_block(x, list(...))
  put(x, block, replacement(value, block, TRUE))
}

method("[[<-", "array")
`array_[[<-` <- function(x, ..., value) {
  .check(length(value) == 1L, "`[[<-` takes one value, not ", length(value), ".")
  `array_[<-`(x, ..., value = .at(value, 0L))
}

# Assigns into a kernel's reference or local array. The values are copied first, since they may be
# computed from that array.
store_elements <- function(x, ..., value) {
  values <- .map(length(value), function(k) .at(value, k))
  chosen <- if (length(list(...)) == 1L) select_flat(x, ..1) else select_block(x, list(...))
  if (!chosen$complete) .refuse("In a kernel, this subscript cannot be assigned to.")
  put_in_order(x, chosen, replacement(values, chosen, TRUE))
}

builtin()
replace <- function(x, list, values) {
  x[list] <- values
  x
}
