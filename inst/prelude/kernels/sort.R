# Sorting on a GPU. An output that is not wanted is empty.

# An integer in the order of the numbers, which is 0 for both zeros. Negating the magnitude, rather
# than inverting it, leaves the low bytes of whole numbers constant whatever their signs.
radix_key <- function(x) {
  bits <- .bits(x)
  if (is.integer(x)) bits else .select(bits < 0L, sign_bit(bits) - bits, bits)
}

# For a few values: a warp for each counts those that go before it.
sort_by_counting <- function(values, sorted, offsets, ranks, chosen) {
  i <- (globalIndex() - 1L) %/% 32L
  if (i >= length(values)) return()
  lane <- laneIndex() - 1L
  own <- fetch(values, i)
  place <- 0L
  for (step in offsets_below((length(values) + 31L) %/% 32L)) {
    j <- 32L * step + lane
    other <- radix_key(fetch(values, min(j, length(values) - 1L)))
    precedes <- other < radix_key(own) | (other == radix_key(own) & j < i)
    place <- place + as.integer(precedes & j < length(values))
  }
  place <- warpSum(place)
  if (lane == 0L && length(sorted) > 0L) .set(sorted, place, own)
  if (lane == 0L && length(offsets) > 0L) .set(offsets, place, .narrow(i))
  while (lane < length(ranks)) {
    if (fetch(ranks, lane) == place) .set(chosen, lane, own)
    lane <- lane + 32L
  }
}

gather_ranks <- function(sorted, ranks, chosen) {
  k <- globalIndex() - 1L
  if (k < length(ranks)) .set(chosen, k, fetch(sorted, fetch(ranks, k)))
}

# The rest is Onesweep (Adinets and Merrill, 2022), a radix sort that reads its keys once for the
# histograms of all their bytes, and then once in the pass for each byte. Passes count from 1, at
# the lowest byte. A block has a thread for each of the 256 digits, and a tile has 16 values for
# each thread.

radix_digit <- function(x, pass) {
  key <- radix_key(x)
  shift <- 8L * (pass - 1L)
  flip <- .select(shift == bit_width(key) - 8L, 128L, 0L)
  bitwAnd(bitwXor(.from_bits(.shift_right(key, shift), 0L), flip), 255L)
}

# Adds each pass's histogram to a column of `totals`, and notes whether its digit `varies`. It also
# clears the passes' `statuses`.
radix_histograms <- function(values, passes, totals, varies, statuses) {
  digit <- threadIdx$x
  n <- length(values)
  first <- fetch(values, 0L)
  bytes <- bit_width(.bits(first)) %/% 8L
  counts <- sharedArray(256L * bytes, Int32Type)
  for_each_below(bytes, function(byte) .set(counts, 256L * byte + digit, 0L))
  syncThreads()
  tile <- as.integer64(blockIdx$x)
  while (4096L * tile < n) {
    .set(statuses, 256L * tile + digit, 0L)
    for (half in 0:1) {
      start <- 4096L * tile + 2048L * half + threadIdx$x
      own <- for_each_below(8L, function(k) fetch(values, min(start + 256L * k, n - 1L)))
      for_each_below(8L, function(k) {
        if (start + 256L * k < n) {
          for_each_below(bytes, function(byte) {
            bin <- 256L * byte + radix_digit(own[[k + 1L]], byte + 1L)
            if (byte < passes) atomicAdd(counts[bin + 1L], 1L)
            NULL
          })
        }
        NULL
      })
    }
    tile <- tile + gridDim$x
  }
  syncThreads()
  for (pass in seq_len(passes)) {
    bin <- 256L * (pass - 1L) + digit
    count <- fetch(counts, bin)
    if (count > 0L) {
      atomicAdd(totals[bin + 1L], count)
      if (digit != radix_digit(first, pass)) atomicExch(varies[pass], 1L)
    }
  }
}

# A bit for each lane of the warp that has the same digit.
lanes_with_digit <- function(digit) {
  peers <- -1L
  for_each_below(8L, function(bit) {
    is_set <- bitwAnd(digit, .shift_left(1L, bit)) != 0L
    peers <<- bitwAnd(peers, bitwXor(.from_bits(ballot(is_set), 0L), .select(is_set, 0L, -1L)))
  })
  peers
}

# Decoupled look-back (Merrill and Garland, 2016). A status holds a count times 32, plus a tag that
# says what it counts: twice the pass for the tile's own values with that digit, and one more for
# those of all tiles up to it. So one table serves all the passes, and as a status is one word, its
# readers need no fence.
publish_status <- function(statuses, tile, pass, count, is_inclusive) {
  status <- 32L * as.integer64(count) + 2L * pass + as.integer(is_inclusive)
  atomicExch(statuses[256L * tile + threadIdx$x + 1L], status)
}

# How many values of earlier tiles have this thread's digit. Those tiles were taken by blocks that
# had started, so the wait ends. Several statuses are read at once, to overlap their latencies.
count_earlier <- function(statuses, tile, pass) {
  total <- as.integer64(0L)
  left <- tile
  while (left > 0L) {
    seen <- .unroll(4L, function(k) {
      .atomic_read(statuses[256L * max(left - k, 0L) + threadIdx$x + 1L])
    })
    goes_on <- TRUE
    for (status in seen) {
      tag <- bitwAnd(status, 31L)
      is_ready <- goes_on & tag >= 2L * pass
      goes_on <- is_ready & tag == 2L * pass
      total <- total + .select(is_ready, .shift_right(status, 5L), 0L)
      left <- .select(goes_on, left - 1L, .select(is_ready, 0L, left))
    }
  }
  total
}

