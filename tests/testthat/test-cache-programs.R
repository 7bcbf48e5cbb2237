# The front end's programs on disk. Each compiled function has its own in memory, so a second one of
# the same code meets the disk as a new process would.

# Calls a newly compiled `f`, checks its value against R's, and gives whether any of it was lowered.
is_lowered <- function(f, ...) {
  steps <- gpuProfile(value <- gpuFunction(f, strict = TRUE)(...))
  expect_equal(value, f(...))
  any(steps$kind == "compile" & steps$device == "host")
}

# As another script would have it: no call is shared with any other function.
parsed <- function(text, ..., .parent = globalenv()) {
  code <- parse(text = text, keep.source = TRUE)[[1L]]
  eval(code, list2env(list(...), parent = .parent))
}

test_that("a program serves the same code and types, whatever the values", {
  local_cache()
  f <- function(...) parsed("function(x, p) sum(half(x) * p$rate) + shift", ...)
  half <- function() parsed("function(v) v / 2")
  expect_true(is_lowered(f(half = half(), shift = 1), c(1, 2), list(rate = 3)))
  expect_false(is_lowered(f(half = half(), shift = 7), c(4, 5, 6), list(rate = 9)))
  expect_true(is_lowered(f(half = half(), shift = 1), 1:2, list(rate = 3)))
  expect_true(is_lowered(f(half = half(), shift = 1), c(1, 2), list(rate = 3L)))
  expect_true(is_lowered(f(half = half(), shift = c(1, 2)), c(1, 2), list(rate = 3)))
  expect_true(is_lowered(f(half = half(), shift = 1), c(a = 1, b = 2), list(rate = 3)))
  expect_false(is_lowered(f(half = half(), shift = 2), c(3, 4), list(rate = 5)))
})

test_that("a program does not serve other helpers, constants or options", {
  local_cache()
  f <- function(...) parsed("function(x) exp(outer_helper(x)) * pi", ...)
  helper <- function(inner) parsed("function(v) inner(v) + 1", inner = parsed(inner))
  usual <- function(...) f(outer_helper = helper("function(v) v * 2"), ...)
  expect_true(is_lowered(usual(), 0.5))
  expect_true(is_lowered(f(outer_helper = helper("function(v) v * 3")), 0.5))
  expect_true(is_lowered(f(outer_helper = helper("abs")), -0.5))
  expect_true(is_lowered(f(outer_helper = helper("sign")), -0.5))
  expect_true(is_lowered(usual(exp = parsed("function(v) v")), 0.5))
  expect_true(is_lowered(usual(pi = 3), 0.5))
  expect_false(is_lowered(usual(), 0.25))

  third <- function(x) x / 3
  expect_identical(gpuFunction(third)(1), 1 / 3)
  steps <- gpuProfile(gpuFunction(third, .fastMath = TRUE)(1))
  expect_true("compile" %in% steps$kind)
})

test_that("closures that are passed, or held in lists, read their own variables", {
  local_cache()
  f <- function(g, all, x) g(x) + all$h(x)
  scaler <- function(k) parsed("function(v) k * v", k = k)
  expect_true(is_lowered(f, scaler(2), list(h = scaler(3)), 1))
  expect_false(is_lowered(f, scaler(5), list(h = scaler(7)), 1))
  same <- scaler(4)
  is_lowered(f, same, list(h = same), 1)
  is_lowered(f, scaler(1), list(h = parsed("function(v) k + v", k = 3)), 2)

  body <- "function(y, g) y[1] <- g(y[1])"
  launch <- function(k) .gpu(compileGPUKernel(parsed(body)), y = 3, scaler(k), threads = 1)
  expect_identical(launch(2), 6)
  steps <- gpuProfile(expect_identical(launch(5), 15))
  expect_false("compile" %in% steps$kind)
})

