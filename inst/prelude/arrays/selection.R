# Order statistics. Host code calls a library routine. Inside a parallel loop, a CPU partitions the
# keys in place, and a GPU filters them, which its threads can do together.

# The values at these offsets of the sorted keys, which are not empty and have no NA. Each offset in
# the second half is equal to its partner in the first, or 1 more.
order_statistics <- function(keys, offsets) {
  count <- length(offsets)
  by_library <- function() .library("select", count, array = keys, length(keys), array = offsets)
  if (.is_outermost()) {
    if (!.is_in_loop() || is_short(keys)) return(by_library())
    # The loop may yet prove to be parallel.
    return(if (.runs_on("gpu_task")) select_by_filtering(keys, offsets) else by_library())
  }
  if (is_short(keys)) return(select_by_partitioning(keys, offsets))
  if (.runs_on("gpu", 30 * length(keys))) {
    chosen <- by_library()
    .map(count, function(k) .at(chosen, k))
  } else if (.runs_on("gpu_task")) {
    select_by_filtering(keys, offsets)
  } else {
    select_by_partitioning(keys, offsets)
  }
}

select_by_partitioning <- function(keys, offsets) {
  found <- .map(length(offsets), function(k) .na(keys))
  keys <- .shaped(keys, length(keys))
  for (k in offsets_below(length(offsets))) {
    keys <- partition_at(keys, .present(.at(offsets, k)))
    found <- .set(found, k, .at(keys, .present(.at(offsets, k))))
  }
  found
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

# Floyd and Rivest's selection, for each pair of offsets. The first round is apart from the loop so
# that the keys are not copied.
select_by_filtering <- function(keys, offsets) {
  pairs <- length(offsets) %/% 2L
  found <- .map(length(offsets), function(k) .na(keys))
  for (k in offsets_below(pairs)) {
    wanted <- c(.present(.at(offsets, k)), .present(.at(offsets, pairs + k)))
    unknown <- c(.na(keys), .na(keys))
    search <- narrow_search(list(candidates = keys, wanted = wanted, values = unknown))
    while (any(is_candidate(search$wanted, search$candidates))) search <- narrow_search(search)
    found <- .set(.set(found, k, search$values[[1L]]), pairs + k, search$values[[2L]])
  }
  found
}

is_candidate <- function(offset, candidates) offset >= 0L & offset < length(candidates)

# Keeps the candidates that are strictly between two pivots, so ties cannot stall it. A `wanted`
# offset that falls outside those is that of a pivot, which becomes its value.
narrow_search <- function(search) {
  candidates <- search$candidates
  first <- max(search$wanted[[1L]], 0L)
  last <- min(search$wanted[[2L]], length(candidates) - 1L)
  pivots <- pivots_around(candidates, first, last)
  low <- pivots[[1L]]
  high <- pivots[[2L]]
  with_candidates <- function(kept, passed) {
    values <- .broadcast(function(offset, value) {
      .select(is_candidate(offset, candidates), .select(offset < passed, low, high), value)
    }, search$wanted, search$values)
    list(candidates = kept, wanted = search$wanted - passed, values = values)
  }
  if (length(candidates) <= 32L) return(with_candidates(.map(0L, function(k) low), first + 1L))
  how_many <- function(test) .fold("add", candidates, function(v) as.integer64(isTRUE(test(v))))
  extreme <- if (is_counted(candidates)) 2147483647L else .like(Inf, low)
  for (attempt in 1:2) {
    between <- .filter(candidates, function(v) low < v & v < high, function(k, v) v)
    passed <- how_many(function(v) v <= low)
    are_too_high <- first < how_many(function(v) v < low)
    are_too_low <- last >= how_many(function(v) v <= high)
    if (!are_too_high && !are_too_low) break
    pivots <- c(.select(are_too_high, -extreme, high), .select(are_too_high, low, extreme))
    low <- pivots[[1L]]
    high <- pivots[[2L]]
  }
  with_candidates(between, passed)
}

# Two values of an evenly spaced sample, which enclose the offsets `first` and `last` of the sorted
# candidates about 19 times in 20. If the sample has all the candidates, they are at those offsets.
pivots_around <- function(candidates, first, last) {
  n <- length(candidates)
  spacing <- .present((n - 1L) %/% max(min(n %/% 8L, 128L), 32L)) + 1L
  size <- min(.present(n %/% spacing), 128L)
  drawn <- function(k) .present(.at(candidates, k * spacing + .shift_right(spacing, 1L)))
  ranks <- .map(size, function(k) {
    own <- drawn(k)
    .fold("add", offsets_below(size), function(j) as.integer(isTRUE(drawn(j) < own)))
  })
  pivot <- function(offset, side) {
    share <- (offset + 0.5) / n
    margin <- 2 * sqrt(size * share * (1 - share) * (1 - size / n))
    rank <- .narrow(.integral(max(size * share + side * (margin + 0.25), 0)))
    # The sample's greatest rank up to that, with its offset in the low bits.
    greatest <- .fold("max", offsets_below(size), function(k) {
      own <- .present(.at(ranks, k))
      if (own <= rank) .present(bitwOr(.shift_left(own, 7L), .narrow(k)))
    })
    drawn(as.integer64(.present(bitwAnd(greatest, 127L))))
  }
  c(pivot(first, -1), pivot(last, 1))
}
