# Applies `operation(cells, k, value)` for each value, to an argument or through a shared copy.
scatter <- function(operation, type, cells, bin, values, shared = FALSE) {
  direct <- function(cells, bin, values) {
    i <- globalIndex()
    if (i <= length(bin)) operation(cells, bin[i], values[i])
  }
  staged <- function(cells, bin, values) {
    copy <- sharedArray(length(cells), type)
    t <- threadIdx$x + 1L
    if (t <= length(cells)) copy[t] <- cells[t]
    syncThreads()
    operation(copy, bin[t], values[t])
    syncThreads()
    if (t <= length(cells)) cells[t] <- copy[t]
  }
  cooperate(
    if (shared) staged else direct, cells, bin, values,
    threads = length(bin), blockDim = if (shared) length(bin) else 64,
    .types = list(pointerType(type), Int32PtrType, pointerType(type))
  )
}

# What R gives when each cell is combined with its values in turn.
folded <- function(f, cells, bin, values) {
  for (i in seq_along(bin)) cells[bin[i]] <- f(cells[bin[i]], values[i])
  cells
}

test_that("arithmetic works on each type, global and shared, and keeps NA", {
  # Each of the four works on five cells of its own.
  operation <- deviceFunction(function(x, k, value) {
    atomicAdd(x[k], value)
    atomicSub(x[k + 5L], value)
    atomicMin(x[k + 10L], value)
    atomicMax(x[k + 15L], value)
  })
  bin <- rep(1:5, 40)
  for (type in list(Int32Type, Int64Type, FloatType, DoubleType)) {
    is_real <- identical(type, FloatType) || identical(type, DoubleType)
    unit <- if (is_real) 0.25 else 1L
    cells <- c(0L, NA, 500L, 7L, -500L) * unit
    values <- replace(sample(-99:99, 200, TRUE), 104, NA) * unit
    want <- unlist(lapply(c(`+`, `-`, min, max), folded, cells, bin, values))
    for (shared in c(FALSE, TRUE)) {
      # On a GPU, threads that add just as an integer becomes NA may take that for an overflow.
      got <- suppressWarnings(scatter(operation, type, rep(cells, 4), bin, values, shared))
      expect_close(got + 0L, want + 0L)
    }
  }
})

test_that("bitwise and logical atomics keep NA as R does", {
  operation <- deviceFunction(function(x, k, value) {
    atomicAnd(x[k], value)
    atomicOr(x[k + 4L], value)
    atomicXor(x[k + 8L], value)
  })
  bin <- rep(1:4, 10)
  cells <- c(255L, NA, 0L, 1L)
  values <- replace(bitwOr(sample(255L, 40), 17L), 8, NA)
  want <- unlist(lapply(c(bitwAnd, bitwOr, bitwXor), folded, cells, bin, values))
  expect_identical(scatter(operation, Int32Type, rep(cells, 3), bin, values), want)
  expect_identical(scatter(operation, Int64Type, rep(cells, 3), bin, values, TRUE), want)

  cells <- c(TRUE, NA, FALSE, NA)
  values <- replace(rep(c(TRUE, TRUE, FALSE, FALSE), 10), c(5, 7), NA)
  want <- unlist(lapply(c(`&`, `|`, xor), folded, cells, bin, values))
  expect_identical(scatter(operation, LogicalType, rep(cells, 3), bin, values), want)
})

test_that("an element that becomes NA stays so, however many threads go on changing it", {
  operation <- deviceFunction(function(x, k, value) {
    atomicMax(x[k], value)
    atomicAnd(x[k + 3L], value)
    atomicOr(x[k + 6L], value)
    atomicXor(x[k + 9L], value)
  })
  set.seed(1)
  bin <- rep(1:3, 400)
  most <- .Machine$integer.max
  values <- replace(bitwOr(sample(most, 1200), 1L) * sample(c(-1L, 1L), 1200, TRUE), 601, NA)
  cells <- c(-most, NA, -most)
  want <- unlist(lapply(c(max, bitwAnd, bitwOr, bitwXor), folded, cells, bin, values))
  expect_identical(scatter(operation, Int32Type, rep(cells, 4), bin, values), want)
})

