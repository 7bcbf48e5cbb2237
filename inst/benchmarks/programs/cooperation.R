# Kernels whose threads work together, written as for a GPU. See harness/programs.R.

cooperation_programs <- list()

cooperation_programs$tiled_product <- list(
  kernel = function(a, b, product) {
    tile_a <- sharedArray(c(16, 16), DoubleType)
    tile_b <- sharedArray(c(16, 16), DoubleType)
    tx <- threadIdx$x + 1
    ty <- threadIdx$y + 1
    i <- globalIndex(1)
    j <- globalIndex(2)
    total <- 0
    for (tile in 1:ceiling(ncol(a) / 16)) {
      offset <- (tile - 1) * 16
      tile_a[tx, ty] <- if (i <= nrow(a) && offset + ty <= ncol(a)) a[i, offset + ty] else 0
      tile_b[tx, ty] <- if (offset + tx <= nrow(b) && j <= ncol(b)) b[offset + tx, j] else 0
      syncThreads()
      for (k in 1:16) total <- total + tile_a[tx, k] * tile_b[k, ty]
      syncThreads()
    }
    if (i <= nrow(product) && j <= ncol(product)) product[i, j] <- total
  },
  sizes = c(quick = 40, cpu = 700),
  make = function(n) {
    list(
      inputs = list(matrix(runif(n * n), n), matrix(runif(n * n), n)),
      output = function() matrix(0, n, n),
      shape = list(threads = c(n, n), blockDim = c(16, 16))
    )
  }
)

cooperation_programs$block_sums <- list(
  kernel = function(x, sums) {
    cache <- sharedArray(256, DoubleType)
    t <- threadIdx$x + 1L
    i <- globalIndex()
    cache[t] <- if (i <= length(x)) x[i] else 0
    half <- 128L
    while (half >= 1L) {
      syncThreads()
      if (t <= half) cache[t] <- cache[t] + cache[t + half]
      half <- half %/% 2L
    }
    if (t == 1L) sums[blockIdx$x + 1L] <- cache[1]
  },
  sizes = c(quick = 1000, cpu = 2e7),
  make = function(n) {
    list(
      inputs = list(runif(n)),
      output = function() numeric(ceiling(n / 256)),
      shape = list(threads = n, blockDim = 256)
    )
  }
)

cooperation_programs$histogram <- list(
  kernel = function(bin, counts) {
    i <- globalIndex()
    if (i <= length(bin)) atomicAdd(counts[bin[i]], 1L)
  },
  sizes = c(quick = 1000, cpu = 2e7),
  make = function(n) {
    list(
      inputs = list(sample.int(256, n, replace = TRUE)),
      output = function() integer(256),
      shape = list(threads = n)
    )
  }
)
