# Saving. R writes the local environments of a function, but not the global variables that it
# reads. So each function that is compiled gets a scope of its own, which is empty. A hook on the
# scope (src/api_save.cpp) finds those variables when it is written, and holds them once it is read.
# The compiler's lookup (src/front/r.cpp) then tries them just after the global environment.

saved_format <- 2L

# An empty raw vector that makes its object's loading fail if a later gpukernel saved it.
format_stamp <- function() save_hook(NULL, NULL)

portable <- function(fun) {
  if (typeof(fun) != "closure") return(fun)
  scope <- new.env(hash = FALSE, parent = environment(fun))
  environment(fun) <- scope
  attr(scope, "hook") <- save_hook(fun, NULL)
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
  if (is.null(fun)) return(list())
  earlier <- loaded_globals(environment(fun))
  scopes <- list()
  scope_over <- function(home) {
    if (is_same_scope(home, parent.env(environment(fun)))) home <- environment(fun)
    for (scope in scopes) if (is_same_scope(scope$home, home)) return(scope)
    target <- if (length(scopes) == 0L) home else new.env(hash = FALSE, parent = home)
    scope <- list2env(list(home = home, target = target, values = list(), borrowed = list()))
    scopes[[length(scopes) + 1L]] <<- scope
    scope
  }
  capture <- function(name, scope) {
    if (name %in% scope$seen) return()
    scope$seen <- c(scope$seen, name)
    found <- find_captured(name, scope$home, earlier)
    if (!is.null(found)) keep_value(name, found, scope, capture_helpers)
    if (hides_helper(name, found, earlier)) capture(name, scope_over(parent.env(found$owner)))
  }
  capture_all <- function(f) {
    scope <- scope_over(environment(f))
    named <- c(free_names(f), quoted_helpers(f, earlier))
    lapply(c(named, visible_methods(named, environment(f), earlier)), capture, scope)
    scope$target
  }
  capture_helpers <- function(value) relink(value, capture_all)
  capture_all(fun)
  scopes
}

# Copies each helper in `value` into the scope that `scope_for` gives it, where it sees the saved
# values.
relink <- function(value, scope_for) {
  if (is_helper(value)) {
    environment(value) <- scope_for(value)
  } else if (holds_helpers(value)) {
    parts <- unclass(value)
    parts[] <- lapply(parts, relink, scope_for)
    value <- `oldClass<-`(parts, oldClass(value))
  }
  value
}

# Gives the hook that takes the place of the one that was written.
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
  if (is.null(state$fun)) return(format_stamp())
  loaded <- new.env(parent = emptyenv())
  loaded$scopes <- list(environment(state$fun))
  loaded$names <- unique(unlist(lapply(state$scopes, function(scope) names(scope$values))))
  # The environments around the function may not have been read yet.
  delayedAssign("globals", sort_saved_values(state$scopes), assign.env = loaded)
  save_hook(state$fun, scope_state(loaded))
}

# What the hook of a loaded scope holds. The scopes of a function and of its helpers share `loaded`.
scope_state <- function(loaded) {
  cache <- function() new.env(parent = emptyenv())
  list2env(list(loaded = loaded, functions = cache(), lists = cache()), parent = emptyenv())
}

# Gives the global values, and returns the others to their local environments.
sort_saved_values <- function(scopes) {
  globals <- new.env(parent = emptyenv())
  for (scope in scopes) {
    # A scope may also have been written with its values in it.
    values <- as.list.environment(scope$target, all.names = TRUE)
    rm(list = names(values), envir = scope$target)
    values[names(scope$values)] <- scope$values
    # The compiler knows a package's function by its identity, which a copy would not have.
    for (name in names(scope$borrowed)) {
      from <- scope$borrowed[[name]]
      if (!requireNamespace(from[1L], quietly = TRUE)) next
      values[name] <- list(get0(from[2L], asNamespace(from[1L])))
    }
    for (name in names(values)) {
      owner <- local_owner(name, scope$target)
      value <- values[[name]]
      if (is.null(owner)) globals[[name]] <- value else restore_local(name, owner, value)
    }
  }
  globals
}

