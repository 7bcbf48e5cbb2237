# S3 dispatch at compile time.

# nolint start: object_name_linter.
area <- function(shape, ...) UseMethod("area")
area.default <- function(shape, ...) -1
area.integer <- function(shape, ...) 0L
area.matrix <- function(shape, ...) prod(dim(shape))
area.circle <- function(shape, scale = 1, ...) scale * pi * shape$r^2
area.ring <- function(shape, ...) NextMethod() - pi * shape$inner^2
circle <- function(r) structure(list(r = r), class = "circle")
ring <- structure(list(r = 2, inner = 1), class = c("ring", "circle"))

money <- function(x) structure(x, class = "money")
Ops.money <- function(e1, e2) {
  if (nargs() == 1L) return(money(get(.Generic)(unclass(e1))))
  value <- get(.Generic)(unclass(e1), unclass(e2))
  if (.Generic %in% c("+", "-", "*")) money(round(value, 2)) else value
}
Math.money <- function(x, ...) 2 * unclass(NextMethod())
Summary.money <- function(..., na.rm) list(.Generic, na.rm, NextMethod())
`[.money` <- function(x, i) money(NextMethod())
`[<-.money` <- function(x, i, value) NextMethod()
mean.money <- function(x, ...) invisible(x[1])

length.pile <- function(x) length(unclass(x)$items)
`$.pile` <- function(x, name) if (name == "top") unclass(x)$items[1] else NextMethod()
summary.pile <- function(object, ...) deparse(substitute(object))
# nolint end

test_that("UseMethod() and NextMethod() reach R's methods", {
  expect_function(function(x, given) {
    total <- 0
    for (r in x) total <- total + area(circle(r), 2)
    list(total, area(given, scale = 3), area(x), area(1:2), area(diag(2)), area(NULL))
  }, c(1, 2), ring)
  fast <- compile_whole(function(k) area(if (k > 1) 1L else 0.5))
  for (k in 1:2) expect_function(fast, k)
  either <- compile_whole(function(k) area(if (k > 1) circle(k) else diag(2)))
  for (k in 1:2) expect_function(either, k)
})

test_that("an object keeps its class through a loop, unless the loop changes it", {
  expect_function(function(shape, cash, n) {
    for (k in seq_len(n)) {
      shape$r <- area(shape)
      cash <- cash * 1.111 + cash[1]
    }
    list(area(shape), cash)
  }, ring, money(c(1, 2)), 3)
  expect_function_error(function(shape, n) {
    for (k in seq_len(n)) {
      size <- area(shape)
      class(shape) <- c("other", "circle")
    }
    size
  }, ring, 2, .message = "class")
})

test_that("a generic can itself be compiled", {
  fast <- compile_whole(area)
  expect_equal(fast(ring, 2), area(ring, 2))
  expect_equal(fast(circle(1), scale = 2), area(circle(1), scale = 2))
  expect_identical(fast(1L), 0L)
})

test_that("builtins and operators call methods", {
  expect_function(function(x, y) {
    y[2] <- x[1]
    list(x + y, 2.001 * x, -x, x > y, sqrt(x), max(x), x[-1], y, x[[2]], length(x))
  }, money(c(1.234, 4)), money(c(2, 3)))
  expect_invisible(compile_whole(function(x) mean(x))(money(1:2)))
  expect_function(function(p) {
    list(length(p), p$top, p$items, summary(p), inherits(p, "pile"))
  }, structure(list(items = c(5, 6, 7)), class = "pile"))
})

test_that("numbers of a class with no methods act as in R", {
  expect_function(function(x) {
    y <- x
    for (k in 1:2) y <- y * 2
    y[1] <- 0
    list(y, x > 1, x[2], sum(x), mean(x), exp(x), cumsum(x), x[[1]])
  }, structure(c(a = 1, b = 2), class = "plain"))
})

test_that("a method that appears, changes or is registered later is seen", {
  thing <- structure(list(a = 1), class = "thing")
  fast <- expect_function(function(x) c(x$a, area(x)), thing)
  assign("$.thing", function(x, name) 2)
  assign("area.thing", function(shape, ...) 3)
  expect_identical(fast(thing), c(2, 3))
  assign("area.thing", function(shape, ...) 4)
  expect_identical(fast(thing), c(2, 4))

  size <- expect_function(function(x) length(x), thing)
  registerS3method("length", "thing", function(x) 9L, baseenv())
  withr::defer(rm("length.thing", envir = baseenv()[[".__S3MethodsTable__."]]))
  expect_identical(size(thing), 9L)
  expect_function(function(x) sapply(list(x, 1), length), thing)
})

test_that("the methods that a function can see are saved with it", {
  skip_if_repeated()
  saved <- in_new_process({
    size <- function(x) UseMethod("size")
    assign("size.box", function(x) x[["n"]] + 1)
    assign("[[.box", function(x, i) 2)
    serialize(gpuFunction(function(x) size(x), strict = TRUE), NULL)
  })
  expect_identical(unserialize(saved)(structure(list(n = 1), class = "box")), 3)
})

test_that("dispatch that the compiler cannot follow is refused", {
  refused <- function(f, ..., message = "may call the method") {
    expect_function_error(f, ..., .message = message)
  }
  assign("Ops.other", function(e1, e2) 0)
  refused(function(x, y) x + y, money(1), structure(1, class = "other"))
  refused(function(x, y) x + y, money(1), Sys.Date())
  refused(function(p) lapply(p, sum), structure(list(items = 1), class = "pile"))
  refused(function(x) sapply(list(x), area), ring)
  assign("area.odd", function(shape, ...) {
    shape <- 1
    NextMethod()
  })
  refused(function(x) area(x), structure(1, class = "odd"), message = "cannot follow an assignment")
  lone <- function(x) UseMethod("lone")
  refused(function(x) lone(x), 1, message = "has no method")
})
