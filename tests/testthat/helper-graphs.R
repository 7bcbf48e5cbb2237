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

# The simulator gets just enough work for several blocks, and a real GPU enough to fill it.
sized <- function(simulator, cpu, gpu) if (on_cpu()) cpu else if (on_simulator()) simulator else gpu

# What the simulator's model gives the longest chains of dependent instructions in the launches of
# `code`. It is worked out from counts, and so does not vary with the load on the machine.
critical_path <- function(code) {
  trace_to <- dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))$ptxsim_trace
  file <- withr::local_tempfile()
  .C(trace_to, file)
  tryCatch(force(code), finally = .C(trace_to, ""))
  steps <- utils::read.csv(file)
  sum(steps$latency[steps$step == "launch"])
}
