# Types, classes, and attributes other than names and dimensions.

attribute <- function(x, name) .attributes(x)[[name]]

attributed_like <- function(values, x) .attributed(values, .attributes(x))

with_attribute <- function(x, name, value) {
  if (.kind(value) == "null" && .kind(attribute(x, name)) == "null") return(x)
  attached <- .attributes(x)
  attached[[name]] <- value
  .attributed(x, attached)
}

attr <- function(x, which, exact = FALSE) {
  switch(which, names = names(x), dim = dim(x), dimnames = dimnames(x), levels = levels(x), {
    found <- if (.kind(x) == "object") .fields(x)$attributes[[which]] else attribute(x, which)
    if (.kind(found) == "null") {
      .refuse("The attribute `", which, "` is not known here.",
              hint = "Pass it as an argument of its own.")
    }
    found
  })
}

`attr<-` <- function(x, which, value) {
  switch(which,
    names = , .Names = `names<-`(x, value),
    dim = , .Dim = `dim<-`(x, value),
    dimnames = , .Dimnames = `dimnames<-`(x, value),
    levels = , tsp = , row.names = , comment = .refuse("`", which, "` cannot be set in this way."),
    if (has_elements(x)) vector_with(x, which, value) else object_with(x, which, value)
  )
}

vector_with <- function(x, name, value) {
  if (name != "class" || is.null(value)) return(with_attribute(x, name, value))
  .record(
    "classed", numbers = with_attribute(x, name, class_to_set(value)),
    class = .as_text(.at(value, 0L))
  )
}

# R checks the objects of its own classes, or converts them.
class_to_set <- function(value) {
  if (!is.character(value) || !are_known_strings(value)) {
    .refuse("A class must be written in the code.")
  }
  for (own in c(
    "factor", "numeric", "integer", "logical", "character", "matrix", "array", "list"
  )) {
    .check(
      !is_among(own, value), "This class cannot be set here.", hint = "Use its `as.*()` function."
    )
  }
  value
}

# A list with attributes.
object_with <- function(x, name, value) {
  if (.kind(x) != "list" && .kind(x) != "object") .refuse("Attributes cannot be set on ", x, ".")
  parts <- if (.kind(x) == "list") list(list = as_list(x), attributes = list()) else .fields(x)
  parts$attributes[[name]] <- if (name == "class" && !is.null(value)) class_to_set(value) else value
  new_record("object", parts)
}

`object_$` <- function(x, name) .column(.fields(x)$list, name, TRUE)

`object_[[` <- function(x, i) .fields(x)$list[[i]]

`object_[[<-` <- function(x, i, value) {
  with_field(x, "list", replace_field(.fields(x)$list, i, value))
}

object_is.list <- function(x) TRUE

`class<-` <- function(x, value) `attr<-`(x, "class", value)

structure <- function(.Data, ...) {
  given <- list(...)
  for (k in .unroll(length(given), identity)) {
    .Data <- `attr<-`(.Data, argument_name(given, k), given[[k]])
  }
  .Data
}

is_among <- function(string, strings) search_for(.at(string, 0L), .shaped(strings), 0L) > 0L

has_class <- function(x, name) is_among(name, attribute(x, "class"))

# What R leaves of the attributes of a comparison or a test, called `name`.
as_answers <- function(x, name) {
  is_operator <- name %in% c("==", "!=", "<", ">", "<=", ">=", "&", "|", "!")
  kept <- .attributed(x, list())
  if (is_operator && .kind(attribute(x, "tsp")) != "null") {
    kept <- .attributed(kept, list(tsp = attribute(x, "tsp"), class = attribute(x, "class")))
  }
  with_axis_names(kept, attribute(x, ".axis_names"))
}

typeof <- function(x) {
  if (.kind(x) == "factor") return("integer")
  if (is_list(x) || is_long_list(x) || .kind(x) == "object") return("list")
  if (is.null(x)) return("NULL")
  if (is.character(x)) return("character")
  if (is.raw(x)) return("raw")
  x <- numbers(x)
  if (is.logical(x)) {
    "logical"
  } else if (is.integer(x)) {
    "integer"
  } else if (is.double(x)) {
    "double"
  } else {
    "complex"
  }
}

`storage.mode<-` <- function(x, value) shaped_like(as.vector(x, value), x)

# A date, a duration or the like is only a number once it has been asked to be.

classed_as.numeric <- function(x) as.double(.fields(x)$numbers)

classed_as.double <- function(x) as.double(.fields(x)$numbers)

classed_as.integer <- function(x) as.integer(.fields(x)$numbers)

classed_length <- function(x) length(.fields(x)$numbers)

classed_seq_along <- function(along.with) seq_along(.fields(along.with)$numbers)

classed_is.na <- function(x) is.na(.fields(x)$numbers)

classed_is.numeric <- function(x) {
  if (!is_time(x)) .refuse("Cannot tell whether ", x, " is numeric.")
  FALSE
}

is_time <- function(x) .fields(x)$class %in% c("Date", "POSIXct", "difftime")

classed_c <- function(...) {
  parts <- without_nulls(list(...))
  for (part in parts) {
    if (.kind(part) != "classed" || .fields(part)$class != "Date") {
      .refuse(
        "Of objects with a class, only dates can be joined here.",
        hint = "Use `as.numeric()` first."
      )
    }
  }
  days <- .call(c, lapply(parts, function(part) .fields(part)$numbers))
  with_field(parts[[1L]], "numbers", with_attribute(days, "class", "Date"))
}

`classed_[` <- function(x, i) {
  if (!is_time(x)) .refuse("Cannot subscript ", x, ".", hint = .conversion_hint(x))
  with_field(x, "numbers", attributed_like(.fields(x)$numbers[i], .fields(x)$numbers))
}
