# Boruvka's algorithm: in each round every tree takes the lightest edge that leaves it. Ties go to
# the lower number, so there is one answer, and the edges that are taken make no cycle.

is_lighter <- function(g, e, other) {
  difference <- edgeWeight(g, e) < edgeWeight(g, other)
  difference ||
    (edgeWeight(g, e) == edgeWeight(g, other) && edgeNumber(g, e) < edgeNumber(g, other))
}

# `own` is each node's lightest edge out of its tree, and stays valid until both its ends are in one
# tree. A node that has no such edge never will again, and so leaves the worklist.
offer_edges <- function(g, parent, own, lightest) {
  for (u in forAll(worklist())) {
    root <- parent[u]
    best <- own[u]
    if (best == 0L || parent[edgeDst(g, best)] == root) {
      best <- 0L
      for (e in outEdges(g, u)) {
        if (parent[edgeDst(g, e)] != root && (best == 0L || is_lighter(g, e, best))) best <- e
      }
      if (best == 0L) next
      own[u] <- best
    }
    wlPush(u)
    rival <- lightest[root]
    while (rival == 0L || is_lighter(g, best, rival)) {
      seen <- atomicCAS(lightest[root], rival, best)
      if (seen == rival) break
      rival <- seen
    }
  }
}

join_trees <- function(g, parent, lightest, is_taken) {
  for (root in forAll(graphNodes(g))) {
    e <- lightest[root]
    if (e == 0L) next
    lightest[root] <- 0L
    hook(parent, root, edgeDst(g, e))
    is_taken[edgeNumber(g, e)] <- TRUE
  }
}

boruvka <- function(g, make) {
  g <- derived_graph(g, "undirected")
  parent <- make("integer", g$nodeCount)
  own <- filled(make("integer", g$nodeCount), 0L)
  lightest <- filled(make("integer", g$nodeCount), 0L)
  is_taken <- filled(make("logical", g$edgeCount), FALSE)
  invoke(plant(parent))
  wlPipe(initial = graphNodes(g), {
    invoke(offer_edges(g, parent, own, lightest))
    invoke(join_trees(g, parent, lightest, is_taken))
    invoke(flatten(parent))
  })
  which(is_taken[])
}
