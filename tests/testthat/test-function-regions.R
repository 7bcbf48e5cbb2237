# Functions that R runs, with their hot parts compiled.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

spin <- function(x, n) {
  s <- 0
  for (k in seq_len(n)) for (v in x) s <- s / 2 + v * k
  s
}

test_that("a function keeps its own frame, call and arguments", {
  expect_mixed(function(x, n = 2) {
    s <- 0
    for (v in x) s <- s + v * n
    list(deparse(substitute(x)), match.call()[-1L], nargs(), missing(n), s, ls())
  }, x = c(1, 2) + 1)
  caller <- function(g) {
    own <- 5
    g(1:3)
  }
  f <- function(x) spin(x, 2) + get("own", parent.frame())
  expect_identical(caller(gpuFunction(f)), caller(f))
  expect_identical(gpuFunction(function() parent.env(environment()))(), environment())
})

test_that("the code that R's functions see is the user's own", {
  shown <- function(value) c(deparse(substitute(value)), deparse(sys.call()), value)
  expect_mixed(function(x) shown(sum(sapply(x, function(v) v^2))), 1:3)
  expect_mixed(function(x) data.frame(sapply(x, sqrt), spin(x, 2), date() == ""), c(1, 4))
  expect_mixed(function(x, y) lm(y ~ sapply(x, function(v) v^2))[c("call", "coefficients")],
               cars$speed, cars$dist, .loops_in_r = NA)
  described <- function(x) {
    for (i in seq_along(x)) x[i] <- i
    deparse(body(sys.function()))
  }
  expect_mixed(function(x) described(x), 1:2)
  expect_mixed(function(x) conditionCall(tryCatch(rep(1, -spin(x, 1)), error = identity)), 1:2)
})

test_that("loops are compiled wherever they stand", {
  x <- c(0.5, 2, 3)
  expect_mixed(function(x, ...) {
    stopifnot(is.numeric(x), !is.environment(x))
    structure(list(call = match.call()[-1L], sapply(x, exp), spin(x, 3)), class = "m")
  }, x)
  expect_mixed(function(x) tryCatch(for (v in x) if (v > 1) return(v), error = function(e) NA), x)
  expect_mixed(function(x) suppressWarnings(try(spin(x, 4))), x)
  expect_mixed(function(x) optimize(function(p) (spin(x + p, 3) - 1)^2, c(-5, 5)), x)
  objective <- function(p, x) sum(sapply(x, function(v) (v - p[1])^2 + p[2]^2))
  expect_mixed(function(x) optim(c(0, 1), objective, x = x)$value, x, .tolerance = 1e-6)
  expect_mixed(function(x, g) do.call(g, list(x, nchar(date()) * 0 + 2)), x, spin)
  expect_mixed(function(x) local({
    date()
    for (i in 2:3) x[i] <- x[i - 1] + x[i]
    x
  }), x)
})

test_that("a helper that R calls gives the value of its `return()`", {
  total <- function(x) {
    if (length(x) < 2) return(x)
    spin(x, 1)
  }
  expect_mixed(function(x) list(try(total(x)), try(total(x[1]))), c(5, 6))
  orders <- function(x) {
    if (length(x) == 1L) return(matrix(x))
    do.call(rbind, lapply(seq_along(x), function(i) cbind(x[i], orders(x[-i]))))
  }
  expect_mixed(orders, 1:3, .loops_in_r = TRUE)
})

test_that("the variables that a region assigns are R's afterwards", {
  expect_mixed(function(x) {
    date()
    for (i in seq_along(x)) {
      twice <- 2 * x[i]
      if (x[i] > 100) never <- i
      if (x[i] > 1) last <- i
    }
    mget(sort(ls()))
  }, c(1, 2, 3, 0))
  expect_mixed(function(n) {
    i <- date()
    for (i in seq_len(n)) n <- n + 1L
    i
  }, 0L, .loops_in_r = NA)
  expect_mixed(function(x) {
    total <- 0
    report <- function() total
    date()
    for (v in x) total <- total + v
    report()
  }, c(1, 2))
  expect_mixed(function(x, y) {
    for (i in seq_along(x)) x[i] <- x[i]^2
    coef(lm(as.formula("y ~ x")))
  }, cars$speed, cars$dist)
})

