# What threads do together. These have a meaning only inside a kernel.

#' Arrays made in a kernel
#'
#' `sharedArray()` makes an array that all the threads of a block see. It is a reference, like an
#' array argument, and holds nothing until it is written. `localArray()` makes a thread's own array
#' of zeros, as `numeric()`, `integer()`, `logical()`, `matrix()`, `array()` and `rep()` also do.
#' That is a value: it is copied, promoted and subscripted as in R, but cannot grow.
#'
#' Memory is reserved at the launch, so a size should follow from constants, captured values, scalar
#' arguments, extents and `blockDim`. One that depends on an array's elements is limited to 1024.
#' The shared arrays of a block can have 48 KiB together, and a thread's local arrays 512 KiB.
#'
#' A GPU reserves local arrays for all the threads that it can hold, however few are launched. That
#' is 270,336 on an H100, so 8 KiB a thread takes 2 GiB, which [gpuMemory()] does not count. Where
#' that would be over a sixteenth of the GPU's memory, a launch borrows at most that much instead,
#' and runs as many blocks at a time as fit. A launch on a stream or with external routines cannot.
#'
#' @param dim The length, or the extents.
#' @param type A scalar [type][types].
#' @return An array.
#' @examples
#' reverse_block <- function(x) {
#'   cache <- sharedArray(blockDim$x, DoubleType)
#'   cache[threadIdx$x + 1] <- x[globalIndex()]
#'   syncThreads()
#'   x[globalIndex()] <- cache[blockDim$x - threadIdx$x]
#' }
#' .gpu(compileGPUKernel(reverse_block), as.numeric(1:8), gridDim = 2, blockDim = 4)
#' @export
sharedArray <- function(dim, type = DoubleType) only_in_kernel()

#' @rdname sharedArray
#' @export
localArray <- function(dim, type = DoubleType) only_in_kernel()

#' Barriers and fences
#'
#' `syncThreads()` waits until every thread of the block has come, and makes what each has written
#' visible to the others. `syncWarp()` does that for a warp. Threads that have returned, or have
#' nothing left to do, do not count. If others cannot come, it is an error.
#'
#' `syncThreadsCount()`, `syncThreadsAnd()` and `syncThreadsOr()` also give the number of threads
#' for which `x` is true, and `all()` and `any()` of it. `threadFence()` does not wait: it makes
#' this thread's earlier writes visible to the whole grid before its later ones. If it then changes
#' an element [atomically][atomicAdd], a thread that gets the old value from a later atomic on that
#' element sees those writes, and needs no fence of its own.
#'
#' These are the only ways to wait. A loop that waits for another thread's write may never end, as
#' that thread need not run meanwhile. The [checker] finds a barrier that is missing.
#'
#' @param x A logical value. NA is an error in `syncThreadsCount()`.
#' @return An integer from `syncThreadsCount()`, a logical from the two votes, and otherwise `NULL`.
#' @examples
#' count_positive <- function(x, counts) {
#'   counts[blockIdx$x + 1] <- syncThreadsCount(x[globalIndex()] > 0)
#' }
#' .gpu(compileGPUKernel(count_positive), c(1, -1, 2, 3), integer(2), gridDim = 2, blockDim = 2)
#' @export
syncThreads <- function() only_in_kernel()

#' @rdname syncThreads
#' @export
syncThreadsCount <- function(x) only_in_kernel()

#' @rdname syncThreads
#' @export
syncThreadsAnd <- function(x) only_in_kernel()

#' @rdname syncThreads
#' @export
syncThreadsOr <- function(x) only_in_kernel()

#' @rdname syncThreads
#' @export
syncWarp <- function() only_in_kernel()

#' @rdname syncThreads
#' @export
threadFence <- function() only_in_kernel()

