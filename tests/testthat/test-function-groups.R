# Factors, tables and totals by group.

test_that("factors are made, changed and compared", {
  expect_on_data(
    factor(ka), factor(ch), factor(k, 1:3), factor(l, labels = c("no", "yes")), droplevels(f),
    rev(f), c(f, fa), replace(f, 1, "z"), `levels<-`(f, c("a", "b", "c", "d")), fa == "u",
    factor(k) == 1, factor(f, ordered = TRUE) > "u", as.numeric(as.character(factor(k)))
  )
})

test_that("tables count as R's do", {
  expect_on_data(
    table(k), table(fa, useNA = "ifany"), table(l, group = f), table(d[c("k", "f")]),
    table(k)["2"],
    .again = list(list(k = 1000L * function_data$k))
  )
  expect_on_data(
    sort(table(ch)), names(which.max(table(f))), prop.table(counts), proportions(counts, 2),
    marginSums(counts, 1), as.data.frame(table(f)), tabulate(f), as.numeric(names(table(k)))
  )
})

test_that("intervals have R's ends and labels", {
  fast <- compile_whole(function(x, breaks, right, ends) {
    cut(x, breaks, right = right, include.lowest = ends)
  })
  x <- c(function_data$xa, -1, 0, 1)
  cuts <- list(c(-1, 0, 1), c(-Inf, 0.125, 2.675, 1235, Inf), c(1.001, 1.002, -1e-5, 99950, Inf), 4)
  for (breaks in cuts) {
    for (right in c(TRUE, FALSE)) expect_function(fast, x, breaks, right, right)
  }
  expect_function(fast, x, c(-1, 0, 1), FALSE, TRUE)
  expect_on_data(cut(x, 2, c("low", "high")), table(cut(x, quantile(x))))
})

test_that("totals by group take empty groups, NA and two ways", {
  expect_on_data(
    tapply(xa, fa, mean, na.rm = TRUE), tapply(k, f, sum, default = 0L), tapply(x, ch, median),
    tapply(x, list(f = f, l = l), max), rowsum(x, k)
  )
  averaged <- compile_whole(function(x, g) ave(x, g) + 1L)
  for (g in list(c(1L, 1L), c(NA_integer_, NA))) expect_function(averaged, 1:2, g)
  expect_function(averaged, integer(), integer())
  expect_on_data(ave(x), ave(x, f, l), ave(k, fa, FUN = cumsum), split(x, 1:2), split(f, l))
})

test_that("tapply() gives the type of `default` if no group has a value", {
  none <- factor(c(NA, NA), levels = 1:2)
  f <- function(x, g) list(tapply(x, g, sum), tapply(x, list(g, g), median, default = 0L))
  fast <- expect_function(f, c(1.5, 2), none)
  expect_function(fast, numeric(), none[0])
  expect_function(fast, c(1.5, 2), factor(c(2, 2), levels = 1:2))
})
