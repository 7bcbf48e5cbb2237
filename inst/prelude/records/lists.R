# Lists. One whose length is known has an element of any kind in each place; those of any length
# are in ragged.R and growable.R.

as_list <- function(x) {
  if (.kind(x) == "frame" && .is_record(x)) return(.fields(x)$columns)
  if (.kind(x) == "object") return(.fields(x)$list)
  if (is_list(x)) return(.fields(x))
  if (is.null(x)) return(list())
  if (.kind(x) == "text") return(list(x))
  if (!is_short(x) && !(.kind(x) == "range" && .is_constant(length(x)))) {
    .refuse("A list whose length is known is needed, but this is ", x, ".")
  }
  named_list(.unroll(length(x), function(k) .at(x, k - 1L)), names(x))
}

# A list from outside, in the form that an assignment to one of its fields would give it.
as_own_list <- function(x) {
  if (.kind(x) == "frame") return(if (has_own_rules(x)) x else frame_like(x, as_list(x)))
  if (has_attributes(x)) as_object(x) else if (is_ragged(x)) x else as_list(x)
}

is_long_list <- function(x) .kind(x) %in% c("ragged", "growable")

# What a `for` loop goes over. It sees the labels of a factor, and no other class.
loop_sequence <- function(x) {
  switch(.kind(x),
    factor = factor_strings(x),
    classed = .shaped(.fields(x)$numbers),
    distances = numbers(x),
    text = list(x),
    iterable(x)
  )
}

loop_length <- function(x) length(x)

# The lists in which `with()` finds variables. A later one hides an earlier one.
lists_for_with <- function(x) {
  if (is_deferred_join(x)) return(rev_list(.fields(x)$args))
  list(if (is_long_list(x)) x else as_list(x))
}

# A call that R makes when its result is returned, since no compiled value can hold that.
deferred <- function(what, args) .record("deferred", what = what, args = args)

deferred_join <- function(parts) {
  deferred("c", lapply(parts, function(x) if (is_list(x)) as_list(x) else as.list(x)))
}

is_deferred_join <- function(x) .kind(x) == "deferred" && .fields(x)$what == "c"

field_offset <- function(x, name) find_label(names(x), .at(name, 0L))

long_list_named <- function(x, names) with_field(x, "names", names)

method("NROW", "list")
list_NROW <- function(x) length(x)

builtin(takes_unions)
as.list <- function(x, ...) .by_form(x, list_of)

list_of <- function(x) {
  if (is_long_list(x) || is_deferred_join(x) || .kind(x) %in% c("list", "object")) return(x)
  if (.kind(x) == "frame") {
    attached <- without_attribute(all_attributes(x), "class")
    return(if (length(attached) > 0L) {
      .record("object", list = as_list(x), attributes = attached)
    } else {
      as_list(x)
    })
  }
  if (is.null(x)) return(list())
  if (is_short(x) && has_known_elements(x)) return(as_list(x))
  # Of named settings that are passed, the names are compiled in.
  settings <- if (.kind(names(x)) != "null") .prepared(x, "named_settings")
  if (is.null(settings)) lapply(x, identity) else as_list(settings)
}

list_part <- function(x, k) {
  .named_list(list(x[[k]]), if (!is.null(.list_names(x))) list(.list_names(x)[[k]]))
}

rev_list <- function(x) {
  .joined_lists(.unroll(length(x), function(k) list_part(x, length(x) + 1L - k)))
}

has_known_elements <- function(x) {
  if (!has_elements(x)) return(TRUE)
  if (.kind(x) == "range") return(.is_constant(length(x)))
  is_short(x) && (.kind(names(x)) == "null" || are_known_strings(names(x)))
}

join_lists <- function(parts) {
  for (k in .unroll(length(parts), identity)) {
    if (argument_name(parts, k) == "" && !has_known_elements(parts[[k]])) {
      return(if (is.null(.list_names(parts))) deferred_join(parts) else join_long_lists(parts))
    }
  }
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
  if (.kind(i) == "missing") return(all)
  if (.kind(i) == "text") i <- .at(i, 0L)
  if (is_short(i) && is.numeric(i) && is_constant(isTRUE(.at(i, 0L) < 0), TRUE)) {
    i <- .record("negated", positive = -i)
  }
  if (.kind(i) == "negated") {
    gone <- .call(c, known_positions(x, .fields(i)$positive))
    return(.joined_lists(.unroll(length(x), function(k) {
      if (search_for(k, gone, 0L) > 0L) list() else list(k)
    })))
  }
  .joined_lists(.unroll(length(i), function(k) {
    own <- .at(i, k - 1L)
    if (is.character(own)) {
      name <- own
      own <- find_label(list_names(x), name) + 1L
      if (is_constant(is.na(own), TRUE)) {
        .refuse("There is no column or element called `", .as_text(name), "`.")
      }
    }
    if (!.is_constant(own)) {
      .refuse(
        "The names or positions that are taken from this list must be written in the code."
      )
    }
    if (is.logical(own) && length(i) == length(x)) return(if (own) list(k) else list())
    if (is.logical(own) || !isTRUE(own >= 1 & own <= length(x))) {
      .refuse("The list has no such element.")
    }
    list(as.integer(own))
  }))
}

