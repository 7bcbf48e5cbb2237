# Totals by group.

# A grouping: `bins` has the offset of each value's bin among `count`, or NA for an NA. If
# `is_sparse`, the bins are a range of integers, and the empty ones are not groups.
binning <- function(count, bins, labels, is_sparse) {
  list(count = count, bins = bins, labels = labels, is_sparse = is_sparse)
}

groups_of <- function(x, by_label = TRUE) {
  if (is.character(x)) x <- factor_of_strings(x)
  if (.kind(x) == "factor") {
    return(binning(
      length(levels(x)), .map(length(x), function(k) level_offset(x, k)), levels(x), FALSE
    ))
  }
  if (is_list(x)) {
    if (length(x) != 1L) {
      .refuse(
        "Only one grouping is supported here.",
        hint = "Combine them beforehand, with `interaction()`."
      )
    }
    return(groups_of(as_list(x)[[1L]]))
  }
  x <- .shaped(numbers(x))
  known <- function(v) if (!is.na(v)) v
  low <- .fold("min", x, known)
  span <- as.double(.fold("max", x, known)) - low
  are_integral <- is_counted(x) ||
    !holds_anywhere(x, function(v) is.nan(v) | v != floor(v) | abs(v) > 1e15)
  are_dense <- are_integral & span >= 0 & span < max(length(x), 1024L)
  if (.speculate(are_dense, "the groups are integral and close together", optional = TRUE)) {
    count <- .integral(span) + 1L
    value <- function(k) {
      if (is.logical(x)) {
        k + low > 0L
      } else if (is_counted(x)) {
        k + low
      } else {
        k + as.double(low)
      }
    }
    bins <- .broadcast(function(v) .select(is.na(v), NA, .integral(v) - .integral(low)), x)
    return(binning(count, bins, as_strings(.map(count, value)), TRUE))
  }
  .check(!holds_anywhere(x, is.nan), "NaN cannot name a group here.")
  values <- sort(unique(x))
  if (by_label && is.double(x)) {
    labelled <- as_labelled(values)
    values <- .filter(offsets_below(length(values)), function(k) {
      k == 0L || .at(labelled, k) != .at(labelled, k - 1L)
    }, function(k, own) .at(values, k))
  }
  bins <- .broadcast(function(v) .select(is.na(v), NA, count_not_above(values, v) - 1L), x)
  binning(length(values), bins, as_strings(values), FALSE)
}

bin_totals <- function(operator, groups, rule) {
  .histogram(operator, groups$count, length(groups$bins), function(k) {
    bin <- .at(groups$bins, k)
    if (!is.na(bin)) bin
  }, rule)
}

bin_sizes <- function(groups) bin_totals("add", groups, function(k) as.integer64(1L))

builtin(sees_numbers)
tabulate <- function(bin, nbins = max(1L, bin, na.rm = TRUE)) {
  if (.kind(bin) == "factor") bin <- .fields(bin)$codes
  bin <- not_null(bin)
  count <- size_of(nbins, "nbins")
  .check(length(bin) < 2147483647L, "There are too many values to count in integers.")
  .histogram("add", count, length(bin), function(k) {
    offset <- .as_offset(.at(bin, k))
    if (offset >= 0L & offset < count) offset
  }, function(k) 1L)
}

# Each group's sum, in the form that `wide_sums()` gives. `value` takes an offset.
real_group_sums <- function(groups, value, na.rm) {
  total_of <- function(operator, term) bin_totals(operator, groups, function(k) term(value(k)))
  wide_sums(total_of, na.rm)
}

# The sum of each group's values, as `sum()` would give it.
group_sums <- function(groups, value, model, na.rm) {
  if (!is_counted(model)) {
    return(as_precise_as(sum_from(real_group_sums(groups, value, na.rm)), model))
  }
  totals <- bin_totals("add", groups, function(k) if (!is.na(value(k))) as.integer64(value(k)))
  gaps <- bin_totals("max", groups, function(k) !na.rm & is.na(value(k)))
  .broadcast(function(total, gap) .select(gap > 0L, NA, total), totals, gaps)
}

