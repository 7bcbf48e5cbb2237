# Sums, extremes and scans over a warp or a block. Threads that have returned do not count, and
# each thread that is left gets the same bits.

summable <- function(x) if (is.logical(x) || is.integer(x)) as.integer64(x) else x

comparable <- function(x) if (is.logical(x)) as.integer(x) else x

has_bit <- function(bits, k) bitwAnd(bits, .bit(k)) != 0L

is_full_warp <- function(members) members == .bit(.warp_size()) - 1L

warp_reduce <- function(x, combine) {
  force(x)
  members <- ballot(TRUE)
  if (is_full_warp(members)) {
    x <- combine(x, shuffleXor(x, 16L))
    x <- combine(x, shuffleXor(x, 8L))
    x <- combine(x, shuffleXor(x, 4L))
    x <- combine(x, shuffleXor(x, 2L))
    x <- combine(x, shuffleXor(x, 1L))
    # Two partner lanes combine in opposite orders, which can change the sign of a zero or a NaN's
    # bits. So all lanes take the result of the first.
    return(shuffle(x, 1L))
  }
  total <- x
  started <- FALSE
  for (lane in seq_len(.warp_size())) {
    if (has_bit(members, lane - 1L)) {
      other <- shuffle(x, lane)
      total <- if (started) combine(total, other) else other
      started <- TRUE
    }
  }
  total
}

builtin()
warpSum <- function(x) warp_reduce(summable(x), `+`)

builtin()
warpMin <- function(x) warp_reduce(comparable(x), min)

builtin()
warpMax <- function(x) warp_reduce(comparable(x), max)

warp_index <- function() {
  (threadIdx$x + blockDim$x * (threadIdx$y + blockDim$y * threadIdx$z)) %/% .warp_size() + 1L
}

warp_count <- function() (blockDim$x * blockDim$y * blockDim$z - 1L) %/% .warp_size() + 1L

# Combines, in order, the `partial` of each warp up to `last`; with no such warp gives `otherwise`.
across_warps <- function(partial, combine, last, otherwise) {
  force(partial)
  partials <- sharedArray(warp_count(), .type_of(partial))
  present <- sharedArray(1L, Int64Type)
  members <- ballot(TRUE)
  leads <- bitwAnd(members, .bit(laneIndex() - 1L) - 1L) == 0L
  # A warp whose threads have all returned writes nothing, so the live warps mark themselves.
  if (leads) atomicExch(present[1L], 0L)
  syncThreads()
  if (leads) {
    partials[warp_index()] <- partial
    atomicAdd(present[1L], .bit(warp_index() - 1L))
  }
  syncThreads()
  warps <- present[1L]
  total <- otherwise
  started <- FALSE
  for (warp in seq_len(warp_count())) {
    if (warp <= last && has_bit(warps, warp - 1L)) {
      total <- if (started) combine(total, partials[warp]) else partials[warp]
      started <- TRUE
    }
  }
  syncThreads()
  total
}

block_reduce <- function(x, combine) {
  across_warps(warp_reduce(x, combine), combine, warp_count(), x)
}

builtin()
blockSum <- function(x) block_reduce(summable(x), `+`)

builtin()
blockMin <- function(x) block_reduce(comparable(x), min)

builtin()
blockMax <- function(x) block_reduce(comparable(x), max)

builtin()
blockCumsum <- function(x) {
  x <- summable(x)
  members <- ballot(TRUE)
  own <- laneIndex()
  running <- x
  if (is_full_warp(members)) {
    for (delta in c(1L, 2L, 4L, 8L, 16L)) {
      earlier <- shuffleUp(running, delta)
      if (own > delta) running <- earlier + running
    }
  } else {
    for (lane in seq_len(.warp_size() - 1L)) {
      earlier <- shuffle(x, lane)
      if (lane < own && has_bit(members, lane - 1L)) running <- running + earlier
    }
  }
  across_warps(warpSum(x), `+`, warp_index() - 1L, 0L) + running
}
