# Totals by group.

# How values fall into `count` bins, of which `is_sparse` some may stand for no value at all. The
# bin of an NA is NA.
grouping <- function(count, bins, labels, is_sparse) {
  list(count = count, bins = bins, labels = labels, is_sparse = is_sparse)
}

groups_of <- function(x) {
  if (is.character(x)) x <- factor_of_strings(x)
  if (.kind(x) == "factor") {
    return(grouping(
      length(levels(x)), .map(length(x), function(k) level_offset(x, k)), levels(x), FALSE
    ))
  }
  if (is_list(x)) {
    if (length(x) != 1L) {
      .refuse("Only one grouping is supported here.", hint = "Combine them into one beforehand.")
    }
    return(groups_of(as_list(x)[[1L]]))
  }
  x <- .shaped(numbers(x))
  known <- function(v) if (!is.na(v)) v
  low <- .fold("min", x, known)
  span <- as.double(.fold("max", x, known)) - low
  is_whole <- is_counted(x) ||
    !holds_anywhere(x, function(v) is.nan(v) | v != floor(v) | abs(v) > 1e15)
  if (
    .expects(
      is_whole & span >= 0 & span < max(length(x), 1024L), "the groups are close whole numbers"
    )
  ) {
    count <- .whole(span) + 1L
    value <- function(k) {
      if (is.logical(x)) {
        k + low > 0L
      } else if (is_counted(x)) {
        k + low
      } else {
        k + as.double(low)
      }
    }
    bins <- .lift(function(v) .select(is.na(v), NA, .whole(v) - .whole(low)), x)
    return(grouping(count, bins, as_strings(.map(count, value)), TRUE))
  }
  .check(!holds_anywhere(x, is.nan), "NaN cannot name a group here.")
  values <- sort(unique(x))
  bins <- .lift(function(v) .select(is.na(v), NA, count_not_above(values, v) - 1L), x)
  grouping(length(values), bins, as_strings(values), FALSE)
}

bin_totals <- function(operator, groups, rule) {
  .histogram(operator, groups$count, length(groups$bins), function(k) {
    bin <- .at(groups$bins, k)
    if (!is.na(bin)) bin
  }, rule)
}

bin_sizes <- function(groups) bin_totals("add", groups, function(k) as.integer64(1L))

tabulate <- function(bin, nbins = max(1L, bin, na.rm = TRUE)) {
  if (.kind(bin) == "factor") bin <- .fields(bin)$codes
  count <- size_of(nbins, "nbins")
  .check(length(bin) < 2147483647L, "There are too many values to count in integers.")
  .histogram("add", count, length(bin), function(k) {
    offset <- .as_offset(.at(bin, k))
    if (offset >= 0L & offset < count) offset
  }, function(k) 1L)
}

# The sum of each group's values, as `sum()` would give it. `value` takes an offset.
group_sums <- function(groups, value, model, na.rm) {
  if (!is_counted(model)) {
    return(as_precise_as(
      bin_totals("sum", groups, function(k) if (is_counted_in(value(k), na.rm)) value(k)), model
    ))
  }
  totals <- bin_totals("add", groups, function(k) if (!is.na(value(k))) as.integer64(value(k)))
  gaps <- bin_totals("max", groups, function(k) !na.rm & is.na(value(k)))
  .lift(function(total, gap) .select(gap > 0L, NA, total), totals, gaps)
}

