# The conditions of a whole function are R's, with more classes and fields.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

# The first condition of the compiled function has the message, the call and the classes of R's.
expect_condition_as_r <- function(.f, ...) {
  first <- function(f) tryCatch(f(...), condition = identity)
  want <- first(.f)
  got <- first(compile_whole(.f))
  expect_s3_class(want, "condition")
  expect_identical(conditionMessage(got), conditionMessage(want))
  expect_identical(deparse(conditionCall(got)), deparse(conditionCall(want)))
  expect_identical(grep("^gpukernel", class(got), value = TRUE, invert = TRUE), class(want))
  invisible(got)
}

test_that("stop() gives R's error", {
  check <- function(v, what) if (v < 0) stop(what, " is ", v, call. = TRUE)
  error <- expect_condition_as_r(function(x, s) for (v in x) check(v, s), c(1, -1 / 3), "size")
  expect_s3_class(error, "gpukernel_runtime_error")
  expect_identical(error$chain, list(quote(check(v, s))))
  expect_condition_as_r(function(k) stop("at ", k, k > 1, NA_integer_ + k, call. = FALSE), 2L)
  expect_condition_as_r(function(x) sapply(x, function(v) stop(sprintf("%5.1f", v))), c(1, 2))
  expect_condition_as_r(function(x) stop(), 1)
})

test_that("the message of a stop() may need any values, and keeps the loop parallel", {
  f <- function(x) {
    cat("")
    sapply(seq_along(x), function(i) {
      if (x[i] < 0) stop("bad: ", paste(x[1:i], collapse = ", "), " on ", format(Sys.Date(), "%C"))
      sqrt(x[i])
    })
  }
  expect_condition_as_r(f, c(1, 4, -1, 9, -2))
  fast <- expect_function(f, 1:2000 + 0)
  expect_error(fast(c(1, -1)), "bad: 1, -1 on")
  expect_true("launch" %in% gpuProfile(fast(1:2000 + 0))$kind)
})

test_that("a message that R cannot make for compiled code matters only if it is reached", {
  fast <- compile_whole(function(x) { if (x < 0) stop(toString(ls())); x })
  expect_identical(fast(1), 1)
  expect_error(fast(-1), "its message cannot be made", class = "gpukernel_runtime_error")
})

test_that("an error leaves the variables as in R, whatever its message needs", {
  for (f in list(
    function(x) for (v in x) { total <<- total + v; if (v < 0) stop("in ", toString(x * 2)) },
    function(x) for (v in x) { total <<- total + v; if (v < 0) stop("in ", "6, 2, -4, 8") }
  )) {
    total <- 0
    error <- tryCatch(suppressMessages(gpuFunction(f)(c(3, 1, -2, 4))), error = identity)
    expect_identical(conditionMessage(error), "in 6, 2, -4, 8")
    expect_s3_class(error, "gpukernel_runtime_error")
    expect_identical(total, 2)
  }
})

test_that("a handler that exits finds what `<<-` had assigned", {
  seen <- numeric()
  fast <- compile_whole(function(x) for (v in x) { seen <<- c(seen, v); if (v < 0) warning("low") })
  expect_identical(tryCatch(fast(c(3, -2, 4)), warning = function(w) seen), c(3, -2))
})

test_that("a handler in the function sees the variables of the loop that signals", {
  for (f in list(
    function(x, s = 0) { tryCatch(for (v in x) { s <- s + v; message(v) }, message = c); s },
    function(x, s = 0) { tryCatch(for (v in x) { s <- s + v; cat(sqrt(v)) }, warning = c); s }
  )) {
    # The notice that R runs the loop goes to the console, past the function's handler.
    capture.output(type = "message", got <- suppressMessages(observe(gpuFunction(f)(c(4, -1, 9)))))
    expect_identical(got$value, observe(f(c(4, -1, 9)))$value)
  }
})

test_that("a condition object is signalled as it is", {
  own <- function(type, at) structure(list(message = "own", call = NULL, at = at), class = type)
  for (f in list(
    function(x) stop(own(c("mine", "error", "condition"), which(x < 0))),
    function(x) stop(errorCondition("low", class = "mine", at = x[1])),
    function(x) { warning(warningCondition("low", class = "mine", at = x)); 1 },
    function(x) message(own(c("mine", "message", "condition"), 2))
  )) {
    first <- function(f) tryCatch(f(c(1, -1)), mine = identity)
    expect_identical(first(compile_whole(f)), first(f))
  }
})

