# What a whole function asks of R: the parts of its data that only R can find, and the last steps of
# its result. The first are called before the data's types are checked, so they take anything.

# Not NULL for a list of plain vectors of one type, unless it looks like a few named settings.
ragged_mark <- function(x) {
  if (typeof(x) != "list" || is.object(x)) return(NULL)
  if (holds_one_type(x) && (is.null(names(x)) || length(x) > 8L)) list()
}

holds_one_type <- function(x) {
  types <- unique(vapply(x, typeof, ""))
  length(types) == 1L && types %in% c("logical", "integer", "double") &&
    all(lengths(lapply(x, attributes)) == 0L)
}

ragged_values <- function(x) if (typeof(x) == "list") as_plural(unlist(x, use.names = FALSE))

ragged_starts <- function(x) cumsum(c(0, lengths(x, use.names = FALSE)))

ragged_names <- function(x) as_plural(names(x))

string_levels <- function(x) as_plural(if (is.character(x)) sort(unique(as.vector(x))))

string_codes <- function(x) as_plural(match(x, string_levels(x)))

given_row_names <- function(x) {
  if (is.data.frame(x) && .row_names_info(x) > 0L) as_plural(attr(x, "row.names"))
}

# A single string would be compiled in, and a single number would be a scalar.
as_plural <- function(x) if (length(x) == 1L) structure(x, class = "gpukernel_plural") else x

# Fills in the strings that were made from numbers, or given a prefix. See src/front/strings.h.
spell_strings <- function(strings, places, numbers, forms, prefixed, prefixes) {
  text <- strings[places]
  text[forms == 1L] <- as.character(numbers[forms == 1L])
  text[forms == 2L] <- sprintf("%.0f", numbers[forms == 2L])
  text[forms == 4L] <- paste0(
    formatC(100 * numbers[forms == 4L], format = "fg", width = 1L, digits = 7L), "%"
  )
  strings[places] <- paste0(c("", prefixes)[prefixed + 1L], text)
  strings
}

finish_record <- function(kind, fields) {
  switch(
    kind,
    factor = structure(
      fields$codes, levels = fields$levels, class = c(if (fields$is_ordered) "ordered", "factor")
    ),
    ragged = finish_ragged(fields),
    frame = finish_frame(fields$columns, fields$rows),
    distances = stats::dist(fields$points, fields$method),
    abort(
      "The result is an object whose class cannot be kept.", "runtime",
      "Return `as.numeric()` of it."
    )
  )
}

finish_ragged <- function(fields) {
  starts <- as.vector(fields$starts)
  values <- stats::setNames(as.vector(fields$values), fields$labels)
  owners <- rep.int(seq_along(starts[-1L]), diff(starts))
  parts <- split(
    values, structure(owners, levels = as.character(seq_along(starts[-1L])), class = "factor")
  )
  if (!is.null(fields$labels)) {
    parts <- lapply(parts, function(x) if (any(nzchar(names(x)))) x else unname(x))
  }
  if (!is.null(fields$rows)) parts <- lapply(parts, matrix, fields$rows)
  names(parts) <- fields$names
  if (fields$is_simplified) simplify2array(parts, higher = FALSE) else parts
}

finish_frame <- function(columns, rows) {
  if (anyNA(rows) || anyDuplicated(rows)) rows <- make.unique(ifelse(is.na(rows), "NA", rows))
  if (is.null(rows)) rows <- .set_row_names(if (length(columns) > 0L) length(columns[[1L]]) else 0L)
  structure(columns, class = "data.frame", row.names = rows)
}

device_result <- function(stored, length, attributes) {
  if (length <= .Machine$integer.max) length <- as.integer(length)
  new_array(
    stored,
    list(type = stored$type, length = length, attributes = if (length(attributes) > 0L) attributes)
  )
}

abort_function <- function(phrases, hint, place) {
  abort(compose_message(phrases), "runtime", hint, place)
}
