# Without source references, so that the messages do not change with this file's line numbers.
attempt <- function(code, ...) {
  run_once(eval(str2lang(paste("function(x, m, n)", code))), c(1, NA), diag(2), 1:2, ...)
}

show_conditions <- function(programs) {
  for (code in programs) {
    condition <- tryCatch(attempt(code), condition = identity)
    cat(sprintf("> %s\n<%s> %s\n\n", code, class(condition)[1L], conditionMessage(condition)))
  }
}

test_that("what is not supported is refused in R's words", {
  expect_snapshot_output(show_conditions(c(
    "nchar(x[1])", "x[1] <- sqr(2)", "x[1] <- nowhere", "x[1] <- x + 1", "x[1] <- 'text'",
    "x[1] <- m[1, ]", "x[1] <- x[1, 2]", "x[1] <- x[TRUE]", "x[1] <- nrow(x)", "x[1] <- x$field",
    "x[1] <- sqrt(1, 2)", "x[1] <- atan2(1)", "x[1] <- as.raw(1) + 1", "x[1] <- threadIdx$w",
    "x[1] <- globalIndex(n[1])", "break", "for (k in sqrt) x[1] <- 1", "total <<- 1",
    "names(x) <- 1", "{ f <- function(v) v[1] <- 0; f(x) }", "{ f <- function() f(); f() }",
    "{ f <- if (n[1] > 0) sin else cos; x[1] <- f(1) }", "x[1] <- nopackage::f(1)"
  )))
})

test_that("a failure quotes the code and names the thread", {
  expect_snapshot_output(show_conditions(c(
    "x[3] <- 1", "x[1] <- m[n[2], n[2] + 1]", "x[1] <- x[x[2]]", "if (x[2] > 0) x[1] <- 0",
    "n[1] <- x[1] / 2", "{ if (n[1] > 1) v <- 1; x[1] <- v }", "for (k in 1:x[2]) x[1] <- k",
    "stop('n is ', n[2])", "stopifnot(n[1] == n[2])", "n[1] <- n[2] * .Machine$integer.max"
  )))
})

test_that("a failure in a helper gives the helper's file and line", {
  lines <- c("helper <- function(v) {", "  k <- 5", "  v[k]", "}")
  eval(parse(text = lines, srcfile = srcfilecopy("model.R", lines)))
  expect_fails(run_once(function(x) x[1] <- helper(x), 0), "At model.R:3, in `v\\[k\\]`")
})

test_that("globalIndex() outside a kernel says where it belongs", {
  expect_bad_argument(globalIndex(), "only inside a kernel")
})
