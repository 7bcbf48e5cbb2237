# Strings that are made from others. At run time such a string is a number or another string, with a
# constant prefix. R builds its text only when it is returned.

builtin(reads_empty_list, needs_attributes, pure, reads_settings)
paste <- function(..., sep = " ", collapse = NULL) {
  parts <- unname(list(...))
  last <- length(parts)
  as_prefix <- function(...) paste(..., "", sep = sep)
  prefix <- if (.is_known(list(parts[-last], sep))) .call(as_prefix, parts[-last])
  if (!is.null(collapse)) .refuse("`collapse` joins only constants here.", hint = "Do this in R.")
  if (.kind(prefix) != "text") {
    .refuse("Only the last of the strings that are pasted can depend on the data.",
            hint = "Paste the names on to the result afterwards, in R.")
  }
  x <- parts[[last]]
  if (last == 1L) return(.broadcast(function(own) .select(is.na(own), "NA", own), as_strings(x)))
  ends <- if (is.double(x)) .broadcast(as_integral_label, .shaped(x)) else x
  ends <- as_strings(ends)
  .map(max(length(ends), 1L), function(k) {
    .prefixed(prefix, if (length(ends) > 0L) .at(ends, k) else .at("", 0L))
  })
}

# From 100000 on, R would write a double as 1e+05 and not as an integer.
as_integral_label <- function(x) {
  .check(
    x == floor(x) & abs(x) < 1e5, "Only whole numbers below 100000 can be pasted here, not ", x,
    ".", hint = "Use `as.integer()`, or paste the names afterwards, in R."
  )
  as.integer(x)
}

builtin(reads_empty_list, needs_attributes)
paste0 <- function(..., collapse = NULL) paste(..., sep = "", collapse = collapse)

# Of constants. `as.character()` would leave them as numbers.
spelled_by_r <- function(x) substring(unname(x), 1L)

# Each label of the factor is turned into a number once.
from_labels <- function(convert, x, numbers) {
  found <- .map(length(x), function(k) element_or_na(numbers, level_offset(x, k), FALSE))
  is_faulty <- .prepared(levels(x), "string_faults")
  .warn(
    holds_anywhere(offsets_below(length(x)), function(k) {
      element_or_na(is_faulty, level_offset(x, k), FALSE)
    }),
    "NAs introduced by coercion"
  )
  convert(found)
}

# `convert` is `as.numeric` or the like.
from_strings <- function(convert, arguments) {
  x <- arguments[[1L]]
  f <- .factor_behind(x)
  numbers <- if (!is.null(f)) .prepared(levels(f), "string_numbers")
  if (.kind(numbers) != "null") return(from_labels(convert, f, numbers))
  found <- .prepared(x, "string_numbers")
  if (is.null(found)) {
    return(convert(.broadcast(function(string) as_spelled(.string_value(string)), .shaped(x))))
  }
  .warn(any(.prepared(x, "string_faults")), "NAs introduced by coercion")
  convert(found)
}

# `as.numeric(as.character(x))`, which rounds to fifteen significant digits.
as_spelled <- function(x) {
  if (!is.finite(x) || (x == trunc(x) && abs(x) < 1e15)) return(x)
  places <- 14 - floor(log10(abs(x)))
  if (places < 0 || places > 22) {
    .check(
      signif(x, 12L) == x, "The string of so large or small a number cannot be read back here.",
      hint = "Keep the numbers themselves, as `sort(unique(x))` does."
    )
    return(x)
  }
  scale <- power_of_ten(places)
  integral <- floor(x * scale)
  (integral + .round(.fma(x, scale, -integral))) / scale
}
