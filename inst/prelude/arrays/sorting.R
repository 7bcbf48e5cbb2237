# Sorting and ranking. Host code calls a library routine. Inside a parallel loop, each iteration
# does a merge sort of its own, which a GPU's threads can share.

sort_keys <- function(x) {
  if (is.character(x)) x <- factor_of_strings(x)
  if (.kind(x) == "factor") x <- .fields(x)$codes
  x <- .shaped(bare(x))
  if (is.complex(x)) .refuse("Complex numbers cannot be sorted here.")
  if (.is_wide(x)) as.double(x) else x
}

has_no_na <- function(x) {
  .is_whole_function() && .speculate(!anyNA(x), "no value is NA", optional = TRUE)
}

# The offsets that sort the keys, with ties in their original order. No key is NA. Unless
# `bound` is 0, they are integers from 0 to below it.
stable_order <- function(keys, bound = 0L) {
  n <- length(keys)
  .check(n < 2147483647L, "At most 2^31 - 2 values can be put in order.")
  by_library <- function() .library("order", n, array = keys, bound)
  if (.is_outermost()) return(by_library())
  if (is_short(keys)) return(merge_in_turn(keys))
  if (.runs_on("gpu", 400 * n)) {
    by_library()
  } else if (.runs_on("gpu_task")) {
    merge_at_once(keys)
  } else {
    merge_in_turn(keys)
  }
}

# Each offset of a merged run is found by itself, by a binary search for how many of the offsets
# before it come from the left run. This is the merge path of Odeh and others (2012).
merge_at_once <- function(keys) {
  n <- length(keys)
  offsets <- .shaped(.map_matrix(n, 1L, function(k, j) .narrow(k)))
  width <- as.integer64(1L)
  while (width < n) {
    runs <- offsets
    offset <- function(place) .present(.at(runs, place))
    is_in_order <- function(left, right) isTRUE(.at(keys, offset(left)) <= .at(keys, offset(right)))
    offsets <- .shaped(.map_matrix(n, 1L, function(k, j) {
      start <- .present(bitwAnd(k, -2L * width))
      middle <- min(start + width, n)
      end <- min(middle + width, n)
      right_of <- function(left) middle + k - left
      left <- max(start, middle + k - end)
      limit <- min(k, middle)
      while (left < limit) {
        probe <- .shift_right(left + limit, 1L)
        is_taken <- is_in_order(probe, right_of(probe) - 1L)
        left <- .select(is_taken, probe + 1L, left)
        limit <- .select(is_taken, limit, probe)
      }
      right <- right_of(left)
      offset(.select(right >= end || left < middle && is_in_order(left, right), left, right))
    }))
    width <- 2L * width
  }
  offsets
}

