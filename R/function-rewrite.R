# Rewrites a function that R must run, so that it enters its regions and calls rewritten helpers.
#
# Each region becomes `switch(<enter it>, <the code, for R>, <its value>)`, and the code for R holds
# smaller regions in turn. The result is compiled to byte code, and then each call that was changed
# is put back as the user wrote it. So the rewriting lives in the byte code alone, and
# `substitute()`, `match.call()`, formulas and error messages see none of it.

new_rewrites <- function(compiled) {
  list2env(list(compiled = compiled, has_told = FALSE), parent = emptyenv())
}

rewrite_outermost <- function(compiled, state) {
  fun <- compiled$definition$fun
  environment(fun) <- running_scope(environment(fun))
  fresh <- list(
    surveys = new.env(parent = emptyenv()), assumed = list(), regions = list(), kept = list(),
    catches_messages = FALSE
  )
  list2env(fresh, state)
  fun <- calling_itself_directly(fun, state)
  state$home <- environment(fun)
  rewritten <- rewrite_function(fun, state, is_outermost = TRUE)
  survey <- state$surveys[[object_address(body(fun))]]
  state$is_never_whole <- !is.null(survey) && !is.null(certain_obstacle(body(fun), survey))
  state$outermost <- if (is.null(rewritten)) byte_compiled(fun) else rewritten
}

# After `f <- gpuFunction(f)`, each call of itself would go through the entry point, which takes
# time and C stack. So its name is bound to the source, in a scope of its own.
calling_itself_directly <- function(fun, state) {
  home <- environment(fun)
  is_itself <- function(name) {
    found <- settled_function(home, as.name(name))
    is_gpu_function(found) && identical(compiled_of(found), state$compiled)
  }
  own_names <- Filter(is_itself, setdiff(all.names(body(fun), unique = TRUE), ""))
  if (length(own_names) == 0L) return(fun)
  environment(fun) <- new.env(parent = home)
  for (name in own_names) {
    state$assumed[[name]] <- list(home, as.name(name), settled_function(home, as.name(name)))
    assign(name, byte_compiled(fun), environment(fun))
  }
  fun
}

rewrite_helper <- function(fun, state) {
  rewritten <- if (is_rewritable(fun)) rewrite_function(fun, state, is_outermost = FALSE)
  state$kept <- c(state$kept, list(body(fun), formals(fun), rewritten))
  rewritten
}

# R's compiler runs out of stack on code that its interpreter can still run.
byte_compiled <- function(fun) {
  tryCatch(compiler::cmpfun(fun, list(suppressAll = TRUE)), error = function(e) fun)
}

# NULL if nothing would gain.
rewrite_function <- function(fun, state, is_outermost) {
  changes <- new.env(parent = emptyenv())
  # As for R's own compiler, code that is too deeply nested is left as it is.
  body <- tryCatch(
    rewrite_body(fun, new_context(fun, state, changes, is_outermost)),
    gpukernel_compile_error = function(e) NULL, stackOverflowError = function(e) NULL
  )
  if (is.null(body) || is.null(changes$calls)) return(NULL)
  rewritten <- byte_compiled(as.function(c(formals(fun), list(body)), environment(fun)))
  restore_rewritten(changes$calls, changes$originals)
  rewritten
}

# What the rewriting of some code must know of the code around it. The variables that are `pinned`
# may be read at any time.
new_context <- function(fun, state, changes, is_outermost) {
  survey <- survey_function(fun, state)
  calls <- survey$usage$calls
  captured <- c(survey$usage$captured, survey$defaults$reads)
  if (any(calls %in% frame_keepers)) captured <- survey$locals
  list(
    survey = survey, changes = changes, pinned = captured, captured = captured,
    has_handlers = any(calls %in% c("tryCatch", "try", "withCallingHandlers", "on.exit")),
    is_in_loop = FALSE, is_helper = !is_outermost, srcref = attr(fun, "srcref"), covered = "none",
    catches_warnings = FALSE, itself = if (is_outermost && "Recall" %in% calls) byte_compiled(fun)
  )
}

rewrite_body <- function(fun, context) {
  traits <- total_traits(context$survey)
  is_whole_region <- context$is_helper && (traits$loops || traits$recurses)
  if (context$is_helper && !gains(traits)) return(NULL)
  # The function as a whole has been tried by the time that R runs it.
  code <- body(fun)
  if (is_whole_region || !context$is_helper) context$covered <- "tried"
  inside <- rewrite(code, context, character(), TRUE)
  if (!is_whole_region || !is.null(certain_obstacle(code, context$survey))) return(inside)
  standing_for(code, entering(new_function_region(fun, facts_of(code, context), context), inside, TRUE), context)
}

