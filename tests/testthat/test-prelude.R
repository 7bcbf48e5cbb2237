# The prelude's source, its loader, and the layouts that it shares with R.

prelude_code <- lapply(gpukernel:::prelude_parts$core$code, unserialize)

calls_in <- function(code) {
  if (!is.call(code) && !is.list(code)) return(list())
  parts <- Filter(is.recursive, as.list(code))
  c(if (is.call(code)) list(code), unlist(lapply(unname(parts), calls_in)))
}

is_call_to <- function(code, names) {
  is.call(code) && is.name(code[[1L]]) && as.character(code[[1L]]) %in% names
}

# The strings that a definition compares with `.kind()`, or with a variable that is assigned one.
compared_kinds <- function(code) {
  calls <- calls_in(code)
  assigns_kind <- function(call) is_call_to(call, "<-") && is_call_to(call[[3L]], ".kind")
  variables <- lapply(Filter(assigns_kind, calls), `[[`, 2L)
  is_kind <- function(x) is_call_to(x, ".kind") || any(vapply(variables, identical, NA, x))
  strings <- function(x) Filter(is.character, if (is_call_to(x, "c")) as.list(x) else list(x))
  unlist(lapply(calls, function(call) {
    operands <- as.list(call)[-1L]
    if (is_call_to(call, "switch") && is_kind(operands[[1L]])) {
      setdiff(names(operands[-1L]), "")
    } else if (is_call_to(call, c("==", "!=", "%in%")) && any(vapply(operands, is_kind, NA))) {
      lapply(operands, strings)
    }
  }))
}

# A primitive may be called, or be passed as a function.
dot_names <- function(code) {
  definitions <- Filter(function(call) is_call_to(call, "function"), calls_in(code))
  formals <- unlist(lapply(definitions, function(call) names(call[[2L]])))
  used <- unlist(lapply(calls_in(code), function(call) {
    parts <- if (is_call_to(call, "$")) as.list(call)[1:2] else as.list(call)
    vapply(Filter(is.name, parts), as.character, "")
  }))
  setdiff(grep("^\\.[[:alpha:]]", used, value = TRUE), formals)
}

# The compiler's answer to this code as the body of a prelude function: NULL, or an error's message.
# The prelude's functions are known by their environment.
error_in_prelude <- function(code) {
  helper <- as.function(list(code), gpukernel:::prelude())
  tryCatch({
    compile_whole(function() helper())()
    NULL
  }, error = conditionMessage)
}

test_that("the searches of the prelude find each form of use", {
  code <- quote(function(x, .Data, y = .first(x)) {
    kind <- .kind(x)
    if (.kind(x) == "a" || "b" != .kind(y) || !kind %in% c("c", "d")) lapply(x$.field, .second)
    switch(.kind(.Data), e = , f = x == "no", "neither")
  })
  expect_setequal(compared_kinds(code), letters[1:6])
  expect_setequal(dot_names(code), c(".first", ".kind", ".second"))
})

test_that("the prelude compares `.kind()` only with real kinds", {
  examples <- alist(
    null = NULL, scalar = 1, short = c(1, 2), range = 1:20, array = numeric(20), text = "a",
    list = list(), `function` = identity, other = DoubleType
  )
  for (kind in names(examples)) {
    expect_null(error_in_prelude(bquote(.check(.kind(.(examples[[kind]])) == .(kind), "No."))))
  }
  # The compiler itself refuses to make a record of a kind that it does not know.
  makers <- Filter(function(call) is_call_to(call, ".record"), calls_in(prelude_code))
  records <- unlist(lapply(makers, `[[`, 2L))
  kinds <- unlist(lapply(prelude_code, compared_kinds))
  expect_true(all(c("frame", "short") %in% kinds))
  expect_identical(setdiff(kinds, c(names(examples), records)), character())
})

test_that("each primitive that the prelude names exists", {
  # Naming a function does not call it.
  exists <- function(name) {
    is.null(error_in_prelude(bquote(.check(.function_name(.(as.name(name))) == .(name), "No."))))
  }
  primitives <- unique(unlist(lapply(prelude_code, dot_names)))
  expect_true(all(c(".map", ".narrow_or_na") %in% primitives))
  expect_identical(Filter(Negate(exists), c(primitives, ".mapp")), ".mapp")
})

read_texts <- function(...) {
  folder <- withr::local_tempdir()
  files <- file.path(folder, paste0(seq_len(...length()), ".R"))
  Map(writeLines, list(...), files)
  gpukernel:::read_prelude(files)
}

test_that("a declaration describes the definition that follows it", {
  read <- read_texts(
    c("helper <- 1", 'builtin(pointwise, settings = "b")', "f <- function(a, b) a"),
    c('method("f", "frame")', "frame_f <- function(a) a")
  )
  expect_named(read$code, c("helper", "f", "frame_f"))
  expect_identical(
    read$rows$builtin[[1L]][c("name", "formals", "traits", "settings")],
    list(name = "f", formals = c("a", "b"), traits = "pointwise", settings = "b")
  )
  expect_identical(
    read$rows$method[[1L]][c("name", "generic", "kind")],
    list(name = "frame_f", generic = "f", kind = "frame")
  )
})

test_that("the loader refuses a stray declaration", {
  stray <- "must come just before a definition"
  expect_error(read_texts(c("f <- function(x) x", "builtin()")), stray)
  expect_error(read_texts(c("builtin()", 'method("f", "frame")', "f <- function(x) x")), stray)
})

test_that("the loader refuses a second definition, and any other statement", {
  expect_error(read_texts(c("f <- 1", "f <- 2")), "[Dd]uplicate|twice")
  expect_error(read_texts("f <- 1", "f <- 2"), "[Dd]uplicate|twice")
  expect_error(read_texts(c("biultin()", "f <- function(x) x")), "declaration")
})

test_that("a growable list is the same whether compiled code reads it or R does", {
  expect_function(function(x, m, f, n) {
    made <- list()
    for (k in seq_len(n)) {
      made[[k]] <- list(
        named = x[seq_len(k)], matrix = m * k, counts = table(f[seq_len(k)]), factor = f[k],
        mixed = if (k > 1L) k / 2 else k, frame = data.frame(k = seq_len(k))
      )
    }
    list(made, made[[1L]], made[[n]])
  }, c(a = 1, b = 2, c = 3), matrix(1:4, 2L, dimnames = list(r = 1:2, c = NULL)), gl(2, 2), 3L)
})

test_that("packed labels keep each field at its limits", {
  labels <- expect_function(
    function(breaks) levels(cut(0, breaks, dig.lab = 4L)),
    c(-Inf, -9.999e25, -1e-19, 0, 1e-19, 9999, 9.999e25, Inf)
  )
  expect_function(labels, c(-1, 1, Inf))
  expect_function(function(m) tail(m, 3L), matrix(0, 1001L, 1L))
})
