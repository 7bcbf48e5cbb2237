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
  expect_refusal(asDeviceGraph(data.frame(1, 2e9)), "use only 2 nodes")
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
  expect_identical(graphBFS(table(c("a", "a", "b"), c("a", "b", "b")), "a"), c(a = 0L, b = 1L))
  expect_named(graphBFS(matrix(1, 2, 2, dimnames = list(1:2, 1:2)), 1), c("1", "2"))
  expect_named(graphBFS(matrix(1, 3, 3, dimnames = list(1:3, make.names(1:3))), 1), paste(1:3))
})

# `small` as a data frame with these names, after any other columns.
small_as <- function(names, ...) {
  structure(c(list(...), unname(as.data.frame(small))), names = names) |> list2DF()
}

expect_small <- function(x, ...) {
  g <- suppressMessages(asDeviceGraph(x, ...))
  expect_identical(edges_of(g), small, info = toString(colnames(x)))
}

test_that("columns are found by name, in any position, case and spelling", {
  headers <- list(
    c("from", "to", "weight"), c("Source", "Target", "Weight"), c("SRC", "DST", "WT"),
    c("origin", "destination", "weights"), c("FromNodeId", "ToNodeId", "edge_weight"),
    c("source_id", "target_id", "weight"), c("sender", "recipient", "weight"),
    c("\ufefffrom", " to ", "weight\u00a0"), c("\u00ef..from", "X.to", "weight."),
    c("X.U.FEFF.Source", "Target", "Weight"), c("X...from", "to", "weight")
  )
  for (header in headers) {
    for (order in list(1:3, c(2, 1, 3), 3:1, c(1, 3, 2))) {
      x <- small_as(header)[order]
      expect_silent(asDeviceGraph(x))
      expect_small(x)
      expect_small(as.matrix(x))
      expect_small(cbind(id = 5:1, year = 2001:2005, x, note = "text"))
    }
  }
  expect_small(small_as(c("a", "b", "Weight"))[c(3, 1, 2)])
  expect_small(cbind(small_as(c("from", "to", "weight")), source = "survey", start = 1, end = 2))
  expect_small(cbind(small_as(c("source", "target", "weight")), from = 1990, to = 2000))
  expect_small(small_as(c("\u59cb", "\u7d42", "\u91cd")))
  expect_small(small_as(c("a\xe9", "b\xe9", NA)))
})

test_that("a tibble is an edge list", {
  skip_if_not_installed("tibble")
  expect_small(tibble::as_tibble(small_as(c("Source", "Target", "Weight"))[3:1]))
})

test_that("row numbers are neither an end nor the weights", {
  for (first in c("X", "...1", "V1", "X1", "", "Unnamed: 0", "Unnamed..0", "X.U.FEFF.")) {
    for (rest in list(c("from", "to", "km"), c("a", "b", "km"), c("a", "b", "weight"))) {
      for (rows in list(1:5, 0:4)) {
        x <- small_as(c(first, rest), rows)
        expect_small(x)
        expect_identical(edges_of(expect_silent(asDeviceGraph(x[1:3]))), cbind(small[, 1:2], 1))
      }
    }
  }
  expect_small(small_as(c("id", "node1", "node2", "km"), 11:15))
  expect_refusal(asDeviceGraph(data.frame(X = 1:2, user = 3:4, item = "a")), "`user`, `item`")
  file <- withr::local_tempfile()
  x <- as.data.frame(small, row.names = c(9, 2, 4, 7, 8))
  for (trip in 1:2) {
    write.csv(x, file)
    expect_small(x <- read.csv(file))
  }
  named <- data.frame(V1 = 1:2, V2 = c("a", "b"), V3 = c("b", "c"))
  expect_identical(graphBFS(named, "a"), c(a = 0L, b = 1L, c = 2L))
  # A first column that repeats, or that the next two could not replace, is an end.
  expect_small(small_as(c("id", "friend", "km")))
  expect_identical(graphBFS(data.frame(X = 1:2, Y = 2:3, km = 0.5), 1), 0:2)
  expect_identical(graphBFS(data.frame(X = 1:2, b = 2:3, weight = 5), 1), 0:2)
})

test_that("ends that are in doubt are refused", {
  for (header in list(c("V1", "V2", "V3"), c("id", "parent", "length"), c("X", "Y", "Z"))) {
    x <- setNames(data.frame(1:3, 2:4, 3:5), header)
    expect_refusal(graphBFS(x, 1), sprintf("`%s` of `g` could number the rows", header[1]))
  }
  headers <- list(
    c("to", "a", "b"), c("a", "b", "target"), c("km", "u", "v"), c("end", "start", "km")
  )
  for (header in headers) expect_refusal(asDeviceGraph(small_as(header)), "name them `from`, `to`")
  two <- data.frame(year = 2000, from = 1, to = 2, source = 2, target = 1)
  expect_refusal(asDeviceGraph(two), "leave in doubt")
  expect_refusal(asDeviceGraph(data.frame(a = 1, weight = 2)), "not a column for each end")
  expect_refusal(asDeviceGraph(read.csv(text = "from;to\n1;2")), "`sep`")
  expect_refusal(asDeviceGraph(read.csv(text = "1,3\n1,2\n2,3")), "header = FALSE")
  expect_refusal(asDeviceGraph(read.csv(text = "from,to\na,b", header = FALSE)), "header = TRUE")
})

