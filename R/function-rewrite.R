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
  environment(fun) <- running_scope_of(fun)
  fresh <- list(
    surveys = new.env(parent = emptyenv()), assumed = list(), regions = list(), kept = list(),
    catches_messages = FALSE
  )
  list2env(fresh, state)
  fun <- calling_itself_directly(fun, state)
  state$home <- environment(fun)
  rewritten <- rewrite_function(fun, state, is_outermost = TRUE)
  survey <- state$surveys[[object_address(body(fun))]]
  state$is_never_whole <- !is.null(survey) &&
    !is.null(tryCatch(certain_obstacle(body(fun), survey), error = function(e) NULL))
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
  # R may well run code that is too deeply nested, or too odd, to be rewritten.
  body <- tryCatch(
    rewrite_body(fun, new_context(fun, state, changes, is_outermost)), error = identity
  )
  if (inherits(body, "error")) {
    if (any(all.names(body(fun)) %in% c(loop_syntax, apply_functions))) {
      unit <- list(kind = "a function", state = state, compiled = state$compiled)
      tell_fallback(unit, sub("\n.*", "", conditionMessage(body)), NULL)
    }
    return(NULL)
  }
  if (is.null(body) || is.null(changes$calls)) return(NULL)
  rewritten <- byte_compiled(as.function(c(formals(fun), list(body)), environment(fun)))
  restore_rewritten(changes$calls, changes$originals)
  rewritten
}

# What the rewriting of some code must know of the code around it. The variables that are `pinned`
# may be read at any time. `covered` says what a region around it has tried already: "none", "all",
# its "loops" together, or for a function's body that it has been "tried" whole.
new_context <- function(fun, state, changes, is_outermost) {
  survey <- survey_function(fun, state)
  calls <- survey$usage$calls
  captured <- captured_variables(survey)
  list(
    survey = survey, changes = changes, pinned = captured, captured = captured,
    has_handlers = "on.exit" %in% all.names(survey$body),
    is_in_loop = FALSE, is_helper = !is_outermost, srcref = attr(fun, "srcref"), covered = "none",
    catches_warnings = FALSE, itself = if (is_outermost && "Recall" %in% calls) byte_compiled(fun)
  )
}

rewrite_body <- function(fun, context) {
  require_syntax(context$survey)
  traits <- total_traits(context$survey)
  is_whole_region <- context$is_helper && (traits$loops || traits$recurses)
  if (context$is_helper && !gains(traits)) return(NULL)
  # The function as a whole has been tried by the time that R runs it.
  code <- body(fun)
  if (is_whole_region || !context$is_helper) context$covered <- "tried"
  inside <- rewrite(code, context, character(), TRUE)
  if (!is_whole_region || !is.null(certain_obstacle(code, context$survey))) return(inside)
  region <- new_function_region(fun, facts_of(code, context), context)
  standing_for(code, entering(region, inside, returns = TRUE), context)
}

# Rewritten code calls these by name.
require_syntax <- function(survey) {
  for (name in c("switch", "if", "return", "quote", "$", "{")) {
    fun <- find_callee(as.name(name), survey)
    if (is.null(fun) && name == "switch" || !is.null(fun) && !is_own_function(fun)) {
      stop(sprintf("`%s` may not be R's own function here.", name))
    }
  }
}

