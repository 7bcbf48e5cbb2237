#' An array that stays on a device
#'
#' Kernels read and write a `gpuArray` in place, with no copy at each launch. It is a reference:
#' `y <- x` is a second name for the same array, and `x[i] <- value` changes it under every name.
#' It survives [saveRDS()]; if its device is absent when it is read again, it goes to the default
#' one.
#'
#' `x[]`, `as.vector()`, `as.array()` and their kin bring it back to R. Other subscripts work as in
#' R, and fetch only the part that they need. An assignment cannot make the array longer or change
#' its type: the value is converted if that loses nothing, or if the type is float.
#'
#' Arithmetic, comparisons, R's [Math][base::groupGeneric] and `Summary` functions, `mean()`,
#' `median()`, `sort()`, `rev()`, `diff()` and `t()` run on the array's device, and so does `%*%`
#' from R 4.3 on. Each is a [gpuFunction()] of its own, which gives a new `gpuArray` or a number. To
#' fuse several, put them in one function. An array with a class, such as dates, is brought back to
#' R for its own methods. Functions that are not generic, such as `var()`, `which()` and `dnorm()`,
#' need `x[]`, or a `gpuFunction()` around them.
#'
#' @section Assignment:
#' `x[i] <- value` and `x[[i]] <- value` change the array in place in your own code. That means
#' scripts, and packages that name gpukernel in the `Depends`, `Imports`, `Suggests` or `Enhances`
#' of their `DESCRIPTION`.
#'
#' R's functions and those of other packages take their argument for a copy of their own, so their
#' assignments make a new `gpuArray`, which may be longer or of a wider type. `replace(x, 1, 0)`
#' and `ave(x, g)` therefore leave `x` as it is. `diag(x) <- 0`, `is.na(x) <- 1`,
#' `names(x) <- labels` and their kin give the name `x` a new array, and any other name keeps the
#' old one. Each such assignment copies the array, so pass `x[]` to a function that makes many.
#'
#' `attr<-` and `class<-` are not generic. They, and functions such as `structure()` and `I()` that
#' call them, act on the reference itself under every name, and not on the elements. Use them on
#' `x[]`.
#'
#' @param x A logical, integer, double, complex or raw vector, matrix or array; or a `gpuArray`,
#'   which is copied, to another `device` if one is given.
#' @param type The [type][types] of its elements, if not that of `x`.
#' @param device As for [.gpu()].
#' @return A `gpuArray`, with the attributes of `x`.
#' @examples
#' bump <- compileGPUKernel(function(x) {
#'   i <- globalIndex()
#'   if (i <= length(x)) x[i] <- x[i] + 1
#' })
#' x <- gpuArray(c(1, 2, 3), FloatType)
#' for (round in 1:4) .gpu(bump, x, threads = length(x))
#' x[2] <- 0
#' x[]
#' sum(sqrt(x) * 2)
#' @export
gpuArray <- function(x, type = NULL, device = NULL) {
  check_given(x)
  if (is.data.frame(x)) {
    abort("`x` is a data frame.", hint = "Use `as.matrix(x)`, or `lapply(x, gpuArray)`.")
  }
  if (!is.null(type) && !is_data_type(type)) abort("`type` must be a type, such as `FloatType`.")
  if (inherits(x, "gpuArray")) {
    if (!is_intact(x, "gpuArray", "form")) abort("The gpuArray `x` is damaged.")
    if (is.null(device)) device <- array_device(x)
    if (is.null(type) || type$name == x$form$type) return(new_array(array_copy(x, device), x$form))
    x <- x[]
  }
  stored <- array_upload(x, type$name, device)
  attributes <- attributes_as(x, stored$type)
  new_array(stored, list(type = stored$type, length = length(x), attributes = attributes))
}

attributes_as <- function(x, type) {
  attributes <- attributes(x)
  # These classes say how the elements are stored.
  if (is.factor(x) && type != "integer") attributes$class <- NULL
  if (inherits(x, "integer64") && type != "int64") attributes$class <- NULL
  attributes
}

new_array <- function(stored, form) {
  fields <- list(format = format_stamp(), form = form, bytes = stored$bytes, device = stored$device)
  structure(list2env(fields, parent = emptyenv()), class = "gpuArray")
}

#' @export
length.gpuArray <- function(x) x$form$length

#' @export
dim.gpuArray <- function(x) x$form$attributes[["dim"]]

#' @export
dimnames.gpuArray <- function(x) x$form$attributes[["dimnames"]]

#' @export
names.gpuArray <- function(x) {
  if (length(dim(x)) == 1L) dimnames(x)[[1L]] else x$form$attributes[["names"]]
}

#' @export
print.gpuArray <- function(x, ...) {
  size <- format(if (is.null(dim(x))) length(x) else dim(x), scientific = FALSE, trim = TRUE)
  size <- paste(size, collapse = " x ")
  cat(sprintf("<gpuArray %s [%s] on %s>\n", x$form$type, size, array_device(x)))
  if (length(x) <= 100L) print(x[], ...) else cat(format(x[1:6]), "...\n")
  invisible(x)
}
