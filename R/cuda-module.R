# The kernels and variables of code that was not compiled from R.

# Its kernels share the image, and so its variables.
load_image <- function(code, program = NULL) {
  image <- list2env(parent = emptyenv(), list(
    format = format_stamp(), code = code, program = program, modules = NULL, values = list(),
    variables = list()
  ))
  entries <- if (is.raw(code)) cubin_entries(code) else ptx_entries(code)
  symbols <- as.character(names(entries))
  signatures <- lapply(cuda_demangle(symbols), split_signature)
  names <- sub("^void ", "", vapply(signatures, `[[`, "", "head"))
  expression <- sub("^\\s*&", "", names(program$lowered)[match(symbols, program$lowered)])
  names[which(!is.na(expression))] <- expression[!is.na(expression)]
  is_overloaded <- names %in% names[duplicated(names)]

  # The symbol of a C++ function spells its types, but a template's only in terms of its arguments.
  types <- lapply(signatures, `[[`, "parameters")
  is_unclear <- vapply(types, is.null, NA) | grepl("<", names, fixed = TRUE)
  asked <- which(is_unclear & !is.null(program))
  learnt <- address_types(program, names[asked])
  types[asked[!is.na(learnt)]] <- lapply(learnt[!is.na(learnt)], function(type) {
    split_signature(type)$parameters
  })

  names[is_overloaded] <- symbols[is_overloaded]
  kernels <- lapply(seq_along(symbols), function(k) {
    definition <- list(name = names[k], entry = symbols[k], slots = entries[[k]], shared_bytes = 0)
    known <- if (identical(entries[[k]], character())) character() else types[[k]]
    if (!is.null(known)) names(known) <- parameter_names(program, names[k], length(known))
    new_cuda_kernel(definition, image, known)
  })
  structure(kernels, names = names, image = image, class = "gpukernel_loaded")
}

# `types` are spelled as in C++ and have the parameters' names. They are NULL if they are not known.
new_cuda_kernel <- function(definition, image, types) {
  definition$parameters <- if (!is.null(types)) lapply(types, c_parameter)
  for (k in which(is.na(vapply(definition$parameters, `[[`, 0L, "size")))) {
    if (k > length(definition$slots)) return(new_cuda_kernel(definition, image, NULL))
    definition$parameters[[k]]$size <- ptx_size(definition$slots[k])
  }
  # Arguments are matched to this function's, as they are to an R kernel's.
  formals <- rep(as.list(formals(function(x) NULL)), length(types))
  names(formals) <- names(types)
  definition$fun <- if (!is.null(types)) as.function(c(formals, list(NULL)), baseenv())
  fields <- list(definition = definition, image = image, backend = NULL, cache = raw())
  structure(list2env(fields, parent = emptyenv()), class = c("gpukernel_cuda", "gpukernel_kernel"))
}

#' Declare a CUDA kernel's parameters and shared memory
#'
#' Gives a kernel of a loaded module the types that bare PTX or a CUBIN does not record, or dynamic
#' shared memory.
#'
#' @section Arguments of CUDA kernels:
#' [.gpu()] converts each argument to its parameter's type if that loses nothing (or the type is
#' `float`), and returns what the pointers that are not `const` then hold. In an array of `int` or
#' `long`, `NA` is the least value; every other whole type, and every scalar, refuses it. A struct,
#' an enum, `void*` or another type that R lacks is given as a raw vector of its bytes. A
#' [gpuArray] that is written must have the parameter's own type. To pass an integer one as
#' `unsigned*`, or a float one as `float4*`, say so in `types`.
#'
#' @param module From [loadGPUModule()], of a program, PTX or a CUBIN.
#' @param name The kernel's name, name expression or symbol.
#' @param types One for each parameter, each a [type][types] or a C++ spelling such as
#'   `"const float*"`. Their names become the parameters' names. Their number and sizes are checked.
#' @param sharedBytes The size of the kernel's `extern __shared__` array.
#' @return A kernel for [.gpu()].
#' @examples
#' if (gpuToolchain()["NVRTC", "found"]) {
#'   source <- 'extern "C" __global__ void fill(float* x, int n) { x[threadIdx.x] = n; }'
#'   module <- loadGPUModule(generatePTX(compileCUDA(source)))
#'   print(cudaKernel(module, "fill", c(x = "float*", n = "int")))
#' }
#' @export
cudaKernel <- function(module, name, types = NULL, sharedBytes = 0) {
  check_given(name)
  image <- image_of(module)
  definition <- module[[check_string(name, "name")]]$definition
  definition$shared_bytes <- min(check_count(sharedBytes, "sharedBytes"), .Machine$integer.max)
  known <- definition$parameters
  if (!is.null(types)) {
    types <- check_c_types(types, names(known), definition)
  } else if (!is.null(known)) {
    types <- vapply(known, `[[`, "", "spelling")
  }
  new_cuda_kernel(definition, image, types)
}

spell_type <- function(type, name) {
  if (is_data_type(type)) return(c_spelling(type))
  if (is.character(type)) type <- as_utf8(type, name)
  if (!is.character(type) || length(type) != 1L || is.na(type) || !nzchar(trimws(type))) {
    abort(sprintf('`%s` must hold types, such as `FloatType` or "unsigned int".', name))
  }
  type
}