test_that("weights that are in doubt are refused, if they are wanted", {
  roads <- read.csv(text = "from,to,km,road\na,b,5,A1\nb,c,7,A2")
  expect_refusal(graphDistances(roads, "a"), "could be in `km`")
  expect_refusal(asDeviceGraph(roads), "`weights = NA`")
  hops <- c(a = 0L, b = 1L, c = 2L)
  expect_identical(graphBFS(roads, "a"), hops)
  expect_identical(graphDistances(roads[-3], "a"), hops + 0)
  expect_identical(graphDistances(asDeviceGraph(roads, weights = NA), "a"), hops + 0)
  g <- asDeviceGraph(roads, weights = roads$km)
  expect_identical(graphDistances(g, "a"), c(a = 0, b = 5, c = 12))
  expect_refusal(asDeviceGraph(cbind(roads, Weight = 1, wt = 2)), "`Weight`, `wt`")
  for (km in list(c("1,5", "2"), factor(c("3", "n/a")), as.difftime(1:2, units = "mins"))) {
    expect_refusal(asDeviceGraph(cbind(roads[1:2], km)), "`km` of `x` would be the weights")
  }
  expect_message(asDeviceGraph(read.csv(text = "from,to,km,\n1,2,5,")), "`km` is taken")
  expect_identical(asDeviceGraph(read.csv(text = "from,to,weight"))$edgeCount, 0L)
})

test_that("blank names, and names that differ only in spaces, are refused", {
  for (factors in c(FALSE, TRUE)) {
    read <- function(text) read.csv(text = text, stringsAsFactors = factors)
    gappy <- read("from,to\na,b\nc,\n ,a")
    expect_refusal(asDeviceGraph(gappy), "Edge 3 of `x` has a blank node")
    expect_refusal(asDeviceGraph(gappy[1:2, ]), "Edge 2 of `x` has a blank node")
    expect_identical(graphBFS(gappy[1, ], "a")[c("a", "b")], c(a = 0L, b = 1L))
    expect_true(all(nzchar(trimws(asDeviceGraph(gappy[1, ])$nodeNames))))
    spaced <- read("from, to\na, b\nb, c")
    expect_refusal(asDeviceGraph(spaced), '"b" and " b"')
    expect_identical(asDeviceGraph(spaced, nodes = c("a", "b", " b", " c"))$nodeCount, 4L)
  }
  expect_refusal(asDeviceGraph(data.frame(addNA(c("a", NA)), "b")), "Edge 2 of `x` has a blank")
})

test_that("numbers that look like labels are refused unless `nodes` says otherwise", {
  ring <- data.frame(a = 1001:1003, b = c(1002, 1003, 1001))
  expect_refusal(graphPageRank(ring), "`asDeviceGraph(nodes = 1003)`")
  expect_identical(asDeviceGraph(ring, nodes = 1003)$nodeCount, 1003L)
  expect_refusal(asDeviceGraph(ring, nodes = 1001:1004), "`as.character()` on `nodes`")
  expect_refusal(asDeviceGraph(ring, nodes = paste(1001:1004)), "`as.character()`")
  ring[] <- lapply(ring, as.character)
  expect_identical(graphBFS(ring, "1002"), c("1001" = 2L, "1002" = 0L, "1003" = 1L))
  expect_refusal(graphBFS(ring, 1002), '`from = "1002"`')
  expect_identical(graphBFS(cbind(1, 4), 1), c(0L, NA, NA, 1L))
  expect_refusal(asDeviceGraph(cbind(1, 5)), "use only 2 nodes")
  expect_refusal(asDeviceGraph(cbind(rep(1, 9), 5)), "use only 2 nodes")
  path <- cbind(1:2, 2:3)
  expect_refusal(asDeviceGraph(path, nodes = c("3", "1", "2")), "positions in `nodes`")
  for (names in list(c("1", "2", "3"), c("10", "1", "30"), factor(c("z", "y", "x")))) {
    expect_identical(graphBFS(asDeviceGraph(path, nodes = names), 1), setNames(0:2, names))
  }
})

test_that("a square matrix of edges is read by its names, or refused", {
  edges <- cbind(c(1, 2, 1), c(2, 3, 3), c(1, 1, 9))
  expect_refusal(graphDistances(edges, 1), "could be an adjacency matrix")
  for (header in list(c("from", "to", "weight"), c("src", "dst", "km"), c("a", "b", "Weight"))) {
    x <- matrix(edges, 3, dimnames = list(c(2, 5, 7), header))
    expect_identical(suppressMessages(graphDistances(x, 1)), c(0, 1, 2))
  }
  expect_identical(graphBFS(cbind(to = 2:3, from = 1:2), 1), 0:2)
  expect_refusal(graphBFS(cbind(from = 0:1, to = 1:0), 1), "has the node 0")
  nodes <- c("source", "via", "target")
  dimnames(edges) <- list(nodes, nodes)
  expect_identical(graphDistances(edges, 1), setNames(c(0, 2, 1), nodes))
  flow <- matrix(c(0, 0, 0, 4, 0, 0, 0, 5, 0), 3, dimnames = list(NULL, nodes))
  expect_identical(graphDistances(flow, 1), setNames(c(0, 4, 9), nodes))
  expect_identical(graphBFS(matrix(1, 3, 3), 1), c(0L, 1L, 1L))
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
