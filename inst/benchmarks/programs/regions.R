# Functions that R runs. Each has `fun`, and `make`, which gives its named arguments.

option_price <- function(spot, strike, rate, years, sigma) {
  d <- (log(spot / strike) + (rate + sigma^2 / 2) * years) / (sigma * sqrt(years))
  spot * pnorm(d) - strike * exp(-rate * years) * pnorm(d - sigma * sqrt(years))
}

fibonacci <- function(n) if (n < 2) n else fibonacci(n - 1) + fibonacci(n - 2)

uncompiled_programs <- list(
  tidy_text = list(
    fun = function(x, pattern) trimws(gsub(pattern, "", x)),
    make = function() list(x = state.name, pattern = "New")
  ),
  linear_model = list(
    fun = function(d) coef(lm(dist ~ speed, d)), make = function() list(d = cars)
  ),
  welch_test = list(
    fun = function(x, y) t.test(x, y)$p.value, make = function() list(x = rnorm(20), y = rnorm(20))
  ),
  eigenvalues = list(
    fun = function(m) {
      values <- eigen(m, symmetric = TRUE)$values
      values / sum(values)
    },
    make = function() list(m = cor(mtcars))
  ),
  word_counts = list(
    fun = function(words) {
      counts <- new.env()
      for (word in words) counts[[word]] <- get0(word, counts, inherits = FALSE, ifnotfound = 0) + 1
      mget(sort(ls(counts)), counts)
    },
    make = function() list(words = sample(month.name, 200, replace = TRUE))
  ),
  recursion = list(fun = fibonacci, make = function() list(n = 12)),
  implied_volatility = list(
    fun = function(price) {
      uniroot(function(s) option_price(100, 105, 0.02, 1, s) - price, c(0.01, 2), tol = 1e-9)$root
    },
    make = function() list(price = 10)
  )
)

# Each is a loop that R must run, around a region that does almost nothing.
running_total <- function(x) {
  total <- 0
  for (v in x) total <- total + v
  total
}

entry_programs <- list(
  inner_loop = list(
    fun = function(n, x) {
      total <- 0
      for (i in seq_len(n)) {
        nargs()
        k <- 0
        while (k < length(x)) total <- total + x[k <- k + 1]
      }
      total
    },
    x = c(1, 2)
  ),
  helper = list(
    fun = function(n, x) {
      total <- 0
      for (i in seq_len(n)) total <- total + nargs() * running_total(x)
      total
    },
    x = c(1, 2)
  )
)
