# The flags are data here, so that one kernel covers both tails, with and without logarithms.

# function(x, <parameters>, <flags>) name(x, <parameter> = <parameter>, ...).
caller <- function(name, arguments) {
  named <- toString(paste(arguments, "=", arguments))
  eval(str2lang(sprintf("function(x, %s) %s(x, %s)", toString(arguments), name, named)))
}

run_cases <- function(name, cases) {
  suppressWarnings(do.call(in_kernel, c(list(caller(name, names(cases)[-1])), cases)))
}

# Each element within `tolerance` of its own size. A failure shows the cases.
expect_cases <- function(name, cases, tolerance, want = NULL, got = run_cases(name, cases)) {
  f <- caller(name, names(cases)[-1])
  if (is.null(want)) want <- suppressWarnings(do.call(mapply, c(list(f), cases)))
  close <- got == want | (is.finite(want) & abs(got - want) <= tolerance * pmax(abs(want), 1e-300))
  expect_none(name, cbind(cases, got, want), !(close %in% TRUE | (is.na(got) & is.na(want))))
}

expect_none <- function(name, cases, wrong) {
  shown <- utils::capture.output(print(utils::head(cases[wrong, ]), digits = 17))
  expect(!any(wrong), paste(c(paste0(name, "() is wrong for"), shown), collapse = "\n"))
}

set.seed(1)
points <- 64
spread <- function(from, to) 10^runif(points, from, to)
coin <- function() runif(points) < 0.5

# Parameters stay where R's own densities are good to 1e-12. `edges` are ends and invalid values.
family <- function(name, parameters, edges, tolerance = 1e-12, discrete = FALSE) {
  list(name = name, parameters = as.data.frame(parameters), edges = expand.grid(edges),
       tolerance = tolerance, discrete = discrete)
}
families <- list(
  family("norm", list(mean = 0, sd = spread(-3, 3)), list(mean = c(1, NA), sd = c(-1, 0, 2))),
  family("lnorm", list(meanlog = rnorm(points), sdlog = spread(-1, 0.5)),
         list(meanlog = 0, sdlog = c(-1, 0, 2))),
  family("unif", list(min = -spread(-2, 2), max = spread(-2, 2)),
         list(min = 0, max = c(-1, 0, 2, Inf))),
  family("exp", list(rate = spread(-5, 5)), list(rate = c(-1, 2, NA))),
  family("logis", list(location = 0, scale = spread(-3, 3)),
         list(location = 1, scale = c(-1, 0, 2))),
  family("cauchy", list(location = 0, scale = spread(-3, 3)),
         list(location = 1, scale = c(-1, 0, 2, Inf))),
  family("weibull", list(shape = spread(0, 1), scale = spread(-3, 3)),
         list(shape = c(0, 0.5, 1, 2), scale = c(-1, 2))),
  family("gamma", list(shape = spread(-2, 2.7), scale = spread(-3, 3)),
         list(shape = c(-1, 0, 0.5, 1, 3), scale = c(-1, 0, 2)), 1e-10),
  family("chisq", list(df = spread(-1, 3)), list(df = c(-1, 0, 1, 2)), 1e-10),
  family("beta", list(shape1 = spread(-1, 3), shape2 = spread(-1, 3)),
         list(shape1 = c(-1, 0, 0.5, 1, 3), shape2 = c(1, 2.5, Inf)), 1e-10),
  family("t", list(df = spread(0, 7)), list(df = c(0, 1, 2, Inf)), 1e-10),
  family("f", list(df1 = spread(0, 2.7), df2 = spread(0.5, 2.7)),
         list(df1 = c(0, 1, 2, 5), df2 = c(3, Inf)), 1e-10),
  family("binom", list(size = round(spread(0, 4)), prob = runif(points, 0, 0.9)),
         list(size = c(-1, 0, 1, 3), prob = c(0, 0.3, 1, 2)), 1e-10, TRUE),
  family("pois", list(lambda = spread(-3, 2.7)), list(lambda = c(-1, 0, 2)), 1e-10, TRUE),
  family("nbinom", list(size = spread(-1, 3), prob = runif(points)),
         list(size = c(-1, 0, 2.5), prob = c(0.3, 1, 2)), 1e-10, TRUE),
  family("nbinom", list(size = spread(-1, 3), mu = spread(-1, 3)),
         list(size = c(-1, 2.5, Inf), mu = c(-1, 2)), 1e-10, TRUE),
  family("geom", list(prob = spread(-6, 0)), list(prob = c(0, 0.3, 1, 2)), 1e-12, TRUE)
)

