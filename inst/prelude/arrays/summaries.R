# Totals, extremes and running totals.

# The arguments as one vector.
all_of <- function(...) {
  if (length(list(...)) == 1L) numbers(..1) else numbers(.call(c, unname(list(...))))
}

is_counted_in <- function(v, na.rm) !na.rm || !is.na(v)

count_in <- function(x, na.rm) {
  if (is_constant(na.rm, FALSE)) length(x) else count_where(x, function(v) is_counted_in(v, na.rm))
}

# The sum is (total + error) * scale. R's own has a wider exponent, so terms that could overflow on
# the way are added apart, once a sum has been seen not to be finite.
real_sum <- function(x, na.rm) {
  if (.is_whole() && .hopes("sums are finite")) {
    term <- function(v) if (is_counted_in(v, na.rm)) as.double(v)
    total <- .fold("sum", x, term)
    .rely_everywhere_on(is.finite(total), "sums are finite")
    return(list(total = total, error = .fold("residue", x, term), scale = 1))
  }
  is_huge <- function(v) isTRUE(abs(as.double(v)) > 0x1p900)
  modest <- function(v) if (is_counted_in(v, na.rm) & !is_huge(v)) as.double(v)
  total <- .fold("sum", x, modest)
  huge <- .fold("add", x, function(v) if (is_huge(v)) as.double(v) * 0x1p-100)
  is_plain <- isTRUE(huge == 0)
  list(
    total = .select(is_plain, total, huge + total * 0x1p-100),
    error = .select(is_plain, .fold("residue", x, modest), 0), scale = .select(is_plain, 1, 0x1p100)
  )
}

double_sum <- function(x, na.rm) {
  parts <- real_sum(x, na.rm)
  parts$total * parts$scale
}

by_parts <- function(z, na.rm, f) {
  if (!is_constant(na.rm, FALSE)) z <- z[!na.rm | !is.na(z)]
  complex(real = f(Re(z)), imaginary = f(Im(z)))
}

sum <- function(..., na.rm = FALSE) {
  x <- all_of(...)
  if (is.complex(x)) return(by_parts(x, na.rm, sum))
  if (!is_counted(x)) return(as_precise_as(double_sum(x, na.rm), x))
  total <- .fold("add", x, function(v) if (!is.na(v)) as.integer64(v))
  is_lost <- .is_wide(x) && .fold("add", x, function(v) if (!is.na(v)) abs(as.double(v))) > 9e18
  .warn(is_lost, "integer overflow - use sum(as.numeric(.))")
  .select(is_lost | (!na.rm & holds_anywhere(x, is.na)), NA, total)
}

prod <- function(..., na.rm = FALSE) {
  x <- all_of(...)
  as_precise_as(.fold("product", x, function(v) if (is_counted_in(v, na.rm)) as.double(v)), x)
}

# The remainder of the division goes back in, so that the mean of equal numbers is that number.
double_mean <- function(x, na.rm) {
  n <- as.double(count_in(x, na.rm))
  parts <- real_sum(x, na.rm)
  rough <- parts$total / n
  exact <- rough + (.fma(-rough, n, parts$total) + parts$error) / n
  .select(is.finite(rough), exact, rough) * parts$scale
}

mean <- function(x, trim = 0, na.rm = FALSE) {
  if (.kind(x) == "frame") .refuse("A data frame has no mean.", hint = "Use `colMeans()`.")
  x <- numbers(x)
  if (is.complex(x)) return(by_parts(x, na.rm, mean))
  if (!is_constant(trim, 0)) return(trimmed_mean(x, trim, na.rm))
  as_precise_as(double_mean(x, na.rm), x)
}

weighted.mean <- function(x, w, na.rm = FALSE) {
  if (missing(w)) return(mean(x, na.rm = na.rm))
  .check(length(w) == length(x), "`x` and `w` must have the same length.")
  weight <- .map(length(x), function(k) {
    .select(is_counted_in(.at(x, k), na.rm), as.double(.at(w, k)), 0)
  })
  sum(.map(length(x), function(k) .select(.at(weight, k) == 0, 0, .at(x, k) * .at(weight, k)))) /
    sum(weight)
}

extreme <- function(operator, x, na.rm) {
  n <- count_in(x, na.rm)
  if (is_counted(x) && .expects(n > 0L, "there is a value to take the extreme of")) {
    best <- .fold(operator, x, function(v) if (!is.na(v)) v)
    return(.select(!na.rm & holds_anywhere(x, is.na), NA, best))
  }
  best <- .fold(operator, x, function(v) if (is_counted_in(v, na.rm)) .real(v))
  .warn(
    n == 0L, "no non-missing arguments to ", operator, "; returning ",
    if (operator == "min") "Inf" else "-Inf"
  )
  best
}

array_min <- function(..., na.rm = FALSE) extreme("min", all_of(...), na.rm)

array_max <- function(..., na.rm = FALSE) extreme("max", all_of(...), na.rm)

