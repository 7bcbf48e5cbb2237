# Each kind of graph that `asDeviceGraph()` takes, as a list of edges: `from` and `to` as integers,
# `weights`, the count of `nodes`, their `names`, and whether it is `directed` by default. An edge
# list has `spare` columns in place of `weights`, which are chosen only if they are wanted.

read_edges <- function(x, name, directed, nodes) {
  if (is.matrix(x)) x <- in_r(x)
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
  if (!is.matrix(x) || is.table(x)) return(FALSE)
  keys <- column_keys(colnames(x))
  is_headed <- length(named_ends(keys)) > 0L || (ncol(x) > 2L && "weight" %in% keys)
  if (ncol(x) != 2L && !is_headed) return(FALSE)
  nrow(x) != ncol(x) || is.character(x) || !looks_adjacent(x, keys)
}

# Of a square matrix that could be either. A flow network may well have a node named "source".
looks_adjacent <- function(x, keys) {
  if (!is.numeric(x) || has_node_names(x)) return(TRUE)
  !all(c("from", "to") %in% keys) && isTRUE(all(diag(x) == 0))
}

# `read.csv()` respells the names of the columns, and not those of the rows.
has_node_names <- function(x) {
  rows <- rownames(x)
  if (is.null(rows)) return(FALSE)
  identical(rows, colnames(x)) || (all(validEnc(rows)) && identical(make.names(rows), colnames(x)))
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
  if (ncol(x) < 2L) {
    abort(
      sprintf("`%s` must have a column for each end of an edge.", name),
      hint = "If it was read from a file, check the `sep` that it was read with."
    )
  }
  columns <- lapply(seq_len(ncol(x)), function(k) if (is.matrix(x)) x[, k] else .subset2(x, k))
  names(columns) <- if (is.null(colnames(x))) character(ncol(x)) else colnames(x)
  chosen <- choose_ends(columns, name)
  ends <- columns[chosen]
  is_plain <- vapply(ends, function(end) is.atomic(end) && length(end) == nrow(x), NA)
  if (!all(is_plain)) abort_ends(ends, name)
  for (end in Filter(anyNA, ends)) {
    abort(sprintf("Edge %.0f of `%s` has the node NA.", which.max(is.na(end)), name))
  }
  is_name <- vapply(ends, is_text, NA)
  if (is_name[1L] != is_name[2L]) abort_ends(ends, name)
  edges <- if (is_name[1L]) name_nodes(ends, name, nodes) else number_nodes(ends, name, nodes)
  c(edges, list(directed = TRUE, spare = spare_columns(columns, chosen)))
}

is_text <- function(x) is.character(x) || is.factor(x)

abort_ends <- function(ends, name) {
  columns <- if (all(nzchar(names(ends)))) paste("columns", quote_names(ends)) else "two columns"
  abort(sprintf("The %s of `%s` must both hold node numbers, or both names.", columns, name))
}

quote_names <- function(columns) toString(encodeString(names(columns), quote = "`"))

# Names without their case, spaces and punctuation. A byte order mark goes too, in each form that
# `read.csv()` leaves it in, and so does the X that it puts before a space.
column_keys <- function(names) {
  mark <- "^(\\xef\\xbb\\xbf|\\xc3\\xaf(\\xc2\\xbb\\xc2\\xbf|[.]{2})|X[.]U[.]FEFF[.]|X[.]+(?=\\D))"
  names <- sub(mark, "", enc2utf8(as.character(names)), perl = TRUE, useBytes = TRUE)
  names <- gsub("[ -/:-@[-`{-~\\t\\r]|\\xc2\\xa0", "", names, perl = TRUE, useBytes = TRUE)
  # Unlike `tolower()`, this takes any bytes, and is the same in every locale.
  names <- gsub("[\\x80-\\xff]", "?", names, perl = TRUE, useBytes = TRUE)
  chartr("A-Z", "a-z", replace(names, is.na(names), ""))
}

# The names of an edge's two ends. Those of `loose_ends` often mean something else, such as times.
usual_ends <- list(
  list("from", "to"),
  list(c("source", "src", "origin", "orig"), c("target", "tgt", "destination", "dest", "dst")),
  list("sender", c("receiver", "recipient"))
)
loose_ends <- list(list("start", "end"), list("u", "v"), list("i", "j"), list("1", "2"))

# The names that a column of row numbers is read back with, each with the name that would follow it
# if the reader had made up all the names.
row_number_keys <- c("", "1", "unnamed0", "unnamed01", "x", "x1", "v1")
following_keys <- c("", "2", "unnamed1", NA, "y", "x2", "v2")

