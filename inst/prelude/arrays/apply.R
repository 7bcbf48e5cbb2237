# The apply family.

# What `lapply()` goes over.
iterable <- function(x) {
  if (is_long_list(x) || .kind(x) == "factor" || is_time(x)) return(x)
  if (is_ragged(x)) return(as_ragged(x))
  if (has_alike_columns(x)) return(alike_columns(x))
  if (is_list(x) || is.null(x) || .kind(x) == "object") as_list(x) else numbers_or_strings(x)
}

element_of <- function(x, k) {
  switch(.kind(x),
    ragged = ragged_element(x, k),
    growable = growable_element(x, k),
    factor = with_codes(x, .at(.fields(x)$codes, k)),
    classed = time_like(.at(bare(x), k), x),
    .at(x, k)
  )
}

# The results of a few iterations can be lists that differ in form.
has_few_iterations <- function(x, labels) {
  .is_constant(length(x)) &&
    length(x) <= 4L &&
    is_constant(is.null(labels) || are_known_strings(labels), TRUE)
}

apply_to <- function(x, f, labels, simplify = FALSE) {
  if (.kind(x) == "list") {
    results <- .unroll(length(x), function(k) f(x[[k]]))
    return(known_results(.named_list(results, if (!is.null(labels)) .list_names(x)), simplify))
  }
  rule <- function(k) {
    element <- element_of(x, k)
    f(element)
  }
  summarised <- if (has_few_iterations(x, labels)) .summary(rule) else rule
  if (!has_few_iterations(x, labels) || .form(summarised) != "list") {
    return(long_results(length(x), summarised, labels, simplify))
  }
  results <- .unroll_loop(length(x), function(k) rule(as.integer64(k) - 1L))
  known_results(named_list(results, labels), simplify)
}

# `simplify` is TRUE, FALSE or "array".
long_results <- function(n, rule, labels, simplify) {
  if (.kind(simplify) != "text" && !static_flag(simplify, "simplify")) {
    return(long_list_named(each_as_list(n, rule, may_be_uneven = TRUE), labels))
  }
  is_empty <- .is_whole_function() && !surely(n > 0L, "there is something to simplify")
  .or_empty_list(is_list = is_empty, if (.kind(simplify) == "text") {
    stacked(long_list_named(each_as_list(n, rule), labels))
  } else {
    simplified(long_list_named(each_to_simplify(n, rule), labels))
  })
}

known_results <- function(results, simplify) {
  if (.kind(simplify) == "text" && length(results) > 0L && .rank(results[[1L]]) > 0L) {
    return(stacked(as_growable(results)))
  }
  if (.kind(simplify) == "text" || static_flag(simplify, "simplify")) {
    simplified_list(results, simplify)
  } else {
    results
  }
}

names_for <- function(x, use_names) {
  if (!static_flag(use_names, "USE.NAMES")) return(NULL)
  if (is.character(x) && is.null(names(x))) .shaped(x) else names(x)
}

builtin()
lapply <- function(X, FUN, ...) {
  x <- iterable(X)
  f <- match.fun(FUN)
  apply_to(x, function(element) f(element, ...), names(x))
}

builtin()
sapply <- function(X, FUN, ..., simplify = TRUE, USE.NAMES = TRUE) {
  x <- iterable(X)
  f <- match.fun(FUN)
  # Without USE.NAMES, `lapply()` still passes on those that are there.
  labels <- if (static_flag(USE.NAMES, "USE.NAMES")) names_for(x, TRUE) else names(x)
  apply_to(x, function(element) f(element, ...), labels, simplify)
}

builtin()
vapply <- function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
  x <- iterable(X)
  f <- match.fun(FUN)
  width <- length(FUN.VALUE)
  if (.rank(FUN.VALUE) > 0L) .refuse("`FUN.VALUE` must be a plain vector here.")
  fitting <- function(value) {
    if (.fits_in(.as_held(value), FUN.VALUE)) return(.as_held(value))
    if (!.is_tagged(value) || !is_counted(FUN.VALUE)) {
      .refuse("`FUN.VALUE` is ", FUN.VALUE, ", but a result is ", value, ".")
    }
    .check(
      .type_code(value) <= .type_code(if (is.logical(FUN.VALUE)) NA else as.integer64(0L)),
      "A result has a wider type than `FUN.VALUE`."
    )
    .broadcast(if (is.logical(FUN.VALUE)) as.logical else as.integer, .as_held(value))
  }
  as_promised <- function(element) {
    value <- f(element, ...)
    value <- fitting(value)
    .check(
      length(value) == width, "The values must have length ", width, ", not ", length(value), "."
    )
    value <- .labelled(
      .map(width, function(k) .widened(.at(value, k), .na(value, FUN.VALUE))), names(value)
    )
    if (!USE.NAMES || is_single(FUN.VALUE)) {
      .shaped(value)
    } else if (is.null(names(FUN.VALUE))) {
      value
    } else {
      .labelled(value, names(FUN.VALUE))
    }
  }
  results <- apply_to(x, as_promised, names_for(x, USE.NAMES))
  if (.kind(results) != "list") return(simplified(with_field(as_ragged(results), "width", width)))
  if (length(results) > 0L) simplified_list(results) else .shaped(FUN.VALUE)[0L]
}

