# What whole functions are compiled to: how many kernels, and how much memory.

set.seed(1)
x <- rnorm(300)
a <- matrix(rnorm(1200), 40)
b <- matrix(rnorm(1200), 40)

# Counts the kernels that `explain()` lists and those that a call launches, which must agree.
expect_kernels <- function(.count, .f, ...) {
  code <- deparse1(body(.f))
  fast <- expect_function(.f, ...)
  listed <- explain(fast, ...)$kernels$name
  expect_identical(length(listed), .count, info = code)
  steps <- gpuProfile(fast(...))
  launched <- sub("_combine$", "", steps$name[steps$kind == "launch"])
  expect_identical(unique(launched), listed, info = code)
}

test_that("maps fuse into what reads them", {
  expect_kernels(1L, function(x) exp(-x^2 / 2) / sqrt(2 * pi) + 1, x)
  expect_kernels(1L, function(x) sum(dnorm(x, 1, 2, log = TRUE)), x)
  expect_kernels(1L, function(x) (x[-1] + x[-length(x)]) / 2, x)
  expect_kernels(1L, function(x, i) sum(x[i] * x), x, sample(300))
  expect_kernels(1L, function(x) cumsum(x^2) + 1, x)
  expect_kernels(1L, function(a, b) colSums(a * b), a, b)
  expect_kernels(1L, function(x) sum(outer(x, x)), x)
})

test_that("loops over one space become one, unless a total lies between", {
  expect_kernels(1L, function(x) c(min(x), max(x)), x)
  expect_kernels(1L, function(x) list(x + 1, x * 2, sum(x)), x)
  expect_kernels(1L, function(x) max(cummax(cumsum(x)) - cumsum(x)), x)
  expect_kernels(2L, function(x) sum((x - mean(x))^2), x)
  expect_kernels(2L, function(x) x / sum(x), x)
})

test_that("a filter that is only reduced is not stored", {
  expect_kernels(1L, function(x) sum(x[x > 0]), x)
  expect_kernels(1L, function(x) length(which(x > 0)), x)
  expect_identical(explain(compile_whole(function(x) max(log(x[x > 0]))), x)$kernels$passes, 1L)
  filtered <- explain(compile_whole(function(x) log(x[x > 0])), x)
  expect_identical(filtered$kernels$operations, "filter")
})

test_that("a nest is one kernel, and so is a loop whose rounds are independent", {
  expect_kernels(1L, function(x) sapply(x, function(at) sum(dnorm(at - x))), x[1:50])
  expect_kernels(1L, function(a) apply(a, 1, function(row) sum((row - mean(row))^2)), a)
  squares <- function(x) {
    for (i in seq_along(x)) x[i] <- x[i]^2
    x
  }
  expect_kernels(1L, squares, x)
})

test_that("explain() says what was fused, and what is left to a library", {
  found <- explain(compile_whole(function(x) sum(sort(exp(x)) * x)), x)
  expect_identical(found$routines$name, "sort")
  expect_true("exp(x)" %in% unlist(found$kernels$fused))
  expect_output(print(found), "parallel  sum(sort(exp(x)) * x)", fixed = TRUE)
})

test_that("explain() gives the reason for each serial loop", {
  reason <- function(loop) {
    f <- eval(bquote(function(x, s) {
      .(substitute(loop))
      list(x, s)
    }))
    explain(compile_whole(f), x, 1)$serial$reason
  }
  expect_match(reason(while (s < 9) s <- s * 2), "not known beforehand")
  expect_match(reason(for (v in x) s <- s / 2 + v), "carries a value")
  expect_match(reason(for (i in 2:length(x)) x[i] <- x[i - 1]), "same element")
  expect_match(reason(for (i in seq_along(x)) if (x[i] > 2) break else x[i] <- 0), "left early")
  expect_match(reason(for (v in x) print(v)), "prints")
  expect_match(reason(for (i in seq_along(x)) x[i] <- sort(a * i)[1]), "library routine")
  expect_length(reason(for (i in seq_along(x)) x[i] <- x[i] * s), 0L)
  last_use <- reason({
    y <- sort(x)
    for (i in seq_along(x)) x[i] <- y[i] * s
  })
  expect_length(last_use, 0L)
})

# The most memory that the device has held in a new process, which ran `f(numeric(n) + 1)`.
peak_of <- function(f, n) {
  in_new_process(f = f, n = n, {
    gpuFunction(f, strict = TRUE)(numeric(n) + 1)
    memory <- gpuMemory()
    memory$peak[memory$device == gpuStream()$device]
  })
}

test_that("only what must be stored is stored", {
  skip_if_repeated()
  n <- if (on_cpu()) 3000 else 300
  expect_lt(peak_of(function(x) sum(outer(x, x)), n), 8 * n^2 / 10)
  expect_gte(peak_of(function(x) sum(cumsum(outer(x, x))[seq_along(x)]), n), 8 * n^2)
})

test_that("a second pass reads costly elements back, and computes cheap ones again", {
  skip_if_repeated()
  n <- if (on_cpu()) 3000 else 300
  expect_lt(peak_of(function(x) sd(runif(length(x)^2)), n), 8 * n^2 / 10)
  expect_gte(peak_of(function(x) sd(rnorm(length(x)^2)), n), 8 * n^2)
})

test_that("a loop changes its array in place, and reuses the memory of those that it drops", {
  skip_if_repeated()
  n <- 20000
  updating <- function(x) {
    for (i in 2:length(x)) x[i] <- x[i - 1] + 1
    for (step in 1:20) x[1:100] <- x[101] / step
    sum(x)
  }
  # On a GPU the input has a copy there too.
  expect_lt(peak_of(updating, n), 8 * n * if (on_cpu()) 1.9 else 2.9)
  smoothing <- function(x) {
    for (step in 1:8) x <- (x + rev(x)) / step
    sum(x)
  }
  expect_lt(peak_of(smoothing, n), 8 * n * 3.9)
})

