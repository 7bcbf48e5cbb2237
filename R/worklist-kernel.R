#' Parallel loops and worklists in a kernel
#'
#' These are for a kernel that [invoke()] or [iterate()] runs.
#'
#' The iterations of `for (x in forAll(s))` may run at once and in any order. They share no
#' variables: what one assigns, neither another nor the code after the loop can read. `next` ends an
#' iteration, and nothing can leave the loop. Code after the loop sees all that it wrote. Code
#' outside any `forAll` is run by each running thread, of which the CPU has one and a GPU many.
#'
#' A `forAll` inside another is shared among threads where that helps. One that assigns a variable
#' of the iteration around it, leaves by `break` or draws random numbers runs in order instead.
#'
#' Within an outer `forAll`, [globalIndex()] is the position of the iteration. It keys the random
#' numbers, which are therefore the same on every device. The barriers and votes of blocks and warps
#' cannot be used.
#'
#' * `worklist()` is the items of this round: integers in no order, perhaps with repeats. In the
#'   body of a pipe it gives them to R.
#' * `wlPush(x)` adds an item for the next kernel or round.
#' * `respawn(x)` adds one for this same invocation, which runs again until none is left.
#' * `retry(x)` does the same, and ends the iteration.
#' * `reduceAndReturn(x)` gives `x` to the reduction that the caller chose, and ends the iteration.
#'
#' @param s A sequence or an array, of at most 2147483647 elements.
#' @param x An item, which is a whole number; or a value to reduce.
#' @return `worklist()` gives integers. Outside a kernel the others are errors.
#' @examples
#' halve <- function(steps) {
#'   for (n in forAll(worklist())) {
#'     atomicAdd(steps[1], 1L)
#'     if (n %% 2L == 0L) retry(n %/% 2L)
#'     wlPush(n)
#'   }
#' }
#' steps <- gpuArray(0L)
#' sort(wlPipe(invoke(halve(steps)), initial = c(12, 7, 40), once = TRUE))
#' @export
forAll <- function(s) only_in_kernel(invoke_hint)

#' @rdname forAll
#' @export
worklist <- function() worklist_items(current_context()$handle)

#' @rdname forAll
#' @export
wlPush <- function(x) only_in_kernel(invoke_hint)

#' @rdname forAll
#' @export
respawn <- function(x) only_in_kernel(invoke_hint)

#' @rdname forAll
#' @export
retry <- function(x) only_in_kernel(invoke_hint)

#' @rdname forAll
#' @export
reduceAndReturn <- function(x) only_in_kernel(invoke_hint)

#' Locks and barriers in an invoked kernel
#'
#' `atomic()` waits for lock `i`, runs `body` and releases the lock. With `orElse` it tries just
#' once, and runs that if the lock is held. `body` must run to its end, and cannot wait for a second
#' lock. A lock that an error or an interrupt left held is free for the next run.
#'
#' `exclusive()` tries once to own all the locks `ids`. Of iterations whose sets overlap at least
#' one succeeds, and runs `body`; the others run `orElse`, which is often a [retry()]. No `body`
#' runs between an iteration's start and its claim, so what the iteration has read still holds. An
#' outer [forAll] can have one `exclusive()`, and not inside a further loop. Its locks must not
#' serve an `atomic()` in the same loop.
#'
#' `syncRunningThreads()` waits for the threads that are running, which all must come to it. In a
#' `forAll` these are the iterations of the present wave, not all of them. On the CPU, a loop with
#' `exclusive()` or `syncRunningThreads()` runs on one thread if it also makes a local array.
#'
#' @param n The number of locks.
#' @param device As for [gpuArray()].
#' @param locks What `lockArray()` gave, as an argument of the kernel.
#' @param i The number of a lock.
#' @param ids The numbers of any locks, such as `c(u, v)`.
#' @param body,orElse Code.
#' @return `lockArray()` gives a [gpuArray]. The others give `NULL`.
#' @examples
#' keep_nearest <- function(x, group, nearest, locks) {
#'   for (i in forAll(seq_along(x))) {
#'     k <- group[i]
#'     atomic(locks, k, if (nearest[k] == 0L || abs(x[i]) < abs(x[nearest[k]])) nearest[k] <- i)
#'   }
#' }
#' nearest <- gpuArray(integer(2))
#' invoke(keep_nearest(c(3, -1, 4, 2), c(1, 1, 2, 2), nearest, lockArray(2)))
#' nearest[]
#' @export
lockArray <- function(n, device = NULL) {
  check_given(n)
  gpuArray(integer(check_size(n, "n", .Machine$integer.max)), device = device)
}

#' @rdname lockArray
#' @export
atomic <- function(locks, i, body, orElse) only_in_kernel(invoke_hint)

#' @rdname lockArray
#' @export
exclusive <- function(locks, ids, body, orElse) only_in_kernel(invoke_hint)

#' @rdname lockArray
#' @export
syncRunningThreads <- function() only_in_kernel(invoke_hint)

invoke_hint <- "Run the function with `invoke()` or `iterate()`."
