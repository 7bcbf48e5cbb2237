# The loops of `iterate()` and `wlPipe()`. Each is defined once, by `loop_control()`, and that code
# is either compiled along with the kernels or evaluated by R.

# Everything that decides the code of an `iterate()`. A `wlPipe()` has just a `body` and `once`.
describe_loop <- function(call, between, tests, is_bounded, has_initial, is_nested) {
  for (name in names(tests)) tests[[name]] <- check_flag(tests[[name]], name)
  test <- names(tests)[unlist(tests)]
  if (length(test) > 1L) abort(sprintf("`%s` and `%s` cannot both be TRUE.", test[1L], test[2L]))
  drains <- length(test) == 0L && !is_bounded
  if (drains && !has_initial && !is_nested) {
    abort("`iterate()` needs `initial`, `maxRounds` or a test such as `whileAny`, to know its end.")
  }
  list(
    call = call, body = between, drains = drains, tests_first = has_initial || drains,
    reduce = if (length(test) == 0L) "none" else if (endsWith(test, "Any")) "any" else "all",
    stops_at = if (length(test) == 1L) startsWith(test, "until")
  )
}

# A loop means `start; while (test) { step; body }`, where `body` is the user's code. The rest is
# defined here, and assigns only `loop_variables`. In it `.kernel` invokes the loop's kernel and
# gives its reduction, and `.popped()` is whether that kernel read the worklist.
loop_control <- function(loop) {
  if (is.null(loop$call)) {
    return(list(
      start = quote(.has_run <- FALSE),
      test = if (loop$once) quote(!.has_run) else quote(!.has_run || .item_count() > 0L),
      step = quote({
        .has_run <- TRUE
        .next_round()
      })
    ))
  }
  invocation <- quote(.kernel)
  if (!is.null(loop$stops_at)) invocation <- bquote(.goes_on <- .kernel != .(loop$stops_at))
  list(
    start = bquote({
      .left <- as.numeric(.max_rounds)
      .goes_on <- TRUE
      .needs_items <- .(loop$tests_first)
    }),
    test = quote(.goes_on && .left > 0 && !(.needs_items && .item_count() == 0L)),
    step = bquote({
      .(invocation)
      .needs_items <- .(loop$tests_first) || .popped()
      .left <- .left - 1
    })
  )
}

loop_variables <- c(".has_run", ".left", ".goes_on", ".needs_items")

# `given` has the value of `.max_rounds`.
run_loop <- function(loop, caller, context, given = list()) {
  if (!run_outlined(loop, caller, context, given)) interpret_loop(loop, caller, context, given)
}

# The loop as code for the compiler. Loops may nest, so each gets variables of its own.
outlined_loop <- function(loop, template, max_rounds = quote(.max_rounds)) {
  template$loops <- template$loops + 1L
  meanings <- lapply(paste0(loop_variables, template$loops), as.name)
  names(meanings) <- loop_variables
  meanings$.max_rounds <- max_rounds
  meanings$.kernel <- call(".invoke", host_code(loop$call, template), loop$reduce, loop$drains)
  control <- lapply(loop_control(loop), function(code) do.call(substitute, list(code, meanings)))
  body <- call("{", control$step, host_code(loop$body, template))
  call("{", control$start, call("while", control$test, body))
}

# R runs the loop, and launches each kernel by itself.
interpret_loop <- function(loop, caller, context, given) {
  last <- NULL
  state <- list2env(parent = baseenv(), c(given, list(
    .item_count = function() worklist_length(context$handle),
    .popped = function() last[[2L]],
    .next_round = function() NULL
  )))
  invoke_kernel <- function() {
    last <<- invoke_once(loop$call, caller, context, loop$reduce, loop$drains)
    last[[1L]]
  }
  makeActiveBinding(".kernel", invoke_kernel, state)
  control <- loop_control(loop)
  eval(control$start, state)
  goes_on <- function() {
    if (!eval(control$test, state)) return(FALSE)
    eval(control$step, state)
    TRUE
  }
  # The body runs in a `while` in the caller's frame, so that `break` and `next` work in it.
  eval(as.call(list(`while`, as.call(list(goes_on)), loop$body)), caller)
}
