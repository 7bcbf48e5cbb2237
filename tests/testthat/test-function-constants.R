# Calls that R evaluates as the code is compiled.

test_that("pure functions of constants give R's values", {
  expect_function(function(x) {
    word <- paste0("ab", 1:2)
    list(
      x * nchar(word), toupper(word), sprintf("%5.1f|%s", 2.25, NA), format(1e6, big.mark = ","),
      pmatch("me", c("mean", "sum")), nchar(c(a = "one", b = NA)), strsplit("a b", " "),
      toupper(c(a = "x")), gsub("b", "", word), startsWith(word, "ab1"), all.vars(quote(a + b)),
      deparse(quote(x + 1)), paste(list(1, "a"), collapse = "-"), grep("z", word), paste(NULL)
    )
  }, c(1, 2))
  expect_function_error(function(x) toupper(x), c("a", "b"), .message = "except on short constants")
  expect_function_error(function(x) x + nchar(sprintf("%d", 1.5)), 1, .message = "invalid format")
})

test_that("match.arg() takes its choices from any constant", {
  inner <- function(x, type = c("mean", "median", "max")) switch(match.arg(type), mean = mean(x), 0)
  ways <- function() c(first = "up", second = "down")
  f <- function(x, way, type = c("mean", "median", "max")) {
    choices <- c("left", "right")
    list(
      inner(x, type), match.arg(way, choices), way %in% choices, match.arg("d", ways()),
      match.arg(c("r", "l"), choices, several.ok = TRUE), match.arg(tolower("MED"), type)
    )
  }
  fast <- expect_function(f, c(1, 2), "ri")
  expect_function(fast, c(1, 2), "left")
  expect_error(fast(1, "x"), "should be one of", class = "gpukernel_error")
})

test_that("a pure function of a passed string needs no new code for a new string", {
  f <- function(x, s) {
    letters <- strsplit(tolower(s), "")[[1]]
    list(x * nchar(s), letters[2], substr(toupper(s), 1, 2), utf8ToInt(s) + 1L)
  }
  fast <- expect_function(f, 2, "Word")
  expect_identical(sum(gpuProfile(fast(2, "Another"))$kind == "compile"), 0L)
  expect_function(fast, 2, "Another")
  chosen <- expect_function(function(x, s) switch(tolower(s), up = x + 1, x), 1, "UP")
  expect_function(chosen, 1, "Down")
  expect_function_error(function(s) toupper(s), c(name = "a"), .message = "short constants")
})

test_that("options are read at each call, and results follow the options that they read", {
  f <- function(x) {
    list(x * getOption("gk.scale", 2), options("digits"), format(pi), paste(1e5), paste0("a", 0.5))
  }
  fast <- expect_function(f, 1)
  withr::local_options(gk.scale = 5, digits = 3)
  expect_function(fast, 1)
  withr::local_options(gk.scale = 6, scipen = 10, OutDec = ",")
  expect_function(fast, 1)
  expect_function_error(function() options(digits = 4), .message = "except to read options")
})

test_that("results follow the locale", {
  skip_if_not(l10n_info()[["UTF-8"]])
  fast <- expect_function(function() make.names("\u00e9"))
  withr::local_locale(c(LC_CTYPE = "C"))
  expect_identical(fast(), make.names("\u00e9"))
})

test_that("substitute() gives the code of a helper's argument", {
  label <- function(v, w = 2 * v) {
    code <- substitute(v)
    force(v)
    c(deparse(code), deparse1(substitute(w)))
  }
  passes <- function(...) label(...)
  expect_function(function(x) list(label(x + 1), label(w = x, 3), passes(sum(x))), c(1, 2))
  expect_function_error(function(x) deparse(substitute(x)), 1, .message = "of a helper")
  expect_function_error(function(x) sapply(x, label), c(1, 2), .message = "of a helper")
  expect_function_error(
    function(x) deparse(if (x > 0) quote(a) else quote(b)), 1, .message = "short constants"
  )
})

test_that("questions about classes have R's answers", {
  ask <- function(x) {
    list(
      class(x), oldClass(x), mode(x), is.atomic(x), is.object(x), inherits(x, "numeric"),
      inherits(x, c("matrix", "data.frame", "factor"), which = TRUE)
    )
  }
  expect_function(function(given) lapply(given, ask), function_data[c(
    "x", "k", "m", "f", "ch", "cube", "z", "d", "fields", "counts", "series", "l"
  )])
  expect_function(function(d, m) {
    list(
      ask(d[1:2, ]), ask(d$day), ask(NULL), ask("a"), ask(split(d$x, d$f)), ask(dist(m)), ask(1:3),
      ask(structure(list(), class = c("a", "b"))), ask(table(d$f)), ask(quote(a + b)), mode(sum)
    )
  }, function_data$d, function_data$m)
  fast <- compile_whole(function(m, k) {
    list(ask(if (k > 1) m else m[1, ]), ask(if (k > 1) 1L else 0.5), ask(if (k > 1) 1))
  })
  for (k in 1:2) expect_function(fast, diag(2), k)
  labelled <- structure(factor(1:2), class = c("labelled", "factor"))
  expect_function_error(function(f) class(f), labelled, .message = "is not known")
  expect_function_error(function(x) class(x[1]), I(1:2), .message = "is not known")
})

test_that("a factor's labels become numbers, however the code is written", {
  spell <- function(f) as.character(f)
  expect_function(function(f) {
    s <- spell(f)
    list(as.numeric(s), as.integer(s), as.numeric(spell(f[2])), as.double(as.vector(f)))
  }, factor(c("10", "2.5", "x", NA)))
})