test_that("fusion does not lose a failure, or find one that R would not", {
  leaving <- function(x, leaves) {
    y <- sapply(x, function(v) if (v < 0) stop("negative") else v)
    if (leaves) return(0)
    sum(y)
  }
  expect_function_error(leaving, c(1, -2, 3), TRUE, .message = "negative")
  # Until the zeros are seen, `y` is guessed to be as long as `i`.
  guessing <- function(x, i) {
    y <- x[i]
    if (length(y) > 2) return(0)
    sum(y)
  }
  expect_function(guessing, x, c(0, 0, 1))
  insisting <- function(x, i) {
    y <- x[i]
    if (length(y) != 1) stop("too long")
    sum(y)
  }
  expect_function(insisting, x, c(0, 0, 1))
  expect_function_error(insisting, x, c(3, 2, 1), .message = "too long")
})

test_that("what is moved out of a loop neither fails nor warns if the loop has no rounds", {
  fast <- compile_whole(function(k, i, n) {
    total <- 0
    for (round in seq_len(n)) total <- total + sum(k + k, na.rm = TRUE) + k[[i]]
    total
  })
  large <- c(.Machine$integer.max, 1L)
  expect_identical(expect_silent(fast(large, 1, 0)), 0)
  expect_identical(fast(large, 3, 0), 0)
  expect_function(fast, large, 1, 2)
  expect_error(fast(1:2, 3, 2), "out of bounds", class = "gpukernel_runtime_error")
})

test_that("an element that is never read still warns", {
  expect_warning(compile_whole(function(k) (k + 1L)[1])(c(1L, .Machine$integer.max)), "overflow")
})

test_that("nothing endless or huge is moved out of a loop that would not come to it", {
  halving <- function(x, a, n) {
    halved <- function(z) {
      while (z != 1) z <- z / 2
      z
    }
    total <- sum(vapply(x[x > 9], function(v) v + halved(a), 0))
    for (v in x[x > 9]) total <- total + halved(a)
    for (v in x) {
      if (v < 9) break
      total <- total + sort(numeric(n) + a)[1]
    }
    for (v in x[x > 99]) if (a > 0) stop("positive") else stop("not positive")
    total
  }
  fast <- expect_function(halving, c(1, 2), 3, 1e13)
  expect_function(fast, c(10, 2), 4, 2)
})

test_that("a store that is made without a branch keeps the failure in its other arm", {
  withr::local_options(gpukernel.version = "serial")
  marking <- function(x) {
    for (i in seq_along(x)) if (x[i] > 0) x[i] <- 1 else stop("negative")
    x
  }
  expect_function_error(marking, x, .message = "negative")
})

test_that("the rest of a warp does not go on with what a failed thread left undone", {
  withr::local_options(gpukernel.version = "inner")
  kept <- function(a) {
    apply(a, 2, function(column) {
      y <- column[sapply(column, function(v) if (v > 9) stop("too large") else v > 0)]
      sum(y * rev(y))
    })
  }
  fast <- expect_function(kept, a)
  expect_error(fast(replace(a, 47, 10)), "too large", class = "gpukernel_runtime_error")
})

test_that("a loop may read more arrays than a GPU's kernel can be given", {
  skip_if(on_cpu())
  d <- as.data.frame(matrix(as.numeric(1:1100), 2))
  columns <- lapply(names(d), function(name) call("$", quote(d), as.name(name)))
  total <- Reduce(function(a, b) call("+", a, b), columns)
  expect_function(eval(bquote(function(d) .(total))), d)
})

test_that("a likelihood takes the logarithm of its one `sd` outside the loop", {
  fast <- expect_function(function(x, sd) sum(dnorm(x, 0, sd, log = TRUE)), c(1, 2, 4), 3)
  code <- paste(capture.output(showCode(fast, "ir")), collapse = "\n")
  expect_match(code, "math log.* parallel_for ")
  expect_false(grepl(" parallel_for .*math log", code))
})

test_that("loops whose rounds only seem independent run in order", {
  loops <- alist(
    for (i in 1:40) for (j in 1:30) a[i, j] <- a[j, (i - 1) %% 30 + 1] + 1,
    for (i in 1:30) a[i, ] <- a[1:30, i] + 1,
    for (i in 1:40) a[i, 1] <- a[i + 1] + 1,
    for (i in 1:50) x[i * step + 1] <- x[i * step + 1] + 1,
    for (i in 1:99) x[i / 2 + 1] <- x[i / 2 + 1] + i,
    for (i in 1:90) x[i:(i + 3)] <- x[i:(i + 3)] + 1,
    for (i in 1:99) x[i] <- mean(x),
    for (i in 290:310) x[i] <- i
  )
  withr::local_options(gpukernel.version = "outer")
  for (loop in loops) {
    f <- eval(bquote(function(x, a, step) {
      .(loop)
      list(x, a)
    }))
    expect_function(f, x, a, 0)
  }
})

test_that("independent sums share a loop only until they fill its registers", {
  terms <- lapply(1:8 + 0.5, function(centre) bquote(sum(dnorm(x, .(centre), 2, log = TRUE))))
  summed <- function(terms) as.function(c(formals(function(x) NULL), as.call(c(quote(c), terms))))
  expect_kernels(1L, summed(terms[1:4]), x)
  expect_kernels(2L, summed(terms), x)
  # Light loops wait for memory, so they gain from any number of neighbours.
  expect_kernels(1L, function(x) c(min(x), max(x), sum(x), sum(x^2), sum(x^3), sum(abs(x))), x)
})
