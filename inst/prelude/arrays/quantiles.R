# Medians and quantiles.

# The sort keys of `x`, and whether they are usable, which means not empty and free of NA.
usable_keys <- function(x, na.rm) {
  keys <- sort_keys(numbers(x))
  is_complete <- has_no_na(keys)
  if (!is_complete && !is_constant(na.rm, FALSE)) keys <- keys[!na.rm | !is.na(keys)]
  is_usable <- length(keys) > 0L & (is_complete || !anyNA(keys))
  list(keys = keys, is_usable = surely(is_usable, "there are values, and none is NA"))
}

builtin(common_class)
median <- function(x, na.rm = FALSE) {
  if (.kind(x) == "null") return(NULL)
  given <- usable_keys(x, na.rm)
  n <- length(given$keys)
  .keep_types()
  if (!given$is_usable) return(.na(x))
  middle <- order_statistics(given$keys, c(.present((n - 1L) %/% 2L), .present(n %/% 2L)))
  if (is_counted(given$keys) && surely(n %% 2L == 1L, "the length is odd")) {
    return(if (is.logical(x)) as.logical(.at(middle, 0L)) else .widened(.at(middle, 0L), .na(x)))
  }
  as_precise_as(double_mean(c(.at(middle, 0L), .at(middle, 1L)), FALSE), x)
}

builtin()
quantile <- function(x, probs = c(0, 0.25, 0.5, 0.75, 1), na.rm = FALSE, names = TRUE, type = 7) {
  .check(type >= 1 & type <= 9 & type == floor(type), "`type` must be from 1 to 9.")
  given <- usable_keys(x, na.rm)
  n <- length(given$keys)
  .check(given$is_usable | n == 0L, "Missing values and NaNs are not allowed if `na.rm` is FALSE.")
  probs <- .broadcast(function(p) {
    .check(p >= -2.3e-14 & p <= 1 + 2.3e-14, "`probs` must be between 0 and 1, not ", p, ".")
    max(0, min(1, p))
  }, .shaped(probs))
  count <- length(probs)
  found <- if (given$is_usable) {
    interpolated(given$keys, .broadcast(function(p) quantile_place(p, n, type), probs))
  } else {
    list(values = .map(count, function(k) NA_real_), is_blend = FALSE)
  }
  labels <- if (names && count > 0L) .map(count, function(k) .percentage(.at(probs, k)))
  values <- .labelled(found$values, labels)
  if (!is_counted(x) || is_constant(type, 7)) return(values)
  # R's other types keep the type of `x` unless they blend two of its values.
  .keep_types()
  .tagged(values, .select(type == 7 | found$is_blend, .type_code(0), .type_code(x)))
}

# Hyndman and Fan's definitions, as a possibly fractional position among `n` sorted values.
quantile_place <- function(p, n, type) {
  if (type == 7) return(1 + (n - 1L) * p)
  fuzz <- 0x1p-50
  place <- if (type <= 3) {
    rough <- n * p - (type == 3) / 2
    below <- floor(rough + fuzz)
    below + if (rough > below) 1 else if (type == 2) 0.5 else as.double(type == 3 & below %% 2 == 1)
  } else {
    a <- switch(type - 3, 0, 0.5, 0, 1, 1 / 3, 3 / 8)
    rough <- a + p * (n + 1 - a - if (type == 4) 1 else a)
    below <- floor(rough + fuzz)
    if (abs(rough - below) < fuzz) below else rough
  }
  max(1, min(place, n))
}

interpolated <- function(keys, places) {
  count <- length(places)
  ends <- order_statistics(keys, .map(2L * count, function(k) {
    .as_offset(if (k < count) floor(.at(places, k)) else ceiling(.at(places, k - count)))
  }))
  part <- function(k) .at(places, k) - floor(.at(places, k))
  blends <- function(k) part(k) > 0 & .at(ends, k + count) != .at(ends, k)
  values <- .map(count, function(k) {
    low <- .at(ends, k)
    .select(blends(k), (1 - part(k)) * low + part(k) * .at(ends, k + count), as.double(low))
  })
  list(values = values, is_blend = holds_anywhere(offsets_below(count), blends))
}

builtin()
IQR <- function(x, na.rm = FALSE, type = 7) {
  quartiles <- quantile(x, c(0.25, 0.75), na.rm, FALSE, type)
  quartiles[[2L]] - quartiles[[1L]]
}

builtin()
fivenum <- function(x, na.rm = TRUE) {
  given <- usable_keys(x, na.rm)
  if (!given$is_usable) return(rep(NA_real_, 5L))
  n <- length(given$keys)
  hinge <- floor((n + 3) / 2) / 2
  if (.kind(names(x)) != "null") {
    .refuse("`fivenum()` cannot keep names here.", hint = "Use `unname()`.")
  }
  interpolated(given$keys, c(1, hinge, (n + 1) / 2, n + 1 - hinge, n))$values
}

builtin()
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
