# Saving. R writes the local environments of a function, but not the global variables that it
# reads. So each function that is compiled gets a scope of its own, which is empty in this process.
# A hook on the scope (src/save.cpp) finds those variables when it is written, and puts them in the
# scope when it is read.

saved_format <- 1L

# An empty raw vector that makes its object's loading fail if a later gpukernel saved it.
format_stamp <- function() save_hook(NULL)

portable <- function(fun) {
  if (typeof(fun) != "closure") return(fun)
  scope <- new.env(hash = FALSE, parent = environment(fun))
  environment(fun) <- scope
  attr(scope, "hook") <- save_hook(fun)
  fun
}

# What the hook writes.
saved_state <- function(fun) {
  scopes <- lapply(gather_scopes(fun), mget, x = c("target", "values", "borrowed"))
  list(format = saved_format, fun = fun, scopes = scopes)
}

# Whether the function would mean something else if it were saved without its hook.
needs_hook <- function(fun) any(vapply(gather_scopes(fun), function(x) isTRUE(x$is_needed), NA))

# Each scope has the values that its functions would lose on the way.
gather_scopes <- function(fun) {
  scopes <- list()
  scope_over <- function(home) {
    if (identical(home, parent.env(environment(fun)))) home <- environment(fun)
    for (scope in scopes) if (identical(scope$home, home)) return(scope)
    target <- if (length(scopes) == 0L) home else new.env(hash = FALSE, parent = home)
    scope <- list2env(list(home = home, target = target, values = list(), borrowed = list()))
    scopes[[length(scopes) + 1L]] <<- scope
    scope
  }
  capture_all <- function(f) {
    scope <- scope_over(environment(f))
    lapply(c(free_names(f), quoted_helpers(f)), capture, scope, relink)
    scope$target
  }
  # Helpers are copied, so that the copies can see the saved values.
  relink <- function(value) {
    if (typeof(value) == "list") {
      if (holds_helpers(value)) value[] <- lapply(value, relink)
    } else if (is_helper(value)) {
      environment(value) <- capture_all(value)
    }
    value
  }
  if (!is.null(fun)) capture_all(fun)
  scopes
}

restore_state <- function(state) {
  if (!isTRUE(state$format <= saved_format)) {
    abort(
      sprintf(
        "This object was saved in format %s, but this version of gpukernel reads only up to %d.",
        toString(state$format), saved_format
      ),
      hint = "Update gpukernel."
    )
  }
  for (scope in state$scopes) {
    list2env(scope$values, scope$target)
    # The compiler knows a package's function by its identity, which a copy would not have.
    for (name in names(scope$borrowed)) {
      from <- scope$borrowed[[name]]
      if (requireNamespace(from[1L], quietly = TRUE)) {
        assign(name, get0(from[2L], asNamespace(from[1L])), scope$target)
      }
    }
  }
  state$fun
}

# A gpuFunction has a hook of its own.
is_helper <- function(x) {
  typeof(x) == "closure" && !inherits(x, "gpuFunction") && is.null(package_home(x))
}

holds_helpers <- function(x) {
  if (typeof(x) == "list") any(vapply(unclass(x), holds_helpers, NA)) else is_helper(x)
}

# The package that defines a function, and its name there; or NULL.
package_home <- function(fun, likely_name = NULL) {
  home <- if (typeof(fun) == "closure") environment(fun)
  if (!isNamespace(home)) return(NULL)
  is_it <- function(name) identical(get0(name, home, inherits = FALSE), fun)
  name <- Find(is_it, c(likely_name, getNamespaceExports(home)))
  if (!is.null(name)) c(environmentName(home), name)
}

# The environment that has `name`, and whether it comes before the global one. NULL if there is
# none, or if it is a namespace, and so is the same everywhere.
find_owner <- function(name, owner) {
  is_local <- TRUE
  while (!identical(owner, emptyenv())) {
    is_local <- is_local && !identical(owner, globalenv())
    if (exists(name, owner, inherits = FALSE)) {
      if (isNamespace(owner)) return(NULL)
      return(list(owner = owner, is_local = is_local))
    }
    owner <- parent.env(owner)
  }
  NULL
}

# Adds to `scope` what `name` means there, unless it will mean the same after the trip.
capture <- function(name, scope, relink) {
  if (name %in% scope$seen) return(invisible())
  scope$seen <- c(scope$seen, name)
  found <- find_owner(name, scope$home)
  if (is.null(found)) return(invisible())
  # An argument that is missing, or whose promise fails, is left for a launch to complain of.
  value <- tryCatch(list(get(name, found$owner)), error = function(e) NULL)
  if (is.null(value)) return(invisible())
  keep_value(name, value, found, scope, relink)
}

# `value` is in a list, and `found` is from `find_owner()`.
keep_value <- function(name, value, found, scope, relink) {
  # Base R's names are kept too: where the function arrives, a global `pi` or `sqrt` may mask them.
  is_base <- identical(found$owner, baseenv())
  from <- if (is_base) c("base", name) else package_home(value[[1L]], name)
  is_attached <- is_base || startsWith(environmentName(found$owner), "package:")
  is_kept <- found$is_local && !is_promise(name, found$owner)
  if (!is_attached && !is_kept) scope$is_needed <- TRUE
  if (!is.null(from)) {
    scope$borrowed[[name]] <- from
  } else if (!is_kept || holds_helpers(value[[1L]])) {
    value <- list(relink(value[[1L]]))
    scope$values[name] <- value
  }
}

# A promise has already been written, perhaps before it was forced.
is_promise <- function(name, owner) is.language(do.call(substitute, list(as.name(name), owner)))

# `all.names()` does not see the defaults of an inner function, so such code is taken apart.
holds_function <- function(code) is.call(code) && "function" %in% all.names(code)

# `sapply(x, "helper")` names a function by a string.
quoted_helpers <- function(fun) {
  code <- deparse(fun)
  strings <- gsub('"', "", unlist(regmatches(code, gregexpr('"[[:alnum:]._]{1,200}"', code))))
  value_of <- function(name) tryCatch(get(name, environment(fun)), error = function(e) NULL)
  Filter(function(name) is_helper(value_of(name)), unique(strings))
}

# The names that a function may read before it has set them. A few too many do no harm.
free_names <- function(fun) {
  free <- character()
  # Gives the names that are certainly set afterwards.
  walk <- function(code, set) {
    force(set) # It may be another walk, which adds to `free`.
    head <- if (is.call(code) && is.name(code[[1L]])) as.character(code[[1L]]) else ""
    if (head == "{") return(Reduce(function(set, x) walk(x, set), as.list(code)[-1L], set))
    if (head %in% c("<-", "=") && is.name(code[[2L]])) {
      return(c(walk(code[[3L]], set), as.character(code[[2L]])))
    }
    if (head == "for") {
      walk(code[[4L]], c(walk(code[[3L]], set), as.character(code[[2L]])))
    } else if (head %in% c("if", "while", "repeat")) {
      lapply(as.list(code)[-1L], walk, set)
    } else if (head == "function") {
      lapply(c(as.list(code[[2L]]), list(code[[3L]])), walk, c(set, names(code[[2L]])))
    } else if (holds_function(code)) {
      free <<- c(free, head)
      lapply(as.list(code), walk, set)
    } else {
      # A call passes over variables that are not functions.
      free <<- c(free, setdiff(all.names(code), intersect(all.vars(code), set)))
    }
    set
  }
  walk(call("function", formals(fun), body(fun)), character())
  setdiff(free, c("", "..."))
}
