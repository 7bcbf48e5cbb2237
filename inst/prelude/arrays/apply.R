# The apply family. `f` takes the offset of a round.

# A label of 0 is none.
real_labels <- function(codes) {
  if (is.null(codes)) return(NULL)
  has_label <- function(code) .string_key(code) != 0L
  if (holds_anywhere(codes, has_label)) {
    .lift(function(code) .select(has_label(code), code, ""), codes)
  }
}

even_list <- function(values, width, n, labels, rows = NULL) {
  ragged(
    values, .map_matrix(n + 1L, 1L, function(k, j) k * width), labels = labels, width = width,
    rows = rows
  )
}

name_codes <- function(x) {
  labels <- names(x)
  .map(length(x), function(k) if (is.null(labels)) .no_label() else .at(labels, k))
}

# The results of `f`, as a ragged list.
each_as_list <- function(n, f) {
  found <- .each(n, f)
  if (.kind(found) == "list") {
    return(even_list(found$values, found$width, n, real_labels(found$labels)))
  }
  if (found == "serial") return(each_in_turn(n, f))
  if (.hopes("the results have one length")) {
    each_of_one_length(n, f, found)
  } else {
    each_of_any_length(n, f, found)
  }
}

each_of_one_length <- function(n, f, form) {
  .rely_on(n > 0L, "the results have one length")
  first <- .measured(f(as.integer64(0L)))
  width <- first$length
  .rely_on(width > 0L, "the results have one length")
  draws <- .draw_count()
  placed <- function(part) {
    .again(draws, .place(n, n * width, function(k) k * width, function(k) {
      value <- f(k)
      .rely_on(length(value) == width, "the results have one length")
      if (form == "matrix") .rely_on(rows_of(value) == first$rows, "the results have one length")
      part(value)
    }))
  }
  values <- placed(identity)
  even_list(
    values, width, n, if (form == "labelled") real_labels(placed(name_codes)),
    if (form == "matrix") first$rows
  )
}

# The first pass finds only the lengths, so little of it is left once dead code has gone.
each_of_any_length <- function(n, f, form) {
  .check(form != "matrix" | n == 0L, "The matrices differ in their extents.")
  draws <- .draw_count()
  sizes <- .map_matrix(n, 1L, function(k, j) length(f(k)))
  starts <- starts_for(sizes)
  placed <- function(part) {
    .again(draws, .place(n, .present(.at(starts, n)), function(k) .at(starts, k), function(k) {
      value <- f(k)
      .check(
        length(value) == .at(sizes, k), "A result changed its length when it was worked out again."
      )
      part(value)
    }))
  }
  values <- placed(identity)
  ragged(values, starts, labels = if (form == "labelled") real_labels(placed(name_codes)))
}

starts_for <- function(sizes) {
  .scan("add", length(sizes) + 1L, function(k) if (k > 0L) as.integer64(.at(sizes, k - 1L)) else k)
}

