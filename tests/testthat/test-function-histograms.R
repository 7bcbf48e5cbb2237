# Histograms and scatters at sizes that take a GPU through each of its methods.

# The steps of a call whose long arguments are on the device.
resident_steps <- function(fast, ...) {
  given <- lapply(list(...), function(x) if (length(x) > 100L) gpuArray(x) else x)
  gpuProfile(do.call(fast, given))
}

expect_stays_on_gpu <- function(fast, ..., .bytes = 4000) {
  force(fast)
  if (on_cpu()) return(invisible())
  steps <- resident_steps(fast, ...)
  devices <- steps$device[steps$kind == "launch"]
  expect_true(length(devices) %in% 1:30 && !"cpu" %in% devices)
  expect_lt(sum(steps$bytes, na.rm = TRUE), .bytes)
}

test_that("totals are R's for any number of groups, however skewed", {
  withr::local_seed(1)
  fast <- compile_whole(function(x, g) {
    list(tapply(x, g, mean, default = 0), tapply(x, g, max, default = 0), tabulate(g, nlevels(g)))
  })
  n <- 9001L
  for (groups in c(1L, 10L, 100L, 1000L, 5000L)) {
    codes <- ifelse(runif(n) < 0.4, 1L, sample(groups, n, TRUE))
    g <- factor(replace(codes, 7, NA), seq_len(groups))
    expect_function(fast, rexp(n), g)
  }
  expect_function(fast, replace(rexp(n), c(5, 60, 700), c(NA, Inf, -Inf)), g)
  expect_function(fast, numeric(), g[0])
})

test_that("very many groups are sorted into windows, which may be crowded or empty", {
  withr::local_seed(8)
  fast <- compile_whole(function(x, g) ave(x, g, FUN = sum))
  n <- 38000L
  groups <- 250000L
  codes <- c(sample(3000L, 14000L, TRUE), sample(1e5:2e5, n - 14003L, TRUE), groups, NA, NA)
  g <- structure(sample(codes), levels = as.character(seq_len(groups)), class = "factor")
  x <- rnorm(n)
  expect_equal(fast(x, g), ave(x, as.integer(g), FUN = sum), tolerance = 1e-14)
  if (!on_cpu()) expect_match(gpuProfile(fast(x, g))$name, "order", all = FALSE)
})

test_that("the default of ave() needs no sort", {
  withr::local_seed(10)
  x <- runif(3000)
  g <- factor(sample(c(1:50, NA), 3000, TRUE))
  fast <- expect_function(function(x, g) x - ave(x, g), x, g)
  expect_false("order" %in% gpuProfile(fast(x, g))$name)
})

test_that("a histogram's iterations can warn and fail", {
  withr::local_seed(9)
  x <- runif(9000)
  i <- sample(9000L)
  g <- factor(sample(700L, 9000, TRUE))
  fast <- expect_function(function(x, i, g) tapply(x[i] + (i + i), g, sum), x, i, g)
  expect_function(fast, x, replace(i, 5000, .Machine$integer.max), g)
  expect_function(fast, x, replace(i, 5000, 0L), g)
})

test_that("sums by group are compensated, and do not depend on the order of the threads", {
  withr::local_seed(2)
  fast <- compile_whole(function(x, g) rowsum(x, g)[, 1])
  for (groups in c(3L, 40L, 700L, 7000L)) {
    g <- rep(sample(groups, 6000L, TRUE), 3L)
    small <- runif(6000L)
    x <- c(1e10 * small, small, -1e10 * small)
    sums <- fast(x, g)
    withr::with_envvar(c(PTXSIM_SEED = 1, PTXSIM_SCHEDULE = "scattered"), {
      expect_identical(fast(x, g), sums)
    })
    expect_equal(sums, rowsum(small, g[1:6000])[, 1], tolerance = 1e-13)
  }
})

test_that("the last of the values for one position wins", {
  withr::local_seed(3)
  fast <- compile_whole(function(x, i, v) {
    x <- sqrt(x)
    x[i] <- v
    sum(x * seq_along(x))
  })
  x <- runif(20000)
  for (i in list(sample(40L, 150L, TRUE), sample(3000L, 5000L, TRUE))) {
    expect_function(fast, x, i, runif(length(i)))
    expect_stays_on_gpu(fast, x, i, runif(length(i)))
  }
  few <- function(x, i) sum(replace(x * x, c(i, 3L, i), c(1, 2, 3)))
  expect_stays_on_gpu(expect_function(few, x, 7L), x, 7L)
  expect_function(fast, x, c(i, 20010L), runif(length(i) + 1L))
  z <- complex(real = x, imaginary = 1)
  expect_function(function(z, i) replace(z, i, z[seq_along(i)]), z, i)
})