# Half are ordinary probabilities, and half lie in a tail as far out as 1e-100.
probabilities <- function() ifelse(coin(), runif(points), 10^-spread(0, 2))

# Points on both sides of the distribution, and then the edges.
support_cases <- function(family) {
  quantile <- function(lower) {
    arguments <- c(list(probabilities()), family$parameters, lower.tail = lower)
    suppressWarnings(do.call(paste0("q", family$name), arguments))
  }
  x <- ifelse(coin(), quantile(TRUE), quantile(FALSE))
  inside <- data.frame(x, family$parameters)[is.finite(x) & (x == 0 | abs(x) > 1e-300), ]
  rbind(inside, merge(data.frame(x = c(-1, 0, 0.25, 1, 3, NA)), family$edges))
}

with_flags <- function(cases, flags) {
  for (flag in flags) cases <- merge(cases, stats::setNames(data.frame(c(TRUE, FALSE)), flag))
  cases
}

# R's quantiles of these families are less accurate than its probabilities, so a quantile is right
# if R's distribution function passes the target within `tolerance` of it.
by_inverse <- c("gamma", "chisq", "beta", "t", "f")
expect_inverse <- function(family, cases, got) {
  miss <- function(q) {
    do.call(mapply, c(list(paste0("p", family$name), q), cases[-1])) - cases$x
  }
  margin <- family$tolerance * abs(got) + 1e-300
  # Beside a probability near 1, the margin may not change its last bit.
  slack <- 4 * .Machine$double.eps * abs(cases$x)
  below <- miss(got - margin)
  above <- miss(got + margin)
  passes <- pmin(below, above) <= slack & pmax(below, above) >= -slack
  expect_none(paste0("q", family$name), cbind(cases, got), !(passes %in% TRUE))
}

# R takes the logarithm of a probability that has been rounded towards 1.
exact_punif <- function(x, min, max, lower.tail, log.p) {
  tail <- function(...) suppressWarnings(mapply(punif, x, min, max, ...))
  other <- tail(!lower.tail)
  ifelse(log.p & other < 0.5, log1p(-other), tail(lower.tail, log.p))
}

for (family in families) {
  title <- sprintf("%s(%s)", family$name, toString(names(family$parameters)))

  test_that(paste0("d", title, " agrees with R"), {
    set.seed(1)
    expect_cases(paste0("d", family$name), with_flags(support_cases(family), "log"), 1e-12)
  })

  test_that(paste0("p", title, " agrees with R"), {
    set.seed(1)
    cases <- with_flags(support_cases(family), c("lower.tail", "log.p"))
    name <- paste0("p", family$name)
    # Releases of R disagree on the mass of this limit at 0, and R 4.5 finds it even below 0.
    if (name == "pbeta") {
      is_at_zero <- cases$shape1 %in% 0 | cases$shape2 %in% Inf
      cases <- cases[!(is_at_zero & cases$x %in% c(-1, 0)), ]
    }
    expect_cases(name, cases, family$tolerance, if (name == "punif") do.call(exact_punif, cases))
  })

  test_that(paste0("q", title, " agrees with R"), {
    set.seed(1)
    cases <- rbind(
      data.frame(x = probabilities(), family$parameters, inverted = family$name %in% by_inverse),
      merge(data.frame(x = c(0, 0.25, 1, 2, NA)), cbind(family$edges, inverted = FALSE))
    )
    cases <- with_flags(cases, c("lower.tail", "log.p"))
    cases$x <- ifelse(cases$log.p, log(cases$x), cases$x)
    inverted <- cases$inverted
    cases$inverted <- NULL
    name <- paste0("q", family$name)
    got <- run_cases(name, cases)
    expect_cases(name, cases[!inverted, ], if (family$discrete) 0 else family$tolerance,
                 got = got[!inverted])
    if (any(inverted)) expect_inverse(family, cases[inverted, ], got[inverted])
  })
}

