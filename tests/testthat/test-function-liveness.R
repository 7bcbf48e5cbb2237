# Which variables a region gives back to the frame in which R runs a function.

test_that("a region gives back a variable that it reads and a closure assigns", {
  expect_mixed(function(x) {
    total <- 0
    date()
    sapply(x, function(v) total <<- total + v)
    date()
    total
  }, c(1, 2, 3))
  expect_mixed(function(x) {
    total <- 0
    add <- function(v) total <<- total + v
    for (v in x) {
      add(v)
      if (total > 2) break
    }
    date()
    total
  }, c(1, 2, 3))
  expect_mixed(function(x, total = 0, add = function(v) total <<- total + v) {
    date()
    list(total, add)
    date()
    for (v in x) if (total < 2) add(v)
    date()
    total
  }, c(1, 2, 3), .loops_in_r = NA)
})
