# Distances between the rows of a matrix.

builtin()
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

# The lower triangle, by columns.
distance_vector <- function(x) {
  all <- .shaped(distance_matrix(x), c(rows_of(.fields(x)$points), rows_of(.fields(x)$points)))
  all[lower.tri(all)]
}

method("as.numeric", "distances")
distances_as.numeric <- function(x) distance_vector(x)

method("length", "distances")
distances_length <- function(x) length(distance_vector(x))

builtin()
mahalanobis <- function(x, center, cov, inverted = FALSE) {
  x <- numbers(unframed(x))
  x <- if (.rank(x) == 2L) as_matrix(x) else matrix(x, 1L)
  if (!is.logical(center)) {
    .check(length(center) == 1L | length(center) == columns_of(x), "`center` has ", length(center),
           " elements, but `x` has ", columns_of(x), " columns.")
    x <- sweep(x, 2L, center)
  }
  rowSums((x %*% if (inverted) cov else solve(cov)) * x)
}