builtin()
mapply <- function(FUN, ..., MoreArgs = NULL, SIMPLIFY = TRUE, USE.NAMES = TRUE) {
  f <- match.fun(FUN)
  given <- list(...)
  inputs <- .unroll(length(given), function(k) iterable(given[[k]]))
  n <- length(inputs[[1L]])
  fits <- TRUE
  for (input in inputs) if (!is_single(input)) n <- length(input)
  for (input in inputs) {
    fits <- fits && (is_single(input) || .speculate(length(input) == n, "the lengths are equal"))
  }
  for (input in if (!fits) inputs) n <- max(n, length(input))
  for (input in inputs) {
    .check(length(input) > 0L | n == 0L, "Zero-length inputs cannot be mixed with others.")
    .warn(n %% max(length(input), 1L) != 0L, "longer argument not a multiple of length of shorter")
  }
  rule <- function(k) {
    arguments <- .unroll(length(inputs), function(a) {
      input <- inputs[[a]]
      own <- if (is_single(input)) 0L else if (fits) k else .present(k %% length(input))
      if (.kind(input) == "list") input[[own + 1L]] else element_of(input, own)
    })
    .call(f, .joined_lists(list(.named_list(arguments, .list_names(given)), as_list(MoreArgs))))
  }
  labels <- names_for(inputs[[1L]], USE.NAMES)
  .check(
    is.null(labels) | length(inputs[[1L]]) == n, "The first argument has names, but is recycled."
  )
  is_known <- FALSE
  for (input in inputs) is_known <- is_known || (.kind(input) == "list" && !is_single(input))
  if (!is_known) return(long_results(n, rule, labels, SIMPLIFY))
  known_results(named_list(.unroll(n, function(k) rule(as.integer64(k) - 1L)), labels), SIMPLIFY)
}

builtin()
Map <- function(f, ...) mapply(f, ..., SIMPLIFY = FALSE)

builtin()
apply <- function(X, MARGIN, FUN, ..., simplify = TRUE) {
  f <- match.fun(FUN)
  x <- numbers_or_strings(unframed(X))
  if (.rank(x) == 2L && is_single(MARGIN) && !.is_constant(MARGIN)) {
    .check(MARGIN == 1 | MARGIN == 2, "`MARGIN` must be 1 or 2.")
    along <- function(axis) apply(x, axis, f, ..., simplify = simplify)
    return(if (MARGIN == 1) along(1L) else along(2L))
  }
  if (.rank(x) <= 2L) x <- any_matrix(x)
  kept <- known_axes(MARGIN, .rank(x))
  rule <- function(k) f(slice_of(x, kept, k), ...)
  if (length(kept) > 1L) {
    if (!is_constant(simplify, TRUE)) refuse_argument(TRUE, "simplify")
    return(apply_to_cells(x, kept, rule))
  }
  sizes <- extents_along(x, kept)
  labels <- .labels(x, kept[[1L]])
  if (!static_flag(simplify, "simplify")) return(long_results(sizes, rule, labels, FALSE))
  each <- long_list_named(each_to_simplify(sizes, rule), labels)
  results <- with_agreed_names(simplified(each, FALSE), each)
  if (.rank(x) != 2L || .rank(results) != 2L || !has_axis_names(x)) return(results)
  # The results' own axis is named if they are as long as the lines that they came from.
  other <- 3L - kept[[1L]]
  is_named <- rows_of(results) == .extent(x, other) & !is.null(.labels(results, 1L))
  with_axis_names(results, .select(is_named, axis_name(x, other), ""), axis_name(x, kept[[1L]]))
}

# Unlike `sapply()`, `apply()` names the rows only if all the results have the same names.
with_agreed_names <- function(results, each) {
  if (.rank(results) != 2L || .kind(.labels(results, 1L)) == "null") return(results)
  names <- .fields(as_ragged(each))$labels
  width <- max(rows_of(results), 1L)
  differs <- function(k) {
    own <- .at(names, k)
    first <- .at(names, .present(k %% width))
    .string_key(own) != .string_key(first) | .string_form(own) != .string_form(first)
  }
  agree <- !holds_anywhere(offsets_below(length(names)), differs)
  .labelled(results, if (agree) .labels(results, 1L), .labels(results, 2L))
}

# Results of several values lie along a new first axis.
apply_to_cells <- function(x, kept, rule) {
  sizes <- extents_along(x, kept)
  n <- product_of(sizes)
  results <- .fields(as_ragged(each_to_simplify(n, rule)))
  labels <- lapply(kept, function(axis) .labels(x, axis))
  .check(has_one_length(results$starts), "The results must have one length here.")
  are_single <- length(results$values) == n
  if (.speculate(are_single, "the results are single values") || are_single) {
    values <- with_labels(.shaped(results$values, sizes), labels)
    return(with_axis_names(values, axis_names(x, kept)))
  }
  .check(
    length(results$values) > 0L & is.null(results$labels) & !has_axis_names(x),
    "The results must have elements and no names here, and the dimensions no names."
  )
  values <- .shaped(results$values, c(.present(.at(results$starts, 1L)), sizes))
  with_labels(values, c(list(NULL), labels))
}

# What is left of `x` at the cell `k` of the axes that are `kept`.
slice_of <- function(x, kept, k) {
  others <- .joined_lists(.unroll(.rank(x), function(axis) {
    if (search_for(axis, .call(c, kept), 0L) > 0L) list() else list(axis)
  }))
  if (.rank(x) == 2L && length(kept) == 1L) {
    return(.labelled(line_of(x, kept[[1L]], k), .labels(x, others[[1L]])))
  }
  if (length(others) == 0L) return(.at(x, permuted_offset(x, kept, k)))
  sizes <- extents_along(x, others)
  n <- product_of(sizes)
  values <- .map(n, function(j) .at(x, permuted_offset(x, c(others, kept), .offset(j, k, n))))
  with_labels(
    .shaped(values, if (length(others) > 1L) sizes), lapply(others, function(axis) .labels(x, axis))
  )
}

replicate_function <- function(n, f, simplify) {
  long_results(size_of(n, "n"), function(k) f(), NULL, simplify)
}

builtin()
Vectorize <- function(FUN) {
  f <- match.fun(FUN)
  function(...) mapply(f, ...)
}
