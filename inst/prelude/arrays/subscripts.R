# Subscripts, for reading and assigning. Each becomes a selection: the `offsets` that it picks,
# whether they are `complete` (none NA or past the end), and whether they are `distinct`.

selection <- function(offsets, complete = TRUE, distinct = TRUE) {
  list(offsets = offsets, complete = complete, distinct = distinct)
}

picked <- function(chosen, k) {
  if (chosen$complete) .present(.at(chosen$offsets, k)) else .at(chosen$offsets, k)
}

# `axis` is part of each claim, so that speculations about rows and about columns fail separately.
select_along <- function(i, extent, labels, axis) {
  if (.kind(i) == "factor") i <- .fields(i)$codes
  if (.kind(i) == "missing") return(selection(offsets_below(extent)))
  if (.kind(i) == "negated") return(select_others(.fields(i)$positive, extent, axis))
  if (is.character(i)) return(select_named(i, labels))
  i <- numbers(i)
  if (is.logical(i)) return(select_marked(i, extent, axis))
  if (.kind(i) == "range") {
    ends <- .range(i)
    last <- ends$first + (length(i) - 1L) * ends$step
    fits <- length(i) == 0L | (min(ends$first, last) >= 1L & max(ends$first, last) <= extent)
    if (.speculate(fits, "the range is within extent ", axis, optional = TRUE)) {
      offsets <- .map(length(i), function(k) ends$first - 1L + k * ends$step)
      return(selection(offsets, distinct = is_constant(abs(ends$step) > 0L, TRUE)))
    }
  }
  select_positions(i, extent, axis)
}

select_positions <- function(i, extent, axis) {
  # In a loop, the general code would be far slower for a single subscript.
  optional <- !is_short(i) || !.is_in_loop()
  if (.may_speculate("each subscript is within extent ", axis, optional = optional)) {
    return(selection(.map(length(i), function(k) {
      offset <- .as_offset(.at(i, k))
      .assume(offset >= 0L & offset < extent, "each subscript is within extent ", axis)
      offset
    }), distinct = is_single(i)))
  }
  if (.may_speculate("each subscript is positive or NA, along axis ", axis, optional = optional)) {
    return(select_or_na(i, axis))
  }
  offsets <- if (holds_anywhere(i, function(p) p <= -1)) {
    .check(!holds_anywhere(i, function(p) is.na(p) | p >= 1),
           "Negative subscripts cannot be mixed with positive ones or NA.")
    offsets_left_by(-i, extent)
  } else {
    .filter(i, function(p) is.na(p) | p >= 1, function(k, p) offset_or_na(p))
  }
  selection(offsets, FALSE, FALSE)
}

offset_or_na <- function(p) .select(.as_offset(p) >= 0L, .as_offset(p), NA)

select_or_na <- function(i, axis) {
  selection(.map(length(i), function(k) {
    .assume(
      is.na(.at(i, k)) | .at(i, k) >= 1, "each subscript is positive or NA, along axis ", axis
    )
    offset_or_na(.at(i, k))
  }), FALSE, is_single(i))
}

offsets_left_by <- function(positions, extent) {
  gone <- .broadcast(
    function(p) .select(p >= 1 & p < extent + 1L, .as_offset(p), NA),
    .shaped(positions)
  )
  stays <- .scatter(.map(extent, function(k) TRUE), gone, function(k) FALSE)
  .filter(stays, identity, function(k, stays) k)
}

select_others <- function(positive, extent, axis) {
  if (is.logical(positive) || is.null(positive)) return(select_positions(-positive, extent, axis))
  n <- length(positive)
  if (.kind(positive) == "scalar" || .kind(positive) == "range") {
    first <- .as_offset(.at(positive, 0L))
    is_block <- if (is_single(positive)) TRUE else .range(positive)$step == 1L & n > 0L
    if (
      .speculate(
        is_block & first >= 0L & first + n <= extent, "one block is left out of extent ", axis
      )
    ) {
      return(selection(.map(extent - n, function(k) .select(k < first, k, k + n))))
    }
  }
  is_plain <- n > 0L & !holds_anywhere(positive, function(p) is.na(p) | p < 1)
  if (.speculate(is_plain, "some positions are left out of extent ", axis, optional = TRUE)) {
    return(selection(offsets_left_by(positive, extent)))
  }
  select_positions(-positive, extent, axis)
}

full_mask <- function(mask, extent, axis) {
  fits <- !is_single(mask) &&
    .speculate(extent == length(mask), "the mask is as long as extent ", axis, optional = TRUE)
  if (fits) {
    return(list(mask = mask, fits = TRUE))
  }
  n <- length(mask)
  total <- if (is_single(mask)) extent else .select(n == 0L, 0L, max(n, extent))
  list(mask = .map(total, function(k) .at(mask, k %% max(n, 1L))), fits = is_single(mask))
}

