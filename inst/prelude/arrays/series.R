# Running totals, differences and filters.

running <- function(operator, x) {
  totals <- .scan(operator, length(x), function(k) .real(.at(x, k)))
  .labelled(as_precise_as(totals, x), names(x))
}

# From the first element that is NA, or does not fit, all are.
running_integers <- function(operator, x) {
  n <- length(x)
  is_wide <- .is_wide(x)
  totals <- .scan(operator, n, function(k) as.integer64(.at(x, k)))
  overflows <- function(k) abs(.present(.at(totals, k))) > if (is_wide) 4e18 else 2147483647L
  as_given <- function(k) if (is_wide) .present(.at(totals, k)) else .narrow(.at(totals, k))
  if (.is_whole() && .hopes("the running totals are integers")) {
    return(.labelled(.map(n, function(k) {
      .rely_on(!is.na(.at(x, k)) & !overflows(k), "the running totals are integers")
      as_given(k)
    }), names(x)))
  }
  absent <- .scan("max", n, function(k) is.na(.at(x, k)))
  lost <- .scan("max", n, function(k) .at(absent, k) == 0L & overflows(k))
  .labelled(.map(n, function(k) {
    .warn(.at(lost, k) > 0L, "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'")
    .select(.at(absent, k) > 0L | .at(lost, k) > 0L, NA, as_given(k))
  }), names(x))
}

cumsum <- function(x) {
  x <- numbers(x)
  if (is_counted(x)) running_integers("add", x) else running("sum", x)
}

cumprod <- function(x) running("product", numbers(x))

cummax <- function(x) if (is_counted(numbers(x))) running_integers("max", x) else running("max", x)

cummin <- function(x) if (is_counted(numbers(x))) running_integers("min", x) else running("min", x)

diff <- function(x, lag = 1L, differences = 1L) {
  x <- numbers(x)
  .check(lag >= 1 & differences >= 1, "`lag` and `differences` must be at least 1.")
  lag <- .as_offset(lag) + 1L
  step <- function(x) {
    n <- max(rows_of(x) - lag, 0L)
    if (.rank(x) < 2L) return(x[seq_len(n) + lag] - .shaped(x[seq_len(n)]))
    x[seq_len(n) + lag, , drop = FALSE] - unname(x[seq_len(n), , drop = FALSE])
  }
  x <- step(x)
  if (!is_constant(differences, 1L)) for (round in seq_len(differences - 1L)) x <- step(x)
  x
}

embed <- function(x, dimension = 1L) {
  width <- size_of(dimension, "dimension")
  if (.rank(x) > 1L) .refuse("`embed()` takes only a vector here.")
  .check(width >= 1L & width <= length(x), "The embedding dimension is wrong.")
  .map_matrix(length(x) - width + 1L, width, function(i, j) .at(x, i + width - 1L - j))
}
