#' The constructs and routines that the compiler knows
#'
#' `getGPUCompilerHandlers()` gives the compiler's table, with an entry for each construct.
#' Removing an entry removes the construct. An entry that is an R function, `function(call, ...)`,
#' returns the R code to compile in the call's place.
#'
#' `getGPUBuiltInRoutines()` describes routines outside the module. By default they are the real
#' functions of NVIDIA's libdevice that C also has, such as `` `__nv_erf` ``. A routine with the
#' name of a function of C's maths library runs on every device.
#'
#' @param ... Entries to add or replace, by name; `NULL` removes one. A routine is
#'   `list(returnType, parameterType, ...)`.
#' @return A named list, for the argument `.compilerHandlers` or `.builtInRoutines` of
#'   [compileGPUKernel()].
#' @examples
#' handlers <- getGPUCompilerHandlers(twice = function(call, ...) bquote(2 * .(call[[2]])))
#' routines <- getGPUBuiltInRoutines(erf = list(DoubleType, DoubleType))
#' kernel <- compileGPUKernel(function(x) x[1] <- twice(erf(x[1])),
#'                            .compilerHandlers = handlers, .builtInRoutines = routines)
#' .gpu(kernel, 0.5, blockDim = 1)
#' @export
getGPUCompilerHandlers <- function(...) {
  amend(remember("handlers", default_handlers()), list(...), check_handlers)
}

#' @rdname getGPUCompilerHandlers
#' @export
getGPUBuiltInRoutines <- function(...) {
  amend(remember("routines", libdevice_routines()), list(...), check_routines)
}

amend <- function(table, changes, check) {
  if (length(changes) == 0L) return(table)
  removed <- vapply(check_named_list(changes, "...", function(x) TRUE, "entries"), is.null, NA)
  table[names(changes)[removed]] <- NULL
  table[names(changes)[!removed]] <- check(changes[!removed], "...")
  table
}

check_handlers <- function(x, name) {
  if (identical(x, the$handlers)) return(x)
  is_handler <- function(entry) is.function(entry) || inherits(entry, "gpukernel_handler")
  check_named_list(x, name, is_handler, "functions or the compiler's own handlers")
}

check_routines <- function(x, name) {
  if (identical(x, the$routines)) return(x)
  is_signature <- function(types) {
    is.list(types) && !is_type(types) && length(types) > 0L &&
      (is_void(types[[1L]]) || is_scalar_type(types[[1L]])) &&
      all(vapply(types[-1L], is_data_type, NA))
  }
  check_named_list(x, name, is_signature, "lists of a return type and parameter types")
}

default_handlers <- function() {
  names <- builtin_names("all")
  handlers <- lapply(names, `class<-`, "gpukernel_handler")
  names(handlers) <- names
  handlers
}

#' @export
print.gpukernel_handler <- function(x, ...) {
  cat("<the compiler's handler of `", x, "`>\n", sep = "")
  invisible(x)
}

libdevice_routines <- function() {
  arities <- list(
    c(
      "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "erf",
      "erfc", "exp", "exp2", "expm1", "fabs", "floor", "lgamma", "log", "log10", "log1p", "log2",
      "logb", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc"
    ),
    c(
      "atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder"
    ),
    "fma"
  )
  names <- paste0("__nv_", unlist(arities))
  signatures <- function(type) {
    lapply(rep(seq_along(arities), lengths(arities)), function(arity) rep(list(type), arity + 1L))
  }
  routines <- c(signatures(DoubleType), signatures(FloatType))
  names(routines) <- c(names, paste0(names, "f"))
  routines
}
