# What loops hold besides numbers: lists whose form changes, strings, functions and dates.

# Compiles `f` once, and compares it with R on each list of arguments.
expect_on_each <- function(f, ...) {
  fast <- compile_whole(f)
  for (arguments in list(...)) expect_no_difference(outcome_difference(fast, f, arguments))
}

test_that("a variable is NULL and later a list", {
  lowest <- function(x) {
    best <- NULL
    for (i in seq_along(x)) {
      if (is.null(best) || x[i] < best$value) best <- list(value = x[i], at = i, seen = x[1:i])
    }
    list(best, is.list(best), length(best), best$at, best[["seen"]], names(best))
  }
  expect_on_each(lowest, list(c(3, 1, 2)), list(numeric()))
  found <- function(x, limit) {
    above <- function(v) if (v > limit) list(v = v, inner = if (v > 2 * limit) list(twice = TRUE))
    total <- 0
    for (v in x) if (!is.null(r <- above(v))) total <- total + above(v)$v + length(r$inner)
    list(total, r)
  }
  expect_on_each(found, list(c(1, 5, 9), 4), list(c(9, 5), 4), list(c(9, 1), 4))
})

test_that("a list of results may hold NULL", {
  expect_function(function(x) lapply(x, function(v) if (v > 0) list(v = v)), c(1, -1, 2, 3, -4))
  expect_function(function(keys) {
    memo <- vector("list", max(keys))
    for (k in keys) {
      memo[[k]] <- if (is.null(memo[[k]])) list(count = 1) else list(count = memo[[k]]$count + 1)
    }
    memo
  }, c(2L, 4L, 2L))
})

test_that("a list gains a field in a loop or under a flag", {
  grown <- function(n, full) {
    l <- list(n = n)
    for (i in seq_len(n)) {
      l$z[i] <- i
      if (full) l$parts[[i]] <- c(i, 2)
    }
    if (n > 2) l$last <- "many"
    l
  }
  expect_on_each(grown, list(3L, TRUE), list(2L, FALSE), list(0L, TRUE))
})

test_that("a data frame grows from NULL", {
  rows <- function(n) {
    d <- NULL
    for (i in seq_len(n)) d <- rbind(d, data.frame(k = i, v = i^2))
    blank <- data.frame()
    for (i in 1:2) blank <- rbind(blank, data.frame(k = i))
    list(d, blank)
  }
  expect_on_each(rows, list(3L), list(0L))
})

test_that("a variable has forms that differ in any way", {
  f <- function(k) {
    x <- switch(k, "a", 2.5, array(1:8, c(2, 2, 2)), list(1), diag(2))
    for (part in x) last <- part
    list(x, last, is.character(x), length(x))
  }
  expect_on_each(f, list(1), list(2), list(3), list(4), list(5))
  expect_function_error(function(n) {
    l <- list()
    for (i in 1:n) l <- list(l)
    l
  }, 3L, .message = "The result cannot be, or hold")
})

test_that("a form that a call cannot take fails only if it is reached", {
  f <- function(k) (if (k > 0) 2 else list(1)) * 3
  expect_on_each(f, list(1), list(0))
})

test_that("a part of a list's element is assigned", {
  f <- function(l, j, v) {
    for (k in seq_along(l)) l[[k]][j] <- v
    l
  }
  ragged <- list(c(1, 2), c(3, 4, 5))
  expect_on_each(
    f, list(ragged, 2, 0), list(ragged, 4, 1L), list(ragged, -1, 7), list(list(1:2, 3:4), 1, 0.5),
    list(list(a = c(x = 1L), b = diag(2)), 1, 9L)
  )
  expect_function(function(l) {
    for (k in seq_along(l)) for (i in 1:2) l[[k]][i, 2] <- l[[k]][i, 1] + k
    for (name in c("b", "a")) l[[name]][[1]] <- -1
    l
  }, list(a = diag(2), b = matrix(0.5, 3, 3)))
  expect_function(function(n) {
    agents <- lapply(seq_len(n), function(i) list(id = i, path = numeric(2)))
    for (k in seq_len(n)) agents[[k]]$path[2] <- k
    for (agent in agents) n <- n + agent$path[2]
    list(agents, n)
  }, 3L)
})

