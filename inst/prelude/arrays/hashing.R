# Hash tables with open addressing and linear probing. A table's slots hold positions in a vector of
# keys, or 0 where they are empty, so they take the same room for keys of any type.

# Up to this many keys, or searches, a linear search is faster.
few_keys <- 8L

# The cost of a key, in cycles.
hashing_work <- 40

# At most half of the slots are used, and fewer while they all stay in the cache.
empty_slots <- function(n) {
  count <- 2L * n + min(6L * n, 8192L)
  .shaped(.map_matrix(count, 1L, function(k, j) 0L))
}

# Numbers that `match()` takes as the same have the same bits here, if they are of one type.
key_bits <- function(key) {
  if (!is_counted(key)) key <- as.double(key)
  .bits(.select(is.na(key) | key == 0L, 0L, key))
}

# The slot that has the key, or else the empty one where it belongs, and the position in that slot.
# `key_at` takes an offset. The bound on the loop is never reached, but shows that it ends.
probe <- function(slots, key, key_at) {
  count <- length(slots)
  slot <- .shift_right(.hash(key_bits(key)) * count, 31L)
  found <- 0L
  for (step in offsets_below(count)) {
    found <- .present(.at(slots, slot))
    if (found == 0L || is_same_value(key, key_at(.as_offset(found)))) break
    following <- .present(suppressWarnings(slot + 1L))
    slot <- .select(following == count, 0L, following)
  }
  list(slot = .present(slot), position = .present(found))
}

# The slots for `n` keys, and for each key the offset of the first that is the same.
hash_table <- function(n, key_at) {
  force(key_at)
  slots <- empty_slots(n)
  first <- .grow(empty(0L), n)
  for (k in offsets_below(n)) {
    key <- key_at(k)
    found <- probe(slots, key, key_at)
    own <- .select(found$position == 0L, .narrow(k + 1L), found$position)
    slots <- .set(slots, found$slot, own)
    first <- .set(first, k, .narrow(.as_offset(own)))
  }
  list(slots = slots, first = first)
}
