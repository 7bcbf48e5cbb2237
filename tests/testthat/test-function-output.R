# R makes a whole function's calls of `cat()`, `print()` and the like, as the code reaches them.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

expect_prints <- function(.f, ...) {
  expect_gt(length(observe(.f(...))$said), 0)
  expect_function(.f, ..., .counts_warnings = TRUE)
}

test_that("any value that can be returned can be printed", {
  data <- function_data
  expect_prints(x = data$x, m = data$mn, d = data$d, f = data$f, function(x, m, d, f) {
    y <- x * 2
    print(y, digits = 3)
    cat(y, 1:30, "\n", sep = "|")
    print(t(m)[1:2, ])
    print(list(a = y[1:2], b = list(c(u = 1L), "text", NULL)))
    print(d[d$k > 3, ])
    print(table(f))
    str(list(f = rev(f), z = 1i, m = m > 0))
    writeLines(as.character(f)[1:3])
    y[1] <- 0
    print(print(y[1:2]) + 1)
  })
})

test_that("a printed array is a copy, with the type and the attributes that it has then", {
  expect_prints(structure(c(a = 1L, b = 2L), note = "kept"), .f = function(x) {
    total <- 0L
    for (i in 1:3) { print(x); str(total); x[i] <- i * 5L; total <- total + 0.5 }
    x
  })
})

test_that("R evaluates the arguments that do not compile", {
  width <- 8
  show <- function(v) { text <- formatC(v, width = width, format = "f"); toupper(text) }
  report <- function(..., end = sprintf("[%s]\n", "end")) cat(format(Sys.Date(), "%C"), ..., end)
  expect_prints(c(1.5, -2, 30), "id", .f = function(x, label) {
    for (i in seq_along(x)) {
      cat(sprintf("%s %3d %.2f\n", label, i, mean(x[1:i])), show(x[i]), "\n")
      message(paste(x[1:i] / 3, collapse = ", "), appendLF = FALSE)
      message(if (x[i] > 0) paste("up", x[i] / 7))
      message(if (i == 1) "first" else if (x[[i - 1]] > 0) format(x[[i - 1]]) else show(x))
      message(if (i == 1) "first" else if (x[[i - 1]] > 0) format(x[[i - 1]]) else toString(-x))
      report(format(x[i], nsmall = 2), i)
      writeLines(sapply(x[1:i], function(v) sprintf("%e", v + i)))
    }
  })
})

test_that("such an argument may call functions that are local or passed", {
  expect_prints(c(1.5, 20), function(v) formatC(v, width = 9), .f = function(x, pad) {
    digits <- 1
    fixed <- function(v) formatC(v, digits, format = "f")
    both <- function(v) c(fixed(v), pad(v))
    for (v in x) { digits <- digits + 1; cat(both(v), sapply(x, fixed), "\n") }
  })
  counting <- function(n) { tick <- function() format(n <<- n + 1); cat(tick()); n }
  expect_error(compile_whole(counting)(1), class = "gpukernel_compile_error")
  endless <- function(n) { down <- function(k) if (k > 0) format(down(k - 1)); cat(down(n)) }
  expect_error(compile_whole(endless)(1), class = "gpukernel_compile_error")
})

test_that("a compiled part of such an argument may assign and draw", {
  expect_prints(function(n) { cat(sprintf("%d %d\n", n <- n + 1L, n * 2L), format(n)); n }, 1L)
  fast <- compile_whole(function() { cat(sprintf("%.15f\n", u <- runif(1))); u })
  said <- capture.output(u <- fast())
  expect_equal(as.numeric(said), u)
})

test_that("R evaluates no argument that could assign, draw or inspect the frame", {
  count <- 0
  tick <- function() { count <<- count + 1; format(count) }
  noise <- function() format(rnorm(1))
  for (code in alist(
    tick(), noise(), ls(), sys.call(), get("x"), deparse(substitute(x)), if (x) y <- format(x),
    sapply(x, "noise"), sapply(x, function(v) format(stats::runif(1))), sapply(x, sample, 1)
  )) {
    f <- eval(bquote(function(x) cat(.(code))))
    said <- tryCatch(capture.output(compile_whole(f)(TRUE)), gpukernel_compile_error = identity)
    # Where the compiler knows the answer, it is R's.
    if (!inherits(said, "error")) expect_identical(said, capture.output(f(TRUE)))
  }
  expect_identical(count, 0)
  expect_error(compile_whole(function() cat(noise()))(), class = "gpukernel_compile_error")
})

