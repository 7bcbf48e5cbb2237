#' Run a kernel
#'
#' Runs the kernel once in each thread of a grid of blocks, and returns when all have ended.
#'
#' `.gpu()` never changes an R vector: a kernel writes to a copy, which is returned. A [gpuArray]
#' is not copied, and is written in place. A vector of length 1 serves as a scalar or as an array.
#'
#' A failure in a thread, such as a subscript out of bounds, is an R error that quotes the code and
#' names the thread. A launch on the CPU answers Ctrl-C and [setTimeLimit()].
#'
#' A GPU cannot stop a block once it is launched. So a kernel that has a loop, and a grid several
#' times larger than the GPU holds at once, runs in slices of about 0.1 seconds, between which it
#' answers both. This also keeps it within the few seconds that a GPU with a display allows. A slice
#' has at least as many blocks as the GPU holds. A launch is not cut if it is on a stream, has CUDA
#' C++ or external routines, or has the same sizes as the last one and that was quick.
#'
#' A kernel gives its results only by assigning to elements of its arguments; its value is not used.
#' Threads that update one element need an atomic operation such as [atomicAdd()]. Without one they
#' race, which is an error if the [checker] sees it.
#'
#' @param .kernel From [compileGPUKernel()] or [loadGPUModule()]. For CUDA C++, see [cudaKernel()].
#' @param ... The kernel's arguments, by position or by full name.
#' @param .args More of them, as a list. This also serves for arguments with names such as `device`.
#' @param gridDim,blockDim The number of blocks, and of threads in each, along up to three axes. A
#'   block has at most 1024 threads.
#' @param threads In place of `gridDim`, the number of threads along up to three axes. Exactly that
#'   many run, unless the kernel works by blocks: it reads `blockDim` or `gridDim`, uses shared
#'   arrays or block or warp operations, or is CUDA C++. Then it is rounded up to whole blocks, and
#'   the kernel must test its index. Without `blockDim`, the device chooses; a GPU asks the
#'   occupancy calculator for the best block of at most 256 threads.
#' @param device `"cpu"`, `"cuda"` or a name from [gpuDevices()]. The default is that of the
#'   `gpuArray`s among the arguments, or else the option `gpukernel.device`.
#' @param stream A [gpuStream()] to queue the launch on, without waiting for it.
#' @param check `TRUE` runs the whole launch on the CPU under the [checker], which finds data races.
#'   By default the checker sees a sample of the launches that might race, and with `FALSE` none.
#' @return The array that the kernel writes, with its attributes, or a named list if it writes
#'   several. A `gpuArray` is returned invisibly, and so is `NULL` if nothing is written.
#' @examples
#' times_table <- function(m) {
#'   i <- globalIndex(1)
#'   j <- globalIndex(2)
#'   if (i <= nrow(m) && j <= ncol(m)) m[i, j] <- i * j
#' }
#' .gpu(compileGPUKernel(times_table), matrix(0L, 3, 5), threads = c(3, 5))
#' @name dot-gpu
#' @export
.gpu <- function(.kernel, ..., .args = NULL, gridDim = NULL, blockDim = NULL, threads = NULL,
                 device = NULL, stream = NULL, check = NULL) {
  if (missing(.kernel)) check_given(.kernel)
  # Each step here adds to every launch, so the compiled code does the checking.
  result <- .Call(
    `_gpukernel_launch_kernel`, .kernel,
    if (is.null(.args)) list(...) else c(list(...), check_arguments(.args)),
    gridDim, blockDim, threads, device, stream, check
  )
  if (is.null(result) || is.environment(result)) invisible(result) else result
}

check_arguments <- function(x) {
  if (!is.list(x)) abort("`.args` must be a list.")
  as.list(x)
}

match_formals <- function(fun, given) {
  # After `...`, R no longer completes the names of `.gpu()`'s own arguments.
  match_names(names(formals(fun)), given, "the launch", others = names(formals(.gpu)))
}

refuse_kernel <- function(given) {
  hint <- if (is_compiled(given[[1L]])) {
    "This is a device routine. `setGPUKernel()` makes one into a kernel."
  } else if (inherits(given[[1L]], c("gpukernel_module", "gpukernel_loaded"))) {
    "This is a module. Choose one of its kernels, as in `loadGPUModule(module)$name`."
  } else {
    "`compileGPUKernel()` makes one from an R function."
  }
  abort("`.kernel` must be a kernel.", hint = hint)
}
