#' Compile an R function
#'
#' `compileGPUKernel()` makes a kernel: the code of one thread, to be run by [.gpu()].
#' `compileFunction()` makes a device routine, which kernels can call by its name in the module or
#' by the variable that holds it. A routine converts its arguments and result to their declared
#' types, and writes through to the arrays that it is given.
#'
#' With `types`, the code is checked at once. Without, the kernel is compiled at its first launch
#' for the types of the arguments, and again whenever they differ. A compile that fails leaves the
#' module as it was.
#'
#' @section Options:
#' These go in `...`.
#' * `.checkBounds = FALSE` drops the checks of subscripts. One that is out of bounds can then
#'   corrupt memory or crash R.
#' * `.fastMath = TRUE` lets sums and products be fused and reordered, and divisions be approximate.
#' * `.zeroBased`: named flags, as in `c(slot = TRUE)`. A subscript that is computed from such a
#'   variable, as `x[slot]` and `x[slot + 1]` are, counts from 0.
#' * `.localVarTypes`: a named list of scalar types, to which each value of those variables is
#'   converted.
#' * `.abi = "C"` gives an entry point with exactly the declared parameters, for other loaders. It
#'   needs `types` and `.checkBounds = FALSE`, fixes captured values, and refuses `length()`,
#'   `dim()` and `stop()`. It has no way to report, so a thread that fails just ends.
#' * `.link`: a program from [compileCUDA()], or a list of them, whose `extern "C" __device__`
#'   functions the kernel calls. Each is declared in `.builtInRoutines`, and checked against that.
#'   They are inlined, and the kernel then runs only on a GPU.
#'
#' @section Saving:
#' A kernel survives [saveRDS()] and the trip to a worker. It takes along the values and helpers
#' that it reads, global ones too, as they are at that moment, and is compiled where it arrives.
#' The saved copy of a global serves only while the global environment there lacks that name.
#' R's old format, `version = 2`, cannot carry the global ones: a kernel that it has left without
#' them is refused when it is used.
#'
#' @param fun A function in the R that kernels take: see [kernel-language].
#' @param types A list of [types], named or in the order of the arguments. An argument with a
#'   default may be left out. A first extra entry `VoidType` is the return type.
#' @param returnType A scalar type, or `VoidType`.
#' @param module The [module][ModuleForNVVM] that the function joins.
#' @param name Its name there. The default is the name that `fun` was passed by.
#' @param .compilerHandlers,.builtInRoutines See [getGPUCompilerHandlers()].
#' @param .insertReturn If `FALSE`, only an explicit `return()` gives a value.
#' @param .useFloat If `TRUE`, a literal beside single-precision data is single too, so that a
#'   float kernel has no double arithmetic. A double is never narrowed.
#' @param ... The options below. `compileFunction()` also takes those of `compileGPUKernel()`.
#' @return A kernel or a routine. `as(x, "Module")` gives its module.
#' @examples
#' saxpy <- function(a, x, y) {
#'   i <- globalIndex()
#'   if (i <= length(y)) y[i] <- a * x[i] + y[i]
#' }
#' kernel <- compileGPUKernel(saxpy)
#' .gpu(kernel, 2, c(1, 2, 3), c(10, 20, 30), threads = 3)
#'
#' module <- ModuleForNVVM("squares")
#' square <- compileFunction(function(x) x * x, FloatType, list(x = FloatType), module, "square")
#' compileGPUKernel(function(x) x[1] <- square(x[1]), list(x = FloatPtrType), module, "first")
#' module
#' @export
compileGPUKernel <- function(fun, types = NULL, module = ModuleForNVVM(name), name = NULL,
                             .compilerHandlers = getGPUCompilerHandlers(), .insertReturn = TRUE,
                             .builtInRoutines = getGPUBuiltInRoutines(), .useFloat = TRUE, ...) {
  name <- choose_name(name, substitute(fun), if (!missing(module)) module, "kernel")
  options <- list(
    .compilerHandlers = .compilerHandlers, .insertReturn = .insertReturn,
    .builtInRoutines = .builtInRoutines, .useFloat = .useFloat, ...
  )
  add_function(module, define(fun, VoidType, types, name, options, is_kernel = TRUE))
}

#' @rdname compileGPUKernel
#' @export
compileFunction <- function(fun, returnType, types = list(), module = ModuleForNVVM(name),
                            name = NULL, ...) {
  name <- choose_name(name, substitute(fun), if (!missing(module)) module, "routine")
  if (missing(returnType) || !(is_void(returnType) || is_scalar_type(returnType))) {
    abort("`returnType` must be a scalar type or `VoidType`.")
  }
  if (is.null(types)) types <- list()
  add_function(module, define(fun, returnType, types, name, list(...), is_kernel = FALSE))
}

choose_name <- function(name, passed_as, module, stem) {
  if (!is.null(name)) return(check_string(name, "name"))
  if (is.name(passed_as) && nzchar(passed_as)) return(enc2utf8(as.character(passed_as)))
  taken <- if (is_module(module)) names(module$functions)
  make.unique(c(taken, stem), sep = "_")[length(taken) + 1L]
}

