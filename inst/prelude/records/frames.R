# Data frames: a list of columns, `rows` that are NULL while their names are automatic, a `style`
# that is "plain" or "tibble", and any other `attributes`, such as a subclass.

new_frame <- function(columns, rows, style, attributes = list()) {
  .record(
    "frame", columns = columns, rows = if (style == "plain") rows, style = style,
    attributes = attributes
  )
}

frame_like <- function(x, columns, rows = frame_rows(x)) {
  new_frame(columns, rows, frame_style(x), all_attributes(x))
}

# A choice of columns. In a plain data frame this drops all other attributes but the class.
frame_columns <- function(x, columns) {
  if (frame_style(x) == "plain" && length(columns) > 1L) {
    columns <- named_list(columns, make.unique(list_names(columns)))
  }
  part <- frame_like(x, columns)
  if (frame_style(x) != "plain") return(part)
  with_field(part, "attributes", without_carried(all_attributes(x)))
}

any_style <- function(x) {
  style <- if (.is_record(x)) .fields(x)$style else .prepared(x, "given_style")
  if (is.null(style)) "plain" else style
}

has_own_rules <- function(x) !any_style(x) %in% c("plain", "tibble")

frame_style <- function(x) {
  if (has_own_rules(x)) {
    .refuse("A ", any_style(x), " has rules of its own for this.",
            hint = "Use `as.data.frame()` beforehand.")
  }
  any_style(x)
}

frame_rows <- function(x) if (.is_record(x)) .fields(x)$rows else .prepared(x, "given_row_names")

method("length", "frame")
frame_length <- function(x) {
  if (has_alike_columns(x)) length(.prepared(x, "ragged_names")) else length(as_list(x))
}

method("seq_along", "frame")
frame_seq_along <- function(along.with) seq_len(length(along.with))

method("nrow", "frame")
frame_nrow <- function(x) {
  if (!.is_record(x)) return(.rows(x))
  if (length(x) == 0L) 0L else .narrow(NROW(as_list(x)[[1L]]))
}

method("NROW", "frame")
frame_NROW <- function(x) nrow(x)

method("ncol", "frame")
frame_ncol <- function(x) .narrow(length(x))

method("NCOL", "frame")
frame_NCOL <- function(x) ncol(x)

method("dim", "frame")
frame_dim <- function(x) c(nrow(x), ncol(x))

method("is.list", "frame")
frame_is.list <- function(x) TRUE

method("is.data.frame", "frame")
frame_is.data.frame <- function(x) TRUE

method("is.na", "frame")
frame_is.na <- function(x) {
  is_absent <- lapply(x, is.na)
  .labelled(side_by_side(is_absent), as_strings(frame_rows(x)), names(x))
}

method("$", "frame")
`frame_$` <- function(x, name) .column(if (.is_record(x)) as_list(x) else x, name, TRUE)

method("[[", "frame")
`frame_[[` <- function(x, i, j) {
  if (!missing(j)) return(from_column(x, j, select_rows(x, i), `[[`))
  if (.kind(i) == "text" || .is_constant(i)) {
    .column(if (.is_record(x)) as_list(x) else x, i, FALSE)
  } else if (has_alike_columns(x)) {
    `ragged_[[`(alike_columns(x), i)
  } else {
    as_list(x)[[i]]
  }
}

method("[", "frame")
`frame_[` <- function(x, i, j, drop = frame_style(x) == "plain") {
  if (.argument_count() == 2L) {
    if (!missing(i) && .rank(i) == 2L) return(as.matrix(x)[i])
    return(if (missing(i)) x else frame_columns(x, as_list(x)[i]))
  }
  is_one <- !missing(j) && (.kind(j) == "text" || (.kind(j) == "scalar" && !is.logical(j)))
  if (is_one && drop) {
    if (missing(i)) return(from_column(x, j, NULL, function(column, rows) column))
    take_rows <- function(column, rows) column_rows(column, rows, x)
    return(from_column(x, j, select_rows(x, i), take_rows))
  }
  rows <- if (!missing(i)) select_rows(x, i)
  part <- if (missing(j)) x else frame_columns(x, as_list(x)[j])
  columns <- as_list(part)
  if (!missing(i)) columns <- lapply(columns, column_rows, rows, x)
  if (length(columns) == 1L && drop) return(columns[[1L]])
  if (missing(i)) return(part)
  labels <- frame_rows(x)
  frame_like(
    part, columns,
    (if (is.null(labels)) .broadcast(.narrow_or_na, seq_len(nrow(x))) else labels)[rows]
  )
}

