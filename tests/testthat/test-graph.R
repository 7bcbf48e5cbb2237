# The graph's edges as a kernel sees them, in the order of their numbers.
edges_of <- function(g) {
  read <- function(g, out) {
    for (u in forAll(graphNodes(g))) {
      for (e in forAll(outEdges(g, u))) {
        out[e, 1] <- edgeSrc(g, e)
        out[e, 2] <- edgeDst(g, e)
        out[e, 3] <- edgeWeight(g, e)
        out[e, 4] <- edgeNumber(g, e)
        stopifnot(edgeSrc(g, e + 0) == u, length(outEdges(g, u)) == outDegree(g, u))
      }
    }
  }
  out <- gpuArray(matrix(0, length(g$targets), 4))
  invoke(read(g, out))
  out <- out[]
  out[order(out[, 4], out[, 1]), 1:3, drop = FALSE]
}

small <- cbind(c(3, 1, 2, 1, 3), c(1, 2, 2, 3, 3), c(5, 0.5, 2, -1, 7))

test_that("each kind of input gives the same graph", {
  skip_if_not_installed("Matrix")
  dense <- matrix(0, 3, 3)
  dense[small[, 1:2]] <- small[, 3]
  frame <- data.frame(from = small[, 1], to = small[, 2], weight = small[, 3], note = "x")
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  inputs <- list(
    dense, sparse, methods::as(sparse, "TsparseMatrix"), methods::as(sparse, "RsparseMatrix"),
    Matrix::Matrix(dense, sparse = FALSE), frame, as_igraph(frame, 3, TRUE),
    transform(frame, from = factor(letters[from]), to = letters[to])
  )
  for (x in inputs) expect_identical(edges_of(asDeviceGraph(x)), small)
  expect_message(g <- asDeviceGraph(as.data.frame(small)), "`V3` is taken as the weights")
  expect_identical(edges_of(g), small)
  expect_identical(edges_of(asDeviceGraph(small[, 1:2], weights = small[, 3])), small)
  expect_identical(edges_of(asDeviceGraph(asDeviceGraph(dense), TRUE)), small)
  for (x in list(dense != 0, methods::as(sparse, "nMatrix"), asDeviceGraph(frame, weights = NA))) {
    expect_identical(edges_of(asDeviceGraph(x)), cbind(small[, 1:2], 1))
  }
})

test_that("an undirected edge is at both its ends, and a symmetric matrix has it once", {
  skip_if_not_installed("Matrix")
  dense <- rbind(c(0, 4, 0), c(4, 0, 6), c(0, 6, 9))
  want <- cbind(c(1, 2, 2, 3, 3, 3), c(2, 1, 3, 2, 3, 3), c(4, 4, 6, 6, 9, 9))
  for (uplo in c("U", "L")) {
    x <- Matrix::forceSymmetric(Matrix::Matrix(dense, sparse = TRUE), uplo)
    expect_identical(edges_of(asDeviceGraph(x)), want)
  }
  g <- asDeviceGraph(dense, directed = FALSE)
  expect_identical(edges_of(g), want)
  expect_identical(edges_of(asDeviceGraph(g, directed = TRUE)), want[c(1, 3, 5, 2, 4), ])
  expect_output(print(g), "3 nodes and 3 edges on .*: undirected, weighted")
})

test_that("R reads a graph as a kernel does", {
  g <- asDeviceGraph(small[, 1:2], weights = small[, 3], nodes = 4)
  expect_identical(outDegree(g, graphNodes(g)), c(2L, 1L, 2L, 0L))
  e <- unlist(lapply(graphNodes(g), outEdges, g = g))
  read <- cbind(edgeSrc(g, e), edgeDst(g, e), edgeWeight(g, e))
  expect_identical(read[order(edgeNumber(g, e)), ], small)
  degrees <- compileGPUKernel(function(g, out) out[globalIndex()] <- outDegree(g, globalIndex()))
  expect_identical(.gpu(degrees, g, integer(4), blockDim = 4), c(2L, 1L, 2L, 0L))
})

test_that("names come back, in the order of levels or of appearance", {
  names <- c("Zo\u00eb", "b", "\u6771\u4eac")
  edges <- cbind(names[c(1, 2)], names[c(2, 3)])
  expect_identical(graphBFS(edges, "b"), structure(c(NA, 0L, 1L), names = names))
  levels <- c(rev(names), "alone")
  frame <- data.frame(factor(edges[, 1], levels), factor(edges[, 2], levels))
  expect_identical(graphComponents(frame), structure(c(1L, 1L, 1L, 2L), names = levels))
  expect_named(graphPageRank(asDeviceGraph(edges, nodes = levels)), levels)
  expect_named(graphDistances(matrix(0, 2, 2, dimnames = list(NULL, c("x", "y"))), 1), c("x", "y"))
  expect_identical(graphBFS(cbind(1:2, 2:3), 1), 0:2)
})

