# What R code can notice of rewriting, of regions and of running them again.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

expect_as_r <- function(.f, ...) expect_mixed(.f, ..., .loops_in_r = NA)

test_that("data that are passed where a function could be are left as they are", {
  expect_as_r(function(d, g) lapply(split(d, g), function(p) coef(lm(p))), cars, cars$speed > 15)
  expect_as_r(function(x, t, span) list(split(x, t), lowess(x, f = span)), 1:4, c(1, 1, 2, 2), 0.5)
  expect_as_r(function(x, sqrt) { date(); sapply(x, sqrt) }, 1:2, 5)
})

test_that("a region outlives its function while it runs", {
  total <- function(n, y) { s <- 0; for (i in 1:n) s <- s + y; s }
  escaped <- gpuFunction(function() { date(); match.fun(total) })()
  expect_identical(escaped(3, { for (k in 1:3) gc(); 2 }), 6)
})

test_that("output is made once, with the effects of its arguments, when R runs a loop again", {
  expect_as_r(function() {
    k <- 0
    for (i in 1:5) { cat(k <- k + 1, "\n"); if (i == 3) date() }
    k
  })
  note <- function(i) { cat("at", i, "\n"); if (i == 3) date(); 0 }
  expect_as_r(function() { for (i in 1:5) note(i); cat("done\n") })
})

test_that("a method gets its arguments as R matches them", {
  scaled <- function(x, k) UseMethod("scaled")
  scaled.a <- function(x, j = 10, k = 1) { date(); for (i in 1:2) x <- x + 0; j * k }
  expect_as_r(function(x) { date(); scaled(x, 5) }, structure(1, class = "a"))
})

test_that("variables are up to date after an error that a helper catches", {
  safely <- function(code) tryCatch(code, error = function(e) NULL, warning = function(w) NULL)
  summing <- function(catcher, signal) {
    eval(bquote(function() {
      s <- 0
      .(catcher)(for (i in 1:3) { s <- s + i; if (i == 2) .(signal)("x") })
      s
    }))
  }
  expect_as_r(summing(quote(safely), quote(stop)))
  expect_as_r(summing(quote(safely), quote(warning)))
  expect_identical(suppressMessages(gpuFunction(function() {
    s <- 0
    base::try(for (i in 1:3) { s <- s + i; if (i == 2) stop("x") }, silent = TRUE)
    s
  })()), 3)
})

test_that("a variable is given back if a model, a promise or a closure may read it later", {
  expect_as_r(function(d) {
    w <- rep(1, nrow(d))
    fit <- lm(dist ~ speed, d, weights = w)
    for (i in seq_along(w)) w[i] <- i^2
    coef(update(fit))
  }, cars)
  keep <- function(v) function() v
  expect_as_r(function() { date(); x <- 0; g <- keep(x); date(); for (i in 1:3) x <- x + i; g() })
  expect_as_r(function(e) { x <- 0; g <- function() eval(e); for (i in 1:3) x <- i; g() }, quote(x))
  expect_as_r(function(name) { x <- 0; for (i in 1:3) x <- x + i; do.call("get", list(name)) }, "x")
})

test_that("with() and replicate() evaluate their code where R does", {
  expect_as_r(function() {
    o <- list(e = list2env(list(s = 0)))
    with(o$e, for (i in 1:5) s <- s + i)
    o$e$s
  })
  expect_as_r(function() { s <- 0; with(list(s = 1), { date(); sapply(1:2, sqrt); s <<- 5 }); s })
  expect_as_r(function(...) replicate(2, { date(); for (i in 1:2) i; length(list(...)) }), 1, 2, 3)
})

test_that("an argument sees what has been assigned before it is used", {
  k <- 1
  bumping <- gpuFunction(function(x) { k <<- k + 1; x })
  expect_identical(c(bumping(k), bumping(sqrt(k + 1))), c(2, 2))
  expect_as_r(function(a = s, b = a) { s <- 0; date(); for (i in 1:2) { s <- s + 1; t <- b }; t })
})

test_that("odd code runs as it does in R", {
  expect_as_r(function(n, switch) { date(); for (i in 1:n) n <- n + 1; n }, 2)
  for (odd in c("lapply(,)", "print(,1)", "`<-`()", "`for`()", "`if`()", "`::`()()", "'' <- 1")) {
    text <- sprintf("function(x) { date(); if (x) { %s }; for (i in 1:2) x <- i; x }", odd)
    f <- eval(str2lang(text))
    expect_identical(suppressMessages(gpuFunction(f)(FALSE)), 2L)
  }
  expect_identical(gpuFunction(function(x) length(x))(as.name("*pending*")), 1L)
})
# nolint end
