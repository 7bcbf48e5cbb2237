# Types, classes, and attributes other than names and dimensions.

attribute <- function(x, name) .attributes(x)[[name]]

attributed_like <- function(values, x) .attributed(values, .attributes(x))

# An input's attributes that the compiler does not understand stay in R. Each is represented by a
# placeholder attribute with this name. See `kCarriedPrefix` in src/front/program.h.
carried_name <- function(name) .joined_text(".carried ", name)

is_carried <- function(name) startsWith(name, carried_name(""))

without_attribute <- function(attached, name) {
  if (.kind(attached[[name]]) != "null") attached[[name]] <- NULL
  attached
}

without_carried <- function(attached) {
  for (name in as_list(.list_names(attached))) {
    if (is_carried(name)) attached <- without_attribute(attached, name)
  }
  attached
}

# `values` is a longer or shorter version of `x`. It gets the attributes of `x`, unless they depend
# on the length.
noted_like <- function(values, x) {
  if (has_elements(x) && .rank(x) == 0L && !is_series(x)) attributed_like(values, x) else values
}

with_attribute <- function(x, name, value) {
  if (.kind(attribute(x, carried_name(name))) != "null") {
    x <- .attributed(x, without_attribute(.attributes(x), carried_name(name)))
  }
  if (.kind(value) == "null" && .kind(attribute(x, name)) == "null") return(x)
  attached <- .attributes(x)
  attached[[name]] <- value
  .attributed(x, attached)
}

# `dimnames` that are all NULL are carried from an input, or else marked by an attribute.
without_empty_dimnames <- function(x) {
  .keep_types()
  with_attribute(with_attribute(x, "dimnames", NULL), ".blank_dimnames", NULL)
}

require_name <- function(which) {
  if (.kind(which) != "text" || which == "") {
    .refuse("An attribute's name must be written in the code.")
  }
}

all_attributes <- function(x) {
  if (!.is_record(x)) return(.attributes(x))
  switch(.kind(x), object = , frame = .fields(x)$attributes, .attributes(.fields(x)[[1L]]))
}

builtin(needs_attributes, not_generic)
attr <- function(x, which, exact = FALSE) {
  require_name(which)
  switch(which, names = names(x), dim = dim(x), dimnames = dimnames(x), levels = levels(x), {
    attached <- all_attributes(x)
    found <- attached[[which]]
    if (.kind(found) == "null") found <- .carried(attached[[carried_name(which)]], which)
    if (.kind(found) == "null") {
      .refuse("The attribute `", which, "` is not known here.",
              hint = "Pass it as an argument of its own.")
    }
    found
  })
}

builtin(needs_attributes, not_generic)
`attr<-` <- function(x, which, value) {
  require_name(which)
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

# Refuses the classes for which R's `class<-` would check or convert the object.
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

# Sets an attribute of a list, which makes it an "object" record.
object_with <- function(x, name, value) {
  if (.kind(x) != "list" && .kind(x) != "object") .refuse("Attributes cannot be set on ", x, ".")
  parts <- .fields(as_object(x))
  parts$attributes <- without_attribute(parts$attributes, carried_name(name))
  parts$attributes[[name]] <- if (name == "class" && !is.null(value)) class_to_set(value) else value
  if (length(parts$attributes) > 0L) new_record("object", parts) else parts$list
}

as_object <- function(x) {
  if (.kind(x) == "object") x else .record("object", list = as_list(x), attributes = .attributes(x))
}

has_attributes <- function(x) length(.attributes(x)) > 0L

method("length", "object")
object_length <- function(x) length(.fields(x)$list)

method("seq_along", "object")
object_seq_along <- function(along.with) seq_len(length(along.with))

method("[", "object")
`object_[` <- function(x, i) .fields(x)$list[i]

method("[<-", "object")
`object_[<-` <- function(x, i, value) with_field(x, "list", `list_[<-`(.fields(x)$list, i, value))

method("$", "object")
`object_$` <- function(x, name) .column(.fields(x)$list, name, TRUE)

method("[[", "object")
`object_[[` <- function(x, i) .fields(x)$list[[i]]

method("[[<-", "object")
`object_[[<-` <- function(x, i, value) {
  with_field(x, "list", replace_field(.fields(x)$list, i, value))
}

method("is.list", "object")
object_is.list <- function(x) TRUE

builtin(needs_attributes, not_generic)
`class<-` <- function(x, value) `attr<-`(x, "class", value)

builtin(needs_attributes, not_generic)
unclass <- function(x) {
  if (.kind(x) == "null") return(NULL)
  if (.kind(x) == "classed") x <- .fields(x)$numbers
  if (!has_elements(x) && !.kind(x) %in% c("list", "object")) {
    .refuse("`unclass()` cannot take ", x, " here.", hint = .conversion_hint(x))
  }
  `class<-`(x, NULL)
}

builtin(needs_attributes, not_generic)
structure <- function(.Data, ...) {
  given <- list(...)
  for (k in .unroll(length(given), identity)) {
    .Data <- `attr<-`(.Data, argument_name(given, k), given[[k]])
  }
  .Data
}

is_among <- function(string, strings) search_for(.at(string, 0L), .shaped(strings), 0L) > 0L

has_class <- function(x, name) is_among(name, attribute(x, "class"))

# The attributes that R keeps on the logical result of the function called `name`.
as_answers <- function(x, name) {
  is_operator <- name %in% c("==", "!=", "<", ">", "<=", ">=", "&", "|", "xor")
  kept <- .attributed(x, list())
  if (is_operator && is_series(x)) {
    kept <- .attributed(kept, list(tsp = attribute(x, "tsp"), class = attribute(x, "class")))
  }
  with_axis_names(kept, attribute(x, ".axis_names"))
}

builtin()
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

builtin()
`storage.mode<-` <- function(x, value) shaped_like(as.vector(x, value), x)

# Numbers with a class act as numbers only after an explicit conversion, but see times.R.

method("as.numeric", "classed")
classed_as.numeric <- function(x, units = "auto") classed_as.double(x, units)

method("as.double", "classed")
classed_as.double <- function(x, units = "auto") {
  values <- as.double(.fields(x)$numbers)
  if (!is_duration(x) || units == "auto") return(values)
  values * (seconds_in(units_of(x)) / seconds_in(full_units(units)))
}

method("as.integer", "classed")
classed_as.integer <- function(x) as.integer(.fields(x)$numbers)

method("length", "classed")
classed_length <- function(x) length(.fields(x)$numbers)

method("seq_along", "classed")
classed_seq_along <- function(along.with) seq_along(.fields(along.with)$numbers)

method("is.na", "classed")
classed_is.na <- function(x) is.na(.fields(x)$numbers)

method("is.numeric", "classed")
classed_is.numeric <- function(x) {
  if (!is_time(x)) .refuse("Cannot tell whether ", x, " is numeric.")
  FALSE
}