rowsum <- function(x, group, reorder = TRUE, na.rm = FALSE) {
  if (.kind(x) == "frame") {
    .refuse("`rowsum()` takes a vector or a matrix here.", hint = "Use `as.matrix()` first.")
  }
  x <- numbers(x)
  if (is.logical(x)) .refuse("`rowsum()` needs numbers, not logical values.")
  if (!is_constant(reorder, TRUE)) refuse_argument(TRUE, "reorder")
  n <- rows_of(x)
  .check(length(group) == n, "`group` has ", length(group), " elements for ", n, " rows.")
  groups <- groups_of(group)
  groups$bins <- .lift(function(bin) {
    .check(!is.na(bin), "`group` has missing values.")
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
    totals <- .lift(
      function(total) .select(abs(total) > 2147483647L, NA, .narrow_or_na(total)),
      totals
    )
  }
  .labelled(.shaped(totals, c(groups$count, columns_of(x))), groups$labels, colnames(x))[
    is_used, , drop = FALSE
  ]
}

split <- function(x, f, drop = FALSE) {
  if (is_list(x) || .kind(x) == "factor") {
    .refuse(
      "Only a vector can be split here.",
      hint = "Split the positions: `split(seq_len(nrow(d)), f)`."
    )
  }
  .check(
    length(f) == length(x) | is_list(f), "`f` has ", length(f), " elements for ", length(x),
    " values."
  )
  groups <- groups_of(f)
  split_by(x, groups_of(as_factor(groups, groups$is_sparse || static_flag(drop, "drop"))))
}

split_by <- function(x, groups) {
  .check(length(groups$bins) == length(x), "The groups and the values must have the same length.")
  starts <- starts_for(bin_sizes(groups))
  offsets <- stable_order(.lift(
    function(bin) .narrow(.select(is.na(bin), groups$count, bin)),
    groups$bins
  ))
  grouped <- rearranged(x, .present(.at(starts, groups$count)), function(k) {
    .present(.at(offsets, k))
  })
  ragged(.shaped(grouped), starts, groups$labels, names(grouped))
}

# The value of `f` for each group, or NA for one that is empty.
by_group <- function(x, groups, sizes, f, ...) {
  name <- .function_name(f)
  settings <- list(...)
  is_known <- has_elements(x) && !is.character(x) && !is.complex(x) &&
    (length(settings) == 0L || (length(settings) == 1L && argument_name(settings, 1L) == "na.rm"))
  na.rm <- is_known && length(settings) == 1L && settings[[1L]]
  value <- function(k) .at(x, k)
  totals <- if (is_known) {
    switch(name,
      length = .lift(.narrow_or_na, sizes),
      sum = group_sums(groups, value, .na(x), na.rm),
      mean = group_sums(groups, function(k) .real(value(k)), .real(.na(x)), na.rm) /
        bin_totals("add", groups, function(k) as.integer64(is_counted_in(value(k), na.rm))),
      min = ,
      max = if (!is_counted(x) && is_constant(na.rm, FALSE)) bin_totals(name, groups, value)
    )
  }
  if (!is.null(totals)) {
    return(.lift(function(total, size) .select(size > 0L, total, NA), totals, sizes))
  }
  parts <- split_by(x, groups)
  single_results(groups$count, function(k) {
    if (.at(sizes, k) > 0L) unname(f(ragged_element(parts, k), ...)) else NA
  })
}

tapply <- function(X, INDEX, FUN, ...) {
  if (is_list(INDEX) && !is.null(names(INDEX))) {
    .refuse("`INDEX` cannot have names here.", hint = "Give the vector itself.")
  }
  groups <- groups_of(INDEX)
  .check(length(groups$bins) == length(X), "`X` and `INDEX` must have the same length.")
  sizes <- bin_sizes(groups)
  values <- .labelled(by_group(X, groups, sizes, match.fun(FUN), ...), groups$labels)
  if (groups$is_sparse) values <- values[sizes > 0L]
  .labelled(.shaped(values, length(values)), names(values))
}

ave <- function(x, g, FUN = mean) {
  groups <- groups_of(g)
  .check(length(groups$bins) == length(x), "`x` and the groups must have the same length.")
  values <- by_group(x, groups, bin_sizes(groups), match.fun(FUN))
  map_like(x, function(k) {
    if (is.na(.at(groups$bins, k))) .at(x, k) else .at(values, .at(groups$bins, k))
  })
}
