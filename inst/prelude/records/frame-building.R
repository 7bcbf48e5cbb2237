# Making data frames, and binding them.

builtin(needs_attributes)
data.frame <- function(..., row.names, check.names = TRUE, stringsAsFactors = FALSE) {
  if (!is_constant(stringsAsFactors, FALSE)) refuse_argument(TRUE, "stringsAsFactors")
  made <- frame_of(list(...), .dots_names(2L), static_flag(check.names, "check.names"))
  if (missing(row.names)) made else `rownames<-`(made, row.names)
}

frame_of <- function(given, called, checks_names) {
  for (x in given) {
    not_null(x)
    if (.rank(x) == 2L || .kind(attribute(x, "class")) != "null") {
      return(.record("pending", given = given, called = called, checks_names = checks_names))
    }
  }
  columns <- .joined_lists(.unroll(length(given), function(k) {
    if (is_list(given[[k]]) && argument_name(given, k) == "") return(as_list(given[[k]]))
    .named_list(list(given[[k]]), list(called[[k]]))
  }))
  n <- as.integer64(0L)
  for (k in .unroll(length(columns), identity)) {
    if (argument_name(columns, k) == "") .refuse("Each column must have a name here.")
    n <- max(n, length(columns[[k]]))
  }
  for (column in columns) {
    if (!is_single(column) && .speculate(length(column) == n, "the columns have one length")) {
      n <- length(column)
    }
  }
  rows <- NULL
  for (x in rev_list(given)) {
    offered <- if (.kind(x) == "frame") frame_rows(x) else if (!is_list(x)) names(x)
    if (!is.null(offered) && length(offered) == n) {
      rows <- with_attribute(offered, "unless_repeated", TRUE)
    }
  }
  if (checks_names) columns <- named_list(columns, make.names(list_names(columns), TRUE))
  new_frame(lapply(columns, as_column, n), rows, "plain")
}

# The number of columns of a matrix is known only at run time, so the record is "pending": R makes
# the data frame when it is returned.
builtin(needs_attributes)
as.data.frame <- function(x) {
  if (.kind(x) == "frame") {
    attached <- without_attribute(all_attributes(x), "class")
    return(new_frame(as_list(x), frame_rows(x), "plain", attached))
  }
  if (.kind(x) == "list") return(data.frame(x))
  if (.rank(x) == 0L) {
    .refuse("`as.data.frame()` cannot take ", x, " here.", hint = "Use `data.frame()`.")
  }
  .record("pending", given = list(x))
}

stack_frames <- function(frames) {
  frames <- without_nulls(frames)
  is_blank <- .kind(frames[[1L]]) == "frame" && is_constant(length(frames[[1L]]), 0L)
  if (is_blank && length(frames) > 1L && .kind(frames[[2L]]) == "frame") frames <- frames[-1L]
  first <- frames[[1L]]
  rows <- NULL
  n <- 0L
  for (x in frames) {
    if (.kind(x) != "frame" || length(x) != length(first) || !is.null(.list_names(frames))) {
      .refuse(
        "Data frames can be bound only with others that have the same columns.",
        hint = "Collect them in a list, and use `do.call(rbind, parts)`."
      )
    }
    if (!is.null(rows) || !is.null(frame_rows(x))) {
      own <- if (is.null(frame_rows(x))) seq_len(nrow(x)) else frame_rows(x)
      rows <- c(if (is.null(rows)) seq_len(n) else rows, own)
    }
    n <- n + nrow(x)
  }
  column <- function(name) {
    parts <- lapply(frames, function(x) as_list(x)[name][[1L]])
    noted_like(.call(c, parts), parts[[1L]])
  }
  frame_like(
    first, .named_list(lapply(.list_names(as_list(first)), column), .list_names(as_list(first))),
    rows
  )
}

bind_frames <- function(x, by_row) {
  if (!by_row) .refuse("A list of data frames can be bound only by rows here.")
  bound <- reduce_vector(function(a, b) stack_frames(list(a, b)), x, NULL, FALSE, FALSE)
  if (is.null(names(x))) return(bound)
  .check(
    nrow(bound) == length(x), "The names of the list cannot be joined to those of the rows here.",
    hint = "Use `unname()` on the list."
  )
  frame_like(bound, as_list(bound), names(x))
}
