# Matrix products where no BLAS serves, on every device. Counting from 0, the element (i, k) of the
# left factor is at i * a_row + k * a_inner, and (k, j) of the right at k * b_inner + j * b_column.
# A small product with a long inner extent has too few elements to fill a device, so that extent is
# cut into slices, each of which has a matrix of its own in `product`.

# A block of 32 x 8 threads makes a tile of 128 x 32, and each thread 4 x 4 of that in registers.
# The factors pass through shared memory, 16 of the inner extent at a time.
multiply_tiles <- function(a, a_row, a_inner, b, b_inner, b_column, rows, inner, columns, product) {
  x <- threadIdx$x
  y <- threadIdx$y
  thread <- x + 32L * y
  tiles_down <- (rows + 127L) %/% 128L
  first_row <- blockIdx$x %% tiles_down * 128L
  first_column <- blockIdx$x %/% tiles_down * 32L
  # The odd extents avoid bank conflicts in shared memory.
  a_tile <- sharedArray(c(129L, 16L), element_type)
  b_tile <- sharedArray(c(33L, 16L), element_type)
  sums <- localArray(c(4L, 4L), element_type)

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

  store <- function(i, j) {
    row <- first_row + x + 32L * (i - 1L)
    column <- first_column + 4L * y + j - 1L
    if (row < rows && column < columns) {
      product[(blockIdx$y * columns + column) * rows + row + 1L] <<- sums[i, j]
    }
  }
  # The loop is unrolled by hand, so that `sums` stays in registers.
  four_times <- function(f) {
    f(1L)
    f(2L)
    f(3L)
    f(4L)
  }
  four_times(function(j) four_times(function(i) store(i, j)))
}

# For a product that would leave most of a tile empty: a thread for each element of each slice.
# Neighbouring threads take neighbouring slices if `along_inner`, and otherwise neighbouring rows.
multiply_thin <- function(a, a_row, a_inner, b, b_inner, b_column, rows, inner, columns, product,
                          slices, along_inner) {
  thread <- globalIndex() - 1L
  size <- rows * columns
  if (thread >= size * slices) return()
  slice <- if (along_inner != 0L) thread %% slices else thread %/% size
  element <- if (along_inner != 0L) thread %/% slices else thread %% size
  a_first <- element %% rows * a_row + 1L
  b_first <- element %/% rows * b_column + 1L
  total <- 0
  k <- slice
  while (k < inner) {
    total <- total + a[a_first + k * a_inner] * b[b_first + k * b_inner]
    k <- k + slices
  }
  product[slice * size + element + 1L] <- total
}

add_slices <- function(partials, slices, product) {
  i <- globalIndex()
  if (i > length(product)) return()
  total <- partials[i]
  for (slice in seq_len(slices - 1L)) total <- total + partials[slice * length(product) + i]
  product[i] <- total
}
