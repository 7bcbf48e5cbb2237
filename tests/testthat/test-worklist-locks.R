many <- function() sized(10000L, 100000L, 300000L)

test_that("atomic() lets one thread at a time into a body", {
  add <- function(n, totals, locks) {
    for (i in forAll(seq_len(n))) {
      k <- i %% length(totals) + 1L
      atomic(locks, k, totals[k] <- totals[k] + 1L)
    }
  }
  # Every block wants every lock. A GPU is slow to settle a long queue for one.
  count <- sized(120L, 3L, 250L)
  for (seed in 1:3) {
    withr::local_envvar(PTXSIM_SEED = seed)
    totals <- gpuArray(integer(count))
    invoke(add(many(), totals, lockArray(count)))
    expect_identical(totals[], tabulate(seq_len(many()) %% count + 1L))
  }
})

test_that("atomic() with orElse tries once", {
  add <- function(total, locks) {
    for (i in forAll(worklist())) atomic(locks, 1, total[1] <- total[1] + i, orElse = retry(i))
  }
  total <- gpuArray(0L)
  locks <- lockArray(1)
  iterate(add(total, locks), 1:20)
  expect_identical(total[], sum(1:20))
  held <- function(out, locks) {
    for (i in forAll(1)) atomic(locks, 1, atomic(locks, 1, out[1] <- 1L, orElse = out[1] <- 2L))
  }
  invoke(held(total, locks))
  expect_identical(total[], 2L)
})

test_that("a failure with a lock held hangs neither that run nor the next", {
  add <- function(n, total, locks, bad) {
    for (i in forAll(seq_len(n))) {
      atomic(locks, 1, {
        if (i == bad) stop("at ", i)
        total[1] <- total[1] + 1L
      })
    }
  }
  locks <- lockArray(1)
  n <- sized(1000L, 10000L, 2000L)
  expect_refusal(invoke(add(n, gpuArray(0L), locks, n - 50L)), "at ", "runtime")
  total <- gpuArray(0L)
  invoke(add(n, total, locks, -1L))
  expect_identical(total[], n)
})

test_that("exclusive() gives a maximal matching, with a long chain of conflicts too", {
  pair <- function(g, mate, locks) {
    for (e in forAll(worklist())) {
      u <- edgeSrc(g, e)
      v <- edgeDst(g, e)
      if (u == v || mate[u] > 0L || mate[v] > 0L) next
      exclusive(locks, c(u, v), orElse = retry(e), body = {
        mate[u] <- v
        mate[v] <- u
      })
    }
  }
  chain <- data.frame(from = seq_len(2L * many()), to = seq_len(2L * many()) + 1L)
  for (edges in list(ragged_edges(), chain)) {
    withr::local_envvar(PTXSIM_SEED = nrow(edges))
    g <- asDeviceGraph(edges)
    mate <- gpuArray(integer(g$nodeCount))
    iterate(pair(g, mate, lockArray(g$nodeCount)), seq_len(nrow(edges)))
    mate <- mate[]
    matched <- which(mate > 0L)
    expect_identical(mate[mate[matched]], matched)
    expect_true(all(mate[edges$from] > 0L | mate[edges$to] > 0L | edges$from == edges$to))
    expect_setequal(unlist(edges[mate[edges$from] == edges$to, 1:2]), matched)
  }
})

test_that("exclusive() takes any set of locks, and one claimant always wins", {
  claim <- function(n, size, counts, locks) {
    for (i in forAll(seq_len(n))) {
      ids <- integer(size)
      for (k in seq_len(size)) ids[k] <- (i + k) %% 2L + 1L
      exclusive(locks, ids, atomicAdd(counts[1], 1L), orElse = atomicAdd(counts[2], 1L))
    }
  }
  outcome <- function(size) {
    counts <- gpuArray(integer(2))
    invoke(claim(many(), size, counts, lockArray(2)))
    counts[]
  }
  expect_identical(outcome(0L), c(many(), 0L))
  expect_identical(sum(outcome(12L)), many())
  expect_gte(outcome(12L)[1L], 1L)
})

test_that("syncRunningThreads() waits for the running threads, in a loop and outside", {
  census <- function(arrived) {
    atomicAdd(arrived[1], 1L)
    syncRunningThreads()
    reduceAndReturn(arrived[1] == gridDim$x * blockDim$x)
  }
  expect_true(invoke(census(gpuArray(0L)), "all"))
  rotate <- function(x) {
    for (i in forAll(seq_len(length(x) + 9L))) {
      if (i > length(x)) next
      following <- x[i %% length(x) + 1L]
      syncRunningThreads()
      x[i] <- following
    }
  }
  x <- gpuArray(1:700)
  invoke(rotate(x))
  expect_identical(x[], c(2:700, 1L))
})

test_that("a barrier that only some threads come to is an error, not a hang", {
  skip_if(on_cpu())
  some_blocks <- function() if (blockIdx$x == 0L) syncRunningThreads()
  some_threads <- function() if (threadIdx$x == 0L) syncRunningThreads()
  expect_refusal(invoke(some_blocks()), "do not reach a barrier", "runtime")
  expect_refusal(invoke(some_threads()), "do not reach a barrier", "runtime")
})

test_that("locks are refused where they could hang", {
  locks <- lockArray(2)
  refused <- function(body, text) {
    kernel <- eval(bquote(function(locks) for (i in forAll(1:2)) .(substitute(body))))
    expect_refusal(invoke(kernel(locks)), text, "compile")
  }
  refused(atomic(locks, 1, if (i > 1L) next), "must run to its end")
  refused(atomic(locks, 1, retry(i)), "must run to its end")
  refused(atomic(locks, 1, atomic(locks, 2, NULL)), "cannot wait for another")
  refused(atomic(locks, 1, syncRunningThreads()), "cannot be in the body")
  refused(for (k in 1:i) exclusive(locks, k, NULL), "cannot be in a loop")
  refused(exclusive(locks, 1, exclusive(locks, 2, NULL)), "only one")
  refused(atomic(1:2, 1, NULL), "`locks` must be made by")
  beyond <- function(locks) for (i in forAll(1:3)) exclusive(locks, i, NULL)
  expect_refusal(invoke(beyond(locks)), "Subscript 3 is out of bounds for `locks`", "runtime")
})
