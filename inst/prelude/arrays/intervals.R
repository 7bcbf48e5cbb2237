# The intervals that numbers fall in.

builtin(needs_attributes)
cut <- function(x, breaks, labels = NULL, include.lowest = FALSE, right = TRUE, dig.lab = 3L,
                ordered_result = FALSE) {
  x <- .shaped(numbers(x))
  breaks <- if (length(breaks) == 1L) even_breaks(x, .at(breaks, 0L)) else sort(as.double(breaks))
  count <- length(breaks) - 1L
  .check(
    count > 0L & !is.unsorted(breaks, strictly = TRUE),
    "`breaks` must be two or more distinct numbers."
  )
  codes <- .broadcast(function(v) {
    below <- count_not_above(breaks, v)
    is_break <- below > 0L && .at(breaks, below - 1L) == v
    code <- below - isTRUE(right & is_break)
    if (isTRUE(include.lowest & is_break)) code <- max(1L, min(code, count))
    .select(code >= 1L & code <= count, .narrow(code), NA)
  }, x)
  if (is.logical(labels)) {
    .check(!labels, "`labels` must be strings, NULL or FALSE.")
    return(codes)
  }
  spelled <- if (is.null(labels)) {
    interval_labels(breaks, dig.lab, right, include.lowest)
  } else {
    distinct_levels(labels, count)
  }
  new_factor(codes, spelled, ordered_result)
}

# Equally spaced breaks. The first and last lie a thousandth of the range beyond the data.
even_breaks <- function(x, count) {
  .check(count >= 2, "There must be at least two intervals.")
  ends <- as.double(range(x, na.rm = TRUE))
  span <- ends[[2L]] - ends[[1L]]
  margin <- (if (span > 0) span else if (ends[[1L]] != 0) abs(ends[[1L]]) else 1) / 1000
  outer <- ends + c(-margin, margin)
  if (span == 0) ends <- outer
  breaks <- seq(ends[[1L]], ends[[2L]], length.out = trunc(count) + 1)
  replace(breaks, c(1L, length(breaks)), outer)
}

# `x` rounded to `digits`, which are at most four, and packed as ../layouts.R describes.
rounded_break <- function(x, digits, pads_infinity) {
  if (x == 0) return(pack_break(FALSE, 0, 0))
  if (is.infinite(x)) {
    multiple <- .select(pads_infinity & x > 0, padded_infinite_multiple, infinite_multiple)
    return(pack_break(x < 0, 0, multiple))
  }
  power <- floor(log10(abs(x))) + 1 - digits
  .check(
    abs(power) <= 22, "A break is too large or small to be labelled here.", hint = "Give `labels`."
  )
  unit <- 10^abs(power)
  scaled <- if (power > 0) abs(x) / unit else abs(x) * unit
  error <- if (power > 0) .fma(-scaled, unit, abs(x)) else .fma(abs(x), unit, -scaled)
  multiple <- if (scaled - floor(scaled) == 0.5 && error != 0) {
    floor(scaled) + (error > 0)
  } else {
    round(scaled)
  }
  carries <- multiple == 10^digits
  pack_break(x < 0, power + carries, if (carries) multiple / 10 else multiple)
}

# A label holds its two ends, and its prefix says how to spell them.
interval_labels <- function(breaks, digits, right, is_closed) {
  count <- length(breaks) - 1L
  pads_infinity <- .at(breaks, 0L) == -Inf
  packed <- function(digits) .broadcast(function(x) rounded_break(x, digits, pads_infinity), breaks)
  are_distinct <- function(digits) all(diff(packed(digits)) != 0)
  if (digits == 3 && !are_distinct(3)) digits <- 4
  .check((digits == 3 | digits == 4) && are_distinct(digits),
         "Intervals can be labelled only to three or four digits here.", hint = "Give `labels`.")
  ends <- packed(digits)
  .map(count, function(k) {
    label <- .interval(pack_interval(.at(ends, k), .at(ends, k + 1L)))
    spelled <- function(open, close) {
      .select(
        digits == 3, .prefixed(.joined_text(open, "3", close), label),
        .prefixed(.joined_text(open, "4", close), label)
      )
    }
    is_end <- is_closed & k == .select(right, 0L, count - 1L)
    .select(is_end, spelled("[", "]"), .select(right, spelled("(", "]"), spelled("[", ")")))
  })
}