# All that the front end reads of a function, and all that is saved of it.
define <- function(fun, return_type, types, name, options, is_kernel, is_whole = FALSE) {
  if (missing(fun) || typeof(fun) != "closure") abort("`fun` must be an R function.")
  if ("..." %in% names(formals(fun)) && !is_whole) {
    abort("A kernel or routine cannot have `...` among its arguments.", "compile")
  }
  options <- complete_options(options)
  definition <- list(
    fun = portable(fun), name = name, is_kernel = is_kernel, return_type = return_type,
    types = match_types(types, formals(fun)),
    insert_return = check_flag(options$.insertReturn, ".insertReturn"),
    use_float = check_flag(options$.useFloat, ".useFloat"),
    check_bounds = check_flag(options$.checkBounds, ".checkBounds"),
    fast_math = check_flag(options$.fastMath, ".fastMath"),
    c_abi = check_choice(options$.abi, c("R", "C"), ".abi") == "C",
    zero_based = check_named_list(
      options$.zeroBased, ".zeroBased", function(x) isTRUE(x) || isFALSE(x), "TRUE or FALSE"
    ),
    local_types = check_named_list(
      options$.localVarTypes, ".localVarTypes", is_scalar_type, "scalar types"
    ),
    handlers = portable_handlers(check_handlers(options$.compilerHandlers, ".compilerHandlers")),
    externals = check_routines(options$.builtInRoutines, ".builtInRoutines")
  )
  if (definition$c_abi && (definition$check_bounds || is.null(definition$types))) {
    abort('`.abi = "C"` needs `types` and `.checkBounds = FALSE`.', "compile")
  }
  if (is_whole) definition$is_whole <- TRUE
  definition$link <- check_link(options$.link, definition$externals)
  definition
}

portable_handlers <- function(x) if (identical(x, the$handlers)) x else lapply(x, portable)

complete_options <- function(given) {
  options <- list(
    .compilerHandlers = getGPUCompilerHandlers(), .builtInRoutines = getGPUBuiltInRoutines(),
    .insertReturn = TRUE, .useFloat = TRUE, .checkBounds = TRUE, .fastMath = FALSE, .abi = "R",
    .zeroBased = NULL, .localVarTypes = NULL, .link = NULL
  )
  options[names(given)] <- check_options(given, names(options))
  options
}

check_options <- function(given, known) {
  given <- check_named_list(given, "...", function(x) TRUE, "options")
  unknown <- setdiff(names(given), known)
  if (length(unknown) > 0L) {
    abort(
      sprintf("There is no option `%s`.", unknown[1L]), "compile",
      sprintf("The options are %s.", toString(known))
    )
  }
  given
}

# A type or NULL for each formal; or NULL, if the arguments of each launch are to decide.
match_types <- function(types, formals) {
  if (is.null(types)) return(if (length(formals) == 0L) list())
  types <- check_types(types)
  matched <- types[match_names(names(formals), types, "`types`", "compile")]
  names(matched) <- names(formals)
  untyped <- vapply(matched, is.null, NA) & as.character(formals) == ""
  if (any(untyped)) {
    abort(sprintf("`types` gives no type for `%s`.", names(formals)[untyped][1L]), "compile")
  }
  matched
}

# Without the return type.
check_types <- function(types) {
  if (is_type(types)) types <- list(types)
  if (is.list(types) && length(types) > 0L && is_void(types[[1L]])) types <- types[-1L]
  if (!is.list(types) || !all(vapply(types, is_data_type, NA))) {
    abort("`types` must be a list of types, such as `list(x = DoublePtrType)`.", "compile")
  }
  types
}

# For each formal, its position in `given` or NA: by name, and then the unnamed ones in order.
# A name that is wrong may be the start of one of the `others`.
match_names <- function(formals, given, what, kind = NULL, others = NULL) {
  labels <- if (is.null(names(given))) character(length(given)) else names(given)
  named <- labels[nzchar(labels)]
  stray <- c(setdiff(named, formals), named[duplicated(named)])
  if (length(stray) > 0L) {
    if (stray[1L] %in% formals) abort(sprintf("In %s, `%s` is repeated.", what, stray[1L]), kind)
    meant <- utils::head(others[startsWith(tolower(others), tolower(stray[1L]))], 1L)
    abort(
      sprintf("In %s, `%s` is not an argument of the function.", what, stray[1L]), kind,
      c(sprintf("Its arguments are: %s.", toString(formals)), sprintf("Did you mean `%s`?", meant))
    )
  }
  if (length(given) > length(formals)) {
    abort(sprintf(
      "There are %d entries in %s, but the function has %d argument(s).",
      length(given), what, length(formals)
    ), kind)
  }
  positions <- match(formals, labels)
  unnamed <- which(!nzchar(labels))
  positions[which(is.na(positions))[seq_along(unnamed)]] <- unnamed
  positions
}

new_function <- function(definition, module, backend = NULL) {
  fields <- list(definition = definition, module = module, backend = backend, cache = raw())
  structure(
    list2env(fields, parent = emptyenv()),
    class = c(if (definition$is_kernel) "gpukernel_kernel", "gpukernel_function")
  )
}

#' @export
format.gpukernel_function <- function(x, ...) {
  definition <- x$definition
  arguments <- as.character(names(formals(definition$fun)))
  for (k in which(lengths(definition$types) > 0L)) {
    arguments[k] <- paste0(arguments[k], ": ", format(definition$types[[k]]))
  }
  sprintf(
    "%s %s(%s)%s", if (definition$is_kernel) "kernel" else "routine", definition$name,
    toString(arguments),
    if (is_void(definition$return_type)) "" else paste(" ->", format(definition$return_type))
  )
}

#' @export
print.gpukernel_function <- function(x, ...) {
  cat("<", format(x), ">\n", sep = "")
  if (is.null(x$definition$types)) cat("Compiled for the types of the arguments of each launch.\n")
  invisible(x)
}
