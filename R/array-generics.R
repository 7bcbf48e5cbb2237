# R's generics that would otherwise meet the environment that holds a gpuArray.

in_r <- function(x) if (inherits(x, "gpuArray")) x[] else x

#' @export
`[[.gpuArray` <- function(x, ...) {
  # Tools that look inside environments ask for its fields in this way.
  if (is.character(..1) && isTRUE(..1 %in% setdiff(ls(x), names(x)))) return(NextMethod())
  element <- x[...]
  if (length(element) != 1L || (...length() == 1L && anyNA(flat_positions(x, in_r(..1))))) {
    abort("The subscript of `[[` must select one element of the gpuArray.")
  }
  element[[1L]]
}

#' @export
c.gpuArray <- function(...) do.call(c, lapply(list(...), in_r))

#' @export
summary.gpuArray <- function(object, ...) summary(object[], ...)

# What a launch asks of the `vec` of `findInterval()`.
is_unsorted <- function(x) is.unsorted(in_r(x))
