# Variances and correlations.

# R sums products in a type with a wider exponent. We speculate that doubles are enough. Once that
# has failed, the deviations are divided by this power of two, which is exact.
unit_of <- function(deviations) {
  if (may_assume("products are in range")) return(1)
  top <- .fold("max", deviations, function(v) if (is.finite(v)) abs(v))
  .select(top > 0x1p400 | (top > 0 & top < 0x1p-400), 2^floor(log2(top)), 1)
}

in_unit <- function(v, unit) if (is_constant(unit, 1)) v else v / unit

# Checks the speculation on a sum of products. One near 0 may have lost digits to underflow.
in_range <- function(total) {
  if (may_assume("products are in range")) {
    .assume_everywhere(is.finite(total) & abs(total) > 0x1p-800, "products are in range")
  }
  total
}

# The deviations from the mean, which are `values * unit`.
centred <- function(x, na.rm) {
  centre <- double_mean(x, na.rm)
  deviations <- .broadcast(function(v) as.double(v) - centre, .shaped(x))
  unit <- unit_of(deviations)
  list(values = .broadcast(function(v) in_unit(v, unit), deviations), unit = unit)
}

variance <- function(x, na.rm) {
  n <- count_in(x, na.rm)
  own <- centred(x, na.rm)
  squares <- in_range(.fold("sum", .map(length(x), function(k) {
    .select(is_counted_in(.at(x, k), na.rm), .at(own$values, k)^2, 0)
  })))
  as_precise_as(.select(n > 1L, squares / (n - 1) * own$unit * own$unit, NA), x)
}

builtin()
sd <- function(x, na.rm = FALSE) {
  if (.kind(x) == "frame") {
    .refuse("A data frame has no standard deviation.", hint = "Use `sapply(x, sd)`.")
  }
  sqrt(variance(numbers(x), na.rm))
}

builtin()
var <- function(x, y = NULL, na.rm = FALSE, use) {
  if (!missing(use)) return(cov(x, y, use))
  x <- at_most_matrix(unframed(x))
  if (is.null(y) && .rank(x) < 2L) return(variance(x, na.rm))
  cov(x, y, if (static_flag(na.rm, "na.rm")) "complete.obs" else "everything")
}

builtin()
cov <- function(x, y = NULL, use = "everything", method = c("pearson", "spearman")) {
  association(x, y, use, match.arg(method), FALSE)
}

builtin()
cor <- function(x, y = NULL, use = "everything", method = c("pearson", "spearman")) {
  association(x, y, use, match.arg(method), TRUE)
}

association <- function(x, y, use, method, is_scaled) {
  use <- match.arg(use, c("everything", "complete.obs", "na.or.complete", "pairwise.complete.obs"))
  x <- at_most_matrix(unframed(x))
  if (is.null(y) && .rank(x) < 2L) .refuse("Give both `x` and `y`, or a matrix `x`.")
  is_own <- is.null(y)
  y <- if (is_own) x else at_most_matrix(unframed(y))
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
  in_range(first)
  in_range(second)
  is_flat <- first == 0 | second == 0
  .warn(is_flat, "the standard deviation is zero")
  .select(is_flat, NA, max(min(product / (sqrt(first) * sqrt(second)), 1), -1))
}

pair_association <- function(x, y, method, is_scaled) {
  n <- length(x)
  a <- centred(scores(x, method), FALSE)
  b <- centred(scores(y, method), FALSE)
  product <- in_range(.fold("sum", .map(n, function(k) .at(a$values, k) * .at(b$values, k))))
  if (n < 2L) return(NA_real_)
  if (is_scaled) {
    correlation(product, .fold("sum", a$values^2), .fold("sum", b$values^2))
  } else {
    product / (n - 1) * a$unit * b$unit
  }
}

centred_columns <- function(x, method) {
  if (method == "spearman") {
    x <- .shaped(apply(as.matrix(x), 2L, scores, method), c(rows_of(x), columns_of(x)))
  }
  centres <- .map(columns_of(x), function(j) double_mean(line_of(x, 2L, j), FALSE))
  deviation <- function(i, j) as.double(cell(x, i, j)) - .at(centres, j)
  is_plain <- may_assume("products are in range")
  units <- if (!is_plain) {
    .map(columns_of(x), function(j) unit_of(.map(rows_of(x), function(i) deviation(i, j))))
  }
  unit <- function(j) if (is_plain) 1 else .at(units, j)
  list(
    values = .map_matrix(rows_of(x), columns_of(x), function(i, j) {
      in_unit(deviation(i, j), unit(j))
    }),
    unit = unit
  )
}

column_association <- function(x, y, is_own, method, is_scaled) {
  n <- rows_of(x)
  a <- centred_columns(x, method)
  b <- if (is_own) a else centred_columns(y, method)
  squares <- function(m) .map(columns_of(m), function(j) .fold("sum", line_of(m, 2L, j)^2))
  first <- squares(a$values)
  second <- if (is_own) first else squares(b$values)
  .map_matrix(columns_of(a$values), columns_of(b$values), function(i, j) {
    products <- .map(n, function(k) cell(a$values, k, i) * cell(b$values, k, j))
    product <- in_range(.fold("sum", products))
    value <- if (is_scaled) {
      correlation(product, .at(first, i), .at(second, j))
    } else {
      product / (n - 1) * a$unit(i) * b$unit(j)
    }
    .select(n < 2L, NA, .select(is_scaled & is_own & i == j, 1, value))
  })
}

builtin()
complete.cases <- function(...) {
  parts <- .joined_lists(.unroll(length(list(...)), function(k) {
    if (is_list(list(...)[[k]])) as_list(list(...)[[k]]) else list(list(...)[[k]])
  }))
  absent <- .unroll(length(parts), function(k) at_most_matrix(is.na(not_null(parts[[k]]))))
  n <- rows_of(absent[[1L]])
  for (part in absent) .check(rows_of(part) == n, "Not all arguments have the same length.")
  .map(n, function(i) {
    has_gap <- FALSE
    for (part in absent) has_gap <- has_gap | holds_anywhere(line_of(part, 1L, i), identity)
    !has_gap
  })
}

builtin()
cov2cor <- function(V) {
  V <- as_matrix(V)
  scales <- sqrt(1 / diag(square(V)))
  .warn(!all(is.finite(scales)), "diag(.) had 0 or NA entries; non-finite result is doubtful")
  shaped_like(.map_matrix(rows_of(V), rows_of(V), function(i, j) {
    .select(i == j, 1, .at(scales, i) * cell(V, i, j) * .at(scales, j))
  }), V)
}

builtin()
na.omit <- function(object) {
  if (.kind(object) == "null") return(NULL)
  if (.kind(object) == "frame" || (has_elements(object) && is_series(object))) {
    .refuse("`na.omit()` cannot take a data frame or a time series here.",
            hint = "Use `complete.cases()`.")
  }
  is_kept <- complete.cases(object)
  if (.kind(object) == "factor") return(with_codes(object, na.omit(.fields(object)$codes)))
  x <- numbers_or_strings(object)
  gone <- which(.labelled(!is_kept, .labels(x, 1L)))
  if (.rank(x) == 2L) gone <- gone + 0
  kept <- if (.rank(x) == 2L) x[is_kept, , drop = FALSE] else x[is_kept]
  if (has_attributes(x) && length(gone) == 0L) return(x)
  with_attribute(kept, "na.action", if (length(gone) > 0L) with_attribute(gone, "class", "omit"))
}
