# Weak components by hooking and pointer jumping. As in Afforest (Sutton, Ben-Nun and Barak, 2018),
# two edges of each node mostly make the largest component, whose nodes then need not look further.

hook_one <- function(g, parent, k) {
  for (u in forAll(graphNodes(g))) {
    edges <- outEdges(g, u)
    if (k <= length(edges)) hook(parent, u, edgeDst(g, edges[[k]]))
  }
}

hook_rest <- function(g, parent, skipped) {
  for (u in forAll(graphNodes(g))) {
    if (parent[u] == skipped || outDegree(g, u) <= 2L) next
    for (e in forAll(outEdges(g, u))) hook(parent, u, edgeDst(g, e))
  }
}

# A root is the first node of its component, so its number is the count of roots up to it. These
# two go through the nodes in stretches.

stretch_of <- function(k, size, parent) ((k - 1L) * size + 1L):min(k * size, length(parent))

count_roots <- function(parent, size, counts) {
  for (k in forAll(seq_along(counts))) {
    roots <- 0L
    for (u in stretch_of(k, size, parent)) roots <- roots + (parent[u] == u)
    counts[k] <- roots
  }
}

number_roots <- function(parent, size, earlier) {
  for (k in forAll(seq_along(earlier))) {
    roots <- earlier[k]
    for (u in stretch_of(k, size, parent)) {
      if (parent[u] != u) next
      roots <- roots + 1L
      parent[u] <- -roots
    }
  }
  # A root may be seen before or after its sign changes.
  for (u in forAll(seq_along(parent))) {
    root <- parent[u]
    parent[u] <- abs(if (root < 0L) root else parent[root])
  }
}

components <- function(g, make) {
  parent <- make("integer", g$nodeCount)
  invoke(plant(parent))
  for (k in 1:2) {
    invoke(hook_one(g, parent, k))
    invoke(flatten(parent))
  }
  # A directed edge is known only to its source.
  roots <- parent[as.integer(seq(1L, g$nodeCount, length.out = 255L))]
  skipped <- if (g$directed) 0L else roots[which.max(tabulate(match(roots, roots)))]
  invoke(hook_rest(g, parent, skipped))
  invoke(flatten(parent))

  size <- 1024L
  counts <- make("integer", ceiling(g$nodeCount / size))
  invoke(count_roots(parent, size, counts))
  earlier <- cumsum(counts[]) - counts[]
  invoke(number_roots(parent, size, earlier))
  parent[]
}