test_that("a bad node or weight is named", {
  expect_refusal(asDeviceGraph(cbind(1:3, c(2, 0, 1))), "Edge 2 of `x` has the node 0")
  expect_refusal(graphTriangles(cbind(c(0, 1), c(1, 2))), "Edge 1 of `g` has the node 0")
  expect_refusal(asDeviceGraph(cbind(1:3, c(2, 1, 2.5))), "Edge 3 of `x` has the node 2.5")
  expect_refusal(asDeviceGraph(data.frame(c("a", NA), "b")), "Edge 2 of `x` has the node NA")
  expect_refusal(asDeviceGraph(data.frame("a", 1)), "must both hold")
  expect_refusal(asDeviceGraph(data.frame(1, 2e9)), "only 1 edges")
  expect_refusal(asDeviceGraph(data.frame(1, 5), nodes = 4), "has the node 5")
  expect_refusal(asDeviceGraph(data.frame(1:2, 2, weight = c(1, NaN))), "weight of edge 2 is NA")
  expect_refusal(asDeviceGraph(diag(c(1, NA, 1))), "`x[2, 2]` is NA")
  expect_refusal(asDeviceGraph(small), "is square")
  frame <- data.frame(small[, 1:2], weight = small[, 3])
  expect_refusal(graphDistances(frame, 1), "Edge 4 of `g` has the weight -1")
  expect_refusal(graphPageRank(frame), "Edge 4 of `g` has the weight -1")
  expect_refusal(graphPageRank(data.frame(1:3, 2:4, weight = c(0, 1e-320, 1))), "Edge 2 of `g`")
  expect_refusal(asDeviceGraph(asDeviceGraph(frame), weights = 1:2^45), "`weights`")
  expect_refusal(graphBFS(small[, 1:2], 4), "`from`")
  expect_refusal(graphBFS(small[, 1:2], "a"), "no node has that name")
})

test_that("a matrix is not read as a graph that its names deny", {
  expect_refusal(graphBFS(table(c("a", "b", "c"), c("b", "c", "d")), "a"), "same levels")
  expect_refusal(asDeviceGraph(matrix(0, 3, 3, dimnames = list(1:3, 3:1))), "Row 1 of `x`")
  expect_refusal(asDeviceGraph(cbind(from = 1:3, to = 2:4, weight = 5)), "data frame")
  expect_identical(graphBFS(table(c("a", "a", "b"), c("a", "b", "b")), "a"), c(a = 0L, b = 1L))
  expect_named(graphBFS(matrix(1, 2, 2, dimnames = list(1:2, 1:2)), 1), c("1", "2"))
  expect_named(graphBFS(matrix(1, 3, 3, dimnames = list(1:3, make.names(1:3))), 1), paste(1:3))
})

test_that("a graph whose arrays were changed gives an error, not a crash", {
  g <- asDeviceGraph(small[, 1:2])
  g$offsets[2] <- 1000L
  expect_refusal(edges_of(g), "The graph is damaged", "runtime")
  expect_refusal(graphTriangles(g), "damaged")
  g <- asDeviceGraph(small[, 1:2], directed = FALSE)
  g$targets[1] <- 77L
  expect_refusal(graphComponents(g), "Subscript 77", "runtime")
})

test_that("a graph is saved without what was derived from it", {
  g <- asDeviceGraph(small[, 1:2], weights = small[, 3])
  size <- length(serialize(g, NULL))
  hops <- graphBFS(g, 3)
  saved <- serialize(g, NULL)
  expect_lt(length(saved), size + 30)
  expect_identical(graphBFS(unserialize(saved), 3), hops)
  expect_identical(edges_of(unserialize(saved)), small)
})

test_that("graphs that were saved in format 1 still open", {
  saved <- readRDS(test_path("fixtures", "saved-graphs-1.rds"))
  expect_identical(graphDistances(saved$roads, "a"), c(a = 0, b = 1, c = 3, d = Inf))
  expect_identical(graphSpanningForest(saved$roads), c(1L, 3L))
  expect_identical(graphBFS(saved$links, 2), c(2L, 0L, 1L))
})
