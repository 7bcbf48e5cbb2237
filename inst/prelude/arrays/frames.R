# Data frames: a list of columns, and `rows` that are NULL while their names are automatic.

new_frame <- function(columns, rows) .record("frame", columns = columns, rows = rows)

frame_rows <- function(x) if (.is_record(x)) .fields(x)$rows else .prepared(x, "given_row_names")

frame_length <- function(x) length(as_list(x))

frame_seq_along <- function(along.with) seq_len(length(along.with))

frame_nrow <- function(x) {
  if (!.is_record(x)) return(.rows(x))
  if (length(x) == 0L) 0L else .narrow(NROW(as_list(x)[[1L]]))
}

frame_NROW <- function(x) nrow(x)

factor_NROW <- function(x) length(x)

frame_ncol <- function(x) .narrow(length(x))

frame_NCOL <- function(x) ncol(x)

frame_dim <- function(x) c(nrow(x), ncol(x))

frame_is.list <- function(x) TRUE

frame_is.data.frame <- function(x) TRUE

frame_is.na <- function(x) {
  is_absent <- lapply(x, is.na)
  .labelled(.call(cbind, is_absent), as_strings(frame_rows(x)), names(x))
}

`frame_$` <- function(x, name) .column(if (.is_record(x)) as_list(x) else x, name, TRUE)

`frame_[[` <- function(x, i) {
  if (.kind(i) == "text" || .is_constant(i)) {
    .column(if (.is_record(x)) as_list(x) else x, i, FALSE)
  } else {
    as_list(x)[[i]]
  }
}

`frame_[` <- function(x, i, j, drop = TRUE) {
  if (.argument_count() == 2L) return(new_frame(as_list(x)[i], frame_rows(x)))
  is_one <- !missing(j) &&
    (.kind(j) == "text" || (.kind(j) == "scalar" && !is.logical(j))) &&
    drop &&
    !.is_tibble(x)
  if (is_one) return(if (missing(i)) x[[j]] else x[[j]][select_rows(x, i)])
  columns <- if (missing(j)) as_list(x) else as_list(x)[j]
  if (length(columns) == 1L && drop && !.is_tibble(x)) return(x[i, names(columns)[[1L]]])
  if (missing(i)) return(new_frame(columns, frame_rows(x)))
  rows <- select_rows(x, i)
  labels <- if (is.null(frame_rows(x))) .lift(.narrow_or_na, seq_len(nrow(x))) else frame_rows(x)
  new_frame(lapply(columns, function(column) column[rows]), labels[rows])
}

select_rows <- function(x, i) if (is.character(i)) match(i, rownames(x)) else i

`frame_[[<-` <- function(x, i, value) {
  columns <- as_list(x)
  if (is.null(value)) return(new_frame(columns[-known_positions(columns, i)[[1L]]], frame_rows(x)))
  columns[[i]] <- as_column(value, nrow(x))
  new_frame(columns, frame_rows(x))
}

as_column <- function(value, n) {
  if (.rank(value) > 1L) .refuse("A column cannot be a matrix here.")
  if (.kind(value) != "factor") value <- .shaped(value)
  if (is_single(value)) return(rep(value, length.out = n))
  .check(
    length(value) == n, "A column has ", length(value), " elements, but there are ", n, " rows."
  )
  value
}

data.frame <- function(..., stringsAsFactors = FALSE) {
  if (!is_constant(stringsAsFactors, FALSE)) refuse_argument(TRUE, "stringsAsFactors")
  given <- .named_list(list(...), .dots_names(1L))
  n <- as.integer64(1L)
  rows <- NULL
  for (k in rev_list(.unroll(length(given), identity))) {
    if (argument_name(given, k) == "") .refuse("Each column must have a name here.")
    if (!is_single(given[[k]])) n <- length(given[[k]])
  }
  for (column in rev_list(given)) {
    if (!is.null(names(column)) && length(column) == n) rows <- names(column)
  }
  new_frame(lapply(given, as_column, n), rows)
}

frame_matrix <- function(x) {
  columns <- lapply(x, function(column) {
    if (!has_elements(column) || is.character(column)) {
      .refuse(
        "A column is ", column, ", so the data frame is not a matrix of numbers.",
        hint = "Choose the columns first."
      )
    }
    .shaped(column)
  })
  .labelled(.call(cbind, unname(columns)), as_strings(frame_rows(x)), names(x))
}

data.matrix <- function(frame) as.matrix(frame)
