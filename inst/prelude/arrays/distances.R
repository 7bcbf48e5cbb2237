# Distances between the rows of a matrix.

dist <- function(x, method = c("euclidean", "manhattan", "maximum")) {
  .record("distances", points = as.matrix(x), method = match.arg(method))
}

distance_matrix <- function(x) {
  points <- .fields(x)$points
  method <- .fields(x)$method
  n <- rows_of(points)
  .check(!holds_anywhere(points, function(v) !is.finite(v)), "`dist()` needs finite values here.")
  values <- .map_matrix(n, n, function(i, j) {
    gaps <- .map(columns_of(points), function(k) {
      abs(as.double(cell(points, i, k)) - cell(points, j, k))
    })
    switch(
      method, euclidean = sqrt(.fold("add", gaps^2)), manhattan = .fold("add", gaps),
      maximum = .fold("max", gaps)
    )
  })
  labels <- if (is.null(rownames(points))) as_strings(seq_len(n)) else rownames(points)
  .labelled(values, labels, labels)
}
