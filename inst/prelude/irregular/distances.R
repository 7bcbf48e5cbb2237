# Near-far shortest paths (Davidson, Baxter, Garland and Owens, 2014). Nodes within `limit` are
# relaxed until none improves. The others wait in the worklist, where each is at most once.

relax <- function(g, dist, settled, limit) {
  for (u in forAll(worklist())) {
    here <- dist[u]
    if (here <= settled) next
    if (here > limit) {
      wlPush(u)
      reduceAndReturn(here)
    }
    for (e in forAll(outEdges(g, u))) {
      v <- edgeDst(g, e)
      there <- here + edgeWeight(g, e)
      if (there >= dist[v]) next
      before <- atomicMin(dist[v], there)
      if (there >= before) next
      if (there <= limit) {
        respawn(v)
      } else {
        if (before == Inf) wlPush(v)
        reduceAndReturn(there)
      }
    }
  }
}

near_far <- function(g, make, from) {
  dist <- filled(make("double", g$nodeCount), Inf)
  dist[from] <- 0
  degree <- max(1, length(g$targets) / g$nodeCount)
  width <- 4 * g$weightSummary[["mean"]] / degree
  settled <- -1
  limit <- width
  wlPipe(initial = from, {
    nearest <- invoke(relax(g, dist, settled, limit), "min")
    settled <- limit
    limit <- max(nearest, limit) + width
  })
  dist[]
}
