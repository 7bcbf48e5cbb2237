# Arithmetic on gpuArrays at the prompt: each form of call is one `gpuFunction()`.

prompt_functions <- new.env(parent = emptyenv())

on_device <- function(name, arguments) {
  has_class <- function(x) {
    if (inherits(x, "gpuArray")) !is.null(x$form$attributes$class) else is.object(x)
  }
  home <- asNamespace("stats")
  if (any(vapply(arguments, has_class, NA))) {
    return(do.call(name, lapply(arguments, in_r), envir = home))
  }
  parameters <- make.unique(rep_len(c("x", "y"), length(arguments)))
  code <- as.call(c(as.name(name), stats::setNames(lapply(parameters, as.name), names(arguments))))
  key <- deparse1(code)
  if (is.null(prompt_functions[[key]])) {
    no_defaults <- rep(as.list(formals(function(x) NULL)), length(parameters))
    operation <- as.function(c(stats::setNames(no_defaults, parameters), code), home)
    prompt_functions[[key]] <- gpuFunction(operation)
  }
  do.call(prompt_functions[[key]], unname(arguments))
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
sort.gpuArray <- function(x, decreasing = FALSE, ...) {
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
