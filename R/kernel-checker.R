#' Find races in a kernel
#'
#' `.gpu(..., check = TRUE)` runs the kernel on one core of the CPU, whatever the device, and
#' watches each access to an array argument or a shared array. A data race, or a read of shared
#' memory that nothing has set, is an error of class `gpukernel_runtime_error`. Otherwise the launch
#' gives its usual result. A [gpuArray] on a GPU is copied to the CPU and back.
#'
#' Two accesses to an element race if they are by different threads, one of them writes, they are
#' not both [atomic][atomicAdd], and nothing puts them in order. These do:
#'
#' * [syncThreads()], for the threads of a block, and [syncWarp()], for those of a warp. Shuffles
#'   and votes do not.
#' * [threadFence()] and then an atomic, for a thread that gets the old value from a later atomic on
#'   the same element. So the last block to finish may read what the others wrote.
#'
#' Threads may store the same value without any order, as in `found[1] <- TRUE`.
#'
#' The checker follows one run, so it misses a race on a path that this data does not take. It is
#' far slower than a plain launch, and needs about 200 bytes for each element that is touched in
#' an array that the kernel writes, so give it a small problem.
#'
#' @section The default check:
#' With no `check` given, `.gpu()` first asks whether the code shows that each thread writes only
#' elements of its own. If not, the checker runs a sample of the blocks, of up to 65,536 threads, on
#' copies of the data, and a race is an error before anything is written. It does so for a kernel's
#' first launches (up to 64 small ones), for ever fewer of the later ones, and for each that has a
#' new block shape or twice the threads. After a race it begins again.
#'
#' A sample can miss a race that few threads or few data sets have, so try a new kernel with
#' `check = TRUE`. The default check accepts three things that `check = TRUE` reports: a read of an
#' argument that others change only atomically; a read of unset shared memory; and the test in
#' `if (level[v] == 0) level[v] <- k`, if the kernel has no `atomicAdd()` and `v` comes from the
#' data. It does not cover worklists or linked CUDA C++. Pass `check = FALSE` for a kernel that
#' races on purpose.
#'
#' @examples
#' tally <- function(bin, counts) {
#'   b <- bin[globalIndex()]
#'   counts[b] <- counts[b] + 1L
#' }
#' try(.gpu(compileGPUKernel(tally), c(1L, 2L, 1L), integer(2), blockDim = 3))
#' @name checker
NULL

# `accesses` has the two that race, or the one that reads what is not set. `name` is empty for a
# shared array. `element` counts from 0, and `extents` lacks the array's last.
abort_finding <- function(accesses, name, element, extents, grid_dim, block_dim, was_asked) {
  is_shared <- !nzchar(name)
  if (is_shared) name <- unlist(lapply(accesses, function(x) subscripted_name(x$place$code)))[1L]
  subscripts <- position_in(element, c(extents[extents > 0], Inf)) + 1
  subscripts <- toString(format(subscripts, scientific = FALSE, trim = TRUE))
  what <- if (is.null(name)) {
    sprintf("element [%s] of a shared array", subscripts)
  } else {
    sprintf("`%s[%s]`", name, subscripts)
  }
  threads <- lapply(accesses, function(x) {
    locate_thread(position_in(x$block, grid_dim), c(x$thread, 0, 0), grid_dim, block_dim)
  })
  verbs <- c(read = "reads it", write = "writes it", atomic = "changes it atomically")
  lines <- mapply(accesses, threads, FUN = function(x, thread) {
    sprintf("Thread %s %s. %s", thread$text, verbs[[x$kind]], toString(describe_place(x$place)))
  })
  is_race <- length(accesses) == 2L
  message <- if (is_race) "A data race on %s." else "A read of %s, which nothing has set."
  hint <- if (!is_race) {
    "A shared array holds nothing until it is written: fill it, then call `syncThreads()`."
  } else if (accesses[[1L]]$block == accesses[[2L]]$block) {
    "Put `syncThreads()` between the two, or use an atomic operation such as `atomicAdd()`."
  } else {
    "Blocks run in any order: use an atomic operation such as `atomicAdd()`, or two launches."
  }
  if (!was_asked) hint <- c(hint, "Nothing was run. To run it all the same, use `check = FALSE`.")
  abort(
    sprintf(message, what), "runtime", c(lines, hint),
    threads = lapply(threads, `[[`, "index")
  )
}

# Both count from 0, and the first axis varies fastest.
position_in <- function(offset, extents) {
  offset %/% cumprod(c(1, extents[-length(extents)])) %% extents
}

# The `x` of `x[i]`, `x[i] <- v` or `atomicAdd(x[i], v)`; otherwise NULL.
subscripted_name <- function(code) {
  if (!is.call(code) || length(code) < 2L) return(NULL)
  is_subscript <- is.name(code[[1L]]) && as.character(code[[1L]]) %in% c("[", "[[")
  if (is_subscript) quote_code(code[[2L]]) else subscripted_name(code[[2L]])
}
