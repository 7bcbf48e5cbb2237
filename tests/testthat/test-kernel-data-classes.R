# A kernel holds factors, dates, times and durations as numbers. It gives R's answer or refuses.

on_first <- function(code, a, b, out = 0) {
  run_once(eval(bquote(function(out, a, b) out[1] <- .(code))), out, a, b)
}
expect_as_r <- function(code, a, b = 0) {
  code <- substitute(code)
  expect_identical(on_first(code, a, b), as.numeric(eval(code)), label = deparse1(code))
}
expect_no_answer <- function(code, a, b = 0) {
  expect_refused(on_first(substitute(code), a, b), "cannot give R's answer")
}

day <- as.Date("2020-03-01") + 0:2
time <- as.POSIXct("2020-03-01", tz = "UTC") + 3600 * (0:2)
hours <- as.difftime(c(1, 30), units = "hours")
minutes <- as.difftime(c(1, 30), units = "mins")
kind <- factor(c("x", "y"))
cylinders <- factor(c(8, 4))

test_that("a factor's codes never stand for its labels", {
  expect_as_r(a[1] == b[2], kind, kind)
  expect_as_r(a[1] < b[2], ordered(kind), ordered(kind))
  expect_as_r(a[1] == 2, factor(2:1))
  expect_as_r(as.integer(a[1]) * 2, cylinders)
  expect_as_r(b[a[1]], cylinders, c(10, 20))
  expect_no_answer(a[1] * 2, cylinders)
  expect_no_answer(sqrt(a[1]), cylinders)
  expect_no_answer(sum(a), cylinders)
  expect_no_answer(length(a[1]:a[2]), cylinders)
  expect_no_answer(a[1] == TRUE, factor(1:2))
  expect_no_answer(a[1] == 4, cylinders)
  expect_no_answer(a[1] %in% c(4, 6), cylinders)
  expect_no_answer(a[1] < b[2], kind, kind)
  expect_no_answer(a[1] == b[1], kind, factor("y", c("y", "x")))
  expect_no_answer(a$cyl[1] == 4, data.frame(cyl = cylinders))
  expect_no_answer((if (b > 0) a[1] else 1) + 1, cylinders, 1)
  expect_no_answer((function(v) v / 2)(a[1]), gpuArray(cylinders))
})

test_that("a factor takes only elements of one with its levels", {
  assign_first <- function(a, b) run_once(function(a, b) a[1] <- b[2], a, b)
  expect_identical(assign_first(kind, kind), replace(kind, 1, "y"))
  expect_identical(run_once(function(a) a[1] <- NA, kind), replace(kind, 1, NA))
  expect_identical(run_once(function(a) a[2] <- if (is.na(a[1])) NA else a[1], kind), kind[c(1, 1)])
  expect_refused(assign_first(factor(c(FALSE, TRUE)), c(TRUE, TRUE)), "cannot give R's answer")
  expect_refused(assign_first(factor(0:2), c(1, 2)), "cannot give R's answer")
  expect_refused(assign_first(kind, factor(c("y", "z"))), "cannot give R's answer")
})

test_that("dates, times and durations are not mixed by their stored numbers", {
  expect_as_r(a[3] - b[1] > 1, day, day)
  expect_as_r(a[1] + 7 > b[3], day, day)
  expect_as_r(a[1] + 7200 >= b[3], time, time)
  expect_as_r(a[2] / 4 > b[1], hours, hours)
  expect_as_r(as.numeric(a[3]) - as.numeric(b[1]), time, day)
  expect_no_answer(a[3] - b[1] > 7, time, time)
  expect_no_answer(a[1] == b[1], day, time)
  expect_no_answer(a[1] == b[1], hours, minutes)
  expect_no_answer(a[1] + b[1], day, gpuArray(hours))
  expect_no_answer(a[1] * 2, day)
  expect_refused(on_first(quote(a[1]), day, 0, out = time), "cannot give R's answer")
})

test_that("a kernel that has run on plain numbers still minds a class", {
  twice <- compileGPUKernel(function(out, a) out[1] <- a[1] * 2)
  expect_identical(.gpu(twice, 0, 2:1, threads = 1), 4)
  expect_refused(.gpu(twice, 0, cylinders, threads = 1), "the factor `a`")
  expect_identical(.gpu(twice, 0, 3L, threads = 1), 6)
})
