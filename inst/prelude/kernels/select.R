# Radix select on a GPU, for several ranks at once. A value's word is its place among all the
# numbers of its type, as an unsigned integer. Each pass finds the next `width` bits of the words
# that are wanted, from a histogram of the candidates: the values that begin as one of them does.
#
# `prefixes` has the bits that are known so far, in ascending order, and each has 2^width of the
# 8192 bins. Equal prefixes use the bins of the first. `targets` has, for each rank, the offset of
# its prefix and its rank among the values with that prefix; and then the number of candidates.
#
# Once there are fewer candidates than bins, each leaves its word in `witnesses`, at its bin. If all
# the ranks then have a bin to themselves, those are the answers, and no candidates are left.
#
# A block has 512 threads, and a tile has 8 values for each.

has_witnesses <- function(candidates) candidates <= 8192L

select_word <- function(x) as.integer64(as_ordinal(x)) + .bit(bit_width(.bits(x)) - 1L)

from_select_word <- function(word, model) {
  from_ordinal(word - .bit(bit_width(.bits(model)) - 1L), model)
}

# Counts this block's candidates. Once few are left, it copies them to its own part of `spare`, and
# later passes read only those. `kept` is 0 until then, and 1 more than their number afterwards.
count_candidates <- function(values, count, shift, width, prefixes, candidates, spare, kept,
                             counts, witnesses) {
  known <- sharedArray(256L, Int64Type)
  copied <- sharedArray(1L, Int32Type)
  if (threadIdx$x < length(prefixes)) {
    greatest <- .shift_right(as.integer64(-1L), 1L)
    .set(known, threadIdx$x, if (threadIdx$x < count) fetch(prefixes, threadIdx$x) else greatest)
  }
  if (threadIdx$x == 0L) .set(copied, 0L, 0L)
  capacity <- length(spare) %/% gridDim$x
  own_part <- capacity * blockIdx$x
  held <- fetch(kept, blockIdx$x) - 1L
  copies <- held < 0L & candidates <= length(values) %/% 6L
  syncThreads()

  from <- if (held < 0L) values else spare
  start <- .select(held < 0L, 4096L * as.integer64(blockIdx$x), own_part) + threadIdx$x
  end <- .select(held < 0L, length(values), own_part + held)
  while (start < end) {
    own <- for_each_below(8L, function(k) fetch(from, min(start + 512L * k, end - 1L)))
    for_each_below(8L, function(k) {
      word <- select_word(own[[k + 1L]])
      leading <- .shift_right(word, shift)
      prefix <- .shift_right(leading, width)
      slot <- 0L
      half <- .narrow(length(prefixes)) %/% 2L
      while (half > 0L) {
        slot <- slot + .select(fetch(known, slot + half - 1L) < prefix, half, 0L)
        half <- .shift_right(half, 1L)
      }
      if (start + 512L * k < end & fetch(known, slot) == prefix) {
        digit <- bitwAnd(.from_bits(leading, 0L), .shift_left(1L, width) - 1L)
        bin <- .shift_left(slot, width) + digit
        atomicAdd(counts[bin + 1L], 1L)
        if (has_witnesses(candidates)) atomicExch(witnesses[bin + 1L], word)
        if (copies) {
          place <- atomicAdd(copied[1L], 1L)
          if (place < capacity) .set(spare, own_part + place, own[[k + 1L]])
        }
      }
      NULL
    })
    start <- start + 4096L * as.integer64(.select(held < 0L, gridDim$x, 1L))
  }
  syncThreads()
  if (threadIdx$x == 0L && copies && fetch(copied, 0L) <= capacity) {
    .set(kept, blockIdx$x, fetch(copied, 0L) + 1L)
  }
}