# Each value's place in its tile, once that is in order of digit, and how far each digit's values
# then are from their places in the output, in `moves`. A warp's values are consecutive, and it
# ranks 32 at a time, so equal digits keep their order.
places_in_tile <- function(digits, tile, pass, totals, statuses, moves) {
  digit <- threadIdx$x
  own_row <- 256L * (threadIdx$x %/% 32L)
  earlier_lanes <- .shift_left(1L, laneIndex() - 1L) - 1L
  counts <- sharedArray(8L * 256L, Int32Type)
  for_each_below(8L, function(k) .set(counts, own_row + 32L * k + laneIndex() - 1L, 0L))
  in_warp <- .unroll(16L, function(k) {
    peers <- lanes_with_digit(digits[[k]])
    syncWarp()
    rank <- fetch(counts, own_row + digits[[k]]) + .count_bits(bitwAnd(peers, earlier_lanes))
    syncWarp()
    is_last <- .shift_right(peers, laneIndex() - 1L) == 1L
    if (is_last) .set(counts, own_row + digits[[k]], rank + 1L)
    rank
  })
  syncThreads()

  by_warp <- for_each_below(8L, function(warp) fetch(counts, 256L * warp + digit))
  count <- 0L
  for (part in by_warp) count <- count + part
  publish_status(statuses, tile, pass, count, tile == 0L)
  # One scan serves the tile's histogram, in the low 13 bits, and that of all the values.
  both <- 8192L * fetch(totals, 256L * (pass - 1L) + digit) + count
  both <- blockCumsum(both) - both
  start <- .narrow(bitwAnd(both, 8191L))
  place <- start
  for_each_below(8L, function(warp) {
    .set(counts, 256L * warp + digit, place)
    place <<- place + by_warp[[warp + 1L]]
  })
  earlier <- count_earlier(statuses, tile, pass)
  publish_status(statuses, tile, pass, earlier + count, TRUE)
  .set(moves, digit, .shift_right(both, 13L) + earlier - start)
  syncThreads()
  .unroll(16L, function(k) fetch(counts, own_row + digits[[k]]) + in_warp[[k]])
}

# A pass whose digit is constant does nothing, unless it is the only one left to write the result.
# The others write to an array and its spare in turn, so that the last writes to the array. Without
# `offsets` the result is `sorted`. With them, the last pass leaves that unwritten.
radix_pass <- function(values, pass, totals, varies, tickets, statuses, sorted, spare,
                       offsets = NULL, spare_offsets = NULL) {
  lane <- laneIndex() - 1L
  runs <- max(.narrow(ballot(lane < 8L & fetch(varies, bitwAnd(lane, 7L)) != 0L)), 1L)
  if (bitwAnd(.shift_right(runs, pass - 1L), 1L) == 0L) return()
  is_first <- bitwAnd(runs, .shift_left(1L, pass - 1L) - 1L) == 0L
  passes_left <- .count_bits(.shift_right(runs, pass))
  is_to_spare <- bitwAnd(passes_left, 1L) == 1L

  # Blocks may start in any order, so each takes the next tile when it does.
  ticket <- sharedArray(1L, Int64Type)
  if (threadIdx$x == 0L) .set(ticket, 0L, atomicAdd(tickets[pass], 1L))
  syncThreads()
  tile <- fetch(ticket, 0L)
  size <- .narrow(min(length(values) - 4096L * tile, 4096L))
  read_at <- function(k) 512L * (threadIdx$x %/% 32L) + 32L * (k - 1L) + lane
  read_tile <- function(x) {
    force(x)
    .unroll(16L, function(k) {
      if (read_at(k) < size) fetch(x, 4096L * tile + read_at(k)) else .from_bits(0L, .na(x))
    })
  }
  own <- read_tile(if (is_first) values else if (is_to_spare) sorted else spare)
  # What pads the last tile sorts after its values, and no later tile reads its counts.
  digits <- .unroll(16L, function(k) .select(read_at(k) < size, radix_digit(own[[k]], pass), 255L))
  moves <- sharedArray(256L, Int64Type)
  places <- places_in_tile(digits, tile, pass, totals, statuses, moves)

  # By way of shared memory, neighbouring threads come to write neighbouring elements.
  staged <- sharedArray(4096L, .type_of(own[[1L]]))
  write_at <- function(k) 256L * (k - 1L) + threadIdx$x
  .unroll(16L, function(k) .set(staged, places[[k]], own[[k]]))
  syncThreads()
  to <- if (is_to_spare) spare else sorted
  targets <- .unroll(16L, function(k) {
    value <- fetch(staged, write_at(k))
    target <- fetch(moves, radix_digit(value, pass)) + write_at(k)
    if (write_at(k) < size & (is.null(offsets) | passes_left > 0L)) .set(to, target, value)
    .narrow(target)
  })
  if (is.null(offsets)) return()

  from <- if (is_to_spare) offsets else spare_offsets
  own_offsets <- .unroll(16L, function(k) {
    at <- 4096L * tile + read_at(k)
    if (!is_first & read_at(k) < size) fetch(from, at) else .narrow(at)
  })
  syncThreads()
  .unroll(16L, function(k) .set(staged, places[[k]], .from_bits(own_offsets[[k]], own[[1L]])))
  syncThreads()
  to_offsets <- if (is_to_spare) spare_offsets else offsets
  .unroll(16L, function(k) {
    offset <- .narrow(.bits(fetch(staged, write_at(k))))
    if (write_at(k) < size) .set(to_offsets, targets[[k]], offset)
    NULL
  })
}

radix_sort_pass <- function(values, pass, totals, varies, tickets, statuses, sorted, spare) {
  radix_pass(values, pass, totals, varies, tickets, statuses, sorted, spare)
}