# Each round may change what the next one sees.
each_in_turn <- function(n, f) {
  values <- empty(NA)
  codes <- empty(.no_label())
  starts <- .shaped(.map(n + 1L, function(k) 0L * k), n + 1L)
  for (k in offsets_below(n)) {
    value <- f(k)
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
  width <- if (.expects(length(values) == n & has_one_length(starts), "each result is one value")) {
    1L
  }
  if (is.null(width) && .expects(n > 0L && has_one_length(starts), "the results have one length")) {
    width <- .present(.at(starts, 1L))
  }
  ragged(values, .shaped(starts), labels = real_labels(codes), width = width)
}

# As `sapply()` does. `keeps_labels` is whether single results keep their own names.
simplified <- function(x, keeps_labels = TRUE) {
  parts <- .fields(x)
  if (is.null(parts$width)) {
    parts$is_simplified <- length(parts$values) > 0L && has_one_length(parts$starts)
    return(.call(ragged, parts))
  }
  as_vector <- function() {
    if (!keeps_labels || is.null(parts$labels)) {
      return(.labelled(.shaped(parts$values), parts$names))
    }
    .check(is.null(parts$names), "The names of the results cannot be joined to those of `X` here.",
           hint = "Use `unname()` on one or the other.")
    .labelled(parts$values, parts$labels)
  }
  if (.expects(parts$width != 1L, "the results are vectors")) return(ragged_columns(x))
  if (.expects(parts$width == 1L, "the results are single values") || parts$width == 1L) {
    as_vector()
  } else {
    ragged_columns(x)
  }
}

simplified_list <- function(results) {
  are_single <- length(results) > 0L
  for (result in results) {
    if (!has_elements(result) && .kind(result) != "text") return(results)
    are_single <- are_single && is_single(result)
  }
  if (are_single || length(results) == 0L) return(if (are_single) .call(c, results) else results)
  width <- length(results[[1L]])
  are_even <- width > 1L
  for (result in results) are_even <- are_even & length(result) == width
  if (.expects(are_even, "the results have one length")) {
    flat <- .unroll(length(results), function(k) .shaped(results[[k]]))
    return(.labelled(.call(cbind, flat), names(results[[1L]]), list_names(results)))
  }
  are_even <- TRUE
  for (result in results) are_even <- are_even & length(result) == width
  if (.expects(are_even & width == 1L, "the results are single values")) return(.call(c, results))
  .check(
    !are_even | width == 0L, "Whether `sapply()` gives a list depends on the data.",
    hint = "Use `lapply()`."
  )
  results
}

# What the rounds of `lapply()` go over.
rounds_of <- function(x) {
  if (.kind(x) == "factor") {
    .refuse("A function cannot be applied to each element of a factor here.")
  }
  if (is_ragged(x)) {
    as_ragged(x)
  } else if (is_list(x) || is.null(x)) {
    as_list(x)
  } else if (.kind(x) == "text") {
    .at(x, 0L)
  } else {
    x
  }
}

round_of <- function(x, k) if (.kind(x) == "ragged") ragged_element(x, k) else .at(x, k)

# With a constant length, results that are lists can be had too.
is_unrolled <- function(x, f) {
  .kind(x) == "list" || (.is_constant(length(x)) && length(x) <= 16L && .gives_list(f))
}

apply_to <- function(x, f, labels) {
  rule <- function(k) f(round_of(x, k))
  if (!is_unrolled(x, rule)) return(ragged_named(each_as_list(length(x), rule), labels))
  if (.kind(x) == "list") {
    return(.named_list(
      .unroll(length(x), function(k) f(x[[k]])), if (!is.null(labels)) .list_names(x)
    ))
  }
  named_list(.unroll(length(x), function(k) rule(as.integer64(k) - 1L)), labels)
}

names_for <- function(x, use_names) {
  if (!static_flag(use_names, "USE.NAMES")) return(NULL)
  if (is.character(x) && is.null(names(x))) .shaped(x) else names(x)
}

simplify_any <- function(results, keeps_labels = TRUE) {
  if (.kind(results) == "list") simplified_list(results) else simplified(results, keeps_labels)
}

# nolint start: object_name_linter.
lapply <- function(X, FUN, ...) {
  x <- rounds_of(X)
  f <- match.fun(FUN)
  apply_to(x, function(element) f(element, ...), names(x))
}

sapply <- function(X, FUN, ..., simplify = TRUE, USE.NAMES = TRUE) {
  x <- rounds_of(X)
  f <- match.fun(FUN)
  # Without USE.NAMES, `lapply()` still passes on those that are there.
  labels <- if (static_flag(USE.NAMES, "USE.NAMES")) names_for(x, TRUE) else names(x)
  results <- apply_to(x, function(element) f(element, ...), labels)
  if (static_flag(simplify, "simplify")) simplify_any(results) else results
}

vapply <- function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
  x <- rounds_of(X)
  f <- match.fun(FUN)
  width <- length(FUN.VALUE)
  if (.rank(FUN.VALUE) > 0L) .refuse("`FUN.VALUE` must be a plain vector here.")
  as_promised <- function(element) {
    value <- f(element, ...)
    if (!.fits_in(value, FUN.VALUE)) {
      .refuse("`FUN.VALUE` is ", FUN.VALUE, ", but a result is ", value, ".")
    }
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
  simplify_any(apply_to(x, as_promised, names_for(x, USE.NAMES)))
}

mapply <- function(FUN, ..., MoreArgs = NULL, SIMPLIFY = TRUE, USE.NAMES = TRUE) {
  f <- match.fun(FUN)
  given <- list(...)
  inputs <- .unroll(length(given), function(k) rounds_of(given[[k]]))
  n <- length(inputs[[1L]])
  fits <- TRUE
  for (input in inputs) if (!is_single(input)) n <- length(input)
  for (input in inputs) {
    fits <- fits && (is_single(input) || .expects(length(input) == n, "the lengths are equal"))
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
      if (.kind(input) == "list") input[[own + 1L]] else round_of(input, own)
    })
    .call(f, .joined_lists(list(.named_list(arguments, .list_names(given)), as_list(MoreArgs))))
  }
  labels <- names_for(inputs[[1L]], USE.NAMES)
  .check(
    is.null(labels) | length(inputs[[1L]]) == n, "The first argument has names, but is recycled."
  )
  is_known <- FALSE
  for (input in inputs) is_known <- is_known || (.kind(input) == "list" && !is_single(input))
  results <- if (is_known) {
    named_list(.unroll(n, function(k) rule(as.integer64(k) - 1L)), labels)
  } else {
    ragged_named(each_as_list(n, rule), labels)
  }
  if (static_flag(SIMPLIFY, "SIMPLIFY")) simplify_any(results) else results
}

