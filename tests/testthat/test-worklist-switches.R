# Pushes and retries come from inner loops of every size, which are in branches and have code after
# them. Each edge must be seen once for each visit to its source.
visit <- function(g, depth, seen, after) {
  for (u in forAll(worklist())) {
    if (u == 7L) next
    odd <- u %% 2L == 1L
    half <- u / 2
    if (u != 9L) {
      for (e in forAll(outEdges(g, u))) {
        v <- edgeDst(g, e)
        atomicAdd(seen[e], if (odd) half else -half)
        if (depth[v] == 0L && atomicCAS(depth[v], 0L, 1L) == 0L) {
          if (v %% 3L == 0L) retry(v)
          wlPush(v)
        }
      }
      for (e in outEdges(g, u)) after[u] <- after[u] + (seen[e] != 0)
    }
  }
}

test_that("every setting of the switches gives the same answer, in any order of the threads", {
  edges <- ragged_edges()
  edges <- edges[order(edges$from, edges$to), ]
  g <- asDeviceGraph(edges, nodes = 120)
  reached <- 1:2
  for (k in 1:20) reached <- union(reached, edges$to[edges$from %in% setdiff(reached, c(7, 9))])
  is_seen <- edges$from %in% setdiff(reached, c(7, 9))
  want <- list(
    ifelse(is_seen, edges$from / 2 * ifelse(edges$from %% 2 == 1, 1, -1), 0),
    tabulate(edges$from[is_seen], 120)
  )
  schedules <- lapply(0:7, function(bits) c("block", "warp", "fine")[bitwAnd(bits, c(1, 2, 4)) > 0])
  settings <- expand.grid(
    outline = c(TRUE, FALSE), aggregate = c("none", "thread", "warp", "block"), schedule = 1:8,
    stringsAsFactors = FALSE
  )
  # The CPU tells only "none" from the rest. Repeats of the suite have other compilers to try.
  if (on_cpu()) settings <- settings[settings$schedule %in% c(1, 8), ]
  if (is_repeated()) settings <- settings[seq(nrow(settings), 1, by = -7), ]
  for (k in seq_len(nrow(settings))) {
    for (seed in if (on_cpu()) 1 else k + c(0, 100)) {
      withr::local_envvar(PTXSIM_SEED = seed)
      depth <- gpuArray(tabulate(1:2, 120))
      seen <- gpuArray(numeric(nrow(edges)))
      after <- gpuArray(integer(120))
      iterate(
        visit(g, depth, seen, after), 1:2,
        outline = settings$outline[k], aggregate = settings$aggregate[k],
        schedule = schedules[[settings$schedule[k]]]
      )
      expect_identical(list(seen[], after[]), want, info = toString(c(settings[k, ], seed)))
    }
  }
})

test_that("each level of aggregation takes fewer atomic operations", {
  skip_if(on_cpu() || !on_simulator())
  dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
  copy <- function() for (x in forAll(worklist())) for (k in 1:4) wlPush(x)
  atomics <- vapply(c("none", "thread", "warp", "block"), function(aggregate) {
    before <- .C("ptxsim_work", numeric(2))[[1L]][2L]
    expect_identical(pushed_by(copy(), 1:1024, aggregate = aggregate), rep(1:1024, each = 4L))
    .C("ptxsim_work", numeric(2))[[1L]][2L] - before
  }, 0)
  # The rest are the barrier's.
  expect_equal(unname(atomics - atomics[4L]), c(4096, 1024, 32, 4) - 4)
})

test_that("the CPU's workers lose no push", {
  skip_if_not(on_cpu())
  spread <- function() for (x in forAll(worklist())) for (k in forAll(seq_len(x %% 7L))) wlPush(x)
  items <- 1:200000
  for (aggregate in c("none", "thread")) {
    expect_identical(pushed_by(spread(), items, aggregate = aggregate), rep(items, items %% 7L))
  }
})
