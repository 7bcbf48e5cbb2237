# nolint start: brace_linter, semicolon_linter. Small programs read best on one line.

# The length of a sequence, and a sum that depends on each element and its place.
digests <- function(sequences) {
  lapply(sequences, function(s) {
    bquote({ total <- 0; for (k in .(s)) total <- total * 0.5 + k + 1000; total })
  })
}

test_that("`:` counts up or down from any start", {
  code <- digests(alist(a:b, rev(a:b), 1:b, a:0, seq(a, b), seq(b), seq(to = a), rev(rev(a:b))))
  expect_expressions(code, all_pairs(c(-2L, 0L, 1L, 5L)))
  expect_expressions(code, all_pairs(c(-2, 0, 0.1, 1, 2.5, 3.1, 2.9999999999)))
})

test_that("seq() steps as R does", {
  code <- digests(alist(
    seq(a, a + 3 * b, by = b), seq(a, a + b * 2.5, b), seq.int(a, a + 4L * b, b), seq(a, a, by = b),
    rev(seq(a, a + 7L * b, by = 2L * b)), seq(0, 1, by = 0.1), seq(10, 1, by = -3)
  ))
  expect_expressions(code, all_pairs(c(-1, 0, 0.3), c(0.1, -0.7, 2, 1 / 3)))
  expect_expressions(code, all_pairs(-1:1, c(-2L, 1L, 3L)))
})

test_that("seq() and seq_len() give the length asked for", {
  code <- digests(alist(
    seq_len(b), rev(seq_len(b)), seq(a, 1, length.out = b), seq(a, by = 0.3, length.out = b),
    seq(to = a, by = 2, length.out = b), seq(length.out = b), seq(a, length.out = b),
    seq(to = a, length.out = b), seq(0, 1, len = b)
  ))
  expect_expressions(code, all_pairs(c(-1, 0.1, 1), c(0, 1, 2, 3, 7)))
})

test_that("a loop runs over arrays and short vectors", {
  values <- c(4, 0.5)
  none <- integer()
  code <- digests(alist(
    values, rev(values), seq_along(values), seq(along.with = values), seq(values), none,
    seq_along(none), c(a, 2L, TRUE), rev(c(a, 1)), c(c(a, 1), 2), a, NULL, c()
  ))
  expect_expressions(code, list(a = c(1, -3)))
})

test_that("a sequence near the largest integer does not wrap", {
  code <- digests(alist(
    (a - 2L):a, rev((a - 2L):a), -a:(2L - a), seq(a - 5L, a, by = 2L), a:(a + 2)
  ))
  expect_expressions(code, list(a = .Machine$integer.max - 0:1))
})

test_that("a bad sequence is an error, as in R", {
  loop <- function(s) eval(bquote(function(a) { for (k in .(s)) a <- a + 1; a }))
  expect_fails(in_kernel(loop(quote(1:a)), NA_real_), "NA")
  expect_fails(in_kernel(loop(quote(1:a)), Inf), "too long")
  expect_fails(in_kernel(loop(quote(seq_len(a))), -1), "non-negative")
  expect_fails(in_kernel(loop(quote(seq(1, 5, by = a))), -1), "wrong sign")
  expect_fails(in_kernel(loop(quote(seq(1, 5, by = a))), 0), "by")
})

test_that("a for loop takes its sequence once, and sets its variable each round", {
  expect_expressions(alist(
    { s <- 0L; for (k in 1:a) { a <- 1L; s <- s + k }; s },
    { s <- 0; for (k in 1:a) { k <- k / 2; s <- s + k }; s },
    { for (k in 1:a) if (k == 3L) break; k },
    { s <- 0L; for (k in 1:a) for (k in 1:k) s <- s + k; s + k },
    { v <- c(1, 2, 3); s <- 0; for (e in v) { v[3] <- a; s <- s + e }; s }
  ), list(a = 1:5))
})

test_that("threads leave loops at different times", {
  expect_expressions(alist(
    { n <- 0L; while (a != 1) { a <- if (a %% 2 == 0) a / 2 else 3 * a + 1; n <- n + 1L }; n },
    {
      s <- 0
      for (j in 1:6) { if (j == a %% 7) next; for (k in 1:j) if (k * j > a) break else s <- s + k }
      s
    },
    (function() { repeat { for (j in 2:5) if (a %% j == 1) return(j * a); a <- a + 7 } })(),
    { n <- 0; while ((n <- n + 1) < a %% 5) next; n },
    { p <- 0; q <- 1; for (k in seq_len(a)) { t <- p; p <- q; q <- t }; p }
  ), list(a = as.double(1:70)))
})