Map <- function(f, ...) mapply(f, ..., SIMPLIFY = FALSE)

apply <- function(X, MARGIN, FUN, ...) {
  f <- match.fun(FUN)
  x <- numbers_or_strings(X)
  if (.rank(x) > 2L) return(apply_to_array(x, MARGIN, function(part) f(part, ...)))
  x <- if (is.character(x)) x else as_matrix(x)
  if (length(MARGIN) == 2L) {
    if (!is_constant(MARGIN[[1L]], 1L) || !is_constant(MARGIN[[2L]], 2L)) {
      refuse_argument(TRUE, "MARGIN")
    }
    return(shaped_like(single_results(length(x), function(k) f(.at(x, k), ...)), x))
  }
  if (!.is_constant(MARGIN)) {
    .check(MARGIN == 1 | MARGIN == 2, "`MARGIN` must be 1 or 2.")
    return(if (MARGIN == 1) apply(x, 1L, f, ...) else apply(x, 2L, f, ...))
  }
  if (MARGIN != 1 && MARGIN != 2) .refuse("`MARGIN` must be 1 or 2.")
  axis <- as.integer(MARGIN)
  results <- each_as_list(.extent(x, axis), function(k) {
    f(.labelled(line_of(x, axis, k), .labels(x, 3L - axis)), ...)
  })
  simplified(ragged_named(results, .labels(x, axis)), FALSE)
}

Filter <- function(f, x) {
  if (.kind(x) == "frame" || (.kind(x) == "list" && !is_ragged(x))) {
    return(x[vapply(x, f, NA, USE.NAMES = FALSE)])
  }
  x <- rounds_of(x)
  x[single_results(length(x), function(k) isTRUE(as.logical(match.fun(f)(round_of(x, k)))))]
}

