# The apply family.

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

Vectorize <- function(FUN) function(...) mapply(FUN, ...)