test_that("a list that starts as NULL stays so until it is filled", {
  f <- function(n) {
    joined <- set <- NULL
    fields <- list()
    for (i in seq_len(n)) {
      if (i > 1) joined <- c(joined, list(i))
      set[[i]] <- is.null(set)
      fields$all <- c(fields$all, list(1:i))
    }
    list(joined, set, fields)
  }
  expect_on_each(f, list(0L), list(1L), list(12L))
})

test_that("a list serves as a dictionary and as a stack", {
  expect_function(function(words) {
    places <- squares <- list()
    for (i in seq_along(words)) {
      places[[words[i]]] <- c(places[[words[i]]], i)
      squares[[paste0("k", i %% 2L)]] <- i^2
    }
    for (word in c("b", "absent")) places[[word]] <- NULL
    list(places, squares)
  }, c("a", "b", "a", "c"))
  expect_function(function(n) {
    stack <- list(c(1, n))
    leaves <- 0
    while (length(stack) > 0) {
      top <- stack[[length(stack)]]
      stack[[length(stack)]] <- NULL
      if (top[1] == top[2]) leaves <- leaves + 1
      if (top[1] == top[2]) next
      middle <- sum(top) %/% 2
      stack[[length(stack) + 1]] <- c(top[1], middle)
      stack[[length(stack) + 1]] <- c(middle + 1, top[2])
    }
    for (k in 2) stack[[k]] <- 5
    list(leaves, stack, stack[[leaves - 6]])
  }, 7)
})

test_that("a loop chooses the column or the field that it assigns", {
  d <- data.frame(g = factor(c("u", "v")), s = c("a", "b"), k = 1:2, x = c(0.5, 2))
  expect_function(function(d, settings) {
    for (name in c("x", "k")) d[[name]] <- d[[name]] * 2L
    for (j in 3:4) d[2, j] <- d[[2, j]] + d[1, j]
    for (i in 1:2) d[[i, "s"]] <- "z"
    numbers <- d[3:4]
    for (i in 1:2) numbers[i, ] <- c(i, -i)
    for (name in names(settings)) {
      if (is.numeric(settings[[name]])) settings[[name]] <- settings[[name]] + 1
    }
    list(d, numbers, settings)
  }, d, list(a = 1L, method = "x", b = c(2, 3)))
})

test_that("sapply() and apply() return what R makes of lists", {
  expect_on_data(
    sapply(k, function(i) list(a = i, b = "x")), sapply(xn, function(v) list(v)),
    sapply(fields, function(v) list(n = length(v), v = v)), apply(mn, 1, function(v) list(v)),
    replicate(2, data.frame(a = one, b = 2)), sapply(none, function(v) list(v))
  )
})

test_that("dimnames that are all NULL are kept", {
  expect_function(function(m) {
    for (i in 1:2) m[i, i] <- 0
    list(m, m + 1, unname(m), `dimnames<-`(m, NULL), `rownames<-`(m, c("a", "b")), `dim<-`(m, 4))
  }, matrix(1, 2, 2, dimnames = list(NULL, NULL)))
  expect_function(function(x) {
    m <- matrix(0, 2, 2, dimnames = list(names(x), names(x)))
    for (i in 1:2) m[i, i] <- x[i]
    list(m, unname(m), c(m), lapply(x, function(v) v * m))
  }, c(1, 2, 3, 4, 5))
})

test_that("a number that a loop adds a 1 x 1 matrix to becomes a matrix", {
  f <- function(m, start) {
    for (j in 1:2) start <- start + t(m[, j]) %*% m[, j]
    list(start, m[m > 5] * crossprod(m[, 1]))
  }
  m <- matrix(c(1, 2, 3, 4, 5, 6), 3)
  expect_on_each(f, list(m, 0), list(m, matrix(1)))
})

test_that("a wide data frame becomes a matrix", {
  expect_function(function(d) apply(d > 0, 1, sum), as.data.frame(matrix(sin(1:80), 2)))
})

test_that("with() finds names that are known only at run time", {
  gamma <- 10
  slope <- function(state, parms) {
    with(as.list(c(state, parms)), {
      flow <- beta * S * I
      c(-flow, flow - gamma * I)
    })
  }
  f <- function(y, parms) {
    for (i in 1:3) y <- y + 0.1 * slope(y, parms)
    y
  }
  y <- c(S = 0.9, I = 0.1)
  expect_on_each(
    f, list(y, c(beta = 2, gamma = 1)), list(rev(y), c(gamma = 1, beta = 3, beta = 4)),
    list(y, c(beta = 2)), list(y, c(gamma = 2)), list(y, list(beta = 2, gamma = 1L, unused = 1:3)),
    list(y, list(beta = 2, S = 7, method = "x", forcing = sin))
  )
})

