#' Graphs for kernels
#'
#' `asDeviceGraph()` stores a graph on a device, as compressed rows. The others read it, in a kernel
#' or in R. Self-loops, parallel edges, isolated nodes and empty graphs are all kept, and a graph
#' can be saved.
#'
#' `x` can be:
#' * An **igraph** object. Its weights are its edge attribute `weight`.
#' * An **edge list**: a data frame, a matrix of two columns, or a matrix whose columns are named as
#'   those of an edge list. It is directed unless `directed` is `FALSE`. See "Edge lists" below.
#' * An **adjacency matrix**, dense or of the Matrix package. `x[i, j]`, unless it is 0, is the
#'   weight of an edge from `i` to `j`. Edges are numbered by column, as in `which(x != 0)`. It is
#'   directed unless its storage is symmetric or `directed` is `FALSE`; then, if the matrix is
#'   symmetric, its edges are those of the upper triangle. Rows and columns are the same nodes, in
#'   the same order.
#'
#' A numeric matrix of two rows and two columns is an adjacency matrix if its diagonal is 0, if it
#' is a table, or if its rows and columns have the same names. Otherwise it is an edge list. A
#' matrix of three rows and three columns could be three edges with their weights, if it is not
#' symmetric and its first two columns hold only node numbers. It is refused unless its names say
#' which it is.
#'
#' An undirected edge is among the `outEdges()` of both its ends, under two numbers `e`.
#' `edgeNumber()` gives the number that it had in `x`. A node's edges are in the order of their
#' `edgeDst()`. Without weights, `edgeWeight()` is 1. There can be up to 2147483646 nodes and as
#' many `e`.
#'
#' @section Edge lists:
#' Columns are found by their names, in any position and letter case. Spaces, punctuation and a byte
#' order mark in a name are ignored. Where the names leave a doubt, there is an error, which you can
#' always settle by passing only the columns `from`, `to` and `weight`.
#'
#' **The ends** are the columns `from` and `to`; or `source`, `src` or `origin`, and `target`,
#' `dst`, `dest` or `destination`; or `sender`, and `receiver` or `recipient`. Forms such as
#' `source_id` and `FromNodeId` count too. Without such names, the ends are the first two columns,
#' apart from the weights and from the row numbers that `write.csv()` and pandas add.
#'
#' **The weights** are the column `weight`, `weights`, `edge_weight` or `wt`. Without one, if there
#' is just one more column and it holds numbers, it is taken, with a message. Row numbers and a
#' column such as `id` do not count. If there are several more columns and any holds numbers,
#' `weights` must say which you mean, or be `NA`.
#'
#' **Numbers** are node numbers from 1. If over half of the numbers from 1 to the largest never
#' appear, they are more likely labels, and are refused unless `nodes` is given. To use numbers as
#' labels, make them strings.
#'
#' **Strings and factors** are names, which come back on results. Nodes are in the order of the
#' levels, or else of first appearance among the edges' sources and then their targets. Blank names,
#' and names that differ only in the spaces around them, are refused unless `nodes` lists them.
#'
#' @param x A graph, as above, or one that this function made.
#' @param directed `TRUE` or `FALSE`; by default as above.
#' @param weights A number for each edge, in place of those of `x`; or `NA`, for none.
#' @param nodes For an edge list, the number of nodes, or all their names as strings. It is needed
#'   if some have no edges.
#' @param device As for [gpuArray()].
#' @param g What `asDeviceGraph()` gave.
#' @param u A node's number.
#' @param e One of the numbers that `outEdges()` gives.
#' @return From `asDeviceGraph()`, an object of class `deviceGraph`. `graphNodes()` gives each `u`,
#'   and `outEdges()` each `e` of one node. The others give a number for each `u` or `e`.
#' @seealso [graphBFS()] and the other algorithms; [iterate()] to write your own.
#' @examples
#' g <- asDeviceGraph(data.frame(from = c("a", "a", "b"), to = c("b", "c", "c"), weight = 3:1))
#' g
#' edgeWeight(g, outEdges(g, 1))
#' @export
asDeviceGraph <- function(x, directed = NULL, weights = NULL, nodes = NULL, device = NULL) {
  check_given(x)
  as_graph(x, "x", directed, weights, nodes, device)
}

as_graph <- function(x, name, directed = NULL, weights = NULL, nodes = NULL, device = NULL) {
  if (!is.null(directed)) directed <- check_flag(directed, "directed")
  if (inherits(x, "deviceGraph")) {
    check_graph(x, name)
    if (all(vapply(list(directed, weights, nodes, device), is.null, NA))) return(x)
    if (is.null(device)) device <- array_device(x$offsets)
  }
  edges <- read_edges(x, name, directed, nodes)
  if (is.null(directed)) directed <- edges$directed
  if (!is.null(weights)) {
    edges$weights <- if (!identical(weights, NA)) weights
  } else if (length(edges$spare) > 0L) {
    edges$weights <- choose_weights(edges$spare, name)
  }
  edges$weights <- check_weights(edges$weights, length(edges$from))
  new_graph(if (directed && !edges$directed) both_ways(edges) else edges, directed, device)
}

# The second edge of each pair is numbered after all the first ones.
both_ways <- function(edges) {
  apart <- which(edges$from != edges$to)
  edges[c("from", "to", "weights")] <- list(
    c(edges$from, edges$to[apart]), c(edges$to, edges$from[apart]),
    c(edges$weights, edges$weights[apart])
  )
  edges
}