test_that("stopifnot() has R's words", {
  expect_condition_as_r(function(x) stopifnot(length(x) > 0, x > 0), c(1, -1))
  expect_condition_as_r(function(x) stopifnot(base::all(x > 0)), c(1, NA))
  expect_condition_as_r(function(ok) stopifnot(ok), c(1, 1))
  positive <- function(v) stopifnot("`v` must be positive" = v > 0)
  expect_condition_as_r(function(x) positive(x - 1), 1)
  expect_condition_as_r(x = 1, function(x) {
    stopifnot(x > 1000000 + 1000000 + 1000000 + 1000000 + 1000000 + 1000000 + 1000000 + 1000000 + 1)
  })
})

test_that("warning() and message() give R's conditions", {
  warned <- expect_condition_as_r(function(x) { warning("got ", x, "."); 1 }, c(1.5, 2))
  expect_s3_class(warned, "gpukernel_warning")
  note <- function(v) warning("odd", call. = v > 1)
  expect_condition_as_r(function(x) note(x), 1)
  expect_condition_as_r(function(x) note(x), 2)
  expect_condition_as_r(function(x) message("mean ", mean(x), domain = NA), 1:2)
})

test_that("the warnings of builtins have R's message and call", {
  inner <- function(v) as.integer(v * 1e10)
  expect_condition_as_r(function(x) 1 + sqrt(x - 2), c(1, 3))
  expect_condition_as_r(function(x) { y <- x + 1:3; y }, c(1, 3))
  expect_condition_as_r(function(k) sum(k * k), 50000L)
  expect_condition_as_r(function(x) inner(x) + 1L, 1)
  expect_condition_as_r(function(s) as.numeric(s), c("1", "a"))
  expect_condition_as_r(function(x) max(x[x > 5]), c(1, 3))
  expect_condition_as_r(function(x) log10(x), -1)
  expect_condition_as_r(function(x) base::sapply(x, sqrt), c(1, -1))
  expect_condition_as_r(function(x) rbind(NULL, x, 1:2), c(1, 2, 3))
  expect_condition_as_r(function(x) { x[1:3] <- 1:2; x }, c(1, 2, 3))
})

test_that("a warning can be an error, and the function can be called again", {
  fast <- compile_whole(function(x) { y <- log(x); cat("after\n"); warning("late"); y })
  withr::with_options(list(warn = 2), {
    expect_error(fast(c(-1, 1)), "(converted from warning) NaNs produced", fixed = TRUE)
    expect_output(expect_error(fast(c(2, 1)), "from warning) late", fixed = TRUE), "after")
  })
  expect_function(fast, c(-1, 1))
})

test_that("other errors show the helpers that led there, and keep their parts as fields", {
  path <- withr::local_tempfile(lines = c(
    "pick <- function(x, k) {", "  x[[k]]", "}",
    "total <- function(x) sapply(1:4, function(k) pick(x, k))",
    "function(x) total(x) + 1"
  ))
  fast <- compile_whole(source(path, local = TRUE, keep.source = TRUE)$value)
  error <- tryCatch(fast(c(1, 2)), gpukernel_runtime_error = identity)
  expect_match(conditionMessage(error), "Called from `pick(x, k)`, from `sapply(", fixed = TRUE)
  expect_identical(conditionCall(error), quote(pick(x, k)))
  expect_identical(error$location, list(file = path, line = 2L, code = quote(x[[k]])))
  expect_identical(error$chain[c(1L, 3L)], alist(total(x), pick(x, k)))

  test <- function(v) if (v > 0) 1 else 2
  expect_match(tryCatch(compile_whole(test)(NA_real_), error = identity)$hint, "is.na")
  scan_it <- function(v) readLines(v)
  refusal <- tryCatch(compile_whole(function(x) scan_it(x))(1), error = identity)
  expect_identical(refusal$location$code, quote(readLines(v)))
  expect_identical(refusal$chain, alist(scan_it(x)))
})
# nolint end