test_that("a shuffle draws the same cards on every device", {
  skip_without_gpu()
  draw <- function(n, size) sample(n, size)
  shuffles <- list(compile_whole(draw), compile_whole(draw, device = "cpu"))
  for (sizes in list(c(1, 1), c(3, 3), c(900, 900), c(5000, 1000), c(10, 0))) {
    drawn <- lapply(shuffles, function(fast) withr::with_seed(4, fast(sizes[1], sizes[2])))
    expect_identical(drawn[[1L]], drawn[[2L]])
  }
  expect_stays_on_gpu(compile_whole(function(x) sample(x)), runif(1000))
})

test_that("loops that count or assign at computed positions give R's bits", {
  withr::local_seed(5)
  x <- runif(3000)
  g <- sample(20L, 3000, TRUE)
  tally <- function(x, g, k, start, step = 1, from = 0) {
    sums <- rep(from, k)
    counts <- rep(start, k)
    for (i in seq_along(x)) {
      if (g[i] == 3L) next
      sums[g[i]] <- sums[g[i]] - step
      if (x[i] > 0.5) counts[g[i]] <- counts[g[i]] + 2L
    }
    c(sums, counts)
  }
  fast <- expect_function(tally, x, g, 25L, 0L)
  expect_stays_on_gpu(fast, x, g, 25L, 0L)
  expect_function(fast, x, g, 25L, .Machine$integer.max - 150L)
  expect_function(fast, x, g, 25L, NA_integer_)
  for (case in list(c(0.1, 0), c(1, 0.1), c(1, 9 - 2^53), c(NA, 0))) {
    expect_identical(fast(x, g, 25L, 0L, case[1], case[2]), tally(x, g, 25L, 0L, case[1], case[2]))
  }
  expect_function(fast, x[1:30], g[1:30], 25L, 0L)
  expect_function(fast, x, replace(g, 2000, 30L), 25L, 0L)

  latest <- function(x, g, k) {
    seen <- numeric(k)
    for (i in seq_along(x)) if (x[i] < 0.1) seen[g[i]] <- x[i]
    seen
  }
  expect_stays_on_gpu(expect_function(latest, x, g, 25L), x, g, 25L)
})

test_that("a loop's sums by group keep their order, unless fast-math relaxes it", {
  withr::local_seed(6)
  add_up <- function(x, g, k) {
    sums <- numeric(k)
    for (i in seq_along(x)) sums[g[i]] <- sums[g[i]] + x[i]
    sums
  }
  x <- rnorm(3000)
  g <- sample(9L, 3000, TRUE)
  expect_identical(compile_whole(add_up)(x, g, 9L), add_up(x, g, 9L))

  expect_relaxed <- function(f, ...) {
    fast <- compile_whole(f, .fastMath = TRUE)
    expect_equal(fast(...), f(...), tolerance = 1e-12)
    expect_stays_on_gpu(fast, ...)
  }
  expect_relaxed(add_up, x, g, 9L)
  points <- matrix(runif(12000), 1000)
  expect_relaxed(function(x, centres) {
    for (round in 1:2) {
      sums <- 0 * centres
      sizes <- numeric(nrow(centres))
      for (i in seq_len(nrow(x))) {
        nearest <- which.min(abs(centres[, 1] - x[i, 1]))
        sums[nearest, ] <- sums[nearest, ] + x[i, ]
        sizes[nearest] <- sizes[nearest] + 1
      }
      centres <- sums / sizes
    }
    centres
  }, points, points[1:10, ])
  expect_relaxed(function(x, g, k) {
    sums <- squares <- matrix(0, k, ncol(x))
    for (j in seq_len(ncol(x))) for (i in seq_along(g)) sums[g[i], j] <- sums[g[i], j] + x[i, j]
    for (i in seq_along(g)) {
      for (j in seq_len(ncol(x))) squares[g[i], j] <- squares[g[i], j] + x[i, j]^2
    }
    sums / squares
  }, points, g[1:1000], 9L)
})

test_that("a loop that also reads its totals stays in order", {
  withr::local_seed(7)
  expect_function(function(x, g, k) {
    running <- moved <- numeric(k)
    stale <- integer(k)
    so_far <- x
    for (i in seq_along(x)) so_far[i] <- running[g[i]] <- running[g[i]] + 1
    for (i in seq_along(x)) {
      old <- stale[g[i]]
      stale[1] <- stale[1] + 1L
      stale[g[i]] <- old + 1L
    }
    for (i in seq_along(x)) moved[g[i]] <- moved[k + 1L - g[i]] + 1
    c(so_far, stale, moved)
  }, runif(2000), sample(10L, 2000, TRUE), 10L)
})
