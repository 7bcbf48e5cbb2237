# Tables of counts.

builtin(needs_attributes, refused = "exclude")
table <- function(..., exclude, useNA = c("no", "ifany", "always"), dnn = NULL) {
  use_na <- match.arg(useNA)
  given <- list(...)
  if (length(given) == 0L) .refuse("There is nothing to tabulate.")
  is_listed <- length(given) == 1L && is_list(..1)
  called <- if (!is.null(dnn)) dnn else if (is_listed) names(..1) else .call(c, .dots_names(1L))
  if (is.null(called)) .refuse("A list that is tabulated must have names here.")
  factors <- lapply(if (is_listed) as_list(..1) else given, function(x) {
    if (use_na != "no" && is.double(x)) .check(!any(is.nan(x)), "NaN cannot name a group here.")
    f <- as.factor(if (is.double(x)) .broadcast(function(v) .select(is.na(v), NA, v), x) else x)
    if (use_na == "no") f else with_na_level(f, use_na == "always" || anyNA(f))
  })
  n <- length(factors[[1L]])
  counts <- .broadcast(function(size) as_count(.present(size), n), bin_sizes(crossed(factors)))
  .attributed(as_cells(counts, factors), list(.axis_names = called, class = "table"))
}

with_na_level <- function(f, adds) {
  codes <- .broadcast(function(code) .select(is.na(code), nlevels(f) + 1L, code), .fields(f)$codes)
  new_factor(codes, c(levels(f), rep(.na(""), adds)))
}

# A subset or a transpose of a table stays a table if it is still an array.
table_like <- function(values, x, axes) {
  if (.rank(values) == 0L || length(.attributes(x)) == 0L) return(values)
  values <- with_axis_names(values, axis_names(x, axes))
  with_attribute(values, "class", if (has_class(x, "table") && is.array(values)) "table")
}

builtin()
marginSums <- function(x, margin = NULL) {
  if (is.null(margin)) return(sum(not_null(x)))
  axes <- known_axes(margin, .rank(x))
  sizes <- extents_along(x, axes)
  totals <- .map(product_of(sizes), function(k) sum(slice_of(x, axes, k)))
  table_like(
    with_labels(.shaped(totals, sizes), lapply(axes, function(axis) .labels(x, axis))), x, axes
  )
}

builtin()
margin.table <- function(x, margin = NULL) marginSums(x, margin)

builtin()
proportions <- function(x, margin = NULL) {
  if (is.null(margin)) x / sum(x) else sweep(x, margin, marginSums(x, margin), "/")
}

builtin()
prop.table <- function(x, margin = NULL) proportions(x, margin)
