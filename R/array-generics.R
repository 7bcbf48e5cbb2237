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

#' @export
Summary.gpuArray <- function(..., na.rm = FALSE) { # nolint: object_name_linter.
  do.call(.Generic, c(lapply(list(...), in_r), na.rm = na.rm))
}

#' @export
Ops.gpuArray <- function(e1, e2) refuse_whole_array(.Generic)

#' @export
Math.gpuArray <- function(x, ...) refuse_whole_array(paste0(.Generic, "()"))

refuse_whole_array <- function(what) {
  abort(
    sprintf("`%s` does not work on a gpuArray outside compiled code.", what),
    hint = "Bring it back to R with `x[]`, or compile the calculation."
  )
}

# What a launch asks of the `vec` of `findInterval()`.
is_unsorted <- function(x) is.unsorted(in_r(x))