test_that("switch() takes a string from the data", {
  walk <- function(ways) {
    x <- 0
    for (way in ways) {
      x <- x + switch(way, l = , left = -1, r = 1, 100, l = 5, `NA` = 1000, `2` = 20)
      switch(way, stop = break, r = next)
      x <- 2 * x
    }
    x
  }
  expect_on_each(walk, list(c("l", "r", "left", "", NA, "?", "stop", "l")), list("r"))
  expect_function(function(k) sapply(k, function(i) switch(as.character(i), `1` = "a", "b")), 1:3)
})

test_that("a flag chooses a function", {
  centred <- function(m, robust) {
    centre <- if (robust) median else mean
    scaled <- function(by) function(v) v * by
    change <- if (robust) scaled(2) else scaled(3)
    report <- if (!robust) sqrt
    for (j in 1:2) m[, j] <- change(m[, j] - centre(m[, j]))
    list(apply(m, 2, centre), (if (robust) min else max)(m), if (!is.null(report)) report(4))
  }
  m <- matrix(c(1, 2, 6, 0, 4, 5), 3)
  expect_on_each(centred, list(m, TRUE), list(m, FALSE))
})

test_that("a closure passes on the `...` that it captures", {
  bound <- function(g, ...) function(x) sapply(x, function(v) g(v, ...))
  expect_function(bound(round, 1), c(2.34, 5.67))
  expect_function(bound(sqrt), c(4, 9))
  fast <- expect_function(bound(function(v, a, b) v * a - b, b = 1, 3), c(1, 2))
  expect_identical(unserialize(serialize(fast, NULL))(c(1, 2)), c(2, 5))
  expect_function((function(...) function(x) x + ..2)(1, 5), 1)
})

test_that("Recall() calls the function that it is in", {
  f <- function(x) if (is.list(x)) Recall(x$inner) else x + 1
  expect_function(f, list(inner = 2))
})

test_that("a loop goes over the labels of a factor, and the numbers of dates", {
  expect_function(function(f, x, days) {
    means <- numeric()
    for (g in unique(f)) means[g] <- mean(x[f == g])
    for (day in days) x <- x + day
    list(means, g, x)
  }, function_data$f, function_data$x, function_data$d$day)
})

test_that("an event is drawn by name", {
  f <- compile_whole(function(n) {
    births <- 0
    for (i in seq_len(n)) {
      rates <- c(birth = 3, never = 0, death = 1)
      event <- sample(names(rates), 1, prob = rates)
      births <- births + (event == "birth") + switch(event, never = NA, 0)
    }
    births / n
  })
  expect_equal(withr::with_seed(1, f(2000)), 0.75, tolerance = 0.05)
})

times <- list(
  day = as.Date("2020-02-27") + c(0, 3, 3, 40, NA),
  at = as.POSIXct("2020-01-01", tz = "UTC") + c(0, 30, 4000, 9e5, NA),
  local = .POSIXct(c(0, 100), ""),
  hours = as.difftime(c(1, 36, -60, 2, NA), units = "hours"),
  weeks = as.difftime(1, units = "weeks")
)

test_that("dates, times and durations have R's arithmetic", {
  expect_as_function(
    times, day > day[2], day == 18319, at <= at[[2]], hours < weeks, hours >= 2, day + 1L, 2 + day,
    day - hours, day + weeks, day - day[1], at + hours, local - 1, at[2] - at[1], at[3:5] - at[1],
    at[4] - at[1], at[5] - at[1], hours + weeks, hours - hours, 1 - hours, -hours, 2 * hours,
    hours / 4, abs(hours), round(hours / 7, 1), diff(day), diff(at),
    difftime(day, at, units = "week"), as.numeric(hours, units = "mins")
  )
  expect_as_function(
    times, min(day, na.rm = TRUE), max(at[1], at[2]), max(local), max(hours), sum(hours[1:3]),
    mean(hours[1:2]), mean(day[1:3]), c(day, day[1]), c(at, at), c(hours, hours),
    sort(day), rev(at), order(hours), unique(day), which.min(hours), day %in% day[2]
  )
  expect_as_function(
    c(times, from = "2020-03-01"), day >= from, "2020-02-29" < day, as.Date("1900-12-31"),
    as.Date("2000-02-29") - as.Date(day), as.Date(from), .again = list(list(from = "1969-01-01"))
  )
  expect_function_error(function() as.Date("2021-02-29"), .message = "no such date")
  expect_function_error(function(a, b) a < b, times$day, times$at, .message = "cannot combine")
})

