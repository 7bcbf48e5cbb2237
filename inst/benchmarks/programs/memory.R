# Memory-bound kernels, at sizes well past any cache. See harness/programs.R. A problem's
# `traffic` is the least number of bytes that must be read and written.

memory_programs <- list()

memory_programs$saxpy <- list(
  kernel = function(a, x, y) {
    i <- globalIndex()
    if (i <= length(y)) y[i] <- a * x[i] + y[i]
  },
  sizes = c(quick = 1000, cpu = 2e7, gpu = 1e8),
  make = function(n) {
    list(
      inputs = list(2.5, runif(n)),
      output = function() rep(1, n),
      shape = list(threads = n),
      traffic = 24 * n
    )
  }
)

memory_programs$stencil <- list(
  kernel = function(u, smooth) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    if (i > 1 && i < nrow(u) && j > 1 && j < ncol(u)) {
      smooth[i, j] <- 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    }
  },
  sizes = c(quick = 40, cpu = 4500, gpu = 1e4),
  make = function(n) c(cellwise(n, n, matrix(runif(n * n), n)), traffic = 16 * n^2)
)

# Compressed rows: `start[i]` entries come before row i.
memory_programs$sparse_product <- list(
  kernel = function(start, column, value, x, y) {
    i <- globalIndex()
    if (i > length(y)) return()
    total <- 0
    for (k in (start[i] + 1):start[i + 1]) total <- total + value[k] * x[column[k]]
    y[i] <- total
  },
  sizes = c(quick = 100, cpu = 1e6, gpu = 4e6),
  make = function(n) {
    # Rows of uneven length with entries near the diagonal, as from a mesh.
    counts <- sample(8:24, n, replace = TRUE)
    row <- rep(seq_len(n), counts)
    column <- as.integer((row + runif(length(row), -2000, 2000)) %/% 1 %% n + 1)
    column <- column[order(row, column)]
    problem <- elementwise(n, c(0L, cumsum(counts)), column, runif(length(row)), runif(n))
    c(problem, traffic = 12 * length(row) + 20 * n)
  }
)
