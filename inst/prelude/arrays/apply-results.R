# The results of a function over many iterations. `f` takes the offset of an iteration.

# A label of 0 is none.
real_labels <- function(codes) {
  if (is.null(codes)) return(NULL)
  has_label <- function(code) .string_key(code) != 0L
  if (holds_anywhere(codes, has_label)) {
    .broadcast(function(code) .select(has_label(code), code, ""), codes)
  }
}

# `found` has the `values` end to end and, unless they are all of one, the `types` of the results.
results_list <- function(found, starts, ...) {
  values <- found$values
  if (!is.null(found$types)) {
    values <- .tagged(values, max(.fold("max", found$types), .type_code(NA)))
  }
  ragged(values, starts, ..., types = found$types)
}

even_list <- function(found, width, n, labels, rows = NULL) {
  results_list(
    found, .map_matrix(n + 1L, 1L, function(k, j) k * width), labels = labels, width = width,
    rows = rows
  )
}



name_codes <- function(x) {
  labels <- names(x)
  .map(length(x), function(k) if (is.null(labels)) .no_label() else .at(labels, k))
}

# The results of `f`, as a ragged list.
each_as_list <- function(n, f, may_be_uneven = FALSE) {
  f <- .summary(f)
  form <- .form(f)
  if (!.is_parallel(f)) {
    is_plain <- form %in% c("short", "long", "labelled")
    return(if (is_plain) each_in_turn(n, f, form) else each_as_growable(n, f))
  }
  if (form == "short") {
    found <- .each(n, f)
    return(even_list(found, found$width, n, real_labels(found$labels)))
  }
  if (form %in% c("list", "other")) return(each_as_growable(n, f))
  if (form == "optional") return(with_field(each_of_any_length(n, f, form), "nulls", "some"))
  if (.may_speculate("the results have one length", optional = may_be_uneven && form != "matrix")) {
    return(each_of_one_length(n, f, form))
  }
  if (form == "matrix") each_as_growable(n, f) else each_of_any_length(n, f, form)
}

# For results that will be joined, and then lose all but their names.
each_to_simplify <- function(n, f) {
  is_even <- .may_speculate("the results have one length")
  each_as_list(n, function(k) {
    value <- f(k)
    if (is_even && .kind(value) == "array") .labelled(.shaped(value), names(value)) else value
  })
}

each_of_one_length <- function(n, f, form) {
  .assume(n > 0L, "the results have one length")
  first <- .first_iteration(.measured(f(as.integer64(0L))))
  width <- first$length
  .assume(width > 0L, "the results have one length")
  draws <- .draw_count()
  if (.is_outermost()) assume_first_lengths(n, f, width)
  checked <- function(k) {
    value <- f(k)
    .assume(length(value) == width, "the results have one length")
    if (form == "matrix") .assume(rows_of(value) == first$rows, "the results have one length")
    value
  }
  found <- .again(draws, .place(
    n, n * width, function(k) k * width, checked, if (form == "labelled") name_codes
  ))
  even_list(found, width, n, real_labels(found$labels), if (form == "matrix") first$rows)
}

# Before much room is made for `n` results of length `width`, the first sixteenth are measured. So
# the room is at most about 16 times what is needed. To measure them all could double the work.
assume_first_lengths <- function(n, f, width) {
  count <- .select(n > 16L & as.double(n) * width > 0x1p20, .shift_right(n, 4L) + 1L, 0L)
  gaps <- .map_matrix(count, 1L, function(k, j) width - .measured(f(k))$length)
  # The host waits for a comparison with a length. It would leave one with 0 to a GPU, and go on.
  .assume(.fold("add", gaps) < width, "the results have one length")
}

# The first pass finds only the lengths.
each_of_any_length <- function(n, f, form) {
  draws <- .draw_count()
  sizes <- .map_matrix(n, 1L, function(k, j) .measured(f(k))$length)
  starts <- starts_for(sizes)
  checked <- function(k) {
    value <- f(k)
    .check(
      length(value) == .at(sizes, k), "A result changed its length when it was worked out again."
    )
    value
  }
  found <- .again(draws, .place(
    n, .present(.at(starts, n)), function(k) .at(starts, k), checked,
    if (form == "labelled") name_codes
  ))
  results_list(found, starts, labels = real_labels(found$labels))
}

starts_for <- function(sizes) {
  .scan("add", length(sizes) + 1L, function(k) if (k > 0L) as.integer64(.at(sizes, k - 1L)) else k)
}

