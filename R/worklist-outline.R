# Iteration outlining, a front-end pass that is written in R. It turns a worklist loop, or one
# invocation, into a function for the compiler, which is kept with its kernels in a "template". The
# calls whose names begin with a dot are primitives of src/front/builtins/worklist/invocations.cpp.

# Returns whether it ran.
run_outlined <- function(loop, caller, context, given) {
  if (isFALSE(context$outline)) return(FALSE)
  template <- find_template(loop, function(template) outlined_loop(loop, template))
  !is.null(run_template(template, caller, given, context, may_decline = is.na(context$outline)))
}

# R evaluates the arguments that are not plain names. Returns the reduction, and whether the kernel
# used the worklist.
invoke_once <- function(code, caller, context, reduce = "none", drains = FALSE) {
  key <- list(call = code, reduce = reduce, drains = drains)
  template <- find_template(key, function(template) {
    parts <- as.list(code)
    is_name <- vapply(parts, is.name, NA)
    if (any(as.character(parts[is_name]) %in% c("...", ""))) {
      abort("`call` cannot have `...` or an empty argument.")
    }
    computed <- which(!is_name)
    labels <- make.unique(vapply(parts[computed], quote_code, ""))
    template$computed <- as.call(c(list, structure(parts[computed], names = labels)))
    code[computed] <- lapply(labels, as.name)
    step <- call(".invoke", code, reduce, drains)
    if (reduce == "none") step else call(".keep", 1L, step)
  })
  run_template(template, caller, eval(template$computed, caller), context, may_decline = FALSE)
}

find_template <- function(key, write_code) {
  templates <- remember("templates", new.env(parent = emptyenv()))
  code <- if (is.null(key$call)) key$body else key$call
  label <- paste(c("code", all.names(code, max.names = 8L)), collapse = " ")
  for (template in templates[[label]]) if (identical(template$key, key)) return(template)

  template <- list2env(list(key = key, variables = list(NULL), loops = 0L, kernels = list()))
  template$code <- call(".host", write_code(template))
  template$names <- all.vars(template$code)
  template$called <- called_names(template$code)
  # Its parent is the caller of the moment, so that one compiled program serves every caller.
  template$scope <- new.env(parent = emptyenv())
  if (sum(lengths(as.list(templates))) >= 256L) rm(list = names(templates), envir = templates)
  templates[[label]] <- c(templates[[label]], template)
  template
}

called_names <- function(code) setdiff(all.names(code), all.vars(code))

run_template <- function(template, caller, given, context, may_decline) {
  scope <- template$scope
  # Forcing one of the caller's arguments may run this same code for another caller.
  outer <- list(parent = parent.env(scope), values = as.list.environment(scope, all.names = TRUE))
  on.exit(fill_scope(scope, outer$parent, outer$values))
  fill_scope(scope, caller, given)
  if (".unique_items" %in% template$called) scope$.unique_items <- graph_library()$unique_items
  if (!identical(caller, globalenv())) adopt_functions(template$called, caller, scope)

  values <- mget(template$names, scope, ifnotfound = list(NULL), inherits = TRUE)
  is_data <- vapply(values, is_numbers, NA, USE.NAMES = FALSE)
  obstacle <- find_obstacle(template, values)
  if (!is.null(obstacle)) return(if (!may_decline) abort(obstacle, "compile"))
  names(values) <- NULL
  worklist_run(
    kernel_for(template, template$names[is_data]), values[is_data], template$variables, caller,
    context$handle, context$switches, may_decline
  )
}

fill_scope <- function(scope, parent, values) {
  parent.env(scope) <- parent
  if (length(scope) > 0L) rm(list = names(scope), envir = scope)
  if (length(values) > 0L) list2env(values, scope)
}

find_obstacle <- function(template, values) {
  for (name in template$assigned) {
    if (is_numbers(values[[name]]) && !is.null(attributes(values[[name]]))) {
      return(sprintf("Outlined code cannot assign `%s`, which has attributes.", name))
    }
  }
  template$obstacle
}

is_numbers <- function(x) {
  switch(typeof(x),
    logical = ,
    integer = ,
    double = ,
    complex = ,
    raw = TRUE,
    inherits(x, "gpuArray")
  )
}