is_edge_id <- function(keys) {
  grepl("^(edge|link|row|line|record|e|f)?(id|index|idx|key|no|nr)$", keys) |
    grepl("^(edge|row|line|rn|rownames?|(edge|row|line)num(ber)?)$", keys)
}

weight_keys <- c("weight", "weights", "edgeweight", "wt")

# So that `FromNodeId`, `source_id` and `node_from` are known too.
end_words <- function(keys) {
  gsub("^(node|vertex|id)+(?=.)|(?<=.)(node|vertex|id|name|label)+$", "", keys, perl = TRUE)
}

# The positions of each pair of columns that are named as the two ends.
named_ends <- function(keys, pairs = usual_ends) {
  words <- end_words(keys)
  found <- list()
  for (pair in pairs) {
    for (from in which(words %in% pair[[1L]])) {
      found <- c(found, lapply(which(words %in% pair[[2L]]), function(to) c(from, to)))
    }
  }
  found
}

abort_columns <- function(message, name) {
  hint <- "Give `%s` with only the columns that you mean, and name them `from`, `to` and `weight`."
  abort(message, hint = sprintf(hint, name))
}

# The positions of the columns that the edges come from and go to.
choose_ends <- function(columns, name) {
  keys <- column_keys(names(columns))
  pairs <- named_ends(keys)
  if (length(pairs) == 1L) return(pairs[[1L]])
  left <- which(!keys %in% weight_keys)
  if (length(left) < 2L) {
    abort_columns(sprintf("`%s` has weights, but not a column for each end.", name), name)
  }
  while (length(left) > 2L && is_row_numbers(columns[left], keys[left], name)) left <- left[-1L]
  first <- left[1:2]
  for (pair in pairs) if (setequal(pair, first)) return(pair)
  check_unnamed_ends(columns, keys, first, name)
  check_header(columns[first], name)
  first
}

# Whether the first column only numbers the rows.
is_row_numbers <- function(columns, keys, name) {
  first <- columns[[1L]]
  k <- match(keys[1L], row_number_keys)
  if (is.na(k)) {
    if (!is_edge_id(keys[1L]) || anyDuplicated(first)) return(FALSE)
    if (has_pair(named_ends(keys, c(usual_ends, loose_ends)), 2:3)) return(TRUE)
  } else if (identical(keys[2L], following_keys[k])) {
    if (!is_counting(first)) return(FALSE)
  } else if (could_be_row_names(first, keys[1L])) {
    return(TRUE)
  }
  is_numbers_before_names(columns, name)
}

# Of a first column that its name leaves in doubt, which only the next two can settle.
is_numbers_before_names <- function(columns, name) {
  if (!could_be_end(columns[[3L]])) return(FALSE)
  if (is.numeric(columns[[1L]]) && is_text(columns[[2L]])) return(TRUE)
  abort_columns(name = name, sprintf(
    "The column %s of `%s` could number the rows, or be one end of the edges.",
    quote_names(columns[1L]), name
  ))
}

# A subset of a data frame keeps its row names. X1 and V1 are too often an end to be trusted so far.
could_be_row_names <- function(x, key) {
  if (key %in% c("x1", "v1")) is_counting(x) else !anyDuplicated(x)
}

has_pair <- function(pairs, pair) any(vapply(pairs, identical, NA, pair))

is_counting <- function(x) {
  is.numeric(x) && length(x) > 1L && x[1L] %in% 0:1 && isTRUE(all(diff(x) == 1))
}

could_be_end <- function(x) {
  is_text(x) || (is.numeric(x) && all(x >= 0 & x == trunc(x), na.rm = TRUE))
}

# The columns at `first` are the ends only if no name says otherwise.
check_unnamed_ends <- function(columns, keys, first, name) {
  words <- end_words(keys)
  # These are also the names that a reader makes up.
  loose <- named_ends(replace(keys, keys %in% c("1", "2"), ""), loose_ends)
  if (has_pair(loose, first)) return()
  is_astray <- function(side) {
    words %in% unlist(lapply(usual_ends, `[[`, side)) & seq_along(words) != first[side]
  }
  astray <- union(which(is_astray(1L) | is_astray(2L)), unlist(loose))
  if (length(astray) == 0L) return()
  abort_columns(name = name, sprintf(
    "The names of the columns of `%s` (%s) leave in doubt where the edges come from and go to.",
    name, quote_names(columns[sort(union(first, astray))])
  ))
}

