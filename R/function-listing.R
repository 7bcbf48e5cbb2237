# The listing that `explain()` prints: a row for each statement of a function and of its helpers.
# The compiler names code by the very calls of the source, so they are matched by address.

# `record` is from `record_call()`. The rest are the rows of its plans.
list_source <- function(compiled, record, kernels, routines, serial) {
  addresses <- function(places) vapply(places, function(place) object_address(place$code), "")
  listing <- list2env(list(
    rows = list(), queue = list(), listed = character(),
    kernels = lapply(kernels, function(kernel) addresses(kernel$fused)),
    routines = unlist(lapply(routines, function(row) addresses(row$place))),
    serial = unlist(lapply(serial, function(row) {
      stats::setNames(rep(serial_reasons[row$reason], length(row$place)), addresses(row$place))
    })),
    plans = by_statement(record$plans), fallbacks = by_statement(record$fallbacks)
  ))
  fun <- compiled$definition$fun
  environment(fun) <- running_scope_of(fun)
  state <- list2env(list(home = environment(fun), surveys = new.env(), assumed = list()))
  list_function(listing, compiled$definition$name, survey_function(fun, state), "R")
  # R may have called functions that the text does not name.
  for (event in c(record$plans, record$fallbacks)) {
    if (!is.null(event$unit$survey)) list_function(listing, "function", event$unit$survey, "R")
  }
  do.call(rbind, listing$rows)
}

# The events, under the address of each statement that they are about.
by_statement <- function(events) {
  found <- list()
  for (event in events) {
    code <- if (is.null(event$unit$code)) body(event$unit$definition$fun) else event$unit$code
    statements <- c(list(code), if (is_call_to(code, "{")) as.list(code)[-1L])
    for (key in vapply(statements, object_address, "")) {
      # The reason that is given for a loop is the loop's own.
      if (is.null(found[[key]]) || !is.null(event$unit$kind)) found[[key]] <- event
    }
  }
  found
}

# `setting` says what runs the code around it: "R", "compiled" or "parallel".
list_function <- function(listing, name, survey, setting) {
  key <- object_address(survey$body)
  if (key %in% listing$listed) return()
  listing$listed <- c(listing$listed, key)
  earlier <- listing$queue
  listing$queue <- list()
  at <- list(owner = sprintf("%s()", name), survey = survey, depth = 0L, line = NA_integer_)
  list_statement(listing, survey$body, setting, at)
  for (helper in listing$queue) list_function(listing, helper$name, helper$survey, helper$setting)
  listing$queue <- earlier
}

# The calls on a statement's own line, and the parts of it that have lines of their own.
split_statement <- function(code) {
  calls <- list()
  parts <- list()
  walk <- function(code) {
    if (!is.call(code)) return()
    if (is_call_to(code, "{")) return(parts <<- c(parts, list(code)))
    calls <<- c(calls, list(code))
    inner <- as.list(code)
    if (is_call_to(code, loop_syntax)) inner <- inner[-length(inner)]
    lapply(inner[vapply(inner, is.call, NA)], walk)
    if (is_call_to(code, loop_syntax)) parts <<- c(parts, list(code[[length(code)]]))
  }
  walk(code)
  list(calls = calls, parts = parts)
}

list_block <- function(listing, code, setting, at) {
  if (setting == "R" && has_plan(listing, list(code))) setting <- "compiled"
  srcrefs <- attr(code, "srcref")
  for (k in seq_along(code)[-1L]) {
    if (length(srcrefs) >= k) at$line <- srcrefs[[k]][1L]
    list_statement(listing, code[[k]], setting, at)
  }
}

list_statement <- function(listing, code, setting, at) {
  listing$listed <- c(listing$listed, object_address(code))
  if (is_call_to(code, "{")) return(list_block(listing, code, setting, at))
  split <- split_statement(code)
  row <- mark_statement(listing, code, split$calls, setting, at$survey)
  # The body of a loop has lines of its own.
  if (is_call_to(code, loop_syntax)) code[[length(code)]] <- call("{")
  listing$rows <- c(listing$rows, list(data.frame(
    owner = at$owner, line = at$line, depth = at$depth, mark = row$mark, reason = row$reason,
    code = sub(" *[{]? [.]{3}$", "", quote_code(code)), is_loop = row$is_loop
  )))
  inside <- if (row$mark %in% c("R", "not run")) "R" else "compiled"
  if (setting == "parallel" || (row$is_loop && row$mark == "parallel")) inside <- "parallel"
  queue_helpers(listing, split$calls, inside, at$survey)
  at$depth <- at$depth + 1L
  for (part in split$parts) list_statement(listing, part, inside, at)
}