# `rule(x[[j]], rows)`, for a column that must exist.
from_column <- function(x, j, rows, rule) {
  force(rows)
  if (is_chosen_by_data(j) && !has_alike_columns(x)) {
    return(known_element(as_list(x), element_offset(x, j), function(column) rule(column, rows)))
  }
  column <- x[[j]]
  if (.kind(column) == "null") .refuse("The data frame has no column `", j, "`.")
  rule(column, rows)
}

column_rows <- function(column, rows, frame) {
  if (.rank(column) == 2L) return(column[rows, , drop = FALSE])
  keeps <- has_elements(column) && has_attributes(column) && frame_style(frame) == "tibble"
  if (keeps) noted_like(column[rows], column) else column[rows]
}

# R would go on to match a part of a name.
select_rows <- function(x, i) {
  if (!is.character(i)) return(i)
  rows <- match(i, rownames(x))
  .check(!anyNA(rows), "A row's name must be given in full here.")
  rows
}

method("[[<-", "frame")
`frame_[[<-` <- function(x, i, j, value) {
  if (.argument_count() == 4L) {
    .check(
      length(i) == 1L & length(j) == 1L & length(value) == 1L && is.numeric(i) && i >= 1,
      "`[[<-` assigns one cell, by the position of its row."
    )
    return(`frame_[<-`(x, i, j, value = value))
  }
  if (is_chosen_by_data(i)) {
    return(with_any_element(x, i, function(k) `frame_[[<-`(x, k, value = value)))
  }
  column <- if (!is.null(value)) typed_like(as_column(.as_held(value), nrow(x)), value)
  frame_like(x, `list_[[<-`(as_list(x), i, column))
}

method("[<-", "frame")
`frame_[<-` <- function(x, i, j, value) {
  has_rows <- .argument_count() == 4L && !missing(i)
  if (.argument_count() == 3L && !missing(i) && .rank(i) == 2L) {
    .refuse("A data frame cannot be assigned to by a matrix here.")
  }
  chosen <- if (.argument_count() == 3L && !missing(i)) {
    i
  } else if (!missing(j)) {
    j
  } else {
    .record("missing")
  }
  if (.kind(chosen) == "scalar" && !is.logical(chosen) && is_chosen_by_data(chosen)) {
    return(with_any_element(x, chosen, function(k) {
      if (has_rows) `frame_[<-`(x, i, k, value = value) else `frame_[<-`(x, k, value = value)
    }))
  }
  targets <- if (is.character(chosen)) as_list(chosen) else known_positions(as_list(x), chosen)
  values <- if (is_list(value)) as_list(value) else list(value)
  is_row <- has_rows && .kind(i) == "scalar" && is.numeric(i) && length(targets) > 1L
  if (is_row && has_elements(value) && !is_single(value)) {
    .check(i >= 1 & length(value) == length(targets), "A row needs one value for each column.")
    values <- .unroll(length(targets), function(k) .at(value, k - 1L))
  }
  if (length(values) != length(targets) && (length(values) != 1L || !is_single(values[[1L]]))) {
    .refuse("Several columns can be assigned only one value, or a list with an element for each.")
  }
  if (has_rows) {
    .check(
      !is.character(i) &&
        max(0, if (is.logical(i)) length(i) else if (has_elements(i)) i) <= nrow(x),
      "Rows cannot be added, or assigned by name, here.", hint = "Use `rbind()`."
    )
  }
  for (k in .unroll(length(targets), identity)) {
    target <- known_subscript(targets[[k]])
    own <- values[[min(k, length(values))]]
    x[[target]] <- if (has_rows) replace(column_to_change(x, target, own), i, own) else own
  }
  x
}

