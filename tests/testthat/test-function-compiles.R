# How much is compiled, and how often a function runs.

steps_of <- function(code, kind) sum(gpuProfile(code)$kind == kind)

nested <- function(depth, level, innermost, first = "") {
  code <- innermost
  for (k in seq_len(depth)) code <- sub("@", code, gsub("#", k, level), fixed = TRUE)
  eval(str2lang(sprintf("function(x) { %s\n %s }", first, code)), globalenv())
}

test_that("apply calls can be nested ten deep", {
  vectors <- "rowSums(sapply(x, function(a#) a# * @))"
  expect_function(nested(10, vectors, "x * 2"), c(1, 2))
  expect_function(nested(10, vectors, "x * 2"), c(u = 1, v = 2))
  expect_function(nested(10, "sum(sapply(x, function(a#, b) b * @, b = x[1] + 1))", "2"), c(1, 2))
  expect_function(nested(10, "sum(apply(cbind(x, x), 1, function(a#) a#[1] * @))", "2"), c(1, 2))
})

test_that("so can those that must run in turn, or that give lists", {
  skip_if_repeated()
  counting <- nested(8, "rowSums(sapply(x, function(a#) a# * @))", "x * (n <<- n + 1)", "n <- 0")
  expect_function(counting, c(1, 2))
  expect_function(nested(8, "lapply(x, function(a#) list(v = a# * @))[[2]]$v", "2"), c(1, 2))
})

test_that("a lazy argument is evaluated before a loop only if the loop leaves its inputs alone", {
  scaled <- function(x, by, bump) {
    sapply(x, function(v) {
      bump()
      v * by
    })
  }
  f <- function(x) {
    n <- 1
    total <- 0
    is_later <- FALSE
    for (k in 1:3) {
      total <- total + sum(scaled(x, n, function() if (is_later) n <<- n + 1))
      is_later <- TRUE
    }
    c(total, n)
  }
  expect_function(f, c(1, 2, 3))
})

test_that("a passed string is data, so another needs no compile", {
  d <- data.frame(id = c("ann", "bo", "1001", "bo"), y = c(1, 2, 3, 4))
  d$group <- factor(d$id)
  totals <- c(ann = 1, bo = 2, `1001` = 3)
  uses <- list(
    function(d, totals, who) sum(d$y[d$id == who]),
    function(d, totals, who) d$group != who,
    function(d, totals, who) list(who = who, is_known = who %in% d$id, at = match(who, d$id)),
    function(d, totals, who) totals[who] + totals[[who]],
    function(d, totals, who) ifelse(d$y > 2, who, d$id),
    function(d, totals, who) {
      n <- 0L
      for (k in seq_len(nrow(d))) if (d$id[k] == who) n <- n + 1L
      n
    }
  )
  for (f in uses) {
    fast <- compile_whole(f)
    fast(d, totals, "ann")
    for (who in c("bo", "1001")) {
      expect_identical(steps_of(found <- fast(d, totals, who), "compile"), 0L, label = deparse1(f))
      expect_identical(found, f(d, totals, who))
    }
  }
})

test_that("a string is compiled in where the code needs its text", {
  d <- data.frame(a = c(1, 2, 2), b = 4:6)
  uses <- list(
    function(d, name) d[[name]],
    function(d, name) d[c(name, "b")],
    function(d, name) switch(name, a = d$a, b = list(d$b)),
    function(d, name) if (name == "a") d$a else list(d$b),
    function(d, name) setNames(list(1), paste0(name, "_mean")),
    function(d, name) structure(d$a, class = c(name, "thing"))
  )
  for (f in uses) {
    fast <- compile_whole(f)
    for (name in c("a", "b", "a")) expect_identical(fast(d, name), f(d, name))
  }
  count <- function(x, key) table(x)[[key]]
  fast <- compile_whole(count)
  for (key in c("2", "1")) expect_identical(fast(d$a, key), count(d$a, key))
})

test_that("functions that differ only in their strings have the same code", {
  code_of <- function(f) {
    fast <- compile_whole(f)
    fast(c("north", "south"))
    capture.output(showCode(fast, "ir"))
  }
  expect_identical(code_of(function(g) g == "north"), code_of(function(g) g == "south"))
})

test_that("the many like columns of a data frame are a loop", {
  wide <- function(columns) as.data.frame(matrix(sin(seq_len(6 * columns)), 6))
  uses <- list(
    function(d) sapply(d, mean),
    function(d) lapply(d, range),
    function(d) vapply(d, function(column) c(low = min(column), sd = sd(column)), c(0, 0)),
    function(d) colMeans(d),
    function(d) sapply(seq_along(d), function(j) max(d[[j]]) - min(d[, j])),
    function(d) sapply(names(d), function(name) sum(d[[name]])),
    function(d) {
      total <- 0
      for (column in d) total <- total + sum(column)
      total / ncol(d)
    }
  )
  for (f in uses) {
    fast <- compile_whole(f)
    expect_equal(fast(wide(12)), f(wide(12)))
    steps <- gpuProfile(found <- fast(wide(1200)))
    expect_false("host" %in% steps$device[steps$kind == "compile"], label = deparse1(f))
    expect_equal(found, f(wide(1200)))
  }
})

test_that("like columns keep their own types, and fall back to code of their own", {
  d <- as.data.frame(matrix(1:48, 4))
  d[[2]] <- d[[2]] / 2
  d[[3]] <- c(TRUE, NA, FALSE, TRUE)
  expect_function(function(d) lapply(d, function(column) column[2:3]), d)
  expect_function(function(d) sapply(d, is.integer), d)
  expect_function(function(d) sapply(d, sum, na.rm = TRUE), d)
  expect_function(function(d) as.data.frame(lapply(d, rev)), d)
  expect_function(function(d) sapply(d, function(column) c(m = mean(column))), d)
  expect_function(function(d) is.na(d), d)
})

