# These are exact as floats.
x <- c(0.125, 0.5, 0.875, NaN)
y <- c(3, 1.5, 2, 1)

float_kernel <- function(code) {
  kernel <- function(out, xs, ys) NULL
  body(kernel) <- bquote({
    x <- xs[threadIdx$x + 1L]
    y <- ys[threadIdx$x + 1L]
    out[threadIdx$x + 1L] <- .(code)
  })
  compileGPUKernel(kernel, list(FloatPtrType, FloatPtrType, FloatPtrType), name = "floats")
}

run_floats <- function(kernel, x, y) .gpu(kernel, 0 * x, x, y, gridDim = 1, blockDim = length(x))

test_that("the common functions of floats have no double arithmetic", {
  set.seed(1)
  x <- c(x, round(runif(60, 0, 4) * 2^20) / 2^20)
  y <- rep_len(y, length(x))
  for (code in expression(
    x^y, x^2, x^-2, x^-1.5, x^7L, 2^x, log(x), log(x, 3), log(x, y + 1), dnorm(x), dnorm(x, 1, y),
    dnorm(x, sd = 2, log = TRUE), pnorm(-3 * x), pnorm(x, y, 2, lower.tail = FALSE),
    pnorm(x, 1, y, log.p = TRUE)
  )) {
    kernel <- float_kernel(code)
    expect_false(any(grepl("f64", capture.output(showCode(kernel, "ir")))), label = deparse(code))
    expect_close(run_floats(kernel, x, y), eval(code), 2e-6)
  }
})

test_that("every family takes floats", {
  parameters <- alist(
    norm = list(1, y), lnorm = list(1, y), unif = list(0, y), exp = list(y), logis = list(1, y),
    cauchy = list(1, y), weibull = list(y), gamma = list(y), chisq = list(y), beta = list(y, 2),
    t = list(y), f = list(y, 4), binom = list(9, x), pois = list(y), nbinom = list(y, x),
    geom = list(x)
  )
  calls <- function(prefix, first) {
    Map(function(name, given) as.call(c(as.name(paste0(prefix, name)), first, as.list(given)[-1])),
        names(parameters), parameters)
  }
  special <- expression(
    gamma(x), lgamma(x), digamma(x), trigamma(x), beta(x, y), lbeta(x, y), choose(y, 2),
    lchoose(y, 2), factorial(x), round(x, 2), signif(x, 2), sinpi(x), cospi(x), tanpi(x / 4),
    findInterval(x, c(0, 0.5)), Mod(x), Arg(x), Re(x * 1i + y)
  )
  exact <- c(special, calls("d", quote(8 * x)), calls("p", quote(y)), calls("q", quote(x)))
  # Making machine code for all of these would take long, and the types are settled before that.
  for (code in c(exact, calls("r", 1))) expect_s3_class(float_kernel(code), "gpukernel_function")
  for (code in c(special[1:14], exact[c("gamma", "pois")], quote(qnorm(x, 1, y)))) {
    expect_close(run_floats(float_kernel(code), x, y), suppressWarnings(eval(code)), 2e-7)
  }
  expect_true(all(run_floats(float_kernel(quote(rgamma(1, y))), x, y) > 0))
})
