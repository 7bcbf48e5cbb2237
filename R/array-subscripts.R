# Subscripts of a gpuArray. R itself resolves them, and only the chosen elements travel.

#' @export
`[.gpuArray` <- function(x, ..., drop = TRUE) {
  subscripts <- subscripts_of(...)
  attributes <- x$form$attributes
  if (is_whole(subscripts)) return(elements_at(x, NULL, attributes))
  # Another class may have a method of its own, which needs the entire array.
  plain <- c("factor", "ordered", "Date", "POSIXct", "POSIXt", "difftime", "integer64")
  if (!all(attributes$class %in% plain) || length(dim(x)) == 1L) return(x[][..., drop = drop])
  chosen <- choose_elements(x, subscripts)
  attributes[c("dim", "dimnames", "names", "tsp")] <- NULL
  part <- elements_at(x, chosen$positions, c(chosen$attributes, attributes))
  do.call(`[`, c(list(part), chosen$within, list(drop = drop)))
}

#' @export
`[<-.gpuArray` <- function(x, ..., value) {
  subscripts <- subscripts_of(...)
  value <- in_r(value)
  if (!knows_references(parent.frame())) return(assign_in_r(`[<-`, x, subscripts, value))
  write_elements(x, subscripts, value)
}

#' @export
`[[<-.gpuArray` <- function(x, ..., value) {
  subscripts <- subscripts_of(...)
  value <- in_r(value)
  if (!knows_references(parent.frame())) return(assign_in_r(`[[<-`, x, subscripts, value))
  is_one <- !is_whole(subscripts) && all(lengths(choose_elements(x, subscripts)$within) == 1L)
  if (!is_one || length(value) != 1L) {
    abort("`[[<-` must assign one `value` to one element of the gpuArray.")
  }
  write_elements(x, subscripts, value)
}

# Whether the code that runs in `frame` means to change a gpuArray under every name. A package that
# does not declare gpukernel was written for R's values, and takes its argument for its own copy.
knows_references <- function(frame) {
  home <- topenv(frame, NULL)
  if (!isNamespace(home)) return(TRUE)
  name <- environmentName(home)
  known <- remember("packages", new.env(parent = emptyenv()))
  # A package under development is reloaded often, and its imports may change.
  if (!identical(known[[name]]$home, home)) {
    known[[name]] <- list(home = home, is_ours = declares_gpukernel(home))
  }
  known[[name]]$is_ours
}

declares_gpukernel <- function(namespace) {
  if (isBaseNamespace(namespace)) return(FALSE)
  declared <- c(getNamespaceName(namespace), names(getNamespaceImports(namespace)))
  file <- file.path(.getNamespaceInfo(namespace, "path"), "DESCRIPTION")
  if (isTRUE(file.exists(file))) {
    fields <- read.dcf(file, c("Depends", "Imports", "Suggests", "Enhances"))
    declared <- c(declared, unlist(strsplit(fields, "[^[:alnum:].]+")))
  }
  "gpukernel" %in% declared
}

# R's own assignment, which may widen or lengthen, into a new gpuArray.
assign_in_r <- function(assign, x, subscripts, value) {
  # On its way through R this would be rounded to a double.
  if (x$form$type == "int64") return(write_elements(gpuArray(x), subscripts, value))
  subscripts <- lapply(subscripts, function(given) {
    if (is.null(given)) list(substitute()) else list(call("quote", given[[1L]]))
  })
  code <- as.call(c(assign, quote(x[]), unlist(subscripts, FALSE), value = quote(value)))
  stored_like(eval(code), x)
}

# Strings and lists stay in R.
stored_like <- function(values, x) {
  if (!is_numbers(values)) return(values)
  type <- if (x$form$type == "float" && is.double(values)) FloatType
  gpuArray(values, type, array_device(x))
}

write_elements <- function(x, subscripts, value) {
  if (is.factor(value) || "factor" %in% x$form$attributes$class) value <- level_codes(value, x)
  if (is.object(value) || is.character(value)) value <- in_time_units(value, x$form$attributes)
  positions <- NULL
  if (!is_whole(subscripts)) {
    chosen <- choose_elements(x, subscripts)
    if (anyNA(chosen$within, recursive = TRUE)) {
      abort("A subscript is NA or out of bounds.", hint = "A gpuArray cannot grow.")
    }
    positions <- chosen$positions
  }
  array_write(x, positions, value)
  x
}

