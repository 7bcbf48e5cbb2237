# Compute-bound kernels, written as an R user would write them. See harness/programs.R.

compute_programs <- list()

compute_programs$black_scholes <- list(
  kernel = function(spot, strike, years, rate, sigma, price) {
    i <- globalIndex()
    if (i > length(price)) return()
    spread <- sigma * sqrt(years[i])
    d1 <- (log(spot[i] / strike[i]) + (rate + sigma^2 / 2) * years[i]) / spread
    price[i] <- spot[i] * pnorm(d1) - strike[i] * exp(-rate * years[i]) * pnorm(d1 - spread)
  },
  plain = function(spot, strike, years, rate, sigma) {
    spread <- sigma * sqrt(years)
    d1 <- (log(spot / strike) + (rate + sigma^2 / 2) * years) / spread
    spot * pnorm(d1) - strike * exp(-rate * years) * pnorm(d1 - spread)
  },
  sizes = c(quick = 1000, cpu = 2e6, gpu = 3e7),
  make = function(n) {
    elementwise(n, runif(n, 50, 150), runif(n, 50, 150), runif(n, 0.25, 5), 0.02, 0.3)
  }
)

compute_programs$mandelbrot <- list(
  kernel = function(re, im, limit, counts) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    if (i > nrow(counts) || j > ncol(counts)) return()
    x <- 0
    y <- 0
    n <- 0
    while (n < limit && x^2 + y^2 <= 4) {
      next_x <- x^2 - y^2 + re[i]
      y <- 2 * x * y + im[j]
      x <- next_x
      n <- n + 1
    }
    counts[i, j] <- n
  },
  plain = function(re, im, limit) {
    point <- outer(re, im * 1i, `+`)
    counts <- array(limit, dim(point))
    alive <- seq_along(point)
    z <- 0
    for (n in 1:(limit - 1)) {
      z <- z * z + point[alive]
      inside <- Re(z)^2 + Im(z)^2 <= 4
      counts[alive[!inside]] <- n
      alive <- alive[inside]
      z <- z[inside]
    }
    counts
  },
  sizes = c(quick = 40, cpu = 1000, gpu = 6000),
  make = function(n) {
    cellwise(n, n, seq(-2, 0.6, length.out = n), seq(-1.2, 1.2, length.out = n), 500)
  },
  # On the set's edge, one different rounding changes the count.
  agree = function(got, want) same_values(got, want, tolerance = 1e-3)
)

compute_programs$n_body <- list(
  kernel = function(x, y, z, mass, acceleration) {
    i <- globalIndex()
    n <- length(x)
    if (i > n) return()
    ax <- 0
    ay <- 0
    az <- 0
    for (j in 1:n) {
      dx <- x[j] - x[i]
      dy <- y[j] - y[i]
      dz <- z[j] - z[i]
      r2 <- dx^2 + dy^2 + dz^2 + 0.01
      pull <- mass[j] / (r2 * sqrt(r2))
      ax <- ax + pull * dx
      ay <- ay + pull * dy
      az <- az + pull * dz
    }
    acceleration[i, 1] <- ax
    acceleration[i, 2] <- ay
    acceleration[i, 3] <- az
  },
  plain = function(x, y, z, mass) {
    t(sapply(seq_along(x), function(i) {
      dx <- x - x[i]
      dy <- y - y[i]
      dz <- z - z[i]
      r2 <- dx^2 + dy^2 + dz^2 + 0.01
      pull <- mass / (r2 * sqrt(r2))
      c(sum(pull * dx), sum(pull * dy), sum(pull * dz))
    }))
  },
  sizes = c(quick = 50, cpu = 6000, gpu = 1e5),
  make = function(n) {
    list(
      inputs = list(rnorm(n), rnorm(n), rnorm(n), runif(n)),
      output = function() matrix(0, n, 3),
      shape = list(threads = n)
    )
  }
)

compute_programs$kernel_density <- list(
  kernel = function(at, x, bandwidth, density) {
    i <- globalIndex()
    if (i > length(at)) return()
    total <- 0
    for (j in 1:length(x)) total <- total + dnorm((at[i] - x[j]) / bandwidth)
    density[i] <- total / (length(x) * bandwidth)
  },
  plain = function(at, x, bandwidth) sapply(at, function(a) mean(dnorm(a, x, bandwidth))),
  sizes = c(quick = 40, cpu = 4000, gpu = 5e5),
  make = function(n) elementwise(n, seq(-4, 4, length.out = n), rnorm(5000), 0.3)
)

# The log-likelihood of a GARCH(1, 1) model, at a pair of parameters for each thread.
compute_programs$recurrence <- list(
  kernel = function(alpha, beta, returns, likelihood) {
    i <- globalIndex()
    if (i > length(alpha)) return()
    variance <- 1
    total <- 0
    for (t in 1:(length(returns) - 1)) {
      variance <- 0.05 + alpha[i] * returns[t]^2 + beta[i] * variance
      total <- total + log(variance) + returns[t + 1]^2 / variance
    }
    likelihood[i] <- -total / 2
  },
  plain = function(alpha, beta, returns) {
    variance <- 1
    total <- 0
    for (t in 1:(length(returns) - 1)) {
      variance <- 0.05 + alpha * returns[t]^2 + beta * variance
      total <- total + log(variance) + returns[t + 1]^2 / variance
    }
    -total / 2
  },
  sizes = c(quick = 40, cpu = 2e4, gpu = 2e6),
  make = function(n) elementwise(n, runif(n, 0, 0.2), runif(n, 0.5, 0.8), rnorm(1000))
)

# The assignment step of k-means: the centre nearest to each row.
compute_programs$matrix_rows <- list(
  kernel = function(x, centres, nearest) {
    i <- globalIndex()
    if (i > nrow(x)) return()
    least <- Inf
    best <- 0
    for (k in 1:nrow(centres)) {
      distance <- 0
      for (j in 1:ncol(x)) distance <- distance + (x[i, j] - centres[k, j])^2
      if (distance < least) {
        least <- distance
        best <- k
      }
    }
    nearest[i] <- best
  },
  plain = function(x, centres) {
    max.col(sweep(2 * tcrossprod(x, centres), 2, rowSums(centres^2)), "first")
  },
  sizes = c(quick = 50, cpu = 1e5, gpu = 2e6),
  make = function(n) elementwise(n, matrix(runif(n * 20), n), matrix(runif(50 * 20), 50))
)
