# Common operations on a GPU, on the shapes that data come in: tall and wide matrices, few and many
# groups, few and many resamples. harness/cub.R and harness/model.R describe a program.

gpu_shape_programs <- local({
  on_vector <- function(fun, least, ...) {
    list(fun = fun, make = function(n) list(rnorm(n)), size = 1e7, least = least, ...)
  }

  # At other sizes, both extents shrink alike.
  extents_at <- function(n, extents) pmax(round(extents * sqrt(n / prod(extents))), 2)

  on_matrix <- function(twin, fun, least, extents) {
    make <- function(n) {
      extents <- extents_at(n, extents)
      list(matrix(rnorm(prod(extents)), extents[1]))
    }
    list(fun = fun, make = make, size = prod(extents), least = least, twin = twin)
  }

  row_sums <- function(...) {
    least <- function(x) work(8 * (length(x) + nrow(x)), length(x))
    on_matrix("row_sums", function(x) rowSums(x), least, c(...))
  }

  column_sums <- function(...) {
    least <- function(x) work(8 * (length(x) + ncol(x)), length(x))
    on_matrix("column_sums", function(x) colSums(x), least, c(...))
  }

  group_sums <- function(groups) {
    list(
      fun = function(x, group) tapply(x, group, sum),
      make = function(n) list(rexp(n), random_factor(n, groups)),
      size = 1e7,
      least = function(x, group) work(12 * length(x) + 8 * nlevels(group), length(x)),
      twin = "group_sums"
    )
  }

  # One pass over `x` could serve every centre.
  absolute_losses <- function(size, ...) {
    list(
      fun = function(x, centres) sapply(centres, function(centre) sum(abs(x - centre))),
      make = function(n) list(rnorm(n), centres = seq(-1, 1, length.out = 100)),
      size = size,
      least = function(x, centres) work(8 * length(x), 2 * length(x) * length(centres)),
      twin = "absolute_losses",
      ...
    )
  }

  # A resample need never be stored. Each draw is at least added or compared.
  bootstrap <- function(twin, fun, observations, times, ...) {
    list(
      fun = fun,
      make = function(n) list(rexp(n), times = if (n == quick_size) 40 else times),
      size = observations,
      least = function(x, times) {
        work(8 * (length(x) + times), (operations$draw + 1) * length(x) * times)
      },
      agree = function(got, want) same_distribution(got, want),
      twin = twin,
      ...
    )
  }
  means <- function(x, times) replicate(times, mean(sample(x, replace = TRUE)))
  medians <- function(x, times) replicate(times, median(sample(x, replace = TRUE)))

  list(
    line = on_vector(function(x) 2.5 * x + 1, function(x) work(16 * length(x), 2 * length(x))),
    sum_of_squares = on_vector(function(x) sum(x^2), function(x) length(x) * work(8, 2)),
    running_total = on_vector(function(x) cumsum(x), function(x) work(16 * length(x), length(x))),
    sorted = on_vector(
      function(x) sort(x), function(x) work(sorting_bytes(length(x), 8), 0),
      agree = function(got, want) same_values(got, want, 0)
    ),
    row_sums_1e6x10 = row_sums(1e6, 10),
    row_sums_1e5x100 = row_sums(1e5, 100),
    row_sums_1e4x1000 = row_sums(1e4, 1000),
    row_sums_100x1e5 = row_sums(100, 1e5),
    row_sums_10x1e6 = row_sums(10, 1e6),
    column_sums_1e6x10 = column_sums(1e6, 10),
    column_sums_1e5x100 = column_sums(1e5, 100),
    column_sums_1e4x1000 = column_sums(1e4, 1000),
    column_sums_100x1e5 = column_sums(100, 1e5),
    score_1e5x100 = list(
      fun = function(x, residuals) crossprod(x, residuals),
      make = function(n) {
        extents <- extents_at(n, c(1e5, 100))
        list(matrix(rnorm(prod(extents)), extents[1]), rnorm(extents[1]))
      },
      size = 1e7,
      least = function(x, residuals) work(8 * (length(x) + sum(dim(x))), 2 * length(x)),
      twin = "score"
    ),
    scale_1e5x10 = on_matrix("standardised", function(x) scale(x), function(x) {
      work(16 * length(x), (4 + operations$divide) * length(x))
    }, c(1e5, 10)),
    group_sums_10 = group_sums(10),
    group_sums_1000 = group_sums(1000),
    group_sums_5000 = group_sums(5000),
    group_sums_1e5_groups = group_sums(1e5),
    counts_256 = list(
      fun = function(bin, bins) tabulate(bin, bins),
      make = function(n) list(sample.int(256L, n, replace = TRUE), bins = 256L),
      size = 1e7,
      least = function(bin, bins) work(4 * (length(bin) + bins), length(bin)),
      twin = "counts"
    ),
    losses_100x3e5 = absolute_losses(3e5),
    long_losses = absolute_losses(1e7, simulated_size = 2e6),
    # A round can assign a row and add it to its cluster in one pass.
    k_means = list(
      fun = function_programs$k_means$fun,
      make = function(n) {
        x <- matrix(rnorm(n), ncol = 10) + rep_len(0:3, n / 10)
        list(x, centres = x[1:4, ], rounds = 2L)
      },
      size = 1e7,
      least = function(x, centres, rounds) {
        rounds * work(8 * length(x), (3 * nrow(centres) + 1) * length(x))
      }
    ),
    heat_equation = list(
      fun = function(u, steps) {
        n <- length(u)
        for (step in 1:steps) {
          u[2:(n - 1)] <- u[2:(n - 1)] + 0.25 * (u[1:(n - 2)] - 2 * u[2:(n - 1)] + u[3:n])
          u[1] <- u[2]
          u[n] <- u[n - 1]
        }
        u
      },
      make = function(n) list(runif(n), steps = 5L),
      size = 1e7,
      least = function(u, steps) steps * work(16 * length(u), 5 * length(u))
    ),
    metropolis = list(
      fun = function(y, steps) {
        log_density <- function(mu) -sum((y - mu)^2) / 2
        chain <- numeric(steps)
        mu <- 0
        current <- log_density(mu)
        for (step in 1:steps) {
          proposal <- mu + rnorm(1, sd = 0.25)
          proposed <- log_density(proposal)
          if (log(runif(1)) < proposed - current) {
            mu <- proposal
            current <- proposed
          }
          chain[step] <- mu
        }
        chain
      },
      make = function(n) list(rnorm(100, 0.3), steps = 500L),
      size = 100,
      least = function(y, steps) work(8 * (length(y) + steps), 3 * length(y) * steps),
      # Every twentieth state is nearly independent of the last.
      agree = function(got, want) same_distribution(got[1:25 * 20], want[1:25 * 20])
    ),
    means_1000x1e4 = bootstrap("bootstrap_means", means, 1e4, 1000),
    means_1e4x1000 = bootstrap("bootstrap_means", means, 1000, 1e4),
    medians_100 = bootstrap("bootstrap_medians", medians, 1e6, 100, simulated_size = 1e5),
    medians_1000 = bootstrap("bootstrap_medians", medians, 1e6, 1000, simulated_size = 1e4)
  )
})
