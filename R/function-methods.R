# S3 generics that R runs. `UseMethod()` would call a method as it was written, and so leave its
# loops to R. A method that has loops is called directly instead, if it cannot tell the difference.

dispatch_readers <- c(
  "NextMethod", ".Generic", ".Class", ".Method", "match.call", "sys.call", "sys.function", "nargs",
  "substitute"
)

# The surveys of the methods that a generic's own package, or script, defines. They have the names
# of the methods.
methods_of <- function(survey) {
  if (!"UseMethod" %in% survey$usage$calls) return(list())
  call <- if (is_call_to(survey$body, "{")) survey$body[[length(survey$body)]] else survey$body
  is_plain <- is_call_to(call, "UseMethod") && length(call) == 2L && is.character(call[[2L]])
  if (!is_plain) return(list())
  names <- character()
  home <- survey$scope
  while (!identical(home, topenv(survey$scope))) names <- c(names, names(home <- parent.env(home)))
  names <- unique(names[startsWith(names, paste0(call[[2L]], "."))])
  methods <- lapply(stats::setNames(nm = names), function(name) find_callee(as.name(name), survey))
  lapply(Filter(is_rewritable, methods), survey_function, survey$state)
}

can_be_called_directly <- function(method, generic) {
  # R matches the original call again, so its positions must mean the same.
  leading <- generic$formals[cumsum(generic$formals == "...") == 0L]
  matches <- length(leading) > 0L && identical(leading, method$formals[seq_along(leading)]) &&
    all(generic$formals %in% c(method$formals, "..."))
  matches && total_traits(method)$loops &&
    !any(c(dispatch_readers, caller_readers) %in% all.names(method$body))
}

# Stands for the call of `UseMethod()`, which must be the whole of a generic's body.
rewrite_dispatch <- function(code, context) {
  survey <- context$survey
  direct <- Filter(function(method) can_be_called_directly(method, survey), methods_of(survey))
  if (length(direct) == 0L || length(survey$usage$calls) > 2L) return(code)
  bodies <- lapply(direct, `[[`, "body")
  find <- as.call(list(has_direct_method, code[[2L]], as.name(survey$formals[1L]), bodies))
  call("if", find, as.call(list(call_direct_method, survey$formals, survey$state$reference)), code)
}

# Finds the method as R would, and keeps it for `call_direct_method()`.
has_direct_method <- function(generic, object, bodies) {
  caller <- parent.frame(2L)
  home <- parent.env(parent.frame())
  registered <- topenv(home)[[".__S3MethodsTable__."]]
  if (isS4(object)) return(FALSE)
  for (name in paste0(generic, ".", c(.class2(object), "default"))) {
    method <- get0(name, caller, "function", ifnotfound = registered[[name]])
    if (is.null(method)) next
    the$method <- stats::setNames(list(method), name)
    return(typeof(method) == "closure" && is_same_scope(body(method), bodies[[name]]))
  }
  FALSE
}

call_direct_method <- function(formals, reference) {
  frame <- parent.frame()
  method <- lapply(the$method, function(fun) .External2(gpukernel_rewrite_value, reference, fun))
  the$method <- NULL
  is_given <- function(name) name == "..." || !eval(call("missing", as.name(name)), frame)
  arguments <- lapply(stats::setNames(nm = Filter(is_given, formals)), as.name)
  names(arguments)[names(arguments) == "..."] <- ""
  do.call(names(method), arguments, envir = list2env(method, parent = frame))
}
