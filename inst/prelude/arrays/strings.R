# Strings that are made from others. One that is not a constant is a number or a string with a
# prefix, and is spelled out only when it is returned.

paste <- function(..., sep = " ", collapse = NULL) {
  parts <- without_nulls(unname(list(...)))
  known <- .folded("paste", c(parts, list(sep = sep, collapse = collapse)))
  if (.kind(known) != "null") return(known)
  last <- length(parts)
  prefix <- .folded("paste", c(parts[-last], list("", sep = sep)))
  if (.kind(prefix) != "text" || !is.null(collapse)) {
    .refuse("Only the last of the strings that are pasted can depend on the data.",
            hint = "Paste the names on to the result afterwards, in R.")
  }
  x <- parts[[last]]
  if (last == 1L) return(as_strings(x))
  ends <- if (is.double(x)) .lift(as_whole_label, .shaped(x)) else x
  ends <- as_strings(ends)
  .map(max(length(ends), 1L), function(k) {
    .prefixed(prefix, if (length(ends) > 0L) .at(ends, k) else .at("", 0L))
  })
}

# R would write 1e+05.
as_whole_label <- function(x) {
  .check(
    x == floor(x) & abs(x) < 1e5, "Only whole numbers below 100000 can be pasted here, not ", x,
    ".", hint = "Use `as.integer()`, or paste the names afterwards, in R."
  )
  as.integer(x)
}

paste0 <- function(..., collapse = NULL) paste(..., sep = "", collapse = collapse)

sprintf <- function(fmt, ...) {
  known <- .folded("sprintf", list(fmt, ...))
  if (.kind(known) == "null") {
    .refuse("`sprintf()` takes only constants here, except in a message.", hint = "Use `paste0()`.")
  }
  known
}

# `convert` is `as.numeric` or the like.
from_strings <- function(convert, arguments) {
  x <- arguments[[1L]]
  found <- .prepared(x, "string_numbers")
  if (is.null(found)) return(convert(.lift(function(string) .string_value(string), .shaped(x))))
  .warn(anyNA(found) & !anyNA(x), "NAs introduced by coercion")
  convert(found)
}