#' Atomic operations
#'
#' Each changes one element of an array argument or a shared array, with no other thread coming
#' between the read and the write. They keep R's rules: NA stays NA, and integer overflow gives NA
#' and a warning. The order of additions varies, and so may the last digits of a sum of reals.
#'
#' On a GPU, an integer element may become NA just as other threads add to it. It ends as NA,
#' perhaps with a warning of overflow; but if the kernel uses the old values, that is an error.
#'
#' | Functions | Types |
#' |---|---|
#' | `atomicAdd`, `atomicSub`, `atomicMin`, `atomicMax` | integer, 64-bit integer, float, double |
#' | `atomicAnd`, `atomicOr`, `atomicXor` | logical; integer and 64-bit integer, bit by bit |
#' | `atomicExch`, `atomicCAS` | all of these |
#'
#' @param element An element, written as `x[i]` or `x[i, j]`.
#' @param value A value that the array can hold.
#' @param compare `atomicCAS()` stores `value` only if the element has the same bits as this, or
#'   if both are NA or NaN.
#' @return The element's old value.
#' @examples
#' histogram <- function(bin, counts) {
#'   i <- globalIndex()
#'   if (i <= length(bin)) atomicAdd(counts[bin[i]], 1L)
#' }
#' .gpu(compileGPUKernel(histogram), iris$Species, integer(3), threads = nrow(iris))
#' @export
atomicAdd <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicSub <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicMin <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicMax <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicAnd <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicOr <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicXor <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicExch <- function(element, value) only_in_kernel()

#' @rdname atomicAdd
#' @export
atomicCAS <- function(element, compare, value) only_in_kernel()

#' Warps
#'
#' On every device a warp is 32 consecutive threads of a block, counted along x, then y, then z.
#' `laneIndex()` is the thread's place in it, from 1 to 32. Every thread of the warp that has not
#' returned must reach each of the other functions; otherwise it is an error.
#'
#' A shuffle gives the `value` of another lane: `lane`, the one `delta` before (`shuffleUp()`) or
#' after (`shuffleDown()`), or the one whose place from 0 differs in the bits of `mask`. Where there
#' is no such thread, it gives the thread's own.
#'
#' @param value A scalar.
#' @param lane From 1 to 32.
#' @param delta,mask From 0 to 31.
#' @param x A logical value. NA is an error in `ballot()`.
#' @return `ballot()` gives a 64-bit integer, the sum of `2^(lane - 1)` over the lanes where `x` is
#'   true. `warpAny()` and `warpAll()` give `any()` and `all()` of it.
#' @examples
#' swap_pairs <- function(x) x[globalIndex()] <- shuffleXor(x[globalIndex()], 1L)
#' .gpu(compileGPUKernel(swap_pairs), 1:8, blockDim = 8)
#' @export
shuffle <- function(value, lane) only_in_kernel()

#' @rdname shuffle
#' @export
shuffleUp <- function(value, delta) only_in_kernel()

#' @rdname shuffle
#' @export
shuffleDown <- function(value, delta) only_in_kernel()

#' @rdname shuffle
#' @export
shuffleXor <- function(value, mask) only_in_kernel()

#' @rdname shuffle
#' @export
laneIndex <- function() only_in_kernel()

#' @rdname shuffle
#' @export
ballot <- function(x) only_in_kernel()

#' @rdname shuffle
#' @export
warpAny <- function(x) only_in_kernel()

#' @rdname shuffle
#' @export
warpAll <- function(x) only_in_kernel()

#' Sums and extremes over a warp or a block
#'
#' Every thread that has not returned must call them, and each gets the result. `blockCumsum()`
#' gives the sum up to and including this thread. Sums of integers are 64-bit integers, and NA
#' travels as in R.
#'
#' @param x A number.
#' @return A number.
#' @examples
#' shares <- function(x) x[globalIndex()] <- x[globalIndex()] / blockSum(x[globalIndex()])
#' .gpu(compileGPUKernel(shares), c(1, 3, 2, 2), gridDim = 2, blockDim = 2)
#' @export
blockSum <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
blockMin <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
blockMax <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
blockCumsum <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
warpSum <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
warpMin <- function(x) only_in_kernel()

#' @rdname blockSum
#' @export
warpMax <- function(x) only_in_kernel()
