# Regions: the parts of a function that R runs which are compiled. Each is lowered as a whole
# function of the frame's variables, and src/driver/regions enters it.

# Compiled code repays entering it, and in time compiling it, from about this many operations on
# elements. Code that R may run very often needs a weight that hides the cost of that test.
min_work <- 5e4
min_weight <- c(once = 2, often = 12)
entry_weight <- 100

# `context` says where the statements stand, and `live` which variables may be read after them.
# `kind` is for the message if R has to run them, and is NULL unless they are a loop themselves.
new_region <- function(code, facts, context, live, needs_value, kind = NULL) {
  usage <- facts$usage
  # A variable that the region reads is its own, so it must give back what a closure assigns to it.
  assigned <- union(usage$assigned, intersect(usage$reads, context$survey$assigned_by_closures))
  outputs <- intersect(assigned, c(live, context$pinned))
  inputs <- c(usage$reads, setdiff(outputs, usage$sets), intersect(assigned, context$captured))
  variables <- sort(intersect(context$survey$locals, inputs), method = "radix")
  formals <- stats::setNames(rep(as.list(formals(identity)), length(variables)), variables)
  description <- list(
    is_in_frame = TRUE, needs_value = needs_value, assigned = assigned, outputs = sort(outputs),
    escaping = sort(intersect(assigned, context$pinned)), has_handlers = context$has_handlers,
    catches_warnings = context$catches_warnings,
    catches_messages = context$survey$state$catches_messages
  )
  region_object(
    context, code, as.function(c(formals, list(code)), baseenv()), description,
    c(entry_test(code, facts, context), list(kind = kind, weight = facts$weight, updated = c(if (context$is_in_loop) usage$updated, facts$updated_outside), callbacks = if (!all(assigned %in% outputs)) intersect(context$survey$formals, context$survey$usage$calls)))
  )
}

# A helper as a whole, with its own arguments and defaults.
new_function_region <- function(fun, facts, context) {
  environment(fun) <- baseenv()
  fields <- c(entry_test(body(fun), facts, context), list(is_function = TRUE, updated = facts$updated_outside))
  region_object(context, body(fun), fun, list(is_in_frame = FALSE), fields)
}

# One that only tells the user why R runs the code. `culprit` is the call that is to blame.
new_refused_region <- function(code, context, kind, obstacle, culprit) {
  region_object(context, code, NULL, NULL, list(kind = kind, obstacle = obstacle, culprit = culprit))
}

# The fields that say for which data the region repays entering it. A loop always does, unless it is
# a single short one that R comes to again and again.
entry_test <- function(code, facts, context) {
  usage <- facts$usage
  runs_once <- !context$is_in_loop && !context$is_helper
  loops <- usage$calls[usage$calls %in% c(loop_syntax, apply_functions)]
  is_simple <- identical(loops, "for") && !runs_once && !facts$is_unknown &&
    length(facts$helpers) == 0L
  if (facts$loops && !is_simple) return(list(min_length = 0))
  min_length <- (if (facts$loops) entry_weight else min_work) / max(facts$weight, 1)
  sizes <- find_sizes(code)
  if (any(sizes$constants >= min_length)) return(list(min_length = 0))
  # A count that the code works out could come from any of its variables.
  if (any(sizes$counts %in% usage$assigned)) sizes$counts <- sizes$operands <- usage$reads
  variables <- intersect(usage$reads, all.vars(code))
  list(
    min_length = min_length, operands = intersect(sizes$operands, variables),
    counts = intersect(sizes$counts, variables), runs_once = runs_once, has_loop = facts$loops,
    forces_operands = !facts$loops && uses_operands_in_order(usage, facts)
  )
}

# Gives the weak reference by which byte code finds the region.
region_object <- function(context, code, fun, description, own) {
  state <- context$survey$state
  definition <- state$compiled$definition
  definition[c("fun", "region")] <- list(fun, description)
  fields <- list(
    definition = definition, cache = raw(), device = state$compiled$device, state = state,
    compiled = state$compiled, code = code, srcref = context$srcref, survey = context$survey,
    is_function = FALSE, kind = NULL, obstacle = NULL, min_length = 0, operands = NULL,
    counts = NULL, updated = NULL, runs_once = FALSE, forces_operands = FALSE, has_loop = FALSE,
    culprit = NULL, callbacks = NULL
  )
  region <- list2env(replace(fields, names(own), own), parent = emptyenv())
  state$regions <- c(state$regions, region)
  region_reference(region)
}