# A file may have been read with the wrong `header`.
check_header <- function(ends, name) {
  if (length(ends[[1L]]) < 2L) return()
  is_named_like <- function(pattern) all(grepl(pattern, names(ends), useBytes = TRUE))
  top <- vapply(ends, function(end) if (is_text(end)) as.character(end[1L]) else "", "")
  if (is_named_like("^(V|X|[.]{3})[0-9]+$") && length(named_ends(column_keys(top))) > 0L) {
    abort(
      sprintf("The first row of `%s` looks like the names of its columns.", name),
      hint = "Read the file with `header = TRUE`. If that row is an edge, name the columns."
    )
  }
  # Neighbours, such as X1 and X2, are what `data.frame()` calls the columns of a matrix.
  if (is_named_like("^X?[0-9]+$") && abs(diff(as.numeric(sub("X", "", names(ends))))) != 1) {
    abort(
      sprintf("The names of the columns of `%s` (%s) look like an edge.", name, quote_names(ends)),
      hint = "Read the file with `header = FALSE`, or name the columns `from` and `to`."
    )
  }
}

# Those that are neither the ends, nor numbers for the rows, nor left by a trailing comma.
spare_columns <- function(columns, ends) {
  keys <- column_keys(names(columns))
  is_before <- seq_along(columns) < min(ends) & !keys %in% weight_keys
  is_number <- is_before & (keys %in% row_number_keys | grepl("^(x|unnamed0)?[0-9]+$", keys))
  is_empty <- vapply(columns, function(column) is.logical(column) && all(is.na(column)), NA)
  columns[-c(ends, which(is_number | is_edge_id(keys) | (is_empty & keys %in% row_number_keys)))]
}

choose_weights <- function(columns, name) {
  hint <- "Give `asDeviceGraph()` a column of numbers as `weights`, or `weights = NA` for none."
  is_named <- names(columns) %in% "weight"
  if (!any(is_named)) is_named <- column_keys(names(columns)) %in% weight_keys
  found <- columns[if (any(is_named)) is_named else vapply(columns, holds_amounts, NA)]
  if (length(found) == 0L) return(NULL)
  if (length(found) > 1L || (!any(is_named) && length(columns) > 1L)) {
    message <- "`%s` has no single column `weight`, and the weights could be in %s."
    abort(sprintf(message, name, quote_names(found)), hint = hint)
  }
  if (!is.numeric(found[[1L]]) && length(found[[1L]]) > 0L) {
    abort(hint = hint, sprintf(
      "The column %s of `%s` would be the weights, but is of class %s.",
      quote_names(found), name, dQuote(class(found[[1L]])[1L], FALSE)
    ))
  }
  if (!any(is_named)) {
    message(sprintf(
      "The column %s is taken as the weights. For none, use `asDeviceGraph(weights = NA)`.",
      quote_names(found)
    ))
  }
  if (is.numeric(found[[1L]])) found[[1L]] else numeric()
}

# A decimal comma or a stray word turns a file's numbers into text.
holds_amounts <- function(column) {
  if (!is_text(column)) return(is.numeric(column) || inherits(column, "difftime"))
  sample <- as.character(utils::head(column, 100L))
  isTRUE(mean(grepl("^ *[-+]?[0-9][0-9.,]* *$", sample, useBytes = TRUE)) >= 0.5)
}

# Spaces, no-break spaces and byte order marks, at either end of a name.
trim_padding <- function(names) {
  padding <- "([ \\t\\r\\n]|\\xc2\\xa0|\\xef\\xbb\\xbf)+"
  gsub(sprintf("^%s|%s$", padding, padding), "", enc2utf8(names), perl = TRUE, useBytes = TRUE)
}

# The nodes of an edge list that has no `nodes`.
find_names <- function(ends, name) {
  labels <- lapply(ends, function(end) if (is.factor(end)) levels(end) else end)
  nodes <- unique(unlist(labels, use.names = FALSE))
  trimmed <- trim_padding(nodes)
  is_blank <- is.na(trimmed) | !nzchar(trimmed)
  for (end in if (any(is_blank)) ends) {
    k <- match(TRUE, as.character(end) %in% nodes[is_blank])
    if (is.na(k)) next
    abort(
      sprintf("Edge %.0f of `%s` has a blank node.", k, name),
      hint = "Remove such rows. A node that has no edges belongs in `nodes`."
    )
  }
  nodes <- nodes[!is_blank]
  trimmed <- trimmed[!is_blank]
  Encoding(trimmed) <- "bytes"
  if (k <- anyDuplicated(trimmed)) {
    alike <- encodeString(nodes[trimmed == trimmed[k]], quote = '"')
    abort(
      sprintf("The nodes %s and %s of `%s` differ only in spaces.", alike[1L], alike[2L], name),
      hint = "Remove the spaces with `trimws()`; or, if these are two nodes, list all in `nodes`."
    )
  }
  nodes
}