# A function that the caller defines is a new closure at each call of the caller, which would cause
# a compile each time. Its copy in the template's scope sees the same variables and never changes.
adopt_functions <- function(called, caller, scope) {
  if (identical(caller, graph_library())) return()
  for (name in called[called %in% names(caller) & !called %in% names(scope)]) {
    f <- get0(name, caller, mode = "function", inherits = FALSE)
    if (typeof(f) != "closure" || !identical(environment(f), caller)) next
    environment(f) <- scope
    scope[[name]] <- f
    adopt_functions(called_names(body(f)), caller, scope)
  }
}

# The variables that hold numbers become the kernel's arguments, so that it can write to them.
kernel_for <- function(template, formals) {
  for (kernel in template$kernels) if (identical(kernel$formals, formals)) return(kernel)
  definition <- remember("worklist_definition", {
    ours <- c(".host", ".invoke", ".keep", ".next_round", ".popped", ".item_count", ".spare")
    ours <- lapply(structure(ours, names = ours), `class<-`, "gpukernel_handler")
    options <- list(.compilerHandlers = c(getGPUCompilerHandlers(), ours))
    define(function(x) NULL, VoidType, NULL, "program", options, is_kernel = TRUE)
  })
  arguments <- structure(rep(list(substitute()), length(formals)), names = formals)
  definition$fun <- as.function(c(arguments, template$code), template$scope)
  invoked <- template$key$call[[1L]]
  definition$name <- if (is.name(invoked)) as.character(invoked) else "wlPipe"
  kernel <- list2env(list(formals = formals, plans = NULL), new_function(definition, NULL))
  template$kernels <- c(template$kernels, kernel)
  kernel
}

# Rewrites the code between kernels: each assignment also reaches the caller, and each nested step
# or loop is expanded in place.
host_code <- function(code, template) {
  if (!is.call(code)) return(code)
  name <- callee_name(code[[1L]])
  if (name %in% c("function", "local", "quote")) return(code)
  is_step <- name %in% c("invoke", "iterate", "wlPipe", "wlUnique")
  if (is_step) return(step_code(name, code, template))
  if (name == "return") template$obstacle <- "Outlined code cannot have `return()`."
  for (k in which(vapply(as.list(code), is.call, NA))) code[[k]] <- host_code(code[[k]], template)
  if (name %in% c("<-", "=")) code[[3L]] <- kept(code[[2L]], code[[3L]], template)
  if (name == "for") code[[4L]] <- call("{", kept(code[[2L]], code[[2L]], template), code[[4L]])
  code
}

callee_name <- function(head) {
  if (is.call(head) && identical(head[1:2], quote(gpukernel::invoke)[1:2])) head <- head[[3L]]
  if (is.name(head)) as.character(head) else ""
}

kept <- function(target, value, template) {
  if (!is.name(target)) {
    template$obstacle <- sprintf("Outlined code cannot assign to `%s`.", quote_code(target))
    return(value)
  }
  template$assigned <- union(template$assigned, as.character(target))
  template$variables <- c(list(NULL), lapply(template$assigned, as.name))
  call(".keep", 1L + match(as.character(target), template$assigned), value)
}

# A step with switches of its own, or with settings that are not constants, is left to R.
step_code <- function(name, code, template) {
  given <- tryCatch(as.list(match.call(get(name), code))[-1L], error = function(e) list(bad = NA))
  given <- given[setdiff(names(given), c("initial", "capacity"))]
  flags <- given[setdiff(names(given), c("call", "body", "between", "reduce", "maxRounds"))]
  tests <- c("whileAny", "whileAll", "untilAny", "untilAll")
  is_plain <- all(names(flags) %in% c("once", tests)) &&
    all(vapply(flags, function(x) isTRUE(x) || isFALSE(x), NA)) &&
    (name == "wlUnique" || is.call(given$call) || "body" %in% names(given))
  if (!is_plain) {
    template$obstacle <- sprintf("`%s` cannot be outlined with other code.", quote_code(code))
    return(code)
  }
  switch(name,
    wlUnique = quote(.invoke(.unique_items())),
    invoke = as.call(c(quote(.invoke), host_code(given$call, template), given$reduce)),
    wlPipe = outlined_loop(list(body = given$body, once = isTRUE(given$once)), template),
    iterate = {
      is_bounded <- !is.null(given$maxRounds)
      loop <- describe_loop(given$call, given$between, flags, is_bounded, FALSE, is_nested = TRUE)
      outlined_loop(loop, template, if (is_bounded) host_code(given$maxRounds, template) else Inf)
    }
  )
}