test_that("a region reads and assigns through the closures of its frame", {
  expect_mixed(function(x) {
    count <- nchar(date()) * 0
    scale <- 1
    bump <- function(by) count <<- count + by * scale
    for (v in x) {
      scale <- scale + 1
      bump(v)
    }
    c(count, scale)
  }, c(1, 2, 3))
  expect_mixed(function(x) {
    k <- 1
    g <- local(function(v) v * k, new.env())
    s <- 0
    for (k in x) s <- s + g(k)
    s
  }, c(2, 3), .loops_in_r = NA)
})

test_that("`<<-` reaches R's variables, from a function that compiles whole too", {
  total <- 0
  seen <- numeric(2)
  add <- function(v) total <<- total + v
  fast <- compile_whole(function(x) {
    for (i in seq_along(x)) seen[i] <<- add(x[i])
    total
  })
  expect_identical(c(fast(c(1, 2)), fast(c(3, 4)), total, seen), c(3, 10, 10, 6, 10))
  stopping <- gpuFunction(function(x) for (v in x) if (v < 0) stop("no") else total <<- v)
  expect_error(suppressMessages(stopping(c(7, -1, 8))), "no")
  expect_identical(total, 7)
})

test_that("closures of one code share what is compiled, and keep their own variables", {
  scaler <- function(by) function(v) v * by
  fast <- compile_whole(function(x, g, h) sum(g(x)) + h(1))
  twice <- scaler(2)
  expect_identical(fast(1:3, twice, twice), 14)
  others <- lapply(c(3, 10), scaler)
  steps <- gpuProfile(value <- do.call(fast, c(list(1:3), others)))
  expect_identical(value, 28)
  expect_identical(sum(steps$kind == "compile"), 0L)
})

test_that("arguments are evaluated when R would, or never", {
  loud <- function(value) {
    cat("forced", value, "")
    value
  }
  for (strict in c(FALSE, TRUE)) {
    same <- function(f, call) {
      run <- function(g) observe(eval(call, list(g = g, loud = loud)))[c("value", "said")]
      expect_identical(run(gpuFunction(f, strict = strict)), run(f))
    }
    same(function(a, b) b - a, quote(g(loud(1), loud(2))))
    same(function(a, b) if (a > 0) a else b, quote(g(1, stop("never"))))
    same(function(a, b) if (a > 0) a else b, quote(g(-1, loud(2))))
    same(function(n, b) { for (i in seq_len(n)) n <- n + b; n }, quote(g(0, stop("never"))))
    same(function(n, b) for (i in 1:n) { cat(i, ""); if (i > 1) cat(b) }, quote(g(3, loud(9))))
    same(function(a, ...) if (a) sum(...) else 0, quote(g(FALSE, 1, stop("never"))))
    same(function(a, ...) if (a) sum(...) else 0, quote(g(TRUE, 1, loud(2))))
    same(function(a, b) b - a, quote({ set.seed(1); g(rnorm(1), runif(1)) }))
    same(function(a, b) if (a) 1 else b, quote((function(y) g(TRUE, y))(stop("never"))))
  }
  expect_mixed(function(x, n = length(x)) {
    date()
    for (k in 1:2) x <- c(x, k)
    n
  }, 1:3, .loops_in_r = NA)
})