check_c_types <- function(types, known_names, definition) {
  if (is_type(types) || !(is.list(types) || is.character(types))) types <- list(types)
  types <- vapply(types, spell_type, "", "types", USE.NAMES = !is.null(names(types)))
  slots <- definition$slots
  if (!is.null(slots) && length(types) != length(slots)) {
    abort(sprintf(
      "`%s` has %d parameter(s), but `types` gives %d.",
      definition$name, length(slots), length(types)
    ))
  }
  for (k in seq_along(types)) {
    if (!fits_slot(c_parameter(types[[k]]), slots[k])) {
      abort(sprintf(
        "Entry %d of `types` is `%s`, but that parameter of `%s` %s.", k, types[[k]],
        definition$name, describe_slot(slots[k])
      ))
    }
  }
  usual <- if (is.null(known_names)) sprintf("arg%d", seq_along(types)) else known_names
  given <- if (is.null(names(types))) usual else names(types)
  structure(types, names = make.unique(ifelse(nzchar(given), given, usual[seq_along(types)])))
}

describe_slot <- function(slot) {
  if (is.null(slot)) return("needs a known size")
  if (startsWith(slot, "b")) sprintf("has %d bytes", ptx_size(slot)) else paste("is a PTX", slot)
}

# Where a CUBIN does not tell the sizes, the driver is asked at the launch.
fits_slot <- function(parameter, slot) {
  if (is.null(slot) || is.na(parameter$size)) return(!is.null(slot) || !is.na(parameter$size))
  is_real <- !parameter$pointer && parameter$type %in% c("float", "double")
  parameter$size == ptx_size(slot) && (startsWith(slot, "b") || startsWith(slot, "f") == is_real)
}

image_of <- function(module) {
  check_given(module)
  if (!inherits(module, "gpukernel_loaded") || is.null(attr(module, "image"))) {
    abort("`module` must be what `loadGPUModule()` made of a CUDA program, PTX or a CUBIN.")
  }
  attr(module, "image")
}

#' @export
format.gpukernel_cuda <- function(x, ...) {
  parameters <- x$definition$parameters
  spelled <- paste(vapply(parameters, `[[`, "", "spelling"), names(parameters))
  sprintf(
    "CUDA kernel %s(%s)", x$definition$name, if (is.null(parameters)) "?" else toString(spelled)
  )
}

#' @export
print.gpukernel_cuda <- function(x, ...) {
  cat("<", format(x), ">\n", sep = "")
  invisible(x)
}

#' Read and set a CUDA module's variables
#'
#' Each GPU has its own copy of a module's `__device__` and `__constant__` variables. Setting one
#' sets every copy. A saved module keeps the values that were set from R, and not those that its
#' kernels wrote.
#'
#' @inheritParams cudaKernel
#' @param name The variable's name, such as `"counter"` or `"ns::weights"`.
#' @param type The type of its elements, as for [cudaKernel()]. A program knows it; PTX and CUBINs
#'   do not.
#' @param device The GPU to read from, as for [.gpu()].
#' @param value One value for each element, converted as a kernel's arguments are.
#' @return A vector of the elements, in C++'s order.
#' @examples
#' if (gpuToolchain()["NVRTC", "found"] && nrow(gpuDevices()) > 1) {
#'   module <- loadGPUModule(compileCUDA("__constant__ float weights[3];"))
#'   gpuVariable(module, "weights") <- c(0.25, 0.5, 0.25)
#'   print(gpuVariable(module, "weights", device = "cuda"))
#' }
#' @export
gpuVariable <- function(module, name, type = NULL, device = NULL) {
  check_given(name)
  image <- image_of(module)
  variable <- find_variable(image, check_string(name, "name"), type)
  cuda_read_variable(image, variable$symbol, variable$parameter, device)
}

#' @rdname gpuVariable
#' @export
`gpuVariable<-` <- function(module, name, type = NULL, value) {
  check_given(name)
  check_given(value)
  image <- image_of(module)
  variable <- find_variable(image, check_string(name, "name"), type)
  image$values[[variable$symbol]] <-
    cuda_write_variable(image, variable$symbol, variable$parameter, value)
  module
}

find_variable <- function(image, name, type) {
  if (is.null(image$variables[[name]])) image$variables[[name]] <- describe_variable(image, name)
  variable <- image$variables[[name]]
  if (is.null(type) && is.na(variable$type)) {
    abort(sprintf("`type` must say what `%s` holds, as the code does not.", name))
  }
  element <- if (is.null(type)) variable$type else spell_type(type, "type")
  list(symbol = variable$symbol, parameter = c_parameter(paste0(sub("\\*$", "", element), "*")))
}

describe_variable <- function(image, name) {
  if (is.raw(image$code)) return(list(symbol = name, type = NA))
  symbols <- as.character(ptx_matches(
    image$code, "(?m)^\\s*(?:\\.\\w+\\s+)?\\.(?:global|const)\\s[^;=[]*\\s([\\w$]+)\\s*[;=[]"
  ))
  names <- cuda_demangle(symbols)
  lowered <- image$program$lowered
  wanted <- c(name, lowered[plain_name(names(lowered)) == plain_name(name)])
  found <- which(symbols %in% wanted | plain_name(names) == plain_name(name))[1L]
  if (is.na(found)) abort(sprintf("`name` is `%s`, but the module has no such variable.", name))
  type <- if (is.null(image$program)) NA else address_types(image$program, names[found])
  list(symbol = symbols[found], type = sub(" \\(\\*\\) (\\[[0-9]+\\])+$", "*", type))
}
