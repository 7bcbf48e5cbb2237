# Linear systems.

square <- function(a) {
  a <- as.matrix(numbers(unframed(a)))
  .check(
    rows_of(a) == columns_of(a), "The matrix must be square, not ", rows_of(a), " x ",
    columns_of(a), "."
  )
  .shaped(as.double(a), c(rows_of(a), rows_of(a)))
}

put_cell <- function(m, i, j, value) .set(m, .offset(i, j, rows_of(m)), value)

swap_rows <- function(m, a, b) {
  for (j in offsets_below(columns_of(m))) {
    held <- cell(m, a, j)
    m <- put_cell(m, a, j, cell(m, b, j))
    m <- put_cell(m, b, j, held)
  }
  m
}

# Gaussian elimination with partial pivoting, of a matrix and the columns to its right.
eliminate <- function(m) {
  n <- rows_of(m)
  sign <- 1
  for (k in offsets_below(n)) {
    best <- k
    for (i in offsets_below(n - k) + k) {
      if (isTRUE(abs(cell(m, i, k)) > abs(cell(m, best, k)))) best <- i
    }
    if (best != k) {
      m <- swap_rows(m, k, best)
      sign <- -sign
    }
    if (isTRUE(cell(m, k, k) == 0)) next
    for (j in offsets_below(columns_of(m) - k - 1L) + (k + 1L)) {
      factor <- cell(m, k, j) / cell(m, k, k)
      for (i in offsets_below(n - k - 1L) + (k + 1L)) {
        m <- put_cell(m, i, j, cell(m, i, j) - factor * cell(m, i, k))
      }
    }
  }
  list(upper = m, sign = sign)
}

# Back substitution. `entry(i, k)` gives an element of the upper triangular matrix.
substitute_back <- function(entry, b) {
  n <- rows_of(b)
  for (j in offsets_below(columns_of(b))) {
    for (k in rev(offsets_below(n))) {
      known <- cell(b, k, j) / entry(k, k)
      b <- put_cell(b, k, j, known)
      for (i in offsets_below(k)) b <- put_cell(b, i, j, cell(b, i, j) - known * entry(i, k))
    }
  }
  b
}

builtin()
solve <- function(a, b, tol = 2.220446049250313e-16) {
  given <- as.matrix(a)
  a <- square(a)
  n <- rows_of(a)
  right <- if (missing(b)) .shaped(empty(0), c(n, 0L)) else as.matrix(numbers(b))
  .check(rows_of(right) == n, "`b` has ", rows_of(right), " rows, but `a` has ", n, ".")
  extra <- columns_of(right)
  # The inverse is found too, as R refuses a system by its condition number.
  upper <- eliminate(.map_matrix(n, 2L * n + extra, function(i, j) {
    if (j < n) {
      cell(a, i, j)
    } else if (j < 2L * n) {
      as.double(i == j - n)
    } else {
      as.double(cell(right, i, j - 2L * n))
    }
  }))$upper
  .check(
    !holds_anywhere(offsets_below(n), function(k) cell(upper, k, k) == 0),
    "The system is exactly singular."
  )
  solved <- substitute_back(
    function(i, k) cell(upper, i, k),
    .map_matrix(n, n + extra, function(i, j) cell(upper, i, j + n))
  )
  inverse <- .map_matrix(n, n, function(i, j) cell(solved, i, j))
  condition <- 1 / (norm(a) * norm(inverse))
  .check(
    anyNA(a) | tol <= 0 | isTRUE(condition >= tol),
    "The system is computationally singular: the reciprocal condition number is ", condition, "."
  )
  if (missing(b)) return(.labelled(inverse, colnames(given), rownames(given)))
  found <- .map_matrix(n, extra, function(i, j) cell(solved, i, j + n))
  .labelled(.shaped(found, c(n, extra), is.matrix(b)), colnames(given), colnames(b))
}

builtin()
det <- function(x) {
  reduced <- eliminate(square(x))
  reduced$sign * prod(.map(rows_of(x), function(k) cell(reduced$upper, k, k)))
}

builtin()
determinant <- function(x, logarithm = TRUE) {
  logarithm <- as.logical(logarithm)
  reduced <- eliminate(square(x))
  pivots <- .map(rows_of(x), function(k) cell(reduced$upper, k, k))
  modulus <- if (logarithm) sum(log(abs(pivots))) else prod(abs(pivots))
  is_negative <- (sum(pivots < 0) %% 2L == 1L) != (reduced$sign < 0) & all(pivots != 0)
  structure(
    list(modulus = structure(modulus, logarithm = logarithm), sign = .select(is_negative, -1L, 1L)),
    class = "det"
  )
}

builtin()
chol <- function(x) {
  r <- square(x)
  n <- rows_of(r)
  for (j in offsets_below(n)) {
    for (i in offsets_below(j + 1L)) {
      rest <- cell(r, i, j)
      for (k in offsets_below(i)) rest <- rest - cell(r, k, i) * cell(r, k, j)
      .check(i < j | rest > 0, "The leading minor of order ", j + 1L, " is not positive definite.")
      r <- put_cell(r, i, j, if (i < j) rest / cell(r, i, i) else sqrt(rest))
    }
  }
  upper <- labelled_like(.map_matrix(n, n, function(i, j) .select(i <= j, cell(r, i, j), 0)), x)
  if (.rank(x) == 2L) attributed_like(upper, x) else upper
}

builtin(refused = "k")
backsolve <- function(r, x, k, upper.tri = TRUE, transpose = FALSE) {
  is_matrix <- is.matrix(x)
  x <- as.matrix(numbers(unframed(x)))
  r <- square(r)
  n <- rows_of(r)
  .check(rows_of(x) >= n, "`x` has ", rows_of(x), " rows, but `r` has ", n, ".")
  .check(
    !holds_anywhere(offsets_below(n), function(k) cell(r, k, k) == 0), "The matrix is singular."
  )
  # A lower triangle is an upper one, read backwards.
  place <- function(k) .select(upper.tri != transpose, k, n - 1L - k)
  entry <- function(i, k) {
    if (transpose) cell(r, place(k), place(i)) else cell(r, place(i), place(k))
  }
  solved <- substitute_back(
    entry, .map_matrix(n, columns_of(x), function(i, j) as.double(cell(x, place(i), j)))
  )
  .shaped(
    .map_matrix(n, columns_of(x), function(i, j) cell(solved, place(i), j)), c(n, columns_of(x)),
    is_matrix
  )
}

builtin(refused = "k")
forwardsolve <- function(l, x, k, upper.tri = FALSE, transpose = FALSE) {
  backsolve(l, x, upper.tri = upper.tri, transpose = transpose)
}

builtin()
chol2inv <- function(x) tcrossprod(backsolve(x, diag(rows_of(x))))
