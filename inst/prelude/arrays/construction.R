# Making vectors, and rearranging them.

constant_vector <- function(value, length) {
  n <- size_of(length, "length")
  .map(n, function(k) value)
}

method("numeric", "array")
array_numeric <- function(length = 0L) constant_vector(0, length)

method("double", "array")
array_double <- function(length = 0L) constant_vector(0, length)

method("integer", "array")
array_integer <- function(length = 0L) constant_vector(0L, length)

method("logical", "array")
array_logical <- function(length = 0L) constant_vector(FALSE, length)

method("raw", "array")
array_raw <- function(length = 0L) constant_vector(as.raw(0L), length)

builtin(needs_attributes)
character <- function(length = 0L) constant_vector(.at("", 0L), length)

method("vector", "array")
array_vector <- function(mode = "logical", length = 0L) {
  if (mode == "list") return(null_list(size_of(length, "length")))
  constant_vector(switch(mode,
    logical = FALSE,
    integer = 0L,
    numeric = ,
    double = 0,
    complex = 0i,
    raw = as.raw(0L),
    character = .at("", 0L),
    .refuse("`mode` cannot be \"", mode, "\" here.")
  ), length)
}

# The element at `k` of several vectors end to end. `element` takes a part's number and an offset.
across_parts <- function(sizes, k, element) {
  # The starts do not depend on `k`, so they are worked out once for the whole loop.
  start <- as.integer64(0L)
  for (part in .unroll(length(sizes) - 1L, identity)) {
    if (k < start + sizes[[part]]) return(element(part, k - start))
    start <- start + sizes[[part]]
  }
  element(length(sizes), k - start)
}

sum_list <- function(sizes) {
  total <- as.integer64(0L)
  for (size in sizes) total <- total + size
  total
}

# The name that `c()` gives to the element at `k` of an argument called `name`.
joined_name <- function(x, k, name) {
  labels <- names(x)
  own <- if (is.null(labels)) .at("", 0L) else .at(labels, k)
  if (name == "") return(own)
  if (isTRUE(own != "")) return(.prefixed(.joined_text(name, "."), own))
  if (length(x) == 1L) .at(name, 0L) else .prefixed(name, .widened(k + 1L, .na("")))
}

argument_name <- function(x, k) if (is.null(.list_names(x))) "" else .list_names(x)[[k]]

without_nulls <- function(x) {
  .joined_lists(.unroll(length(x), function(k) {
    if (.kind(x[[k]]) == "null") list() else list_part(x, k)
  }))
}

# Elsewhere a map is better, since it can be fused.
grows_in_place <- function(first) .is_whole_function() && .is_appending() && .kind(first) == "array"

# `first`, followed by the other parts, whose elements `rule(part, offset)` gives. It grows in place
# if it is not needed afterwards, and its capacity doubles, so a loop of these takes linear time.
appended <- function(first, sizes, rule) {
  made <- .grow(first, sum_list(sizes))
  start <- length(first)
  for (part in .unroll(length(sizes) - 1L, function(k) k + 1L)) {
    if (is_constant(sizes[[part]], 1L)) {
      made <- .set(made, start, rule(part, 0L))
    } else {
      made <- .scatter(made, .map(sizes[[part]], function(k) start + k), function(k) rule(part, k))
    }
    start <- start + sizes[[part]]
  }
  made
}

method("c", "array")
array_c <- function(..., recursive = FALSE, use.names = TRUE) {
  if (static_flag(recursive, "recursive")) return(unlist(list(...), use.names = use.names))
  if (!static_flag(use.names, "use.names")) return(unname(c(...)))
  parts <- without_nulls(list(...))
  if (length(parts) == 0L) return(NULL)
  for (part in parts) if (is_long_list(part)) return(join_long_lists(parts))
  for (part in parts) if (is_list(part) || .kind(part) == "object") return(join_lists(parts))
  parts <- .named_list(
    .unroll(length(parts), function(k) numbers_or_strings(parts[[k]])), .list_names(parts)
  )
  sizes <- .unroll(length(parts), function(k) length(parts[[k]]))
  absent <- .call(.na, unname(parts))
  element <- function(part, k) .widened(.at(parts[[part]], k), absent)
  values <- if (grows_in_place(parts[[1L]])) {
    appended(.widened(.shaped(parts[[1L]]), absent), sizes, element)
  } else {
    .map(sum_list(sizes), function(k) across_parts(sizes, k, element))
  }
  is_named <- FALSE
  for (k in .unroll(length(parts), identity)) {
    is_named <- is_named |
      (argument_name(parts, k) != "" & sizes[[k]] > 0L) |
      !is.null(names(parts[[k]]))
  }
  .labelled(values, if (is_named) {
    .map(sum_list(sizes), function(k) {
      across_parts(sizes, k, function(part, k) {
        joined_name(parts[[part]], k, argument_name(parts, part))
      })
    })
  })
}

