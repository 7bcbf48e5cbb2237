# Luby's algorithm, with priorities that are drawn once. A node joins when no neighbour that
# outranks it still could. Each is decided just once, so the order of the threads does not matter.

draw_priorities <- function(priority) {
  for (u in forAll(seq_along(priority))) priority[u] <- as.integer(runif(1) * 2147483647)
}

decide <- function(g, priority, is_in) {
  for (u in forAll(worklist())) {
    joins <- TRUE
    for (e in outEdges(g, u)) {
      v <- edgeDst(g, e)
      if (priority[v] < priority[u] || (priority[v] == priority[u] && v <= u)) next
      joins <- joins & !is_in[v]
      if (isFALSE(joins)) break
    }
    if (is.na(joins)) wlPush(u) else is_in[u] <- joins
  }
}

luby <- function(g, make) {
  g <- derived_graph(g, "undirected")
  priority <- make("integer", g$nodeCount)
  is_in <- filled(make("logical", g$nodeCount), NA)
  invoke(draw_priorities(priority))
  iterate(decide(g, priority, is_in), initial = graphNodes(g))
  is_in[]
}