builtin()
rowsum <- function(x, group, reorder = TRUE, na.rm = FALSE) {
  if (.kind(x) == "frame") {
    .refuse("`rowsum()` takes a vector or a matrix here.", hint = "Use `as.matrix()` first.")
  }
  x <- at_most_matrix(x)
  if (is.logical(x)) .refuse("`rowsum()` needs numbers, not logical values.")
  if (!is_constant(reorder, TRUE)) refuse_argument(TRUE, "reorder")
  n <- rows_of(x)
  .check(length(group) == n, "`group` has ", length(group), " elements for ", n, " rows.")
  groups <- groups_of(group, FALSE)
  groups$bins <- .broadcast(function(bin) {
    .check(!is.na(bin), "`group` has missing values.", hint = "Drop those rows, or use `tapply()`.")
    bin
  }, groups$bins)
  is_used <- bin_sizes(groups) > 0L
  cells <- groups
  if (.rank(x) == 2L) {
    cells$count <- product_of(c(groups$count, columns_of(x)))
    cells$bins <- .map_matrix(n, columns_of(x), function(i, j) {
      .offset(.at(groups$bins, i), j, groups$count)
    })
  }
  totals <- group_sums(cells, function(k) .at(x, k), .na(x), na.rm)
  if (is_counted(x)) {
    totals <- .broadcast(
      function(total) .select(abs(total) > 2147483647L, NA, .narrow_or_na(total)),
      totals
    )
  }
  .labelled(.shaped(totals, c(groups$count, columns_of(x))), groups$labels, colnames(x))[
    is_used, , drop = FALSE
  ]
}

builtin()
split <- function(x, f, drop = FALSE) {
  x <- not_null(x)
  if (.kind(x) == "frame") {
    return(lapply(split(seq_len(nrow(x)), f, drop), function(rows) x[rows, , drop = FALSE]))
  }
  if (!has_elements(x)) return(lapply(split(seq_along(x), f, drop), function(places) x[places]))
  groups <- groups_of(f)
  drops <- static_flag(drop, "drop")
  groups <- groups_of(as_factor(groups, groups$is_sparse || drops, drops && .kind(f) == "factor"))
  n <- length(groups$bins)
  if (!.speculate(n == length(x), "there is a group for each value")) {
    .check(n > 0L | length(x) == 0L, "`f` is empty.")
    .warn(length(x) %% max(n, 1L) != 0L, "data length is not a multiple of split variable")
    groups$bins <- rep_len(groups$bins, length(x))
  }
  split_by(x, groups)
}

# The offsets that sort the values by group. Values with no group come last.
group_order <- function(groups) {
  key_of <- function(bin) .narrow(.select(is.na(bin), groups$count, bin))
  stable_order(.broadcast(key_of, groups$bins), groups$count + 1L)
}

split_by <- function(x, groups, offsets = group_order(groups)) {
  starts <- starts_for(bin_sizes(groups))
  n <- .present(.at(starts, groups$count))
  grouped <- rearranged(x, n, function(k) .present(.at(offsets, k)))
  ragged(.shaped(grouped), starts, groups$labels, names(grouped))
}

# The named builtin of each group in one pass, if a histogram can do it; otherwise NULL.
known_totals <- function(x, groups, sizes, name, settings = list()) {
  is_known <- has_elements(x) && !is.character(x) && !is.complex(x) &&
    (length(settings) == 0L || (length(settings) == 1L && argument_name(settings, 1L) == "na.rm"))
  na.rm <- is_known && length(settings) == 1L && settings[[1L]]
  value <- function(k) .at(x, k)
  if (is_known) {
    switch(name,
      length = .broadcast(function(size) as_count(.present(size), length(x)), sizes),
      sum = group_sums(groups, value, .na(x), na.rm),
      mean = as_precise_as(mean_from(
        real_group_sums(groups, value, na.rm),
        bin_totals("add", groups, function(k) as.integer64(is_counted_in(value(k), na.rm)))
      ), x),
      min = ,
      max = if (!is_counted(x) && is_constant(na.rm, FALSE)) bin_totals(name, groups, value)
    )
  }
}