# Whether the code surely evaluates all its operands, and does nothing that they should follow.
uses_operands_in_order <- function(usage, facts) {
  lazy <- c("if", "&&", "||", "switch", "ifelse", "function", "return", "stop", "stopifnot")
  length(facts$helpers) == 0L && !facts$prints && !any(usage$calls %in% lazy) &&
    !any(vapply(unique(usage$calls), is_generator, NA))
}

is_generator <- function(name) {
  fun <- if (startsWith(name, "r")) get0(name, asNamespace("stats"), "function", inherits = FALSE)
  startsWith(name, "sample") || (is.function(fun) && identical(names(formals(fun))[1L], "n"))
}

size_makers <- c(
  ":", "seq", "seq_len", "numeric", "integer", "logical", "rep", "rep_len", "matrix", "sample",
  "sample.int"
)

# What decides the amount of work in the code: the `operands` that it uses whole, and
# the `counts` and `constants` that give the lengths of new vectors.
find_sizes <- function(code) {
  sizes <- list(operands = character(), counts = character(), constants = numeric())
  walk <- function(code, is_count) {
    if (is.name(code)) {
      sizes$operands <<- c(sizes$operands, as.character(code))
      if (is_count) sizes$counts <<- c(sizes$counts, as.character(code))
    } else if (is.numeric(code) && is_count) {
      sizes$constants <<- c(sizes$constants, code[!is.na(code)])
    } else if (is.call(code)) {
      name <- head_name(code[[1L]])
      parts <- whole_operands(name, as.list(code)[-1L], is_count)
      keeps_count <- is_count && name %in% c("(", "+", "-", "*")
      counts <- keeps_count | name %in% size_makers | (is_generator(name) & seq_along(parts) == 1L)
      Map(walk, parts, counts)
    }
  }
  walk(code, FALSE)
  sizes
}

whole_operands <- function(name, parts, is_count) {
  is_empty <- vapply(parts, function(part) is.name(part) && !nzchar(as.character(part)), NA)
  is_negated <- vapply(parts, function(part) is.call(part) && length(part) == 2L, NA)
  if (name == "function" || (!is_count && name %in% c("length", "nrow", "ncol", "dim"))) return(list())
  if (name == "$") return(parts[1L])
  is_element <- name %in% c("[", "[[") && !any(is_empty) && !any(is_negated[-1L])
  parts[!is_empty & !(seq_along(parts) == 1L & (is_element || name %in% c("<-", "=")))]
}

# Whether R would take longer over a loop than compiled code does to copy so many elements.
repays_copying <- function(region, frame, elements) {
  loop <- region$code
  # Other code gives way to the regions of its own loops.
  if (!is_call_to(loop, "for") || region$is_function) return(!is.null(region$kind))
  if (sum(all.names(loop) %in% c(loop_syntax, apply_functions)) > 1L) return(TRUE)
  counting <- c(":", "(", "+", "-", "*", "seq_len", "seq_along", "length", "nrow", "ncol")
  if (!all(usage_of(loop[[3L]])$calls %in% counting)) return(TRUE)
  # The loop would begin by evaluating this too.
  iterations <- length(eval(loop[[3L]], frame))
  elements_copied_in_an_addition <- 20
  iterations * region$weight * elements_copied_in_an_addition > elements
}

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

# The user hears once that R runs a loop.
note_fallback <- function(unit, reason) {
  if (!is.null(the$explanation)) return(explain_fallback(unit, reason))
  if (is.null(unit$kind) || isTRUE(unit$state$has_told)) return()
  unit$state$has_told <- TRUE
  place <- list(code = unit$code, srcref = unit$srcref)
  lines <- c(
    sprintf("R runs %s, since it was not compiled: %s", unit$kind, describe_obstacle(reason)),
    describe_place(if (is.null(reason$place$code)) place else reason$place),
    "`explain()` shows what is compiled and what is not."
  )
  notice <- simpleMessage(paste0(paste(lines, collapse = "\ni "), "\n"))
  class(notice) <- c("gpukernel_fallback", class(notice))
  if (!unit$state$catches_messages) return(message(notice))
  # The function's own handlers would take it for one of its messages, so it waits for the end.
  is_entry <- function(k) identical(environment(sys.function(k))$.compiled, unit$compiled)
  entry <- Find(is_entry, seq_len(sys.nframe()))
  if (!is.null(entry)) do.call(on.exit, list(as.call(list(message, notice)), TRUE), envir = sys.frame(entry))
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
