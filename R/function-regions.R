# Regions: the parts of a function that R runs which are compiled. Each is lowered as a whole
# function of the frame's variables, and src/driver/regions enters it.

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
    escaping = sort(intersect(assigned, context$pinned)),
    has_handlers = context$has_handlers || any(outputs %in% context$captured),
    catches_warnings = context$catches_warnings,
    catches_messages = context$survey$state$catches_messages
  )
  called <- intersect(context$survey$formals, context$survey$usage$calls)
  fields <- list(
    kind = kind, weight = facts$weight, callbacks = if (!all(assigned %in% outputs)) called,
    updated = c(if (context$is_in_loop) usage$updated, facts$updated_outside)
  )
  fun <- as.function(c(formals, list(code)), baseenv())
  region_object(context, code, fun, description, c(fields, entry_test(code, facts, context)))
}

# A helper as a whole, with its own arguments and defaults.
new_function_region <- function(fun, facts, context) {
  environment(fun) <- baseenv()
  fields <- list(is_function = TRUE, updated = facts$updated_outside)
  fields <- c(fields, entry_test(body(fun), facts, context))
  region_object(context, body(fun), fun, list(is_in_frame = FALSE), fields)
}

# One that only tells the user why R runs the code. `culprit` is the call that is to blame.
new_refused_region <- function(code, context, kind, obstacle, culprit) {
  fields <- list(kind = kind, obstacle = obstacle, culprit = culprit)
  region_object(context, code, NULL, NULL, fields)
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