test_that("progress bars, connections and methods stay in R", {
  loop <- compile_whole(function(n, bar, to) {
    for (i in 1:n) {
      utils::setTxtProgressBar(bar, i)
      cat(i, "\n", file = to)
      flush(to)
      flush.console()
    }
  })
  path <- withr::local_tempfile()
  to <- withr::local_connection(file(path, "w"))
  said <- capture.output({ bar <- utils::txtProgressBar(0, 4, width = 4); loop(4, bar, to) })
  expect_identical(c(said, readLines(path)), c("====", paste(1:4, "")))
  expect_identical(bar$getVal(), 4L)

  print.fit <- function(x, ...) cat("a fit of", x$value, "\n")
  expect_prints(function(x) { print(structure(list(value = sum(x)), class = "fit")); 1 }, 1:3)
})

test_that("output functions can be passed to others, and named as variables are", {
  expect_prints(c(2, 3), .f = function(x) {
    cat <- x * 2
    cat(cat, "\n")
    lapply(x, print)
    do.call(message, list("a", x))
  })
})

test_that("output is shown as it is reached, however the call ends", {
  endless <- compile_whole(function(v) { cat("begun\n"); v <- log(v); while (is.na(v)) next })
  capture.output(endless(1))
  outcome <- observe({
    setTimeLimit(elapsed = 0.3, transient = TRUE)
    endless(-1)
  })
  setTimeLimit()
  expect_identical(outcome$said, c("begun", "<warning: NaNs produced>"))
  expect_true(outcome$failed)
  forever <- compile_whole(function(i = 0) repeat { i <- i + 1; if (i == 3) message("at ", i) })
  expect_identical(tryCatch(forever(), message = conditionMessage), "at 3\n")
})

test_that("nothing is shown that R would not come to", {
  f <- function(x) {
    y <- sapply(x, function(v) if (v < 0) stop("negative") else v * 2)
    cat("checked\n")
    y + 1
  }
  expect_identical(observe(compile_whole(f)(c(1, -1, 2)))$said, character())
})

test_that("a rerun repeats nothing", {
  expect_prints(c(4, -1, 9), c(1, 0, -2), .f = function(x, at) {
    for (i in at) { cat("at", i, "\n"); r <- sqrt(x); print(x[i]); r <- log(x) }
    sum(r)
  })
})

test_that("a handler may call the function that is running", {
  fast <- compile_whole(function(x, loud) { y <- x * 2; if (loud) message(y); sum(y) })
  inner <- NULL
  outer <- withCallingHandlers(fast(1:3, TRUE), message = function(m) {
    inner <<- fast(4:9, FALSE)
    invokeRestart("muffleMessage")
  })
  expect_identical(c(outer, inner), c(12, 78))
})

test_that("a loaded function prints with the globals that were saved", {
  path <- withr::local_tempfile()
  withr::defer(suppressWarnings(rm("unit_", "with_unit_", envir = globalenv())))
  f <- evalq({
    unit_ <- "kg"
    with_unit_ <- function(v) paste(format(v, nsmall = 1), unit_)
    function(x) cat(with_unit_(x + 1), unit_)
  }, globalenv())
  saveRDS(compile_whole(f), path)
  rm("unit_", "with_unit_", envir = globalenv())
  expect_output(readRDS(path)(1), "^2.0 kg kg$")
})

test_that("a loop that R enters prints the variables as they are then", {
  expect_region_prints <- function(f) {
    want <- observe(f(c(3, 1, 4)))
    expect_identical(observe(gpuFunction(f)(c(3, 1, 4))), want)
  }
  expect_region_prints(function(x) {
    bar <- utils::txtProgressBar(0, 3, style = 3)
    on.exit(close(bar))
    began <- Sys.time()
    s <- 0
    shifted <- function(v) formatC(v + s, format = "f")
    for (i in 1:3) {
      s <- s + x[i]
      cat(shifted(i), if (i > 1) format(s) else "first", format(began, "%C"), "\n")
      utils::setTxtProgressBar(bar, i)
    }
    s
  })
})

test_that("R reads no stale copy of a variable that `<<-` has changed", {
  total <- 0
  text <- function() format(total)
  direct <- function() for (v in 1:2) { total <<- total + v; cat(sapply(total, format)) }
  expect_output(compile_whole(direct)(), "^13$")
  by_helper <- gpuFunction(function() for (v in 1:2) { total <<- total + v; cat(text()) })
  expect_output(suppressMessages(by_helper()), "^46$")
})

test_that("a kernel has only the output that it can buffer", {
  expect_error(in_kernel(function(a) { str(a); a }, 1), "not supported in a kernel")
})
# nolint end
