skip_if_repeated()

noted <- function(x) structure(x, label = "Age", model = quote(y ~ x))

test_that("attributes that the code cannot read go where R's go", {
  d <- data.frame(a = noted(c(1, 2, 2)), b = 3:1)
  d <- structure(d, note = "n", class = c("mine", "data.frame"))
  f <- function(x, m, d, fit) {
    d$c <- d$a * 2
    fit$a <- attr(m, "scaled:center")
    longer <- x
    longer[5] <- 1
    unlabelled <- x
    attr(unlabelled, "label") <- NULL
    list(
      x * 2, x > 1, x[1:2], longer, unlabelled, t(m), is.vector(x), d, d[2:3, ], d["b"], fit,
      scale(t(x), x, FALSE), lapply(seq_len(nrow(d)), function(k) list(x * k))
    )
  }
  inputs <- list(
    noted(c(1, 2, 3)), scale(diag(2)), d, structure(list(a = 1), class = "fit", call = quote(f()))
  )
  fast <- compile_whole(f)
  expect_identical(do.call(fast, inputs), do.call(f, inputs))
  attr(inputs[[1L]], "label") <- "Height"
  expect_identical(do.call(fast, inputs), do.call(f, inputs))

  doubled <- compile_whole(function(x) x * 2)
  for (x in list(c(1, 2), noted(c(1, 2)), noted(1))) expect_identical(doubled(x), x * 2)
  expect_identical(doubled(gpuArray(noted(c(1, 2))))[], noted(c(2, 4)))
  expect_function_error(
    function(x, y) identical(x, y), noted(1:2), noted(1:2), .message = "cannot be compared"
  )
})

test_that("a method of R's own, or any in a kernel, is refused", {
  time <- as.POSIXlt("2020-01-02")
  expect_function(function(x) x$mday, time)
  expect_function_error(function(x) length(x), time, .message = "`length.POSIXlt()`")
  expect_function_error(function(x) lapply(x, sum), time, .message = "`as.list.POSIXlt`")

  thing <- structure(list(a = 1), class = "thing")
  kernel <- compileGPUKernel(function(x, out) out[1] <- x$a)
  assign("$.thing", function(x, name) 2)
  expect_error(.gpu(kernel, thing, 0, blockDim = 1), "`$.thing`", fixed = TRUE)
  expect_function(function() structure(list(), class = "thing")$a)

  assign("Ops.money", function(e1, e2) 0)
  expect_function(function(x) 1 + x + 1, structure(diag(2), class = c("money", "matrix")))
})

test_that("a time series keeps its times", {
  expect_as_function(
    list(x = ts(c(NA, 1, 2, 5), start = 2000), m = ts(cbind(a = 1:3, b = 4:6), frequency = 4)),
    m[, 1], m[, 2:1], m[-1, 1], xor(x, x)
  )
})

test_that("a data frame is a matrix only to the functions that take it so in R", {
  expect_on_data(
    cumsum(dn), cummax(dn), sweep(dn, 2, 1:3), row(dn), which.max(dn[1, ]), as.vector(dn),
    subset(d, k > 2, c(k, x)), subset(d, select = -x), subset(d, select = x:f), cbind(dn, -dn$A),
    data.frame(m, 2L)
  )
  d <- function_data$dn
  for (f in list(rank, paste, as.character, diff, matrix, sort)) {
    expect_function_error(function(d) f(d), d, .message = "this is a data frame")
  }
})

test_that("a misspelt column is an error wherever it is one in R", {
  expect_function_error(function(d) d[, "mgp"], mtcars, .message = "no column `mgp`")
  expect_function_error(function(d) d[c("wt", "mgp")], mtcars, .message = "called `mgp`")
  expect_function_error(function(d) sum(log(d$mgp)), mtcars, .message = "this is NULL")
  expect_function_error(function(d) var(d$mgp), mtcars, .message = "this is NULL")
  expect_warning(found <- compile_whole(function(d) mean(d$mgp))(mtcars), "not numeric")
  expect_identical(found, NA_real_)
})

test_that("doubles with one label are one level, and labels can be numbers again", {
  expect_as_function(
    list(x = c(0.1 + 0.2, 0.7, 0.3), cyl = factor(c(8, 4, NA))),
    table(x), factor(x, seq(0, 1, 0.1)), as.numeric(as.character(cyl)), cyl %in% c(4, 6)
  )
})

test_that("arguments that are given by position mean what they do in R", {
  leading <- function(names) head(names, match("...", c(names, "...")) - 1L)
  declared <- vapply(gpukernel:::prelude_rows$builtin, `[[`, "", "name")
  for (name in setdiff(declared, getNamespaceExports("gpukernel"))) {
    home <- asNamespace("stats")
    theirs <- utils::getS3method(name, "default", optional = TRUE, envir = home)
    theirs <- names(formals(args(if (is.null(theirs)) get(name, home) else theirs)))
    ours <- leading(names(formals(gpukernel:::prelude()[[name]])))
    shared <- seq_len(min(length(ours), length(leading(theirs))))
    expect_identical(ours[shared], theirs[shared], label = name)
  }
})

test_that("a list or a data frame that is passed can be changed in a loop or a branch", {
  grow <- function(d, rounds) {
    for (k in seq_len(rounds)) d$weight <- d$weight * 2
    d
  }
  f <- function(d, fit, x, rounds) {
    if (rounds > 1) fit$a <- 2
    total <- 0
    while (length(total) < 2L) total <- total + x
    list(grow(d, rounds), fit, total)
  }
  fast <- compile_whole(f)
  for (rounds in c(0, 2)) {
    inputs <- list(ChickWeight, structure(list(a = 1, b = "x"), class = "fit"), noted(1:2), rounds)
    expect_identical(do.call(fast, inputs), do.call(f, inputs))
  }
})
