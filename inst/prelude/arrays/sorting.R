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

# Hoare's selection, with the middle of three as the pivot. The element at `wanted` is then in its
# place, with none greater before it.
partition_at <- function(x, wanted) {
  low <- as.integer64(0L)
  high <- length(x) - 1L
  value <- function(k) .present(.at(x, k))
  while (low < high) {
    ends <- c(value(low), value(high))
    pivot <- max(min(ends), min(max(ends), value(wanted)))
    i <- low
    j <- high
    while (i <= j) {
      while (isTRUE(value(i) < pivot)) i <- i + 1L
      while (isTRUE(pivot < value(j))) j <- j - 1L
      if (i > j) break
      held <- value(i)
      x <- .set(x, i, value(j))
      x <- .set(x, j, held)
      i <- i + 1L
      j <- j - 1L
    }
    if (j < wanted) low <- i
    if (wanted < i) high <- j
  }
  x
}

# The values at these offsets of the sorted keys, which are not empty and have no NA.
order_statistics <- function(keys, offsets) {
  count <- length(offsets)
  if (.is_outermost()) {
    return(.library("select", count, array = keys, length(keys), array = offsets))
  }
  found <- .map(count, function(k) .na(keys))
  keys <- .shaped(keys, length(keys))
  for (k in offsets_below(count)) {
    keys <- partition_at(keys, .present(.at(offsets, k)))
    found <- .set(found, k, .at(keys, .present(.at(offsets, k))))
  }
  found
}

# The keys, and whether they can be used: they are then not empty, and have no NA.
usable_keys <- function(x, na.rm) {
  keys <- sort_keys(numbers(x))
  if (!has_no_na(keys) && !is_constant(na.rm, FALSE)) keys <- keys[!na.rm | !is.na(keys)]
  is_usable <- length(keys) > 0L & !anyNA(keys)
  list(
    keys = keys,
    is_usable = (.is_whole() && .expects(is_usable, "there are values, and none is NA")) ||
      is_usable
  )
}

median <- function(x, na.rm = FALSE) {
  given <- usable_keys(x, na.rm)
  n <- length(given$keys)
  is_exact <- is_counted(given$keys) &&
    .is_whole() &&
    .expects(n %% 2L == 1L | !given$is_usable, "the length is odd")
  if (!given$is_usable) return(if (is_exact) .na(x) else .real(.na(x)))
  middle <- order_statistics(given$keys, c(.present((n - 1L) %/% 2L), .present(n %/% 2L)))
  if (is_exact) return(.widened(.at(middle, 0L), .na(x)))
  as_precise_as(double_mean(c(.at(middle, 0L), .at(middle, 1L)), FALSE), x)
}

quantile <- function(x, probs = c(0, 0.25, 0.5, 0.75, 1), na.rm = FALSE, names = TRUE, type = 7) {
  if (!is_constant(type, 7)) refuse_argument(TRUE, "type")
  given <- usable_keys(x, na.rm)
  n <- length(given$keys)
  .check(given$is_usable | n == 0L, "Missing values and NaNs are not allowed if `na.rm` is FALSE.")
  probs <- .lift(function(p) {
    .check(p >= -2.3e-14 & p <= 1 + 2.3e-14, "`probs` must be between 0 and 1, not ", p, ".")
    max(0, min(1, p))
  }, .shaped(probs))
  count <- length(probs)
  place <- function(k) 1 + max(n - 1L, 0L) * .at(probs, k)
  values <- if (given$is_usable) {
    ends <- order_statistics(given$keys, .map(2L * count, function(k) {
      .as_offset(if (k < count) floor(place(k)) else ceiling(place(k - count)))
    }))
    .map(count, function(k) {
      low <- .at(ends, k)
      high <- .at(ends, k + count)
      part <- place(k) - floor(place(k))
      .select(part > 0 & high != low, (1 - part) * low + part * high, as.double(low))
    })
  } else {
    .map(count, function(k) NA_real_)
  }
  .labelled(values, if (names && count > 0L) .map(count, function(k) .percentage(.at(probs, k))))
}

IQR <- function(x, na.rm = FALSE) { # nolint: object_name_linter.
  quartiles <- quantile(x, c(0.25, 0.75), na.rm, FALSE)
  quartiles[[2L]] - quartiles[[1L]]
}

mad <- function(x, center = median(x), constant = 1.4826, na.rm = FALSE) {
  if (!is_constant(na.rm, FALSE)) x <- x[!na.rm | !is.na(x)]
  constant * median(abs(x - center))
}

