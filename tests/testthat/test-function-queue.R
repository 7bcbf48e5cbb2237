# A GPU's launches are queued, so host code runs ahead of them. R must not be able to tell.

# As `observe()`, with the start of an error's message for its value, and the generator's state.
seen <- function(f, ...) {
  withr::local_seed(1)
  outcome <- observe(f(...))
  list(said = outcome$said, failed = outcome$failed, seed = globalenv()$.Random.seed)
}

checked <- function(x, limit, text) sapply(x, function(v) if (v > limit) stop(text) else v + 1)

test_that("the first failure is raised, and nothing after it is seen", {
  f <- function(x, first, second, third) {
    for (k in 1:3) {
      cat("round", k, "\n")
      x <- sapply(x, function(v) if (v > first) stop("first") else v + 1)
      x <- rev(sort(x))
      x <- sapply(x, function(v) if (v > second) stop("second") else v + 1)
      x <- sort(x)
      if (k > third) stop("third")
      warning("late")
      u <- runif(1)
    }
    x + u
  }
  fast <- compile_whole(f, random = "R")
  x <- seq(0, 1, length.out = 300)
  limits <- list(c(0, 0, 0), c(9, 0, 0), c(9, 9, 0), c(2, 9, 1), c(9, 3, 1), c(9, 9, 2))
  for (limit in limits) {
    call <- function(g) g(x, limit[1], limit[2], limit[3])
    expect_identical(seen(call, fast), seen(call, f))
    expect_error(suppressWarnings(capture.output(call(fast))),
                 conditionMessage(observe(call(f))$value))
  }
})

test_that("a failure amid many launches stops them, and the next call is whole", {
  f <- function(x, rounds, limit) {
    for (k in seq_len(rounds)) {
      x <- sapply(rev(x), function(v) if (v > limit) stop("too large in round ", k) else v + 1)
    }
    x
  }
  fast <- compile_whole(f)
  x <- rep(0, 40)
  for (limit in c(0.5, 126.5, 300.5)) {
    expect_error(fast(x, 1e9, limit), sprintf("round %d", limit + 1.5))
  }
  expect_function(fast, x, 300, 1e3)
})

test_that("a launch does not read what a failed one never wrote", {
  f <- function(x, at) {
    places <- order(sapply(at, function(v) if (v < 0) stop("negative") else v))
    cumsum(x[places])[places]
  }
  fast <- compile_whole(f)
  expect_error(fast(sin(1:3000), c(1:2999, -1)), "negative")
  expect_function(fast, sin(1:3000), 3000:1, .floor = 1)
})

test_that("an endless loop after a failure is left", {
  f <- function(x, step) {
    x <- sort(sapply(x, function(v) if (v < 0) stop("negative") else v))
    u <- 1
    while (u > 0) u <- (u + step) %% 7 + 1
    x + u
  }
  expect_error(compile_whole(f)(c(1:99, -1), 1), "negative")
})

test_that("warnings keep their iterations and their order", {
  f <- function(x) {
    for (k in 1:4) {
      x <- rev(ifelse(is.nan(sqrt(x - 2 * (k %% 2))), x, x / 2))
      if (k == 2) warning("between")
    }
    x
  }
  expect_function(f, seq(0, 1, length.out = 100), .counts_warnings = TRUE)
})
