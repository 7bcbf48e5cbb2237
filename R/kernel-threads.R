#' Which thread is this?
#'
#' In a kernel, `threadIdx` and `blockIdx` give the thread's place in its block and the block's in
#' the grid, counting from 0 as in CUDA. `blockDim` and `gridDim` give their sizes. Each has the
#' integer fields `$x`, `$y` and `$z`. `globalIndex()` gives the thread's place in the whole grid,
#' counting from 1 as in R.
#'
#' @param d The axis: the constant 1, 2 or 3.
#' @return A 64-bit integer. Outside a kernel it is an error.
#' @aliases threadIdx blockIdx blockDim gridDim
#' @examples
#' where <- function(x) x[globalIndex()] <- 10L * blockIdx$x + threadIdx$x
#' .gpu(compileGPUKernel(where), integer(6), gridDim = 2, blockDim = 3)
#' @export
globalIndex <- function(d = 1) only_in_kernel()

only_in_kernel <- function(hint = kernel_hint) {
  abort(
    sprintf("`%s` has a meaning only inside a kernel.", quote_code(sys.call(-1L))),
    hint = hint
  )
}

kernel_hint <- "Compile the function with `compileGPUKernel()`, and run it with `.gpu()`."

#' Let a helper write to a kernel's arrays
#'
#' In R, a function that assigns into an argument changes only its own copy, so a kernel refuses
#' such a helper. Marked with `deviceFunction()`, it writes to the array itself.
#'
#' @param f A function.
#' @return `f`, marked.
#' @examples
#' swap <- deviceFunction(function(x, i, j) {
#'   kept <- x[i]
#'   x[i] <- x[j]
#'   x[j] <- kept
#' })
#' .gpu(compileGPUKernel(function(x) swap(x, 1, 3)), 1:3, blockDim = 1)
#' @export
deviceFunction <- function(f) {
  check_given(f)
  if (typeof(f) != "closure") abort("`f` must be an R function.")
  class(f) <- c("deviceFunction", "function")
  f
}