# Whether a helper is worth rewriting.
gains <- function(traits) {
  traits$loops || traits$calls_variable || traits$recurses ||
    traits$weight >= min_weight[["often"]] || (traits$prints && !traits$is_unknown)
}

standing_for <- function(original, call, context) {
  if (is_same_scope(original, call)) return(call)
  context$changes$calls <- c(context$changes$calls, list(call))
  context$changes$originals <- c(context$changes$originals, list(original))
  call
}

entering <- function(region, code, returns = FALSE) {
  value <- routine_call("gpukernel_take_value")
  arms <- list(code, value, if (returns) call("return", value))
  as.call(c(quote(switch), routine_call("gpukernel_enter_region", region), arms))
}

facts_of <- function(code, context) {
  usage <- usage_of(code)
  facts <- code_traits(usage, context$survey)
  if (facts$reads_frame) usage$reads <- union(usage$reads, context$survey$locals)
  # R changes part of a vector in place, where a region would copy it all.
  is_repeated <- context$is_in_loop && length(usage$updated) > 0L
  facts$compiles <- !facts$is_unknown && !usage$jumps && !usage$makes_closures && !is_repeated
  c(facts, list(usage = usage))
}

is_worth_trying <- function(facts, context) {
  if (!facts$compiles || context$covered %in% c("all", "tried")) return(FALSE)
  if (facts$loops) return(context$covered == "none")
  facts$weight >= min_weight[[if (context$is_in_loop || context$is_helper) "often" else "once"]]
}

# The context for the parts of a region, which R runs if the region is not compiled.
inside_region <- function(context, facts) {
  replace(context, "covered", if (facts$loops) "loops" else "all")
}

own_callee <- function(code, context) {
  fun <- find_callee(code[[1L]], context$survey)
  if (!is.null(fun) && is_own_function(fun)) head_name(code[[1L]]) else ""
}

# `live` has the variables that may be read after the code.
rewrite <- function(code, context, live, needs_value) {
  if (!is.call(code)) return(code)
  name <- own_callee(code, context)
  if (name %in% c("function", "quote", "~", "substitute", "expression", "on.exit")) return(code)
  if (name == "{") return(rewrite_block(code, context, live, needs_value))
  facts <- facts_of(code, context)
  kind <- if (name %in% loop_syntax) "a loop" else if (name %in% apply_functions) "an apply call"
  is_region <- if (is.null(kind)) is_worth_trying(facts, context) else !facts$usage$jumps
  inner <- if (is_region) inside_region(context, facts) else context
  if (inner$covered == "tried") inner$covered <- if (facts$loops) "loops" else "none"
  inside <- standing_for(code, rewrite_call(code, name, facts, inner, live, needs_value), context)
  if (!is_region) return(inside)
  obstacle <- if (facts$is_unknown) certain_obstacle(code, context$survey)
  region <- if (is.null(obstacle)) {
    new_region(code, facts, context, live, needs_value && !name %in% loop_syntax, kind)
  } else {
    new_refused_region(code, context, kind, unsupported(obstacle), obstacle)
  }
  standing_for(code, entering(region, inside, facts$usage$returns), context)
}

with_parts <- function(code, parts) {
  is_same <- unlist(Map(is_same_scope, as.list(code), parts))
  if (all(is_same)) code else `attributes<-`(as.call(parts), attributes(code))
}

rewrite_call <- function(code, name, facts, context, live, needs_value) {
  if (name %in% loop_syntax) return(rewrite_loop(code, name, facts, context, live))
  if (name == "UseMethod") return(rewrite_dispatch(code, context))
  if (name == "if") return(rewrite_if(code, facts, context, live, needs_value))
  parts <- as.list(code)
  # `Recall()` would find the entry point.
  if (name == "Recall" && !is.null(context$itself)) parts[[1L]] <- context$itself
  is_assignment <- name %in% c("<-", "=", "<<-")
  caught <- if (name %in% c("tryCatch", "withCallingHandlers")) names(parts)
  if (any(caught %in% c("message", "condition"))) context$survey$state$catches_messages <- TRUE
  if (any(!caught %in% c("", "expr", "error", "finally", "interrupt"))) context$catches_warnings <- TRUE
  # The arguments may be evaluated in any order, and a handler may cut one short.
  reads <- lapply(parts, function(part) if (is.call(part)) facts_of(part, context)$usage$reads)
  is_name <- vapply(parts, is.name, NA)
  reads[is_name] <- as.character(parts[is_name])
  if (is_assignment && is_name[[2L]]) reads[2L] <- list(NULL)
  for (k in setdiff(which(vapply(parts, is.call, NA)), c(1L, if (is_assignment) 2L))) {
    inner <- context
    inner$pinned <- unique(c(context$pinned, live, unlist(reads[-k])))
    parts[[k]] <- rewrite(parts[[k]], inner, live, TRUE)
  }
  if (nzchar(name) && own_function_traits(name)$prints) {
    unless_repeated(standing_for(code, with_parts(code, parts), context), context)
  } else if (nzchar(name)) {
    with_recursion(code, with_parts(code, pass_rewritten(parts, code, name, context)), name, context)
  } else {
    call_rewritten(parts, code, context)
  }
}

