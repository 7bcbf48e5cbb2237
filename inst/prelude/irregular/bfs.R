# Direction-optimising breadth-first search (Beamer, Asanovic and Patterson, 2012). While the
# frontier has a large share of the edges, it is quicker to go bottom-up: each unvisited node looks
# for a neighbour in the frontier.

advance <- function(g, hops, level) {
  for (u in forAll(worklist())) {
    for (e in forAll(outEdges(g, u))) {
      v <- edgeDst(g, e)
      if (is.na(hops[v]) && is.na(atomicCAS(hops[v], NA, level))) wlPush(v)
    }
  }
}

look_back <- function(reversed, hops, level) {
  for (v in forAll(graphNodes(reversed))) {
    if (!is.na(hops[v])) next
    is_reached <- FALSE
    for (e in outEdges(reversed, v)) {
      is_reached <- isTRUE(hops[edgeDst(reversed, e)] == level - 1L)
      if (is_reached) break
    }
    if (!is_reached) next
    hops[v] <- level
    wlPush(v)
  }
}

frontier_edges <- function(g) for (u in forAll(worklist())) reduceAndReturn(outDegree(g, u))

breadth_first <- function(g, make, from) {
  reversed <- derived_graph(g, "reversed")
  hops <- filled(make("integer", g$nodeCount), NA_integer_)
  hops[from] <- 0L
  many_edges <- length(g$targets) / 15
  many_nodes <- g$nodeCount / 18
  level <- 1L
  size <- 0
  looks_back <- FALSE
  wlPipe(initial = from, {
    earlier <- size
    size <- as.numeric(length(worklist()))
    looks_back <- if (looks_back) {
      size > earlier || size > many_nodes
    } else {
      size * g$maxDegree > many_edges && invoke(frontier_edges(g), "sum") > many_edges
    }
    if (looks_back) invoke(look_back(reversed, hops, level)) else invoke(advance(g, hops, level))
    level <- level + 1L
  })
  hops[]
}
