# Data frames, lists and classes, passed and captured.

skip_if_repeated()

test_that("data frames are subscripted and assigned to", {
  expect_on_data(
    d[d$k > 2, ], d[c(1, 1), c("x", "f")], d[-1], dn["a", ], dn[1, 2], tail(d, 2),
    sapply(1:2, function(j) mean(d[[j]])), subset(d, k > 2 & ch == "u")
  )
  expect_function(function(d) {
    d[d$k > 2, "x"] <- 0
    d$f[2] <- "z"
    d$ch <- NULL
    d[c("x", "k")] <- lapply(d[c("x", "k")], abs)
    d
  }, function_data$d)
})

test_that("R does what compiled code would do no faster", {
  expect_mixed(function(d) {
    d[d < 0] <- NA
    list(na.omit(d), transform(d, E = A * 2), dist(d))
  }, function_data$dn)
  expect_mixed(function(x) list(cbind(x, diff(x)), na.omit(x)), ts(c(NA, 1, 2, 5), start = 2000))
  expect_mixed(function(d, name) d[name, "mpg"], mtcars, "Hornet Sp")
})

test_that("data frames are made, bound, split and used in arithmetic", {
  expect_on_data(
    data.frame(xn), data.frame(`a b` = 1:2, b = 1:4), data.frame(id = 1:4, mn), cbind(d, y = 1),
    rbind(d, d), log(abs(dn)) * 2, rowSums(dn > 0)
  )
  expect_on_data(
    split(d, l), sapply(split(d, l), function(part) mean(part$x)),
    do.call(rbind, lapply(split(dn, c(1, 2, 1, 2)), function(part) data.frame(n = nrow(part))))
  )
})

test_that("a tibble stays one, and is not taken for a data frame that came before it", {
  tibble <- structure(list(x = 1:3, y = c(2, 4, 8)), row.names = c(NA, -3L))
  fast <- expect_function(function(d) d[2:3, "y"], `class<-`(tibble, "data.frame"))
  class(tibble) <- c("tbl_df", "tbl", "data.frame")
  expect_identical(
    fast(tibble), structure(list(y = c(4, 8)), row.names = 1:2, class = class(tibble))
  )
  class(tibble) <- c("data.table", "data.frame")
  expect_error(fast(tibble), "A data.table has rules of its own")
})

test_that("a result can be given a class", {
  expect_function(function(x) {
    fit <- list(mean = mean(x), dropped = 1)
    fit$dropped <- NULL
    class(fit) <- "fit"
    fit$n <- length(x)
    list(fit, fit$mean, structure(x, class = c("a", "b")))
  }, function_data$x)
})

test_that("named settings and captured data are those at the call", {
  weights <- c(1, 2)
  fast <- expect_function(function(p) with(as.list(p), a - b * weights), c(a = 1, b = 2))
  weights <- c(x = 1, y = 2, z = 3)
  expect_function(fast, c(b = 5, a = 3))
})

test_that("what cannot be done is named, with what to do", {
  day <- as.Date("2020-01-01")
  expect_function_error(function(day) sqrt(day), day, .message = "Use `as.numeric()` first")
  expect_function_error(function(x) paste(x, "cm"), c(1, 2), .message = "Only the last")
  expect_function_error(function(x) table(ifelse(x > 1, "a", "b")), c(1, 2), .message = "levels = ")
  expect_function_error(function(x) Rcpp::evalCpp(x), 1, .message = "inside `Rcpp::evalCpp(x)`")
})

test_that("a new column is NA in the rows that are not assigned", {
  d <- data.frame(a = c(1, 2, 3), b = c(4, 5, 6))
  expect_function(d = d, function(d) {
    d[1L, "z"] <- 1
    d$y[d$a <= 2] <- 1
    d
  })
})

test_that("a data frame that gains a column in a loop is right or refused", {
  d <- data.frame(a = c(1, 2, 3), b = c(4, 5, 6))
  for (step in alist(d$total[i] <- d$a[i], d[i, "total"] <- d[i, 1], d[["total"]][i] <- i)) {
    f <- eval(bquote(function(d) {
      for (i in seq_len(nrow(d))) .(step)
      d
    }))
    expect_no_difference(outcome_difference(compile_whole(f), f, list(d), may_refuse = TRUE))
  }
})

test_that("a mask that is longer than its target extends it", {
  expect_as_function(
    list(x = c(1, 2), l = c(TRUE, FALSE, FALSE, FALSE)), replace(x, l, 0), replace(x, rev(l), 0),
    x[!l], replace(x, TRUE, 5), replace(x, c(FALSE, TRUE), 5), .again = list(list(x = numeric()))
  )
  long <- c(TRUE, FALSE, FALSE)
  expect_function_error(function(m, l) m[l, ], diag(2), long, .message = "too long")
})

test_that("factor() drops an NA level", {
  expect_function(function(f) factor(f), addNA(factor(c("x", NA))))
})