select_marked <- function(mask, extent, axis) {
  full <- full_mask(mask, extent, axis)
  if (full$fits && .may_speculate("the mask has no NA, along axis ", axis, optional = TRUE)) {
    return(selection(.filter(full$mask, identity, function(k, test) {
      .assume(!is.na(test), "the mask has no NA, along axis ", axis)
      k
    })))
  }
  keeps <- function(test) test | is.na(test)
  selection(.filter(full$mask, keeps, function(k, test) .select(is.na(test), NA, k)), FALSE)
}

# The offset of the first label that is `name`, or NA.
find_label <- function(labels, name) {
  if (!.is_whole_function()) .refuse("In a kernel, this vector's elements cannot be found by name.")
  force(name)  # If it were first used in the loop, it would not be a constant.
  is_name <- .string_key(name) != .string_key("")
  if (is_short(labels)) {
    for (k in .unroll(length(labels), identity)) {
      if (isTRUE(.at(labels, k - 1L) == name & is_name)) return(as.integer64(k - 1L))
    }
  } else if (!is.null(labels)) {
    for (k in offsets_below(length(labels))) {
      if (isTRUE(.at(labels, k) == name & is_name)) return(k)
    }
  }
  as.integer64(NA)
}

select_named <- function(wanted, labels) {
  offsets <- if (is_short(wanted) || .kind(wanted) == "text" || .kind(labels) == "null") {
    .map(length(wanted), function(k) find_label(labels, .at(wanted, k)))
  } else {
    .broadcast(
      function(p, name) .select(name == "", NA, as.integer64(p) - 1L),
      match(wanted, labels), wanted
    )
  }
  selection(offsets, FALSE, is_single(wanted))
}

# A selection along an axis of an array. A subscript past the extent is an error, as is an unknown
# name; an NA position selects NA.
select_strictly <- function(i, x, axis) {
  extent <- .extent(x, axis)
  if (is.logical(i) && .rank(x) > 1L) {
    .check(length(i) <= max(extent, 1L), "The logical subscript is too long.")
  }
  chosen <- select_along(i, extent, .labels(x, axis), axis)
  if (chosen$complete) return(chosen)
  by_name <- is.character(i)
  chosen$offsets <- .broadcast(function(offset) {
    noun <- if (.rank(x) != 2L) "position" else if (axis == 1L) "row" else "column"
    if (by_name) {
      .check(!is.na(offset), "A subscript is out of bounds: no ", noun, " has that name.")
    } else {
      .check(is.na(offset) | offset < extent, "A subscript is out of bounds: it asks for ", noun,
             " ", offset + 1L, " of ", extent, ".")
    }
    offset
  }, chosen$offsets)
  chosen$complete <- by_name
  chosen
}

element_or_na <- function(x, offset, complete) {
  if (complete || isTRUE(offset < length(x))) .at(x, offset) else .na(x)
}

take <- function(x, chosen) {
  if (is.null(x)) return(NULL)
  .map(length(chosen$offsets), function(k) element_or_na(x, picked(chosen, k), chosen$complete))
}

take_marked <- function(x, mask) {
  if (is.null(x)) return(NULL)
  .filter(mask, function(test) test | is.na(test), function(k, test) {
    .select(is.na(test), .na(x), .at(x, k))
  })
}

is_index_matrix <- function(x, i) {
  if (.rank(x) < 2L || .rank(i) != 2L || is.logical(i)) return(FALSE)
  if (is.character(i)) {
    .refuse("A matrix of names cannot be a subscript here.", hint = "Use `match()`.")
  }
  fits <- is.matrix(i) & is.array(x) & columns_of(i) == .rank(x)
  if (.speculate(fits, "the subscript has a column for each extent")) return(TRUE)
  .check(!fits, "Whether this matrix lists rows and columns depends on the data.",
         hint = "Use `as.vector()` on the subscript if it does not.")
  FALSE
}

select_cells <- function(x, i) {
  selection(.map(rows_of(i), function(k) {
    offset <- as.integer64(0L)
    for (axis in rev_list(.unroll(.rank(x), identity))) {
      own <- .as_offset(cell(i, k, axis - 1L))
      .check(own >= 0L & own < .extent(x, axis), "A subscript is out of bounds, 0 or NA: extent ",
             axis, " is ", .extent(x, axis), ".")
      offset <- .offset(own, offset, .extent(x, axis))
    }
    offset
  }), distinct = FALSE)
}

select_flat <- function(x, i) {
  if (is_index_matrix(x, i)) select_cells(x, i) else select_along(i, length(x), names(x), 1L)
}

