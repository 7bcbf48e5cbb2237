memory_of <- function(release = FALSE) {
  memory <- gpuMemory(release)
  memory[memory$device == gpuStream()$device, ]
}

test_that("memory is counted, reused and given back", {
  before <- memory_of(release = TRUE)$used
  x <- gpuArray(raw(1e6))
  expect_identical(memory_of()$used, before + 1e6)
  rm(x)
  gc()
  expect_gte(memory_of()$pooled, 1e6)
  pooled <- memory_of()$pooled
  x <- gpuArray(raw(9e5))
  expect_identical(memory_of()$pooled, pooled - 1e6)
  expect_identical(x[], raw(9e5))
  expect_identical(memory_of(release = TRUE)$pooled, 0)
})

test_that("rebinding a large array a thousand times stays bounded", {
  skip_if_repeated()
  memory <- in_new_process({
    x <- gpuArray(raw(2^23))
    for (k in 1:1000) x <- gpuArray(x)
    memory <- gpuMemory()
    memory[which.max(memory$peak), ]
  })
  expect_lte(memory$peak, 2^25 + if (on_cpu()) 2^28 else memory$total / 16)
})

test_that("subscripts of a gpuArray are R's", {
  vector <- c(a = 1.5, b = 2, c = NA, d = 4)
  grid <- array(1:24, 2:4, list(row = c("p", "q"), NULL, letters[1:4]))
  cases <- list(
    list(vector, alist(
      x[2], x[-1], x[c(4, 1, 1)], x[c(0, 9, NA, 2)], x[c(TRUE, FALSE)], x[c("d", "z")], x[NULL],
      x[2.9], x[NA], x[factor(c("u", "v"))]
    )),
    list(grid, alist(
      x[5:9], x[2, , ], x[, 2, "c"], x["q", -1, c(4, 1), drop = FALSE], x[c(1, NA), 1, ], x[, , ],
      x[, 0, ], x[cbind(2, 1:3, 4)], x[grid > 20], x[1, 1, 1], x[c(TRUE, FALSE), , 2]
    )),
    list(factor(c("u", "v", "u")), alist(x[2:3], x[1, drop = TRUE])),
    list(as.Date("2020-01-01") + 0:2, alist(x[3])),
    list(ts(1:4), alist(x[2:3])), list(table(c(1, 1, 2)), alist(x["2"])),
    list(c(1i, 2), alist(x[2:3])), list(as.raw(1:3), alist(x[c(3, 5)]))
  )
  for (case in cases) {
    array <- gpuArray(case[[1]])
    for (code in case[[2]]) {
      expect_identical(eval(code, list(x = array)), eval(code, list(x = case[[1]])), info = code)
    }
  }
  x <- gpuArray(grid)
  expect_identical(as.vector(x), 1:24)
  expect_identical(as.array(x), grid)
  for (code in alist(x[3, 1, 1], x[1, 1], x[c(-1, 1)], x["z", 1, 1], x[list(1)])) {
    expect_error(eval(code), "subscript", class = "gpukernel_error")
  }
})

test_that("assignments into a gpuArray are R's, in place", {
  changes <- alist(
    x[2] <- 0L, x[, 2] <- 7:8, x[c(6, 1, 1)] <- 1:3, x[-1] <- NA, x[] <- 5:6, x["q", ] <- 9L,
    x[cbind(1, 3)] <- 4L, x[integer()] <- 1L
  )
  in_r <- list2env(list(x = matrix(1:6, 2, dimnames = list(c("p", "q"), NULL))))
  x <- other_name <- gpuArray(in_r$x)
  for (change in changes) {
    eval(change, in_r)
    eval(change)
    expect_identical(other_name[], in_r$x, info = change)
  }
  for (code in alist(x[7] <- 1L, x[NA] <- 1L, x[1] <- 0.5, x[1:3] <- 1:2, x[1] <- "a")) {
    expect_error(eval(code), class = "gpukernel_error")
  }
  expect_identical(unserialize(serialize(x, NULL))[], in_r$x)
})

test_that("a few elements do not bring the whole array", {
  x <- gpuArray(matrix(0, 1000, 1000))
  profile <- gpuProfile({
    x[c(1, 5e5, 1e6)] <- 1:3
    expect_identical(x[c(1e6, 5e5, 1)], c(3, 2, 1))
    expect_identical(sum(x[, 500]), 2)
  })
  expect_identical(profile$bytes, c(24, 24, 8000))
})

test_that("lengths pass 2^31", {
  skip_if(on_cpu() || on_simulator(), "takes 4 GB of the host's memory")
  n <- 2^31 + 8
  x <- gpuArray(raw(n))
  x[n - 1] <- 7
  .gpu(compileGPUKernel(function(x) x[length(x)] <- x[length(x) - 1]), x, blockDim = 1)
  expect_identical(length(x), n)
  expect_identical(x[c(1, n - 1, n)], as.raw(c(0, 7, 7)))
})