# A new column is NA until it is assigned.
column_to_change <- function(x, target, value) {
  is_new <- if (is.character(target)) .kind(x[[target]]) == "null" else target > length(x)
  if (!is_new) return(x[[target]])
  if (.is_record(value)) {
    .refuse("Some rows of a new column cannot be given ", value, " here.",
            hint = "Make the whole column first.")
  }
  rep(NA, nrow(x))
}

as_plain_column <- function(x) if (.rank(x) == 0L) .labelled(x, NULL) else .shaped(x)

as_column <- function(value, n) {
  if (.rank(value) > 1L) {
    .refuse("A column cannot be a matrix here.", hint = "Use `drop()` or `as.vector()`.")
  }
  if (!.kind(value) %in% c("factor", "classed")) value <- as_plain_column(numbers_or_strings(value))
  size <- length(value)
  if (!is_single(value) && .speculate(size == n, "the columns have one length")) return(value)
  .check(size == n | (size > 0L & n > 0L & n %% max(size, 1L) == 0L),
         "A column has ", size, " elements, but there are ", n, " rows.")
  rep(value, length.out = n)
}

# Applies an elementwise function to each column. As in R, logical results make a matrix.
each_column <- function(f, arguments) {
  model <- if (.kind(arguments[[1L]]) == "frame") arguments[[1L]] else arguments[[2L]]
  for (x in arguments) {
    fits <- if (.kind(x) == "frame") {
      nrow(x) == nrow(model) & ncol(x) == ncol(model)
    } else {
      length(x) == 1L | length(x) == nrow(model)
    }
    .check(
      fits, "A data frame can be combined only with one of its size, a value, or one for each row.",
      hint = "Use `as.matrix()` first."
    )
  }
  columns <- .named_list(.unroll(length(model), function(k) {
    as_plain_column(.call(f, lapply(arguments, function(x) {
      if (.kind(x) == "frame") x[[k]] else if (has_elements(x)) .shaped(x) else x
    })))
  }), .list_names(as_list(model)))
  is_operator <- length(arguments) == 2L && !.function_name(f) %in% c("round", "signif", "log")
  keeps <- !is_operator && !.function_name(f) %in% c("-", "+", "!")
  made <- if (keeps) frame_like(model, columns) else new_frame(columns, frame_rows(model), "plain")
  if (is.logical(columns[[1L]])) as.matrix(made) else made
}

# In the `select` of `subset()`, the name of a column stands for its position.
column_positions <- function(x) {
  if (.kind(x) != "frame") return(0L)
  .named_list(.unroll(length(x), identity), .list_names(as_list(x)))
}

subset_of <- function(x, keeps, columns) {
  if (!is.null(keeps) && !is.logical(keeps)) .refuse("`subset` must be logical.")
  rows <- if (is.null(keeps)) TRUE else keeps & !is.na(keeps)
  if (.kind(x) != "frame" && (.rank(x) != 2L || has_class(x, "table"))) return(x[rows])
  if (.kind(x) == "frame") x <- frame_columns(x, as_list(x))
  if (is.null(columns)) x[rows, , drop = FALSE] else x[rows, columns, drop = FALSE]
}

# The columns have one length, and a warning for each would use up the kinds that a report holds.
side_by_side <- function(columns) suppressWarnings(.call(cbind, columns))

matrix_of_frame <- function(x) {
  if (has_alike_columns(x)) {
    values <- .shaped(.prepared(x, "ragged_values"), c(nrow(x), length(x)))
    return(.labelled(values, as_strings(frame_rows(x)), names(x)))
  }
  columns <- .unroll(length(x), function(k) {
    column <- x[[k]]
    if (!has_elements(column) || is.character(column)) {
      .refuse(
        "The column `", argument_name(as_list(x), k), "` is ", column,
        ", so the data frame is not a matrix of numbers.", hint = "Choose the columns first."
      )
    }
    .shaped(column)
  })
  .labelled(side_by_side(columns), as_strings(frame_rows(x)), names(x))
}

builtin()
data.matrix <- function(frame) as.matrix(frame)
