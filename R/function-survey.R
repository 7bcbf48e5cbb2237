# What a function's code calls, judged before it runs. This only decides where regions are worth
# trying: the compiler resolves every name again, under guards.

loop_syntax <- c("for", "while", "repeat")

apply_functions <- c(
  "apply", "lapply", "sapply", "vapply", "mapply", "tapply", "replicate", "Map", "Reduce", "Filter",
  "Find", "Position", "Vectorize"
)

# These may read any variable of their caller's, and the second kind at any later time.
frame_readers <- c(
  "get", "get0", "mget", "exists", "ls", "objects", "eval", "evalq", "rm", "remove", "save",
  "dump", "substitute", "bquote", "browser", "source", "UseMethod", "NextMethod", "update", "step",
  "add1", "drop1", "model.frame", "model.matrix"
)
frame_keepers <- c(
  "environment", "sys.frame", "sys.frames", "as.environment", "pos.to.env", "new.env", "formula",
  "as.formula", "reformulate", "as.function"
)
caller_readers <- c("parent.frame", "eval.parent", "sys.frame", "sys.frames", "dynGet")

# The compiler knows these, but in a region they need the frame or constants, or gain nothing on
# R's LAPACK.
better_in_r <- function() {
  remember("better_in_r", c(
    "missing", "match.arg", "substitute", "get", "options", "nargs", "UseMethod", "NextMethod",
    "solve", "chol", "chol2inv", "det", "backsolve",
    builtin_names("needs_constants")
  ))
}

# The time that R takes for a call on short data, in units of one scalar addition.
call_weight <- function(name) {
  if (name %in% c("{", "(", "<-", "=", "if", "$", "return", "function", "list", "length")) return(0)
  if (grepl("^[[:alpha:]]", name)) 4 else 1
}

new_traits <- function(...) {
  traits <- list(
    is_unknown = FALSE, loops = FALSE, recurses = FALSE, calls_variable = FALSE, prints = FALSE,
    reads_frame = FALSE, reads_caller = FALSE, catches = FALSE, weight = 0, helpers = list(),
    updated_outside = NULL
  )
  replace(traits, ...names(), list(...))
}

combine_traits <- function(all, counts = 1) {
  any_has <- function(name) any(vapply(all, `[[`, NA, name))
  new_traits(
    is_unknown = any_has("is_unknown"), loops = any_has("loops"),
    calls_variable = any_has("calls_variable"), reads_frame = any_has("reads_frame"),
    reads_caller = any_has("reads_caller"), prints = any_has("prints"),
    catches = any_has("catches"),
    weight = sum(counts * vapply(all, `[[`, 0, "weight")),
    updated_outside = unique(unlist(lapply(all, `[[`, "updated_outside"))),
    helpers = unique(do.call(c, lapply(unname(all), `[[`, "helpers")))
  )
}

known_functions <- function() remember("known_functions", builtin_names("all"))

own_function_traits <- function(name) {
  new_traits(
    is_unknown = !name %in% known_functions() || name %in% better_in_r(),
    loops = name %in% c(loop_syntax, apply_functions),
    reads_frame = name %in% c(frame_readers, frame_keepers),
    reads_caller = name %in% caller_readers, prints = name %in% c(output_functions(), "warning"),
    catches = name %in% c("try", "tryCatch", "withCallingHandlers"), weight = call_weight(name)
  )
}

usage_of <- function(code) {
  code_usage(code, remember("appliers", lapply(c(apply_functions, "outer", "ave"), as.name)))
}

is_rewritable <- function(fun) {
  typeof(fun) == "closure" && !is_own_function(fun) &&
    (!is.object(fun) || inherits(fun, "deviceFunction"))
}

# One for each function's code. Its `scope` has the functions that the code defines.
survey_function <- function(fun, state) {
  key <- object_address(body(fun))
  if (!is.null(state$surveys[[key]])) return(state$surveys[[key]])
  survey <- new.env(parent = emptyenv())
  survey$state <- state
  survey$body <- body(fun)
  survey$callees <- new.env(parent = emptyenv())
  survey$formals <- as.character(names(formals(fun)))
  survey$defaults <- usage_of(as.call(c(quote(list), formals(fun))))
  survey$usage <- usage_of(body(fun))
  assigned <- survey$usage$assigned
  survey$locals <- union(survey$formals, assigned)
  outside <- c(survey$usage$assigned_outside, survey$defaults$assigned_outside)
  survey$assigned_by_closures <- intersect(survey$locals, outside)
  survey$scope <- new.env(parent = environment(fun))
  for (definition in survey$usage$definitions) {
    name <- as.character(definition[[2L]])
    if (sum(c(survey$formals, assigned) == name) == 1L) eval(definition, survey$scope)
  }
  state$surveys[[key]] <- survey
  survey
}

