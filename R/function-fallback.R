# What happens as R takes over from compiled code.

# R cannot read a gpuArray, unless the function is one that launches kernels on it.
fetch_arguments <- function(frame, state) {
  fun <- state$compiled$definition$fun
  if (any(all.names(body(fun)) %in% getNamespaceExports(topenv()))) return()
  fetched <- function(x) {
    if (inherits(x, "gpuArray")) return(x[])
    if (typeof(x) == "list") x[] <- lapply(x, fetched)
    x
  }
  for (name in setdiff(names(formals(fun)), "...")) {
    if (is_forced(frame, as.name(name)) && holds_gpu_array(frame[[name]])) {
      frame[[name]] <- fetched(frame[[name]])
    }
  }
}

note_fallback <- function(unit, reason) {
  if (!is.null(the$explanation)) return(explain_fallback(unit, reason))
  if (is.null(unit$kind)) return()
  place <- reason$place
  if (is.null(place$code)) place <- list(code = unit$code, srcref = unit$srcref)
  tell_fallback(unit, describe_obstacle(reason), place)
}

# The user hears once that R runs a loop.
tell_fallback <- function(unit, cause, place) {
  state <- unit$state
  if (state$has_told) return()
  state$has_told <- TRUE
  lines <- c(
    sprintf("R runs %s, since it was not compiled: %s", unit$kind, cause), describe_place(place),
    "`explain()` shows what is compiled and what is not."
  )
  notice <- simpleMessage(paste0(paste(lines, collapse = "\ni "), "\n"))
  class(notice) <- c("gpukernel_fallback", class(notice))
  if (!state$catches_messages) return(message(notice))
  # The function's own handlers would take it for one of its messages, so it waits for the end.
  is_entry <- function(k) identical(environment(sys.function(k))$.compiled, unit$compiled)
  for (k in utils::head(Filter(is_entry, seq_len(sys.nframe())), 1L)) {
    do.call(on.exit, list(as.call(list(message, notice)), TRUE), envir = sys.frame(k))
  }
}

# `both` has R's error, and the failure of compiled code that led R to run the function.
abort_annotated <- function(both) {
  error <- both[[1L]]
  failure <- both[[2L]]
  if (!inherits(error, "simpleError") && !inherits(error, "subscriptOutOfBoundsError")) return()
  if (called_name(failure$place$code) %in% c("stop", "stopifnot")) {
    stop(as_own(error, failure$place, runtime_classes))
  }
  abort(
    conditionMessage(error), "runtime", failure$hint, failure$place, call = conditionCall(error),
    subclass = setdiff(class(error), c("error", "condition")),
    context = c(describe_chain(failure$place$chain), describe_obstacle(failure))
  )
}