merge_in_turn <- function(keys) {
  n <- length(keys)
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

order_by <- function(keys, decreasing, na_last = TRUE) {
  keys <- .broadcast(function(v) .select(decreasing, -v, +v), keys)
  if (has_no_na(keys)) return(stable_order(keys))
  known <- .filter(keys, function(v) !is.na(v), function(k, v) .narrow(k))
  ordered <- gathered(known, stable_order(gathered(keys, known)))
  absent <- .filter(keys, is.na, function(k, v) .narrow(k))
  if (na_last) c(ordered, absent) else c(absent, ordered)
}

builtin(reads_empty_list, sees_numbers)
order <- function(..., na.last = TRUE, decreasing = FALSE, method = "auto") {
  given <- list(...)
  keys <- .unroll(length(given), function(k) sort_keys(not_null(given[[k]])))
  if (is.character(given[[1L]]) && method == "radix") refuse_argument(TRUE, "method")
  n <- length(keys[[1L]])
  offsets <- NULL
  for (k in rev_list(.unroll(length(keys), identity))) {
    .check(length(keys[[k]]) == n, "The keys differ in length.")
    key <- if (is.null(offsets)) keys[[k]] else gathered(keys[[k]], offsets)
    is_down <- if (is_single(decreasing)) decreasing else decreasing[[k]]
    own <- order_by(key, is_down, !isFALSE(static_flag(na.last, "na.last")))
    offsets <- if (is.null(offsets)) own else gathered(offsets, own)
  }
  positions <- .broadcast(function(offset) .narrow(as.integer64(.present(offset)) + 1L), offsets)
  if (is.na(na.last)) positions[.call(complete.cases, keys)[positions]] else positions
}

without_na <- function(x) if (has_no_na(x)) x else x[!is.na(x)]

builtin(rearranges)
sort <- function(x, decreasing = FALSE, na.last = NA, method = "auto", index.return = FALSE) {
  if (static_flag(index.return, "index.return")) {
    .check(!anyNA(numbers(x)), "An index is returned only if no value is NA.")
    refuse_argument(!missing(method), "method")
    positions <- order(x, decreasing = decreasing)
    return(list(x = x[positions], ix = positions))
  }
  if (!is.logical(decreasing)) .refuse("`decreasing` must be TRUE or FALSE.")
  if (is.null(x)) return(NULL)
  if (!missing(na.last) || is.character(x)) {
    return(x[order(x, na.last = na.last, decreasing = decreasing, method = method)])
  }
  x <- without_na(x)
  if (.is_record(x) || .kind(names(x)) != "null" || !.is_outermost() || .is_wide(x)) {
    return(x[order(x, decreasing = decreasing)])
  }
  n <- length(x)
  sorted <- .library("sort", n, array = sort_keys(x))
  if (is_constant(decreasing, FALSE)) return(sorted)
  .map(n, function(k) .at(sorted, .select(decreasing, n - 1L - k, k)))
}

builtin(sees_numbers)
is.unsorted <- function(x, na.rm = FALSE, strictly = FALSE) {
  x <- sort_keys(x)
  if (!is_constant(na.rm, FALSE)) x <- if (na.rm) x[!is.na(x)] else x
  falls <- holds_anywhere(offsets_below(max(length(x) - 1L, 0L)), function(k) {
    .at(x, k) > .at(x, k + 1L) | (strictly && .at(x, k) == .at(x, k + 1L))
  })
  .select(length(x) > 1L & anyNA(x), NA, falls)
}

builtin(sees_numbers)
rank <- function(x, na.last = TRUE,
                 ties.method = c("average", "first", "last", "random", "max", "min")) {
  ties <- match.arg(ties.method)
  keeps_na <- .kind(na.last) == "text" && na.last == "keep"
  if (!keeps_na && !is_constant(na.last, TRUE)) refuse_argument(TRUE, "na.last")
  keys <- sort_keys(x)
  n <- length(keys)
  offsets <- if (ties == "random") {
    is_known <- !is.na(keys)
    # R draws only for the keys that are not NA.
    noise <- if (.draws_from_r()) c(0, runif(sum(is_known)))[cumsum(is_known) + 1L] else runif(n)
    order(keys, noise * is_known) - 1L
  } else {
    order_by(keys, FALSE)
  }
  sorted <- gathered(keys, offsets)
  ties_next <- function(k) k >= 0L && k + 1L < n && isTRUE(.at(sorted, k) == .at(sorted, k + 1L))
  first <- .scan("max", n, function(k) .select(ties_next(k - 1L), 0L, k))
  last <- .scan("min", n, function(k) .select(ties_next(n - 1L - k), n, n - 1L - k))
  rank_at <- function(k) {
    lowest <- .present(.at(first, k)) + 1L
    highest <- .present(.at(last, n - 1L - k)) + 1L
    own <- switch(ties,
      average = (lowest + highest) / 2,
      last = .narrow(lowest + highest - k - 1L),
      min = .narrow(lowest),
      max = .narrow(highest),
      .narrow(k + 1L)
    )
    .select(keeps_na & is.na(.at(sorted, k)), NA, own)
  }
  blank <- .map(n, function(k) if (ties == "average") 0 else 0L)
  .labelled(.scatter(blank, offsets, rank_at), names(x))
}
