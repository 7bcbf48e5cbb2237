# Totals and extremes.

# The arguments as one vector.
all_of <- function(...) {
  parts <- lapply(unname(list(...)), unframed)
  numbers(if (length(parts) == 1L) parts[[1L]] else .call(c, parts))
}

is_counted_in <- function(v, na.rm) !na.rm || !is.na(v)

count_in <- function(x, na.rm) {
  if (is_constant(na.rm, FALSE)) length(x) else count_where(x, function(v) is_counted_in(v, na.rm))
}

# Compensated sums, each of which is `(total + error) * scale`. R's own sum has a wider exponent, so
# a sum that is not finite is computed again from scaled terms. `total_of` takes an operator and a
# function of an element, and gives one total or several.
wide_sums <- function(total_of, na.rm) {
  term <- function(v) if (is_counted_in(v, na.rm)) as.double(v)
  total <- total_of("sum", term)
  if (may_assume("sums are finite")) {
    .assume_everywhere(all(is.finite(total)), "sums are finite")
    return(list(total = total, error = total_of("residue", term), scale = 1))
  }
  scaled <- function(v) if (is_counted_in(v, na.rm)) as.double(v) * 0x1p-100
  unless_finite <- function(usual, other) {
    .broadcast(function(plain, a, b) .select(is.finite(plain), a, b), total, usual, other)
  }
  list(
    total = unless_finite(total, total_of("sum", scaled)),
    error = unless_finite(total_of("residue", term), total_of("residue", scaled)),
    scale = unless_finite(1, 0x1p100)
  )
}

real_sum <- function(x, na.rm) wide_sums(function(operator, term) .fold(operator, x, term), na.rm)
sum_from <- function(parts) parts$total * parts$scale
double_sum <- function(x, na.rm) sum_from(real_sum(x, na.rm))

by_parts <- function(z, na.rm, f) {
  if (!is_constant(na.rm, FALSE)) z <- z[!na.rm | !is.na(z)]
  complex(real = f(Re(z)), imaginary = f(Im(z)))
}

builtin(summary_group, keeps_duration)
sum <- function(..., na.rm = FALSE) {
  for (x in list(...)) if (is_time(x)) return(total_duration(list(...), na.rm))
  x <- all_of(...)
  if (is.complex(x)) return(by_parts(x, na.rm, sum))
  if (!is_counted(x)) return(as_precise_as(double_sum(x, na.rm), x))
  total <- .fold("add", x, function(v) if (!is.na(v)) as.integer64(v))
  is_lost <- .is_wide(x) && .fold("add", x, function(v) if (!is.na(v)) abs(as.double(v))) > 9e18
  .warn(is_lost, "integer overflow - use sum(as.numeric(.))")
  .select(is_lost | (!na.rm & holds_anywhere(x, is.na)), NA, total)
}

builtin(summary_group)
prod <- function(..., na.rm = FALSE) {
  x <- all_of(...)
  if (is.complex(x)) return(Reduce(`*`, x[!na.rm | !is.na(x)], 1 + 0i))
  as_precise_as(.fold("product", x, function(v) if (is_counted_in(v, na.rm)) as.double(v)), x)
}

# The remainder of the division is added back, so that the mean of equal numbers is that number.
mean_from <- function(parts, counts) {
  means <- .broadcast(function(total, error, count) {
    n <- as.double(count)
    rough <- total / n
    .select(is.finite(rough), rough + (.fma(-rough, n, total) + error) / n, rough)
  }, parts$total, parts$error, counts)
  means * parts$scale
}

double_mean <- function(x, na.rm) {
  n <- count_in(x, na.rm)
  mean_from(real_sum(x, na.rm), n)
}

builtin(common_class)
mean <- function(x, trim = 0, na.rm = FALSE) {
  if (is_time(x)) return(time_like(mean(bare(x), trim, na.rm), x))
  if (.kind(x) == "frame") .refuse("A data frame has no mean.", hint = "Use `colMeans()`.")
  if (.kind(x) == "null") {
    .warn(TRUE, "argument is not numeric or logical: returning NA")
    return(NA_real_)
  }
  x <- numbers(x)
  if (is.complex(x)) return(by_parts(x, na.rm, mean))
  if (!is_constant(trim, 0)) return(trimmed_mean(x, trim, na.rm))
  as_precise_as(double_mean(x, na.rm), x)
}

