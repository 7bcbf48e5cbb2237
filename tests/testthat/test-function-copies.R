# Work that R avoids and compiled code must too: copies, the rest of a search, and unused data.

# The IR of a call as it is after this pass.
ir_after <- function(pass, f, ...) {
  withr::local_options(gpukernel.dump = pass)
  paste(utils::capture.output(invisible(compile_whole(f)(...))), collapse = "\n")
}

test_that("an array that is chosen in a loop and only read is not copied", {
  chooses <- function(a, b) {
    s <- length(a) - length(b)
    for (i in 1:20) {
      y <- if (s > 0) a else if (s < -1) b else a
      s <- s + y[i] - mean(y)
    }
    s
  }
  expect_function(chooses, sin(1:30), cos(1:31))
  shown <- ir_after("assign_memory", chooses, sin(1:30), cos(1:31))
  expect_match(shown, "load")
  expect_no_match(shown, "[copy]", fixed = TRUE)
})

test_that("a chosen array keeps its value when it or its source changes", {
  expect_function(function(a, b) {
    s <- length(a) - length(b)
    current <- a
    for (i in 1:20) {
      if (i %% 3 == 0) current <- b
      y <- if (s > 0) a else b
      z <- if (s > 1) b else a
      a[i] <- -a[i]
      z[i] <- 2
      s <- s / 2 + y[i] + z[i + 1] + current[i]
    }
    list(s, a, b)
  }, sin(1:30), cos(1:31))
})

test_that("searches find the first hit in any block", {
  searches <- function(x) {
    list(which.max(x), which.min(!x), any(x), all(!x), any(x, na.rm = TRUE), anyNA(x), which(x)[1])
  }
  fast <- compile_whole(searches)
  none <- logical(9300)
  for (k in c(1, 1024, 1025, 9217, 9300)) {
    expect_function(fast, replace(none, c(k, 9300), TRUE))
    expect_function(fast, replace(none, c(k, 2), c(TRUE, NA)))
  }
  for (x in list(none, replace(none, 1:2000, NA), none + NA > 0, logical())) {
    expect_function(fast, x)
  }
})

test_that("a search keeps the warnings of later elements, and a filter that is read further", {
  x <- c(4, rep(1, 2000), 9, -1)
  expect_function(function(x) any(sqrt(x) > 1), x)
  expect_function(function(x) c(x[x > 2][1], which(x > 3)[2], length(which(x > 1))), x)
})

test_that("a vector that a loop appends to grows in place", {
  appends <- function(x) {
    kept <- NULL
    for (v in x) if (v > 0) kept <- c(kept, v, length(kept))
    kept
  }
  expect_function(appends, sin(1:40))
  expect_match(ir_after("assign_memory", appends, sin(1:40)), "grow")
  expect_function(function(x, start) {
    for (i in 1:4) {
      before <- start
      start <- append(start, x[seq_len(i - 1)])
      start <- c(start, start)
    }
    list(before, start)
  }, c(a = 0.5, b = NA, c = 2), 1:2)
})

test_that("a matrix that a loop binds to grows in place", {
  binds <- function(x, m) {
    rows <- NULL
    columns <- t(m)
    for (v in x) {
      before <- m
      rows <- rbind(rows, c(a = v, b = 1))
      m <- rbind(m, v, m[1:2, ] * v)
      columns <- cbind(columns, v, columns[, 1:2] + v)
    }
    list(rows, before, m, columns)
  }
  expect_function(binds, sin(1:4), matrix(1:6, 2))
})

test_that("a list's elements grow, shrink and change type", {
  buckets <- function(x, g) {
    b <- vector("list", max(g))
    for (i in seq_along(x)) {
      last <- b[[g[i]]] <- c(b[[g[i]]], x[i])
      if (i == 30) b[[g[i]]] <- last[1:2]
    }
    list(b, last)
  }
  g <- rep(c(1L, 4L, 1L, 2L), 15)
  expect_function(buckets, sin(1:60), g)
  expect_function(buckets, paste0("s", 1:60), g)
  expect_function(function(x, g) {
    b <- vector("list", max(g))
    for (i in seq_along(x)) b[[g[i]]] <- if (i == 7) c(b[[g[i]]], x[i]) else c(b[[g[i]]], i)
    for (k in g) b[[k]] <- c(b[[k]], k)
    b
  }, sin(1:60), g)
})

test_that("a costly arm of ifelse() runs only if it is used", {
  fast <- compile_whole(function(x, bad) ifelse(bad, sapply(x, function(a) sum(a - x)), x))
  for (bad in list(logical(5), 1:5 > 3, logical(5))) expect_function(fast, sin(1:5), bad)
})

test_that("an element that an argument chooses is read anew at each call", {
  fast <- compile_whole(function(l, k) l[[k]] * 2)
  l <- list(c(1, 2), c(3, 4, 5), c(a = 1L, b = NA), 7, matrix(1:4, 2))
  for (k in c(1, 2.5, 3, 4, 5, 2)) expect_function(fast, l, k)
  expect_error(fast(l[1:2], 3))
})

test_that("an input's names reach the result", {
  fast <- compile_whole(function(x, y) list(x * 2, y + x, rev(x), stats::setNames(y, names(x))))
  expect_function(fast, c(a = 1, b = 2, 3), c(4, 5, 6))
  expect_function(fast, c(d = 1, e = 2, f = 3), c(4, 5, 6))
})