test_that("however many claims about elements fail, a call runs twice at most", {
  f <- function(x, y, i, keep) {
    s <- 0
    for (k in 1:40) {
      s <- s + sum(exp(x * k / 40 + s / 1e9))
    }
    c(s, sum(x[i]), length(x[keep]), sum(y), sd(y), cumsum(y)[2], median(y), length(sort(y)))
  }
  x <- seq(0, 1, length.out = 1e5)
  plain <- list(x, x, c(1, 2), x > 0.5)
  odd <- list(x, replace(x, 3, NA), c(-1, -2), replace(x > 0.5, 1, NA))
  fast <- compile_whole(f)
  launches <- function(arguments) {
    count <- steps_of(found <- do.call(fast, arguments), "launch")
    expect_equal(found, do.call(f, arguments))
    count
  }
  one_run <- launches(plain)
  expect_gte(one_run, 40)
  expect_lt(launches(odd), 2 * one_run + 40)
  # Each call learns of one more, and in the end none fails.
  counts <- replicate(7, launches(odd))
  expect_lt(max(counts), 2 * one_run + 40)
  expect_lt(counts[7], one_run + 40)
})

test_that("negative subscripts cost one rerun, and none in the next call", {
  f <- function(x, i, n) {
    s <- 0
    for (k in seq_len(n)) s <- s + sum(exp(x * k / n + s / 1e9))
    s + sum(x[i])
  }
  x <- seq(0, 1, length.out = 1e5)
  fast <- compile_whole(f)
  one_run <- steps_of(fast(x, c(1, 2), 50), "launch")
  expect_gte(one_run, 50)
  expect_lt(steps_of(fast(x, c(-1, -2), 50), "launch"), 2.5 * one_run)
  expect_lt(steps_of(fast(x, c(-1, -2), 50), "launch"), 1.5 * one_run)
})

test_that("so do shapes that only a run can tell", {
  f <- function(y, g, n) {
    observed <- diff(tapply(y, g, mean))
    shifted <- sapply(seq_len(n), function(k) diff(tapply(y * k, g, mean)))
    sum(abs(shifted) > abs(observed))
  }
  arguments <- list(c(1, 2, 4, 8), gl(2, 2), 3)
  fast <- compile_whole(f)
  counts <- replicate(3, steps_of(do.call(fast, arguments), "launch"))
  expect_identical(do.call(fast, arguments), do.call(f, arguments))
  expect_lte(counts[1], 2.5 * counts[3])
  expect_identical(counts[2], counts[3])
})

test_that("a claim that the arguments refute costs no second lowering", {
  step <- function(a, b) {
    for (k in 1:3) b <- a %*% b %*% t(a) + a %*% a
    b
  }
  a <- diag(3) / 2
  b <- matrix(1:9, 3)
  steps <- gpuProfile(found <- compile_whole(step)(a, b))
  expect_equal(found, step(a, b))
  # One for the front end, and one for the array passes.
  expect_identical(sum(steps$kind == "compile" & steps$device == "host"), 2L)
})

test_that("a string stays data in a message, and beside a written one that it is not", {
  total <- function(id, y, who) {
    if (who == "all") return(sum(y))
    if (!any(id == who)) stop("There is no ", who, ".")
    cat(who, "\n")
    sum(y[id == who])
  }
  fast <- compile_whole(total)
  id <- c("ann", "bo", "bo")
  expect_function(fast, id, 1:3, "ann")
  expect_output(expect_identical(steps_of(fast(id, 1:3, "bo"), "compile"), 0L), "bo")
  expect_error(fast(id, 1:3, "cy"), "There is no cy.")
  expect_function(fast, id, 1:3, "all")
  expect_function(fast, id, 1:3, "bo")
})

test_that("a single string keeps its name, and an NA does not change later answers", {
  expect_function(function(s) s, c(key = "a"))
  field <- compile_whole(function(s) list(a = 1)[[s]])
  try(field(NA_character_), silent = TRUE)
  expect_null(field(""))
})

test_that("wide data frames keep their length, their names, their methods and their errors", {
  d <- as.data.frame(matrix(as.numeric(1:202), 2))
  expect_function(function(d) list(ncol(d), rowSums(d)), unname(d[1:10]))
  expect_function(function(d) as.data.frame(lapply(d, abs))$V3, d)
  expect_function(function(d) d[c("V1", "V1")], d)
  as.list.mine <- function(x, ...) list(1, 2)
  expect_error(
    compile_whole(function(d) sapply(d, sum))(structure(d, class = c("mine", "data.frame"))),
    "as.list.mine"
  )
  widest <- as.data.frame(matrix(0, 2, 1200))
  expect_error(compile_whole(function(d, k) sapply(d, `[[`, k))(widest, 9L), "out of bounds")
})

test_that("a summary is not reused for another function, nor outside its branch", {
  expect_function(function(x) {
    s <- 0
    g <- function(v) {
      s <<- s + 1
      v
    }
    h <- function() lapply(x, function(v) do.call("g", list(v)))
    h()
    g <- function(v) {
      s <<- s + 1
      matrix(v, 2, 2)
    }
    h()[[1]]
  }, c(2, 3))
  expect_function(function(h) sapply(1:2, function(k) sapply(h, function(b) b * k)), c(a = 1))
})

test_that("a lazy argument that prints is evaluated only if an iteration uses it", {
  f <- function(x) {
    capped <- function(limit) sapply(x, function(v) if (v > 100) limit else v)
    capped({
      cat("used\n")
      1
    })
  }
  expect_function(f, c(1, 2))
  expect_function(f, c(1, 200, 300))
})
