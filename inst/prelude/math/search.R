# Searching a sorted vector.

check_sorted <- function(in_order) {
  if (!isTRUE(in_order)) stop("`vec` must be sorted non-decreasingly and not contain NAs.")
}

# R checks the order of an input array at the launch. Checking any other array costs a pass in each
# thread, so above this length only the elements that the search reads are checked.
checked_length <- 64L

builtin(
  elementwise, takes_null, compares, orders,
  settings = c("vec", "rightmost.closed", "all.inside", "left.open")
)
findInterval <- function(x, vec, rightmost.closed = FALSE, all.inside = FALSE, left.open = FALSE,
                         checkSorted = TRUE) {
  n <- length(vec)
  if (checkSorted) check_sorted(!.is_unsorted(vec))
  if (checkSorted && n <= checked_length) {
    previous <- -Inf
    for (element in vec) {
      check_sorted(previous <= element)
      previous <- element
    }
  }
  if (is.na(+x)) return(NA_integer_)
  if (n == 0L) return(0L)
  # The trip count is the same in every lane, so the lanes do not diverge.
  found <- 0L
  left <- n
  below <- -Inf
  above <- Inf
  while (left > 0L) {
    half <- left - left %/% 2L
    probe <- vec[found + half]
    if (checkSorted) check_sorted(probe >= below && probe <= above)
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
