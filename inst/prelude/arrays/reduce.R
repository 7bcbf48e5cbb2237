# `Reduce()`, `Filter()` and their kin.

builtin()
Filter <- function(f, x) {
  if (.kind(x) == "frame" || (.kind(x) == "list" && !is_ragged(x))) {
    return(x[vapply(x, f, NA, USE.NAMES = FALSE)])
  }
  x <- iterable(x)
  x[single_results(length(x), function(k) isTRUE(as.logical(match.fun(f)(element_of(x, k)))))]
}

builtin()
Reduce <- function(f, x, init, right = FALSE, accumulate = FALSE) {
  f <- match.fun(f)
  x <- iterable(x)
  right <- static_flag(right, "right")
  has_init <- !missing(init)
  if (!static_flag(accumulate, "accumulate") && has_elements(x) && (!has_init || is_single(init))) {
    known <- switch(.function_name(f), max = , pmax = max, min = , pmin = min)
    if (!is.null(known)) {
      .keep_types()
      is_empty <- !has_init && !.speculate(length(x) > 0L, "there is something to reduce") &&
        length(x) == 0L
      return(if (!is_empty) known(if (has_init) c(unname(init), .shaped(x)) else x))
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
  .keep_types()
  n <- length(x)
  skipped <- if (is.null(first)) 1L else 0L
  element <- function(k) element_of(x, if (right) n - 1L - k else k)
  if (is.null(first) && !.speculate(n > 0L, "there is something to reduce") && n == 0L) return(NULL)
  total <- if (is.null(first)) element(0L) else first[[1L]]
  if (!accumulate) {
    for (k in offsets_below(n - skipped)) total <- step(total, element(k + skipped))
    return(total)
  }
  results <- each_as_list(n + 1L - skipped, function(k) {
    if (k > 0L) total <<- step(total, element(k - 1L + skipped))
    total
  })
  width <- if (.kind(results) == "ragged") .fields(results)$width
  if (!is.null(width) && is_constant(width, 1L)) results <- simplified(results)
  if (right) results[rev(seq_len(length(results)))] else results
}

builtin()
Position <- function(f, x, right = FALSE, nomatch = NA_integer_) {
  f <- match.fun(f)
  force(x)
  .keep_types()
  for (k in if (static_flag(right, "right")) rev(seq_along(x)) else seq_along(x)) {
    if (f(x[[k]])) return(k)
  }
  nomatch
}

builtin()
Find <- function(f, x, right = FALSE, nomatch = NULL) {
  found <- Position(f, x, right, 0L)
  .keep_types()
  if (found > 0L) x[[found]] else nomatch
}

builtin()
Negate <- function(f) {
  f <- match.fun(f)
  function(...) !f(...)
}
