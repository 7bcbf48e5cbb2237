# Sorting on a GPU. An output that is not wanted is empty.

# For a few values: each thread counts those that go before its own.
sort_by_counting <- function(values, sorted, offsets) {
  i <- globalIndex()
  if (i > length(values)) return()
  own <- values[i]
  place <- 1L
  for (j in seq_along(values)) {
    if (values[j] < own || (values[j] == own && j < i)) place <- place + 1L
  }
  if (length(sorted) > 0L) sorted[place] <- own
  if (length(offsets) > 0L) offsets[place] <- i - 1L
}

gather_ranks <- function(sorted, ranks, chosen) {
  k <- globalIndex()
  if (k <= length(ranks)) chosen[k] <- sorted[ranks[k] + 1L]
}

# The rest is one pass of a radix sort, on the `byte`th of each value's `size` bytes, from the
# lowest. A block has a thread for each of the 256 digits, and takes a tile of 256 *
# `iterations` values. `counts` has a row for each tile and a column for each digit.

# The digit, from 1 to 256. Read as an integer, the bits of -0 are NA, and no other value's are.
radix_digit <- function(words, bytes, i, byte, size, is_real) {
  word <- words[i]
  digit <- if (is.na(word)) 0L else as.integer(bytes[(i - 1L) * size + byte])
  if (is_real != 0L && isTRUE(word < 0L)) return(256L - digit)
  1L + if (byte == size) bitwXor(digit, 128L) else digit
}

# Each warp takes an eighth of the tile, and 32 consecutive values in each iteration.
radix_position <- function(iteration, iterations) {
  warp <- as.integer64(blockIdx$x) * 8L + threadIdx$x %/% 32L
  (warp * iterations + iteration - 1L) * 32L + laneIndex()
}

radix_count <- function(words, bytes, byte, size, is_real, iterations, counts) {
  own <- threadIdx$x + 1L
  found <- sharedArray(256L, Int32Type)
  found[own] <- 0L
  syncThreads()
  for (iteration in seq_len(iterations)) {
    i <- radix_position(iteration, iterations)
    if (i <= length(words)) atomicAdd(found[radix_digit(words, bytes, i, byte, size, is_real)], 1L)
  }
  syncThreads()
  counts[as.integer64(threadIdx$x) * gridDim$x + blockIdx$x + 1L] <- found[own]
}

# A block for each digit turns its counts into those of all earlier tiles.
radix_scan <- function(tiles, counts, totals) {
  total <- as.integer64(0L)
  for (step in seq_len((tiles - 1L) %/% blockDim$x + 1L)) {
    tile <- (step - 1L) * blockDim$x + threadIdx$x + 1L
    at <- blockIdx$x * tiles + tile
    count <- if (tile <= tiles) counts[at] else 0L
    before <- total + blockCumsum(count) - count
    if (tile <= tiles) counts[at] <- before
    total <- total + blockSum(count)
  }
  if (threadIdx$x == 0L) totals[blockIdx$x + 1L] <- total
}

# The population count of a ballot.
count_lanes <- function(lanes) {
  count <- function(x) {
    x <- x - bitwAnd(bitwShiftR(x, 1L), 0x5555L)
    x <- bitwAnd(x, 0x3333L) + bitwAnd(bitwShiftR(x, 2L), 0x3333L)
    x <- bitwAnd(x + bitwShiftR(x, 4L), 0x0f0fL)
    bitwAnd(x + bitwShiftR(x, 8L), 0x1fL)
  }
  count(as.integer(bitwAnd(lanes, 0xffffL))) + count(as.integer(lanes %/% 0x10000L))
}

# Without `offsets`, a value's offset is its place in the input.
radix_scatter <- function(words, bytes, byte, size, is_real, iterations, counts, totals, offsets,
                          new_words, new_offsets) {
  own <- threadIdx$x + 1L
  warp <- threadIdx$x %/% 32L + 1L
  starts <- sharedArray(256L, Int64Type)
  placed <- sharedArray(c(256L, 8L), Int32Type)
  for (w in 1:8) placed[own, w] <- 0L
  starts[own] <- blockCumsum(totals[own]) - totals[own] +
    counts[as.integer64(threadIdx$x) * gridDim$x + blockIdx$x + 1L]
  syncThreads()
  for (iteration in seq_len(iterations)) {
    i <- radix_position(iteration, iterations)
    if (i > length(words)) break
    atomicAdd(placed[radix_digit(words, bytes, i, byte, size, is_real), warp], 1L)
  }
  syncThreads()
  before <- 0L
  for (w in 1:8) {
    count <- placed[own, w]
    placed[own, w] <- before
    before <- before + count
  }
  syncThreads()

  earlier_lanes <- bitwShiftR(0x7fffffffL, 32L - laneIndex())
  for (iteration in seq_len(iterations)) {
    i <- radix_position(iteration, iterations)
    is_inside <- i <= length(words)
    digit <- if (is_inside) radix_digit(words, bytes, i, byte, size, is_real) else 1L
    # The lanes with the same digit keep their order, which makes the pass stable.
    peers <- ballot(is_inside)
    for (bit in 0:7) {
      is_set <- bitwAnd(bitwShiftR(digit, bit), 1L) == 1L
      votes <- ballot(is_set)
      peers <- bitwAnd(peers, if (is_set) votes else bitwNot(votes))
    }
    earlier_peers <- bitwAnd(peers, earlier_lanes)
    before <- placed[digit, warp]
    syncWarp()
    if (is_inside) {
      if (earlier_peers == 0L) placed[digit, warp] <- before + count_lanes(peers)
      place <- starts[digit] + before + count_lanes(earlier_peers) + 1L
      if (length(new_words) > 0L) new_words[place] <- words[i]
      if (length(new_offsets) > 0L) {
        new_offsets[place] <- if (length(offsets) > 0L) offsets[i] else as.integer(i - 1L)
      }
    }
    syncWarp()
  }
}