range <- function(..., na.rm = FALSE, finite = FALSE) {
  x <- all_of(...)
  if (!is_constant(finite, FALSE)) x <- x[!finite | is.finite(x)]
  c(extreme("min", x, na.rm), extreme("max", x, na.rm))
}

array_any <- function(..., na.rm = FALSE) {
  x <- all_of(...)
  is_true <- holds_anywhere(x, as.logical)
  .select(!is_true & !na.rm & holds_anywhere(x, is.na), NA, is_true)
}

array_all <- function(..., na.rm = FALSE) !array_any(!all_of(...), na.rm = na.rm)

anyNA <- function(x, recursive = FALSE) holds_anywhere(is.na(x), identity)

which_extreme <- function(x, sign) {
  x <- numbers(x)
  offset <- .fold("which_min", x, function(v) if (!is.na(v)) sign * as.double(v))
  labels <- names(x)
  n <- if (.expects(offset >= 0L, "some value is not NA")) 1L else as.integer64(offset >= 0L)
  found <- position(offset, length(x))
  .labelled(
    .map(n, function(k) found), if (!is.null(labels)) .map(n, function(k) .at(labels, offset))
  )
}

which.min <- function(x) which_extreme(x, 1)

which.max <- function(x) which_extreme(x, -1)

# Running totals ----

running <- function(operator, x) {
  totals <- .scan(operator, length(x), function(k) .real(.at(x, k)))
  .labelled(as_precise_as(totals, x), names(x))
}

# From the first element that is NA, or does not fit, all are.
running_integers <- function(operator, x) {
  n <- length(x)
  is_wide <- .is_wide(x)
  totals <- .scan(operator, n, function(k) as.integer64(.at(x, k)))
  overflows <- function(k) abs(.present(.at(totals, k))) > if (is_wide) 4e18 else 2147483647L
  as_given <- function(k) if (is_wide) .present(.at(totals, k)) else .narrow(.at(totals, k))
  if (.is_whole() && .hopes("the running totals are integers")) {
    return(.labelled(.map(n, function(k) {
      .rely_on(!is.na(.at(x, k)) & !overflows(k), "the running totals are integers")
      as_given(k)
    }), names(x)))
  }
  absent <- .scan("max", n, function(k) is.na(.at(x, k)))
  lost <- .scan("max", n, function(k) .at(absent, k) == 0L & overflows(k))
  .labelled(.map(n, function(k) {
    .warn(.at(lost, k) > 0L, "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'")
    .select(.at(absent, k) > 0L | .at(lost, k) > 0L, NA, as_given(k))
  }), names(x))
}

cumsum <- function(x) {
  x <- numbers(x)
  if (is_counted(x)) running_integers("add", x) else running("sum", x)
}

cumprod <- function(x) running("product", numbers(x))

cummax <- function(x) if (is_counted(numbers(x))) running_integers("max", x) else running("max", x)

cummin <- function(x) if (is_counted(numbers(x))) running_integers("min", x) else running("min", x)

# Rows and columns ----

line_of <- function(x, axis, k) {
  if (axis == 1L) {
    .map(columns_of(x), function(j) cell(x, k, j))
  } else {
    .map(rows_of(x), function(i) cell(x, i, k))
  }
}

by_line <- function(x, axis, na.rm, total) {
  x <- as_matrix(x)
  totals <- .map(.extent(x, axis), function(k) as_precise_as(total(line_of(x, axis, k), na.rm), x))
  .labelled(totals, .labels(x, axis))
}

rowSums <- function(x, na.rm = FALSE) by_line(x, 1L, na.rm, double_sum)

colSums <- function(x, na.rm = FALSE) by_line(x, 2L, na.rm, double_sum)

rowMeans <- function(x, na.rm = FALSE) by_line(x, 1L, na.rm, double_mean)

colMeans <- function(x, na.rm = FALSE) by_line(x, 2L, na.rm, double_mean)

max.col <- function(m, ties.method = "random") {
  if (ties.method != "first") {
    .refuse("`max.col()` would break near ties at random.", hint = 'Add `ties.method = "first"`.')
  }
  m <- as_matrix(m)
  .map(rows_of(m), function(i) {
    line <- line_of(m, 1L, i)
    .select(anyNA(line), NA, .narrow(.fold("which_min", line, function(v) -as.double(v)) + 1L))
  })
}

# Spread ----

centred <- function(x, na.rm) {
  centre <- double_mean(x, na.rm)
  .lift(function(v) as.double(v) - centre, x)
}

variance <- function(x, na.rm) {
  n <- count_in(x, na.rm)
  centre <- double_mean(x, na.rm)
  squares <- .fold("sum", x, function(v) if (is_counted_in(v, na.rm)) (as.double(v) - centre)^2)
  as_precise_as(.select(n > 1L, squares / (n - 1), NA), x)
}

sd <- function(x, na.rm = FALSE) {
  if (.kind(x) == "frame") {
    .refuse("A data frame has no standard deviation.", hint = "Use `sapply(x, sd)`.")
  }
  sqrt(variance(numbers(x), na.rm))
}

