# Twelve analyses, as their users write them. A size counts the elements of the data, or, where each
# element of the result reads many, those pairs.

function_programs <- list()

fit_normal <- function(f, x) optim(c(0, 0), f, x = x, control = list(maxit = 30))

function_programs$likelihood <- list(
  fun = function(par, x) -sum(dnorm(x, mean = par[1], sd = exp(par[2]), log = TRUE)),
  make = function(n) list(rnorm(n, 0.5, 1.5)),
  use = function(f, x) fit_normal(f, x)$value,
  # The twins are spared the optimiser: they are given the points that it visits, its answer last.
  twin_arguments = function(f, x) {
    points <- NULL
    fit <- fit_normal(x = x, function(par, x) {
      points <<- rbind(points, par)
      f(par, x)
    })
    list(points[order(apply(points, 1, identical, fit$par)), ], x)
  }
)

function_programs$standardising <- list(
  fun = function(x) (x - mean(x)) / sd(x),
  make = function(n) list(rnorm(n, 170, 10))
)

function_programs$drawdown <- list(
  fun = function(returns) {
    wealth <- cumprod(1 + returns)
    peak <- cummax(wealth)
    max((peak - wealth) / peak)
  },
  make = function(n) list(rnorm(n, 0, 0.5 / sqrt(n)))
)

function_programs$filtering <- list(
  fun = function(income, age) income[age >= 18 & age < 65 & income > 20000],
  make = function(n) list(rlnorm(n, 10.3, 0.7), runif(n, 0, 90))
)

function_programs$group_sums <- list(
  fun = function(sales, store) tapply(sales, store, sum),
  make = function(n) list(rexp(n), factor(sample(rep_len(1:100, n)))),
  twin_arguments = function(f, sales, store) list(sales, as.integer(store) - 1L, nlevels(store))
)

function_programs$sorting <- list(
  fun = function(x) sort(x),
  make = function(n) list(rnorm(n)),
  agree = function(got, want) same_values(got, want, 0)
)

function_programs$kernel_density <- list(
  fun = function(at, x, h) sapply(at, function(a) mean(dnorm((a - x) / h)) / h),
  make = function(n) list(seq(-3, 3, length.out = round(sqrt(n))), rnorm(round(sqrt(n))), 0.3)
)

function_programs$rolling_windows <- list(
  fun = function(x, width) {
    sapply(1:(length(x) - width + 1), function(i) sd(x[i:(i + width - 1)]))
  },
  make = function(n) list(rnorm(n / 50 + 49), 50L)
)

function_programs$distance_matrix <- list(
  fun = function(x) {
    points <- t(x)
    sapply(1:nrow(x), function(i) sqrt(colSums((points - x[i, ])^2)))
  },
  make = function(n) list(matrix(rnorm(round(sqrt(n)) * 5), ncol = 5))
)

function_programs$k_means <- list(
  fun = function(x, centres, rounds) {
    k <- nrow(centres)
    for (round in 1:rounds) {
      distances <- sapply(1:k, function(j) rowSums(sweep(x, 2, centres[j, ])^2))
      cluster <- apply(distances, 1, which.min)
      for (j in 1:k) centres[j, ] <- colMeans(x[cluster == j, , drop = FALSE])
    }
    centres
  },
  make = function(n) {
    x <- matrix(rnorm(n), ncol = 10) + rep_len(0:3, n / 10)
    list(x, x[1:4, ], 3L)
  }
)

function_programs$bootstrap <- list(
  fun = function(x, times) replicate(times, mean(sample(x, replace = TRUE))),
  make = function(n) list(rexp(round(sqrt(n))), as.integer(round(sqrt(n)))),
  agree = function(got, want) same_distribution(got, want)
)

function_programs$stencil <- list(
  fun = function(u, steps) {
    i <- 2:(nrow(u) - 1)
    j <- 2:(ncol(u) - 1)
    for (step in 1:steps) {
      u[i, j] <- (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4
    }
    u
  },
  make = function(n) list(matrix(runif(round(sqrt(n))^2), round(sqrt(n))), 10L)
)

call_programs <- list(
  vector_and_scalar = list(
    fun = function(x, a) a * x + 1,
    make = function(n) list(rnorm(n), 2)
  ),
  matrix_to_list = list(
    fun = function(m) list(total = sum(m), means = colMeans(m)),
    make = function(n) list(matrix(rnorm(n), 2))
  )
)

# The matrix would take 76 MB.
peak_programs <- list(sum_of_outer = list(
  fun = function(x) sum(outer(x, x)),
  make = function(n) list(runif(round(sqrt(n)))),
  size = 1e7,
  megabytes = 4
))