# The function that a call's head names, or NULL if it takes a run to tell.
find_callee <- function(head, survey) {
  if (is_call_to(head, c("::", ":::"))) return(qualified_function(head))
  if (!is.name(head) || as.character(head) %in% survey$formals) return(NULL)
  name <- as.character(head)
  fun <- settled_function(survey$scope, head)
  if (!is_outside_helper(fun, name, survey)) return(fun)
  if (name %in% survey$locals) return(NULL)
  note_assumed(survey$state, head, fun)
  fun
}

is_outside_helper <- function(fun, name, survey) {
  !is.null(fun) && !is_own_function(fun) && !exists(name, survey$scope, inherits = FALSE)
}

# To load a package other than R's own could have effects, and the code may never come to the call.
qualified_function <- function(head) {
  package <- as.character(head[[2L]])
  if (!isNamespaceLoaded(package) && package != "parallel") return(NULL)
  fun <- tryCatch(eval(head, baseenv()), error = function(e) NULL)
  if (is.function(fun)) fun
}

# A helper that the user may define again between calls.
note_assumed <- function(state, name, fun) {
  if (typeof(fun) != "closure" || !identical(settled_function(state$home, name), fun)) return()
  if (!isNamespace(environment(fun))) {
    state$assumed[[as.character(name)]] <- list(state$home, name, fun)
  }
}

head_name <- function(head) {
  if (is.call(head) && length(head) == 3L) head <- head[[3L]]
  if (is.name(head)) as.character(head) else ""
}

# Those of one call, without what the helper itself does.
direct_traits <- function(head, survey) {
  name <- head_name(head)
  if (is.name(head) && !is.null(survey$callees[[name]])) return(survey$callees[[name]])
  fun <- find_callee(head, survey)
  traits <- if (is.null(fun)) {
    new_traits(is_unknown = TRUE, calls_variable = TRUE)
  } else if (is_rewritable(fun) && !is_vast(fun, survey)) {
    new_traits(helpers = list(survey_function(fun, survey$state)), weight = 4)
  } else if (is_own_function(fun)) {
    own_function_traits(name)
  } else {
    new_traits(is_unknown = TRUE)
  }
  if (is.name(head)) survey$callees[[name]] <- traits
  traits
}

# Whether it is another package's, and calls too many helpers to be a piece of numerical code. To
# survey and rewrite all those of a package for graphics or data frames would only waste time.
is_vast <- function(fun, caller) {
  home <- topenv(environment(fun))
  if (!isNamespace(home) || identical(home, topenv(caller$scope))) return(FALSE)
  survey <- survey_function(fun, caller$state)
  if (is.null(survey$is_vast)) {
    survey$is_vast <- TRUE # Packages may call each other.
    survey$is_vast <- length(reached_from(survey, 40L)) > 40L
  }
  survey$is_vast
}

# The helpers that a function calls, and theirs in turn, until there are more than `limit`.
reached_from <- function(survey, limit = Inf) {
  reached <- own_traits(survey)$helpers
  k <- 0L
  while ((k <- k + 1L) <= length(reached) && length(reached) <= limit) {
    reached <- unique(c(reached, own_traits(reached[[k]])$helpers))
  }
  reached
}

usage_traits <- function(usage, survey) {
  names <- unique(usage$calls)
  traits <- combine_traits(
    lapply(c(lapply(names, as.name), usage$computed_calls), direct_traits, survey),
    c(tabulate(match(usage$calls, names), length(names)), rep(1, length(usage$computed_calls)))
  )
  replace(traits, "updated_outside", list(usage$updated_outside))
}

own_traits <- function(survey) {
  if (is.null(survey$own)) {
    survey$own <- usage_traits(survey$usage, survey)
    # As in `envir = parent.frame()`.
    if (any(survey$defaults$calls %in% caller_readers)) survey$own$reads_caller <- TRUE
    survey$own$helpers <- c(survey$own$helpers, unname(methods_of(survey)))
  }
  survey$own
}

is_among <- function(object, objects) any(vapply(objects, is_same_scope, NA, object))

