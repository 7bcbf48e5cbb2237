# The conditions of whole functions. Those that plain R would give too have R's message, call and
# classes. `place` is as for `abort()`, and `arguments` is a list of those that the code gave.

# The functions that R's `lapply()` and its kin call have no call in the user's code.
inner_calls <- list(
  lapply = quote(FUN(X[[i]], ...)), sapply = quote(FUN(X[[i]], ...)),
  vapply = quote(FUN(X[[i]], ...)), replicate = quote(FUN(X[[i]], ...)),
  tapply = quote(FUN(X[[i]], ...)), ave = quote(FUN(X[[i]], ...)),
  Filter = quote(FUN(X[[i]], ...)), apply = quote(FUN(newX[, i], ...)),
  outer = quote(FUN(X, Y, ...)), Reduce = quote(f(init, x[[i]])),
  with = quote(eval(substitute(expr), data, enclos = parent.frame()))
)

called_name <- function(code) {
  head <- if (is.call(code)) code[[1L]]
  if (is.call(head) && identical(head[[1L]], quote(`::`))) head <- head[[3L]]
  if (is.name(head)) as.character(head) else ""
}

innermost_call <- function(call) {
  inner <- inner_calls[[called_name(call)]]
  if (is.null(inner)) call else inner
}

# The call of the function whose code is at this place.
enclosing_call <- function(place) {
  if (length(place$chain) > 0L) return(innermost_call(place$chain[[length(place$chain)]]))
  for (k in rev(seq_len(sys.nframe()))) {
    if (!identical(environment(sys.function(k)), topenv())) return(sys.call(k))
  }
  NULL
}

# R's own class stays first, since that is the one that is printed.
as_own <- function(condition, place, classes = NULL) {
  class(condition) <- append(class(condition), classes, 1L)
  located(condition, place)
}

join_message <- function(parts) paste(unlist(lapply(parts, as.character)), collapse = "")

# The condition of a `stop()` or a `warning()`. One that the code has made is left as it is.
simple_condition <- function(make, arguments, place, classes) {
  settings <- c("call.", "immediate.", "noBreaks.", "domain")
  parts <- if (is.null(names(arguments))) arguments else arguments[!names(arguments) %in% settings]
  if (length(parts) == 1L && inherits(parts[[1L]], "condition")) return(parts[[1L]])
  call <- if (!isFALSE(as.logical(arguments[["call."]]))) enclosing_call(place)
  as_own(make(join_message(parts), call), place, classes)
}

runtime_classes <- c("gpukernel_runtime_error", "gpukernel_error")

give_error <- function(arguments, place) {
  condition <- simple_condition(simpleError, arguments, place, runtime_classes)
  stop(condition)
}

give_warning <- function(arguments, place) {
  condition <- simple_condition(simpleWarning, arguments, place, "gpukernel_warning")
  if (isTRUE(as.logical(arguments[["immediate."]])) && getOption("warn") <= 0L) {
    old <- options(warn = 1L)
    on.exit(options(old))
  }
  warning(condition)
}

give_message <- function(..., .call, domain = NULL, appendLF = TRUE) {
  if (...length() == 1L && inherits(..1, "condition")) return(message(..1))
  condition <- list(message = join_message(list(..., if (appendLF) "\n")), call = .call)
  class(condition) <- c("simpleMessage", "message", "condition")
  message(condition)
}

# R words the message, on seeing the claim's code give a value like the one that it had.
give_failed_claim <- function(arguments, place) {
  value <- rep(FALSE, 1L + arguments[[2L]])
  head <- arguments[[1L]]
  while (is.call(head)) {
    value <- local({
      result <- value
      function(...) result
    })
    head <- head[[1L]]
  }
  scope <- if (is.name(head)) stats::setNames(list(value), as.character(head))
  claim <- as.call(c(stopifnot, arguments[1L]))
  failure <- tryCatch(eval(claim, scope, baseenv()), error = identity)
  give_error(list(conditionMessage(failure)), place)
}

# R gives a few warnings for the function around the code, and the rest for the code itself.
blames_enclosing_call <- function(message, code) {
  name <- called_name(code)
  grepl("coercion|'cumsum'", message) || name %in% c("log2", "log10") ||
    (name == "log" && length(code) > 2L)
}

builtin_warning <- function(phrases, place) {
  message <- compose_message(phrases)
  blames_function <- blames_enclosing_call(message, place$code)
  call <- if (blames_function) enclosing_call(place) else innermost_call(place$code)
  as_own(simpleWarning(message, call), place, "gpukernel_warning")
}

describe_chain <- function(chain) {
  if (length(chain) == 0L) return(NULL)
  calls <- sprintf("`%s`", vapply(rev(chain), quote_code, ""))
  sprintf("Called from %s.", paste(calls, collapse = ", from "))
}

abort_function <- function(phrases, hint, place) {
  call <- enclosing_call(place)
  context <- describe_chain(place$chain)
  abort(compose_message(phrases), "runtime", hint, place, call = call, context = context)
}

# The functions that compiled code has R call for their output. `warning()` is not among them.
output_functions <- function() {
  remember("output_functions", builtin_names("outputs"))
}
