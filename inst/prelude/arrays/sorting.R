# Order, and what rests on it. The host calls a library; within a round, the thread does the work.

sort_keys <- function(x) {
  if (.kind(x) == "factor") x <- .fields(x)$codes
  if (is.character(x)) {
    .refuse("Strings cannot be sorted here.", hint = "Make a factor of them beforehand.")
  }
  x <- .shaped(numbers(x))
  if (is.complex(x)) .refuse("Complex numbers cannot be sorted here.")
  if (.is_wide(x)) as.double(x) else x
}

has_no_na <- function(x) .is_whole() && .expects(!anyNA(x), "no value is NA")

# The offsets that put keys in order, with ties as they were. No key is NA.
stable_order <- function(keys) {
  n <- length(keys)
  .check(n < 2147483647L, "At most 2^31 - 2 values can be put in order.")
  if (.is_outermost()) return(.library("order", n, array = keys))
  from <- .map_matrix(n, 1L, function(k, j) .narrow(k))
  to <- from
  width <- as.integer64(1L)
  while (width < n) {
    for (pair in offsets_below((n + 2L * width - 1L) %/% (2L * width))) {
      left <- 2L * width * pair
      middle <- min(left + width, n)
      right <- middle
      end <- min(middle + width, n)
      for (k in offsets_below(end - left) + left) {
        a <- .present(.at(from, min(left, middle - 1L)))
        b <- .present(.at(from, min(right, end - 1L)))
        takes_left <- right >= end | (left < middle & isTRUE(.at(keys, a) <= .at(keys, b)))
        to <- .set(to, k, .select(takes_left, a, b))
        left <- left + as.integer64(takes_left)
        right <- right + as.integer64(!takes_left)
      }
    }
    merged <- to
    to <- from
    from <- merged
    width <- 2L * width
  }
  .shaped(from)
}

gathered <- function(x, offsets) take(x, selection(offsets))

# NAs come last.
order_by <- function(keys, decreasing) {
  keys <- .lift(function(v) .select(decreasing, -v, +v), keys)
  if (has_no_na(keys)) return(stable_order(keys))
  known <- .filter(keys, function(v) !is.na(v), function(k, v) .narrow(k))
  c(
    gathered(known, stable_order(gathered(keys, known))),
    .filter(keys, is.na, function(k, v) .narrow(k))
  )
}

order <- function(..., na.last = TRUE, decreasing = FALSE, method = "auto") {
  if (!is_constant(na.last, TRUE)) refuse_argument(TRUE, "na.last")
  keys <- list(...)
  n <- length(keys[[1L]])
  offsets <- NULL
  for (k in rev_list(.unroll(length(keys), identity))) {
    key <- sort_keys(keys[[k]])
    .check(length(key) == n, "The keys differ in length.")
    is_down <- if (is_single(decreasing)) decreasing else decreasing[[k]]
    offsets <- if (is.null(offsets)) {
      order_by(key, is_down)
    } else {
      gathered(offsets, order_by(gathered(key, offsets), is_down))
    }
  }
  .lift(function(offset) .narrow(as.integer64(.present(offset)) + 1L), offsets)
}

without_na <- function(x) if (has_no_na(x)) x else x[!is.na(x)]

sort <- function(x, decreasing = FALSE, na.last = NA, method = "auto") {
  if (is.null(x)) return(NULL)
  if (!missing(na.last)) return(x[order(x, na.last = na.last, decreasing = decreasing)])
  x <- without_na(x)
  if (.kind(x) == "factor" || .kind(names(x)) != "null" || !.is_outermost() || .is_wide(x)) {
    return(x[order(x, decreasing = decreasing)])
  }
  n <- length(x)
  sorted <- .library("sort", n, array = sort_keys(x))
  if (is_constant(decreasing, FALSE)) return(sorted)
  .map(n, function(k) .at(sorted, .select(decreasing, n - 1L - k, k)))
}

is.unsorted <- function(x, na.rm = FALSE, strictly = FALSE) {
  x <- sort_keys(x)
  if (!is_constant(na.rm, FALSE)) x <- x[!na.rm | !is.na(x)]
  falls <- holds_anywhere(offsets_below(max(length(x) - 1L, 0L)), function(k) {
    .at(x, k) > .at(x, k + 1L) | (strictly & .at(x, k) == .at(x, k + 1L))
  })
  .select(length(x) > 1L & anyNA(x), NA, falls)
}

rank <- function(x, na.last = TRUE, ties.method = c("average", "first", "min", "max")) {
  ties <- match.arg(ties.method)
  keeps_na <- .kind(na.last) == "text" && na.last == "keep"
  if (!keeps_na && !is_constant(na.last, TRUE)) refuse_argument(TRUE, "na.last")
  keys <- sort_keys(x)
  n <- length(keys)
  offsets <- order_by(keys, FALSE)
  sorted <- gathered(keys, offsets)
  ties_next <- function(k) k >= 0L && k + 1L < n && isTRUE(.at(sorted, k) == .at(sorted, k + 1L))
  first <- .scan("max", n, function(k) .select(ties_next(k - 1L), 0L, k))
  last <- .scan("min", n, function(k) .select(ties_next(n - 1L - k), n, n - 1L - k))
  rank_at <- function(k) {
    lowest <- .present(.at(first, k)) + 1L
    highest <- .present(.at(last, n - 1L - k)) + 1L
    own <- switch(
      ties, average = (lowest + highest) / 2, first = .narrow(k + 1L), min = .narrow(lowest),
      max = .narrow(highest)
    )
    .select(keeps_na & is.na(.at(sorted, k)), NA, own)
  }
  blank <- .map(n, function(k) if (ties == "average") 0 else 0L)
  .labelled(.scatter(blank, offsets, rank_at), names(x))
}
