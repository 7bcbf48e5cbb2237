# Each kind of graph that `asDeviceGraph()` takes, as a list of edges: `from` and `to` as integers,
# `weights`, the count of `nodes`, their `names`, and whether it is `directed` by default.

read_edges <- function(x, name, directed, nodes) {
  if (is.data.frame(x) || is_edge_matrix(x)) return(read_edge_list(x, name, nodes))
  if (!is.null(nodes)) abort("`nodes` is only for an edge list.")
  if (inherits(x, "deviceGraph")) return(read_device_graph(x))
  if (inherits(x, "igraph")) return(read_igraph(x, name))
  if (is.matrix(x) || inherits(x, "Matrix")) return(read_adjacency(x, name, directed))
  abort(sprintf(
    "`%s` must be an igraph object, an adjacency matrix or an edge list, not of class %s.",
    name, dQuote(class(x)[1L], FALSE)
  ))
}

is_edge_matrix <- function(x) {
  if (!is.matrix(x) || ncol(x) != 2L || is.table(x)) return(FALSE)
  nrow(x) != 2L || is.character(x) || !looks_adjacent(x)
}

# Of a 2 x 2 matrix, which could be either.
looks_adjacent <- function(x) {
  names_nodes <- !is.null(rownames(x)) && identical(rownames(x), colnames(x))
  !is.numeric(x) || names_nodes || isTRUE(all(diag(x) == 0))
}

read_device_graph <- function(g) {
  edges <- stored_edges(g)
  first <- match(seq_len(g$edgeCount), edges$numbers)
  if (anyNA(first)) abort("The graph is damaged: it has lost some of its edges' numbers.")
  edges[c("from", "to", "weights")] <- lapply(edges[c("from", "to", "weights")], `[`, first)
  edges$numbers <- NULL
  edges
}

read_igraph <- function(x, name) {
  if (!requireNamespace("igraph", quietly = TRUE)) {
    abort(sprintf("`%s` is an igraph object, but that package is not installed.", name))
  }
  ends <- igraph::as_edgelist(x, names = FALSE)
  storage.mode(ends) <- "integer"
  names <- igraph::vertex_attr(x, "name")
  list(
    from = ends[, 1L], to = ends[, 2L], weights = igraph::edge_attr(x, "weight"),
    nodes = igraph::vcount(x), names = if (!is.null(names)) as.character(names),
    directed = igraph::is_directed(x)
  )
}

read_edge_list <- function(x, name, nodes) {
  if (ncol(x) < 2L) abort(sprintf("`%s` must have a column for each end of an edge.", name))
  ends <- if (is.matrix(x)) list(x[, 1L], x[, 2L]) else list(x[[1L]], x[[2L]])
  is_name <- vapply(ends, function(end) is.character(end) || is.factor(end), NA)
  for (end in ends) {
    if (!is.atomic(end) || length(end) != nrow(x)) abort_ends(name)
    if (!anyNA(end)) next
    abort(sprintf("Edge %.0f of `%s` has the node NA.", which.max(is.na(end)), name))
  }
  if (is_name[1L] != is_name[2L]) abort_ends(name)
  edges <- if (is_name[1L]) name_nodes(ends, name, nodes) else number_nodes(ends, name, nodes)
  c(edges, directed = TRUE, if (is.data.frame(x)) weight_column(x))
}

abort_ends <- function(name) {
  abort(sprintf("The first two columns of `%s` must both hold node numbers, or both names.", name))
}

weight_column <- function(x) {
  if ("weight" %in% names(x)[-(1:2)]) return(list(weights = x[["weight"]]))
  if (ncol(x) == 3L && is.numeric(x[[3L]])) list(weights = x[[3L]], guessed_column = names(x)[3L])
}

name_nodes <- function(ends, name, nodes) {
  if (is.null(nodes)) {
    nodes <- unique(unlist(lapply(ends, function(end) if (is.factor(end)) levels(end) else end)))
  }
  if (is.factor(nodes)) nodes <- as.character(nodes)
  if (!is.character(nodes) || anyNA(nodes) || anyDuplicated(nodes)) {
    abort("`nodes` must be the names of all the nodes, with no NA or repeat.")
  }
  numbers <- lapply(ends, function(end) {
    found <- if (is.factor(end)) match(levels(end), nodes)[end] else match(end, nodes)
    if (anyNA(found)) {
      stray <- dQuote(end[which.max(is.na(found))], FALSE)
      abort(sprintf("`%s` has the node %s, which is not among `nodes`.", name, stray))
    }
    found
  })
  list(from = numbers[[1L]], to = numbers[[2L]], nodes = length(nodes), names = unname(nodes))
}