# Compiled code may have made this call already, before it left the rest to R.
unless_repeated <- function(code, context) {
  reference <- context$survey$state$reference
  again <- as.call(c(call("$", topenv(), quote(output_again)), reference, as.list(code)))
  call("if", routine_call("gpukernel_skips_output", reference, FALSE), again, code)
}

# The arguments may draw, assign, or make output of their own, which came first.
output_again <- function(.reference, .output, ...) {
  values <- list(...)
  if (!eval(routine_call("gpukernel_skips_output", .reference, TRUE))) {
    return(do.call(.output, values, quote = TRUE, envir = parent.frame()))
  }
  invisible(if (identical(.output, print)) values[[1L]])
}

rewrite_if <- function(code, facts, context, live, needs_value) {
  parts <- as.list(code)
  parts[2L] <- list(rewrite(code[[2L]], context, union(live, facts$usage$assigned), TRUE))
  parts[-(1:2)] <- lapply(parts[-(1:2)], rewrite, context, live, needs_value)
  with_parts(code, parts)
}

rewrite_loop <- function(code, name, facts, context, live) {
  parts <- as.list(code)
  last <- length(parts)
  live <- union(live, facts$usage$reads)
  context$covered <- "none"
  inner <- replace(context, "is_in_loop", TRUE)
  if (usage_of(code[[last]])$jumps) inner$pinned <- union(inner$pinned, live)
  if (name != "repeat") {
    around <- if (name == "for") context else inner
    parts[last - 1L] <- list(rewrite(code[[last - 1L]], around, context$survey$locals, TRUE))
  }
  parts[last] <- list(rewrite(code[[last]], inner, live, FALSE))
  with_parts(code, parts)
}

# Consecutive statements that may compile are tried together, so that they can be fused.
rewrite_block <- function(code, context, live, needs_value) {
  statements <- as.list(code)[-1L]
  count <- length(statements)
  if (count == 0L) return(code)
  facts <- lapply(statements, facts_of, context)
  lives <- rep(list(live), count)
  for (k in rev(seq_len(count)[-1L])) {
    lives[[k - 1L]] <- union(facts[[k]]$usage$reads, setdiff(lives[[k]], facts[[k]]$usage$sets))
  }
  srcrefs <- attr(code, "srcref")
  at <- function(k, context) {
    if (length(srcrefs) > k) context$srcref <- srcrefs[[k + 1L]]
    context
  }
  one <- function(k, context) {
    rewrite(statements[[k]], at(k, context), lives[[k]], needs_value && k == count)
  }
  runs <- function(range, context) {
    joins <- vapply(facts[range], function(own) {
      own$compiles && (!own$loops || context$covered != "loops")
    }, NA)
    groups <- split(range, cumsum(!joins | !c(FALSE, joins[-length(joins)])))
    do.call(c, unname(lapply(groups, run, context)))
  }
  run <- function(range, context) {
    is_all_tried <- context$covered == "tried" && length(range) == count
    if (context$covered == "tried" && !is_all_tried) context$covered <- "none"
    if (length(range) == 1L) return(list(one(range, context)))
    block <- structure(as.call(c(quote(`{`), statements[range])), srcref = srcrefs[c(range[1L], range) + 1L])
    whole <- facts_of(block, context)
    if (is_all_tried) return(runs(range, replace(context, "covered", if (whole$loops) "loops" else "none")))
    if (!is_worth_trying(whole, context)) return(lapply(range, one, context))
    last <- range[length(range)]
    region <- new_region(block, whole, at(range[1L], context), lives[[last]], needs_value && last == count)
    inner <- inside_region(context, whole)
    inside <- if (whole$loops) runs(range, inner) else lapply(range, one, inner)
    list(entering(region, as.call(c(quote(`{`), inside)), whole$usage$returns))
  }
  parts <- c(code[[1L]], runs(seq_len(count), context))
  block <- if (length(parts) == length(code)) with_parts(code, parts) else as.call(parts)
  standing_for(code, block, context)
}