# Whether a helper is worth rewriting.
gains <- function(traits) {
  traits$loops || traits$calls_variable || traits$recurses ||
    traits$weight >= min_weight[["often"]] || traits$prints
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
  # As in `do.call("get", ...)`.
  names_reader <- any(setdiff(usage$reads, context$survey$locals) %in% frame_readers)
  if (facts$reads_frame || names_reader) usage$reads <- union(usage$reads, context$survey$locals)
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

# The same for the body of a function that has been tried whole. A part of it may yet gain.
once_tried <- function(context, facts) {
  if (context$covered == "tried") context$covered <- if (facts$loops) "loops" else "none"
  context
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
  region <- region_for(code, name, facts, context, live, needs_value)
  inner <- if (is.null(region)) once_tried(context, facts) else inside_region(context, facts)
  inside <- standing_for(code, rewrite_call(code, name, facts, inner, live, needs_value), context)
  if (is.null(region)) return(inside)
  standing_for(code, entering(region, inside, facts$usage$returns), context)
}

# NULL if the call is not to be one. A loop always is, so that the user can hear if R runs it.
region_for <- function(code, name, facts, context, live, needs_value) {
  kind <- if (name %in% loop_syntax) "a loop" else if (name %in% apply_functions) "an apply call"
  if (!(if (is.null(kind)) is_worth_trying(facts, context) else !facts$usage$jumps)) return(NULL)
  culprit <- if (facts$is_unknown) certain_obstacle(code, context$survey)
  if (!is.null(culprit)) {
    return(new_refused_region(code, context, kind, unsupported(culprit), culprit))
  }
  new_region(code, facts, context, live, needs_value && !name %in% loop_syntax, kind)
}

with_parts <- function(code, parts) {
  is_same <- unlist(Map(is_same_scope, as.list(code), parts))
  if (all(is_same)) code else `attributes<-`(as.call(parts), attributes(code))
}

rewrite_call <- function(code, name, facts, context, live, needs_value) {
  if (name %in% loop_syntax) return(rewrite_loop(code, name, facts, context, live))
  if (name == "UseMethod") return(rewrite_dispatch(code, context))
  if (name == "if") return(rewrite_if(code, facts, context, live, needs_value))
  context <- with_handlers(context, code, name)
  parts <- rewrite_arguments(code, name %in% c("<-", "=", "<<-"), context, live)
  if (!nzchar(name)) return(call_rewritten(parts, code, context))
  if (name == "Recall") return(recall(parts, code, context))
  call <- with_parts(code, pass_rewritten(parts, code, name, context))
  if (!own_function_traits(name)$prints) return(call)
  unless_repeated(standing_for(code, call, context), code, name, context)
}

# The context for the arguments of a call, which may catch what they signal.
with_handlers <- function(context, code, name) {
  callee <- direct_traits(code[[1L]], context$survey)
  helpers <- lapply(callee$helpers, total_traits)
  if (!callee$calls_variable && !combine_traits(c(list(callee), helpers))$catches) return(context)
  context$has_handlers <- TRUE
  classes <- if (nzchar(name)) names(code) else "warning"
  if (any(classes %in% c("message", "condition"))) context$survey$state$catches_messages <- TRUE
  if (!all(classes %in% c("", "expr", "error", "finally", "interrupt", "silent"))) {
    context$catches_warnings <- TRUE
  }
  context
}

# Gives the parts of the call. The arguments may be evaluated in any order, and a handler may cut
# one short, so each must leave what the others read.
rewrite_arguments <- function(code, is_assignment, context, live) {
  parts <- as.list(code)
  reads <- lapply(parts, function(part) if (is.call(part)) facts_of(part, context)$usage$reads)
  is_name <- vapply(parts, is.name, NA)
  reads[is_name] <- as.character(parts[is_name])
  if (is_assignment && is_name[[2L]]) reads[2L] <- list(NULL)
  for (k in setdiff(which(vapply(parts, is.call, NA)), c(1L, if (is_assignment) 2L))) {
    inner <- replace(context, "pinned", list(unique(c(context$pinned, live, unlist(reads[-k])))))
    parts[[k]] <- rewrite(parts[[k]], inner, live, TRUE)
  }
  parts
}

# Compiled code may have made this call already, before it left the rest to R. Its arguments are
# still evaluated, since they may draw or assign.
unless_repeated <- function(call, code, name, context) {
  reference <- context$survey$state$reference
  test <- routine_call("gpukernel_skips_output", reference, call("quote", code))
  silent <- as.call(c(without_output, name %in% c("print", "warning"), as.list(call)[-1L]))
  call("if", test, silent, call)
}

without_output <- function(.gives_first, ...) {
  values <- list(...)
  invisible(if (.gives_first) values[[1L]])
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
  block <- list(
    statements = statements, facts = facts, lives = lives, srcrefs = attr(code, "srcref"),
    needs_value = needs_value & seq_len(count) == count
  )
  parts <- c(code[[1L]], rewrite_runs(seq_len(count), block, context))
  made <- if (length(parts) == length(code)) with_parts(code, parts) else as.call(parts)
  standing_for(code, made, context)
}

# These give a list of statements, for those of the `block` that are in `range`.

rewrite_runs <- function(range, block, context) {
  joins <- vapply(block$facts[range], function(own) {
    own$compiles && (!own$loops || context$covered != "loops")
  }, NA)
  runs <- unname(split(range, cumsum(!joins | !c(FALSE, joins[-length(joins)]))))
  if (context$covered == "tried" && length(runs) > 1L) context$covered <- "none"
  do.call(c, lapply(runs, rewrite_run, block, context))
}

rewrite_each <- function(range, block, context) {
  lapply(range, function(k) {
    there <- at_statement(k, block, context)
    rewrite(block$statements[[k]], there, block$lives[[k]], block$needs_value[k])
  })
}

rewrite_run <- function(range, block, context) {
  if (length(range) == 1L) return(rewrite_each(range, block, context))
  code <- as.call(c(quote(`{`), block$statements[range]))
  attr(code, "srcref") <- block$srcrefs[c(range[1L], range) + 1L]
  facts <- facts_of(code, context)
  if (context$covered == "tried") return(rewrite_runs(range, block, once_tried(context, facts)))
  if (!is_worth_trying(facts, context)) return(rewrite_each(range, block, context))
  last <- range[length(range)]
  region <- new_region(
    code, facts, at_statement(range[1L], block, context), block$lives[[last]],
    block$needs_value[last]
  )
  rewrite_parts <- if (facts$loops) rewrite_runs else rewrite_each
  inside <- rewrite_parts(range, block, inside_region(context, facts))
  list(entering(region, as.call(c(quote(`{`), inside)), facts$usage$returns))
}

at_statement <- function(k, block, context) {
  if (length(block$srcrefs) > k) context$srcref <- block$srcrefs[[k + 1L]]
  context
}