check_weights <- function(weights, count) {
  if (is.null(weights)) return(NULL)
  if (!is.numeric(weights) || length(weights) != count) {
    abort(sprintf("`weights` must be %.0f numbers, one for each edge.", count))
  }
  weights <- as.double(weights)
  if (anyNA(weights)) abort(sprintf("The weight of edge %.0f is NA.", which.max(is.na(weights))))
  weights
}

new_graph <- function(edges, directed, device) {
  count <- length(edges$from)
  if (count * (2 - directed) >= .Machine$integer.max) {
    abort("A graph can have at most 2147483646 edges, or half as many if they are undirected.")
  }
  weights <- edges$weights
  summary <- if (length(weights) > 0L) c(min(weights), mean(weights), max(weights)) else c(1, 1, 1)
  rows <- compress_rows(edges$from, edges$to, weights, edges$numbers, edges$nodes, directed)
  for (field in c("offsets", "targets", "weights", "numbers")) {
    if (!is.null(rows[[field]])) rows[[field]] <- gpuArray(rows[[field]], device = device)
  }
  structure(class = "deviceGraph", c(rows, list(
    nodeCount = as.integer(edges$nodes), edgeCount = as.integer(count), directed = directed,
    nodeNames = edges$names, weightSummary = structure(summary, names = c("min", "mean", "max")),
    format = format_stamp(), derived = list2env(list(handle = NULL), parent = emptyenv())
  )))
}

check_graph <- function(g, name = "g") {
  if (missing(g) || !inherits(g, "deviceGraph")) {
    abort(sprintf("`%s` must be made by `asDeviceGraph()`.", name))
  }
  is_whole <- is.list(g) && inherits(g$offsets, "gpuArray") && inherits(g$targets, "gpuArray") &&
    isTRUE(g$nodeCount == length(g$offsets) - 1L) && is.environment(g$derived)
  if (!is_whole) abort(sprintf("`%s` is a damaged graph.", name))
  g
}

# Each of the graph's `e`, in order.
stored_edges <- function(g) {
  degrees <- diff(g$offsets[])
  to <- g$targets[]
  numbers <- g$numbers[]
  is_sound <- all(
    is.integer(to), is.integer(numbers), length(numbers) == length(to), degrees >= 0L,
    sum(degrees) == length(to), min(to, 1L) == 1L, max(to, 0L) <= g$nodeCount
  )
  if (!isTRUE(is_sound)) abort("The graph is damaged: its arrays do not agree.")
  weights <- if (!is.null(g$weights)) rep_len(as.double(g$weights[]), length(to))
  list(
    from = rep.int(seq_len(g$nodeCount), degrees), to = to, numbers = numbers, weights = weights,
    nodes = g$nodeCount, names = g$nodeNames, directed = g$directed
  )
}

# A directed graph with its edges "reversed" or "undirected". It is made once, and is not saved.
derived_graph <- function(g, kind) {
  if (!g$directed) return(g)
  derived <- unsaved_environment(g$derived)
  if (is.null(derived[[kind]])) {
    edges <- stored_edges(g)
    edges[c("from", "to")] <- edges[c("to", "from")]
    derived[[kind]] <- new_graph(edges, kind == "reversed", array_device(g$offsets))
  }
  derived[[kind]]
}

#' @export
print.deviceGraph <- function(x, ...) {
  check_graph(x, "x")
  traits <- c(
    if (x$directed) "directed" else "undirected", if (!is.null(x$weights)) "weighted",
    if (!is.null(x$nodeNames)) "named"
  )
  cat(sprintf(
    "<deviceGraph of %d nodes and %d edges on %s: %s>\n", x$nodeCount, x$edgeCount,
    array_device(x$offsets), toString(traits)
  ))
  invisible(x)
}

#' @rdname asDeviceGraph
#' @export
graphNodes <- function(g) seq_len(check_graph(g)$nodeCount)

#' @rdname asDeviceGraph
#' @export
outEdges <- function(g, u) {
  degree <- outDegree(g, u)
  if (length(u) != 1L) abort("`u` must be one node.")
  g$offsets[u] + seq_len(degree)
}

#' @rdname asDeviceGraph
#' @export
outDegree <- function(g, u) {
  u <- check_positions(u, "u", check_graph(g)$nodeCount)
  g$offsets[u + 1L] - g$offsets[u]
}

#' @rdname asDeviceGraph
#' @export
edgeSrc <- function(g, e) findInterval(check_edges(g, e) - 1L, check_graph(g)$offsets[])

#' @rdname asDeviceGraph
#' @export
edgeDst <- function(g, e) check_graph(g)$targets[check_edges(g, e)]

#' @rdname asDeviceGraph
#' @export
edgeWeight <- function(g, e) {
  e <- check_edges(g, e)
  if (is.null(g$weights)) rep(1, length(e)) else g$weights[e]
}

#' @rdname asDeviceGraph
#' @export
edgeNumber <- function(g, e) check_graph(g)$numbers[check_edges(g, e)]

check_edges <- function(g, e) check_positions(e, "e", length(check_graph(g)$targets))

check_positions <- function(x, name, most) {
  force(most)
  is_numbers <- !missing(x) && is.numeric(x) && length(x) <= .Machine$integer.max
  greatest <- if (is_numbers) greatest_node(as.double(x)) else -1
  if (greatest < 0 || greatest > most) {
    abort(sprintf("`%s` must hold whole numbers from 1 to %.0f.", name, most))
  }
  as.integer(x)
}
