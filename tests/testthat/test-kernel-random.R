# Philox4x32-10 on 32-bit words that are held in doubles.

xor_words <- function(x, y) {
  bitwXor(x %/% 65536, y %/% 65536) * 65536 + bitwXor(x %% 65536, y %% 65536)
}

multiply_words <- function(x, y) {
  upper <- x * (y %/% 65536)
  lower <- x * (y %% 65536) + upper %% 65536 * 65536
  c(high = upper %/% 65536 + lower %/% 2^32, low = lower %% 2^32)
}

philox <- function(x, key) {
  for (round in 1:10) {
    first <- multiply_words(x[1], 0xd2511f53)
    second <- multiply_words(x[3], 0xcd9e8d57)
    x <- c(xor_words(xor_words(second[["high"]], x[2]), key[1]), second[["low"]],
           xor_words(xor_words(first[["high"]], x[4]), key[2]), first[["low"]])
    key <- (key + c(0x9e3779b9, 0xbb67ae85)) %% 2^32
  }
  x
}

# The uniform of a thread's draw after `seed`. Everything counts from 1.
reference <- function(seed) {
  set.seed(seed)
  key <- floor(runif(2) * 2^32)
  set.seed(seed)
  Vectorize(function(draw, x, y = 1, z = 1) {
    words <- philox(c((draw - 1) %/% 2, (z - 1) * 2^12, x - 1, (y - 1) * 2^4), key)
    if (draw %% 2 == 0) words <- words[3:4]
    (words[1] * 2^21 + words[2] %/% 2^11) / 2^53
  })
}

test_that("the reference generator gives the published vectors", {
  expect_identical(philox(rep(0, 4), c(0, 0)), c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8))
  expect_identical(philox(rep(0xffffffff, 4), rep(0xffffffff, 2)),
                   c(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd))
  expect_identical(
    philox(c(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344), c(0xa4093822, 0x299f31d0)),
    c(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1)
  )
})

test_that("a draw depends on the seed and the thread's place, whatever the shape of the blocks", {
  kernel <- compileGPUKernel(function(u) {
    i <- globalIndex(1)
    j <- globalIndex(2)
    k <- globalIndex(3)
    if (i <= dim(u)[1] && j <= dim(u)[2] && k <= dim(u)[3]) u[i, j, k] <- runif(1)
  })
  shape <- c(37, 3, 2)
  place <- arrayInd(seq_len(prod(shape)), shape)
  want <- array(reference(5)(1, place[, 1], place[, 2], place[, 3]), shape)
  for (block in list(c(64, 1, 1), c(8, 2, 2), c(1, 1, 1))) {
    set.seed(5)
    expect_identical(.gpu(kernel, 0 * want, threads = shape, blockDim = block), want)
  }
  expect_false(any(.gpu(kernel, 0 * want, threads = shape) == want))
})

test_that("each thread counts its own draws through branches and loops", {
  i <- 1:70
  uniform <- reference(2)
  got <- in_kernel(function(i) {
    first <- if (i %% 2L == 0L) runif(1) else runif(1) - runif(1)
    for (k in seq_len(i %% 5L)) runif(1)
    first + 4 * runif(1)
  }, i)
  first <- ifelse(i %% 2L == 0L, uniform(1, i), uniform(1, i) - uniform(2, i))
  expect_identical(got, first + 4 * uniform(2 + i %% 2L + i %% 5L, i))
})

test_that("an argument that draws is evaluated once, and only if it is used", {
  twice <- function(x, unused) x + x
  uniform <- reference(3)
  got <- in_kernel(function(i) twice(runif(1), runif(1)) - runif(1), 1:5)
  expect_identical(got, 2 * uniform(1, 1:5) - uniform(2, 1:5))
})

test_that("draws by rejection depend on neither the number of threads nor the device", {
  kernel <- map_kernel(function(shape) rgamma(1, shape) + rpois(1, 40 * shape), 1)
  shapes <- rep(c(0.3, 1, 7), 400)
  draw <- function(n, ...) {
    withr::local_options(list(...))
    set.seed(9)
    .gpu(kernel, numeric(n), shapes, threads = n)
  }
  want <- draw(1200, gpukernel.device = "cpu", gpukernel.threads = 1)
  expect_close(draw(1200, gpukernel.threads = 2), want, if (on_cpu()) 0 else 1e-12)
  expect_close(draw(45, gpukernel.threads = 2), want[1:45], if (on_cpu()) 0 else 1e-12)
})

test_that("only a kernel that draws moves R's generator", {
  set.seed(1)
  before <- .Random.seed
  in_kernel(function(x) pnorm(x), 1)
  expect_identical(.Random.seed, before)
})