builtin()
weighted.mean <- function(x, w, ..., na.rm = FALSE) {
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
  .keep_types()
  if (is_counted(x) && (.speculate(n > 0L, "there is a value to take the extreme of") || n > 0L)) {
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

method("min", "array")
array_min <- function(..., na.rm = FALSE) extreme("min", all_of(...), na.rm)

method("max", "array")
array_max <- function(..., na.rm = FALSE) extreme("max", all_of(...), na.rm)

builtin(reads_empty_list, summary_group, common_class)
range <- function(..., na.rm = FALSE, finite = FALSE) {
  x <- all_of(...)
  if (!is_constant(finite, FALSE)) x <- x[!finite | is.finite(x)]
  c(extreme("min", x, na.rm), extreme("max", x, na.rm))
}

method("any", "array")
array_any <- function(..., na.rm = FALSE) {
  # As one reduction, it can stop at the first TRUE.
  found <- .fold("max", all_of(...), function(v) {
    .select(isTRUE(as.logical(v)), 2L, .select(is.na(v), 1L, 0L))
  })
  .select(found == 1L & !na.rm, NA, found == 2L)
}

method("all", "array")
array_all <- function(..., na.rm = FALSE) !array_any(!all_of(...), na.rm = na.rm)

builtin(sees_numbers)
anyNA <- function(x, recursive = FALSE) holds_anywhere(is.na(x), identity)

# The offset of the first element that is `wanted`; else of the first that is not NA; else -1. As
# the minimum of a key that is never below the offset, it can stop at the first hit.
first_logical <- function(x, wanted) {
  rank <- .bit(48L)
  key <- .fold("min", offsets_below(length(x)), function(k) {
    v <- .at(x, k)
    k + .select(isTRUE(v == wanted), 0L, .select(is.na(v), 2L * rank, rank))
  })
  .select(key < rank, key, .select(key < 2L * rank, key - rank, -1L))
}

which_extreme <- function(x, sign) {
  if (.kind(x) == "frame") {
    .check(nrow(x) == 1L, "A data frame must have one row here.")
    x <- .labelled(.shaped(as.matrix(x)), names(x))
  }
  x <- bare(x)
  offset <- if (.kind(x) == "array" && is.logical(x) && .is_outermost()) {
    .present(first_logical(x, sign < 0))
  } else {
    .fold("which_min", x, function(v) if (!is.na(v)) sign * as.double(v))
  }
  labels <- names(x)
  n <- if (.speculate(offset >= 0L, "some value is not NA")) 1L else as.integer64(offset >= 0L)
  found <- position(offset, length(x))
  .labelled(
    .map(n, function(k) found), if (!is.null(labels)) .map(n, function(k) .at(labels, offset))
  )
}

builtin(reads_empty_list, sees_numbers)
which.min <- function(x) which_extreme(x, 1)

builtin(reads_empty_list, sees_numbers)
which.max <- function(x) which_extreme(x, -1)

line_of <- function(x, axis, k) {
  if (axis == 1L) {
    .map(columns_of(x), function(j) cell(x, k, j))
  } else {
    .map(rows_of(x), function(i) cell(x, i, k))
  }
}

by_line <- function(x, axis, na.rm, total) {
  x <- if (.rank(x) > 2L) numbers(x) else as_matrix(unframed(x))
  n <- if (axis == 1L) rows_of(x) else columns_of(x)
  totals <- .map(n, function(k) as_precise_as(total(line_of(x, axis, k), na.rm), x))
  if (axis == 1L || .rank(x) == 2L) return(.labelled(totals, .labels(x, axis)))
  axes <- .unroll(.rank(x) - 1L, function(k) k + 1L)
  totals <- with_labels(.shaped(totals, extents_along(x, axes)), axis_labels(x)[-1L])
  with_axis_names(totals, axis_names(x, axes))
}

builtin()
rowSums <- function(x, na.rm = FALSE) by_line(x, 1L, na.rm, double_sum)

builtin()
colSums <- function(x, na.rm = FALSE) by_line(x, 2L, na.rm, double_sum)

builtin()
rowMeans <- function(x, na.rm = FALSE) by_line(x, 1L, na.rm, double_mean)

builtin()
colMeans <- function(x, na.rm = FALSE) by_line(x, 2L, na.rm, double_mean)

builtin()
max.col <- function(m, ties.method = "random") {
  if (ties.method != "first") {
    .refuse("`max.col()` would break near ties at random.", hint = 'Add `ties.method = "first"`.')
  }
  m <- as_matrix(unframed(m))
  .map(rows_of(m), function(i) {
    line <- line_of(m, 1L, i)
    .select(anyNA(line), NA, .narrow(.fold("which_min", line, function(v) -as.double(v)) + 1L))
  })
}
