expect_same_as_igraph <- function(edges, nodes, directed) {
  theirs <- as_igraph(edges, nodes, directed)
  g <- asDeviceGraph(edges, directed, nodes = nodes)
  from <- edges$from[1L]
  hops <- as.vector(igraph::distances(theirs, from, mode = "out", weights = NA))
  expect_identical(graphBFS(g, from), as.integer(replace(hops, hops == Inf, NA)))
  lengths <- as.vector(igraph::distances(theirs, from, mode = "out"))
  expect_close(graphDistances(g, from), lengths, 1e-13, floor = 1)
  weak <- igraph::components(theirs)$membership
  expect_identical(graphComponents(g), match(weak, unique(weak)))
  expect_close(graphPageRank(g, 0.7), igraph::page_rank(theirs, damping = 0.7)$vector, 1e-7)

  plain <- as_igraph(edges, nodes, FALSE)
  expect_identical(graphTriangles(g), sum(igraph::count_triangles(igraph::simplify(plain))) / 3)
  # With the ties broken there is just one minimum forest.
  weights <- if (is.null(edges$weight)) numeric(nrow(edges)) else edges$weight
  igraph::E(plain)$number <- seq_len(nrow(edges))
  forest <- igraph::mst(plain, weights = rank(weights, ties.method = "first"))
  expect_identical(graphSpanningForest(g), sort(igraph::E(forest)$number))

  is_in <- graphIndependentSet(g)
  apart <- edges[edges$from != edges$to, ]
  expect_false(any(is_in[apart$from] & is_in[apart$to]))
  expect_setequal(which(!is_in), c(apart$to[is_in[apart$from]], apart$from[is_in[apart$to]]))
}

for (directed in c(TRUE, FALSE)) {
  test_that(sprintf("the algorithms agree with igraph's (directed = %s)", directed), {
    for (seed in if (on_cpu()) 1:5 else 1L) {
      withr::local_envvar(PTXSIM_SEED = seed + directed)
      withr::local_options(gpukernel.outline = seed != 2L)
      edges <- ragged_edges(seed = seed)
      edges$weight <- if (seed != 3L) edges$weight / 7
      expect_same_as_igraph(edges, 120L, directed)
    }
  })
}

test_that("the algorithms agree with igraph's when many blocks or cores share a graph", {
  withr::local_seed(1)
  nodes <- sized(5000L, 20000L, 150000L)
  skewed <- function() as.integer(nodes * runif(7.5 * nodes)^3) + 1L
  expect_same_as_igraph(data.frame(from = skewed(), to = skewed()), nodes, FALSE)
})

test_that("the algorithms agree with igraph's over many rounds", {
  withr::local_seed(1)
  side <- sized(32L, 150L, 400L)
  place <- matrix(seq_len(side^2), side)
  grid <- data.frame(from = c(place[-1, ], place[, -1]), to = c(place[-side, ], place[, -side]))
  grid$weight <- rexp(nrow(grid))^3
  expect_same_as_igraph(grid[runif(nrow(grid)) < 0.8, ], length(place), FALSE)
})

test_that("graphs with no edges or no nodes have results", {
  none <- data.frame(from = integer(), to = integer())
  for (n in c(0L, 1L, 3L)) {
    g <- asDeviceGraph(none, nodes = n)
    expect_identical(graphComponents(g), seq_len(n))
    expect_equal(graphPageRank(g), rep(1 / n, n))
    expect_identical(graphTriangles(g), 0)
    expect_identical(graphSpanningForest(g), integer())
    expect_identical(graphIndependentSet(g), rep(TRUE, n))
  }
  expect_identical(graphBFS(g, 2), c(NA, 0L, NA))
  expect_identical(graphDistances(g, 2), c(Inf, 0, Inf))
})

test_that("weights may be 0, infinite or far apart", {
  path <- data.frame(from = 1:5, to = 2:6, weight = c(0, 1e-300, 1e300, 1, Inf))
  expect_identical(graphDistances(path, 1), cumsum(c(0, path$weight)))
  expect_identical(graphDistances(transform(path, weight = 0), 1), numeric(6))
  expect_identical(graphSpanningForest(transform(path, weight = -weight)), 1:5)
})

test_that("an independent set follows the seed, and an algorithm leaves a pipe's items alone", {
  g <- asDeviceGraph(ragged_edges())
  draw <- function(seed) withr::with_seed(seed, graphIndependentSet(g))
  expect_identical(draw(1), draw(1))
  expect_false(identical(draw(1), draw(2)))
  left <- wlPipe(hops <- graphBFS(g, 1), initial = 99L, once = TRUE)
  expect_identical(list(hops, left), list(graphBFS(g, 1), 99L))
})
