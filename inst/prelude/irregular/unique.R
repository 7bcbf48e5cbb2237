# `wlUnique()`. Items can be any integers, so they mark a hash table, in the list that retries would
# use. Of equal items, the one that finds its place empty goes on.
unique_items <- function() {
  table <- .spare()
  size <- length(table)
  for (k in forAll(seq_len(size))) table[k] <- NA
  for (x in forAll(worklist())) {
    place <- (as.integer64(x) * 1327217885L) %% 2147483647L %% size
    repeat {
      seen <- atomicCAS(table[place + 1L], NA, x)
      if (is.na(seen) || seen == x) break
      place <- if (place + 1L < size) place + 1L else 0L
    }
    if (is.na(seen)) wlPush(x)
  }
}
