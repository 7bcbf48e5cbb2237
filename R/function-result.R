# The last steps in making a whole function's result, which are done in R.

# Builds the text of the strings that were made from numbers, or given a prefix. `forms` are those
# of `StringForm` in src/front/values/strings.h.
spell_strings <- function(strings, places, numbers, forms, prefixed, prefixes) {
  text <- strings[places]
  prefixes <- c("", prefixes)[prefixed + 1L]
  text[forms == 1L] <- as.character(numbers[forms == 1L])
  text[forms == 2L] <- sprintf("%.0f", numbers[forms == 2L])
  percentages <- formatC(100 * numbers[forms == 4L], format = "fg", width = 1L, digits = 7L)
  text[forms == 4L] <- paste0(percentages, "%")
  text <- paste0(prefixes, text)
  for (style in unique(prefixes[forms == 6L])) {
    own <- forms == 6L & prefixes == style
    text[own] <- spell_pairs(numbers[own], style)
  }
  strings[places] <- text
  strings
}

# The labels of `tail()` hold a width and a row, and those of `cut()` two ends.
spell_pairs <- function(packed, style) {
  if (style == "row") {
    return(sprintf("%*s", packed %/% 2^32 + 3, sprintf("[%.0f,]", packed %% 2^32)))
  }
  end <- function(bits) {
    multiple <- bits %% 2^14
    size <- ifelse(multiple >= 2^14 - 2, Inf, multiple * 10^(bits %/% 2^14 %% 2^7 - 64))
    text <- sprintf("%.*g", as.integer(substr(style, 2L, 2L)), ifelse(bits < 2^21, size, -size))
    ifelse(multiple == 2^14 - 2, " Inf", text)
  }
  paste0(
    substr(style, 1L, 1L), end(packed %/% 2^22), ",", end(packed %% 2^22), substr(style, 3L, 3L)
  )
}

finish_record <- function(kind, fields) {
  switch(
    kind,
    factor = structure(
      fields$codes, levels = as.character(fields$levels),
      class = c(if (fields$is_ordered) "ordered", "factor")
    ),
    ragged = finish_ragged(fields),
    growable = finish_growable(fields),
    empty = NULL,
    frame = with_attributes(
      finish_frame(fields$columns, fields$rows, fields$style), fields$attributes
    ),
    pending = finish_pending(fields),
    distances = stats::dist(fields$points, fields$method),
    classed = fields$numbers,
    object = with_attributes(fields$list, fields$attributes)
  )
}

# Undoes the widening of elements at a join. See src/front/values/type_tags.h for the code.
with_type <- function(x, code) {
  if (inherits(x, "gpuArray")) {
    made <- with_type(x[], code)
    return(if (is.list(made)) made else gpuArray(made, device = array_device(x)))
  }
  types <- c("list", "logical", "integer", "integer", "double", "double", "complex", "character")
  narrowed(x, types[code + 1L])
}

narrowed <- function(x, type) {
  if (is.null(x) || is.raw(x) || typeof(x) == type) return(x)
  if (type == "list") return(stats::setNames(list(), names(x)))
  values <- if (is.complex(x)) Re(x) else x
  # A length that is too great for an integer stays a double.
  if (type == "integer" && any(abs(values) > .Machine$integer.max, na.rm = TRUE)) type <- "double"
  `attributes<-`(as.vector(values, type), attributes(x))
}

with_attributes <- function(x, attached) {
  for (name in names(attached)) if (!is.null(attached[[name]])) attr(x, name) <- attached[[name]]
  x
}

# Replaces placeholders by the attributes that stayed in R. `carriers` are the inputs that own them.
with_carried <- function(x, carriers, prefix) {
  restore <- function(part) with_carried(part, carriers, prefix)
  attached <- attributes_of(x)
  is_mark <- startsWith(as.character(names(attached)), prefix)
  own <- attached[!is_mark & !names(attached) %in% c("names", "dim", "dimnames", "row.names")]
  changes <- Filter(Negate(is.null), lapply(own, function(value) {
    if (!is.null(attributes(value)) && is.atomic(value)) restore(value)
  }))
  for (mark in names(attached)[is_mark]) {
    name <- substring(mark, nchar(prefix) + 1L)
    changes[mark] <- list(NULL)
    if (is.null(own[[name]])) changes[[name]] <- attributes_of(carriers[[attached[[mark]]]])[[name]]
  }
  if (inherits(x, "gpuArray")) {
    if (length(changes) > 0L) x$form$attributes <- utils::modifyList(attached, changes)
    return(x)
  }
  if (typeof(x) == "list") {
    x <- unclass(x)
    x[] <- lapply(x, restore)
    oldClass(x) <- own[["class"]]
  }
  for (name in names(changes)) attr(x, name) <- changes[[name]]
  x
}

