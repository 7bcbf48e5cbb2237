#' Compile CUDA C++
#'
#' `compileCUDA()` compiles device code with NVIDIA's run-time compiler, NVRTC. It needs the CUDA
#' toolkit but no GPU. The toolkit's headers, CUB and libcu++ among them, are found without help.
#' [loadGPUModule()] gives the program's kernels, [generatePTX()] and its kin give its code, and
#' the option `.link` of [compileGPUKernel()] lets R kernels call its functions.
#'
#' A failure in NVRTC is an error whose first class is NVRTC's own name for it, such as
#' `NVRTC_ERROR_COMPILATION`. Its fields `result` and `log` hold that name and the compiler's log.
#'
#' @param code The source, as one string or as lines; or the path of a file that ends in `.cu`,
#'   `.cuh`, `.cpp` or `.h`.
#' @param name What messages call the source. The default is the file's name, or `"program.cu"`.
#' @param headers The texts of headers, named as `#include` names them.
#' @param options NVRTC's options, such as `"-DN=3"` or `"--use_fast_math"`.
#' @param nameExpressions C++ expressions that name kernels or variables, such as `"scale<float>"`
#'   or `"&ns::counter"`. Naming a template's instance makes it exist.
#' @param arch An architecture, such as `"sm_90"` or `"sm_90a"`. Later GPUs run earlier PTX.
#' @param program From `compileCUDA()`.
#' @param expression Some of the program's `nameExpressions`.
#' @return `compileCUDA()` gives a program, `compileLog()` its warnings as a string, and
#'   `loweredName()` the symbol for each expression. `supportedArchs()` gives numbers such as 90,
#'   and `nvrtcVersion()` a [numeric_version].
#' @seealso `vignette("cuda", "gpukernel")`
#' @examples
#' if (gpuToolchain()["NVRTC", "found"]) {
#'   program <- compileCUDA(
#'     "template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }",
#'     options = "-DFACTOR=3", nameExpressions = "scale<float>"
#'   )
#'   print(loweredName(program, "scale<float>"))
#'   print(supportedArchs())
#' }
#' @export
compileCUDA <- function(code, name = NULL, headers = NULL, options = NULL, nameExpressions = NULL,
                        arch = "sm_75") {
  code <- paste(check_strings(if (!missing(code)) code, "code"), collapse = "\n")
  options <- check_strings(options, "options")
  if (!nzchar(code)) abort("`code` must be CUDA C++, or the path of a file of it.")
  if (any(grepl("^--?(arch|gpu-architecture|dlto|dlink-time-opt|optix-ir)\\b", options))) {
    abort(
      "`options` cannot choose the architecture or the kind of code.",
      hint = "Use `arch`, `generateLTOIR()` or `generateOptiXIR()`."
    )
  }
  if (grepl("^[^\n;{]+\\.(cu|cuh|cpp|h)$", code)) {
    if (is.null(name)) name <- basename(code)
    options <- c(options, paste0("-I", normalizePath(dirname(code), mustWork = FALSE)))
    code <- as_text(read_bytes(code, "code"), "code")
  }
  is_text <- function(x) is.character(x) && !anyNA(x)
  headers <- check_named_list(headers, "headers", is_text, "the texts of headers")
  source <- list(
    name = if (is.null(name)) "program.cu" else check_string(name, "name"), code = code,
    headers = vapply(headers, paste, "", collapse = "\n"), options = options
  )
  expressions <- unique(check_strings(nameExpressions, "nameExpressions"))
  compiled <- cuda_compile(source, expressions, check_arch(arch), "ptx")
  structure(class = "gpukernel_program", list(
    format = format_stamp(), source = source, arch = arch, ptx = compiled$code, log = compiled$log,
    lowered = structure(compiled$lowered, names = expressions)
  ))
}

#' @rdname compileCUDA
#' @export
compileLog <- function(program) check_program(program)$log

#' @rdname compileCUDA
#' @export
loweredName <- function(program, expression) {
  check_given(expression)
  lowered <- check_program(program)$lowered
  found <- match(plain_name(check_strings(expression, "expression")), plain_name(names(lowered)))
  if (anyNA(found)) {
    abort_nvrtc(
      sprintf(
        "In `expression`, `%s` is not one of the program's `nameExpressions`.",
        expression[is.na(found)][1L]
      ),
      "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID", "", "compile"
    )
  }
  unname(lowered[found])
}

#' @rdname compileCUDA
#' @export
supportedArchs <- function() cuda_archs()

#' @rdname compileCUDA
#' @export
nvrtcVersion <- function() numeric_version(cuda_version())

#' @export
print.gpukernel_program <- function(x, ...) {
  cat(sprintf("<CUDA program %s for %s>\n", x$source$name, x$arch))
  cat(sprintf("  %s\n", cuda_demangle(names(ptx_entries(x$ptx)))), x$log, sep = "")
  invisible(x)
}

is_program <- function(x) is_intact(x, "gpukernel_program", "source")

check_program <- function(x) {
  if (missing(x) || !is_program(x)) abort("`program` must be a program, from `compileCUDA()`.")
  x
}

check_arch <- function(arch) {
  if (!grepl("^sm_[0-9]+[af]?$", check_string(arch, "arch"))) {
    abort(sprintf('`arch` must be an architecture such as "sm_90", not "%s".', arch))
  }
  arch
}

# `output` is "ptx", "relocatable", "cubin", "lto" or "optix".
program_code <- function(program, output, arch = NULL) {
  arch <- if (is.null(arch)) program$arch else check_arch(arch)
  if (output == "ptx" && arch == program$arch) return(program$ptx)
  cuda_compile(program$source, as.character(names(program$lowered)), arch, output)$code
}

# A name expression without what does not change its meaning.
plain_name <- function(expression) gsub("^\\s*&|\\s", "", expression)

abort_nvrtc <- function(message, result, log, kind) {
  abort(message, kind, result = result, log = log, subclass = result)
}

read_bytes <- function(path, name) {
  is_short <- nchar(path, "bytes") < 4096L # R warns of a longer one.
  if (!is_short || !utils::file_test("-f", path) || file.access(path, 4L) != 0L) {
    abort(sprintf('`%s` names the file "%s", which cannot be read.', name, strtrim(path, 200L)))
  }
  readBin(path, "raw", file.size(path))
}

as_text <- function(bytes, name) {
  if (any(bytes[-length(bytes)] == 0)) abort(sprintf("`%s` is neither text nor a CUBIN.", name))
  text <- rawToChar(bytes)
  Encoding(text) <- if (validUTF8(text)) "UTF-8" else "latin1"
  enc2utf8(text)
}
