# Serial code reads and writes a few elements of an array that stays on the GPU.

# Long vectors are on the device. Gives the bytes that a second call copies to or from the host.
bytes_moved <- function(f, ...) {
  fast <- compile_whole(f)
  arguments <- lapply(list(...), function(x) if (length(x) > 1000) gpuArray(x) else x)
  got <- do.call(fast, arguments)
  expect_equal(as.vector(got[]), as.vector(f(...)))
  steps <- gpuProfile(do.call(fast, arguments))
  sum(steps$bytes[steps$kind == "copy"])
}

expect_stays <- function(f, ...) {
  bytes <- bytes_moved(f, ...)
  if (!on_cpu()) expect_lt(bytes, 1000)
}

x <- sin(1:20000)

test_that("boundary values do not move their array", {
  expect_stays(u = x, function(u) {
    n <- length(u)
    for (k in 1:3) {
      u[2:(n - 1)] <- (u[1:(n - 2)] + u[3:n]) / 2
      u[1] <- u[2]
      u[n] <- 2 * u[n - 1] + k
    }
    u
  })
})

test_that("a negative integer keeps its sign when it is read and widened", {
  expect_stays(function(i) i[7] / 2 + sum(i * i[9] > 0), -(1:20000))
})

test_that("elements of each type are stored, loaded and copied", {
  f <- function(x) {
    u <- rev(x)
    kept <- u[5]
    u[5] <- u[4]
    u[2] <- kept
    u[3] <- kept
    rev(u)
  }
  with_na <- function(x) replace(x, length(x) - 3L, NA)
  for (data in list(with_na(x), with_na(-(1:20000)), with_na(x > 0), as.raw(1:20000 %% 256),
                    complex(real = x, imaginary = -x))) {
    expect_stays(f, data)
  }
})

test_that("short ranges and short loops do not move their array", {
  expect_stays(x = x, k = 4L, function(x, k) {
    u <- rev(x)
    u[1:3] <- 0
    for (j in 2:k) u[j + 10] <- u[j + 9] + u[j + 100]
    rev(u) * sum(u[12:13])
  })
  expect_stays(function(x) rev(c(x[3], cumsum(rep(1, 3)), 2 * x, 0)), x)
})

test_that("a loop that may end at any time moves its array only if it goes on", {
  long <- seq(0, 1, length.out = 5e5)
  expect_stays(sorted = long, function(sorted) {
    low <- 1L
    high <- length(sorted)
    while (low < high) {
      middle <- (low + high) %/% 2L
      if (sorted[middle] < 0.3) low <- middle + 1L else high <- middle
    }
    low
  })
  mark_below <- function(u, limit) {
    for (k in seq_along(u)) {
      if (u[k] >= limit) break
      u[k] <- -k
    }
    c(k, u[1:40])
  }
  fast <- compile_whole(mark_below)
  on_device <- gpuArray(long)
  for (last in c(1, 5, 32:35, 1000)) {
    steps <- gpuProfile(got <- fast(on_device, long[last]))
    expect_identical(got[], mark_below(long, long[last]))
    # The input is copied once within the GPU, before it is changed.
    if (!on_cpu()) expect_identical(sum(steps$bytes > 1e6, na.rm = TRUE) > 1, last > 33)
  }
})

test_that("an array grows where it is", {
  f <- function(x) {
    u <- rev(x)
    for (k in 1:3) {
      u[length(u) + 2] <- k
      u <- rev(u)
    }
    u
  }
  # Each round copies it once, within the GPU.
  expect_lt(bytes_moved(f, x), 3.1 * 8 * length(x))
})

test_that("an array that launches only read comes to the host once it has been read often", {
  fast <- compile_whole(function(x) {
    u <- rev(x)
    total <- numeric(2000)
    for (k in 1:100) total <- rev(total) + u[1:2000] * (if (u[k] > 0) 2 else 3)
    total
  })
  on_device <- gpuArray(x)
  expect_lt(sum(gpuProfile(fast(on_device))$kind == "copy"), 30)
})

test_that("many accesses move the array once", {
  f <- function(x, k) {
    u <- rev(x)
    for (i in 1:3) {
      for (j in 2:k) u[j] <- u[j - 1] / 2 + u[j]
    }
    rev(u)
  }
  for (k in c(8L, 20000L)) expect_lt(bytes_moved(f, x, k), 2.1 * 8 * length(x))
})

test_that("a store reaches both copies of an array", {
  expect_function(x = x, function(x) {
    u <- rev(x)
    cat(u[[1]], "\n")
    k <- 1
    while (u[k] < 0.99999) k <- k + 1
    u[k] <- 7
    cat(u[k], max(u), "\n")
    u[1] <- u[k]
    list(u, rev(u))
  })
})

test_that("an input is copied before its copy is changed, by whatever changes it", {
  fast <- compile_whole(f <- function(x, way) {
    u <- x
    for (k in seq_len(way > 0)) {
      if (way == 1) u[3] <- u[4] + 1
      if (way == 2) u[3] <- x[5]
      if (way == 3) u[101:200] <- 0
      if (way == 4) for (j in 2:length(u)) u[j] <- u[j - 1] / 2 + u[j]
      if (way == 5) u <- rev(u)
    }
    u
  })
  on_device <- gpuArray(x)
  for (way in 0:5) {
    expect_equal(fast(x, way), f(x, way))
    expect_equal(fast(on_device, way)[], f(x, way))
  }
  expect_identical(list(x, on_device[]), rep(list(sin(1:20000)), 2))
})
