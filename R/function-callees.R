# The calls in rewritten code by which other functions come to be rewritten too. The `parts` of a
# call have its arguments as they have been rewritten, and `code` is the call as it was written.

# The code for the rewritten form of a value, or with a `routine` of what that finds for a name.
finding <- function(code, context, routine = NULL) {
  reference <- context$survey$state$reference
  if (is.null(routine)) return(routine_call("gpukernel_rewrite_value", reference, code))
  routine_call(routine, reference, call("quote", code))
}

# A call of a helper, or of a function that it takes a run to find.
call_rewritten <- function(parts, code, context) {
  callee <- direct_traits(code[[1L]], context$survey)
  is_helper <- length(callee$helpers) > 0L
  traits <- if (is_helper) total_traits(callee$helpers[[1L]]) else callee
  recurses <- is_helper && is_among(context$survey, c(callee$helpers, traits$helpers))
  # A recursion's calls are too many and too short to be worth anything but their loops.
  if (if (recurses) traits$loops else gains(traits)) {
    parts[[1L]] <- finding(code[[1L]], context, if (is.name(code[[1L]])) "gpukernel_find_callee")
  }
  if (recurses) recursing(parts, code, context) else with_parts(code, parts)
}

# `Recall()` in the outermost function would find its entry point.
recall <- function(parts, code, context) {
  if (!is.null(context$itself)) parts[[1L]] <- context$itself
  recursing(parts, code, context)
}

recursing <- function(parts, code, context) {
  region <- new_refused_region(code, context, "a recursion", "Recursion is not supported.", code)
  entering(region, standing_for(code, with_parts(code, parts), context))
}

# The names that R's own functions give to the functions that they call.
function_formals <- c("FUN", "f", "fn", "gr", "func", "what", "objective", "gradient", "hessian")

# The positions in a call of the arguments that have these formals.
positions_of <- function(formals, code, fun) {
  if (!any(c(names(formals(fun)), names(code)) %in% formals)) return(NULL)
  numbered <- code
  numbered[-1L] <- as.list(seq_along(code))[-1L]
  numbered <- numbered[!vapply(as.list(code), identical, NA, quote(...))]
  matched <- tryCatch(as.list(match.call(fun, numbered)), error = function(e) list())
  unlist(matched[intersect(names(matched), formals)])
}

# R's own functions are not rewritten, so they are given functions that have been. Gives the parts.
pass_rewritten <- function(parts, code, name, context) {
  fun <- find_callee(code[[1L]], context$survey)
  if (typeof(fun) != "closure" || length(code) < 2L) return(parts)
  if (name %in% c("replicate", "local", "with")) {
    return(enclose_expression(parts, code, name, fun, context))
  }
  known <- positions_of(function_formals, code, fun)
  # A generic's methods may have such a formal.
  likely <- if ("UseMethod" %in% all.names(body(fun))) {
    1L + which(vapply(as.list(code)[-1L], is_function_with_loops, NA, context))
  }
  for (k in union(known, likely)) {
    is_matched <- k %in% known && "match.fun" %in% all.names(body(fun))
    parts[k] <- passed(parts[k], as.list(code)[k], is_matched, context)
  }
  parts
}

# Each argument is in a list, since it may be empty.
passed <- function(part, given, is_matched, context) {
  if (is.call(given[[1L]])) {
    return(list(standing_for(given[[1L]], finding(part[[1L]], context), context)))
  }
  if (!is.name(given[[1L]]) || !nzchar(as.character(given[[1L]]))) return(part)
  callee <- direct_traits(given[[1L]], context$survey)
  if (!callee$calls_variable && length(callee$helpers) == 0L) return(part)
  list(finding(given[[1L]], context, if (is_matched) "gpukernel_find_passed"))
}

is_function_with_loops <- function(code, context) {
  if (is_call_to(code, "function")) return(facts_of(code, context)$loops)
  is_named <- is.name(code) && nzchar(as.character(code))
  helpers <- if (is_named) direct_traits(code, context$survey)$helpers
  length(helpers) > 0L && total_traits(helpers[[1L]])$loops
}

# These evaluate the text of an expression in a frame of its own, so it is made a function's body.
enclose_expression <- function(parts, code, name, fun, context) {
  k <- positions_of("expr", code, fun)
  if (length(k) == 0L || !is.call(code[[k]])) return(parts)
  facts <- facts_of(code[[k]], context)
  if (!gains(facts) || facts$reads_frame || !is_like_a_body(facts$usage, code, name)) return(parts)
  closure <- call("function", NULL, code[[k]])
  parts[[k]] <- as.call(list(finding(closure, context)))
  parts
}

# Whether the expression means the same in a function of no arguments.
is_like_a_body <- function(usage, code, name) {
  if (name == "replicate") return(!"..." %in% usage$reads)
  if (name == "local" && length(code) == 2L) return(TRUE)
  # Otherwise it may be evaluated in an environment that outlives the call.
  is_list <- name == "with" && is_call_to(code[[2L]], c("list", "as.list", "data.frame"))
  length(usage$assigned_outside) == 0L && (is_list || length(usage$assigned) == 0L)
}