level_codes <- function(value, x) {
  codes <- match(as.character(value), x$form$attributes$levels)
  if (any(is.na(codes) & !is.na(value))) abort("`value` must hold levels of the gpuArray.")
  codes
}

# A date, a time or a duration is a count of units that the array's own class knows.
in_time_units <- function(value, attributes) {
  if (!any(attributes$class %in% c("Date", "POSIXct", "difftime"))) return(value)
  converted <- numeric()
  attributes(converted) <- attributes[names(attributes) %in% c("class", "tzone", "units")]
  tryCatch(converted[seq_along(value)] <- value, error = function(e) {
    abort(sprintf("`value` cannot become a %s: %s.", class(converted)[1L], conditionMessage(e)))
  })
  converted
}

# Each in a list of its own, or NULL where it is left empty.
subscripts_of <- function(...) {
  frame <- environment()
  lapply(seq_len(...length()), function(k) {
    name <- as.name(paste0("..", k))
    if (eval(call("missing", name), frame)) return(NULL)
    list(in_r(eval(name, frame)))
  })
}

is_whole <- function(subscripts) length(subscripts) <= 1L && !any(lengths(subscripts))

# All of them if `positions` is NULL.
elements_at <- function(x, positions, attributes) {
  values <- array_read(x, positions, "integer64" %in% attributes$class)
  attributes(values) <- attributes
  values
}

# The `positions` of the elements that exist; the `attributes` that make them a vector or an array;
# and the subscripts `within` that which give the result, with NA where an element does not exist.
choose_elements <- function(x, subscripts) {
  attributes <- x$form$attributes
  if (length(subscripts) == 1L) {
    labels <- list(attributes[["names"]])
    axes <- list(flat_positions(x, subscripts[[1L]][[1L]]))
  } else if (length(subscripts) == length(dim(x))) {
    labels <- attributes[["dimnames"]]
    axes <- lapply(seq_along(subscripts), function(k) {
      axis_positions(subscripts[[k]], dim(x)[k], labels[[k]])
    })
  } else {
    abort(sprintf(
      "There are %d subscripts, but the gpuArray has %d dimension(s).",
      length(subscripts), max(1L, length(dim(x)))
    ))
  }
  found <- lapply(axes, function(axis) if (anyNA(axis)) axis[!is.na(axis)] else axis)
  if (!is.null(labels)) labels[] <- Map(`[`, labels, found)
  positions <- as.numeric(found[[1L]])
  strides <- cumprod(as.numeric(dim(x)))
  for (k in seq_along(found)[-1L]) {
    positions <- as.vector(outer(positions, (found[[k]] - 1) * strides[k - 1L], `+`))
  }
  shape <- if (length(axes) == 1L) {
    list(names = labels[[1L]])
  } else {
    list(dim = lengths(found), dimnames = labels)
  }
  within <- lapply(axes, function(axis) {
    if (anyNA(axis)) replace(cumsum(!is.na(axis)), is.na(axis), NA) else seq_along(axis)
  })
  list(positions = positions, attributes = shape, within = within)
}

as_subscript_error <- function(code) {
  tryCatch(code, error = function(e) {
    abort(sprintf("A subscript of a gpuArray is wrong: %s.", conditionMessage(e)))
  })
}

# `seq_len()` takes no memory, whatever the length.
flat_positions <- function(x, subscript) {
  attributes <- x$form$attributes
  if (is.matrix(subscript) && !is.logical(subscript) && ncol(subscript) == length(dim(x))) {
    all <- array(seq_len(length(x)), dim(x), attributes[["dimnames"]])
    return(as.vector(as_subscript_error(all[subscript])))
  }
  if (is.character(subscript)) return(match(subscript, attributes[["names"]], NA, c(NA, "")))
  as.vector(as_subscript_error(seq_len(length(x))[subscript]))
}

axis_positions <- function(subscript, extent, labels) {
  if (is.null(subscript)) return(seq_len(extent))
  column <- matrix(seq_len(extent), dimnames = list(labels, NULL))
  as.vector(as_subscript_error(column[subscript[[1L]], 1L]))
}
