# Running totals, differences and filters.

running <- function(operator, x) {
  totals <- .scan(operator, length(x), function(k) .real(.at(x, k)))
  .labelled(as_precise_as(totals, x), names(x))
}

is_huge <- function(v) isTRUE(abs(as.double(v)) > 0x1p900)

# R's own sum has a wider exponent, so terms that could overflow a partial sum are scaled down and
# summed separately.
running_sum <- function(x) {
  n <- length(x)
  sums <- function(term) .scan("sum", n, function(k) term(as.double(.at(x, k))))
  totals <- if (may_assume("no running term is huge")) {
    sums(function(v) {
      .assume(!is_huge(v), "no running term is huge")
      v
    })
  } else {
    modest <- sums(function(v) .select(is_huge(v), 0, v))
    huge <- sums(function(v) .select(is_huge(v), v * 0x1p-100, 0))
    .broadcast(function(own, large) {
      .select(isTRUE(large == 0), own, (large + own * 0x1p-100) * 0x1p100)
    }, modest, huge)
  }
  .labelled(as_precise_as(totals, x), names(x))
}

# The totals are NA from the first element that is NA, or the first total that overflows.
running_integers <- function(operator, x) {
  n <- length(x)
  is_wide <- .is_wide(x)
  totals <- .scan(operator, n, function(k) as.integer64(.at(x, k)))
  overflows <- function(k) abs(.present(.at(totals, k))) > if (is_wide) 4e18 else 2147483647L
  as_given <- function(k) if (is_wide) .present(.at(totals, k)) else .narrow(.at(totals, k))
  if (may_assume("the running totals are integers")) {
    return(.labelled(.map(n, function(k) {
      .assume(!is.na(.at(x, k)) & !overflows(k), "the running totals are integers")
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

builtin(reads_empty_list, math_group)
cumsum <- function(x) {
  if (is.null(x)) return(empty(0))
  if (.kind(x) == "frame") return(each_column(cumsum, list(x)))
  x <- numbers(x)
  if (is.complex(x)) {
    return(.labelled(complex(real = cumsum(Re(x)), imaginary = cumsum(Im(x))), names(x)))
  }
  if (is_counted(x)) running_integers("add", x) else running_sum(x)
}

builtin(reads_empty_list, math_group)
cumprod <- function(x) {
  if (.kind(x) == "frame") each_column(cumprod, list(x)) else running("product", numbers(x))
}

running_extreme <- function(operator, x) {
  if (.kind(x) == "frame") return(each_column(function(x) running_extreme(operator, x), list(x)))
  if (is.null(x)) return(empty(0))
  if (is_counted(numbers(x))) running_integers(operator, x) else running(operator, x)
}

builtin(reads_empty_list, math_group)
cummax <- function(x) running_extreme("max", x)

builtin(reads_empty_list, math_group)
cummin <- function(x) running_extreme("min", x)

builtin()
diff <- function(x, lag = 1L, differences = 1L) {
  if (.kind(x) == "null") return(NULL)
  if (is_time(x)) return(time_differences(x, lag, differences))
  x <- numbers(x)
  .check(lag >= 1 & differences >= 1, "`lag` and `differences` must be at least 1.")
  lag <- .as_offset(lag) + 1L
  .check(
    .rank(x) < 2L | lag * differences < rows_of(x), "The matrix has too few rows for this lag."
  )
  step <- function(x) {
    n <- max(rows_of(x) - lag, 0L)
    if (.rank(x) < 2L) return(x[seq_len(n) + lag] - .shaped(x[seq_len(n)]))
    x[seq_len(n) + lag, , drop = FALSE] - unname(x[seq_len(n), , drop = FALSE])
  }
  found <- step(x)
  if (!is_constant(differences, 1L)) {
    for (iteration in seq_len(differences - 1L)) found <- step(found)
  }
  if (!is_series(x)) return(found)
  times <- attribute(x, "tsp")
  as_series(
    found, if (!is.null(times)) times + c(lag * differences / times[[3L]], 0, 0),
    attribute(x, "class")
  )
}

as_series <- function(x, times, class) {
  exists <- length(x) > 0L && !is.null(times)
  .attributed(x, list(tsp = if (exists) times, class = if (exists) class))
}

is_series <- function(x) .kind(attribute(x, "tsp")) != "null"

# The class of a series with several columns depends on R's version.
multiple_series_class <- class(stats::ts(matrix(0, 1L, 2L)))

series_like <- function(values, x, times = attribute(x, "tsp")) {
  as_series(values, times, if (columns_of(values) > 1L) multiple_series_class else "ts")
}

# R would align two series by their times, which compiled code does not do.
require_same_times <- function(a, b) {
  .check(all(abs(a - b) < 1e-5), "Time series of different times cannot be combined here.",
         hint = "Use `as.numeric()` on them first.")
}

builtin()
filter <- function(x, filter, method = c("convolution", "recursive"), sides = 2L, circular = FALSE,
                   init = NULL) {
  method <- match.arg(method)
  x <- numbers(x)
  if (.rank(x) > 1L) {
    .refuse("`filter()` takes only a vector here.", hint = "Use `apply()` on a matrix.")
  }
  .check(!anyNA(filter), "`filter` has missing values.")
  .check(length(x) > 0L, "A time series must have one or more observations.")
  values <- if (method == "recursive") {
    fed_back(x, filter, init)
  } else {
    convolved(x, filter, sides, circular)
  }
  times <- attribute(x, "tsp")
  as_series(values, if (is.null(times)) c(1, length(x), 1) else times, "ts")
}

convolved <- function(x, weights, sides, circular) {
  n <- length(x)
  width <- length(weights)
  .check(width <= n, "`filter` is longer than the time series.")
  .check(sides == 1 | sides == 2, "`sides` must be 1 or 2.")
  shift <- .select(sides == 2, .present(width %/% 2L), 0L)
  .map(n, function(k) {
    total <- .fold("add", .map(width, function(j) {
      place <- k + shift - j
      as.double(.at(weights, j)) *
        .at(x, .select(place < 0L, place + n, .select(place >= n, place - n, place)))
    }))
    .select(circular | (k + shift >= width - 1L & k + shift < n), total, NA)
  })
}

fed_back <- function(x, weights, init) {
  width <- length(weights)
  .check(is.null(init) | length(init) == width, "`init` must be as long as `filter`.")
  values <- .map(width + length(x), function(k) {
    if (k >= width) {
      as.double(.at(x, k - width))
    } else if (is.null(init)) {
      0
    } else {
      as.double(.at(init, width - 1L - k))
    }
  })
  for (k in offsets_below(length(x)) + width) {
    total <- .at(values, k)
    for (j in offsets_below(width)) total <- total + .at(values, k - 1L - j) * .at(weights, j)
    values <- .set(values, k, total)
  }
  .map(length(x), function(k) .at(values, k + width))
}

builtin()
rle <- function(x) {
  if (!has_elements(x) || .rank(x) > 0L) .refuse("`rle()` needs a vector, but this is ", x, ".")
  n <- length(x)
  ends <- .filter(
    offsets_below(n), function(k) k + 1L == n || !isTRUE(.at(x, k) == .at(x, k + 1L)),
    function(k, own) k + 1L
  )
  lengths <- .map(length(ends), function(k) {
    as_count(.present(.at(ends, k) - if (k > 0L) .at(ends, k - 1L) else 0L), n)
  })
  # R names a length by the first element of the next run.
  labels <- names(x)
  following <- if (!is.null(labels) && n > 0L) {
    .map(length(ends), function(k) if (.at(ends, k) < n) .at(labels, .at(ends, k)) else .at("", 0L))
  }
  structure(list(lengths = .labelled(lengths, following), values = x[ends]), class = "rle")
}

builtin()
embed <- function(x, dimension = 1L) {
  width <- size_of(dimension, "dimension")
  if (.rank(x) > 1L) .refuse("`embed()` takes only a vector here.")
  .check(width >= 1L & width <= length(x), "The embedding dimension is wrong.")
  .map_matrix(length(x) - width + 1L, width, function(i, j) .at(x, i + width - 1L - j))
}
