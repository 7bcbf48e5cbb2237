# Searching a sorted vector.

findInterval <- function(x, vec, rightmost.closed = FALSE, all.inside = FALSE, left.open = FALSE) {
  if (is.na(x)) return(NA_integer_)
  n <- length(vec)
  if (n == 0L) return(0L)
  # Every lane halves the same number of times. Checking the whole order, as R does, would cost a
  # pass over `vec` in each thread, so only the elements that the search meets are checked.
  found <- 0L
  left <- n
  below <- -Inf
  above <- Inf
  while (left > 0L) {
    half <- left - left %/% 2L
    probe <- vec[found + half]
    if (!isTRUE(probe >= below && probe <= above)) {
      stop("`vec` must be sorted non-decreasingly and not contain NAs.")
    }
    if (if (left.open) probe < x else probe <= x) {
      found <- found + half
      below <- probe
    } else {
      above <- probe
    }
    left <- left - half
  }
  if (found == 0L) {
    if (all.inside || (rightmost.closed && x == above)) found <- 1L
  } else if (found == n) {
    if (all.inside || (rightmost.closed && x == below)) found <- n - 1L
  }
  as.integer(found)
}