test_that("a handler sees the variables as they were", {
  expect_mixed(function(x) {
    s <- 0
    tryCatch(for (i in seq_along(x)) if (x[i] < 0) stop("negative") else s <- s + x[i],
             error = function(e) list(conditionMessage(e), i, s))
  }, c(1, 2, -1, 5), .loops_in_r = NA)
  expect_mixed(function(x) {
    s <- 0
    tryCatch(for (i in seq_along(x)) s <- s + sqrt(x[i]), warning = function(w) c(i, s))
  }, c(1, 4, -1, 9), .loops_in_r = NA)
  expect_mixed(function(x) {
    s <- 0
    tryCatch(for (v in x) { s <- s + v; if (v < 0) warning("odd") }, warning = function(w) s)
  }, c(1, 4, -1, 9), .loops_in_r = NA)
  expect_mixed(function(x) {
    i <- 0
    on.exit(cat("at", i, "\n"))
    for (i in seq_along(x)) x[[i + 1]]
  }, c(1, 2, 3), .loops_in_r = NA)
})

test_that("a branch that does not compile leaves the loop for R, and nothing is repeated", {
  f <- function(x) {
    for (i in seq_along(x)) {
      cat(i, "")
      if (x[i] < 0) x[i] <- nchar(date()) * 0
      x[i] <- x[i] + 1
    }
    x
  }
  expect_mixed(f, c(1, 2, 3))
  expect_mixed(f, c(1, -2, 3), .loops_in_r = TRUE)
})

test_that("R does not run again what the random draws led to", {
  # To repeat just the runs that fail would make failures rarer.
  fast <- gpuFunction(function(x) for (i in 1:2) x <- x + x[[1 + (runif(1) < 0.3)]])
  fails <- function() inherits(try(fast(1), silent = TRUE), "try-error")
  expect_gt(mean(withr::with_seed(1, replicate(400, fails()))), 0.43)
  unknown <- gpuFunction(function(n) for (i in 1:n) if (runif(1) < 1e-9) date())
  expect_message(unknown(3), class = "gpukernel_fallback")
})

test_that("an error that R gives after compiled code has failed says where that was", {
  pick <- function(x, k) x[[k]]
  error <- tryCatch(gpuFunction(function(x) pick(x, 3) + 1)(c(1, 2)), error = identity)
  expect_s3_class(error, "gpukernel_runtime_error")
  expect_match(conditionMessage(error), "^subscript out of bounds.*`pick\\(x, 3\\)`")
  expect_identical(conditionCall(error), quote(x[[k]]))
})

test_that("recursion, methods and environments are R's", {
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  expect_mixed(fib, 10, .loops_in_r = TRUE)
  expect_mixed(function(n) if (n > 1) n * Recall(n - 1) else 1, 5, .loops_in_r = TRUE)
  area <- function(shape, ...) UseMethod("area")
  area.square <- function(shape, ...) paste(shape$side^2, .Generic)
  expect_mixed(area, structure(list(side = 2), class = "square"))
  expect_mixed(function(x) {
    e <- new.env()
    for (v in x) e[[letters[v]]] <- spin(x, v)
    mget(c("a", "b"), e)
  }, c(1, 2), .loops_in_r = TRUE)
  expect_mixed(function(x) invisible(toupper(x)), "a")
  expect_mixed(function(x) { date(); for (v in x) x <- v }, 1:2)
})

test_that("the loops of a method are compiled when R dispatches to it", {
  total <- function(object, by = 1, ...) UseMethod("total")
  total.series <- function(object, by = 2, ..., label = "s") {
    list(toupper(paste(label, date() == "")), sapply(object$values, function(v) v * by))
  }
  total.other <- function(object, ...) for (k in 1:2) return(list(match.call(), date() == ""))
  f <- function(x, ...) total(x, ...)
  series <- structure(list(values = 1:20), class = c("long", "series"))
  expect_mixed(f, series)
  expect_mixed(f, series, 3, label = "t")
  expect_mixed(f, structure(1, class = "other"), .loops_in_r = NA)
  expect_mixed(f, 1)
  expect_gt(sum(gpuProfile(gpuFunction(f)(series))$kind == "launch"), 0L)
})

test_that("an argument that changes a variable is evaluated after R would have read it", {
  k <- 1
  advance <- function() k <<- k + 10
  expect_identical(gpuFunction(function(a) k + a)(advance()), 12)
})

