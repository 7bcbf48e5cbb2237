# The last steps in making a whole function's result, which are done in R.

# The part of the prelude that R runs too. A placeholder reaches R as NULL.
layouts <- list2env(list(is_empty_store = is.null), parent = baseenv())
sys.source("inst/prelude/layouts.R", layouts, keep.source = FALSE)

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
    text[own] <- if (style == layouts$row_label_prefix) {
      spell_row_labels(numbers[own])
    } else {
      spell_intervals(numbers[own], style)
    }
  }
  strings[places] <- text
  strings
}

spell_row_labels <- function(codes) {
  label <- layouts$unpack_row_label(codes)
  sprintf("%*s", label$width + nchar("[,]"), sprintf("[%.0f,]", label$row))
}

spell_intervals <- function(codes, style) {
  spell_break <- function(codes) {
    end <- layouts$unpack_break(codes)
    is_padded <- end$multiple == layouts$padded_infinite_multiple
    size <- ifelse(end$multiple == layouts$infinite_multiple, Inf, end$multiple * 10^end$exponent)
    text <- sprintf("%.*g", as.integer(substr(style, 2L, 2L)), ifelse(end$is_negative, -size, size))
    ifelse(is_padded, " Inf", text)
  }
  ends <- lapply(layouts$unpack_interval(codes), spell_break)
  paste0(substr(style, 1L, 1L), ends$lower, ",", ends$upper, substr(style, 3L, 3L))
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
    deferred = do.call(fields$what, fields$args),
    empty = NULL,
    frame = with_attributes(
      finish_frame(fields$columns, fields$rows, fields$style), fields$attributes
    ),
    pending = finish_pending(fields),
    classed = fields$numbers,
    object = with_attributes(fields$list, fields$attributes)
  )
}

simplified_results <- function(results, simplify) sapply(results, identity, simplify = simplify)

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
  attached <- attributes_of(x)
  changes <- carried_changes(attached, carriers, prefix)
  if (inherits(x, "gpuArray")) {
    if (length(changes) > 0L) x$form$attributes <- utils::modifyList(attached, changes)
    return(x)
  }
  if (typeof(x) == "list") {
    x <- unclass(x)
    x[] <- lapply(x, with_carried, carriers, prefix)
    oldClass(x) <- attached[["class"]]
  }
  for (name in names(changes)) attr(x, name) <- changes[[name]]
  x
}

# The attributes to set in their place. NULL removes one.
carried_changes <- function(attached, carriers, prefix) {
  is_mark <- startsWith(as.character(names(attached)), prefix)
  own <- attached[!is_mark & !names(attached) %in% c("names", "dim", "dimnames", "row.names")]
  changes <- Filter(Negate(is.null), lapply(own, function(value) {
    if (!is.null(attributes(value)) && is.atomic(value)) with_carried(value, carriers, prefix)
  }))
  for (mark in names(attached)[is_mark]) {
    name <- substring(mark, nchar(prefix) + 1L)
    changes[mark] <- list(NULL)
    if (name == "dimnames" && (is.null(attached[["dim"]]) || !is.null(attached[[name]]))) next
    if (is.null(own[[name]])) changes[[name]] <- attributes_of(carriers[[attached[[mark]]]])[[name]]
  }
  changes
}

finish_ragged <- function(fields) {
  starts <- as.vector(fields$starts)
  slices <- function(x) vector_slices(as.vector(x), starts[-length(starts)], diff(starts))
  parts <- slices(fields$values)
  if (length(fields$types) > 0L) parts <- Map(with_type, parts, fields$types)
  if (!is.null(fields$labels)) {
    named <- function(x, labels) if (any(nzchar(labels))) `names<-`(x, labels) else x
    parts <- .mapply(named, list(parts, slices(fields$labels)), NULL)
  }
  if (!is.null(fields$rows)) parts <- lapply(parts, matrix, fields$rows)
  if (fields$nulls == "some") parts[lengths(parts) == 0L] <- list(NULL)
  names(parts) <- fields$names
  if (fields$is_simplified) simplify2array(parts, higher = FALSE) else parts
}

finish_growable <- function(fields) {
  parts <- vector("list", length(fields$is_set))
  places <- which(fields$is_set)
  parts[places] <- layouts$read_node(fields$store, growable_reader(places))
  stats::setNames(parts, fields$names)
}

# Turns each node of a growable list into a list of that node's part of the elements at `places`.
growable_reader <- function(places) {
  constant <- function(value) {
    if (is.null(value)) vector("list", length(places)) else rep(list(value), length(places))
  }
  list(
    constant = constant,
    column = function(values, starts, sizes, types, is_expected) {
      parts <- vector_slices(values, starts[places], sizes[places])
      typed <- which(places <= length(types))
      parts[typed] <- Map(with_type, parts[typed], types[places[typed]])
      parts
    },
    vector = function(values, extents, rows, columns, attributes, is_1d) {
      more <- which(lengths(extents) + lengths(rows) + lengths(attributes) > 0L)
      more <- more[!vapply(values[more], is.null, NA)]
      given <- lapply(list(values, extents, rows, columns, attributes), `[`, more)
      values[more] <- .mapply(finish_vector, given, NULL)
      values
    },
    struct = function(kind, parts) {
      fields <- if (length(parts) > 0L) .mapply(list, parts, NULL) else constant(list())
      if (kind == "list") fields else lapply(fields, finish_record, kind = kind)
    }
  )
}

finish_vector <- function(x, extents, rows, columns, attached) {
  if (is.null(extents)) {
    names(x) <- rows
  } else {
    dim(x) <- extents
    labels <- list(rows, columns)[seq_along(extents)]
    if (any(lengths(labels) > 0L)) {
      dimnames(x) <- stats::setNames(labels, attached$.axis_names)
    } else if (isTRUE(attached$.blank_dimnames)) {
      x <- array(x, extents, labels)
    }
  }
  with_attributes(x, attached[setdiff(names(attached), c(".axis_names", ".blank_dimnames"))])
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
