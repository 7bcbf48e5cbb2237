test_that("a variable that starts as a number or a vector may become a matrix in a loop", {
  steps <- prop.table(matrix(c(1, 2, 3, 1, 5, 2, 1, 1, 4), 3), 1)
  labelled <- `dimnames<-`(steps, list(c("a", "b", "c"), c("A", "B", "C")))
  total <- compile_whole(function(start, m, n) {
    for (i in seq_len(n)) start <- start + m * i
    start
  })
  stationary <- compile_whole(function(m) {
    v <- c(x = 1, y = 0, z = 0)
    while (sum(abs(v %*% m - v)) > 1e-10) v <- v %*% m
    v
  })
  for (m in list(steps, labelled)) {
    expect_function(stationary, m)
    for (start in list(0, c(x = 1, y = 2, z = 3), 1:9 + 0)) {
      for (n in 0:2) expect_function(total, start, m, n)
    }
  }
  expect_error(suppressWarnings(total(1:10, steps, 1L)), class = "gpukernel_error")
})

test_that("R's functions are known behind another package's generics", {
  skip_if_not_installed("Matrix")
  expect_function(function(m) Matrix::det(Matrix::t(m)), diag(2) + 1)
})