method("[", "list")
`list_[` <- function(x, i) {
  if (missing(i)) return(x)
  if (is_ragged(x)) return(`ragged_[`(as_ragged(x), i))
  x <- as_list(x)
  positions <- known_positions(x, i)
  .joined_lists(.unroll(length(positions), function(k) list_part(x, positions[[k]])))
}

method("[[", "list")
`list_[[` <- function(x, i) {
  chosen <- .chosen(x, i)
  if (.kind(chosen) != "null") return(chosen)
  if (is_ragged(x)) return(`ragged_[[`(as_ragged(x), i))
  x <- as_list(x)
  if_element(x, i, function(offset) known_element(x, offset))
}

# A union of all the elements would slow the code that follows, and numbers are likely to be meant.
# The element goes through `rule` before the paths join, where a whole vector would be copied.
known_element <- function(x, offset, rule = identity) {
  .keep_types()
  is_number <- FALSE
  for (k in .unroll(length(x), identity)) {
    if (sort_of(x[[k]]) == "numbers") is_number <- is_number | offset == k - 1L
  }
  are_numbers <- .speculate(is_number, "the element holds numbers")
  choices <- .joined_lists(.unroll(length(x), function(k) {
    if (!are_numbers || sort_of(x[[k]]) == "numbers") list(k) else list()
  }))
  if (length(choices) == 0L) return(NULL)
  for (k in choices[-length(choices)]) if (offset == k - 1L) return(rule(x[[k]]))
  rule(x[[choices[[length(choices)]]]])
}

# Values of one sort can be joined without a union.
sort_of <- function(x) {
  if (!has_elements(x) && .kind(x) != "text") return(.kind(x))
  if (is.character(.as_held(x))) "strings" else "numbers"
}

are_of_one_sort <- function(x) {
  x <- without_nulls(x)
  for (element in x) {
    if (sort_of(element) != sort_of(x[[1L]]) || .kind(element) == "function") return(FALSE)
  }
  TRUE
}

sought_offset <- function(x, i) {
  .check(length(i) == 1L, "`[[` takes one subscript, not ", length(i), ".")
  if (is.character(i)) find_label(names(x), .at(.shaped(i), 0L)) else .as_offset(i)
}

element_offset <- function(x, i) {
  offset <- sought_offset(x, i)
  .check(offset >= 0L & offset < length(x), "The list has no such element.")
  .present(offset)
}

# `rule` of the offset that `x[[i]]` selects, or NULL for a name that the list lacks.
if_element <- function(x, i, rule) {
  if (!is.character(i)) return(rule(element_offset(x, i)))
  .keep_types()
  offset <- sought_offset(x, i)
  if (.speculate(!is.na(offset), "the list has the name") || !is.na(offset)) rule(.present(offset))
}

# `change(k)` gives `x` with its `k`th element changed. `i` chooses that element at run time.
with_any_element <- function(x, i, change) {
  n <- length(as_list(x))
  if (n > 64L) {
    .refuse("Of so many columns or fields, the one that is assigned must be written in the code.",
            hint = "Use a matrix.")
  }
  .by_position(element_offset(x, i), n, function(k) {
    made <- change(k)
    if (length(made) != n || sort_of(as_list(made)[[k]]) != sort_of(as_list(x)[[k]])) {
      .refuse("A column or field that is chosen by the data cannot change its kind here.")
    }
    made
  })
}

is_chosen_by_data <- function(i) .kind(i) != "text" && !.is_constant(i)