# A local variable has come with its environment, and may have been assigned since.
restore_local <- function(name, owner, value) {
  if (bindingIsLocked(name, owner) || bindingIsActive(name, owner)) return()
  if (is_promise(name, owner)) {
    if (is_forced(owner, as.name(name))) return()
    # It stays a promise, because a save that is under way may have written it unforced.
    delayedAssign(name, value, assign.env = owner)
    get(name, owner)
  } else if (is.function(value) && identical(owner[[name]], value)) {
    owner[[name]] <- value
  }
}

# The globals that came with the nearest loaded scope around `home`; or NULL.
loaded_globals <- function(home) {
  while (!identical(home, globalenv()) && !identical(home, emptyenv())) {
    state <- hook_state(attr(home, "hook"))
    if (!is.null(state)) return(state$loaded$globals)
    home <- parent.env(home)
  }
  NULL
}

# A function or a list that was found from a loaded scope, with the copy that the compiler is given.
# In this way a helper that was defined after loading sees the saved globals too.
relink_found <- function(state, value) {
  scope_for <- function(helper) {
    home <- environment(helper)
    for (scope in state$loaded$scopes) {
      if (is_same_scope(scope, home) || is_same_scope(parent.env(scope), home)) return(scope)
    }
    scope <- new.env(hash = FALSE, parent = home)
    attr(scope, "hook") <- save_hook(NULL, scope_state(state$loaded))
    # Guards compare environments, so scopes are reused; but each keeps its parent alive.
    state$loaded$scopes <- c(scope, utils::head(state$loaded$scopes, 255L))
    scope
  }
  list(value, relink(value, scope_for))
}

# R's own lookup knows nothing of hooks. So a loaded function that R is to run, such as a handler,
# is copied into scopes that hold what its names mean at this moment.
with_loaded_globals <- function(fun) {
  environment(fun) <- new.env(hash = FALSE, parent = environment(fun))
  for (scope in gather_scopes(fun)) {
    borrowed <- lapply(scope$borrowed, function(from) get0(from[2L], asNamespace(from[1L])))
    list2env(c(scope$values, borrowed), scope$target)
  }
  fun
}

# The environment in which R runs a function that has this scope. For one that was loaded, it has an
# active binding for each saved global, which gives what the compiler would find.
running_scope <- function(scope) {
  state <- hook_state(attr(scope, "hook"))
  if (is.null(state)) return(if (is.null(attr(scope, "hook"))) scope else parent.env(scope))
  if (!is.null(state$view)) return(state$view)
  view <- state$view <- structure(new.env(parent = scope), hook = attr(scope, "hook"))
  bind <- function(name) {
    makeActiveBinding(name, env = view, function(value) {
      if (missing(value)) return(relink(captured_value(scope, as.name(name)), running_scope_of))
      assign(name, value, c(local_owner(name, scope), globalenv())[[1L]])
    })
  }
  is_helper_here <- function(name) holds_helpers(get0(name, scope))
  lapply(union(names(state$loaded$globals), Filter(is_helper_here, state$loaded$names)), bind)
  view
}

running_scope_of <- function(fun) running_scope(environment(fun))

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

# The environment that has `name`, among those from `home` up to the global one; or NULL.
local_owner <- function(name, home) {
  while (!identical(home, globalenv()) && !identical(home, emptyenv())) {
    if (exists(name, home, inherits = FALSE)) return(home)
    home <- parent.env(home)
  }
  NULL
}

# Where a name is sought after the local environments. `earlier` holds the globals that came with a
# function which was itself loaded, and is otherwise NULL.
outer_environments <- function(earlier) {
  c(globalenv(), earlier, lapply(seq_along(search())[-1L], as.environment))
}

