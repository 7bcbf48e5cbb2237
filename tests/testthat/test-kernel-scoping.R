# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

test_that("arguments are matched by name, by part of a name and by position", {
  blend <- function(value, weight = 0.5, offset = weight * 2) value * weight + offset
  passes <- function(...) blend(...)
  expect_expressions(alist(
    blend(a), blend(a, 3), blend(offset = 1, a), blend(weight = a, 3), blend(a, off = 2),
    blend(a, , 7), passes(a, offset = 1), (function(x, ...) max(...) - x)(1, a, 2),
    round(digits = 1, x = a / 4), (function(p, q) if (missing(q)) p else q)(a), a |> blend(2),
    (function(p) (function(q) missing(q))(p))()
  ), list(a = c(1, 2, 3)))
  expect_refused(run_once(function(x, p = 1) { p <- 2; x[1] <- missing(p) }, 0), "missing")
})

test_that("arguments are evaluated when first used, once, and where they were written", {
  either <- function(test, yes, no) if (test) yes else no
  twice <- function(x) x + x
  late <- function(x, y = x * 2) { x <- x + 1; y }
  in_loop <- function(x, n) { s <- 0; for (k in seq_len(n)) s <- s + x; s }
  perhaps <- function(x, test) { if (test) x; x }
  expect_expressions(alist(
    either(a > 0, a, stop("not lazy")), late(a),
    { n <- 0; twice(n <- n + 1) + n },
    { n <- 0; in_loop(n <- n + 1, a - 1) + 10 * n },
    { n <- 0; perhaps(n <- n + 1, a > 1) + 10 * n },
    { n <- 1; f <- function(x) { n <<- 5; x }; f(n) },
    (function() { either(a > 1, return(7), 0); 8 })(),
    { s <- 0; for (k in 1:4) { either(k > a, break, 0); s <- s + k }; s }
  ), list(a = c(1, 2, 3)))
})

test_that("closures see and change the variables around them", {
  adder <- function(n) function(x) x + n
  compose <- function(f, g) function(x) g(f(x))
  counter <- function() { n <- 0L; function() n <<- n + 1L }
  expect_expressions(alist(
    adder(a)(1), compose(sqrt, adder(a))(4), (\(f) f(a, 2))(`-`), (function(f) f(a))(abs),
    { p <- counter(); q <- counter(); for (k in seq_len(a)) p(); p() * 10L + q() },
    { s <- 0L; add <- function(v) s <<- s + v; for (k in 1:a) add(k / 2); s },
    { n <- 1; f <- function() n; n <- a; f() },
    { n <- a; f <- function() { n <- n + 1; n }; f() * n },
    { n <- 0; f <- function() { n <- 1; (function() n <<- a)(); n }; f() + 10 * n },
    { n <- 10; f <- function() { if (a > 1) n <- 1; n }; f() },
    { f <- adder(a); a <- 100; f(1) },
    { v <- c(0, 0, 0); (function() v[a] <<- 1)(); v[2] }
  ), list(a = c(1, 2, 3)))
})

test_that("a masked name is the user's, and a variable does not hide a function", {
  sqrt <- function(x) x + 100
  `%+%` <- function(p, q) 10 * p + q
  pi <- 3
  expect_expressions(alist(
    sqrt(a), base::sqrt(a), a %+% 1, pi * a, { max <- 2; max(max, a) }, { c <- a; c(c, 1)[1] },
    { `+` <- function(p, q) p * q; a + 3 }, { root <- base::sqrt; root(a) },
    { threadIdx <- list(x = a); threadIdx$x }, { `(` <- function(x) -x; (a) }
  ), list(a = c(1, 4)))
})

test_that("the library is not affected by what the user masks", {
  exp <- function(x) 0
  expect_expressions(alist(dnorm(a), stats::pnorm(a), exp(a)), list(a = c(-1, 0.5)), 1e-14)
})

test_that("a helper sees its own environment, not its caller's", {
  helper <- local({ size <- 5; function(x) x * size })
  size <- 7
  expect_expressions(alist(helper(a) + size, { size <- 1; helper(a) }), list(a = 1:2))
})

test_that("captured scalars, vectors and lists have their values at the launch", {
  rate <- 2L
  table <- c(10, 20)
  settings <- list(shift = 1, inner = list(flag = TRUE))
  f <- function(x) x[1] <- rate * table[length(table)] + settings$shift * settings$inner$flag
  kernel <- compileGPUKernel(f, list(x = DoublePtrType))
  changes <- alist(
    NULL, rate <- 3L, rate <- 0.5, rate <- NA, rate <- TRUE, table[2] <- 5, table <- 1:7,
    table <- 4, settings$shift <- 9, settings$inner$flag <- FALSE, settings <- rev(settings)
  )
  for (change in changes) {
    eval(change)
    expect_identical(.gpu(kernel, 0, blockDim = 1), as.double(f(0)), label = deparse1(change))
  }
})

test_that("a helper that is redefined, or newly masks a name, is seen at the next launch", {
  scaler <- function(by) function(x) x * by
  inner <- function(x) x + 1
  helper <- function(x) inner(x)
  f <- function(x) x[1] <- abs(helper(x[1])) * pi
  kernel <- compileGPUKernel(f)
  changes <- alist(
    NULL, inner <- function(x) x - 9, helper <- scaler(2), helper <- scaler(3),
    environment(helper)$by <- 4, abs <- function(x) -x, pi <- 3, rm(abs, pi), helper <- sqrt
  )
  for (change in changes) {
    eval(change)
    expect_identical(.gpu(kernel, 4, blockDim = 1), f(4), label = deparse1(change))
  }
})