builtin(grows_from_null)
append <- function(x, values, after = length(x)) {
  if (missing(after)) return(c(x, values))
  if (.rank(x) > 1L || .kind(x) == "frame") x <- c(x)
  c(head(x, after), values, tail(x, max(length(x) - after, 0L)))
}

# The elements of a vector, and their names, at the offsets that `rule` gives.
rearranged <- function(x, n, rule) {
  if (.kind(x) == "factor") return(with_codes(x, rearranged(.fields(x)$codes, n, rule)))
  labels <- names(x)
  .labelled(
    .map(n, function(k) .at(x, rule(k))),
    if (!is.null(labels)) .map(n, function(k) .at(labels, rule(k)))
  )
}

method("rev", "array")
array_rev <- function(x) {
  if (is.null(x)) return(NULL)
  if (.kind(x) == "object") x <- as_list(x)
  if (is_ragged(x) || is_long_list(x) || is_list(x) || .rank(x) == 1L) {
    n <- if (is_list(x) && !is_ragged(x)) length(as_list(x)) else length(x)
    return(x[rev(seq_len(n))])
  }
  last <- length(x) - 1L
  rearranged(x, length(x), function(k) last - k)
}

method("rev", "factor")
factor_rev <- function(x) array_rev(x)

method("rep", "array")
array_rep <- function(x, times = 1L, length.out = NULL, each = 1L) {
  if (.kind(x) == "frame") x <- as_list(x)
  if (!has_elements(x) && !.kind(x) %in% c("text", "factor", "null")) {
    return(x[array_rep(seq_along(x), times, length.out, each)])
  }
  if (is.null(x)) return(NULL)
  n <- length(x)
  each <- size_of(each, "each")
  if (!is.null(length.out)) {
    total <- size_of(length.out, "length.out")
    .check(n * each > 0L | total == 0L, "An empty vector cannot be repeated to a length.")
  } else if (is_single(times)) {
    total <- product_of(c(n, each, size_of(times, "times")))
  } else {
    return(repeat_each(if (is_constant(each, 1L)) x else array_rep(x, each = each), times))
  }
  if (is_single(x)) return(rearranged(x, total, function(k) 0L))
  is_once <- is.null(length.out) && is_constant(times, 1L)
  rearranged(x, total, function(k) {
    offset <- .present(k %/% max(each, 1L))
    if (is_once) offset else .present(offset %% max(n, 1L))
  })
}

method("rep", "factor")
factor_rep <- function(x, ...) array_rep(x, ...)

repeat_each <- function(x, times) {
  n <- length(x)
  is_scalar <- length(times) == 1L
  .check(
    is_scalar | length(times) == n, "`times` must have one element, or one for each of ", n, "."
  )
  ends <- .scan("add", n, function(k) size_of(.at(times, .select(is_scalar, 0L, k)), "times"))
  rearranged(x, if (n > 0L) .present(.at(ends, n - 1L)) else n, function(k) {
    if (is_scalar) .present(k %% n) else count_not_above(ends, k)
  })
}

# How many elements of a sorted vector are at most `x`. The binary search has the same trip count in
# every lane, so the lanes do not diverge.
count_not_above <- function(sorted, x) {
  found <- as.integer64(0L)
  left <- length(sorted)
  while (left > 0L) {
    half <- left - left %/% 2L
    found <- .select(.present(.at(sorted, found + half - 1L)) <= x, found + half, found)
    left <- left - half
  }
  found
}

method("rep_len", "array")
array_rep_len <- function(x, length.out) array_rep(.shaped(x), length.out = length.out)

builtin()
rep.int <- function(x, times) array_rep(.shaped(x), times)
