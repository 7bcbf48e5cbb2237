# Nests whose iterations are shared by a GPU's blocks, and reductions that end on the device.

in_blocks <- function(code) {
  code <- substitute(code)
  caller <- parent.frame()
  for (version in c("block", "team")) {
    withr::with_options(list(gpukernel.version = version), eval(code, caller))
  }
}

tall <- matrix(sin(seq_len(1100 * 5)), ncol = 5)

test_that("blocks share reductions along columns and along rows", {
  skip_without_gpu()
  holed <- replace(tall, c(7, 2500), c(NA, NaN))
  in_blocks({
    expect_function(function(m) colSums(m, na.rm = TRUE), holed)
    expect_function(function(m) rowSums(m), matrix(tall, 11))
    expect_function(function(m) apply(m, 1, which.max), matrix(tall, 11))
    expect_function(function(m) sum(apply(m, 2, function(x) max(x) * sd(x))), tall)
  })
})

test_that("a block's warps agree on a total under fast-math", {
  skip_without_gpu()
  spread <- function(m) {
    for (j in seq_len(ncol(m))) m[, j] <- sum(m[, j])
    m
  }
  in_blocks({
    found <- gpuFunction(spread, .fastMath = TRUE, strict = TRUE)(tall)
    expect_equal(found, spread(tall))
    expect_identical(found, found[rep(1L, nrow(tall)), ])
  })
})

test_that("blocks share scans, filters and the arrays that an iteration makes", {
  skip_without_gpu()
  in_blocks({
    expect_function(function(m) apply(m, 2, function(x) cumsum(cummax(x))), tall)
    expect_function(function(m) {
      sapply(seq_len(ncol(m)), function(j) {
        kept <- m[m[, j] > j / 10, j]
        sum(kept * rev(kept))
      })
    }, tall)
  })
})

test_that("blocks meet between the rounds of a serial loop", {
  skip_without_gpu()
  smooth <- function(m) {
    sapply(seq_len(ncol(m)), function(j) {
      u <- m[, j]
      for (round in seq_len(j)) {
        u <- (u + rev(u)^2) / max(abs(u))
        u[1] <- u[700]
      }
      sum(u)
    })
  }
  in_blocks(expect_function(smooth, tall))
})

test_that("a failure in one thread ends all that wait for it", {
  skip_without_gpu()
  f <- function(m, bad) {
    apply(m, 2, function(x) {
      y <- sapply(seq_along(x), function(i) if (i == bad) stop("found it") else x[i])
      sum((y - mean(y))^2)
    })
  }
  in_blocks({
    expect_function(f, tall, 0)
    expect_error(compile_whole(f)(tall, 1000), "found it")
  })
})

test_that("a few long columns or rows fill the card, and give the same bits each time", {
  skip_without_gpu()
  long <- sin(seq_len(4e5))
  for (case in list(
    list(function(m) colSums(m), matrix(long, ncol = 4)),
    list(function(m) rowSums(m), matrix(long, nrow = 4))
  )) {
    fast <- compile_whole(case[[1]])
    steps <- gpuProfile(first <- fast(case[[2]]))
    expect_equal(first, case[[1]](case[[2]]))
    expect_identical(fast(case[[2]]), first)
    expect_equal(sum(steps$kind == "launch"), 1)
    expect_gt(max(steps$threads, na.rm = TRUE), 4e4)
  }
})

test_that("the states of chunks never leave the device", {
  skip_without_gpu()
  x <- sin(seq_len(6e4))
  there <- gpuArray(x)
  for (f in list(function(x) sum(x^2), function(x) cumsum(x), function(x) x[x > 0.5])) {
    fast <- compile_whole(f)
    steps <- gpuProfile(got <- fast(there))
    expect_equal(got[], f(x))
    expect_lte(sum(steps$bytes, na.rm = TRUE), 64)
  }
})

test_that("work that may be long goes in slices, with the same result", {
  skip_without_gpu()
  halvings <- function(x, limit) {
    sum(sapply(x, function(value) {
      for (k in seq_len(limit)) {
        value <- value / 2
        if (value < 1) break
      }
      k
    }))
  }
  x <- rep_len(c(1, 3, 9), 6e5)
  fast <- compile_whole(halvings)
  for (limit in c(10L, 1000000000L)) {
    steps <- gpuProfile(got <- fast(x, limit))
    expect_identical(got, 1400000L)
    launches <- sum(steps$kind == "launch" & !endsWith(steps$name, "_combine"))
    if (limit == 10L) expect_identical(launches, 1L) else expect_gt(launches, 1L)
  }
})

test_that("a nest whose long loops lie inside short ones is not left to a few threads", {
  skip_without_gpu()
  withr::local_seed(11)
  points <- matrix(runif(120000), ncol = 3)
  cluster <- sample(2L, nrow(points), TRUE)
  fast <- expect_function(function(x, cluster, k) {
    centres <- matrix(0, k, ncol(x))
    for (j in seq_len(k)) centres[j, ] <- colMeans(x[cluster == j, , drop = FALSE])
    centres
  }, points, cluster, 2L)
  # Each cluster's filter and means are launched by the host.
  expect_gt(sum(gpuProfile(fast(points, cluster, 2L))$kind == "launch"), 6)
})

test_that("a few long iterations with serial steps are launched one by one", {
  skip_without_gpu()
  ranks <- function(m) apply(m, 2, function(x) replace(x, order(x), seq_along(x)))
  m <- matrix(sin(seq_len(2e4)), ncol = 2)
  fast <- expect_function(ranks, m)
  steps <- gpuProfile(fast(m))
  expect_gte(sum(steps$kind == "launch" & steps$name == "order"), ncol(m))
})
