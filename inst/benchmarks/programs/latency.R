# Programs for the suites that measure delays.

# A European call's implied volatility: 20 lines with branches, a loop and library functions.
implied_volatility <- function(price, strike, volatility) {
  i <- globalIndex()
  if (i > length(price)) return()
  spot <- 100
  discounted <- strike[i] * exp(-0.02)
  sigma <- 0.3
  for (step in 1:50) {
    d1 <- log(spot / discounted) / sigma + sigma / 2
    d2 <- d1 - sigma
    excess <- spot * pnorm(d1) - discounted * pnorm(d2) - price[i]
    if (abs(excess) < 1e-10) break
    vega <- spot * dnorm(d1)
    if (vega < 1e-12) {
      sigma <- NA_real_
      break
    }
    sigma <- max(sigma - excess / vega, sigma / 2)
  }
  volatility[i] <- sigma
}

startup_programs <- list(
  library = list(
    attached = FALSE,
    timed = quote(library(gpukernel)),
    correct = quote(exists(".gpu")),
    limit = 0.150
  ),
  first_result = list(
    kernel = implied_volatility,
    timed = quote(.gpu(compileGPUKernel(fun), rep(8.916, 64), rep(100, 64), numeric(64),
                       threads = 64)),
    correct = quote(abs(result - 0.2) < 1e-4),
    script = "startup.py"
  ),
  first_ptx = list(
    kernel = implied_volatility,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 3)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    limit = 0.020
  ),
  # As long, but with no library function to inline.
  first_ptx_n_body = list(
    kernel = compute_programs$n_body$kernel,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 5)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    limit = 0.020
  )
)

# A program of any length, each of whose lines is `line(k)` and changes `v`.
long_program <- function(line, to_ptx = FALSE) {
  function(lines) {
    code <- lapply(seq_len(lines), line)
    step <- function(v, x, i) NULL
    body(step, baseenv()) <- as.call(c(quote(`{`), code, quote(v)))
    kernel <- as.function(c(formals(function(x, y) NULL), bquote({
      i <- globalIndex()
      v <- x[i]
      ..(code)
      y[i] <- v
    }, splice = TRUE)), globalenv())
    x <- stats::runif(64)
    if (to_ptx) {
      return(list(
        kernel = kernel,
        timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 2)))),
        correct = quote(grepl(".entry", result, fixed = TRUE))
      ))
    }
    # R's byte compiler would take longer over it than we do.
    level <- compiler::enableJIT(0)
    on.exit(compiler::enableJIT(level))
    list(
      kernel = kernel,
      timed = bquote(.gpu(compileGPUKernel(fun), .(x), numeric(32), threads = 32)),
      correct = bquote(identical(result, .(vapply(1:32, function(i) step(x[i], x, i), 0))))
    )
  }
}

arithmetic_line <- function(k) bquote(v <- v * .(1 - 1 / (k + 1)) + .(sin(k)))
branching_line <- function(k) {
  bquote(if (v > .(sin(k))) v <- v / 2 - x[i + .(k %% 32)] else v <- v + .(1 / k))
}

long_programs <- list(
  arithmetic = long_program(arithmetic_line),
  branches = long_program(branching_line),
  arithmetic_to_ptx = long_program(arithmetic_line, to_ptx = TRUE),
  branches_to_ptx = long_program(branching_line, to_ptx = TRUE)
)

nested_sapply <- function(depth) {
  code <- quote(x * 2)
  for (level in seq_len(depth)) {
    inner <- str2lang(sprintf("function(a%d) a%d * %s", level, level, deparse1(code)))
    code <- bquote(rowSums(sapply(x, .(inner))))
  }
  list(
    fun = as.function(c(formals(function(x) NULL), code), globalenv()),
    make = function() list(c(0.5, 1.5)),
    limit = 2
  )
}

nesting_depths <- c(1, 2, 4, 6, 8, 10)
nested_programs <- stats::setNames(
  lapply(nesting_depths, nested_sapply), paste0("sapply_depth_", nesting_depths)
)