test_that("an argument that no assignment reaches is still an argument", {
  expect_mixed(function(x, tolerance = 1) {
    for (i in seq_along(x)) if (is.na(x[i])) x[i] <- tolerance <- 0
    list(deparse(substitute(x)), missing(tolerance), date() == "")
  }, c(4, 4, 7) + 1)
})

test_that("a handler in the function reads R's own message", {
  positive <- function(x) for (v in x) if (v > 0) break
  expect_mixed(function(x) tryCatch(positive(x), error = conditionMessage), NA, .loops_in_r = NA)
})

test_that("a function that is passed finds the variables of its caller", {
  f <- function(n, report) {
    total <- 0
    for (i in 1:n) total <- total + i
    report()
  }
  expect_mixed(f, 4, function() parent.frame()$total, .loops_in_r = NA)
  expect_mixed(f, 4, function() date() == "")
})

test_that("a function that is compiled under its own name recurses as deep as in R", {
  depth <- function(n) if (n == 0) 0 else 1 + depth(n - 1)
  depth <- gpuFunction(depth)
  expect_identical(suppressMessages(depth(450)), 450)
})

test_that("a few elements of a long vector are assigned by `<<-` in place", {
  store <- numeric(1e5)
  put <- gpuFunction(function(k) for (j in 1:3) store[k + j] <<- j)
  expect_identical(sum(suppressMessages(gpuProfile(put(1)))$kind == "launch"), 0L)
  expect_identical(store[1:5], c(0, 1, 2, 3, 0))
})

test_that("the functions that are given to generics are rewritten", {
  expect_mixed(function(d) aggregate(d$dist, list(d$speed > 15), function(v) spin(v, 2)), cars)
  expect_mixed(function(d) aggregate(d$dist, list(d$speed > 15), function(v) {
    for (k in 1:2) date()
    1
  }), cars, .loops_in_r = TRUE)
})

test_that("dimnames that are all NULL are kept", {
  expect_mixed(function(x) attributes(t(matrix(x, 1, dimnames = list(NULL, names(x))))), 1:2)
  f <- function(m, x) `dimnames<-`(m, list(names(x), NULL))
  expect_identical(gpuFunction(f)(diag(2), 1:2), f(diag(2), 1:2))
})

test_that("long code without loops is compiled only for long data", {
  steps <- lapply(1:60, function(k) bquote(x <- x + .(k)))
  fast <- gpuFunction(as.function(c(formals(identity), as.call(c(quote(`{`), steps)))))
  launches <- function(n) sum(gpuProfile(fast(numeric(n)))$kind == "launch")
  expect_identical(c(launches(3), launches(100), launches(3)), c(0L, 1L, 0L))
  expect_identical(fast(c(0, 1)), c(1830, 1831))
})

test_that("long vectors are compiled between R's calls, and short ones are not", {
  fast <- gpuFunction(function(x) {
    label <- shQuote("total")
    y <- exp(x) + 1
    stats::setNames(sum(y * y), label)
  })
  launches <- function(n) sum(gpuProfile(fast(numeric(n)))$kind == "launch")
  expect_identical(launches(10), 0L)
  expect_gt(launches(2e4), 0L)
})

test_that("a region does not make R copy a vector that it changes in place", {
  skip_if_not(capabilities("profmem"))
  fast <- gpuFunction(function(m) {
    m[1] <- nchar(date()) * 0
    tracemem(m)
    for (k in 1:3) m[k] <- spin(m, nchar(date()) * 0 + 1)
    untracemem(m)
  })
  copies <- function() length(suppressMessages(utils::capture.output(fast(matrix(0, 3, 3)))))
  copies()
  expect_lte(copies(), 1L)
})

