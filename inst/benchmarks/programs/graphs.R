# Graph algorithms, on two undirected graphs of about ten million edges with weights from 1 to 255.

graph_makers <- list(
  # A square lattice that has lost 15% of its edges: few edges at each node, and long paths.
  grid = function(edges) {
    side <- as.integer(sqrt(edges / 1.7))
    place <- matrix(seq_len(side^2), side)
    ends <- cbind(c(place[-side, ], place[, -side]), c(place[-1, ], place[, -1]))
    list(ends = ends[runif(nrow(ends)) < 0.85, ], nodes = side^2)
  },
  # R-MAT with Graph500's parameters and shuffled nodes, less its loops and repeats.
  power_law = function(edges) {
    bits <- round(log2(edges / 16))
    from <- to <- 0
    for (bit in seq_len(bits)) {
      quarter <- runif(1.13 * edges)
      from <- 2 * from + (quarter > 0.76)
      to <- 2 * to + (quarter > 0.95 | (quarter > 0.57 & quarter <= 0.76))
    }
    kept <- from != to & !duplicated(pmin(from, to) * 2^bits + pmax(from, to))
    label <- sample.int(2^bits)
    list(ends = cbind(label[from[kept] + 1], label[to[kept] + 1]), nodes = 2^bits)
  }
)

same_result <- function(got, want) stopifnot(identical(as.numeric(got), as.numeric(want)))

# `ours` takes a deviceGraph and a source, and `igraph` its own graph and the source. `gap` is the
# GAP suite's program and options. Where it has several sets of options, the fastest counts.
graph_algorithms <- list(
  bfs = list(
    ours = graphBFS, gap = "bfs",
    igraph = function(g, from) igraph::distances(g, from, weights = NA),
    agree = function(got, want) same_result(got, replace(want, want == Inf, NA))
  ),
  distances = list(
    ours = graphDistances, is_weighted = TRUE, gap = paste("sssp -d", 2^c(0, 2, 6, 8, 10)),
    igraph = function(g, from) igraph::distances(g, from), agree = same_result
  ),
  components = list(
    ours = function(g, from) graphComponents(g), gap = "cc",
    igraph = function(g, from) igraph::components(g)$membership,
    agree = function(got, want) same_result(got, match(want, unique(want)))
  ),
  # GAP works in single precision, and this is about as close as that comes.
  page_rank = list(
    ours = function(g, from) graphPageRank(g), gap = "pr -i 200 -t 1e-7",
    igraph = function(g, from) igraph::page_rank(g)$vector,
    agree = function(got, want) stopifnot(abs(got / want - 1) < 1e-7)
  ),
  triangles = list(
    ours = function(g, from) graphTriangles(g), gap = "tc",
    igraph = function(g, from) sum(igraph::count_triangles(g)) / 3, agree = same_result
  ),
  spanning_forest = list(
    ours = function(g, from) graphSpanningForest(g), is_weighted = TRUE,
    igraph = function(g, from) igraph::mst(g),
    # Forests may differ where weights tie.
    digest = function(forest, data) {
      weights <- if (is.numeric(forest)) data$weights[forest] else igraph::E(forest)$weight
      c(length(weights), sum(weights))
    },
    agree = same_result
  ),
  independent_set = list(ours = function(g, from) graphIndependentSet(g))
)

# A program for each graph and algorithm, with the graph varying slowest.
on_each_graph <- function(algorithms) {
  programs <- lapply(names(graph_makers), function(graph) {
    structure(lapply(algorithms, c, graph = graph), names = paste0(graph, "_", names(algorithms)))
  })
  do.call(c, programs)
}

graph_programs <- on_each_graph(graph_algorithms)
graph_conversion_programs <- on_each_graph(list(conversion = list()))
graph_switch_programs <- on_each_graph(graph_algorithms[c("bfs", "distances", "spanning_forest")])