take_vector <- function(x, i) {
  if (.kind(i) == "missing") return(x)
  full <- if (is.logical(i) && !is_single(i)) full_mask(i, length(x), 1L)
  if (!is.null(full) && full$fits) {
    values <- take_marked(x, i)
    labels <- take_marked(names(x), i)
  } else {
    # In a kernel a failed speculation is an error, so do not assume that subscripts are in range.
    may_pass_end <- !.is_whole_function() && is_short(x) && has_elements(i) && is.numeric(i)
    chosen <- if (may_pass_end) select_or_na(i, 1L) else select_flat(x, i)
    values <- take(x, chosen)
    labels <- take(names(x), chosen)
  }
  if (.rank(x) == 1L && !is_single(values)) {
    values <- .shaped(values, length(values), length(values) > 1L)
  }
  values <- .labelled(values, labels)
  if (.rank(x) == 1L) table_like(values, x, list(1L)) else values
}

# The selection of `x[i, j, ...]`. Its offsets are a matrix with a row for each element of `i`.
select_block <- function(x, subscripts) {
  if (.rank(x) != length(subscripts)) {
    .refuse(
      "Incorrect number of dimensions: this is ", x, ", and has another number of subscripts."
    )
  }
  .check(is.array(x), "Incorrect number of dimensions: this has become a vector.",
         hint = "Add `drop = FALSE` where it was subscripted.")
  axes <- .unroll(.rank(x), function(axis) select_strictly(subscripts[[axis]], x, axis))
  sizes <- .call(c, .unroll(.rank(x), function(axis) length(axes[[axis]]$offsets)))
  complete <- TRUE
  distinct <- TRUE
  for (chosen in axes) {
    complete <- complete && chosen$complete
    distinct <- distinct && chosen$distinct
  }
  offsets <- .map_matrix(.at(sizes, 0L), product_of(short_tail(sizes)), function(i, j) {
    places <- split_offset(j, short_tail(sizes))
    offset <- picked(axes[[.rank(x)]], .at(places, .rank(x) - 2L))
    for (axis in rev_list(.unroll(.rank(x) - 1L, identity))) {
      own <- picked(axes[[axis]], if (axis == 1L) i else .at(places, axis - 2L))
      joined <- .offset(own, offset, .extent(x, axis))
      offset <- if (complete) joined else .select(is.na(own) | is.na(offset), NA, joined)
    }
    offset
  })
  list(offsets = offsets, complete = complete, distinct = distinct, axes = axes, sizes = sizes)
}

short_tail <- function(x) .map(length(x) - 1L, function(k) .at(x, k + 1L))

split_offset <- function(offset, sizes) {
  places <- NULL
  for (k in .unroll(length(sizes) - 1L, identity)) {
    places <- c(places, .present(offset %% .at(sizes, k - 1L)))
    offset <- .present(offset %/% .at(sizes, k - 1L))
  }
  c(places, offset)
}

take_block <- function(x, subscripts, drops) {
  block <- select_block(x, subscripts)
  values <- map_like(block$offsets, function(k) element_or_na(x, picked(block, k), block$complete))
  labels <- .unroll(.rank(x), function(axis) take(.labels(x, axis), block$axes[[axis]]))
  whole <- with_labels(.shaped(values, block$sizes), labels)
  part <- table_like(if (drops) drop(whole) else whole, x, .unroll(.rank(x), identity))
  if (is_series(x) && .kind(subscripts[[1L]]) == "missing") series_like(part, x) else part
}

method("[", "array")
`array_[` <- function(x, ..., drop = TRUE) {
  if (is.null(x) || length(list(...)) == 0L) return(x)
  if (!has_elements(x) && .kind(x) != "text") .refuse("Cannot subscript ", x, ".")
  if (length(list(...)) == 1L) take_vector(x, ..1) else take_block(x, list(...), drop)
}

method("[[", "array")
`array_[[` <- function(x, ..., exact = TRUE) {
  if (is.null(x)) return(NULL)
  chosen <- if (length(list(...)) == 1L) select_flat(x, ..1) else select_block(x, list(...))
  .check(
    length(chosen$offsets) == 1L, "`[[` must select one element, not ", length(chosen$offsets), "."
  )
  offset <- picked(chosen, 0L)
  .check(
    offset < length(x), "The subscript of `[[` is out of bounds: it asks for element ", offset + 1L,
    " of ", length(x), "."
  )
  .at(x, offset)
}