test_that("pnorm() is within a few ulp, and its logarithm holds for any argument", {
  set.seed(1)
  z <- c(0, runif(100, -37, 9), rnorm(50), Inf, -Inf, NA)
  expect_same_as_r(function(z) pnorm(z), z = z, tolerance = 3e-15)
  expect_same_as_r(function(z) pnorm(z, log.p = TRUE), z = c(z, -10^(1:16 * 10)), tolerance = 3e-15)
})

test_that("qnorm() inverts the most extreme logarithms", {
  log_p <- -10^c(-300, -20, 1:10, 50, 300)
  z <- in_kernel(function(p) qnorm(p, log.p = TRUE), p = log_p)
  expect_lt(max(abs(pnorm(z, log.p = TRUE) / log_p - 1)), 1e-12)
})

test_that("huge parameters are as accurate as small ones", {
  # The densities are from 50-digit arithmetic.
  expect_cases("dpois", data.frame(x = 1e15 + 1e8, lambda = 1e15), 1e-12, 8.5003675942297863e-11)
  expect_cases("dbinom", data.frame(x = 3e14 + 5e7, size = 1e15, prob = 0.3), 1e-12,
               7.1567241313904106e-11)
  z <- c(-30, -4.1, -3.9, -1, 0, 0.5, 3.9, 4.1, 30)
  shape <- rep(c(2000, 1e6, 1e15), each = length(z))
  expect_cases("pgamma", data.frame(x = shape + z * sqrt(shape), shape, log.p = TRUE), 1e-10)
  expect_cases("qpois", data.frame(x = pnorm(z[1:8]), lambda = 1e12), 0)
  expect_cases("pbeta", data.frame(x = 0.25 + z * 2^-12, shape1 = 2^20, shape2 = 3 * 2^20), 1e-10)
})

test_that("a tiny shape keeps the accuracy of its small upper tail", {
  cases <- expand.grid(x = c(1e-100, 1e-3, 0.4, 0.9), shape = c(1e-12, 1e-5), lower.tail = FALSE)
  expect_cases("pgamma", cases, 1e-10)
  names(cases)[2] <- "shape1"
  expect_cases("pbeta", merge(cases, data.frame(shape2 = c(1e-3, 1, 6))), 1e-10)
})

test_that("a discrete quantile gives back the count of a probability from R", {
  k <- as.numeric(0:25)
  expect_identical(in_kernel(function(p) qbinom(p, 40, 0.4), p = pbinom(k, 40, 0.4)), k)
  expect_identical(in_kernel(function(p) qpois(p, 7), p = ppois(k, 7)), k)
})

test_that("an infinite parameter gives the limit that R gives", {
  expect_cases("dbinom", data.frame(x = 0, size = Inf, prob = c(0, 0.5), log = TRUE), 0)
  expect_cases("dnbinom", data.frame(x = 0, size = Inf, prob = 0.5, log = TRUE), 0)
  expect_cases("dnbinom", expand.grid(x = 0:1, size = c(0, 2), mu = Inf), 0)
  expect_cases("dweibull", data.frame(x = 2, shape = Inf, scale = 2), 0)
})

test_that("arguments that cannot be honoured are refused", {
  refused <- function(f, message) expect_error(in_kernel(f, x = 1), message)
  refused(function(x) pt(x, 3, ncp = 1), "ncp")
  refused(function(x) dgamma(x, 2, rate = 2, scale = 2), "not both")
  refused(function(x) dnbinom(x, 2, prob = 0.5, mu = 1), "not both")
})
