# Matrix products where no BLAS serves, on every device. Counting from 0, the element (i, k) of the
# left factor is at i * a_row + k * a_inner, and (k, j) of the right at k * b_inner + j * b_column.
# A small product with a long inner extent has too few elements to fill a device, so that extent is
# cut into slices, each of which has a matrix of its own in `product`. Of a symmetric product,
# only the upper triangle is sure to be made.

for_each_cell <- function(rule) for_each_below(16L, function(k) rule(k %% 4L, k %/% 4L))

# A block of 32 x 8 threads makes a tile of 128 x 32, and each thread 4 x 4 of that in registers.
# The factors pass through shared memory, 16 of the inner extent at a time.
multiply_tiles <- function(a, a_row, a_inner, b, b_inner, b_column, rows, inner, columns, product,
                           is_symmetric) {
  x <- threadIdx$x
  y <- threadIdx$y
  thread <- x + 32L * y
  tiles_down <- (rows + 127L) %/% 128L
  first_row <- blockIdx$x %% tiles_down * 128L
  first_column <- blockIdx$x %/% tiles_down * 32L
  if (is_symmetric != 0L && first_row >= first_column + 32L) return()
  # The odd extents avoid bank conflicts in shared memory.
  a_tile <- sharedArray(c(129L, 16L), .type_of(.na(product)))
  b_tile <- sharedArray(c(33L, 16L), .type_of(.na(product)))
  sums <- localArray(c(4L, 4L), .type_of(.na(product)))

  steps <- (inner + 15L) %/% 16L
  step <- as.integer64(blockIdx$y)
  while (step < steps) {
    # Neighbouring threads read neighbouring elements, whichever way a factor lies.
    stage <- function(tile, width, factor, first, extent, stride, inner_stride) {
      for (iteration in seq_len(width %/% 16L)) {
        at <- thread + 256L * (iteration - 1L)
        i <- if (stride == 1L) at %% width else at %/% 16L
        k <- if (stride == 1L) at %/% width else at %% 16L
        is_inside <- first + i < extent && step * 16L + k < inner
        offset <- (first + i) * stride + (step * 16L + k) * inner_stride
        tile(i + 1L, k + 1L, if (is_inside) factor[offset + 1L] else 0)
      }
    }
    stage(function(i, k, value) a_tile[i, k] <<- value, 128L, a, first_row, rows, a_row, a_inner)
    stage(
      function(j, k, value) b_tile[j, k] <<- value, 32L, b, first_column, columns, b_column, b_inner
    )
    syncThreads()
    for (k in 1:16) {
      for (j in 1:4) {
        for (i in 1:4) {
          sums[i, j] <- sums[i, j] + a_tile[x + 32L * i - 31L, k] * b_tile[4L * y + j, k]
        }
      }
    }
    syncThreads()
    step <- step + gridDim$y
  }

  for_each_cell(function(i, j) {
    row <- first_row + x + 32L * i
    column <- first_column + 4L * y + j
    if (row < rows && column < columns) {
      .set(product, (blockIdx$y * columns + column) * rows + row, sums[i + 1L, j + 1L])
    }
    NULL
  })
}

# For a few rows or columns and a long inner extent, where memory is the bound. A warp makes 4 x 4
# of one slice, with its lanes along that extent. Neighbouring warps read the same slice, so the
# caches serve all but the first.
multiply_long <- function(a, a_row, a_inner, b, b_inner, b_column, rows, inner, columns, product,
                          is_symmetric, slices) {
  warp <- (globalIndex() - 1L) %/% 32L
  tiles_down <- (rows + 3L) %/% 4L
  tiles <- tiles_down * ((columns + 3L) %/% 4L)
  slice <- warp %/% tiles
  first_row <- warp %% tiles %% tiles_down * 4L
  first_column <- warp %% tiles %/% tiles_down * 4L
  if (slice >= slices || is_symmetric != 0L && first_row > first_column) return()
  sums <- localArray(16L, .type_of(.na(product)))
  k <- 32L * slice + laneIndex() - 1L
  while (k < inner) {
    left <- for_each_below(4L, function(i) {
      fetch(a, min(first_row + i, rows - 1L) * a_row + k * a_inner)
    })
    right <- for_each_below(4L, function(j) {
      fetch(b, min(first_column + j, columns - 1L) * b_column + k * b_inner)
    })
    for_each_cell(function(i, j) {
      .set(sums, i + 4L * j, fetch(sums, i + 4L * j) + left[[i + 1L]] * right[[j + 1L]])
    })
    k <- k + 32L * slices
  }
  for_each_cell(function(i, j) {
    total <- warpSum(fetch(sums, i + 4L * j))
    if (laneIndex() == 1L & first_row + i < rows & first_column + j < columns) {
      .set(product, (slice * columns + first_column + j) * rows + first_row + i, total)
    }
    NULL
  })
}

# For a few rows or columns and a short inner extent: a thread for each element.
multiply_thin <- function(a, a_row, a_inner, b, b_inner, b_column, rows, inner, columns, product) {
  element <- globalIndex() - 1L
  if (element >= rows * columns) return()
  a_first <- element %% rows * a_row
  b_first <- element %/% rows * b_column
  total <- 0
  for (k in offsets_below(inner)) {
    total <- total + fetch(a, a_first + k * a_inner) * fetch(b, b_first + k * b_inner)
  }
  .set(product, element, total)
}

# Each element has `lanes` threads, which is 1 or 32.
add_slices <- function(partials, slices, lanes, rows, is_symmetric, product) {
  element <- (globalIndex() - 1L) %/% lanes
  if (element >= length(product)) return()
  i <- element %% rows
  j <- element %/% rows
  source <- .select(is_symmetric != 0L & i > j, j + i * rows, element)
  lane <- (globalIndex() - 1L) %% lanes
  total <- 0
  slice <- lane
  while (slice < slices) {
    total <- total + fetch(partials, slice * length(product) + source)
    slice <- slice + lanes
  }
  if (lanes > 1L) total <- warpSum(total)
  if (lane == 0L) .set(product, element, total)
}

# Copies the upper triangle to the lower. A block has 32 x 8 threads, so it reads whole sectors.
mirror_triangle <- function(rows, product) {
  i <- 32L * as.integer64(blockIdx$x) + threadIdx$x
  j <- 8L * as.integer64(blockIdx$y) + threadIdx$y
  if (j < i && i < rows) .set(product, i + j * rows, fetch(product, j + i * rows))
}
