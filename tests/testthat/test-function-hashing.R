# Matching by hash tables, and samples of large populations.

awkward <- c(0, -0, NA, NaN, Inf, -Inf, 1e-310, 0.1 + 0.2, 0.3, 2^53, 1:20, NA_real_ + 1, -NaN, 7)

test_that("keys are the same where R takes them as the same", {
  f <- function(x, y) list(match(x, y), duplicated(y), setdiff(x, y))
  fast <- expect_function(f, c(rev(awkward), 99), awkward, .tolerance = 0)
  expect_identical(fast(awkward, awkward[-3]), f(awkward, awkward[-3]))
  expect_identical(fast(awkward, awkward[-c(4, 32)]), f(awkward, awkward[-c(4, 32)]))
  for (n in c(0, 8, 9, 300)) expect_function(fast, (1:40)^2 %% 31, seq_len(n)^2 %% 97)
  g <- function(x, y) match(x, y, 0L)
  expect_function(g, c(NA, -3:25), awkward)
  expect_function(g, awkward, c(NA, 5:-9, .Machine$integer.max, 0L))
  expect_function(g, c("NA", NA, "", "zz", letters), c(rev(letters), "", NA, "b"))
})

test_that("a range is matched by arithmetic", {
  fast <- expect_function(function(x, a, b) match(x, a:b), c(awkward, 2.5, -1), 15L, -2L)
  expect_function(fast, awkward, 3L, 3L)
  expect_function(fast, awkward, 0L, 19L)
})

test_that("each iteration may have a table of its own", {
  l <- lapply(c(0, 3, 40, 9, 200), function(n) seq_len(n)^2 %% 53)
  f <- function(l, y) sapply(l, function(v) sum(y %in% v) + 1000 * length(unique(v)))
  expect_function(f, l, awkward)
})

# Whether slots are filled ahead of the function's loop, under a condition that is not constant.
is_built_ahead <- function(f, ...) {
  withr::local_options(gpukernel.dump = "hoist_precomputations", gpukernel.cache = FALSE)
  lines <- utils::capture.output(invisible(compile_whole(f)(...)))
  first_loop <- min(grep("^  [^ ].* = loop ", lines))
  builds <- grep("^  [^ ].* = if L[0-9]+ %", lines)
  any(builds < first_loop) && min(grep("= update ", lines)) < first_loop
}

test_that("a table that does not change is built once, even for a search in a branch", {
  f <- function(x, y) {
    s <- 0
    for (v in x) if (s < 50 && v %in% y) s <- s / 2 + v
    s
  }
  fast <- expect_function(f, as.double(1:60), (1:50)^2 %% 41)
  expect_true(is_built_ahead(f, as.double(1:60), (1:50)^2 %% 41))
  expect_function(fast, numeric(), (1:50)^2 %% 41)
  expect_function(fast, c(1, 3, 4), (1:50)^2 %% 41)
})

test_that("a table that changes, or may not exist, is not built ahead of its loop", {
  growing <- function(x, y) {
    for (v in x) if (!v %in% y) y <- c(y, v)
    y
  }
  expect_function(growing, (1:30)^2 %% 17, as.double(10:39))
  expect_false(is_built_ahead(growing, (1:30)^2 %% 17, as.double(10:39)))
  expect_function(function(x, y, is_set) {
    if (is_set) other <- y + 1
    s <- 0
    for (k in seq_along(x)) {
      if (!x[k] %in% y) y[k] <- x[k]
      if (is_set && x[k] %in% other) s <- s / 2 + k
    }
    c(y, s)
  }, (1:30)^2 %% 17, as.double(10:39), FALSE)
})

test_that("a small sample of a large population is the start of its shuffle", {
  fast <- compile_whole(function(n, k) sample(n, k))
  for (seed in 1:20) {
    set.seed(seed)
    whole <- fast(1000L, 1000L)
    set.seed(seed)
    expect_identical(fast(1000L, 60L), whole[1:60])
  }
  expect_length(unique(fast(2000000000L, 50L)), 50L)
  pairs <- compile_whole(function(n) replicate(200, sample(n, 3)))(4L)
  expect_true(all(pairs %in% 1:4) && all(apply(pairs, 2L, anyDuplicated) == 0L))
})

test_that("samples take memory for what is drawn, and for each thread", {
  skip_if_repeated()
  skip_if_not(on_cpu())
  peaks <- in_new_process({
    options(gpukernel.threads = 1)
    gpuFunction(function(n) sample(n, 5), strict = TRUE)(1e8)
    few <- max(gpuMemory()$peak)
    gpuFunction(function(x) replicate(32, sum(sample(x) * x)), strict = TRUE)(runif(2e4))
    c(few, max(gpuMemory()$peak))
  })
  expect_lt(peaks[1], 1e5)
  expect_lt(peaks[2], 16 * 8 * 2e4)
})
