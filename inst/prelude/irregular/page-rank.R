# PageRank by sweeps in place, in which a node may already see its neighbours' new ranks. What jumps
# at random is a part of the ranks' present total, so that total need not stay at 1.
#
# `share` is a node's rank for each unit of its edges' weight; or its rank, if they have none.

# Without weights `strength` is NULL.
strength_of <- function(g, strength, u) if (is.null(strength)) outDegree(g, u) else strength[u]

start_ranks <- function(g, strength, share) {
  for (u in forAll(graphNodes(g))) {
    total <- 0
    for (e in outEdges(g, u)) total <- total + edgeWeight(g, e)
    if (!is.null(strength)) strength[u] <- total
    share[u] <- if (total > 0) 1 / total else 1
  }
}

sweep_ranks <- function(g, reversed, strength, share, damping, jump, stride, tolerance, moved,
                        sweep) {
  for (u in forAll(graphNodes(reversed))) {
    received <- 0
    for (e in outEdges(reversed, u)) {
      received <- received + edgeWeight(reversed, e) * share[edgeDst(reversed, e)]
    }
    weight <- strength_of(g, strength, u)
    old <- share[u]
    change <- (jump + damping * received) / (if (weight > 0) weight else 1) - old
    if (moved[1L] != sweep && abs(change) > tolerance * old) moved[1L] <- sweep
    new <- old + stride * change
    share[u] <- new
    reduceAndReturn(if (weight > 0) (1 - damping) * weight * new else new)
  }
}

shares_to_ranks <- function(g, strength, share) {
  for (u in forAll(seq_along(share))) {
    weight <- strength_of(g, strength, u)
    if (weight > 0) share[u] <- share[u] * weight
    reduceAndReturn(share[u])
  }
}

divide <- function(x, by) for (k in forAll(seq_along(x))) x[k] <- x[k] / by

page_rank <- function(g, make, damping) {
  reversed <- derived_graph(g, "reversed")
  n <- g$nodeCount
  strength <- if (!is.null(g$weights)) make("double", n)
  share <- make("double", n)
  moved <- filled(make("integer", 1L), 0L)
  invoke(start_ranks(g, strength, share))
  # The remaining error is at most about the last change divided by `1 - damping`.
  tolerance <- max(2e-8 * (1 - damping), 1e-13)
  jump <- 1 - damping
  sweep <- 0L
  stride <- 1
  # Over-relaxation is sure to help only on an undirected graph whose nodes are mostly taken in
  # order. So it is turned off after the number of sweeps in which it should have converged.
  best_stride <- 2 / (1 + sqrt(1 - damping^2))
  long_sweeps <- if (is_on_cpu(g) && !g$directed) 2 * log(tolerance) / log(best_stride - 1) else 0
  wlPipe(once = TRUE, repeat {
    sweep <- sweep + 1L
    stride <- if (sweep < long_sweeps) best_stride else 1
    jump <- invoke(
      sweep_ranks(g, reversed, strength, share, damping, jump, stride, tolerance, moved, sweep),
      "sum"
    ) / n
    if (moved[1L] != sweep && sweep > 1L) break
  })
  total <- invoke(shares_to_ranks(g, strength, share), "sum")
  invoke(divide(share, total))
  share[]
}
