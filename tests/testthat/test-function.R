# The function that gpuFunction() returns: how it is called, where it runs, and how it fails.

steps_of <- function(code, kind) {
  steps <- gpuProfile(code)
  steps[steps$kind == kind, ]
}

in_each_version <- function(code) {
  code <- substitute(code)
  caller <- parent.frame()
  lapply(c("outer", "inner", "serial", "host", "block", "team"), function(version) {
    withr::with_options(list(gpukernel.version = version), eval(code, caller))
  })
}

test_that("it has the formals, defaults and dots of the function", {
  f <- function(x, centre = mean(x), ..., list = 2) sum((x - centre)^list, ...)
  fast <- compile_whole(f)
  expect_identical(formals(fast), formals(f))
  expect_function(fast, c(1, 2, 6))
  expect_function(fast, list = 3, c(1, 2, 6), cen = 1)
  expect_function(fast, c(1, NA, 6), 0, na.rm = TRUE)
  expect_function(function(x, y) if (missing(y)) x else y, 1)
  expect_error(fast(), "`x`", class = "gpukernel_error")
  expect_output(print(fast), "centre = mean(x)", fixed = TRUE)
})

test_that("bad arguments are named", {
  expect_error(gpuFunction(sum), "must be an R function", class = "gpukernel_error")
  expect_error(gpuFunction(identity, .fast = TRUE), "`.fast`", class = "gpukernel_error")
  expect_error(explain(identity), "`.f`", class = "gpukernel_error")
  withr::local_options(gpukernel.version = "middle")
  expect_function_error(function(x) x + 1, 1:3, .message = "`gpukernel.version`")
})

test_that("it is compiled for each type, and not for each length", {
  fast <- compile_whole(function(x) sum((x - mean(x))^2))
  expect_gt(nrow(steps_of(fast(runif(3000)), "compile")), 0L)
  for (n in c(2, 33, 100, 9000)) expect_identical(nrow(steps_of(fast(runif(n)), "compile")), 0L)
  expect_gt(nrow(steps_of(fast(1:100), "compile")), 0L)
  expect_identical(nrow(steps_of(fast(runif(7)), "compile")), 0L)
})

test_that("it runs on the device that the option or the argument names", {
  f <- function(x) sum(x^2)
  expect_identical(steps_of(compile_whole(f)(runif(50)), "launch")$device, gpuStream()$device)
  expect_identical(steps_of(compile_whole(f, "cpu")(runif(50)), "launch")$device, "cpu")
})

test_that("an input is never changed, nor shared with a result that R may change", {
  fast <- compile_whole(function(x, y) {
    x[1] <- 0
    for (i in seq_along(y)) y[i] <- y[i] + x[i]
    list(x, y, y)
  })
  x <- as.numeric(1:500)
  result <- fast(x, x)
  result[[2]][2] <- -1
  expect_identical(x, as.numeric(1:500))
  expect_identical(result[[3]], c(1, 2 * x[-1]))
})

test_that("a subscript that is assigned to may hold an assignment of its own", {
  nested <- function(x, at) {
    x[(at[2] <- 3) + at[1]] <- 9
    list(x, at)
  }
  expect_function(nested, 1:9 / 2, c(1, 2))
})

test_that("sums are as accurate as R's, and the same for any number of threads", {
  set.seed(1)
  n <- if (on_cpu()) 3e5 else 3000
  x <- rnorm(n) * 10^runif(n, -3, 3)
  fast <- compile_whole(function(x, g) list(sum(x), mean(x), var(x), cumsum(x), rowsum(x, g)))
  groups <- rep_len(1:3, n)
  expect_function(fast, x, groups, .tolerance = 1e-10)
  alone <- withr::with_options(list(gpukernel.threads = 1), fast(x, groups))
  expect_identical(withr::with_options(list(gpukernel.threads = 3), fast(x, groups)), alone)

  total <- compile_whole(function(x) sum(x))
  cancelling <- sample(c(x, -x, 0.5))
  for (found in in_each_version(total(cancelling))) expect_equal(found, 0.5, tolerance = 1e-15)
})