# Each iteration may change what the next one sees.
each_in_turn <- function(n, f, form) {
  values <- empty(NA)
  codes <- empty(.no_label())
  starts <- .shaped(.map(n + 1L, function(k) 0L * k), n + 1L)
  types <- empty_store()
  for (k in offsets_below(n)) {
    value <- f(k)
    if (.is_tagged(value)) types <- with_type_at(types, k, value, NA)
    value <- .as_held(value)
    labels <- name_codes(value)
    start <- length(values)
    values <- .grow(.widened(values, .na(values, value)), start + length(value))
    codes <- .grow(codes, length(values))
    for (j in offsets_below(length(value))) {
      values <- .set(values, start + j, .at(value, j))
      codes <- .set(codes, start + j, .at(labels, j))
    }
    starts <- .set(starts, k + 1L, length(values))
  }
  is_single <- form == "short" &&
    .speculate(length(values) == n & has_one_length(starts), "each result is one value")
  is_even <- !is_single &&
    .speculate(n > 0L && has_one_length(starts), "the results have one length")
  width <- if (is_single) 1L else if (is_even) .present(.at(starts, 1L))
  results_list(
    list(values = values, types = if (!is_empty_store(types)) types), .shaped(starts),
    labels = real_labels(codes), width = width
  )
}

# As `sapply()` does. `keeps_labels` is whether single results keep their own names.
simplified <- function(x, keeps_labels = TRUE) {
  if (.kind(x) == "growable" && !holds_vectors(x)) {
    if (!keeps_labels && .fields(x)$store$kind != "list") {
      .refuse("The results have a class, and cannot be simplified here.", hint = "Use `lapply()`.")
    }
    return(if (keeps_labels) simplified_by_r(x) else x)
  }
  parts <- .fields(as_ragged(x))
  if (is.null(parts$width)) {
    n <- length(parts$starts) - 1L
    is_even <- has_one_length(parts$starts) & (length(parts$values) > 0L | n == 0L | !keeps_labels)
    if (!.speculate(is_even, "the results can be joined")) {
      if (.kind(x) == "ragged") return(with_field(x, "is_simplified", is_even))
      .check(
        !is_even, "Whether `sapply()` gives a list depends on the data.", hint = "Use `lapply()`."
      )
      return(x)
    }
    parts$width <- if (length(parts$values) > 0L) .present(.at(parts$starts, 1L)) else 1L
    parts <- .fields(with_field(
      new_record("ragged", parts), "names", if (length(parts$values) > 0L) parts$names
    ))
  }
  x <- new_record("ragged", parts)
  as_vector <- function() {
    if (!keeps_labels || is.null(parts$labels)) {
      return(.labelled(.shaped(parts$values), parts$names))
    }
    .check(is.null(parts$names), "The names of the results cannot be joined to those of `X` here.",
           hint = "Use `unname()` on one or the other.")
    .labelled(parts$values, parts$labels)
  }
  are_vectors <- .is_whole_function() &&
    .speculate(parts$width != 1L, "the results are vectors", optional = TRUE)
  if (are_vectors) return(ragged_columns(x))
  if (surely(parts$width == 1L, "the results are single values")) {
    as_vector()
  } else {
    ragged_columns(x)
  }
}

simplified_by_r <- function(results, simplify = TRUE) {
  deferred("simplified_results", list(results, simplify))
}

# With `simplify = "array"`, results that are matrices make an array.
stacked <- function(x) {
  if (.kind(x) == "growable" && !holds_vectors(x)) return(simplified_by_r(x, "array"))
  if (!holds_matrices(x)) return(simplified(x))
  .check(length(x) > 0L, "There are no matrices to make an array of.")
  first <- element_of(x, 0L * length(x))
  if (.kind(x) == "growable") {
    for (k in offsets_below(length(x))) {
      .check(
        have_same_elements(dim(growable_element(x, k)), dim(first)),
        "The matrices differ in their extents."
      )
    }
  }
  values <- .shaped(.fields(as_ragged(x))$values, c(extents_of(first), length(x)))
  .labelled(values, .labels(first, 1L), .labels(first, 2L), names(x))
}

simplified_list <- function(results, simplify = TRUE) {
  are_single <- length(results) > 0L
  for (result in results) {
    if (.kind(result) == "null") return(results)
    if (.kind(result) == "factor" && is_single(result)) return(.call(c, results))
    if (!has_elements(result) && .kind(result) != "text") return(simplified_by_r(results, simplify))
    are_single <- are_single && is_single(result)
  }
  if (are_single || length(results) == 0L) return(if (are_single) .call(c, results) else results)
  width <- length(results[[1L]])
  are_even <- width > 1L
  for (result in results) are_even <- are_even & length(result) == width
  if (.speculate(are_even, "the results have one length")) {
    flat <- .unroll(length(results), function(k) .shaped(results[[k]]))
    return(.labelled(.call(cbind, flat), names(results[[1L]]), list_names(results)))
  }
  are_even <- TRUE
  for (result in results) are_even <- are_even & length(result) == width
  if (.speculate(are_even & width == 1L, "the results are single values")) return(.call(c, results))
  .check(
    !are_even | width == 0L, "Whether `sapply()` gives a list depends on the data.",
    hint = "Use `lapply()`."
  )
  results
}

single_results <- function(n, f) {
  results <- .fields(as_ragged(each_to_simplify(n, f)))
  .check(
    length(results$values) == n & has_one_length(results$starts),
    "Each result must be one value here.",
    hint = "Use `sapply()` or `lapply()`, on what `split()` gives if there are groups."
  )
  results$values
}
