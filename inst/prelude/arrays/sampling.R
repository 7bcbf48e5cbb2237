# Random vectors.

number_of_draws <- function(n) {
  if (is_single(n)) return(size_of(.at(n, 0L), "n"))
  if (length(n) == 1L) size_of(.at(n, 0L), "n") else length(n)
}

# The bias of one multiplication is below 2^-22 for any `n` that is an integer.
random_offset <- function(n, is_narrow) {
  if (is_narrow) min(.integral(n * .uniform()), n - 1L) else .as_offset(uniform_index(as.double(n)))
}

checked_weights <- function(prob, n, size, replace) {
  .check(length(prob) == n, "`prob` must have ", n, " elements, not ", length(prob), ".")
  weights <- .broadcast(function(weight) {
    .check(is.finite(weight) & weight >= 0, "`prob` must be finite and not negative.")
    as.double(weight)
  }, .shaped(prob))
  usable <- count_where(weights, function(weight) weight > 0)
  .check(usable >= .select(replace, 1L, size), "There are too few positive probabilities.")
  weights
}

weighted_offsets <- function(n, size, replace, prob) {
  weights <- checked_weights(prob, n, size, replace)
  if (replace) {
    ends <- .scan("add", n, function(k) .at(weights, k))
    last <- .fold("max", offsets_below(n), function(k) if (isTRUE(.at(weights, k) > 0)) k)
    return(.draw_each(size, function(k) {
      min(count_not_above(ends, .at(ends, n - 1L) * .uniform()), last)
    }))
  }
  # Efraimidis and Spirakis: the order of exponential clocks is that of successive draws.
  offsets <- stable_order(.draw_each(n, function(k) -.log(.uniform()) / .at(weights, k)))
  .map(size, function(k) as.integer64(.at(offsets, k)))
}

# The first steps of Fisher and Yates's shuffle.
distinct_offsets <- function(n, size, is_narrow) {
  swaps <- .draw_each(size, function(k) k + random_offset(n - k, is_narrow))
  if (!.is_outermost()) return(shuffle_in_turn(swaps, n))
  if (.runs_on("gpu", 400 * size * (size < 2147483647L))) {
    shuffle_at_once(swaps, n, is_narrow)
  } else {
    shuffle_in_turn(swaps, n)
  }
}

# Of a large population, the deck holds only the first `size` cards and those that are swapped with
# them. Each of those has its place by the first step that takes it.
shuffle_in_turn <- function(swaps, n) {
  size <- length(swaps)
  swap <- function(k) .present(.at(swaps, k))
  may_be_sparse <- .is_whole_function() && !is_constant(size == n, TRUE)
  is_sparse <- may_be_sparse && (is_short(swaps) || n > 16L * size & size < 2147483647L)
  first <- if (is_short(swaps)) {
    first_occurrences(swaps)
  } else if (may_be_sparse) {
    hash_table(.select(is_sparse, size, 0L), swap)$first
  }
  count <- .select(is_sparse, 2L * size, n)
  deck <- .shaped(.map(count, function(k) if (is_sparse & k >= size) swap(k - size) else k), count)
  for (k in offsets_below(size)) {
    other <- swap(k)
    if (is_sparse && other >= size) other <- .present(size + .at(first, k))
    drawn <- .at(deck, other)
    deck <- .set(deck, other, .at(deck, k))
    deck <- .set(deck, k, drawn)
  }
  .map(size, function(k) .at(deck, k))
}

# The same cards, found in parallel. A step draws what the latest earlier step with the same target
# put there. That step took its card from its own place, which a still earlier one may have filled.
# These chains have logarithmic lengths. Sorting the steps by target gives their links.
shuffle_at_once <- function(swaps, n, is_narrow) {
  size <- length(swaps)
  fits <- is_constant(is_narrow, TRUE)
  keys <- .broadcast(function(target) if (fits) .narrow(target) else as.double(target), swaps)
  steps <- stable_order(keys, if (fits) n else 0L)
  step <- function(rank) as.integer64(.present(.at(steps, rank)))
  targets <- .map(size, function(rank) .at(keys, step(rank)))
  target <- function(rank) .integral(.present(.at(targets, rank)))
  repeats <- function(rank) rank > 0L && rank < size && target(rank - 1L) == target(rank)
  filled <- .map(size, function(rank) {
    .select(target(rank) < size & !repeats(rank + 1L), target(rank), NA)
  })
  themselves <- .map(size, function(k) .narrow(k))
  fillers <- .scatter(themselves, filled, function(rank) .narrow(step(rank)))
  filler <- function(place) as.integer64(.present(.at(fillers, place)))
  .scatter(.map(size, identity), steps, function(rank) {
    if (!repeats(rank)) return(target(rank))
    place <- step(rank - 1L)
    while (filler(place) != place) place <- filler(place)
    place
  })
}

# `count` is `n` as the user gave it, and `hashes` is NA or the `useHash` that they gave.
random_offsets <- function(n, size, replace, prob, count = n, hashes = NA) {
  .check(n > 0L | size == 0L, "There is nothing to sample from.")
  .check(
    replace | size <= n, "Cannot take a sample larger than the population when `replace` is FALSE."
  )
  if (.draws_from_r()) return(offsets_from_r(count, size, replace, prob, hashes))
  if (!is.null(prob)) {
    return(weighted_offsets(n, size, !surely(size != 1L, "several are drawn") || replace, prob))
  }
  is_narrow <- .speculate(n < 2147483647L, "the population is an integer") || n < 2147483647L
  if (is_constant(size, 1L) || replace) {
    return(.draw_each(size, function(k) random_offset(n, is_narrow)))
  }
  distinct_offsets(n, size, is_narrow)
}

method("sample.int", "array")
array_sample.int <- function(n, size = n, replace = FALSE, prob = NULL, useHash = FALSE) {
  population <- size_of(n, "n")
  hashes <- if (missing(useHash)) NA else useHash
  offsets <- random_offsets(population, size_of(size, "size"), replace, prob, n, hashes)
  is_narrow <- .speculate(population < 2147483647L, "the population is an integer")
  as_position <- function(offset) if (is_narrow) .narrow(.present(offset) + 1L) else offset + 1L
  .broadcast(as_position, offsets)
}

method("sample", "array")
array_sample <- function(x, size, replace = FALSE, prob = NULL) {
  optional <- function() {
    n <- length(x)
    offsets <- random_offsets(n, if (is_sized) size_of(size, "size") else n, replace, prob)
    rearranged(x, length(offsets), function(k) .present(.at(offsets, k)))
  }
  is_sized <- !missing(size)
  if (!is.numeric(x) || .speculate(length(x) != 1L, "there is more than one value")) {
    return(optional())
  }
  .keep_types()
  is_count <- length(x) == 1L && is.finite(.at(x, 0L)) && .at(x, 0L) >= 1
  if (.speculate(is_count, "it is a count") || is_count) {
    return(array_sample.int(.at(x, 0L), if (is_sized) size else .at(x, 0L), replace, prob))
  }
  optional()
}

method("sample", "factor")
factor_sample <- function(x, ...) array_sample(x, ...)