finding <- function(routine, code, context, ...) {
  if (is.name(code)) code <- call("quote", code)
  routine_call(routine, context$survey$state$reference, code, ...)
}

# A call of a helper, or of a function that it takes a run to find.
call_rewritten <- function(parts, code, context) {
  head <- code[[1L]]
  callee <- direct_traits(head, context$survey)
  traits <- if (length(callee$helpers) > 0L) total_traits(callee$helpers[[1L]]) else callee
  recurses <- length(callee$helpers) > 0L && is_among(context$survey, c(callee$helpers, traits$helpers))
  traits$recurses <- isTRUE(traits$recurses)
  # A recursion's calls are too many and too short to be worth anything but their loops.
  if (if (recurses) traits$loops else gains(traits)) {
    parts[[1L]] <- finding("gpukernel_find_callee", head, context)
  }
  with_recursion(code, with_parts(code, parts), if (recurses) "Recall" else "", context)
}

with_recursion <- function(code, call, name, context) {
  if (name != "Recall") return(call)
  region <- new_refused_region(code, context, "a recursion", "Recursion is not supported.", code)
  entering(region, standing_for(code, call, context))
}

# The names that R's own functions give to the functions that they call.
function_formals <- c("FUN", "f", "fn", "gr", "func", "what", "objective", "gradient", "hessian")

# The position in a call of the arguments that have these formals.
positions_of <- function(formals, code, fun) {
  numbered <- code
  numbered[-1L] <- as.list(seq_along(code))[-1L]
  numbered <- numbered[!vapply(as.list(code), identical, NA, quote(...))]
  matched <- tryCatch(as.list(match.call(fun, numbered)), error = function(e) list())
  unlist(matched[intersect(names(matched), formals)])
}

# R's own functions are not rewritten, so they are given functions that have been.
pass_rewritten <- function(parts, code, name, context) {
  fun <- find_callee(code[[1L]], context$survey)
  if (typeof(fun) != "closure" || length(code) < 2L) return(parts)
  if (name %in% c("replicate", "local", "with")) return(enclose_expression(parts, code, name, fun, context))
  # A generic's methods may have such a formal.
  is_generic <- "UseMethod" %in% all.names(body(fun))
  if (!is_generic && !any(c(names(formals(fun)), names(code)) %in% function_formals)) return(parts)
  is_function <- vapply(as.list(code), function(given) {
    is_generic && (is_call_to(given, "function") || (is.name(given) && is_helper_with_loops(given, context)))
  }, NA)
  known <- positions_of(function_formals, code, fun)
  for (k in union(known, setdiff(which(is_function), 1L))) {
    given <- code[[k]]
    if (is.name(given) && nzchar(as.character(given)) && may_gain(given, context)) {
      parts[[k]] <- finding("gpukernel_find_passed", given, context, k %in% known)
    } else if (is.call(given)) {
      passed <- routine_call("gpukernel_find_callee", context$survey$state$reference, parts[[k]])
      if (!identical(given[[1L]], quote(quote))) parts[[k]] <- standing_for(given, passed, context)
    }
  }
  parts
}

is_helper_with_loops <- function(name, context) {
  helpers <- if (nzchar(as.character(name))) direct_traits(name, context$survey)$helpers
  length(helpers) > 0L && total_traits(helpers[[1L]])$loops
}

may_gain <- function(name, context) {
  callee <- direct_traits(name, context$survey)
  callee$calls_variable || length(callee$helpers) > 0L
}

# These evaluate the text of an expression in a frame of its own, so it is made a function's body.
enclose_expression <- function(parts, code, name, fun, context) {
  k <- positions_of("expr", code, fun)
  if (length(k) == 0L || !is.call(code[[k]])) return(parts)
  facts <- facts_of(code[[k]], context)
  # `with()` of an environment, and `local()` that is given one, assign there.
  may_assign <- switch(name, replicate = TRUE, local = length(code) == 2L, with = is.call(code[[2L]]))
  if (!gains(facts) || facts$reads_frame || (length(facts$usage$assigned) > 0L && !may_assign)) {
    return(parts)
  }
  closure <- call("function", NULL, code[[k]])
  parts[[k]] <- as.call(list(finding("gpukernel_find_callee", closure, context)))
  parts
}