# A function that calls `helper` any number of times. `extend(code, k)` adds the kth call to the
# code so far, which begins as `first`.
repeated_helper <- function(helper, first, extend) {
  function(calls) {
    code <- Reduce(extend, seq_len(calls), first)
    scope <- list2env(list(helper = helper), parent = globalenv())
    environment(scope$helper) <- globalenv()
    list(
      fun = as.function(c(formals(function(x, m) NULL), code), scope),
      make = function() list(stats::runif(200), matrix(stats::runif(4e4) / 100, 200))
    )
  }
}

log_sum_exp <- function(v) max(v) + log(sum(exp(v - max(v))))

repeated_programs <- list(
  chained_scaling = repeated_helper(
    function(v) (v - mean(v)) / sd(v), quote(x), function(code, k) bquote(helper(.(code)))
  ),
  chained_layers = repeated_helper(
    function(v, w) tanh(drop(w %*% v)), quote(x), function(code, k) bquote(helper(.(code), m))
  ),
  summed_constants = repeated_helper(
    log_sum_exp, 0, function(code, k) bquote(.(code) + helper(x * .(k + 0.5)))
  ),
  summed_columns = repeated_helper(
    log_sum_exp, 0, function(code, k) bquote(.(code) + helper(m[, .(k)]))
  ),
  summed_likelihoods = repeated_helper(
    function(v, centre) sum(dnorm(v, centre, 2, log = TRUE)), 0,
    function(code, k) bquote(.(code) + helper(x, .(k + 0.5)))
  )
)

first_call_programs <- list(
  # Random-walk Metropolis for a logistic regression.
  metropolis = list(
    fun = function(x, y, steps) {
      log_posterior <- function(beta) {
        eta <- drop(x %*% beta)
        sum(y * eta - log1p(exp(eta))) - sum(beta^2) / 20
      }
      beta <- numeric(ncol(x))
      current <- log_posterior(beta)
      draws <- matrix(0, steps, ncol(x))
      for (step in seq_len(steps)) {
        proposal <- beta + rnorm(ncol(x), 0, 0.1)
        proposed <- log_posterior(proposal)
        if (log(runif(1)) < proposed - current) {
          beta <- proposal
          current <- proposed
        }
        draws[step, ] <- beta
      }
      colMeans(draws[-seq_len(steps %/% 2), ])
    },
    make = function() {
      x <- cbind(1, matrix(rnorm(1000), 500))
      list(x, rbinom(500, 1, plogis(drop(x %*% c(-1, 1, 0)))), 1000)
    },
    correct = quote(max(abs(result - c(-1, 1, 0))) < 0.6)
  ),
  # The forward filter of a hidden Markov model.
  forward_filter = list(
    fun = function(y, transition, means) {
      belief <- rep(1 / length(means), length(means))
      filtered <- matrix(0, length(y), length(means))
      log_likelihood <- 0
      for (t in seq_along(y)) {
        joint <- drop(belief %*% transition) * dnorm(y[t], means)
        log_likelihood <- log_likelihood + log(sum(joint))
        belief <- joint / sum(joint)
        filtered[t, ] <- belief
      }
      list(log_likelihood = log_likelihood, filtered = filtered)
    },
    make = function() list(rnorm(500), 0.7 * diag(3) + 0.1, c(-1, 0, 1))
  ),
  # Expectation-maximisation for a mixture of two normal distributions.
  mixture = list(
    fun = function(x, steps) {
      weight <- 0.5
      centres <- range(x)
      for (step in seq_len(steps)) {
        first <- weight * dnorm(x, centres[1])
        share <- first / (first + (1 - weight) * dnorm(x, centres[2]))
        weight <- mean(share)
        centres <- c(sum(share * x) / sum(share), sum((1 - share) * x) / sum(1 - share))
      }
      c(weight, centres)
    },
    make = function() list(c(rnorm(300), rnorm(700, 4)), 30)
  )
)

# So little is compiled for these that fixed costs show.
short_programs <- list(
  sum_of_squares = list(fun = function(x) sum(x^2), make = function() list(runif(100))),
  sum_of_roots = list(
    fun = function(n) {
      total <- 0
      for (i in seq_len(n)) total <- total + sqrt(i)
      total
    },
    make = function() list(100)
  )
)

doubling <- function(x, y) {
  i <- globalIndex()
  if (i <= length(x)) y[i] <- 2 * x[i]
}

launch_programs <- list(
  on_vectors = list(kernel = doubling, wrap = identity),
  on_arrays = list(kernel = doubling, wrap = gpuArray)
)