# The value of `f` for each group, or `default` for one that is empty.
by_group <- function(x, groups, sizes, default, f, settings) {
  totals <- known_totals(x, groups, sizes, .function_name(f), settings)
  if (!is.null(totals)) {
    return(.broadcast(function(total, size) .select(size > 0L, total, default), totals, sizes))
  }
  parts <- split_by(if (has_elements(x)) x else seq_along(x), groups)
  part <- function(k) if (has_elements(x)) ragged_element(parts, k) else x[ragged_element(parts, k)]
  value_for <- function(group) .call(f, .joined_lists(list(list(group), settings)))
  single_results(groups$count, function(k) {
    if (.at(sizes, k) > 0L) unname(value_for(part(k))) else default
  })
}

# One group for each combination of levels, with the first factor's changing fastest.
crossed <- function(factors) {
  n <- length(factors[[1L]])
  for (f in factors) .check(length(f) == n, "All the groupings must have the same length.")
  sizes <- .call(c, unname(lapply(factors, function(f) length(levels(f)))))
  bins <- .map(n, function(k) {
    bin <- as.integer64(0L)
    for (f in rev_list(factors)) bin <- bin * length(levels(f)) + level_offset(f, k)
    bin
  })
  binning(product_of(sizes), bins, NULL, FALSE)
}

as_cells <- function(values, factors) {
  sizes <- .call(c, unname(lapply(factors, function(f) length(levels(f)))))
  with_labels(.shaped(values, sizes), lapply(factors, levels))
}

builtin()
tapply <- function(X, INDEX, FUN, ..., default = NA) {
  factors <- if (is_list(INDEX)) lapply(as_list(INDEX), as.factor)
  groups <- if (is.null(factors)) groups_of(INDEX) else crossed(factors)
  .check(length(groups$bins) == length(X), "`X` and `INDEX` must have the same length.")
  sizes <- bin_sizes(groups)
  values <- by_group(X, groups, sizes, default, match.fun(FUN), list(...))
  cells <- if (is.null(factors)) {
    values <- .labelled(values, groups$labels)
    if (groups$is_sparse) values <- values[sizes > 0L]
    .labelled(.shaped(values, length(values)), names(values))
  } else {
    with_axis_names(as_cells(values, factors), list_names(factors))
  }
  if (!.fits_in(default, cells)) return(cells)
  # If `FUN` is never called, the cells have the type of `default`.
  if (.speculate(holds_anywhere(sizes, function(size) size > 0L), "some group has a value")) {
    return(cells)
  }
  .tagged(cells, .select(sum(sizes) == 0L, .type_code(default), .type_code(cells)))
}

builtin()
ave <- function(x, ..., FUN = mean) {
  f <- match.fun(FUN)
  given <- list(...)
  if (length(given) == 0L) return(`array_[<-`(x, value = f(x)))
  groups <- if (length(given) == 1L) groups_of(..1) else crossed(lapply(given, as.factor))
  .check(length(groups$bins) == length(x), "`x` and the groups must have the same length.")
  # The default is the prelude's closure, which has no name.
  name <- if (missing(FUN)) "mean" else .function_name(f)
  sizes <- bin_sizes(groups)
  totals <- known_totals(x, groups, sizes, name)
  if (!is.null(totals)) {
    result <- map_like(x, function(k) {
      if (is.na(.at(groups$bins, k))) .at(x, k) else .at(totals, .at(groups$bins, k))
    })
    if (is.double(x)) return(result)
    # With nothing to assign, `x` keeps its type.
    return(.tagged(result, if (sum(sizes) == 0L) .type_code(x) else .type_code(result)))
  }
  offsets <- group_order(groups)
  parts <- split_by(x, groups, offsets)
  values <- .fields(each_as_list(groups$count, function(k) {
    part <- ragged_element(parts, k)
    value <- if (length(part) > 0L) .shaped(f(part)) else empty(NA)
    typed_like(rep_len(.as_held(value), length(part)), value)
  }))$values
  x[offsets[seq_along(values)] + 1L] <- values
  x
}