# Those of packages are listed only if R ran a part of them.
queue_helpers <- function(listing, calls, setting, survey) {
  names <- unlist(lapply(calls, function(call) Filter(is.name, as.list(call))))
  for (name in Filter(function(name) nzchar(as.character(name)), unique(names))) {
    for (helper in direct_traits(name, survey)$helpers) {
      home <- topenv(helper$scope)
      if (isNamespace(home) && !identical(home, topenv(survey$scope))) next
      waiting <- list(name = as.character(name), survey = helper, setting = setting)
      listing$queue <- c(listing$queue, list(waiting))
    }
  }
}

has_plan <- function(listing, codes) {
  any(vapply(codes, object_address, "") %in% names(listing$plans))
}

mark_statement <- function(listing, code, calls, setting, survey) {
  keys <- vapply(calls, object_address, "")
  fallbacks <- listing$fallbacks[intersect(keys, names(listing$fallbacks))]
  left <- Filter(function(event) !is.null(event$unit$kind), fallbacks)
  loop <- Find(function(call) is_call_to(call, c(loop_syntax, apply_functions)), calls)
  row <- function(mark, reason = "", is_loop = !is.null(loop)) {
    list(mark = mark, reason = reason, is_loop = is_loop)
  }
  if (length(left) > 0L) return(row("R", describe_obstacle(left[[1L]]$reason), TRUE))
  if (setting == "R" && !has_plan(listing, c(list(code), calls))) {
    return(if (is.null(loop)) row("R", why_in_r(calls, fallbacks, survey)) else row("not run"))
  }
  if (!is.null(loop)) return(do.call(row, mark_loop(listing, loop, setting)))
  is_launched <- any(keys %in% c(unlist(listing$kernels), listing$routines))
  row(if (is_launched || setting == "parallel") "parallel" else "compiled")
}

mark_loop <- function(listing, loop, setting) {
  key <- object_address(loop)
  if (key %in% names(listing$serial)) {
    reason <- listing$serial[[key]]
    return(list(if (reason == serial_reasons[["partly"]]) "partly" else "serial", reason))
  }
  is_launched <- key %in% unlist(listing$kernels) && !has_kernels_inside(listing, loop)
  if (is_launched) return(list("parallel"))
  if (setting == "parallel") return(list("serial", "each thread of the loop around it runs it"))
  if (is_call_to(loop, loop_syntax)) {
    return(list("serial", "it is unrolled, has no effect, or is not reached"))
  }
  names <- all.names(loop)
  list("serial", if (is_call_to(loop, c("Reduce", "Find", "Position"))) {
    "each step needs the one before"
  } else if (any(names %in% c("<<-", output_functions()))) {
    "it prints, or assigns a variable outside itself"
  } else {
    "its results are lists or vary in form, so they are collected in order"
  })
}

# Whether the code in an apply call is launched apart from the call itself.
has_kernels_inside <- function(listing, call) {
  if (is_call_to(call, loop_syntax)) return(FALSE)
  inner <- character()
  walk <- function(code, is_inside) {
    if (is_inside) inner <<- c(inner, object_address(code))
    parts <- as.list(code)
    is_inside <- is_inside || is_call_to(code, c("function", "{"))
    lapply(parts[vapply(parts, is.call, NA)], walk, is_inside)
  }
  walk(call, FALSE)
  is_apart <- function(fused) any(inner %in% fused) && !object_address(call) %in% fused
  any(vapply(listing$kernels, is_apart, NA))
}

describe_obstacle <- function(reason) {
  text <- sub("\n.*", "", compose_message(reason$phrases))
  if (nzchar(text)) text else "The compiled code came to an error."
}

unsupported <- function(call) {
  sprintf("`%s()` is not supported by `gpuFunction()`.", head_name(call[[1L]]))
}

why_in_r <- function(calls, fallbacks, survey) {
  is_unknown <- function(call) {
    fun <- find_callee(call[[1L]], survey)
    !is.null(fun) && is_own_function(fun) && !head_name(call[[1L]]) %in% known_functions()
  }
  unknown <- Find(is_unknown, calls)
  if (!is.null(unknown)) return(unsupported(unknown))
  own <- Filter(function(event) !is.null(event$unit$code) && !event$unit$is_function, fallbacks)
  is_here <- function(event) {
    is.null(event$reason$place$code) || is_among(event$reason$place$code, calls)
  }
  found <- Find(is_here, own)
  if (is.null(found)) "" else describe_obstacle(found$reason)
}
