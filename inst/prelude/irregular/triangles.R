# Nodes are ranked by degree, and each lists its neighbours of higher rank, which makes every list
# short. A triangle is found once, by intersecting the lists of its two lower nodes.

# A node's list goes where its edges begin, and stays in order. The CPU stores every neighbour,
# which saves it a branch that is hard to predict. A GPU's threads skip the others together.
list_upward <- function(g, upward, counts, stores_all) {
  for (u in forAll(graphNodes(g))) {
    first <- g$offsets[[u]]
    degree <- outDegree(g, u)
    count <- 0L
    last <- 0L
    for (e in outEdges(g, u)) {
      v <- edgeDst(g, e)
      is_kept <- outDegree(g, v) + (v > u) > degree & v != last
      if (stores_all || is_kept) upward[first + count + 1L] <- v
      count <- count + is_kept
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
  for (thread in forAll(seq_len(ncol(marks)))) {
    for_listed <- function(u, visit) {
      force(visit)
      first <- as.integer64(g$offsets[[u]])
      for (k in seq_len(counts[u])) visit(upward[first + k])
    }
    found <- 0
    while ((start <- atomicAdd(taken[1L], 64)) < n) {
      for (u in as.integer(start + 1):min(as.integer(start) + 64L, n)) {
        if (counts[u] < 2L) next
        for_listed(u, function(v) marks[v, thread] <<- as.raw(1L))
        for_listed(u, function(v) {
          for_listed(v, function(w) found <<- found + as.integer(marks[w, thread]))
        })
        for_listed(u, function(v) marks[v, thread] <<- as.raw(0L))
      }
    }
    reduceAndReturn(found)
  }
}

triangles <- function(g, make) {
  g <- derived_graph(g, "undirected")
  upward <- make("integer", length(g$targets))
  counts <- make("integer", g$nodeCount)
  invoke(list_upward(g, upward, counts, is_on_cpu(g)))
  if (!is_on_cpu(g) || g$maxDegree < 16L) return(invoke(merge_lists(g, upward, counts), "sum"))
  # The marks take no more memory than the lists.
  threads <- min(worker_count(), ceiling(4 * length(upward) / g$nodeCount))
  marks <- filled(make("raw", c(g$nodeCount, threads)), as.raw(0L))
  invoke(mark_lists(g, upward, counts, marks, filled(make("double", 1L), 0)), "sum")
}
