#' Graph algorithms
#'
#' These run on the graph's device. They are written with [iterate()] and its kin, in the files of
#' `system.file("prelude", "irregular", package = "gpukernel")`, which serve as examples.
#'
#' * `graphBFS()` gives the hops from `from` as integers, with NA where there is no path. It is a
#'   direction-optimising search.
#' * `graphDistances()` gives the weighted distances from `from`, with `Inf` where there is no path,
#'   by the near-far method.
#' * `graphComponents()` gives each node's weak component, numbered in the order of their first
#'   nodes, by hooking and pointer jumping.
#' * `graphPageRank()` gives ranks that sum to 1, within a relative 1e-7; the digits beyond that can
#'   vary from run to run. Weights count, and from a node that has none the walk jumps to any node.
#' * `graphTriangles()` counts the sets of three nodes that are all joined, by intersecting ordered
#'   lists of neighbours. The count is a double.
#' * `graphSpanningForest()` gives the numbers in the input of the edges of a minimum forest, by
#'   Boruvka's method. Ties go to the lower number.
#' * `graphIndependentSet()` gives a logical for each node: a maximal set with no edge between two
#'   of them, by Luby's method. It follows [set.seed()].
#'
#' The last three ignore direction and self-loops. Distances and ranks refuse negative weights. A
#' value for each node has the nodes' names.
#'
#' To use a graph more than once, convert it first. A directed graph then also keeps the reversed
#' or undirected copy that an algorithm makes of it.
#'
#' @param g Anything that [asDeviceGraph()] takes.
#' @param from A node's number, or its name as a string.
#' @param damping The chance that the walk follows an edge rather than jumps: from 0 to 0.9999.
#' @return A vector, as above.
#' @examples
#' roads <- data.frame(from = c("a", "a", "b"), to = c("b", "c", "c"), weight = c(1, 5, 2))
#' g <- asDeviceGraph(roads, directed = FALSE)
#' graphDistances(g, "a")
#' roads[graphSpanningForest(g), ]
#' @export
graphBFS <- function(g, from) {
  g <- graph_argument(g)
  by_node(g, run_algorithm("breadth_first", g, find_node(g, from)))
}

#' @rdname graphBFS
#' @export
graphDistances <- function(g, from) {
  g <- graph_argument(g, is_weighted = TRUE)
  refuse_weights(g, function(w) w < 0, "Shortest paths need weights that are not negative.")
  by_node(g, run_algorithm("near_far", g, find_node(g, from)))
}

#' @rdname graphBFS
#' @export
graphComponents <- function(g) {
  g <- graph_argument(g)
  by_node(g, if (g$nodeCount == 0L) integer() else run_algorithm("components", g))
}

#' @rdname graphBFS
#' @export
graphPageRank <- function(g, damping = 0.85) {
  if (!is.numeric(damping) || length(damping) != 1L || !isTRUE(damping >= 0 && damping <= 0.9999)) {
    abort("`damping` must be a number from 0 to 0.9999.")
  }
  g <- graph_argument(g, is_weighted = TRUE)
  is_unfit <- function(w) w != 0 & !(w >= 1e-290 & w <= 1e290)
  refuse_weights(g, is_unfit, "PageRank needs weights that are 0, or from 1e-290 to 1e290.")
  if (g$nodeCount == 0L) return(numeric())
  by_node(g, run_algorithm("page_rank", g, as.double(damping)))
}

#' @rdname graphBFS
#' @export
graphTriangles <- function(g) run_algorithm("triangles", graph_argument(g))

#' @rdname graphBFS
#' @export
graphSpanningForest <- function(g) run_algorithm("boruvka", graph_argument(g, is_weighted = TRUE))

#' @rdname graphBFS
#' @export
graphIndependentSet <- function(g) {
  g <- graph_argument(g)
  by_node(g, run_algorithm("luby", g))
}

graph_argument <- function(g, is_weighted = FALSE) {
  check_given(g)
  as_graph(g, "g", weights = if (!is_weighted && !inherits(g, "deviceGraph")) NA)
}

find_node <- function(g, from) {
  if (missing(from) || length(from) != 1L || !is.atomic(from)) abort("`from` must be one node.")
  if (!is_text(from)) return(numbered_node(g, from))
  node <- match(as.character(from), g$nodeNames)
  if (is.na(node)) abort(sprintf("`from` is %s, but no node has that name.", dQuote(from, FALSE)))
  node
}

numbered_node <- function(g, from) {
  if (is.numeric(from) && isTRUE(from < 1 || from > g$nodeCount) && from %in% g$nodeNames) {
    message <- sprintf("`from` is the number %s, but there are %d nodes.", from, g$nodeCount)
    abort(message, hint = sprintf('For the node of that name, use `from = "%s"`.', from))
  }
  check_positions(from, "from", g$nodeCount)
}

refuse_weights <- function(g, is_unfit, hint) {
  ends <- g$weightSummary[c("min", "max")]
  # A weight of 0 may hide others that are tiny.
  if (!any(is_unfit(replace(ends, ends == 0, .Machine$double.xmin)))) return()
  e <- match(TRUE, is_unfit(g$weights[]))
  if (is.na(e)) return()
  message <- sprintf("Edge %d of `g` has the weight %s.", edgeNumber(g, e), format(g$weights[e]))
  abort(message, hint = hint)
}

by_node <- function(g, values) {
  if (!is.null(g$nodeNames)) names(values) <- g$nodeNames
  values
}

# An algorithm has worklists of its own, even inside `wlPipe()`. Its arrays go back to the pool at
# once, where the next call finds them without waiting for R's collector.
run_algorithm <- function(name, g, ...) {
  device <- array_device(g$offsets)
  arrays <- list()
  renew <- function(x, size) {
    array_renew(x, prod(size))
    x$form$length <- prod(size)
    if (length(size) > 1L) x$form$attributes <- list(dim = as.integer(size))
    x
  }
  make <- function(type, size) {
    arrays[[length(arrays) + 1L]] <<- renew(gpuArray(vector(type), device = device), size)
  }
  settings <- list(...)
  outer <- the$worklist_context
  on.exit({
    the$worklist_context <- outer
    lapply(arrays, renew, 0L)
  })
  the$worklist_context <- NULL
  do.call(graph_library()[[name]], c(list(g, make), settings))
}