test_that("random results follow the seed, whatever the version, threads and device", {
  f <- function(n) {
    walk <- numeric(n)
    for (i in seq_len(n)) walk[i] <- max(runif(i))
    list(runif(n), walk, replicate(n, min(runif(40))), sample(n))
  }
  fast <- compile_whole(f)
  draw <- function(fast, seed = 1) withr::with_seed(seed, fast(40))
  first <- draw(fast)
  expect_identical(anyDuplicated(unlist(first[1:3])), 0L)
  expect_false(any(draw(fast, 2)[[1]] == first[[1]]))
  for (found in in_each_version(draw(fast))) expect_identical(found, first)
  expect_identical(withr::with_options(list(gpukernel.threads = 1), draw(fast)), first)
  if (!on_cpu()) expect_identical(draw(compile_whole(f, "cpu")), first)
})

test_that("a call that is run again draws the same numbers, and prints once", {
  fast <- compile_whole(function(x, i) {
    cat("begun\n")
    sum(x[i]) + runif(1)
  })
  outcome <- function() {
    output <- capture.output(value <- withr::with_seed(1, c(fast(1:5 / 2, c(0, 2)), runif(1))))
    list(output, value)
  }
  first <- outcome()
  expect_identical(first[[1]], "begun")
  expect_identical(outcome(), first)
})

test_that("captured values and helpers are those at the call", {
  weights <- c(1, 2, 3)
  shift <- 1
  helper <- function(x) x + shift
  fast <- expect_function(function(x) sum(helper(x) * weights), c(4, 5, 6))
  weights[2] <- 10
  shift <- 2
  expect_function(fast, c(4, 5, 6))
  weights <- 1:6
  expect_function(fast, c(4, 5, 6))
  helper <- function(x) -x
  expect_function(fast, c(4, 5, 6))
  sum <- max
  expect_function(fast, c(4, 5, 6))
})

test_that("an argument that no round uses does not fail, and one that many use is drawn once", {
  looping <- function(x, i, limit) {
    add_where_large <- function(extra) {
      total <- 0
      for (v in x) if (v > limit) total <- total + extra
      total
    }
    add_where_large(x[[i]])
  }
  fast <- expect_function(looping, 1:5 / 2, 2, 1)
  expect_function(fast, 1:5 / 2, 9, 10)
  expect_function(fast, 1:5 / 2, 2, 1)
  expect_error(fast(1:5 / 2, 9, 1), "out of bounds", class = "gpukernel_runtime_error")

  mapping <- compile_whole(function(x, i, extra = x[[i]] + runif(1)) {
    sapply(x, function(v) if (v > 0) extra else v)
  })
  expect_length(unique(mapping(1:5 / 2, 2)), 1L)
  expect_identical(mapping(-1:-5 / 2, 9), -1:-5 / 2)
  expect_length(unique(mapping(1:5 / 2, 2)), 1L)
  expect_function(function(x, y = stop("unused")) sapply(x, function(v) if (v > 0) v else y), 1:3)
})

test_that("it serves optim() and forked workers", {
  f <- function(p, x) -sum(dnorm(x, p[1], exp(p[2]), log = TRUE))
  fast <- compile_whole(f)
  fit <- function(f) optim(c(3, 0), f, x = faithful$eruptions, method = "BFGS")$par
  expect_equal(fit(fast), fit(f), tolerance = 1e-6)
  expect_true(methods::extends("gpuFunction", "function"))

  skip_if_not(on_cpu())
  skip_on_os("windows")
  x <- runif(2e5)
  want <- lapply(1:2, function(k) fast(c(k, 0), x))
  expect_identical(parallel::mclapply(1:2, function(k) fast(c(k, 0), x), mc.cores = 2), want)
})

test_that("errors, warnings and output reach R, in each version", {
  fast <- compile_whole(function(x, k) {
    cat("length", length(x), "\n")
    sapply(x, function(v) if (v < 0) stop("found ", v) else sum(k * as.integer(v), na.rm = TRUE))
  })
  k <- rep(46341L, 40)
  in_each_version({
    expect_output(regexp = "^length 3 $", {
      expect_error(fast(c(1, -2, 3), k), "found -2", class = "gpukernel_runtime_error")
    })
    expect_output(expect_warning(fast(c(1, 5e4), k), "integer overflow"), "^length 2 $")
    expect_output(expect_equal(fast(1:2 + 0, k), sum(k) * 1:2), "^length 2 $")
  })
})