test_that("maxima and bits give old values that fit one order", {
  claim <- function(high, bits, x, old, is_first) {
    i <- globalIndex()
    old[i] <- atomicMax(high[i %% 2L + 1L], x[i])
    is_first[i] <- bitwAnd(atomicOr(bits[i %% 2L + 1L], 4L), 4L) == 0L
  }
  set.seed(2)
  x <- sample(600L)
  got <- cooperate(
    claim, c(0L, NA), c(1L, NA), x, x, logical(600),
    threads = 600, blockDim = 64, .any_order = TRUE
  )
  even <- 1:600 %% 2L == 0L
  raised <- even & got$old < x
  expect_identical(sort(c(got$old[raised], got$high[1])), sort(c(0L, x[raised])))
  expect_identical(list(got$high, got$bits), list(c(max(x[even]), NA), c(5L, NA)))
  expect_identical(sum(got$is_first[even]), 1L)
  expect_true(all(is.na(got$old[!even]) & is.na(got$is_first[!even])))
})

test_that("a GPU's own integer atomics are used unless a thread could miss an NA", {
  atomics_in <- function(f) {
    kernel <- compileGPUKernel(f)
    .gpu(kernel, integer(4), 1:4, threads = 4)
    code <- capture.output(showCode(kernel, "ptx"))
    found <- regmatches(code, regexpr("(atom|red)[.a-z]*\\.(max|min|and|or|xor|cas)", code))
    # A failure is claimed with a compare-and-swap of its own.
    sort(sub(".*\\.", "", found))
  }
  unused <- function(x, y) {
    atomicMax(x[1], y[1])
    atomicMin(x[1], y[1])
    atomicAnd(x[2], y[2])
    atomicOr(x[3], y[3])
    atomicXor(x[4], y[4])
  }
  expect_identical(atomics_in(unused), c("and", "cas", "max", "min", "or", "xor"))
  never_na <- function(x, y) y[globalIndex()] <- atomicMax(x[1], threadIdx$x)
  expect_identical(atomics_in(never_na), c("cas", "max"))
  maybe_na <- function(x, y) y[globalIndex()] <- atomicMax(x[1], y[globalIndex()])
  expect_identical(atomics_in(maybe_na), c("cas", "cas"))
})

test_that("exchanges lose no value, and one compare-and-swap wins", {
  pass_on <- function(cell, x, won) {
    i <- globalIndex()
    won[i] <- is.na(atomicCAS(cell[2], NA, x[i]))
    x[i] <- atomicExch(cell[1], x[i])
  }
  values <- list(rep(c(TRUE, FALSE), 50), 1:100, 2^40 + 1:100, 1:100 / 4, runif(100))
  types <- list(LogicalType, Int32Type, Int64Type, FloatType, DoubleType)
  for (k in seq_along(types)) {
    x <- values[[k]]
    got <- cooperate(
      pass_on, c(x[1], NA), x, logical(100),
      gridDim = 2, blockDim = 50,
      .types = list(pointerType(types[[k]]), pointerType(types[[k]]), LogicalPtrType),
      .any_order = TRUE
    )
    expect_identical(sort(c(got$cell[1], got$x)), sort(c(x[1], x)))
    expect_identical(got$cell[2], x[got$won])
  }
})

test_that("threads that add to one element get old values that fit one order", {
  reserve <- function(end, size, start) {
    i <- globalIndex()
    if (i <= length(size) && size[i] > 0) start[i] <- atomicAdd(end[1], size[i])
  }
  for (unit in list(1L, 0.5)) {
    size <- sample(0:5, 3000, TRUE) * unit
    got <- cooperate(reserve, unit, size, size, threads = 3000, .any_order = TRUE)
    taken <- which(size > 0)[order(got$start[size > 0])]
    expect_identical(c(got$start[taken], got$end), cumsum(c(unit, size[taken])))
  }
  got <- cooperate(reserve, NA_integer_, rep(1L, 40), integer(40), threads = 40)
  expect_identical(got, list(end = NA_integer_, start = rep(NA_integer_, 40)))
})

