#' Run kernels that find their work as they go
#'
#' `invoke()` runs a kernel once, with its [retries][retry]. `iterate()` runs one round after
#' round. `wlPipe()` repeats a body of such steps, and what each pushes is the next one's
#' [worklist]. `wlUnique()` is a step that removes repeated items. The kernels are plain R functions
#' with [forAll] loops, which are compiled when they are first met. `vignette("worklists")` builds
#' an algorithm step by step.
#'
#' A kernel's arguments are evaluated anew each round. An array that it writes must be a [gpuArray],
#' and it runs on the device of its arrays and graphs.
#'
#' A kernel that has a push or a retry uses up the worklist; any other leaves it for the next step.
#' Inside a pipe, `iterate()` and `wlPipe()` go on with its worklist, and ignore `initial` and
#' `capacity`. `break` in `body` or `between` ends the loop.
#'
#' @section Growth:
#' Lists grow between rounds, to a bound on the next round's pushes that comes from the loops around
#' each push, such as the sum of the items' degrees. Where there is no such bound, as in a `while`
#' loop, there is space for 32 pushes an item and a million more at the least. Without `capacity` a
#' list stops growing at a sixteenth of the device's memory. A list that fills is an error, which
#' gives the `capacity` that was needed.
#'
#' @section Optimisations:
#' Each argument that is `NULL` is taken from the enclosing pipe, or else from the option of its
#' name, such as `gpukernel.schedule`.
#'
#' * `outline` compiles a loop along with its kernels. On a GPU all the rounds are then one resident
#'   kernel.
#' * `aggregate` lets the pushes of a thread, a warp or a block share one atomic addition. On the
#'   CPU each of these gives every worker a buffer.
#' * `schedule` shares out the iterations of inner loops: long ones over a block or a warp, and the
#'   rest evenly. On the CPU each of these deals out the outer loop in many small chunks, which over
#'   [graphNodes()] have equal numbers of edges; with `"none"` each thread has one chunk.
#'
#' On a GPU, `"block"` and `"warp"` also share a plain `for` loop directly inside the outer
#' `forAll()`, such as a sum or a search over a node's edges, if its length comes from the data. The
#' result is that of running it in order, to the last bit. Iterations that store, push or hold
#' another loop are not shared, so use an inner `forAll()` where most of them do.
#'
#' Code can be outlined if, besides its steps, it only works out single numbers in the
#' [R that kernels take][kernel-language], and no kernel captures a variable that it assigns. The
#' variables reach the caller as usual. Other code is run by R, unless `outline` is `TRUE`, when the
#' obstacle is an error.
#'
#' @section Long runs:
#' A run can be interrupted: on the CPU at any time, and on a GPU between rounds. It shows its
#' progress after `getOption("gpukernel.progress")` seconds, by default 2 if R is interactive.
#'
#' Each launch is given as many rounds as should take 40 milliseconds, and at least one pass of a
#' kernel. A GPU that drives a display may kill a launch after a few seconds, so there no single
#' pass may take that long.
#'
#' @param call A call of a kernel, such as `step(g, dist)`.
#' @param reduce How to combine what the iterations give to [reduceAndReturn()]: `"none"`, `"any"`,
#'   `"all"`, `"sum"`, `"min"` or `"max"`.
#' @param body Code, which runs at least once.
#' @param initial The first items: whole numbers. Without them `iterate()` has no worklist.
#' @param once Run `body` just once, rather than until the worklist is empty?
#' @param between Code to run after each round.
#' @param whileAny,whileAll,untilAny,untilAll One of these can be `TRUE`, to go on while or until
#'   any or all of a round's iterations give `TRUE`. An empty worklist ends the loop too.
#' @param maxRounds The most rounds to run.
#' @param capacity The most items that a list may hold.
#' @param outline `TRUE` or `FALSE`; by default, wherever it can be done.
#' @param aggregate `"none"`, `"thread"`, `"warp"` (the default) or `"block"`.
#' @param schedule `"none"`, or some of `"block"`, `"warp"` and `"fine"` (by default all).
#' @return From `invoke()`, the reduction if there is one. From an outermost `iterate()` or
#'   `wlPipe()`, invisibly, the items that are left, in any order. `wlUnique()` gives `NULL`.
#' @examples
#' g <- asDeviceGraph(data.frame(from = c(1, 1, 2, 4), to = c(2, 3, 4, 5)))
#' step <- function(g, hops, level) {
#'   for (u in forAll(worklist())) {
#'     for (e in forAll(outEdges(g, u))) {
#'       v <- edgeDst(g, e)
#'       if (atomicCAS(hops[v], NA, level) %in% NA) wlPush(v)
#'     }
#'   }
#' }
#' hops <- gpuArray(c(0L, NA, NA, NA, NA))
#' level <- 1L
#' iterate(step(g, hops, level), initial = 1, between = level <- level + 1L)
#' hops[]
#'
#' total <- function(x) for (i in forAll(seq_along(x))) reduceAndReturn(x[i])
#' invoke(total(hops), reduce = "sum")
#' @export
invoke <- function(call, reduce = "none", aggregate = NULL, schedule = NULL) {
  code <- check_kernel_call(substitute(call))
  reduce <- check_choice(reduce, c("none", "any", "all", "sum", "min", "max"), "reduce")
  caller <- parent.frame()
  value <- with_worklist(NULL, NULL, NULL, aggregate, schedule, function(context) {
    invoke_once(code, caller, context, reduce)[[1L]]
  })
  if (is.null(value)) invisible() else value
}

