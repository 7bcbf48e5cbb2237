# Each edge is kept only at its end of lower degree, which makes every list short. A triangle is
# then found once, at its lowest node, by intersecting that node's list with a neighbour's.

# A node's list goes where its edges begin, and stays in order.
keep_upward <- function(g, upward, counts) {
  for (u in forAll(graphNodes(g))) {
    edges <- outEdges(g, u)
    count <- 0L
    last <- 0L
    for (e in outEdges(g, u)) {
      v <- edgeDst(g, e)
      degree <- outDegree(g, v)
      if (v != last && (degree > length(edges) || (degree == length(edges) && v > u))) {
        upward[edges[[1L]] + count] <- v
        count <- count + 1L
      }
      last <- v
    }
    counts[u] <- count
  }
}

list_of <- function(g, counts, u) seq.int(g$offsets[[u]] + 1L, by = 1L, length.out = counts[u])

count_triangles <- function(g, upward, counts) {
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

triangles <- function(g, make) {
  g <- derived_graph(g, "undirected")
  upward <- make("integer", length(g$targets))
  counts <- make("integer", g$nodeCount)
  invoke(keep_upward(g, upward, counts))
  invoke(count_triangles(g, upward, counts), "sum")
}
