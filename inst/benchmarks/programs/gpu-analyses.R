# Ten analyses for a GPU, as a statistician writes them. harness/cub.R and harness/model.R describe
# a program.

gpu_analysis_programs <- list()

# A round can use each row for its prediction and for the gradient in one pass.
gpu_analysis_programs$logistic_regression <- list(
  fun = function(x, y, rounds) {
    beta <- numeric(ncol(x))
    for (round in 1:rounds) {
      p <- plogis(drop(x %*% beta))
      beta <- beta + drop(crossprod(x, y - p)) / nrow(x)
    }
    beta
  },
  make = function(n) {
    x <- matrix(rnorm(n), ncol = 20)
    list(x, as.numeric(x[, 1] - x[, 2] + rlogis(nrow(x)) > 0), rounds = 3L)
  },
  size = 1e7,
  least = function(x, y, rounds) {
    each_row <- 4 * ncol(x) + operations$exp + operations$divide + 2
    rounds * work(8 * (length(x) + length(y)), each_row * nrow(x))
  }
)

# The EM algorithm for two normal components of unit variance. A round needs one pass.
gpu_analysis_programs$normal_mixture <- list(
  fun = function(x, rounds) {
    share <- 0.5
    mu <- c(-1, 1)
    for (round in 1:rounds) {
      first <- share * dnorm(x, mu[1])
      second <- (1 - share) * dnorm(x, mu[2])
      weight <- first / (first + second)
      share <- mean(weight)
      mu <- c(weighted.mean(x, weight), weighted.mean(x, 1 - weight))
    }
    c(share, mu)
  },
  make = function(n) list(rnorm(n, 3 * (runif(n) < 0.3)), rounds = 3L),
  size = 4e6,
  least = function(x, rounds) {
    rounds * work(8 * length(x), (2 * operations$exp + operations$divide + 16) * length(x))
  }
)

# One pass finds the quantiles at best, and another uses them.
gpu_analysis_programs$winsorised_mean <- list(
  fun = function(x) {
    limits <- quantile(x, c(0.05, 0.95))
    mean(pmin(pmax(x, limits[1]), limits[2]))
  },
  make = function(n) list(rlnorm(n)),
  size = 1e7,
  least = function(x) work(16 * length(x), 5 * length(x))
)

gpu_analysis_programs$outliers <- list(
  fun = function(x) x[abs(x - mean(x)) > 2 * sd(x)],
  make = function(n) list(rnorm(n)),
  size = 1e7,
  least = function(x) work((16 + 8 * 2 * pnorm(-2)) * length(x), 5 * length(x))
)

# The within transformation of panel data.
gpu_analysis_programs$fixed_effects <- list(
  fun = function(y, firm) y - ave(y, firm),
  make = function(n) list(rnorm(n), random_factor(n, 2000)),
  size = 1e7,
  least = function(y, firm) work((12 + 20) * length(y), 3 * length(y))
)

gpu_analysis_programs$group_medians <- list(
  fun = function(income, region) tapply(income, region, median),
  make = function(n) list(rlnorm(n, 10), random_factor(n, 50)),
  size = 4e6,
  least = function(income, region) work(12 * length(income), length(income))
)

# Cox's partial log-likelihood, for times without ties.
gpu_analysis_programs$cox_likelihood <- list(
  fun = function(time, event, risk) {
    latest <- order(time, decreasing = TRUE)
    at_risk <- cumsum(exp(risk[latest]))
    sum(event[latest] * (risk[latest] - log(at_risk)))
  },
  make = function(n) list(sample(n) / n * 10, rbinom(n, 1, 0.7), rnorm(n)),
  size = 2e6,
  least = function(time, event, risk) {
    n <- length(time)
    work(sorting_bytes(n, 12) + 16 * n, (operations$exp + operations$log + 4) * n)
  }
)

# Posterior probabilities of classes, from a row of log-densities for each observation.
gpu_analysis_programs$class_probabilities <- list(
  fun = function(scores) {
    odds <- exp(scores - apply(scores, 1, max))
    odds / rowSums(odds)
  },
  make = function(n) list(matrix(rnorm(n, sd = 3), ncol = 10)),
  size = 1e7,
  least = function(scores) {
    work(16 * length(scores), (operations$exp + operations$divide + 3) * length(scores))
  }
)

gpu_analysis_programs$density_estimate <- list(
  fun = function(x, at, h) sapply(at, function(a) mean(dnorm((a - x) / h)) / h),
  make = function(n) list(rnorm(n), at = seq(-3, 3, length.out = 128), h = 0.2),
  size = 1e5,
  least = function(x, at, h) {
    work(8 * length(x), (operations$exp + operations$divide + 5) * length(x) * length(at))
  }
)

# The price of a call option by Monte Carlo, and its standard error.
gpu_analysis_programs$option_price <- list(
  fun = function(draws, spot, strike, rate, sigma) {
    final <- spot * exp(rate - sigma^2 / 2 + sigma * rnorm(draws))
    payoff <- exp(-rate) * pmax(final - strike, 0)
    c(mean(payoff), sd(payoff) / sqrt(draws))
  },
  make = function(n) list(draws = n, spot = 100, strike = 95, rate = 0.03, sigma = 0.2),
  size = 1e7,
  least = function(draws, ...) work(16, (operations$normal + operations$exp + 9) * draws),
  agree = function(got, want) {
    same_values(got[1], want[1], 8 * want[2] / want[1])
    same_values(got[2], want[2], 0.25)
  }
)
