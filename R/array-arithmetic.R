# Arithmetic on gpuArrays at the prompt: each form of call is one `gpuFunction()`.

prompt_functions <- new.env(parent = emptyenv())

on_device <- function(name, arguments) {
  has_class <- function(x) {
    if (inherits(x, "gpuArray")) !is.null(x$form$attributes$class) else is.object(x)
  }
  home <- asNamespace("stats")
  if (any(vapply(arguments, has_class, NA))) {
    return(do.call(name, lapply(arguments, in_r), quote = TRUE, envir = home))
  }
  # Some settings, such as `na.last`, have to be written in the code.
  is_setting <- function(x) typeof(x) == "logical" && length(x) == 1L && is.null(attributes(x))
  is_data <- !vapply(arguments, is_setting, NA)
  parameters <- make.unique(rep_len(c("x", "y"), sum(is_data)))
  code <- as.call(c(as.name(name), replace(arguments, is_data, lapply(parameters, as.name))))
  key <- deparse1(code)
  if (is.null(prompt_functions[[key]])) {
    no_defaults <- rep(as.list(formals(function(x) NULL)), length(parameters))
    operation <- as.function(c(stats::setNames(no_defaults, parameters), code), home)
    prompt_functions[[key]] <- gpuFunction(operation)
  }
  do.call(prompt_functions[[key]], unname(arguments[is_data]), quote = TRUE)
}

#' @export
Ops.gpuArray <- function(e1, e2) on_device(.Generic, if (missing(e2)) list(e1) else list(e1, e2))

#' @rawNamespace if (getRversion() >= "4.3.0") S3method(matrixOps, gpuArray, multiply_on_device)
multiply_on_device <- function(x, y) on_device(.Generic, list(x, y))

#' @export
Math.gpuArray <- function(x, ...) on_device(.Generic, list(x, ...))

#' @export
Summary.gpuArray <- function(..., na.rm = FALSE) { # nolint: object_name_linter.
  on_device(.Generic, list(..., na.rm = na.rm))
}

#' @export
mean.gpuArray <- function(x, ...) on_device("mean", list(x, ...))

#' @importFrom stats median
#' @export
median.gpuArray <- function(x, na.rm = FALSE, ...) { # nolint: object_name_linter.
  on_device("median", list(x, na.rm = na.rm))
}

#' @export
sort.gpuArray <- function(x, decreasing = FALSE, ..., partial = NULL) {
  # A full sort serves for a partial one, which `quantile()` asks for.
  on_device("sort", list(x, decreasing = decreasing, ...))
}

#' @export
rev.gpuArray <- function(x) on_device("rev", list(x))

#' @export
diff.gpuArray <- function(x, ...) on_device("diff", list(x, ...))

#' @export
t.gpuArray <- function(x) on_device("t", list(x))

#' @export
Complex.gpuArray <- function(z) on_device(.Generic, list(z))
