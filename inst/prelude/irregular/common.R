# The algorithms take a graph from `asDeviceGraph()`, and `make(type, size)`, which gives them a
# gpuArray on its device that is not filled.

fill <- function(x, value) for (k in forAll(seq_along(x))) x[k] <- value

filled <- function(x, value) {
  invoke(fill(x, value))
  x
}

is_on_cpu <- function(g) array_device(g$offsets) == "cpu"

# Sets of nodes, as trees in which each node's parent is no greater than it is.

plant <- function(parent) for (u in forAll(seq_along(parent))) parent[u] <- u

# Hooks the greater of the two nodes' roots under the lesser.
hook <- function(parent, u, v) {
  a <- parent[u]
  b <- parent[v]
  while (a != b) {
    high <- max(a, b)
    low <- min(a, b)
    above <- parent[high]
    if (above == high && atomicCAS(parent[high], high, low) == high) break
    a <- parent[parent[high]]
    b <- parent[low]
  }
}

# Pointer jumping, until each node's parent is its root.
flatten <- function(parent) {
  for (u in forAll(seq_along(parent))) {
    above <- parent[u]
    while (parent[above] != above) {
      above <- parent[above]
      parent[u] <- above
    }
  }
}
