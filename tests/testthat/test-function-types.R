# Where paths join, nothing can tell that a value is held in a wider type.
# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

expect_both_ways <- function(f, ...) {
  for (order in list(c(TRUE, FALSE), c(FALSE, TRUE))) {
    fast <- compile_whole(f)
    for (p in order) expect_function(fast, p, ...)
  }
}
x <- c(3, 5, 7)

test_that("a subscript that is a mask on one path and positions on another selects as in R", {
  expect_both_ways(x = x, function(p, x) {
    i <- if (p) TRUE else which(x > 4)
    y <- x
    y[i] <- 0
    list(x[i], y, cbind(x, x)[i, 1])
  })
  expect_both_ways(x = x, function(p, x) {
    keep <- x > 4
    for (i in seq_along(x)) if (p && x[i] > 6) keep[i] <- 1
    x[keep]
  })
})

test_that("integers overflow, and real roots are NaN, on the paths where R has those types", {
  expect_both_ways(function(p) { a <- if (p) .Machine$integer.max else 0.5; a + 1L })
  expect_both_ways(function(p) { a <- -4; if (p) a <- as.complex(a); sqrt(a) })
})

test_that("a vector that may be NULL is NULL, or a vector of its own type, to every function", {
  expect_both_ways(k = 3:1, function(p, k) {
    v <- if (p) k
    found <- NULL
    for (i in k) found <- c(found, if (p && i > 1) i)
    list(cumsum(v), diff(v), unname(v), as.character(v), is.vector(v), rbind(v, v), found)
  })
})

test_that("a subscript that may be NULL selects nothing then", {
  expect_both_ways(x = x, function(p, x) {
    j <- if (p) which.max(x)
    k <- NULL
    for (i in seq_along(x)) if (p) k <- i
    list(x[j], x[k], cbind(x, x)[k, ])
  })
})

test_that("assigning a value that is NULL on the path taken removes the field", {
  expect_both_ways(d = data.frame(a = 1:2), function(p, d) {
    r <- list(n = 1, old = 2)
    r$new <- if (p) 3
    r[["old"]] <- if (p) d$a
    d$b <- if (p) d$a
    list(r, length(r), d)
  })
})

test_that("do.call(), vapply() and quantile() see R's types", {
  expect_both_ways(function(p) do.call(sum, list(if (p) 1L else 2.5, 1L)))
  expect_function(p = TRUE, function(p) { r <- if (p) 1L else 0.5; vapply(1:2, function(i) r, 1L) })
  expect_as_function(
    list(k = 1:4, type = 1), quantile(k, 0.5, type = type), quantile(k > 2, 0, type = 3),
    .again = list(list(type = 2), list(type = 7), list(k = 1:5, type = 2))
  )
})

test_that("an extreme of integers is a double only if none is left", {
  fast <- compile_whole(function(a, b) list(max(a, b, na.rm = TRUE), any(a / 2)))
  for (a in c(1L, NA)) expect_function(fast, a, NA_integer_)
})

test_that("a variable has its first type until a loop changes it", {
  fast <- compile_whole(function(n) {
    s <- 0L
    found <- FALSE
    for (i in seq_len(n)) { s <- s + 0.5; if (i == 2) found <- i }
    list(s, found, isFALSE(found), is.integer(s))
  })
  for (n in c(0, 3, 1, 0)) expect_function(fast, n)
})

test_that("each result of an apply call keeps its type", {
  expect_as_function(
    list(k = c(1, 3)), lapply(k, function(v) if (v > 2) v else NA),
    sapply(k, function(v) if (v > 2) v else 1L), ifelse(k > 2, k, TRUE),
    .again = list(list(k = c(1, 1)), list(k = numeric()), list(k = c(4, 5)))
  )
})

test_that("sapply() of nothing is `list()`, which is empty to the functions that take it", {
  expect_as_function(
    list(k = numeric()), sapply(k, sqrt), all(sapply(k, is.na)), as.integer(sapply(k, abs)),
    sum(sapply(k, abs) > 1), cumsum(sapply(k, is.na)), unlist(sapply(k, abs)),
    .again = list(list(k = c(1, 4)))
  )
})

test_that("values of different types, joined at random and then observed, are R's", {
  singles <- alist(TRUE, FALSE, NA, 2L, 0L, .Machine$integer.max, 1, 2.5, -4, k[1], x[2], l[1])
  vectors <- alist(l, k, x, !l, 3:1, which(l), c(1, 0, 2))
  joins <- alist(
    v <- if (p) A else B,
    { v <- A; if (p) v <- B },
    { v <- A; for (i in seq_len(p)) v <- B },
    { v <- A; if (p) v[1] <- B[1] },
    v <- (function() { if (p) return(A); B })(),
    v <- switch(p + 1, A, B),
    { s <- list(a = A); while (p && length(s) == 1) { s$a <- B; break }; v <- s$a }
  )
  views <- alist(
    v, x[v[v < 9 & v >= 0]], is.logical(v), is.integer(v), is.double(v), is.numeric(v), isTRUE(v),
    isFALSE(v), v + v, v * 2L, -v, v %/% 2L, sqrt(v), abs(v), c(v, 1L), c(v, TRUE), max(v), rev(v),
    cumsum(v), v[1], rep(v, 2), identical(v, 2L), as.character(v), cbind(v, l[1]), list(v),
    replace(l, 1, v[1]), ifelse(l, v, NA)
  )
  data <- list(x = x, k = c(2L, 1L, 2L), l = c(TRUE, FALSE, TRUE))
  for (seed in seq_len(if (on_cpu()) 30 else 8)) {
    withr::local_seed(seed)
    values <- stats::setNames(sample(if (seed %% 2 == 0) singles else vectors, 2), c("A", "B"))
    join <- do.call(substitute, list(sample(joins, 1)[[1]], values))
    f <- eval(bquote(splice = TRUE, function(p, x, k, l) { .(join); list(..(sample(views, 4))) }))
    fast <- compile_whole(f)
    for (p in sample(c(TRUE, FALSE, TRUE, FALSE))) {
      differences <- outcome_difference(fast, f, c(list(p), data))
      expect_no_difference(sprintf("%s, with p = %s: %s", deparse1(body(f)), p, differences))
    }
  }
})
# nolint end
