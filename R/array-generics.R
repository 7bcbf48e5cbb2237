# R's generics that would otherwise meet the environment that holds a gpuArray.

in_r <- function(x) if (inherits(x, "gpuArray")) x[] else x

#' @export
`[[.gpuArray` <- function(x, ...) {
  if (missing(..1)) abort("`[[` needs a subscript of the gpuArray.")
  # Tools that look inside environments ask for its fields in this way.
  if (is.character(..1) && isTRUE(..1 %in% setdiff(ls(x), names(x)))) return(NextMethod())
  element <- x[...]
  if (length(element) != 1L || (...length() == 1L && anyNA(flat_positions(x, in_r(..1))))) {
    abort("The subscript of `[[` must select one element of the gpuArray.")
  }
  element[[1L]]
}

#' @export
as.vector.gpuArray <- function(x, mode = "any") as.vector(x[], mode)

#' @export
as.array.gpuArray <- function(x, ...) as.array(x[], ...)

#' @export
as.matrix.gpuArray <- function(x, ...) as.matrix(x[], ...)

#' @export
as.list.gpuArray <- function(x, ...) as.list(x[], ...)

#' @export
as.double.gpuArray <- function(x, ...) as.double(x[], ...)

#' @export
as.integer.gpuArray <- function(x, ...) as.integer(x[], ...)

#' @export
as.logical.gpuArray <- function(x, ...) {
  # `ifelse()` calls this for a test that is not atomic, and takes its shape from the result.
  if (identical(sys.function(sys.parent()), ifelse)) return(`storage.mode<-`(x[], "logical"))
  as.logical(x[], ...)
}

#' @export
is.matrix.gpuArray <- function(x) length(dim(x)) == 2L

#' @export
is.array.gpuArray <- function(x) !is.null(dim(x))

#' @export
xtfrm.gpuArray <- function(x) xtfrm(x[])

#' @importFrom stats na.omit
#' @export
na.omit.gpuArray <- function(object, ...) na.omit(object[], ...)

#' @importFrom stats na.exclude
#' @export
na.exclude.gpuArray <- function(object, ...) na.exclude(object[], ...)

#' @export
is.na.gpuArray <- function(x) is.na(x[])

#' @export
anyNA.gpuArray <- function(x, recursive = FALSE) anyNA(x[])

#' @export
as.complex.gpuArray <- function(x, ...) as.complex(x[], ...)

#' @export
is.finite.gpuArray <- function(x) is.finite(x[])

#' @export
is.infinite.gpuArray <- function(x) is.infinite(x[])

#' @export
is.nan.gpuArray <- function(x) is.nan(x[])

#' @export
rep.gpuArray <- function(x, ...) rep(x[], ...)

#' @export
format.gpuArray <- function(x, ...) format(x[], ...)

#' @export
unique.gpuArray <- function(x, incomparables = FALSE, ...) unique(x[], incomparables, ...)

#' @method all.equal gpuArray
#' @export
all.equal.gpuArray <- function(target, current, ...) all.equal(target[], in_r(current), ...)

#' @export
cbind.gpuArray <- function(...) do.call(cbind, labelled_in_r(...), quote = TRUE)

#' @export
rbind.gpuArray <- function(...) do.call(rbind, labelled_in_r(...), quote = TRUE)

# As `cbind()` does, this names an argument after the variable that gave it.
labelled_in_r <- function(...) {
  values <- lapply(list(...), in_r)
  code <- as.list(substitute(list(...)))[-1L]
  labels <- if (is.null(names(values))) character(length(values)) else names(values)
  is_variable <- !nzchar(labels) & vapply(code, is.name, NA) & lengths(lapply(values, dim)) < 2L
  stats::setNames(values, replace(labels, is_variable, as.character(code[is_variable])))
}

#' @export
c.gpuArray <- function(...) do.call(c, lapply(list(...), in_r), quote = TRUE)

#' @export
summary.gpuArray <- function(object, ...) summary(object[], ...)

# These are R's own functions, so each gives a new gpuArray and leaves `x` as it is.

#' @export
`names<-.gpuArray` <- function(x, value) shaped_like(x, `names<-`(x[], in_r(value)))

#' @export
`dim<-.gpuArray` <- function(x, value) shaped_like(x, `dim<-`(x[], in_r(value)))

#' @export
`dimnames<-.gpuArray` <- function(x, value) shaped_like(x, `dimnames<-`(x[], value))

shaped_like <- function(x, model) {
  form <- replace(x$form, "attributes", list(attributes(model)))
  new_array(array_copy(x, array_device(x)), form)
}

#' @export
`levels<-.gpuArray` <- function(x, value) stored_like(`levels<-`(x[], in_r(value)), x)

#' @export
levels.gpuArray <- function(x) x$form$attributes[["levels"]]

# The default method would copy the whole array for each group.
#' @export
`split<-.gpuArray` <- function(x, f, drop = FALSE, ..., value) {
  stored_like(`split<-`(x[], in_r(f), drop, ..., value = lapply(value, in_r)), x)
}

#' @export
split.gpuArray <- function(x, f, drop = FALSE, ...) split(x[], in_r(f), drop, ...)

# What a launch asks of the `vec` of `findInterval()`.
is_unsorted <- function(x) is.unsorted(in_r(x))