# Those of a function with all that it calls, which are its `helpers`.
total_traits <- function(survey) {
  if (!is.null(survey$total)) return(survey$total)
  reached <- reached_from(survey)
  total <- combine_traits(lapply(unique(c(list(survey), reached)), own_traits))
  total$recurses <- is_among(survey, reached) || "Recall" %in% survey$usage$calls
  total$is_unknown <- total$is_unknown || total$recurses
  total$reads_frame <- total$reads_caller
  survey$total <- total
  total
}

# The variables that may be read at any time, once the code that keeps them has run.
captured_variables <- function(survey) {
  usage <- survey$usage
  keeps_frame <- any(usage$calls %in% c(frame_keepers, if (usage$makes_closures) frame_readers))
  if (keeps_frame) return(survey$locals)
  # A helper that makes closures may keep its arguments as promises.
  keeps_promises <- function(name) {
    helpers <- direct_traits(as.name(name), survey)$helpers
    length(helpers) > 0L && any(helpers[[1L]]$formals %in% helpers[[1L]]$usage$captured)
  }
  keepers <- Filter(keeps_promises, unique(usage$calls))
  kept <- function(code) {
    if (is_call_to(code, keepers)) return(all.vars(code))
    if (any(keepers %in% all.names(code))) unlist(lapply(Filter(is.call, as.list(code)), kept))
  }
  c(usage$captured, survey$defaults$reads, kept(survey$body))
}

reads_its_caller <- function(fun, state) {
  is_rewritable(fun) && total_traits(survey_function(fun, state))$reads_caller
}

# Those of some of a function's code, with the helpers that it calls.
code_traits <- function(usage, survey) {
  direct <- usage_traits(usage, survey)
  helpers <- lapply(direct$helpers, total_traits)
  traits <- combine_traits(c(list(direct), helpers))
  traits$recurses <- any(vapply(helpers, `[[`, NA, "recurses"))
  # `do.call()` makes this frame the caller of the function that it is given.
  for (name in if ("do.call" %in% usage$calls) usage$reads) {
    given <- direct_traits(as.name(name), survey)$helpers
    if (length(given) > 0L && total_traits(given[[1L]])$reads_caller) traits$reads_frame <- TRUE
  }
  traits
}

# The call of an unknown function that the compiler would meet whatever the data, or NULL. To find
# it here saves lowering the code, and testing at each call that it would be refused again.
certain_obstacle <- function(code, survey, depth = 0L) {
  if (!is.call(code) || length(code) > 1000L || depth > 20L) return(NULL)
  fun <- find_callee(code[[1L]], survey)
  name <- head_name(code[[1L]])
  if (is_rewritable(fun)) {
    helper <- survey_function(fun, survey$state)
    return(certain_obstacle(helper$body, helper, depth + 5L))
  }
  if (!is_called_by_own_name(fun, name)) return(NULL)
  if (!name %in% known_functions()) return(code)
  first_obstacle(Filter(is.call, surely_lowered(name, code)), survey, depth + 1L)
}

# A generic is left out, since the compiler may find a method that it can compile.
is_called_by_own_name <- function(fun, name) {
  !is.null(fun) && is_own_function(fun) && exists(name, topenv(environment(fun))) &&
    (name %in% known_functions() || !"UseMethod" %in% all.names(body(fun)))
}

first_obstacle <- function(parts, survey, depth) {
  for (part in parts) {
    found <- certain_obstacle(part, survey, depth)
    if (!is.null(found) || any(c("return", "next", "break") %in% all.names(part))) return(found)
  }
  NULL
}

# The parts of a call of this builtin that it surely evaluates.
surely_lowered <- function(name, code) {
  calls <- Filter(is.call, as.list(code)[-1L])
  is_function <- vapply(calls, is_call_to, NA, "function")
  if (name %in% c("lapply", "sapply", "vapply", "apply")) {
    return(c(calls[!is_function], lapply(calls[is_function], `[[`, 3L)))
  }
  if (name %in% c("<-", "=", "<<-")) return(as.list(code)[3L])
  if (name %in% c("if", "&&", "||", "switch", "$", "[", "[[")) return(as.list(code)[2L])
  strict <- c("{", "(", "return", "replicate", "c", "list", "+", "-", "*", "/", "sum", "mean", "t")
  if (name %in% c(loop_syntax, strict)) calls
}

is_call_to <- function(code, names) is.call(code) && head_name(code[[1L]]) %in% names
