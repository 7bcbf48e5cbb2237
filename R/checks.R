# Checks of arguments. Each returns the value in the form that the package keeps.

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) abort(sprintf("`%s` must be TRUE or FALSE.", name))
  isTRUE(x)
}

check_string <- function(x, name) {
  if (!is.character(x) || length(x) != 1L || is.na(x) || !nzchar(x)) {
    abort(sprintf("`%s` must be a single string that is not empty.", name))
  }
  enc2utf8(as.vector(x))
}

check_strings <- function(x, name) {
  if (!is.null(x) && (!is.character(x) || anyNA(x))) {
    abort(sprintf("`%s` must be a character vector with no NA.", name))
  }
  enc2utf8(as.character(x))
}

# A list in which each element has a name of its own and passes `test`.
check_named_list <- function(x, name, test, what) {
  x <- if (is.null(x) || is.vector(x)) as.list(x) else list(x)
  labels <- names(x)
  named <- length(labels) == length(x) && all(nzchar(labels)) && !anyNA(labels)
  if (!named || anyDuplicated(labels) || !all(vapply(x, test, NA))) {
    abort(sprintf("`%s` must hold %s, each under a name of its own.", name, what))
  }
  x
}

# One of `choices`; all of them, as in a default, means the first.
check_choice <- function(x, choices, name) {
  if (identical(x, choices)) return(choices[1L])
  if (!is.character(x) || length(x) != 1L || !x %in% choices) {
    abort(sprintf("`%s` must be one of %s.", name, toString(dQuote(choices, FALSE))))
  }
  x
}
