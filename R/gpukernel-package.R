#' gpukernel: R functions as GPU kernels
#'
#' [gpuFunction()] compiles an ordinary R function, for an NVIDIA GPU or for every core and vector
#' lane of the CPU. [compileGPUKernel()] compiles the code of one thread, which [.gpu()] launches,
#' and [iterate()] runs kernels that find their work as they go. [function-language] and
#' [kernel-language] describe the R that they take.
#'
#' @section Options:
#' * `gpukernel.device`: `"cpu"`, `"cuda"` or a name such as `"cuda:1"`. The default is the first
#'   GPU if the CUDA toolkit was found too and the GPU is neither full nor unavailable, and
#'   otherwise the CPU.
#' * `gpukernel.threads`: the most CPU threads that a launch uses. The default is one for each core
#'   that the process may use, within a container's quota, or two when `R CMD check` asks for that.
#' * `gpukernel.backend`: `"llvm"` (the default) or `"nvvm"`, which makes the PTX for a launch.
#' * `gpukernel.cache`: `FALSE` keeps compiled code off the disk. See [gpuCache()].
#' * `gpukernel.dump`: `TRUE` prints the compiler's IR after each pass, and a vector of pass names
#'   prints it after those alone.
#'
#' @section Environment variables:
#' * `CUDA_HOME`: the CUDA toolkit, if it is not found without help.
#' * `GPUKERNEL_CUDA_DRIVER`: a driver library to open in place of `libcuda.so.1`.
#' * `GPUKERNEL_CPU`: LLVM's name for a CPU to compile for in place of this one, such as
#'   `x86-64-v3`.
#'
#' @section Conditions:
#' Every error has the class `gpukernel_error`. [gpukernel-conditions] lists the other classes, and
#' the fields.
#'
#' @useDynLib gpukernel, .registration = TRUE
#' @importFrom Rcpp evalCpp
#' @importFrom stats dnorm
#' @importClassesFrom Rcpp Module
#' @importFrom methods as coerce setAs setOldClass
#' @exportMethod coerce
#' @aliases coerce,gpukernel_module,character-method coerce,gpukernel_function,Module-method
#'   coerce,gpukernel_kernel,Module-method
#' @keywords internal
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  reg.finalizer(the, report_unwaited, onexit = TRUE)
  start_disk_cache(libname, pkgname)
  # This is how `R CMD check` asks, and how the package parallel reads it.
  limits_cores <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  if (limits_cores && is.null(getOption("gpukernel.threads"))) options(gpukernel.threads = 2L)
}