test_that("overflow gives NA and one warning", {
  add <- deviceFunction(function(x, k, value) atomicAdd(x[k], value))
  most <- .Machine$integer.max
  cells <- c(most - 20L, most - 19L, 20L - most, 19L - most)
  for (shared in c(FALSE, TRUE)) {
    expect_warning(
      got <- scatter(add, Int32Type, cells, rep(1:4, 20), rep(c(1L, 1L, -1L, -1L), 20), shared),
      "overflow"
    )
    expect_identical(got, c(most, NA, -most, NA))
  }
  expect_warning(got <- scatter(add, Int64Type, c(0, 0), c(1L, 1L, 2L), rep(2^62, 3)), "overflow")
  expect_identical(got, c(NA, 2^62))

  to_one <- compileGPUKernel(function(total, x) atomicAdd(total[1], x[globalIndex()]))
  for (value in c(2^25, 2^30)) {
    expect_warning(got <- .gpu(to_one, 0L, rep(as.integer(value), 64), blockDim = 64), "overflow")
    expect_identical(got, NA_integer_)
  }
  expect_identical(.gpu(to_one, 0L, c(1:63, NA), blockDim = 64), NA_integer_)
})

test_that("no thread is given a number that an element never held", {
  reserve <- compileGPUKernel(function(end, size, start, spread) {
    i <- globalIndex()
    k <- i %/% 1000L + 1L
    start[i] <- if (spread) atomicAdd(end[k], size[i]) else atomicAdd(end[1], size[i])
  })
  most <- .Machine$integer.max
  launch <- function(...) .gpu(reserve, ..., blockDim = 64)
  for (spread in c(FALSE, TRUE)) {
    if (on_cpu()) {
      expect_warning(got <- launch(most - 9L, rep(1L, 64), integer(64), spread), "overflow")
      expect_identical(got$end, NA_integer_)
      expect_identical(sort(got$start), most - 9:0)
    } else {
      expect_fails(launch(most - 9L, rep(1L, 64), integer(64), spread), "old values")
    }
  }
  expect_warning(got <- launch(most, rep(1L, 64), integer(64), FALSE), "overflow")
  expect_identical(sort(got$start), most)
})

test_that("a long launch's tallies are exact, however the cores share them", {
  n <- if (on_cpu()) 2^21 else 2^12
  step <- as.integer(2^33 / n)
  kernel <- compileGPUKernel(function(counts, sums, edges, tickets) {
    i <- globalIndex()
    k <- i %% 4L + 1L
    atomicAdd(counts[k], if (i == n - 1) NA else 1L)
    atomicAdd(sums[k], 0.5)
    if (i > 4 && k <= 2L) atomicAdd(edges[k], step)
    if (i %% 64L == 0L && atomicAdd(tickets[k], 1L) == 0L) atomicAdd(tickets[2], 1L)
  })
  # The first edge goes from far below zero to far above, and the second just overflows.
  edges <- c(-.Machine$integer.max, step)
  expect_warning(
    got <- .gpu(kernel, c(1L, NA, 0L, 0L), c(1, NA, -Inf, 0), edges, integer(2), threads = n),
    "overflow"
  )
  expect_identical(got$counts, as.integer(c(n / 4 + 1, NA, n / 4, NA)))
  expect_close(got$sums, c(n / 8 + 1, NA, -Inf, n / 8))
  expect_identical(got$edges, c(1L - step, NA))
  expect_identical(got$tickets, as.integer(c(n / 64, 1)))
})

test_that("an array under two names is still one array", {
  n <- if (on_cpu()) 2^20 else 2^10
  kernel <- compileGPUKernel(function(a, b) {
    k <- globalIndex() %% 2L + 1L
    atomicAdd(a[k], 1L)
    atomicAdd(b[k], 2L)
  })
  counts <- gpuArray(integer(2))
  .gpu(kernel, counts, counts, threads = n)
  expect_identical(counts[], rep(as.integer(1.5 * n), 2))
})