test_that("an array that cannot fit is an error", {
  too_large <- list(
    function(n) numeric(n),
    function(n) numeric(n * n),
    function(n) outer(seq_len(n / 1e6), seq_len(n / 1e6)),
    function(n) sum(matrix(1, n, n)),
    function(n) cumsum(numeric(n))[5],
    function(n) sapply(1:40, function(i) rev(cumsum(numeric(n) + i))[i]),
    function(n) replace(c(1, 2), n, 3)
  )
  for (f in too_large) expect_error(compile_whole(f)(1e14), class = "gpukernel_error")
})

test_that("a time limit ends a call, wherever it spends its time", {
  skip_if_not(on_cpu())
  endless <- list(
    function(x) repeat x[1] <- x[2] + 1,
    function(x) while (x[1] >= 0) x <- rev(x) + 1,
    function(x) while (x[1] < 2) x <- sort(-x),
    function(x) sum(sin(seq_len(1e14))),
    function(x) sapply(x, function(v) repeat if (v < 0) return(v))
  )
  withr::defer(setTimeLimit())
  for (f in endless) {
    fast <- compile_whole(f)
    expect_error(regexp = "time limit", {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      fast(runif(4000))
    })
  }
  expect_function(function(x) x + 1, 1:3)
})

test_that("no memory is left in use by calls, even by those that fail", {
  fast <- compile_whole(function(x, fails) {
    for (step in 1:2) x <- if (step > x[1]) cumsum(x) else rev(x)
    if (fails) stop("as asked")
    sum(x[x > 1])
  })
  x <- runif(10000)
  calls <- function(count) {
    outcomes <- lapply(seq_len(count), function(k) {
      tryCatch(fast(x, k %% 2 == 0), gpukernel_runtime_error = function(e) NA_real_)
    })
    want <- compiled_of(fast)$definition$fun(x, FALSE)
    expect_equal(unlist(outcomes), rep(c(want, NA), count / 2))
    gpuMemory()[c("used", "pooled")]
  }
  before <- gpuMemory(release = TRUE)$used
  warm <- calls(2)
  expect_identical(warm$used, before)
  expect_identical(calls(if (on_cpu()) 200 else 2), warm)
})

test_that("results are protected from the collector", {
  skip_if_repeated()
  f <- function(m) list(scaled = scale(m), sums = colSums(m), ends = c(low = min(m), high = max(m)))
  m <- matrix(runif(600), 200, dimnames = list(NULL, c("a", "b", "c")))
  fast <- compile_whole(f)
  want <- fast(m)
  withr::defer(gctorture(FALSE))
  gctorture(TRUE)
  got <- fast(m)
  gctorture(FALSE)
  expect_identical(got, want)
})

test_that("showCode() shows each stage of the latest call", {
  fast <- compile_whole(function(x) sum(x / 3))
  expect_error(showCode(fast), "no code yet", class = "gpukernel_error")
  fast(1:3 / 2)
  shown <- function(stage) paste(capture.output(showCode(fast, stage)), collapse = "\n")
  expect_match(shown("ir"), "parallel_for .*div.*reduce sum")
  expect_match(shown("llvm"), "nvptx")
  expect_match(shown("ptx"), ".entry", fixed = TRUE)
  expect_match(shown("asm"), "ret")
})

test_that("a function of many lines is compiled, and one past the limits is refused", {
  skip_if_repeated()
  lines <- function(count) {
    steps <- rep_len(alist(x <- abs(x - 1) / 2, x <- x + 3), count)
    as.function(c(list(x = NULL), as.call(c(quote(`{`), steps, quote(sum(x))))))
  }
  expect_function(lines(2000), 1:50 / 3)
  expect_function_error(lines(2e5), 1:50 / 3, .message = "more than")
})