name_nodes <- function(ends, name, nodes) {
  if (is.null(nodes)) nodes <- find_names(ends, name)
  if (is.factor(nodes)) nodes <- as.character(nodes)
  if (!is.character(nodes) || anyNA(nodes) || anyDuplicated(nodes)) {
    abort("`nodes` must be the names of all the nodes, as strings, with no NA or repeat.")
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

labels_hint <- "If the numbers are labels, make both columns strings with `as.character()`."

number_nodes <- function(ends, name, nodes) {
  if (is.numeric(nodes) && length(nodes) > 1L) {
    abort(
      "`nodes` must be the number of nodes, or their names as strings.",
      hint = "If the numbers are labels, use `as.character()` on `nodes` and on both columns."
    )
  }
  greatest <- max(vapply(ends, greatest_end, 0, ends, name))
  edges <- list(from = as.integer(ends[[1L]]), to = as.integer(ends[[2L]]))
  if (is.null(nodes)) return(c(edges, nodes = check_gaps(edges, greatest, name)))
  names <- if (is_text(nodes)) check_strings(as.character(nodes), "nodes")
  if (!is.null(names)) nodes <- length(names)
  if (check_size(nodes, "nodes", .Machine$integer.max - 1L) < greatest) {
    message <- sprintf("`%s` has the node %.0f, but `nodes` has only %.0f.", name, greatest, nodes)
    abort(message, hint = labels_hint)
  }
  if (!is.null(names)) check_positions_meant(edges, names, name)
  c(edges, list(nodes = nodes, names = names))
}

greatest_end <- function(end, ends, name) {
  if (!is.numeric(end) && length(end) > 0L) abort_ends(ends, name)
  found <- greatest_node(if (is.integer(end)) end else as.double(end))
  if (found >= 0) return(found)
  abort(
    sprintf("Edge %.0f of `%s` has the node %s.", -found, name, format(end[-found])),
    hint = paste(
      "Node numbers are whole, from 1 to 2147483646.",
      if (end[-found] == 0) "If yours count from 0, add 1." else labels_hint
    )
  )
}

# Numbers that leave most nodes without an edge are more likely labels.
check_gaps <- function(edges, greatest, name) {
  # A table of all the numbers could take gigabytes.
  used <- if (greatest > 4 * length(edges$from)) {
    length(unique(c(edges$from, edges$to)))
  } else {
    sum(tabulate(edges$from, greatest) | tabulate(edges$to, greatest))
  }
  if (2 * used >= greatest) return(greatest)
  abort(
    sprintf("`%s` has the node %.0f, but its edges use only %.0f nodes.", name, greatest, used),
    hint = c(labels_hint, sprintf(
      "If there are that many nodes, say so with `asDeviceGraph(nodes = %.0f)`.", greatest
    ))
  )
}

check_positions_meant <- function(edges, names, name) {
  if (!any(grepl("^[0-9]", names))) return()
  used <- unique(c(edges$from, edges$to))
  as_labels <- match(used, suppressWarnings(as.numeric(names)))
  if (anyNA(as_labels) || all(as_labels == used)) return()
  abort(
    sprintf("The numbers in `%s` could be positions in `nodes`, or the names in it.", name),
    hint = "Make both columns strings: `nodes[column]` for positions, or `as.character(column)`."
  )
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
  hint <- "Give an edge list with weights as a data frame, or name its columns `from` and `to`."
  if (nrow(x) != ncol(x)) {
    abort(hint = hint, sprintf(
      "`%s` is %d x %d, but an adjacency matrix is square, and an edge list has two columns.",
      name, nrow(x), ncol(x)
    ))
  }
  if (could_be_edges(x)) {
    abort(
      sprintf("`%s` could be an adjacency matrix, or a list of edges with their weights.", name),
      hint = c(hint, "Give an adjacency matrix the same names for its rows and its columns.")
    )
  }
  rows <- rownames(x)
  columns <- colnames(x)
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

# Three edges with their weights make a square, in which the first two columns have no 0.
could_be_edges <- function(x) {
  if (is.table(x) || has_node_names(x)) return(FALSE)
  if (all(c("from", "to") %in% column_keys(colnames(x)))) return(TRUE)
  if (!is.numeric(x) || nrow(x) != 3L) return(FALSE)
  greatest_node(as.double(x[, 1:2])) > 0 && !isTRUE(all(x == t(x)))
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