test_that("`if` and switch() have values", {
  expect_expressions(alist(
    if (a > 2) 1L else if (a > 1) 2.5 else NA, if (a - 1L) 1 else 2, 1 + if (a == 2) a else -a,
    1 * switch(a, 10, 20, 30), switch("b", a = 1, b = , c = a, 0), switch("z", a = 1, -a),
    { s <- 0; switch(a, s <- 1, s <- 2); s }, is.null(if (a > 1) 1)
  ), list(a = 1:3))
})

test_that("a variable takes the wider type where paths join, and its own type elsewhere", {
  expect_expressions(alist(
    { v <- TRUE; if (a > 1) v <- 2L; v },
    { v <- 0L; for (k in seq_len(a)) v <- v + 0.5; v },
    { v <- 0.5; v <- 2147483647L; v + a },
    { p <- q <- r <- FALSE; for (k in seq_len(a)) { r <- q; q <- p; p <- 0.5 }; r }
  ), list(a = 0:4))
})

test_that("whole doubles stay doubles at the edges of the integers", {
  expect_expressions(alist(
    { p <- 1; for (k in seq_len(a)) p <- p * 3; p + 1 - p },
    { p <- 2^53 - 4; for (k in seq_len(a)) p <- p + 1; p %% 2 },
    { p <- 2147483640; while (p < 2147483640 + a) p <- p + 1; p %/% 3 },
    { p <- 0; for (k in seq_len(a)) p <- -p; 1 / p },
    1 / (a * 0 * -1), 1 / min(a - 1, 0), (a * 2^52) * 2^20 > 2^63, (a - 5) %% (a - 2)
  ), list(a = c(0:9, 34L, 40L, 700L)))
})

test_that("every form of assignment works", {
  `second<-` <- function(x, value) { x[2] <- value; x }
  expect_expressions(list(
    str2lang("{ v = a; v }"), str2lang("{ a + 1 -> v; v }"), str2lang('{ "v" <- a; v }'),
    str2lang("{ v <- 0; (function() a ->> v)(); v }"),
    quote({ v <- w <- a * 2; v + w }), quote((v <- a) + v), quote(a + (a <- 10) + a),
    quote({ `odd name` <- a; `odd name` }),
    quote({ v <- c(1L, 2L, 3L); v[a] <- 0.5; v[2] }),
    quote({ v <- c(1, 2); w <- v; w[[1]] <- a; v[1] + 10 * w[1] }),
    quote({ v <- c(1, 2); second(v) <- a; v[2] }),
    quote({ v <- c(x = 1, y = 2); v["y"] <- a; v[["y"]] }),
    quote({ p <- list(x = 1, v = c(1, 2)); p$v[2] <- a; p[["z"]] <- 3; p$v[2] + p$z })
  ), list(a = 1:3))
})

test_that("an assignment evaluates its value before its subscript", {
  f <- function(x) { k <- 1; x[k] <- (k <- k + 1); x[k <- k + 1] <- k; x }
  expect_identical(run_once(f, numeric(3)), f(numeric(3)))
})

test_that("a condition that is NA is an error only in the threads that reach it", {
  expect_fails(in_kernel(function(a) if (a) 1 else 2, c(TRUE, NA)), "missing value")
  expect_fails(in_kernel(function(a) { while (a > 0) a <- a - 1; a }, c(1, NaN)), "missing value")
  expect_same_as_r(function(a) if (is.na(a)) 0 else if (a > 0) 1 else 2, edge_doubles)
})

test_that("a variable that is not set is an error only in the threads that read it", {
  f <- function(a, b) { if (a) sometimes <- 1; if (b) sometimes else 0 }
  expect_same_as_r(f, c(TRUE, FALSE, TRUE), c(TRUE, FALSE, FALSE))
  expect_fails(in_kernel(f, c(TRUE, FALSE), TRUE), "sometimes")
  expect_fails(in_kernel(function(a) { for (k in seq_len(a)) last <- k; last }, 1:0), "last")
  expect_fails(in_kernel(function(a) { k <- 1; for (k in seq_len(a)) NULL; k }, 1:0), "`k`")
  expect_fails(in_kernel(function(a) 1 + if (a > 0) 1, 1:0), "NULL|else")
})

test_that("stop() and stopifnot() end the launch with R's message", {
  expect_fails(in_kernel(function(a) if (a < 0) stop("got ", a) else a, c(1, -2.5)), "^got -2.5")
  expect_fails(in_kernel(function(a) stop(sprintf("%03d", a)), 7L), "^007")
  expect_fails(in_kernel(function(a) stop(a, " ", a > 1), NA_integer_), "^NA NA")
  positive <- function(a) { stopifnot(a > 0, "too large" = a < 9); a }
  expect_identical(in_kernel(positive, c(1, 2)), c(1, 2))
  expect_fails(in_kernel(positive, c(1, NA)), "a > 0 is not TRUE")
  expect_fails(in_kernel(positive, c(1, 10)), "^too large")
})

# nolint end