test_that("a loop carries and assigns dates", {
  expect_function(function(day) {
    start <- NA
    first <- day
    for (i in seq_along(day)) {
      if (is.na(start) || day[i] - start > 2) start <- day[i]
      first[i] <- start
    }
    first[2] <- NA
    list(start, first, sapply(day, function(each) sum(day > each)))
  }, times$day[1:4])
})

test_that("a flag or a margin that chooses code may be passed", {
  f <- function(a, margin, simplify) {
    sapply(1:2, function(k) c(apply(k * a, margin, sum)), simplify = simplify)
  }
  a <- function_data$cube
  expect_on_each(f, list(a, c(1, 3), TRUE), list(a, 2L, FALSE), list(a, c(3, 1), TRUE))
})

test_that("arrays are swept and applied over several margins, and rows are compared", {
  expect_on_data(
    apply(cube, c(3, 1), range), apply(mn, 1:2, function(v) c(v, 1)), sweep(cube, 3, 1:4, "*"),
    sweep(cube, c(3, 1), m[, 1:2]), unique(cbind(k, l)), unique(mn[c(1, 2, 1), ]),
    duplicated(matrix(c(ka, xa > 0), 20)), duplicated(mn[c(1, 2, 1), ], fromLast = TRUE),
    sort(xn, index.return = TRUE), sort(k, decreasing = TRUE, index = TRUE)
  )
  expect_function(function(m) {
    total <- 0
    for (i in 1:3) total <- total + sum(diag(m[1:i, 1:i]))
    total
  }, matrix(2:10, 3))
})

test_that("the iterations of a parallel loop differ in the form of a variable", {
  expect_function(function(x, ks) {
    sapply(ks, function(k) {
      a <- NULL
      total <- 0
      for (i in seq_along(x)) {
        if (x[i] > 2) a <- if (k == 2) x[seq_len(i)] else list(p = i, q = x * i)
        if (x[i] <= 2) total <- total + if (is.numeric(a)) sum(a) else sum(a$q)
      }
      total
    })
  }, c(3, 1, 4, 1), rep(0:3, 10))
})

test_that("a compiled helper returns to code that R runs, and Recall() is R's in a region", {
  total <- function(g, x, ...) {
    s <- 0
    for (i in 1:3) s <- s + g(x, ...)
    return(s)
  }
  nested <- function(p) {
    environment()
    if (!is.list(p)) return(p + 1)
    s <- 0
    for (part in p) s <- s + Recall(part)
    s
  }
  f <- function(x, p) list(environment()$x, total(round, x, 1), nested(p))
  got <- suppressMessages(gpuFunction(f)(0.26, list(1, 2)))
  expect_identical(got, f(0.26, list(1, 2)))
})

test_that("values that a loop carries through an array are R's", {
  f <- function(x, m, lag, from, to) {
    for (i in from:to) x[i] <- x[i - 1] / 2 + x[i]
    for (i in 3:length(x)) x[i] <- x[i - 2] - x[i - 1] / 3 + x[i - lag]
    for (i in (length(x) - 1):1) x[i] <- max(x[i + 1] - 0.25, x[i])
    for (i in seq_len(to - from + 1)) x[lag + 1] <- x[lag + 1] / 2 + x[i]
    for (i in 2:length(x)) if (i %% 3 != 0) x[i] <- x[i - 1] + 1
    for (i in 2:length(x)) {
      x[i] <- x[i - 1] * 0.5
      x[i - lag] <- i
    }
    for (i in 2:nrow(m)) {
      for (j in 2:ncol(m)) m[i, j] <- min(m[i, j - 1] + 1, m[i - 1, j], m[i, j])
    }
    list(x, m)
  }
  x <- sin(1:20)
  m <- matrix(10 * cos(1:20), 4)
  fast <- expect_function(f, x, m, 1L, 2L, 20L, .tolerance = 0)
  expect_function(fast, x, m, 0L, 5L, 4L, .tolerance = 0)
  expect_function(fast, replace(x, 7, NA), replace(m, c(7, 10), c(NaN, NA)), 1L, 9L, 9L)
  expect_function(fast, x, m, 1L, 2L, 25L)
})