# The `value` of `name`, its `owner`, and whether that comes before the global environment. NULL if
# there is none, or if it is in a namespace, and so is the same everywhere.
find_captured <- function(name, home, earlier) {
  owner <- local_owner(name, home)
  is_local <- !is.null(owner)
  has_it <- function(outer) exists(name, outer, inherits = FALSE)
  if (!is_local) owner <- Find(has_it, outer_environments(earlier))
  # The compiler refuses an active binding, and reading one may do anything.
  if (is.null(owner) || isNamespace(owner) || bindingIsActive(name, owner)) return(NULL)
  # An argument that is missing, or whose promise fails, is left for a launch to complain of.
  value <- tryCatch(list(get(name, owner)), error = function(e) NULL)
  if (is.null(value)) return(NULL)
  if (!is_local) value <- list(global_to_keep(name, value[[1L]], earlier))
  list(value = value[[1L]], owner = owner, is_local = is_local)
}

# Only one global of a name is saved. Code that calls a saved function passes over a variable that
# hides it, so the function is kept, unless it is merely an attached package's.
global_to_keep <- function(name, value, earlier) {
  hidden <- earlier[[name]]
  if (is.function(value) || !is.function(hidden)) return(value)
  if (identical(hidden, get0(name, parent.env(globalenv())))) value else hidden
}

# Whether a call of `name` from `home` reaches a helper.
calls_helper <- function(name, home, earlier) {
  found <- find_captured(name, home, earlier)
  is_helper(found$value) || hides_helper(name, found, earlier)
}

# A call passes over variables that are not functions.
hides_helper <- function(name, found, earlier) {
  isTRUE(found$is_local) && !is.function(found$value) &&
    calls_helper(name, parent.env(found$owner), earlier)
}

# Adds to `scope` what `find_captured()` has found, unless it will be the same after the trip.
keep_value <- function(name, found, scope, capture_helpers) {
  # Base R's names are kept too: where the function arrives, an attached package may mask them.
  is_base <- !found$is_local && exists(name, baseenv()) &&
    identical(found$value, baseenv()[[name]])
  from <- if (is_base) c("base", name) else package_home(found$value, name)
  is_attached <- is_base || startsWith(environmentName(found$owner), "package:")
  is_kept <- found$is_local && !is_promise(name, found$owner)
  if (!is_attached && !is_kept) scope$is_needed <- TRUE
  if (!is.null(from)) {
    scope$borrowed[[name]] <- from
  } else if (!is_kept || holds_helpers(found$value)) {
    value <- list(capture_helpers(found$value))
    scope$values[name] <- value
  }
}

# A promise has already been written, perhaps before it was forced.
is_promise <- function(name, owner) is.language(do.call(substitute, list(as.name(name), owner)))

# `all.names()` does not see the defaults of an inner function, so such code is taken apart.
holds_function <- function(code) is.call(code) && "function" %in% all.names(code)

# `sapply(x, "helper")` names a function by a string.
quoted_helpers <- function(fun, earlier) {
  code <- deparse(fun)
  strings <- gsub('"', "", unlist(regmatches(code, gregexpr('"[[:alnum:]._]{1,200}"', code))))
  Filter(function(name) calls_helper(name, environment(fun), earlier), unique(strings))
}

# The user's functions that are named as S3 methods of these generics, or of a group.
visible_methods <- function(generics, home, earlier) {
  visible <- c(names(globalenv()), names(earlier))
  owner <- home
  while (!identical(owner, topenv(owner)) && !identical(owner, emptyenv())) {
    visible <- c(visible, names(owner))
    owner <- parent.env(owner)
  }
  prefixes <- paste0(c(generics, "Ops", "Math", "Summary"), ".")
  is_method <- function(name) any(startsWith(name, prefixes)) && calls_helper(name, home, earlier)
  Filter(is_method, sort(unique(grep(".", visible, fixed = TRUE, value = TRUE))))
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
