# Checks of arguments. Those of a value return it in the form that the package keeps.

# Whether it has the class, and still has a field that all of that class are made with.
is_intact <- function(x, class, field) {
  inherits(x, class) && (is.environment(x) || is.list(x)) && !is.null(.subset2(x, field))
}

# For an argument with no default, which R would refuse with an error of no class.
check_given <- function(x) {
  if (missing(x)) abort(sprintf("`%s` is missing.", as.character(substitute(x))))
}

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) abort(sprintf("`%s` must be TRUE or FALSE.", name))
  isTRUE(x)
}

check_count <- function(x, name) {
  if (!is.numeric(x) || length(x) != 1L || !isTRUE(is.finite(x) && x >= 0 && x == trunc(x))) {
    abort(sprintf("`%s` must be a whole number that is not negative.", name))
  }
  as.vector(x)
}

check_string <- function(x, name) {
  if (!is.character(x) || length(x) != 1L || is.na(x) || !nzchar(x)) {
    abort(sprintf("`%s` must be a single string that is not empty.", name))
  }
  as_utf8(as.vector(x), name)
}

check_strings <- function(x, name) {
  if (!is.null(x) && (!is.character(x) || anyNA(x))) {
    abort(sprintf("`%s` must be a character vector with no NA.", name))
  }
  as_utf8(as.character(x), name)
}

as_utf8 <- function(x, name) {
  x <- enc2utf8(x)
  if (!all(validUTF8(x))) abort(sprintf("`%s` has bytes that are not text in its encoding.", name))
  x
}

# A list in which each element has a name of its own and passes `test`.
check_named_list <- function(x, name, test, what) {
  if (!is.null(x) && !is.vector(x)) x <- list(x)
  labels <- names(x)
  named <- length(labels) == length(x) && all(nzchar(labels)) && !anyNA(labels)
  named <- named && !anyDuplicated(labels)
  wrong <- if (named) labels[!vapply(x, test, NA)]
  if (!named || length(wrong) > 0L) {
    abort(
      sprintf("`%s` must hold %s, each under a name of its own.", name, what),
      hint = sprintf("`%s` is something else.", utils::head(wrong, 1L))
    )
  }
  as.list(x)
}

# One of `choices`; all of them, as in a default, means the first.
check_choice <- function(x, choices, name) {
  if (identical(x, choices)) return(choices[1L])
  if (!is.character(x) || length(x) != 1L || !x %in% choices) {
    abort(sprintf("`%s` must be one of %s.", name, toString(dQuote(choices, FALSE))))
  }
  x
}

check_size <- function(x, name, most) {
  x <- check_count(x, name)
  if (x > most) abort(sprintf("`%s` can be at most %.0f.", name, most))
  x
}