end_of <- function(x, n, is_head) {
  if (.rank(x) > 2L) {
    .refuse("An array cannot be cut short in this way.", hint = "Subscript it instead.")
  }
  if (.kind(x) == "list" && !is_ragged(x)) x <- as_list(x)
  has_rows <- .kind(x) == "frame" || .rank(x) == 2L
  total <- if (has_rows) NROW(x) else length(x)
  .check(!is.na(n), "`n` is NA.")
  count <- .integral(min(abs(n), total))
  kept <- .select(n < 0, total - count, count)
  positions <- if (is_head) seq_len(kept) else seq_len(kept) + (total - kept)
  if (!has_rows) return(x[positions])
  part <- x[positions, , drop = FALSE]
  if (is_head || .kind(x) == "frame" || !is.null(rownames(x)) || !is.matrix(x)) return(part)
  # The labels are padded to the width of the last.
  width <- as.integer64(floor(log10(max(total, 1L)))) + 1L
  label <- function(row) .prefixed(row_label_prefix, .interval(pack_row_label(width, row)))
  labels <- .broadcast(label, positions)
  .labelled(part, labels, colnames(part))
}

builtin(rearranges)
head <- function(x, n = 6L) end_of(x, n, TRUE)

builtin(rearranges)
tail <- function(x, n = 6L) end_of(x, n, FALSE)

builtin()
which <- function(x, arr.ind = FALSE, useNames = TRUE) {
  if (!is.logical(x)) .refuse("`which()` needs logical values, but this is ", x, ".")
  n <- length(x)
  if (static_flag(arr.ind, "arr.ind") && (.rank(x) == 1L || .rank(x) > 2L)) {
    refuse_argument(TRUE, "arr.ind")
  }
  if (static_flag(arr.ind, "arr.ind") && .rank(x) == 2L) {
    found <- .filter(x, identity, function(k, test) k)
    cells <- .map_matrix(length(found), 2L, function(k, axis) {
      offset <- .present(.at(found, k))
      .narrow(.select(axis == 0L, offset %% rows_of(x), offset %/% rows_of(x)) + 1L)
    })
    labels <- if (!is.null(rownames(x))) rownames(x)[cells[, 1L]]
    return(if (useNames) .labelled(cells, labels, c("row", "col")) else cells)
  }
  is_narrow <- .speculate(n < 2147483647L, "the length is an integer")
  found <- .filter(x, identity, function(k, test) if (is_narrow) .narrow(k + 1L) else k + 1L)
  labels <- names(x)
  .labelled(
    found, if (useNames && !is.null(labels)) .filter(x, identity, function(k, test) .at(labels, k))
  )
}

# R evaluates only the arms that it uses, and the result has the widest type among those.
method("ifelse", "array")
array_ifelse <- function(test, yes, no) {
  test <- numbers(test)
  .keep_types()
  uses_yes <- holds_anywhere(test, as.logical)
  uses_no <- holds_anywhere(test, `!`)
  yes <- .if_used(uses_yes, as_arm(yes), "the first arm is used")
  no <- .if_used(uses_no, as_arm(no), "the second arm is used")
  code <- max(
    .select(uses_yes, .type_code(yes), .type_code(NA)),
    .select(uses_no, .type_code(no), .type_code(NA))
  )
  if (is.character(.as_held(yes)) != is.character(.as_held(no))) {
    .check(
      code == .type_code("") | code == .type_code(NA),
      "Whether `ifelse()` gives numbers or strings depends on the data.",
      hint = "Use `as.character()` on the numbers."
    )
    values <- .by_type(chosen_elements(
      test, if (is.character(.as_held(yes))) .as_held(yes) else yes,
      if (is.character(.as_held(no))) .as_held(no) else no
    ))
    return(.tagged(values, code))
  }
  values <- chosen_elements(test, .as_held(yes), .as_held(no))
  are_alike <- .is_whole_function() && !.is_tagged(yes) && !.is_tagged(no) &&
    is_constant(.type_code(yes) == .type_code(no), TRUE) &&
    .speculate(length(test) > 0L && !is.na(.at(test, 0L)), "the first test is not NA")
  if (are_alike) values else .tagged(values, code)
}

chosen_elements <- function(test, yes, no) {
  arms <- list(recycler(yes, length(test)), recycler(no, length(test)))
  absent <- .na(arms[[1L]]$x, arms[[2L]]$x)
  map_like(test, function(k) {
    holds <- as.logical(.at(test, k))
    chosen <- .select(holds, arm_element(arms[[1L]], k, holds), arm_element(arms[[2L]], k, !holds))
    .select(is.na(holds), absent, chosen)
  })
}

as_arm <- function(x) if (.kind(x) == "factor") .fields(x)$codes else x

arm_element <- function(arm, k, is_used) {
  if (!arm$wraps || length(arm$x) > 0L) return(recycled(arm, k))
  .check(!isTRUE(is_used), "An arm of `ifelse()` has length zero.")
  .na(arm$x)
}
