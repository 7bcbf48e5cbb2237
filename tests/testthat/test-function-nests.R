# Maps over a matrix that are fused with the reductions along its rows or columns.

set.seed(1)
tall <- matrix(runif(259 * 5), 259)
wide <- matrix(runif(67 * 257), 67)

launches <- function(fast, ...) {
  steps <- gpuProfile(fast(...))
  length(unique(sub("_combine$", "", steps$name[steps$kind == "launch"])))
}

expect_one_launch <- function(f, x) {
  fast <- expect_function(f, x, .floor = 1)
  expect_identical(launches(fast, x), 1L, info = deparse1(body(f)))
  invisible(fast)
}

softmax <- function(x) {
  odds <- exp(x - apply(x, 1, max))
  odds / rowSums(odds)
}

test_that("short rows are read once", {
  expect_one_launch(function(x) prop.table(x, 1), tall)
  expect_one_launch(function(x) x - rowMeans(x), tall)
  expect_one_launch(function(x) {
    density <- exp(-x^2 / 2)
    total <- rowSums(density)
    list(density, total, density / total, sum(log(total)))
  }, tall)
})

test_that("columns are read once", {
  expect_one_launch(function(x) scale(x), wide)
  expect_one_launch(function(x) x - rep(colMeans(x), each = nrow(x)), wide)
})

test_that("other shapes keep their separate loops", {
  fast <- expect_one_launch(softmax, tall)
  expect_identical(nrow(explain(fast, tall)$kernels), 1L)
  expect_function(fast, wide)
  expect_gt(launches(fast, wide), 1L)
  expect_function(fast, tall[, 1, drop = FALSE])
  expect_function(fast, replace(tall, c(3, 300, 700), c(NA, Inf, -Inf)))
})

test_that("a fused nest is right in each mapping", {
  by_column <- function(x) {
    odds <- exp(sweep(x, 2, apply(x, 2, max)))
    sweep(odds, 2, colSums(odds), "/")
  }
  for (version in c("outer", "inner", "serial", if (!on_cpu()) c("block", "team"))) {
    withr::local_options(gpukernel.version = version)
    expect_function(by_column, wide)
  }
})

test_that("a loop that needs other rows waits for them", {
  expect_function(function(x) {
    total <- rowSums(x)
    list(x / rev(total), x / total / sum(total))
  }, tall)
  expect_function(function(x) {
    odds <- exp(x - rowMeans(x))
    rowSums(odds * odds[rev(seq_len(nrow(x))), ])
  }, tall)
})

test_that("errors and warnings come in R's order", {
  checked <- function(x) {
    total <- apply(x, 1, function(row) if (sum(row) > 50) stop("large total") else sum(row))
    share <- x / total
    share[] <- vapply(share, function(v) if (v < 0) stop("negative share") else v, 0)
    share
  }
  expect_function_error(checked, replace(tall, c(1, 259), c(-0.01, 99)), .message = "large total")
  expect_function_error(checked, replace(tall, 1, -0.01), .message = "negative share")
  expect_function(function(x) log(x - rowMeans(x)), tall, .counts_warnings = TRUE, .floor = 1)
})