test_that("what guards do not cover is read again", {
  local_cache()
  tools <- asNamespace("tools")
  original <- tools$toTitleCase
  local_function <- function(replacement) {
    unlockBinding("toTitleCase", tools)
    assign("toTitleCase", replacement, tools)
    lockBinding("toTitleCase", tools)
  }
  withr::defer(local_function(original))
  f <- function(x) tools::toTitleCase(x)
  local_function(parsed("function(v) v + 1"))
  expect_true(is_lowered(f, 1))
  expect_false(is_lowered(f, 2))
  local_function(parsed("function(v) v + 2"))
  expect_true(is_lowered(f, 1))

  g <- function(x) mean(x) + 1
  x <- structure(c(1, 3), class = "cached_class")
  expect_identical(gpuFunction(g)(x), 3)
  withr::defer(rm("mean.cached_class", envir = baseenv()$.__S3MethodsTable__.))
  registerS3method("mean", "cached_class", parsed("function(x, ...) 10"))
  expect_identical(gpuFunction(g)(x), 11)
})

test_that("programs with methods, constants and output are kept", {
  local_cache()
  f <- function(method) {
    parsed(
      "function(x, label) { message('at work'); mean(x) + nchar(toupper(label)) }",
      mean.scaled = parsed(method)
    )
  }
  x <- structure(c(1, 3), class = "scaled")
  lowers <- function(method, label) suppressMessages(is_lowered(f(method), x, label))
  expect_true(lowers("function(x, ...) 2 * sum(unclass(x))", "ab"))
  expect_false(lowers("function(x, ...) 2 * sum(unclass(x))", "abcde"))
  expect_true(lowers("function(x, ...) 3 * sum(unclass(x))", "ab"))

  spelled <- function(x) x + nchar(format(1 / 3))
  is_lowered(spelled, 1)
  withr::with_options(list(digits = 3), is_lowered(spelled, 1))
})

test_that("the regions of a function that R runs are kept", {
  local_cache()
  compiles <- function(n) {
    f <- parsed("function(n) {
      unknown <- nchar(date()) * 0
      total <- 0
      for (i in seq_len(n)) total <- total + sqrt(i + unknown)
      total
    }")
    steps <- gpuProfile(expect_equal(gpuFunction(f)(n), f(n)))
    "compile" %in% steps$kind
  }
  expect_identical(c(compiles(5000), compiles(6000)), c(TRUE, FALSE))
})

test_that("`<<-` changes the variable that its own function finds", {
  local_cache()
  run <- function(is_shared) {
    own <- list2env(list(count = 1))
    other <- if (is_shared) own else list2env(list(count = 10))
    own$peek <- eval(quote(function() count), other)
    f <- eval(str2lang("function(x) { count <<- count + x; peek() }"), own)
    c(gpuFunction(f)(2), own$count)
  }
  expect_identical(run(TRUE), c(3, 3))
  expect_identical(run(FALSE), c(10, 3))
  expect_identical(run(TRUE), c(3, 3))
})

test_that("a program that a user's handler helped to make is not kept", {
  local_cache()
  factor <- 2
  handlers <- getGPUCompilerHandlers(scaled = function(call) bquote(.(factor) * .(call[[2L]])))
  run <- function() gpuFunction(function(x) scaled(x), .compilerHandlers = handlers)(1)
  expect_identical(run(), 2)
  factor <- 3
  expect_identical(run(), 3)
})

test_that("a program from the disk quotes the code and the file of its own process", {
  local_cache()
  failure <- function(file) {
    code <- c("function(x, k) {", "  pick <- function(i) x[[i]]", "  pick(k) + 1", "}")
    f <- eval(parse(text = code, srcfile = srcfilecopy(file, code), keep.source = TRUE)[[1L]])
    steps <- gpuProfile(error <- expect_error(gpuFunction(f, strict = TRUE)(c(1, 2), 3)))
    list(message = conditionMessage(error), is_compiled = "compile" %in% steps$kind)
  }
  first <- failure("first.R")
  second <- failure("second.R")
  expect_match(first$message, "first.R:3", fixed = TRUE)
  expect_identical(second$message, sub("first.R", "second.R", first$message, fixed = TRUE))
  expect_false(second$is_compiled)
})

