# Hubs for a block and for a warp to share, small and isolated nodes, loops and parallel edges.
ragged_edges <- function(nodes = 120L, seed = 1L) {
  withr::local_seed(seed)
  from <- c(rep(1L, 300L), rep(2L, 70L), sample(nodes - 5L, nodes, TRUE))
  to <- sample(nodes - 5L, length(from), TRUE)
  data.frame(from = from, to = to, weight = sample(0:9, length(from), TRUE))
}

as_igraph <- function(edges, nodes, directed) {
  testthat::skip_if_not_installed("igraph")
  g <- igraph::make_graph(rbind(edges$from, edges$to), n = nodes, directed = directed)
  if (!is.null(edges$weight)) igraph::E(g)$weight <- edges$weight
  g
}

# Runs the kernel once on these items, and gives what it pushed, in order.
pushed_by <- function(call, initial, ...) {
  step <- as.call(list(invoke, substitute(call)))
  sort(eval(as.call(list(wlPipe, step, initial, once = TRUE, ...)), parent.frame()))
}

expect_refusal <- function(code, text, kind = NULL) {
  class <- paste(c("gpukernel", kind, "error"), collapse = "_")
  testthat::expect_error(code, text, fixed = TRUE, class = class)
}