Reduce <- function(f, x, init, right = FALSE, accumulate = FALSE) {
  f <- match.fun(f)
  x <- rounds_of(x)
  right <- static_flag(right, "right")
  has_init <- !missing(init)
  if (!static_flag(accumulate, "accumulate") && has_elements(x) && (!has_init || is_single(init))) {
    known <- switch(
      .function_name(f), `+` = if (is.double(x)) sum, max = , pmax = max, min = , pmin = min
    )
    if (!is.null(known) && (has_init || .expects(length(x) > 0L, "there is something to reduce"))) {
      return(known(if (has_init) c(unname(init), .shaped(x)) else x))
    }
  }
  step <- function(total, element) if (right) f(element, total) else f(total, element)
  if (.kind(x) == "list") {
    return(reduce_list(
      step, if (right) rev_list(x) else x, if (has_init) list(init), right, accumulate
    ))
  }
  reduce_vector(step, x, if (has_init) list(init), right, accumulate)
}
# nolint end

single_results <- function(n, f) {
  results <- .fields(each_as_list(n, f))
  .check(
    length(results$values) == n & has_one_length(results$starts),
    "Each result must be one value here."
  )
  results$values
}

reduce_list <- function(step, x, first, right, accumulate) {
  x <- .joined_lists(list(as_list(first), unname(x)))
  if (length(x) == 0L) return(if (accumulate) list())
  totals <- list(x[[1L]])
  for (element in x[-1L]) totals[[length(totals) + 1L]] <- step(totals[[length(totals)]], element)
  if (!accumulate) return(totals[[length(totals)]])
  for (total in totals) if (!is_single(total)) return(if (right) rev_list(totals) else totals)
  .call(c, if (right) rev_list(totals) else totals)
}

reduce_vector <- function(step, x, first, right, accumulate) {
  n <- length(x)
  skipped <- if (is.null(first)) 1L else 0L
  element <- function(k) round_of(x, if (right) n - 1L - k else k)
  if (is.null(first) && !.expects(n > 0L, "there is something to reduce") && n == 0L) return(NULL)
  total <- if (is.null(first)) element(0L) else first[[1L]]
  if (!accumulate) {
    for (k in offsets_below(n - skipped)) total <- step(total, element(k + skipped))
    return(total)
  }
  results <- each_in_turn(n + 1L - skipped, function(k) {
    if (k > 0L) total <<- step(total, element(k - 1L + skipped))
    total
  })
  if (is_constant(length(.fields(results)$width), 1L) && is_constant(.fields(results)$width, 1L)) {
    results <- simplified(results)
  }
  if (right) results[rev(seq_len(length(results)))] else results
}

replicate_function <- function(n, f, simplify) {
  results <- each_as_list(size_of(n, "n"), function(k) f())
  if (.kind(simplify) != "text" && !static_flag(simplify, "simplify")) return(results)
  parts <- .fields(results)
  if (is.null(parts$rows)) return(simplified(results))
  .shaped(
    parts$values, c(parts$rows, .present(parts$width %/% max(parts$rows, 1L)), length(results))
  )
}

apply_to_array <- function(x, margin, f) {
  if (.rank(x) != 3L) .refuse("`apply()` takes at most three dimensions here.")
  kept <- .unroll(length(margin), function(k) as.integer(margin[[k]]))
  sizes <- .call(c, .unroll(length(kept), function(k) .extent(x, kept[[k]])))
  rule <- function(k) {
    places <- split_offset(k, sizes)
    f(.call(`[`, .joined_lists(list(list(x), .unroll(3L, function(axis) {
      for (own in .unroll(length(kept), identity)) {
        if (kept[[own]] == axis) return(.at(places, own - 1L) + 1L)
      }
      .record("blank")
    })))))
  }
  if (length(kept) == 1L) {
    return(simplified(ragged_named(each_as_list(sizes, rule), .labels(x, kept[[1L]])), FALSE))
  }
  labels <- .unroll(length(kept), function(k) .labels(x, kept[[k]]))
  .call(
    .labelled,
    .joined_lists(list(list(.shaped(single_results(product_of(sizes), rule), sizes)), labels))
  )
}

Vectorize <- function(FUN) function(...) mapply(FUN, ...) # nolint: object_name_linter.