var <- function(x, y = NULL, na.rm = FALSE, use) {
  if (!missing(use)) return(cov(x, y, use))
  x <- numbers(x)
  if (is.null(y) && .rank(x) < 2L) return(variance(x, na.rm))
  cov(x, y, if (static_flag(na.rm, "na.rm")) "complete.obs" else "everything")
}

cov <- function(x, y = NULL, use = "everything", method = c("pearson", "spearman")) {
  association(x, y, use, match.arg(method), FALSE)
}

cor <- function(x, y = NULL, use = "everything", method = c("pearson", "spearman")) {
  association(x, y, use, match.arg(method), TRUE)
}

association <- function(x, y, use, method, is_scaled) {
  use <- match.arg(use, c("everything", "complete.obs", "na.or.complete", "pairwise.complete.obs"))
  x <- numbers(x)
  if (is.null(y) && .rank(x) < 2L) .refuse("Give both `x` and `y`, or a matrix `x`.")
  is_own <- is.null(y)
  y <- if (is_own) x else numbers(y)
  .check(
    rows_of(x) == rows_of(y), "Incompatible dimensions: ", rows_of(x), " and ", rows_of(y),
    " observations."
  )
  is_pairwise <- use == "pairwise.complete.obs" && max(.rank(x), .rank(y)) == 2L
  if (use != "everything" && !is_pairwise) {
    is_complete <- complete.cases(x, y)
    x <- if (.rank(x) == 2L) x[is_complete, , drop = FALSE] else x[is_complete]
    y <- if (is_own) x else if (.rank(y) == 2L) y[is_complete, , drop = FALSE] else y[is_complete]
  }
  if (max(.rank(x), .rank(y)) < 2L) {
    return(as_precise_as(pair_association(x, y, method, is_scaled), x))
  }
  values <- if (is_pairwise) {
    .map_matrix(columns_of(x), columns_of(y), function(i, j) {
      association(line_of(x, 2L, i), line_of(y, 2L, j), use, method, is_scaled)
    })
  } else {
    column_association(x, y, is_own, method, is_scaled)
  }
  .labelled(as_precise_as(values, x), colnames(x), colnames(y))
}

scores <- function(x, method) {
  if (method == "spearman") rank(.shaped(x), na.last = "keep") else .shaped(x)
}

correlation <- function(product, first, second) {
  is_flat <- first == 0 | second == 0
  .warn(is_flat, "the standard deviation is zero")
  .select(is_flat, NA, max(min(product / (sqrt(first) * sqrt(second)), 1), -1))
}

pair_association <- function(x, y, method, is_scaled) {
  n <- length(x)
  a <- centred(scores(x, method), FALSE)
  b <- centred(scores(y, method), FALSE)
  product <- .fold("sum", .map(n, function(k) .at(a, k) * .at(b, k)))
  if (n < 2L) return(NA_real_)
  if (is_scaled) {
    correlation(product, .fold("sum", a * a), .fold("sum", b * b))
  } else {
    product / (n - 1)
  }
}

centred_columns <- function(x, method) {
  if (method == "spearman") {
    x <- .shaped(apply(as.matrix(x), 2L, scores, method), c(rows_of(x), columns_of(x)))
  }
  centres <- .map(columns_of(x), function(j) double_mean(line_of(x, 2L, j), FALSE))
  .map_matrix(rows_of(x), columns_of(x), function(i, j) as.double(cell(x, i, j)) - .at(centres, j))
}

column_association <- function(x, y, is_own, method, is_scaled) {
  n <- rows_of(x)
  a <- centred_columns(x, method)
  b <- if (is_own) a else centred_columns(y, method)
  squares <- function(m) .map(columns_of(m), function(j) .fold("sum", line_of(m, 2L, j)^2))
  first <- squares(a)
  second <- if (is_own) first else squares(b)
  .map_matrix(columns_of(a), columns_of(b), function(i, j) {
    product <- .fold("sum", .map(n, function(k) cell(a, k, i) * cell(b, k, j)))
    value <- if (is_scaled) {
      correlation(product, .at(first, i), .at(second, j))
    } else {
      product / (n - 1)
    }
    .select(n < 2L, NA, .select(is_scaled & is_own & i == j, 1, value))
  })
}

complete.cases <- function(...) {
  parts <- .joined_lists(.unroll(length(list(...)), function(k) {
    if (is_list(list(...)[[k]])) as_list(list(...)[[k]]) else list(list(...)[[k]])
  }))
  absent <- .unroll(length(parts), function(k) is.na(parts[[k]]))
  n <- rows_of(absent[[1L]])
  for (part in absent) .check(rows_of(part) == n, "Not all arguments have the same length.")
  .map(n, function(i) {
    has_gap <- FALSE
    for (part in absent) has_gap <- has_gap | holds_anywhere(line_of(part, 1L, i), identity)
    !has_gap
  })
}
