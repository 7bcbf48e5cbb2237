# What R sees of the variables that compiled code assigns.

test_that("a region gives back a variable that it reads and a closure assigns", {
  expect_mixed(function(x) {
    total <- 0
    date()
    sapply(x, function(v) total <<- total + v)
    date()
    total
  }, c(1, 2, 3))
  expect_mixed(function(x) {
    total <- 0
    add <- function(v) total <<- total + v
    for (v in x) {
      add(v)
      if (total > 2) break
    }
    date()
    total
  }, c(1, 2, 3))
  expect_mixed(function(x, total = 0, add = function(v) total <<- total + v) {
    date()
    list(total, add)
    date()
    for (v in x) if (total < 2) add(v)
    date()
    total
  }, c(1, 2, 3), .loops_in_r = NA)
})

test_that("an argument that is first used after `<<-` sees the new value", {
  calls <- 0
  current <- function() calls
  programs <- list(
    function(x) {
      calls <<- calls + 1
      x
    },
    function(x) {
      for (i in 1:3) if (i < 3) calls <<- calls + 1 else return(x)
    }
  )
  for (f in programs) {
    calls <- 0
    want <- c(f(current()), calls)
    calls <- 0
    expect_identical(c(suppressMessages(gpuFunction(f)(current())), calls), want)
  }
})

test_that("a helper finds its caller's variables through a default, and from do.call()", {
  look_up <- function(position, envir = parent.frame()) envir[[letters[position]]]
  expect_mixed(function(x) {
    date()
    for (v in x) a <- v * 2
    look_up(1)
  }, c(1, 2, 3))
  expect_mixed(function(x) {
    date()
    for (v in x) a <- v * 2
    do.call(look_up, list(1))
  }, c(1, 2, 3))
})

test_that("a handler sees what a closure has assigned so far", {
  expect_mixed(function(x) {
    total <- 0
    add <- function(v) total <<- total + v
    tryCatch(for (v in x) sqrt(4 - add(v) - v), warning = function(w) total)
  }, c(1, 2, 3), .loops_in_r = NA)
  expect_mixed(function(x) {
    total <- 0
    seen <- NULL
    add <- function(v) total <<- total + v
    withCallingHandlers(
      for (v in x) if (add(v) > 0) warning("more"),
      warning = function(w) seen <<- c(seen, total)
    )
    seen
  }, c(1, 2, 3), .loops_in_r = NA)
})

test_that("R evaluates the arguments of output before it skips what has been shown", {
  loud <- function(value) {
    cat("inner\n")
    value
  }
  expect_mixed(function(x) {
    for (v in x) print(loud(v) + if (v < 0) nchar(date()) * 0 else 1)
  }, c(1, -1, 2), .loops_in_r = NA)
  f <- function(x) {
    for (v in x) {
      cat(runif(1), "\n")
      if (v < 0) date()
    }
  }
  said <- function(g) withr::with_seed(1, observe(suppressMessages(g(c(1, -1, 2))))$said)
  expect_identical(said(gpuFunction(f, random = "R")), said(f))
})