test_that("a captured variable that goes away or becomes text is an error", {
  going <- 2
  kernel <- compileGPUKernel(function(x) x[1] <- going)
  expect_identical(.gpu(kernel, 0, blockDim = 1), 2)
  going <- "two"
  expect_refused(.gpu(kernel, 0, blockDim = 1), "going")
  rm(going)
  expect_refused(.gpu(kernel, 0, blockDim = 1), "going.*not found")
})

test_that("promises are evaluated", {
  make <- function(by) compileGPUKernel(function(x) x[1] <- by + 1)
  expect_identical(.gpu(make(5 * 2), 0, blockDim = 1), 11)
  expect_error(.gpu(make(stop("from the promise")), 0, blockDim = 1), "from the promise")
})

test_that("an active binding is refused without being read, also if it appears later", {
  reads <- 0
  ticket <- 1
  helper <- function(x) x
  fast <- compile_whole(function(x) helper(x) + ticket + ticket)
  kernel <- compileGPUKernel(function(x) x[1] <- ticket)
  expect_identical(c(fast(0), .gpu(kernel, 0, blockDim = 1)), c(2, 1))
  rm(ticket)
  makeActiveBinding("ticket", function() reads <<- reads + 1, environment())
  expect_refused(fast(0), "`ticket`, which is an active binding")
  expect_refused(.gpu(kernel, 0, blockDim = 1), "`ticket`, which is an active binding")
  expect_refused(compile_whole(function(x) x + ticket)(0), "`ticket`, which is an active binding")
  rm(helper)
  makeActiveBinding("helper", function() { reads <<- reads + 1; sqrt }, environment())
  expect_refused(compile_whole(function(x) helper(x))(4), "`helper`, which is an active binding")
  expect_identical(reads, 0)
  withr::local_environment(new.env(), name = "tickets")
  makeActiveBinding("stub", function() 1, as.environment("tickets"))
  expect_refused(compile_whole(function(x) x + stub)(0), "`stub`, which is an active binding")
})

test_that("the state of R's generator is refused, since the code's own draws change it", {
  withr::local_seed(1)
  expect_refused(compile_whole(function(n) list(.Random.seed, runif(n)))(2), "each random draw")
})

test_that("a name that is marked as bytes is a classed error", {
  name <- "caf\xe9"
  Encoding(name) <- "bytes"
  kernel <- compileGPUKernel(function(x, par) x[1] <- par[["sd"]])
  for (par in list(c(1, 2), list(1, 2))) {
    names(par) <- c(name, "sd")
    expect_bad_argument(.gpu(kernel, 0, par, blockDim = 1), "\"bytes\"")
  }
})

test_that("a named vector's elements are found by name at each launch", {
  kernel <- compileGPUKernel(function(x, par) x[1] <- par["mean"] - par[["sd"]])
  expect_identical(.gpu(kernel, 0, c(mean = 5, sd = 1), blockDim = 1), 4)
  expect_identical(.gpu(kernel, 0, c(sd = 5, mean = 1), blockDim = 1), -4)
  expect_bad_argument(.gpu(kernel, 0, c(mean = 5, scale = 1), blockDim = 1), "par|sd")
})

test_that("a factor gives its codes", {
  level <- factor("b", c("a", "b"))
  expect_identical(run_once(function(x) x[1] <- as.integer(level), 0L), 2L)
})

# nolint end

test_that("a closure from an earlier iteration of a loop is not taken for the latest", {
  constant <- function(k) {
    force(k)
    function() k
  }
  expect_same_as_r(function(n) {
    total <- 0
    for (k in 1:n) {
      f <- constant(k)
      total <- total + f()
    }
    total
  }, 1:4)
  expect_refused(run_once(function(x) {
    for (k in 1:3) {
      f <- constant(k)
      if (k == 1) first <- f
    }
    x[1] <- first()
  }, 0), "earlier iteration")
})

test_that("local() has variables of its own", {
  expect_same_as_r(function(a) {
    b <- local({
      a <- a + 1
      a * 2
    })
    a + b
  }, c(1, 2))
})

test_that("match.arg() and match.fun() work as in R", {
  link <- function(x, type = c("log", "identity"), f = sqrt) {
    type <- match.arg(type)
    if (type %in% c("log", "logit")) -x else match.fun(f)(x)
  }
  expect_same_as_r(function(x) link(x) + 10 * link(x, "id"), c(4, 9))
  expect_refused(run_once(function(x) x[1] <- link(1, "probit"), 0), "should be one of")
})

test_that("seq() counts the arguments that `...` brings", {
  count <- function(...) length(seq(...))
  expect_same_as_r(function(n) count(2, n) + 10 * count(n), c(5, 7))
})

test_that("an unset variable finds an outer one that has appeared since the last launch", {
  kernel <- compileGPUKernel(function(x) {
    if (x[1] > 0) latecomer <- 1
    x[1] <- latecomer
  })
  expect_error(.gpu(kernel, 0, blockDim = 1), "before it is set")
  latecomer <- 4
  expect_identical(.gpu(kernel, 0, blockDim = 1), 4)
})

test_that("a copy of one of R's functions, or of ours, means what the original does", {
  copy <- function(f) unserialize(serialize(f, NULL))
  density <- copy(dnorm)
  globalIndex <- copy(globalIndex)
  shuffleUp <- copy(shuffleUp)
  expect_equal(run_once(function(x) x[globalIndex()] <- shuffleUp(density(1), 1L), 0), dnorm(1))
  either <- shuffleUp
  expect_refused(run_once(function(x) x[1] <- either(1, 1L), 0), "not supported")
})
