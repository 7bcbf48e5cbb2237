# Nodes are ranked by degree, and each lists its neighbours of higher rank, which makes every list
# short. A triangle is found once, by intersecting the lists of its two lower nodes.

outranks <- function(g, v, u) {
  difference <- outDegree(g, v) - outDegree(g, u)
  difference > 0L | (difference == 0L & v > u)
}

# A node's list goes where its edges begin, and stays in order.
list_upward <- function(g, upward, counts) {
  for (u in forAll(graphNodes(g))) {
    first <- g$offsets[[u]]
    count <- 0L
    last <- 0L
    for (e in outEdges(g, u)) {
      v <- edgeDst(g, e)
      upward[first + count + 1L] <- v
      count <- count + (v != last & outranks(g, v, u))
      last <- v
    }
    counts[u] <- count
  }
}

# Goes along the two lists together.
merge_lists <- function(g, upward, counts) {
  for (u in forAll(graphNodes(g))) {
    if (counts[u] < 2L) next
    first <- g$offsets[[u]]
    end <- first + counts[u]
    for (k in forAll(seq_len(counts[u]))) {
      v <- upward[first + k]
      i <- first
      j <- g$offsets[[v]]
      other_end <- j + counts[v]
      common <- 0L
      while (i < end && j < other_end) {
        a <- upward[i + 1L]
        b <- upward[j + 1L]
        common <- common + (a == b)
        i <- i + (a <= b)
        j <- j + (b <= a)
      }
      reduceAndReturn(common)
    }
  }
}

# For long lists and few threads: each thread has a mark for every node, sets those of one list,
# and looks up the others. The threads take stretches of nodes as they come free.
mark_lists <- function(g, upward, counts, marks, taken) {
  n <- length(counts)
  for (thread in forAll(seq_len(length(marks) %/% n))) {
    own <- (thread - 1L) * n
    mark <- function(v, value) {
      first <- g$offsets[[v]]
      for (k in seq_len(counts[v])) marks[own + upward[first + k]] <<- value
    }
    found <- 0
    while ((start <- atomicAdd(taken[1L], 64)) < n) {
      for (v in as.integer(start + 1):min(as.integer(start) + 64L, n)) {
        if (counts[v] == 0L) next
        mark(v, as.raw(1L))
        last <- 0L
        for (e in outEdges(g, v)) {
          u <- edgeDst(g, e)
          if (u != last && outranks(g, v, u)) {
            first <- as.integer64(g$offsets[[u]])
            for (k in seq_len(counts[u])) found <- found + as.integer(marks[own + upward[first + k]])
          }
          last <- u
        }
        mark(v, as.raw(0L))
      }
    }
    reduceAndReturn(found)
  }
}

triangles <- function(g, make) {
  g <- derived_graph(g, "undirected")
  upward <- make("integer", length(g$targets))
  counts <- make("integer", g$nodeCount)
  invoke(list_upward(g, upward, counts))
  if (!is_on_cpu(g) || g$maxDegree < 16L) return(invoke(merge_lists(g, upward, counts), "sum"))
  # The marks take no more room than the lists.
  threads <- min(worker_count(), ceiling(4 * length(upward) / g$nodeCount))
  marks <- filled(make("raw", threads * g$nodeCount), as.raw(0L))
  invoke(mark_lists(g, upward, counts, marks, filled(make("double", 1L), 0)), "sum")
}