test_that("a helper that is defined again is rewritten again", {
  helper <- function(x) x
  fast <- gpuFunction(function(x) c(date() == "", helper(x)))
  fast(1:2)
  helper <- function(x) sapply(x, sqrt)
  expect_gt(sum(gpuProfile(fast(1:20))$kind == "launch"), 0L)
})

test_that("a gpuArray that R must read is fetched", {
  f <- function(x, y) unname(coef(lm(y ~ x)))
  expect_equal(gpuFunction(f)(gpuArray(cars$speed), cars$dist), f(cars$speed, cars$dist))
})

test_that("strict names every obstacle in one error", {
  helper <- function(x) toupper(Sys.time())
  fast <- compile_whole(function(x) {
    a <- date()
    for (v in x) x <- x + nchar(a) + Sys.getpid()
    helper(x)
  })
  expect_error(fast(1), "date.*Sys.getpid.*Sys.time", class = "gpukernel_compile_error")
})

test_that("the message comes once, and exactly when explain() marks a loop as R's", {
  programs <- list(
    function(x) { for (v in x) date(); 1 },
    function(x) { date(); for (v in x) x <- x + v; x },
    function(x) { if (x[1] < 0) for (v in x) date(); 1 },
    function(x) sapply(x, function(v) date() == ""),
    function(x) { for (i in 1:2) if (x[i] > 1) x[i] <- Sys.getpid() * 0; x },
    function(x) { for (i in 1:2) if (x[i] > 5) x[i] <- Sys.getpid() * 0; x },
    function(x) { fall <- function(n) if (n > 0) fall(n - 1) else 0; fall(x[2]) },
    function(x) optimize(function(p) { for (v in x) date(); p^2 }, c(0, 1)),
    function(x) toupper(x)
  )
  told <- vapply(programs, function(f) {
    fast <- gpuFunction(f)
    lines <- explain(fast, c(1, 2))$lines
    heard <- sum(replicate(2, count_fallbacks(fast(c(1, 2)))))
    expect_identical(heard, as.integer(any(lines$is_loop & lines$mark == "R")))
    heard
  }, 0L)
  expect_identical(told, c(1L, 0L, 0L, 1L, 1L, 0L, 1L, 1L, 0L))
})

test_that("the function's own handlers do not take the message for theirs", {
  fast <- gpuFunction(function() tryCatch({ for (i in 1:2) date(); "done" }, condition = identity))
  expect_identical(count_fallbacks(value <- fast()), 1L)
  expect_identical(value, "done")
})

test_that("explain() gives a verdict and marks each line", {
  fit <- function(x, y) {
    start <- coef(lm(y ~ x))[[2]]
    for (step in 1:3) {
      z <- sapply(x, function(v) v * start)
      start <- start + mean(y - z) / 100
    }
    spin(x, 2) + start
  }
  spin <- utils::removeSource(spin)
  fit <- utils::removeSource(fit)
  expect_snapshot(explain(gpuFunction(fit, "cpu"), cars$speed, cars$dist))
})

test_that("a loaded function that R runs has its saved globals, and its loops compiled", {
  file <- withr::local_tempfile()
  in_new_process(file = file, {
    weight <- 3
    weigh <- function(x) { date(); for (i in seq_along(x)) x[i] <- x[i] * weight; x }
    fast <- gpuFunction(function(x) paste(toupper("w"), weight, weigh(x)))
    fast(1)
    saveRDS(fast, file)
  })
  got <- in_new_process(file = file, {
    fast <- readRDS(file)
    launches <- sum(gpuProfile(first <- fast(c(1, 2)))$kind == "launch")
    weight <- 5
    list(first, fast(1), launches > 0L)
  })
  expect_identical(got, list(c("W 3 3", "W 3 6"), "W 5 5", TRUE))
})

test_that("a promise that has been saved runs as plain R", {
  keep <- function(value) function() value
  kept <- gpuFunction(function(x) { date(); keep(spin(x, 2)) })(c(1, 2))
  expect_identical(unserialize(serialize(kept, NULL))(), spin(c(1, 2), 2))
})
# nolint end
