# Five more analyses, each from a field of its own. Sizes are as in functions.R.

field_function_programs <- list()

# Finance: a portfolio's value at risk and expected shortfall, from scenarios of 20 assets.
field_function_programs$value_at_risk <- list(
  fun = function(returns, weights, level) {
    losses <- -drop(returns %*% weights)
    at_risk <- quantile(losses, level)
    c(at_risk, mean(losses[losses > at_risk]))
  },
  make = function(n) list(matrix(rt(n, 5) / 100, ncol = 20), prop.table(runif(20)), 0.95)
)

# Ecology: Shannon's diversity of each site, from counts of 50 species.
field_function_programs$diversity <- list(
  fun = function(counts) {
    apply(counts, 1, function(site) {
      p <- site[site > 0] / sum(site)
      -sum(p * log(p))
    })
  },
  make = function(n) list(matrix(rnbinom(n, size = 0.5, mu = 6), ncol = 50))
)

# Epidemiology: the peak of an SIR epidemic of 200 days, for each rate of transmission.
field_function_programs$epidemic_peak <- list(
  fun = function(betas, gamma, days) {
    sapply(betas, function(beta) {
      s <- 0.999
      infected <- numeric(days)
      infected[1] <- 0.001
      for (day in 2:days) {
        cases <- beta * s * infected[day - 1]
        s <- s - cases
        infected[day] <- infected[day - 1] + cases - gamma * infected[day - 1]
      }
      max(infected)
    })
  },
  make = function(n) list(runif(n / 200, 0.15, 0.6), 0.1, 200L)
)

# Genomics: Welch's t statistic of each gene, between the treated and the other of 100 samples.
field_function_programs$differential_expression <- list(
  fun = function(expression, treated) {
    apply(expression, 1, function(gene) {
      a <- gene[treated]
      b <- gene[!treated]
      (mean(a) - mean(b)) / sqrt(var(a) / length(a) + var(b) / length(b))
    })
  },
  make = function(n) list(matrix(rnorm(n, 8), ncol = 100), sample(1:100 <= 40))
)

# Time series: the autocorrelation at each of 20 lags.
field_function_programs$autocorrelation <- list(
  fun = function(x, lags) {
    n <- length(x)
    z <- x - mean(x)
    sapply(1:lags, function(k) sum(z[1:(n - k)] * z[(k + 1):n])) / sum(z^2)
  },
  make = function(n) list(as.numeric(stats::filter(rnorm(n), 0.8, "recursive")), 20L)
)