trimmed_mean <- function(x, trim, na.rm) {
  given <- usable_keys(x, na.rm)
  n <- length(given$keys)
  if (!given$is_usable) return(.select(n == 0L, NaN, NA_real_))
  left_out <- min(.as_offset(floor(n * max(min(trim, 0.5), 0))) + 1L, (n - 1L) %/% 2L)
  double_mean(sort(given$keys)[seq_len(n - 2L * left_out) + left_out], FALSE)
}

# Equal values ----

# Two keys, which together are equal just where R takes the values to be, and are never NA.
matching_keys <- function(x) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (is.character(x)) {
    return(list(value = .map(length(x), function(k) string_number(.at(x, k))), kind = NULL))
  }
  x <- sort_keys(x)
  if (has_no_na(x)) return(list(value = x, kind = NULL))
  list(value = .lift(function(v) .select(is.na(v), 0L, v), x), kind = is.na(x) + is.nan(x))
}

string_number <- function(x) {
  code <- .string_key(x)
  .check(
    code >= 0L & code < 0x1p53,
    "A name that was made from a fraction, or by `c()`, cannot be matched."
  )
  as.double(code)
}

are_same <- function(a, i, b, j) {
  kind <- function(keys, k) if (is.null(keys$kind)) 0L else .at(keys$kind, k)
  isTRUE(.at(a$value, i) == .at(b$value, j)) & isTRUE(kind(a, i) == kind(b, j))
}

# For each element, the offset of the first that is the same.
first_occurrences <- function(keys) {
  n <- length(keys$value)
  offsets <- if (is.null(keys$kind)) order(keys$value) else order(keys$kind, keys$value)
  at <- function(k) as.integer64(.present(.at(offsets, k))) - 1L
  run <- .scan("max", n, function(k) {
    .select(are_same(keys, at(k), keys, at(max(k - 1L, 0L))), 0L, k)
  })
  .scatter(.map(n, identity), .map(n, at), function(k) at(.present(.at(run, k))))
}

duplicated <- function(x) {
  if (.rank(x) > 1L) .refuse("The rows of a matrix cannot be compared here.")
  first <- first_occurrences(matching_keys(x))
  .map(length(x), function(k) .present(.at(first, k)) != k)
}

unique <- function(x) {
  if (is.null(x)) return(NULL)
  kept <- x[!duplicated(x)]
  if (.kind(x) == "factor") kept else .shaped(kept)
}

match <- function(x, table, nomatch = NA_integer_) {
  if (.kind(x) == "factor") x <- factor_strings(x)
  if (.kind(table) == "factor") table <- factor_strings(table)
  if (is.character(x) != is.character(table) && !is.null(table)) {
    .refuse("Strings cannot be matched with numbers here.")
  }
  nomatch <- as.integer(nomatch)
  if (is_short(table) || is_single(x) || is.null(table) || !.is_outermost()) {
    return(.map(length(x), function(k) search_for(.at(x, k), table, nomatch)))
  }
  n <- length(table)
  if (is.character(x) && length(x) > 0L && n > 0L) .at(x, 0L) == .at(table, 0L)
  first <- first_occurrences(matching_keys(c(.shaped(table), .shaped(x))))
  .map(length(x), function(k) {
    .select(.at(first, n + k) < n, .narrow(.at(first, n + k) + 1L), nomatch)
  })
}

search_for <- function(x, table, nomatch) {
  is_it <- function(y) {
    isTRUE(x == y) | (is.na(x) & is.na(y) & (is.character(x) || is.nan(x) == is.nan(y)))
  }
  if (is_short(table)) {
    found <- nomatch
    for (k in rev_list(.unroll(length(table), identity))) {
      found <- .select(is_it(.at(table, k - 1L)), k, found)
    }
    return(found)
  }
  if (!is.null(table)) {
    for (k in offsets_below(length(table))) {
      if (is_it(.at(table, k))) return(.narrow(k + 1L))
    }
  }
  nomatch
}

`array_%in%` <- function(x, table) match(x, table, 0L) > 0L

union <- function(x, y) unique(c(as.vector(x), as.vector(y)))

intersect <- function(x, y) c(unique(as.vector(x)[x %in% y]), as.vector(y)[0L * seq_len(0L)])

setdiff <- function(x, y) unique(as.vector(x)[!x %in% y])