number_nodes <- function(ends, name, nodes) {
  greatest <- max(vapply(ends, FUN.VALUE = 0, function(end) {
    if (!is.numeric(end) && length(end) > 0L) abort_ends(name)
    found <- greatest_node(if (is.integer(end)) end else as.double(end))
    if (found >= 0) return(found)
    abort(
      sprintf("Edge %.0f of `%s` has the node %s.", -found, name, format(end[-found])),
      hint = paste(
        "Node numbers are whole, from 1 to 2147483646.",
        if (end[-found] == 0) "If yours count from 0, add 1." else "Give other labels as strings."
      )
    )
  }))
  names <- if (is.character(nodes)) check_strings(nodes, "nodes")
  if (!is.null(names)) nodes <- length(names)
  # Most likely these are labels, and the graph would be gigabytes of isolated nodes.
  if (is.null(nodes) && greatest > max(1e8, 16 * length(ends[[1L]]))) {
    abort(
      sprintf("`%s` has the node %.0f, but only %.0f edges.", name, greatest, length(ends[[1L]])),
      hint = "Give labels as strings; or, if there are that many nodes, say so with `nodes`."
    )
  }
  if (is.null(nodes)) nodes <- greatest
  if (check_size(nodes, "nodes", .Machine$integer.max - 1L) < greatest) {
    abort(sprintf("`%s` has the node %.0f, but `nodes` has only %.0f.", name, greatest, nodes))
  }
  list(from = as.integer(ends[[1L]]), to = as.integer(ends[[2L]]), nodes = nodes, names = names)
}

read_adjacency <- function(x, name, directed) {
  check_adjacency(x, name)
  edges <- if (is.matrix(x)) dense_entries(x, name) else sparse_entries(x)
  if (anyNA(edges$values)) {
    k <- which.max(is.na(edges$values))
    abort(sprintf("`%s[%d, %d]` is NA.", name, edges$from[k], edges$to[k]))
  }
  is_undirected <- if (is.null(directed)) inherits(x, "symmetricMatrix") else !directed
  kept <- edges$values != 0
  if (is_undirected && is_symmetric(edges, kept)) kept <- kept & edges$from <= edges$to
  names <- if (is.null(rownames(x))) colnames(x) else rownames(x)
  list(
    from = edges$from[kept], to = edges$to[kept],
    weights = if (is.numeric(edges$values)) edges$values[kept],
    nodes = nrow(x), names = names, directed = !is_undirected
  )
}

check_adjacency <- function(x, name) {
  hint <- "An edge list with weights is a data frame."
  if (nrow(x) != ncol(x)) {
    abort(hint = hint, sprintf(
      "`%s` is %d x %d, but an adjacency matrix is square, and an edge list has two columns.",
      name, nrow(x), ncol(x)
    ))
  }
  rows <- rownames(x)
  columns <- colnames(x)
  if (is.null(rows) && identical(tolower(columns[1:2]), c("from", "to"))) {
    message <- "`%s` has the columns of an edge list, but would be read as an adjacency matrix."
    abort(sprintf(message, name), hint = hint)
  }
  # Names that merely differ in spelling, as `read.csv()` leaves them, say nothing of the order.
  is_moved <- rows != columns & (is.table(x) | columns %in% rows)
  if (any(is_moved, na.rm = TRUE)) {
    k <- which(is_moved)[1L]
    abort(
      sprintf('Row %d of `%s` is "%s", but that column is "%s".', k, name, rows[k], columns[k]),
      hint = "Rows and columns are the same nodes. For a table, give both factors the same levels."
    )
  }
}

dense_entries <- function(x, name) {
  if (!is.numeric(x) && !is.logical(x)) {
    abort(sprintf("An adjacency matrix holds numbers, but `%s` is of type %s.", name, typeof(x)))
  }
  places <- which(x != 0 | is.na(x), arr.ind = TRUE, useNames = FALSE)
  storage.mode(places) <- "integer"
  list(from = places[, 1L], to = places[, 2L], values = as.vector(x[places]))
}

sparse_entries <- function(x) {
  x <- methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
  list(
    from = x@i + 1L, to = rep.int(seq_len(ncol(x)), diff(x@p)),
    values = if (methods::.hasSlot(x, "x")) x@x else rep(TRUE, length(x@i))
  )
}

# The entries are in the order of their columns, so in that of their rows they are the transpose's.
is_symmetric <- function(edges, kept) {
  edges <- lapply(edges, `[`, kept)
  mirror <- order(edges$from, method = "radix")
  identical(unname(edges), unname(lapply(edges[c("to", "from", "values")], `[`, mirror)))
}