method("[[<-", "list")
`list_[[<-` <- function(x, i, value) {
  if (has_attributes(x)) return(`object_[[<-`(as_object(x), i, value))
  if (is_chosen_by_data(i)) {
    if (can_grow(x)) return(`growable_[[<-`(as_growable(x), i, value))
    return(with_any_element(as_list(x), i, function(k) replace_field(as_list(x), k, value)))
  }
  x <- as_list(x)
  if (.kind(value) != "null") return(replace_field(x, known_subscript(i), value))
  is_it <- function(k) if (is.character(i)) argument_name(x, k) == i else k == i
  .joined_lists(.unroll(length(x), function(k) if (is_it(k)) list() else list_part(x, k)))
}

known_subscript <- function(i) if (is.character(i)) .as_text(i) else i

replace_field <- function(x, name, value) {
  x[[name]] <- value
  x
}

method("[<-", "list")
`list_[<-` <- function(x, i, value) {
  if (has_attributes(x)) return(`object_[<-`(as_object(x), i, value))
  if (is_single(i) && is_chosen_by_data(i)) {
    return(`growable_[<-`(as_growable(x), i, value))
  }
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

builtin()
lengths <- function(x, use.names = TRUE) {
  count_of <- function(element) as_count(length(element), length(element))
  sizes <- vapply(x, count_of, 0L, USE.NAMES = FALSE)
  if (.rank(x) == 0L) return(.labelled(sizes, if (use.names) names(x)))
  sizes <- .attributed(shaped_like(sizes, x), list())
  if (use.names) with_axis_names(sizes, attribute(x, ".axis_names")) else unname(sizes)
}

builtin()
unlist <- function(x, recursive = TRUE, use.names = TRUE) {
  if (.kind(x) == "object") x <- as_list(x)
  if (!is_long_list(x) && !is_list(x)) return(x)
  if (.kind(x) == "growable") x <- as_ragged(if (holds_vectors(x)) x else lapply(x, unlist))
  if (!is_ragged(x)) {
    x <- as_list(x)
    if (!static_flag(recursive, "recursive")) return(.call(c, c(x, list(use.names = use.names))))
    flat <- .call(c, .named_list(.unroll(length(x), function(k) unlist(x[[k]])), .list_names(x)))
    return(if (use.names) flat else unname(flat))
  }
  parts <- ragged_parts(as_ragged(x))
  has_vectors <- if (parts$nulls == "some") length(parts$values) > 0L else length(x) > 0L
  may_be_empty <- .is_whole_function() && !.speculate(has_vectors, "there is something to join")
  if (may_be_empty && !has_vectors) return(NULL)
  if (!use.names || is.null(parts$names)) {
    return(.labelled(parts$values, if (use.names) parts$labels))
  }
  .check(
    is.null(parts$labels) & all(lengths(x) == 1L),
    "The names of these elements cannot be joined here.", hint = "Add `use.names = FALSE`."
  )
  .labelled(parts$values, parts$names)
}

builtin(keeps_visibility)
do.call <- function(what, args) {
  f <- match.fun(what)
  if (!is_ragged(args) && !is_long_list(args)) return(.call(f, as_list(args)))
  args <- iterable(args)
  switch(.function_name(f),
    c = , sum = , min = , max = f(unlist(args)),
    pmin = , pmax = Reduce(f, args),
    cbind = bind_all(args, FALSE),
    rbind = bind_all(args, TRUE),
    .refuse("This function cannot be called on a list whose length depends on the data.",
            hint = "Use `Reduce()`.")
  )
}

bind_all <- function(x, by_row) {
  if (!.speculate(length(x) > 0L, "there is something to bind") && length(x) == 0L) return(NULL)
  if (holds_frames(x)) return(bind_frames(x, by_row))
  if (holds_matrices(x)) {
    bound <- function(a, b) {
      both <- bind(list(.as_held(a), .as_held(b)), list("", ""), by_row)
      if (.is_tagged(a) || .is_tagged(b)) .tagged(both, max(.type_code(a), .type_code(b))) else both
    }
    return(reduce_vector(bound, x, NULL, FALSE, FALSE))
  }
  x <- as_ragged(x)
  if (.fields(x)$nulls == "some") x <- without_empty(x)
  columns <- ragged_columns(x)
  if (by_row) typed_like(t(.as_held(columns)), columns) else columns
}

holds_matrices <- function(x) {
  if (.kind(x) == "ragged") return(!is.null(.fields(x)$rows))
  holds_vectors(x) &&
    !is_empty_store(.fields(x)$store) &&
    .fields(x)$store$kind == "vector" &&
    !is_empty_store(.fields(x)$store$extents)
}
