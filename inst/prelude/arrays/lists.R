# Lists. One whose length is known has an element of any kind in each place; those of any length
# are in ragged.R and filled.R.

as_list <- function(x) {
  if (.kind(x) == "frame" && .is_record(x)) return(.fields(x)$columns)
  if (is_list(x)) return(.fields(x))
  if (is.null(x)) return(list())
  if (!is_short(x)) .refuse("A list whose length is known is needed, but this is ", x, ".")
  named_list(.unroll(length(x), function(k) .at(x, k - 1L)), names(x))
}

as.list <- function(x, ...) {
  if (.kind(x) == "ragged") {
    x
  } else if (is_list(x) || is_short(x) || is.null(x)) {
    as_list(x)
  } else {
    lapply(x, identity)
  }
}

list_part <- function(x, k) {
  .named_list(list(x[[k]]), if (!is.null(.list_names(x))) list(.list_names(x)[[k]]))
}

rev_list <- function(x) {
  .joined_lists(.unroll(length(x), function(k) list_part(x, length(x) + 1L - k)))
}

join_lists <- function(parts) {
  .joined_lists(.unroll(length(parts), function(k) {
    if (argument_name(parts, k) == "") return(as_list(parts[[k]]))
    if (!is_single(parts[[k]]) || is_list(parts[[k]])) {
      .refuse("A named argument of `c()` must be one value here.")
    }
    list_part(parts, k)
  }))
}

# The positions that a subscript picks from a list, which must be plain from the code.
known_positions <- function(x, i) {
  all <- .unroll(length(x), identity)
  if (.kind(i) == "blank") return(all)
  if (.kind(i) == "negated") {
    gone <- .call(c, known_positions(x, .fields(i)$positive))
    return(.joined_lists(.unroll(length(x), function(k) {
      if (search_for(k, gone, 0L) > 0L) list() else list(k)
    })))
  }
  .joined_lists(.unroll(length(i), function(k) {
    own <- .at(i, k - 1L)
    if (is.character(own)) own <- find_label(list_names(x), own) + 1L
    if (!.is_constant(own)) {
      .refuse(
        "The elements of this list must be chosen by names or positions that are written in the code."
      )
    }
    if (is.logical(own) && length(i) == length(x)) return(if (own) list(k) else list())
    if (is.logical(own) || !isTRUE(own >= 1 & own <= length(x))) {
      .refuse("The list has no such element.")
    }
    list(as.integer(own))
  }))
}

`list_[` <- function(x, i) {
  x <- as_list(x)
  positions <- known_positions(x, i)
  .joined_lists(.unroll(length(positions), function(k) list_part(x, positions[[k]])))
}

`list_[[` <- function(x, i) {
  if (is_ragged(x)) return(`ragged_[[`(as_ragged(x), i))
  x <- as_list(x)
  offset <- if (is.character(i)) find_label(list_names(x), .at(i, 0L)) else .as_offset(i)
  .check(offset >= 0L & offset < length(x), "The list's subscript is out of bounds.")
  for (k in .unroll(length(x) - 1L, identity)) if (offset == k - 1L) return(x[[k]])
  x[[length(x)]]
}

`list_[[<-` <- function(x, i, value) {
  if (.kind(i) != "text" && !.is_constant(i)) {
    .refuse("A list cannot be filled by a loop here.", hint = "Use `lapply()`, or fill a matrix.")
  }
  x <- as_list(x)
  x[[i]] <- value
  x
}

replace_field <- function(x, name, value) {
  x[[name]] <- value
  x
}

`list_[<-` <- function(x, i, value) {
  x <- as_list(x)
  positions <- known_positions(x, i)
  value <- as_list(value)
  if (length(value) != length(positions)) {
    .refuse("The list must be given one value for each place.")
  }
  .named_list(.unroll(length(x), function(k) {
    for (own in .unroll(length(positions), identity)) {
      if (positions[[own]] == k) return(value[[own]])
    }
    x[[k]]
  }), .list_names(x))
}

lengths <- function(x, use.names = TRUE) {
  sizes <- vapply(x, function(element) .narrow(length(element)), 0L, USE.NAMES = FALSE)
  .labelled(sizes, if (use.names) names(x))
}

unlist <- function(x, recursive = TRUE, use.names = TRUE) {
  if (.kind(x) != "ragged" && !is_list(x)) return(x)
  if (!is_ragged(x)) {
    x <- as_list(x)
    flat <- .call(c, .named_list(.unroll(length(x), function(k) unlist(x[[k]])), .list_names(x)))
    return(if (use.names) flat else unname(flat))
  }
  parts <- ragged_parts(as_ragged(x))
  if (!use.names || is.null(parts$names)) {
    return(.labelled(parts$values, if (use.names) parts$labels))
  }
  .check(
    is.null(parts$labels) & all(lengths(x) == 1L),
    "The names of these elements cannot be joined here.", hint = "Add `use.names = FALSE`."
  )
  .labelled(parts$values, parts$names)
}

do.call <- function(what, args) {
  f <- match.fun(what)
  name <- .function_name(f)
  if (!is_ragged(args) || !name %in% c("cbind", "rbind", "c", "sum", "min", "max")) {
    return(.call(f, as_list(args)))
  }
  args <- as_ragged(args)
  if (name != "cbind" && name != "rbind") return(f(unlist(args)))
  if (!is.null(ragged_parts(args)$rows)) .refuse("A list of matrices cannot be bound here.")
  if (name == "cbind") ragged_columns(args) else t(ragged_columns(args))
}
