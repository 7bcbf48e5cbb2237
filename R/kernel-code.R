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
#' @param x A module; a kernel or routine, which stands for itself alone; a program from
#'   [compileCUDA()]; or LLVM IR as text. A kernel without `types` has the code of its last launch.
#' @param arch An architecture from `"sm_75"` to `"sm_121"`. Later GPUs run earlier PTX. The default
#'   is a program's own, and otherwise `"sm_75"`.
#' @param backend LLVM's NVPTX or NVIDIA's libNVVM. Code with `.link` always goes through libNVVM.
#' @param code LLVM IR as text, or a module.
#' @return A string.
#' @examples
#' kernel <- compileGPUKernel(function(x) x[1] <- 2 * x[1], list(x = DoublePtrType))
#' ptx <- generatePTX(kernel, arch = "sm_90")
#' cat(substr(ptx, 1, 300))
#' old <- fixPTXCodeForNVVM(as(as(kernel, "Module"), "character"))
#' @export
generatePTX <- function(x, arch = NULL, backend = c("llvm", "nvvm")) {
  check_given(x)
  backend <- check_choice(backend, c("llvm", "nvvm"), "backend")
  if (is_program(x)) return(program_code(x, "ptx", arch))
  arch <- arch_or_oldest(arch)
  if (!is_module(x) && !is_compiled(x)) {
    return(new_code(text_ptx(check_code(x, "x"), arch, backend), origin_of(x)$functions, backend))
  }
  x <- as_module(x)
  new_code(module_ptx(x$id, x$layout, x$functions, arch, backend), x$functions, backend)
}

arch_or_oldest <- function(arch) if (is.null(arch)) "sm_75" else check_string(arch, "arch")

# A function stands for a module of itself alone.
as_module <- function(x) {
  if (is_module(x)) return(x)
  functions <- structure(list(x), names = x$definition$name)
  list(id = x$module$id, layout = x$module$layout, functions = functions)
}

#' Generate binary code
#'
#' `generateCUBIN()` gives machine code, which runs only on GPUs of the same generation as `arch`.
#' `generateLTOIR()` gives the IR that nvJitLink optimises as it links, and `generateOptiXIR()` the
#' IR that OptiX loads. They need the CUDA toolkit but no GPU.
#'
#' @inheritParams generatePTX
#' @param x A program from [compileCUDA()]. `generateCUBIN()` and `generateLTOIR()` also take a
#'   module, kernel or routine; the LTO IR of one leaves out its `.link`.
#' @param arch As for [generatePTX()].
#' @return A raw vector.
#' @examples
#' if (all(gpuToolchain()[c("libNVVM", "nvJitLink"), "found"])) {
#'   kernel <- compileGPUKernel(function(x) x[1] <- 2 * x[1], list(x = DoublePtrType))
#'   print(length(generateCUBIN(kernel, "sm_90")))
#'   print(length(generateLTOIR(kernel, "sm_90")))
#' }
#' @export
generateCUBIN <- function(x, arch = NULL, backend = c("llvm", "nvvm")) {
  check_given(x)
  if (is_program(x)) return(program_code(x, "cubin", arch))
  ptx_cubin(generatePTX(x, arch, backend), arch_or_oldest(arch))
}

#' @rdname generateCUBIN
#' @export
generateLTOIR <- function(x, arch = NULL) {
  check_given(x)
  if (is_program(x)) return(program_code(x, "lto", arch))
  if (!is_module(x) && !is_compiled(x)) abort("`x` must be a program, module, kernel or routine.")
  x <- as_module(x)
  module_lto_ir(x$id, x$layout, x$functions, arch_or_oldest(arch))
}

#' @rdname generateCUBIN
#' @export
generateOptiXIR <- function(x, arch = NULL) {
  check_given(x)
  if (!is_program(x)) abort("`x` must be a program, from `compileCUDA()`.")
  program_code(x, "optix", arch)
}

#' @rdname generatePTX
#' @export
fixPTXCodeForNVVM <- function(code) {
  check_given(code)
  if (is_module(code)) code <- as.character(code)
  origin <- origin_of(code)
  new_code(nvvm_dialect(check_code(code, "code")), origin$functions, origin$backend)
}

#' Show a stage of a kernel's compilation
#'
#' Prints the code, so that you can see which checks were removed and what runs in vector lanes. No
#' stage needs a GPU.
#'
#' @param kernel A kernel, which has `types` or has been launched; or a function from
#'   [gpuFunction()] that has been called, whose `"ir"` is its array IR after fusion.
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
  check_given(kernel)
  is_whole <- is_gpu_function(kernel)
  if (!is_whole && !is_compiled(kernel)) {
    abort("`kernel` must come from `compileGPUKernel()` or `gpuFunction()`.")
  }
  stage <- check_choice(stage, eval(formals()$stage), "stage")
  text <- switch(if (is_whole) "whole" else stage,
    whole = function_stage(compiled_of(kernel), stage),
    llvm = module_llvm(kernel$module$id, kernel$module$layout, list(kernel)),
    ptx = as.vector(generatePTX(kernel)),
    kernel_stage(kernel, stage)
  )
  cat(text)
  invisible(text)
}

#' The resources that a kernel uses
#'
#' Compiles the kernel for the device, without running it, and gives the figures that limit how
#' many of its threads run at once.
#'
#' @param kernel A kernel that has `types` or has been launched, or a CUDA kernel.
#' @param blockDim The block shape. The default is that of the last launch, or else the one that
#'   `threads` would get.
#' @param device As for [.gpu()].
#' @return A list. `device` and `blockDim` say what it describes. For a GPU, `registers` and
#'   `localBytes` are for each thread, `sharedBytes` is for each block, `maxThreads` is the largest
#'   block that this code can have, and `occupancy` is the share of a multiprocessor's threads that
#'   it keeps resident; for the CPU they are `NA`. `lanes` is the number of threads that this CPU
#'   runs as one vector, and is `NA` for a CUDA kernel.
#' @examples
#' kernel <- compileGPUKernel(function(x) x[globalIndex()] <- 1, list(x = DoublePtrType))
#' str(kernelInfo(kernel))
#' @export
kernelInfo <- function(kernel, blockDim = NULL, device = NULL) {
  check_given(kernel)
  if (!is_intact(kernel, "gpukernel_kernel", "definition")) {
    abort("`kernel` must be a kernel, from `compileGPUKernel()` or `loadGPUModule()`.")
  }
  kernel_info(kernel, blockDim, device)
}

check_code <- function(x, name) {
  if (!is.character(x) || length(x) == 0L || anyNA(x)) {
    abort(sprintf("`%s` must be a module or the text of one.", name))
  }
  paste(as_utf8(x, name), collapse = "\n")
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
  if (is.character(code) && is.list(origin) && identical(as.vector(code), origin$text)) origin
}

#' @export
print.gpukernel_code <- function(x, ...) {
  cat(x)
  invisible(x)
}