#' @rdname invoke
#' @export
iterate <- function(call, initial = NULL, between = NULL, whileAny = FALSE, whileAll = FALSE,
                    untilAny = FALSE, untilAll = FALSE, maxRounds = Inf, capacity = NULL,
                    outline = NULL, aggregate = NULL, schedule = NULL) {
  code <- check_kernel_call(substitute(call))
  is_nested <- isTRUE(the$worklist_context$has_worklist)
  loop <- describe_loop(
    code, substitute(between),
    list(whileAny = whileAny, whileAll = whileAll, untilAny = untilAny, untilAll = untilAll),
    is_bounded = !identical(maxRounds, Inf) && check_count(maxRounds, "maxRounds") >= 0,
    has_initial = !is_nested && !is.null(initial), is_nested = is_nested
  )
  caller <- parent.frame()
  invisible(with_worklist(initial, capacity, outline, aggregate, schedule, function(context) {
    run_loop(loop, caller, context, list(.max_rounds = as.numeric(maxRounds)))
    if (!is_nested) worklist_items(context$handle)
  }))
}

#' @rdname invoke
#' @export
wlPipe <- function(body, initial = NULL, once = FALSE, capacity = NULL, outline = NULL,
                   aggregate = NULL, schedule = NULL) {
  check_given(body)
  is_nested <- isTRUE(the$worklist_context$has_worklist)
  loop <- list(body = substitute(body), once = check_flag(once, "once"))
  caller <- parent.frame()
  if (is_nested || is.null(initial)) initial <- integer()
  invisible(with_worklist(initial, capacity, outline, aggregate, schedule, function(context) {
    run_loop(loop, caller, context)
    if (!is_nested) worklist_items(context$handle)
  }))
}

#' @rdname invoke
#' @export
wlUnique <- function() {
  invoke_once(quote(unique_items()), graph_library(), current_context())
  invisible()
}

current_context <- function() {
  if (!isTRUE(the$worklist_context$has_worklist)) abort_without_worklist()
  the$worklist_context
}

# Calls `run` with a context: the worklist's `handle`, whether it `has_worklist`, and the settings
# `outline` and `switches`. That is the enclosing loop's, or else one that lasts for the call.
with_worklist <- function(initial, capacity, outline, aggregate, schedule, run) {
  outer <- the$worklist_context
  context <- if (is.null(outer)) default_switches() else outer
  if (!is.null(outline)) context$outline <- check_flag(outline, "outline")
  if (!is.null(aggregate)) context$switches[1L] <- check_aggregate(aggregate, "aggregate")
  if (!is.null(schedule)) context$switches[-1L] <- check_schedule(schedule, "schedule")
  if (!is.null(capacity)) check_size(capacity, "capacity", .Machine$integer.max)
  on.exit(the$worklist_context <- outer)
  if (is.null(outer) || (!outer$has_worklist && !is.null(initial))) {
    context$handle <- worklist_open(check_items(initial), capacity, progress_delay())
    context$has_worklist <- !is.null(initial)
    on.exit(if (worklist_close(context$handle)) message(), add = TRUE)
  }
  the$worklist_context <- context
  run(context)
}

default_switches <- function() {
  outline <- getOption("gpukernel.outline")
  aggregate <- getOption("gpukernel.aggregate")
  schedule <- getOption("gpukernel.schedule")
  list(
    outline = if (is.null(outline)) NA else check_flag(outline, "gpukernel.outline"),
    switches = c(
      if (is.null(aggregate)) 2L else check_aggregate(aggregate, "gpukernel.aggregate"),
      if (is.null(schedule)) c(1L, 1L, 1L) else check_schedule(schedule, "gpukernel.schedule")
    )
  )
}

check_kernel_call <- function(code) {
  if (missing(code) || !is.call(code)) {
    abort("`call` must be a call of a kernel, such as `step(x)`.")
  }
  code
}

check_items <- function(x) {
  if (is.null(x)) return(NULL)
  x <- in_r(x)
  if (length(x) > .Machine$integer.max) abort("`initial` can have at most 2147483647 items.")
  if (!is.numeric(x) || anyNA(x)) abort("`initial` must hold whole numbers, with no NA.")
  x
}

check_aggregate <- function(x, name) {
  levels <- c("none", "thread", "warp", "block")
  match(check_choice(x, levels, name), levels) - 1L
}

check_schedule <- function(x, name) {
  kinds <- c("block", "warp", "fine")
  if (!is.character(x) || !(identical(x, "none") || all(x %in% kinds))) {
    abort(sprintf('`%s` must be "none", or some of %s.', name, toString(dQuote(kinds, FALSE))))
  }
  as.integer(kinds %in% x)
}

progress_delay <- function() {
  seconds <- getOption("gpukernel.progress", if (interactive()) 2 else Inf)
  if (!is.numeric(seconds) || length(seconds) != 1L || is.na(seconds)) {
    abort("The option `gpukernel.progress` must be a number of seconds.")
  }
  seconds
}

# The driver calls the rest.

show_progress <- function(seconds, passes, items) {
  waiting <- if (is.na(items)) "" else sprintf(", %.0f items in the worklist", items)
  text <- sprintf("%.0f s: %.0f kernels run%s", seconds, passes, waiting)
  message("\r", formatC(text, width = -64L), appendLF = FALSE)
}

abort_overflow <- function(needed, capacity) {
  given <- if (is.na(capacity)) "more than was foreseen" else sprintf("not %.0f", capacity)
  abort(
    sprintf("The worklist is full: it needs a `capacity` of at least %.0f, %s.", needed, given),
    "runtime", "`wlUnique()` removes repeated items.",
    needed = needed
  )
}

abort_without_worklist <- function() {
  abort("There is no worklist here.", hint = "Use `wlPipe()`, or give `iterate()` its `initial`.")
}