# Moves `bins` to `ends`, as the number of candidates up to the end of each.
accumulate_bins <- function(bins, ends) {
  own_bin <- function(k) 512L * k + threadIdx$x
  for_each_below(16L, function(k) .set(ends, own_bin(k), fetch(bins, own_bin(k))))
  for_each_below(16L, function(k) .set(bins, own_bin(k), 0L))
  syncThreads()
  own <- for_each_below(16L, function(k) fetch(ends, 16L * threadIdx$x + k))
  total <- 0L
  for (size in own) total <- total + size
  end <- .narrow(blockCumsum(total)) - total
  for_each_below(16L, function(k) {
    end <<- end + own[[k + 1L]]
    .set(ends, 16L * threadIdx$x + k, end)
  })
  syncThreads()
}

# A thread for each rank finds its bin, whose digit lengthens its prefix.
lengthen_prefixes <- function(ends, ranks, is_first, is_last, width, prefixes, targets, chosen,
                              is_witnessed, witnesses) {
  count <- length(ranks)
  k <- min(threadIdx$x, count - 1L)
  start_of <- function(bin) if (bin > 0L) fetch(ends, bin - 1L) else 0L
  slot <- fetch(targets, 2L * k)
  rank <- if (is_first) fetch(ranks, k) else fetch(targets, 2L * k + 1L)
  rank <- rank + start_of(.shift_left(slot, width))
  bin <- 0L
  for_each_below(13L, function(step) {
    half <- .shift_right(4096L, step)
    bin <<- bin + .select(fetch(ends, bin + half - 1L) <= rank, half, 0L)
  })
  prefix <- .shift_left(fetch(prefixes, slot), width) + (bin - .shift_left(slot, width))
  found <- sharedArray(256L, Int32Type)
  if (threadIdx$x < count) .set(found, k, bin)
  if (syncThreadsAnd(is_witnessed & fetch(ends, bin) - start_of(bin) == 1L)) {
    if (threadIdx$x < count) .set(chosen, k, from_select_word(fetch(witnesses, bin), .na(chosen)))
    if (threadIdx$x == 0L) .set(targets, 2L * count, 0L)
    return()
  }
  lower <- 0L
  equal <- 0L
  for (other in offsets_below(count)) {
    lower <- lower + as.integer(fetch(found, other) < bin)
    equal <- equal + as.integer(fetch(found, other) == bin & other < k)
  }
  is_new <- threadIdx$x < count & equal == 0L
  candidates <- blockSum(.select(is_new, fetch(ends, bin) - start_of(bin), 0L))
  if (threadIdx$x >= count) return()
  .set(prefixes, lower + equal, prefix)
  .set(targets, 2L * k, lower)
  .set(targets, 2L * k + 1L, rank - start_of(bin))
  if (k == 0L) .set(targets, 2L * count, candidates)
  if (is_last) .set(chosen, k, from_select_word(prefix, .na(chosen)))
}

# `unknown` bits of each word are still to be found. The last block to finish readies the next pass.
radix_select_pass <- function(values, ranks, unknown, width, bins, prefixes, targets, tickets,
                              spare, kept, chosen, witnesses) {
  is_first <- unknown == bit_width(.bits(.na(values)))
  candidates <- if (is_first) length(values) else fetch(targets, 2L * length(ranks))
  if (candidates == 0L) return()
  counts <- sharedArray(8192L, Int32Type)
  for_each_below(16L, function(k) .set(counts, 512L * k + threadIdx$x, 0L))
  count_candidates(
    values, length(ranks), unknown - width, width, prefixes, candidates, spare, kept, counts,
    witnesses
  )
  for_each_below(16L, function(k) {
    bin <- 512L * k + threadIdx$x
    if (fetch(counts, bin) > 0L) atomicAdd(bins[bin + 1L], fetch(counts, bin))
    NULL
  })
  syncThreads()
  is_last <- FALSE
  if (threadIdx$x == 0L) {
    threadFence()
    is_last <- atomicAdd(tickets[1L], 1L) == gridDim$x - 1L
    threadFence()
  }
  if (!syncThreadsOr(is_last)) return()
  if (threadIdx$x == 0L) .set(tickets, 0L, 0L)
  accumulate_bins(bins, counts)
  lengthen_prefixes(
    counts, ranks, is_first, unknown == width, width, prefixes, targets, chosen,
    has_witnesses(candidates), witnesses
  )
}
