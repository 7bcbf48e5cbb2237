# Lists. One whose length is known has an element of any kind in each place. One of any length is
# "ragged": its vectors lie end to end in `values`, and each begins at its offset in `starts`.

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

# `labels` are the names within the vectors, end to end. If all have one length, that is `width`;
# and if they are matrices, they have `rows`. With `is_simplified`, R would have made it a matrix.
ragged <- function(values, starts, names = NULL, labels = NULL, width = NULL, rows = NULL,
                   is_simplified = FALSE) {
  .record("ragged", values = values, starts = starts, names = names, labels = labels, width = width,
          rows = rows, is_simplified = is_simplified)
}

ragged_parts <- function(x) {
  parts <- .fields(x)
  .check(!parts$is_simplified, "Whether `sapply()` gives a list depends on the data.",
         hint = "Use `lapply()` or `vapply()`.")
  parts
}

ragged_named <- function(x, names) {
  parts <- .fields(x)
  parts["names"] <- list(names)
  .call(ragged, parts)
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

# A list from outside, of plain vectors of one type.
is_ragged <- function(x) {
  .kind(x) == "ragged" || (.kind(x) == "list" && !is.null(.prepared(x, "ragged_mark")))
}

as_ragged <- function(x) {
  if (.kind(x) == "ragged") return(x)
  ragged(
    .prepared(x, "ragged_values"), .lift(as.integer64, .prepared(x, "ragged_starts")),
    .prepared(x, "ragged_names")
  )
}

ragged_length <- function(x) length(ragged_parts(x)$starts) - 1L

ragged_seq_along <- function(along.with) seq_len(length(along.with))

ragged_is.list <- function(x) TRUE

ragged_element <- function(x, k) {
  parts <- ragged_parts(x)
  start <- .present(.at(parts$starts, k))
  n <- if (is.null(parts$width)) .present(.at(parts$starts, k + 1L)) - start else parts$width
  slice <- function(values) if (!is.null(values)) .map(n, function(j) .at(values, start + j))
  if (is.null(parts$rows)) return(.labelled(slice(parts$values), slice(parts$labels)))
  .shaped(slice(parts$values), c(parts$rows, .present(n %/% max(parts$rows, 1L))))
}

`ragged_[[` <- function(x, i) {
  offset <- if (is.character(i)) find_label(names(x), .at(i, 0L)) else .as_offset(i)
  .check(offset >= 0L & offset < length(x), "The list's subscript is out of bounds.")
  ragged_element(x, .present(offset))
}

`ragged_$` <- function(x, name) x[[name]]

`ragged_[` <- function(x, i) {
  chosen <- select_strictly(i, .labelled(offsets_below(length(x)), names(x)), 1L)
  taken <- each_as_list(length(chosen$offsets), function(k) x[[picked(chosen, k) + 1L]])
  ragged_named(taken, take(names(x), chosen))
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

# The matrix whose columns are the vectors, which have one length.
ragged_columns <- function(x) {
  parts <- .fields(x)
  n <- length(parts$starts) - 1L
  width <- parts$width
  if (is.null(width)) {
    width <- .present(length(parts$values) %/% max(n, 1L))
    .check(has_one_length(parts$starts), "The vectors differ in length.")
  }
  first <- if (n > 0L && !is.null(parts$labels)) .map(width, function(k) .at(parts$labels, k))
  .labelled(.shaped(parts$values, c(width, n)), first, parts$names)
}

has_one_length <- function(starts) {
  !holds_anywhere(offsets_below(length(starts) - 1L), function(k) {
    .at(starts, k + 1L) - .at(starts, k) != .at(starts, 1L)
  })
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
