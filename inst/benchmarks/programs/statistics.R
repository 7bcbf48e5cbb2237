# Distribution functions and simulations. See harness/programs.R.

statistics_programs <- list()

# The program that applies `f` to each of the values that `draw` gives.
mapping <- function(f, draw) {
  list(
    kernel = function(x, y) {
      i <- globalIndex()
      if (i <= length(x)) y[i] <- f(x[i])
    },
    sizes = c(quick = 1000, cpu = 2e6),
    make = function(n) elementwise(n, draw(n))
  )
}

statistics_programs$pnorm <- mapping(function(x) pnorm(x), function(n) rnorm(n, sd = 2))
statistics_programs$qnorm <- mapping(function(p) qnorm(p), runif)
statistics_programs$dgamma <- mapping(function(x) dgamma(x, 2.5, 1.5), function(n) rexp(n, 0.5))
statistics_programs$dpois <- mapping(function(k) dpois(k, 20), function(n) rpois(n, 20) + 0)

# The program in which each thread calls `f` for one random result.
simulation <- function(f, threads) {
  list(
    kernel = function(draws) {
      i <- globalIndex()
      if (i <= length(draws)) draws[i] <- f()
    },
    sizes = c(quick = 2000, cpu = threads),
    make = elementwise,
    agree = same_distribution
  )
}

statistics_programs$rnorm <- simulation(function() rnorm(1), threads = 4e6)
statistics_programs$rgamma <- simulation(function() rgamma(1, 2.5, 1.5), threads = 2e6)

# The discounted payoff of an Asian call along one path of daily prices.
statistics_programs$option_price <- simulation(threads = 2e4, function() {
  days <- 252
  price <- 100
  total <- 0
  for (day in 1:days) {
    price <- price * exp(rnorm(1, (0.02 - 0.3^2 / 2) / days, 0.3 / sqrt(days)))
    total <- total + price
  }
  exp(-0.02) * max(total / days - 90, 0)
})

# The last state of a random-walk chain whose target is a gamma distribution.
statistics_programs$metropolis <- simulation(threads = 4000, function() {
  x <- 1
  current <- dgamma(x, 3, 2, log = TRUE)
  for (step in 1:500) {
    proposal <- rnorm(1, x, 1)
    proposed <- dgamma(proposal, 3, 2, log = TRUE)
    if (log(runif(1)) < proposed - current) {
      x <- proposal
      current <- proposed
    }
  }
  x
})

statistics_programs$bootstrap <- list(
  kernel = function(x, means) {
    i <- globalIndex()
    if (i > length(means)) return()
    n <- length(x)
    total <- 0
    for (k in 1:n) total <- total + x[sample.int(n, 1)]
    means[i] <- total / n
  },
  sizes = c(quick = 2000, cpu = 2e4),
  make = function(n) elementwise(n, rexp(1000)),
  agree = same_distribution
)
