#' Modules
#'
#' A module holds kernels and device routines that become one piece of LLVM IR or PTX.
#' `as(module, "character")` gives its IR. `setGPUKernel()` makes routines into kernels, which the
#' IR marks in `nvvm.annotations`.
#'
#' @param id A name for the module.
#' @param layout LLVM's data layout. It must give R's types the sizes and alignments that the
#'   default does.
#' @param funs A routine that returns `VoidType`, a list of them, or their names.
#' @param module Their module. It is needed only with names.
#' @return A module; invisibly, from `setGPUKernel()`.
#' @examples
#' module <- ModuleForNVVM("example")
#' two <- compileFunction(function(x) x[1] <- 2, VoidType, list(x = DoublePtrType), module, "two")
#' setGPUKernel(two)
#' module
#' .gpu(two, 0, blockDim = 1)
#' @export
ModuleForNVVM <- function(id = "gpukernel", layout = DefaultGPULayout) {
  layout <- check_string(layout, "layout")
  if (layout != DefaultGPULayout) check_layout(layout)
  fields <- list(
    format = format_stamp(), id = check_string(id, "id"), layout = layout, functions = list()
  )
  structure(list2env(fields, parent = emptyenv()), class = "gpukernel_module")
}

#' @rdname ModuleForNVVM
#' @format NULL
#' @export
DefaultGPULayout <- "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"

is_module <- function(x) is_intact(x, "gpukernel_module", "id")

is_compiled <- function(x) is_intact(x, "gpukernel_function", "definition")

add_function <- function(module, definition) {
  if (!is_module(module)) abort("`module` must be a module, from `ModuleForNVVM()`.")
  if (definition$name %in% names(module$functions)) {
    abort(
      sprintf("The module already has a function named `%s`.", definition$name), "compile",
      "Give this one another `name`, or make a new module."
    )
  }
  definition$routines <- module$functions
  compiled <- new_function(definition, module)
  check_function(compiled)
  module$functions[[definition$name]] <- compiled
  compiled
}

#' @rdname ModuleForNVVM
#' @export
setGPUKernel <- function(funs, module) {
  check_given(funs)
  funs <- if (is.list(funs) || is.character(funs)) as.list(funs) else list(funs)
  if (missing(module)) module <- Find(is_compiled, funs)$module
  if (!is_module(module)) abort("`module` must be the module that holds `funs`.")
  # All are checked before any is changed.
  for (compiled in lapply(funs, find_entry, module)) {
    compiled$definition$is_kernel <- TRUE
    compiled$cache <- raw()
    class(compiled) <- c("gpukernel_kernel", "gpukernel_function")
  }
  invisible(module)
}

find_entry <- function(fun, module) {
  if (!is_compiled(fun) && !is.character(fun)) abort("`funs` must be routines or their names.")
  name <- if (is_compiled(fun)) fun$definition$name else check_string(fun, "funs")
  found <- module$functions[[name]]
  if (is.null(found) || (is_compiled(fun) && !identical(found, fun))) {
    abort(sprintf("In `funs`, `%s` is not a function of the module.", name))
  }
  if (!is_void(found$definition$return_type)) {
    abort(sprintf("`%s` returns a value, so it cannot be a kernel.", name), "compile")
  }
  found
}

#' @export
print.gpukernel_module <- function(x, ...) {
  cat("<module ", x$id, ">\n", sep = "")
  cat(sprintf("  %s\n", vapply(x$functions, format, "")), sep = "")
  invisible(x)
}

#' @export
as.character.gpukernel_module <- function(x, ...) {
  new_code(module_llvm(x$id, x$layout, x$functions), x$functions)
}

#' Load a module's kernels
#'
#' The PTX of a module remembers the module, so its kernels run on the CPU too. On a GPU they are
#' compiled for each launch's block shape and sizes, by the back end that made the PTX.
#'
#' Any other code runs only on a GPU, and is loaded there at its first use. The kernels of a CUDA
#' program know their parameters' types. Those of bare PTX or a CUBIN are set by [cudaKernel()].
#' [gpuVariable()] reads and sets the variables of either.
#'
#' @param x A module, or what [generatePTX()] made of one; a program from [compileCUDA()]; or PTX or
#'   a CUBIN, as a value or as the path of a file.
#' @return A list of kernels for [.gpu()], by name. A CUDA kernel is also found by its name
#'   expression or its symbol.
#' @examples
#' module <- ModuleForNVVM()
#' compileGPUKernel(function(x) x[globalIndex()] <- 1L, list(x = Int32PtrType), module, "ones")
#' loaded <- loadGPUModule(generatePTX(module))
#' .gpu(loaded$ones, integer(4), blockDim = 4)
#' @export
loadGPUModule <- function(x) {
  check_given(x)
  if (is_program(x)) return(load_image(x$ptx, x))
  origin <- if (is_module(x)) x else origin_of(x)
  if (is.null(origin)) return(load_image(read_image(x)))
  kernels <- Filter(function(f) f$definition$is_kernel, origin$functions)
  loaded <- lapply(kernels, function(f) new_function(f$definition, f$module, origin$backend))
  structure(loaded, class = "gpukernel_loaded")
}

#' @export
`[[.gpukernel_loaded` <- function(x, i) {
  if (!is.character(i) || isTRUE(i %in% names(x))) return(.subset2(x, i))
  is_meant <- function(kernel) {
    definition <- kernel$definition
    !is.null(definition$entry) &&
      isTRUE(plain_name(i) %in% c(definition$entry, plain_name(definition$name)))
  }
  found <- Find(is_meant, unclass(x))
  if (is.null(found)) {
    abort(
      sprintf("The module has no kernel named `%s`.", toString(i)),
      hint = sprintf("Its kernels are: %s.", toString(names(x)))
    )
  }
  found
}

#' @export
`$.gpukernel_loaded` <- function(x, name) x[[name]]

#' @export
print.gpukernel_loaded <- function(x, ...) {
  cat("<loaded module>\n", sprintf("  %s\n", vapply(x, format, "")), sep = "")
  invisible(x)
}