test_that("the last block to finish sees what the others wrote", {
  total <- function(x, partials, finished) {
    own <- blockSum(x[globalIndex()])
    is_last <- FALSE
    if (threadIdx$x == 0L) {
      partials[blockIdx$x + 2L] <- own
      threadFence()
      is_last <- atomicAdd(finished[1], 1L) == gridDim$x - 1L
      threadFence()
    }
    if (!syncThreadsOr(is_last)) return()
    all <- blockSum(if (threadIdx$x < gridDim$x) partials[threadIdx$x + 2L] else 0)
    if (threadIdx$x == 0L) {
      partials[1] <- all
      finished[1] <- 0L
    }
  }
  got <- cooperate(total, as.numeric(1:2560), numeric(41), 0L, gridDim = 40, blockDim = 64)
  expect_identical(got$partials[1], 1280 * 2561)
  expect_identical(got$finished, 0L)
})

# The additions and fences in a stage of the code that a launch of `f` runs, in order.
synchronisation_in <- function(f, stage) {
  kernel <- compileGPUKernel(f)
  .gpu(kernel, numeric(4), 0, 0, gridDim = 4, blockDim = 1)
  code <- capture.output(showCode(kernel, stage))
  words <- regmatches(code, regexpr("atom[.a-z]*add|atomicrmw fadd|membar.gl|fence seq_cst", code))
  ifelse(startsWith(words, "atom"), "add", "fence")
}

test_that("an atomic that may receive a hand-over is followed by a fence", {
  last_adds_up <- function(part, count, total) {
    part[blockIdx$x + 1L] <- 1
    threadFence()
    if (atomicAdd(count[1], 1) == 3) total[1] <- add_up(part)
  }
  fenced_by_hand <- function(part, count, total) {
    threadFence()
    is_last <- atomicAdd(count[1], 1) == 3
    threadFence()
    if (is_last) total[1] <- add_up(part)
  }
  in_a_later_round <- function(part, count, total) {
    for (k in seq_len(count[1] >= 0)) {
      part[blockIdx$x + 1L] <- atomicAdd(total[1], 1)
      if (part[blockIdx$x + 1L] > 9) threadFence()
    }
  }
  for (stage in c("ptx", "cpu-llvm")) {
    expect_identical(synchronisation_in(last_adds_up, stage), c("fence", "add", "fence"))
    expect_identical(synchronisation_in(fenced_by_hand, stage), c("fence", "add", "fence"))
    first_round <- head(synchronisation_in(in_a_later_round, stage), 3)
    expect_identical(first_round, c("add", "fence", "fence"))
  }
  got <- cooperate(last_adds_up, numeric(40), -36, 0, gridDim = 40, blockDim = 1)
  expect_identical(got$total, 40)
})

test_that("an atomic that cannot receive a hand-over gets no fence", {
  no_fence <- function(part, count, total) part[atomicAdd(count[1], 1) + 1] <- 1
  value_unused <- function(part, count, total) {
    threadFence()
    atomicAdd(count[1], 1)
  }
  before_the_fence <- function(part, count, total) {
    part[atomicAdd(count[1], 1) + 1] <- 1
    threadFence()
  }
  for (stage in c("ptx", "cpu-llvm")) {
    expect_identical(synchronisation_in(no_fence, stage), "add")
    expect_identical(synchronisation_in(value_unused, stage), c("fence", "add"))
    expect_identical(synchronisation_in(before_the_fence, stage), c("add", "fence"))
  }
})

test_that("what cannot be atomic is refused", {
  refused <- function(f, x, pattern) expect_bad_argument(run_once(f, x), pattern)
  refused(function(x) atomicAdd(x, 1), c(0, 0), "needs an element")
  refused(function(x) atomicAdd(numeric(20)[1], 1), 0, "an array argument or a shared array")
  refused(function(x) atomicAnd(x[1], 1), 0, "does not work on")
  refused(function(x) atomicAdd(x[1], 1), 1i, "does not work on")
  refused(function(x) atomicAdd(x[1], 0.5), 0L, "as.integer")
  refused(function(x) atomicAdd(x[3], 1), c(0, 0), "out of bounds")
})
