#' Generate PTX
#'
#' `generatePTX()` gives NVIDIA's portable assembly. It needs no GPU. It needs the CUDA toolkit for
#' the back end `"nvvm"`, and for code that calls elementary functions. `fixPTXCodeForNVVM()` turns
#' the IR text of a current LLVM into the older dialect that libNVVM reads; applying it twice
#' changes nothing more, and PTX passes through.
#'
#' An entry point has its declared parameters first. Hidden ones follow: the length and extents of
#' each array, the captured values, and the address where errors are reported.
#'
#' @param x A module; a kernel or routine, which stands for itself alone; or LLVM IR as text. A
#'   kernel without `types` has the code of its last launch.
#' @param arch An architecture from `"sm_75"` to `"sm_121"`. Later GPUs run earlier PTX.
#' @param backend LLVM's NVPTX or NVIDIA's libNVVM.
#' @param code LLVM IR as text, or a module.
#' @return A string.
#' @examples
#' kernel <- compileGPUKernel(function(x) x[1] <- 2 * x[1], list(x = DoublePtrType))
#' ptx <- generatePTX(kernel, arch = "sm_90")
#' cat(substr(ptx, 1, 300))
#' old <- fixPTXCodeForNVVM(as(as(kernel, "Module"), "character"))
#' @export
generatePTX <- function(x, arch = "sm_75", backend = c("llvm", "nvvm")) {
  backend <- check_choice(backend, c("llvm", "nvvm"), "backend")
  arch <- check_string(arch, "arch")
  if (!is_module(x) && !is_compiled(x)) {
    return(new_code(text_ptx(check_code(x, "x"), arch, backend), origin_of(x)$functions, backend))
  }
  module <- if (is_module(x)) x else x$module
  functions <- if (is_module(x)) x$functions else structure(list(x), names = x$definition$name)
  new_code(module_ptx(module$id, module$layout, functions, arch, backend), functions, backend)
}

#' @rdname generatePTX
#' @export
fixPTXCodeForNVVM <- function(code) {
  if (is_module(code)) code <- as.character(code)
  origin <- origin_of(code)
  new_code(nvvm_dialect(check_code(code, "code")), origin$functions, origin$backend)
}

#' Show a stage of a kernel's compilation
#'
#' @param kernel A kernel, which has `types` or has been launched.
#' @param stage One of:
#' * `"ir"`: the compiler's own IR after its passes, as the CPU gets it, with each value that
#'   differs between threads marked `linear` or `varying`;
#' * `"llvm"` and `"ptx"`: LLVM IR and PTX for a GPU;
#' * `"cpu-llvm"` and `"asm"`: LLVM IR and assembly for this CPU.
#' @return The text, invisibly.
#' @examples
#' double_all <- function(x) {
#'   i <- globalIndex()
#'   if (i <= length(x)) x[i] <- 2 * x[i]
#' }
#' showCode(compileGPUKernel(double_all, list(x = DoublePtrType)), "ir")
#' @export
showCode <- function(kernel, stage = c("ir", "llvm", "ptx", "cpu-llvm", "asm")) {
  if (!is_compiled(kernel)) abort("`kernel` must be a kernel, from `compileGPUKernel()`.")
  stage <- check_choice(stage, eval(formals()$stage), "stage")
  text <- switch(stage,
    llvm = module_llvm(kernel$module$id, kernel$module$layout, list(kernel)),
    ptx = as.vector(generatePTX(kernel)),
    kernel_stage(kernel, stage)
  )
  cat(text)
  invisible(text)
}

check_code <- function(x, name) {
  if (!is.character(x) || length(x) == 0L || anyNA(x)) {
    abort(sprintf("`%s` must be a module or the text of one.", name))
  }
  enc2utf8(paste(x, collapse = "\n"))
}

# Text that remembers the functions that it was made from.
new_code <- function(text, functions, backend = NULL) {
  if (is.null(functions)) return(text)
  origin <- list(text = text, functions = functions, backend = backend)
  structure(text, origin = origin, class = c("gpukernel_code", "character"))
}

# Functions such as sub() keep attributes, so the text must be seen to be the same.
origin_of <- function(code) {
  origin <- attr(code, "origin")
  if (inherits(code, "gpukernel_code") && identical(as.vector(code), origin$text)) origin
}

#' @export
print.gpukernel_code <- function(x, ...) {
  cat(x)
  invisible(x)
}
