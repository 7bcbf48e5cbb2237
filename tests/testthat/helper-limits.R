# A kernel that stores `code`, which may use `a`.
storing <- function(code, env = parent.frame()) {
  eval(call("function", as.pairlist(alist(x = , a = )), bquote(x[1] <- .(code))), env) # nolint
}

nest <- function(times, wrap, code = quote(a)) {
  for (k in seq_len(times)) code <- wrap(code, k)
  code
}
