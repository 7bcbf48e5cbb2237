skip_if_repeated()

test_that("a sum of 5000 terms compiles", {
  code <- nest(5000, function(code, k) call("+", code, call("*", k, quote(a))))
  expect_identical(run_once(storing(code), 0, 0.5), (1 + sum(1:5000)) / 2)
})

test_that("a long chain of `else if`, and a long body, compile", {
  chain <- nest(200, function(code, k) bquote(if (a == .(k)) .(k * k) else .(code)))
  expect_identical(run_once(storing(chain), 0, 3), 9)
  body <- as.call(c(as.name("{"), rep(list(quote(a <- a + 1)), 5000)))
  expect_identical(run_once(storing(body), 0, 0.5), 5000.5)
})

test_that("loops nested 20 deep compile, though each changes a type", {
  code <- nest(20, code = quote(s <- s + a), function(code, k) {
    bquote(for (k in seq_len(a)) .(code))
  })
  expect_identical(run_once(storing(call("{", quote(s <- FALSE), code, quote(s))), 0, 1), 1)
})

test_that("nesting past the limit is refused", {
  wraps <- list(
    function(code, k) call("{", code), function(code, k) call("+", 1, code),
    function(code, k) call("if", quote(a > 0), code, 0), function(code, k) call("dnorm", code),
    function(code, k) call("for", quote(k), quote(1:2), code),
    function(code, k) as.call(list(call("function", NULL, code))),
    function(code, k) call("[", quote(numeric(9)), code), function(code, k) call("rep", 1, code),
    function(code, k) call("local", code)
  )
  for (wrap in wraps) expect_refused(run_once(storing(nest(3000, wrap)), 0, 1), "nested more than")
  deep <- nest(50000, function(code, k) call("abs", code))
  expect_refused(run_once(storing(deep), 0, 1), "nested more than")
})

test_that("inlining that doubles at each step is refused", {
  helpers <- new.env()
  helpers$f0 <- function(x) x + 1
  for (k in 1:40) {
    eval(str2lang(sprintf("f%1$d <- function(x) f%2$d(f%2$d(x + 0))", k, k - 1)), helpers)
  }
  expect_identical(run_once(storing(quote(f6(a)), helpers), 0, 0), 64)
  expect_refused(run_once(storing(quote(f40(a)), helpers), 0, 0), "inlined|nested")
})

test_that("recursion is refused, however it is reached", {
  even <- function(n) if (n == 0) TRUE else odd(n - 1)
  odd <- function(n) if (n == 0) FALSE else even(n - 1)
  expect_refused(run_once(storing(quote(even(a))), 0, 2), "recursion")
  expect_refused(run_once(storing(quote((\(f) f(f))(\(f) f(f)))), 0, 2), "recursion")
  expect_refused(run_once(storing(quote((\(p = q, q = p) p)())), 0, 2), "depends on itself")
})

test_that("a kernel takes hundreds of arguments", {
  names <- paste0("v", 1:200)
  f <- eval(str2lang(sprintf(
    "function(x, %s) x[1] <- %s", toString(names), paste0(names, "[2]", collapse = " + ")
  )))
  expect_identical(run_once(f, 0, .args = rep(list(c(0, 1)), 200)), 200)
})

test_that("vectors and lists that grow at each statement are refused", {
  repeating <- function(step) storing(as.call(c(as.name("{"), rep(list(step), 50), 1)))
  expect_refused(run_once(repeating(quote(a <- c(a, a))), 0, 1), "at most 100000 parts")
  expect_refused(run_once(repeating(quote(a <- list(a, a))), 0, 1), "at most 100000 parts")
  expect_refused(run_once(repeating(quote(a <- list(a))), 0, 1), "nested more than 32")
})