finish_ragged <- function(fields) {
  starts <- as.vector(fields$starts)
  values <- stats::setNames(as.vector(fields$values), fields$labels)
  places <- seq_along(starts[-1L])
  owners <- structure(
    rep.int(places, diff(starts)), levels = as.character(places), class = "factor"
  )
  parts <- split(values, owners)
  if (length(fields$types) > 0L) parts <- Map(with_type, parts, fields$types)
  if (!is.null(fields$labels)) {
    parts <- lapply(parts, function(x) if (any(nzchar(names(x)))) x else unname(x))
  }
  if (!is.null(fields$rows)) parts <- lapply(parts, matrix, fields$rows)
  if (fields$nulls == "some") parts[lengths(parts) == 0L] <- list(NULL)
  names(parts) <- fields$names
  if (fields$is_simplified) simplify2array(parts, higher = FALSE) else parts
}

# See inst/prelude/records/growable.R.
finish_growable <- function(fields) {
  parts <- lapply(seq_along(fields$is_set), function(k) {
    if (fields$is_set[k]) from_store(fields$store, k)
  })
  stats::setNames(parts, fields$names)
}

from_store <- function(store, k) {
  if (is.null(store) || store$kind == "fixed") return(store$text)
  if (!store$kind %in% c("vector", "array_1d")) {
    parts <- lapply(store$parts, from_store, k)
    return(if (store$kind == "list") parts else finish_record(store$kind, parts))
  }
  vector_from_store(store, k)
}

vector_from_store <- function(store, k) {
  from_shelf <- function(shelf) {
    if (isTRUE(shelf$sizes[k] >= 0)) shelf$values[shelf$starts[k] + seq_len(shelf$sizes[k])]
  }
  x <- from_shelf(store$values)
  if (is.null(x)) return(NULL)
  if (k <= length(store$values$types)) x <- with_type(x, store$values$types[k])
  attached <- from_store(store$attributes, k)
  dim(x) <- from_shelf(store$extents)
  labels <- list(from_shelf(store$rows), from_shelf(store$columns))[seq_along(dim(x))]
  if (is.null(dim(x))) names(x) <- from_shelf(store$rows)
  if (any(lengths(labels) > 0L)) dimnames(x) <- stats::setNames(labels, attached$.axis_names)
  for (name in setdiff(names(attached), ".axis_names")) attr(x, name) <- attached[[name]]
  x
}

finish_frame <- function(columns, rows, style) {
  n <- if (length(columns) > 0L) NROW(columns[[1L]]) else length(rows)
  if (anyNA(rows) || anyDuplicated(rows)) {
    rows <- if (is.null(attr(rows, "unless_repeated"))) make.unique(paste(rows))
  }
  structure(
    columns,
    class = c(if (style == "tibble") c("tbl_df", "tbl"), "data.frame"),
    row.names = if (is.null(rows)) .set_row_names(n) else as.vector(rows)
  )
}

finish_pending <- function(fields) {
  given <- fields$given
  if (is.null(fields$called)) return(as.data.frame(given[[1L]]))
  # R names a column by the code that gave it.
  called <- unlist(fields$called)
  code <- lapply(make.unique(ifelse(nzchar(called), called, "V")), as.name)
  scope <- stats::setNames(given, vapply(code, as.character, ""))
  names(code) <- names(given)
  tryCatch(
    eval(as.call(c(data.frame, code, check.names = fields$checks_names)), scope),
    error = function(e) abort(paste("No data frame can be made:", conditionMessage(e)), "runtime")
  )
}

device_result <- function(stored, length, attributes) {
  if (length <= .Machine$integer.max) length <- as.integer(length)
  new_array(
    stored,
    list(type = stored$type, length = length, attributes = if (length(attributes) > 0L) attributes)
  )
}

attributes_of <- function(x) if (inherits(x, "gpuArray")) x$form$attributes else attributes(x)
