# The apply family, and lists of any length.

test_that("results are simplified and named as in R", {
  expect_on_data(
    sapply(xn, function(v) v * 2), sapply(ch, function(s) s == "u"), sapply(f, as.integer),
    sapply(fields, range), sapply(1:3, function(i) mn * i), mapply(function(a, b) c(a, b), xn, 1:2),
    sapply(k[1:2], function(i) mn * i, simplify = "array"), replicate(2, m), Map(`*`, vectors, 2)
  )
  expect_on_data(
    apply(mn, 1, function(r) r * 2), apply(mn, 2, which.max), apply(cube, 3, sum),
    apply(cube, c(3, 1), max), apply(m, 1, sum, simplify = FALSE)
  )
})

test_that("results may differ in length, or be NULL", {
  expect_on_data(sapply(k, seq_len), .again = list(list(k = c(2L, 2L))))
  expect_on_data(
    lapply(k, function(i) if (i > 2) i), unlist(lapply(k, function(i) if (i > 2) i)),
    do.call(rbind, lapply(k, function(i) if (i > 2) c(i, -i)))
  )
})

test_that("an empty call leaves the function fit for others", {
  expect_on_data(
    sum(as.numeric(sapply(x, function(v) rep(v, one)))), vapply(x, function(v) c(v, v), c(0, 0)),
    .again = list(list(x = numeric()), list(x = c(1, 2, 3)))
  )
})

test_that("results may be lists, data frames and named matrices", {
  expect_on_data(
    lapply(k, function(i) list(i = i, name = "a", part = x[1:i])),
    lapply(k[1:3], function(i) mn * i),
    sapply(lapply(k, function(i) list(a = i, b = -i)), `[[`, "b"),
    do.call(rbind, lapply(k, function(i) data.frame(i = i, half = i / 2)))
  )
  expect_function_error(
    function(k) t(sapply(k, function(i) list(i, 1))),
    1:9, .message = "Use `lapply()`"
  )
})

test_that("a loop fills a list in each of the usual ways", {
  expect_function(function(n) {
    sized <- vector("list", n + 1)
    grown <- joined <- named <- list()
    chain <- list(c(a = 1, b = 2))
    for (i in seq_len(n)) {
      sized[[i]] <- seq_len(i)
      sized[[1]] <- rep(i, 2)
      if (i %% 2 == 0) grown[[length(grown) + 1]] <- list(i = i, m = diag(i))
      joined <- c(joined, list(i / 2))
      named[[c("odd", "even")[2 - i %% 2]]] <- i
      chain[[i + 1]] <- chain[[i]] * 2
    }
    list(sized, grown, unlist(joined), named, named$odd, do.call(cbind, chain), rev(chain))
  }, 4)
  expect_function_error(function(n) {
    found <- list()
    for (i in seq_len(n)) found[[i]] <- if (i > 1) list(i) else i
    found
  }, 3, .message = "the same form")
})

test_that("lists are reduced, searched and bound", {
  expect_on_data(
    Reduce(`+`, matrices), Reduce(`+`, x, accumulate = TRUE, right = TRUE), Reduce(c, vectors),
    Reduce(`*`, x[1:3], m, accumulate = TRUE), Filter(function(v) length(v) > 1, vectors),
    Position(function(v) v > 1, x), Find(Negate(is.finite), xa), do.call(pmin, matrices),
    do.call(rbind, lapply(k[1:3], function(i) m * i)), rev(fields), head(vectors, 2)
  )
})

test_that("apply() names its rows only if every result has the same names", {
  expect_on_data(
    apply(mn, 1, sort), apply(mn, 2, function(v) v[order(v)[1:2]]), apply(mn, 1, rev),
    apply(mn, 2, function(v) c(low = min(v), high = max(v))), apply(mn, 1, quantile)
  )
})