test_that("a refusal is kept, and ends with its cause", {
  local_cache()
  f <- function(...) parsed("function(x) helper(x)", ...)
  refusal <- function() {
    fast <- gpuFunction(f(helper = parsed("function(v) Sys.getpid()")), strict = TRUE)
    steps <- gpuProfile(error <- expect_error(fast(1), class = "gpukernel_compile_error"))
    list(conditionMessage(error), "compile" %in% steps$kind)
  }
  first <- refusal()
  expect_identical(refusal(), list(first[[1L]], FALSE))
  expect_true(is_lowered(f(helper = parsed("function(v) v")), 1))

  active <- parsed("function(x) x + y")
  makeActiveBinding("y", function() 1, environment(active))
  expect_error(gpuFunction(active, strict = TRUE)(1), "active binding")
  expect_true(is_lowered(parsed("function(x) x + y", y = 1), 1))
  expect_error(gpuFunction(active, strict = TRUE)(1), "active binding")
})

test_that("code that the arguments' sizes made general serves those sizes alone", {
  local_cache()
  f <- function(x, y) x + y
  expect_true(is_lowered(f, c(1, 2, 3, 4), c(1, 2)))
  expect_false(is_lowered(f, c(5, 6, 7, 8), c(3, 4)))
  expect_true(is_lowered(f, c(1, 2), c(1, 2)))
})

test_that("a speculation that failed is not tried again for the same sizes", {
  local_cache()
  f <- function(x, i) sum(sqrt(x)[i])
  launches <- function(i) {
    steps <- gpuProfile(value <- gpuFunction(f, strict = TRUE)(c(1, 4, 9), i))
    expect_identical(value, f(c(1, 4, 9), i))
    c(compiles = sum(steps$kind == "compile"), launches = sum(steps$kind == "launch"))
  }
  first <- launches(c(-1, -2))
  second <- launches(c(-3, -1))
  expect_identical(second[["compiles"]], 0L)
  expect_lt(second[["launches"]], first[["launches"]])
  launches(c(1, 2))
  launches(c(1, 2, 3))
})

test_that("a generator that cannot be rerun is refused whatever the cache holds", {
  local_cache()
  f <- function(x) rnorm(2 * min(sample(3:5))) + x
  run <- function() gpuFunction(f, strict = TRUE, random = "R")(c(1, 2))
  expect_length(withr::with_seed(1, run()), 6L)
  local_box_muller()
  expect_error(run(), "cannot take back its draws")
})

test_that("no data is written", {
  path <- local_cache()
  f <- parsed(
    "function(d, key, k) sum(d$x[d$g == key]) * k + sum(table)",
    table = c(private_name = 123456.789, b = 2)
  )
  d <- data.frame(x = c(987654.321, 2), g = c("private_level", "b"), private_column = 1)
  is_lowered(f, d, "private_level", 192837.465)
  files <- list.files(path, full.names = TRUE)
  bytes <- unlist(lapply(files, function(file) readBin(file, "raw", file.size(file))))
  # The IR has a double as seven bits to the byte.
  packed <- function(x) {
    bits <- matrix(as.integer(rawToBits(writeBin(x, raw(), endian = "little")))[1:56], 7)
    as.raw(colSums(bits * 2^(0:6)) + 128)
  }
  holds <- function(pattern) length(grepRaw(pattern, bytes, fixed = TRUE)) > 0L
  expect_false(holds("private_"))
  for (x in c(123456.789, 987654.321, 192837.465)) {
    expect_false(holds(packed(x)) || holds(writeBin(x, raw())))
  }
  is_lowered(function(x) x * 192837.465, 1)
  files <- list.files(path, full.names = TRUE)
  bytes <- unlist(lapply(files, function(file) readBin(file, "raw", file.size(file))))
  expect_true(holds(packed(192837.465)))
})
