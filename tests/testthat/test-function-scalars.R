# The scalar code between a GPU's launches runs there too.
skip_without_gpu()

set.seed(1)
x <- rnorm(1500)

copies <- function(fast, ...) sum(gpuProfile(fast(...))$kind == "copy")

expect_no_waits_in_loop <- function(f, x) {
  fast <- expect_function(f, x, 3L)
  expect_function(fast, x, 9L)
  expect_identical(copies(fast, x, 9L), copies(fast, x, 3L))
}

test_that("a loop's scalars do not come to the host", {
  expect_no_waits_in_loop(function(x, rounds) {
    share <- 0.5
    mu <- c(-1, 1)
    for (round in 1:rounds) {
      first <- share * exp(-(x - mu[1])^2)
      weight <- first / (first + (1 - share) * exp(-(x - mu[2])^2))
      share <- mean(weight)
      mu <- c(weighted.mean(x, weight), weighted.mean(x, 1 - weight))
    }
    c(share, mu)
  }, x)
  expect_no_waits_in_loop(function(x, rounds) {
    for (round in 1:rounds) x <- sin(x - mean(x)) / sqrt(sum(x^2)) + x[7]
    x
  }, x)
  expect_no_waits_in_loop(function(x, rounds) {
    path <- numeric(rounds)
    best <- Inf
    at <- 0
    for (round in 1:rounds) {
      loss <- sum(abs(x - at - cos(round)))
      if (loss < best) {
        best <- loss
        at <- at + cos(round)
      }
      path[round] <- at
    }
    path
  }, x)
})

test_that("the totals of a fused nest stay on the device, whichever version runs", {
  mixture <- function(x, rounds) {
    fit <- 0
    for (round in 1:rounds) {
      density <- exp(-(x - fit / 1000)^2)
      total <- rowSums(density)
      fit <- sum(log(total))
      x <- density / total
    }
    list(x, fit)
  }
  expect_no_waits_in_loop(mixture, matrix(runif(900), 300))
  expect_no_waits_in_loop(mixture, matrix(runif(900), 100))
})

test_that("carried scalars may change places", {
  expect_no_waits_in_loop(function(x, rounds) {
    older <- 1
    old <- sum(x)
    is_up <- TRUE
    for (round in 1:rounds) {
      new <- mean(cos(x * older + old + is_up))
      is_up <- new > old
      older <- old
      old <- new
    }
    c(older, old, is_up)
  }, x)
})

test_that("a test of convergence is the only wait in a round", {
  solve_diagonal <- function(d, b, rounds) {
    u <- b * 0
    r <- p <- b
    size <- sum(r * r)
    for (round in 1:rounds) {
      step <- size / sum(p * d * p)
      u <- u + step * p
      r <- r - step * d * p
      new <- sum(r * r)
      if (sqrt(new) < 1e-6) break
      p <- r + new / size * p
      size <- new
    }
    u
  }
  d <- 1 + abs(x)
  fast <- expect_function(solve_diagonal, d, x, 100L, .tolerance = 1e-8)
  expect_identical(copies(fast, d, x, 8L) - copies(fast, d, x, 3L), 5L)
})

test_that("the host gets a total that it needs, though scalar code follows its loop", {
  expect_function(function(x) {
    total <- sum(x)
    place <- prod(1 + (x > total / 1000) / 1000)
    scale <- exp(total / 100)
    y <- x * sum(x * scale * place)
    c(y[place], place)
  }, x)
})

test_that("errors and warnings from those scalars are R's, in R's order", {
  f <- function(x, shifts, rounds) {
    for (round in 1:rounds) {
      scale <- sqrt(max(x) - shifts[[round]])
      x <- if (scale > 1) x / scale else x * 2
    }
    x
  }
  fast <- expect_function(f, x, c(0, 0, 0), 3L)
  expect_error(fast(x, c(0, 0), 3L), "asks for element 3 of 2")
  expect_warning(
    expect_error(fast(x, c(0, 100), 3L), "missing value|not interpretable"), "NaNs produced"
  )
  g <- function(x, rounds) {
    for (round in 1:rounds) x <- x + is.nan(log(min(x) + 2 - round))
    x
  }
  expect_function(g, x, 5L, .counts_warnings = TRUE)
})

test_that("the host does not rely on a check that the GPU has yet to make", {
  short <- function(x, z) {
    stopifnot(!anyNA(x) && length(z) >= 500000000L)
    sum(x * z[500000000L])
  }
  expect_error(compile_whole(short)(x, x), "is not TRUE")
  compared <- function(x, z) {
    stopifnot(length(z) >= 5e8 + abs(sum(x)))
    sum(x * z[[500000000L]])
  }
  expect_error(compile_whole(compared)(x, x), "is not TRUE")
})

test_that("they survive empty vectors and sums that are not finite", {
  f <- function(x, y, rounds) {
    total <- 1
    for (round in 1:rounds) {
      total <- total + sum(x * total)
      y <- y / total
    }
    list(total, y)
  }
  fast <- expect_function(f, x / 1e3, x, 3L)
  for (odd in list(numeric(), 0.5, c(x, Inf), c(NA, x))) expect_function(fast, odd, x, 3L)
})

test_that("random loops of reductions and scalar code give R's answer", {
  one_of <- function(...) sample(list(...), 1L)[[1L]]
  scalar <- function() one_of("a", "b", "s[1]", "s[2]", "v[3]", "round", "0.5")
  statement <- function() {
    sprintf(one_of(
      "a <- mean(cos(v * %s + %s))", "b <- max(sin(v + %s)) * cos(%s)",
      "a <- sum(v > %s / 7) / length(v) + sin(%s)", "v <- sin(v * %s) + cos(%s)",
      "if (%s > 0.31) b <- a else a <- cos(%s)", "s <- c(cos(%s), sin(%s))",
      "s[round %%%% 2 + 1] <- sin(%s + %s)", "v[round] <- cos(%s - %s)",
      "b <- v[which.max(cos(v + %s))] + sin(%s)", "if (%s > 0.93) next; a <- sin(%s)",
      "if (%s > 0.11) v <- v * cos(%s)",
      "for (k in 1:2) { a <- mean(sin(v + %s)); v <- v + %s / 9 }",
      "if (round > 2 && %s > 0.97) break; b <- cos(%s)", "v <- cumsum(v * %s) / 999 + sin(v + %s)"
    ), scalar(), scalar())
  }
  for (seed in 1:6) {
    set.seed(seed)
    text <- c(
      "function(v, rounds) { a <- 0.2; b <- mean(v); s <- v[1:2]; for (round in 1:rounds) {",
      replicate(5, statement()), "}; list(a, b, s, v) }"
    )
    f <- eval(parse(text = text)[[1L]], globalenv())
    difference <- outcome_difference(compile_whole(f), f, list(x, 4L), 1e-7)
    expect_no_difference(if (length(difference)) c(text, difference))
  }
})
