# Degrees for a thread, a warp and a block, with lengths on both sides of their steps.
hub_graph <- function(nodes = 600L) {
  withr::local_seed(1)
  degrees <- sample(0:5, nodes, TRUE)
  degrees[c(1:2, 40:41, 290, 300:302, 599)] <-
    c(sized(1500L, 1500L, 100000L), 32L, 33L, 96L, 544L, 200L, 700L, 801L, 64L)
  edges <- data.frame(from = rep(seq_len(nodes), degrees), to = sample(nodes, sum(degrees), TRUE))
  edges$weight <- rnorm(nrow(edges)) * 10^runif(nrow(edges), -6, 6)
  asDeviceGraph(edges, nodes = nodes)
}

# `visit(g, u)` gives a number for a node. R runs it too, as the oracle.
expect_visits_as_r <- function(visit, g = hub_graph(), ...) {
  kernel <- function(g, out) for (u in forAll(graphNodes(g))) out[u] <- visit(g, u)
  out <- gpuArray(numeric(g$nodeCount))
  invoke(kernel(g, out), ...)
  plain <- lapply(g[c("offsets", "targets", "weights")], function(x) x[])
  environment(visit) <- list2env(parent = environment(visit), list(
    outEdges = function(g, u) g$offsets[u] + seq_len(g$offsets[u + 1L] - g$offsets[u]),
    edgeDst = function(g, e) g$targets[e],
    edgeWeight = function(g, e) g$weights[e]
  ))
  expect_identical(out[], vapply(seq_len(g$nodeCount), function(u) as.double(visit(plain, u)), 0))
}

weight_sum <- function(g, u) {
  total <- 0
  for (e in outEdges(g, u)) total <- total + edgeWeight(g, e)
  total
}

test_that("a sum over a hub's edges has R's bits, whoever shares it", {
  for (schedule in list("none", "warp", "block", c("block", "warp", "fine"))) {
    withr::local_envvar(PTXSIM_SEED = length(schedule))
    expect_visits_as_r(weight_sum, schedule = schedule)
  }
  expect_visits_as_r(function(g, u) {
    balance <- 0.1
    count <- 0L
    for (e in outEdges(g, u)) {
      if (edgeDst(g, e) %% 7L == 0L) next
      if (edgeDst(g, e) > u) balance <- balance - edgeWeight(g, e) else count <- count + 1L
      balance <- 1 / edgeDst(g, e) + balance
    }
    balance + count
  })
})

test_that("a long sum of reals rounds as R's does, at ties and where it changes its exponent", {
  withr::local_seed(1)
  n <- sized(6000L, 6000L, 200000L)
  addends <- list(
    runif(n), c(2^53, sample(0:3, n, TRUE)), c(2^30 + 300, -runif(n)), rep(0.1, n),
    c(runif(1000), Inf, runif(1000), -Inf, runif(1000)), c(1e308, runif(2000) * 1e305)
  )
  edges <- data.frame(
    from = rep(256L * seq_along(addends), lengths(addends)), to = 1L, weight = unlist(addends)
  )
  expect_visits_as_r(weight_sum, asDeviceGraph(edges, nodes = max(edges$from)))
})

test_that("a search over a hub's edges stops at the first match", {
  expect_visits_as_r(function(g, u) {
    for (e in outEdges(g, u)) {
      if (edgeDst(g, e) > 500L && edgeWeight(g, e) > 1000) return(e)
      if (edgeDst(g, e) == 598L) break
    }
    -1L
  })
  expect_visits_as_r(function(g, u) {
    best <- NA_integer_
    for (e in outEdges(g, u)) {
      if (is.na(best) || edgeWeight(g, e) < edgeWeight(g, best)) best <- e
    }
    best
  })
})

test_that("iterations that depend on each other run in order", {
  expect_visits_as_r(function(g, u) {
    last <- 0L
    distinct <- 0L
    total <- 0
    for (e in outEdges(g, u)) {
      distinct <- distinct + (edgeDst(g, e) != last)
      last <- edgeDst(g, e)
      total <- total + abs(edgeWeight(g, e))
      if (total > 3e7) break
    }
    hash <- 1
    for (e in outEdges(g, u)) hash <- (hash * 31 + edgeDst(g, e)) %% 65521
    total + distinct + hash
  })
})

test_that("a hub's loop sees its own thread's arrays, draws and index", {
  expect_visits_as_r(function(g, u) {
    kept <- numeric(3)
    kept[u %% 3L + 1L] <- u
    total <- 0
    for (e in outEdges(g, u)) if (e %% 200L == 0L) total <- total + kept[e %% 3L + 1L]
    for (e in outEdges(g, u)) total <- total + edgeDst(g, e)
    total + kept[2L]
  })
  g <- hub_graph()
  kernel <- function(g, out) {
    for (u in forAll(graphNodes(g))) {
      total <- 0
      for (e in outEdges(g, u)) total <- total + runif(1) + globalIndex()
      thread <- threadIdx$x
      for (e in outEdges(g, u)) total <- total + (threadIdx$x != thread)
      out[u] <- total + runif(1)
    }
  }
  run <- function(...) {
    out <- gpuArray(numeric(g$nodeCount))
    withr::with_seed(1, invoke(kernel(g, out), ...))
    out[]
  }
  expect_identical(run(), run(schedule = "fine"))
})

test_that("a hub's stores are seen by its later iterations", {
  g <- hub_graph()
  chain <- function(g, marks) {
    for (u in forAll(graphNodes(g))) {
      edges <- outEdges(g, u)
      for (e in edges) {
        if (e + 3L > edges[[length(edges)]]) next
        if (e %% 97L == 0L || marks[e] == 1L) marks[e + 3L] <- marks[e] + 1L
      }
    }
  }
  marks <- gpuArray(integer(g$edgeCount))
  invoke(chain(g, marks))
  want <- integer(g$edgeCount)
  last <- rep(g$offsets[-1L], diff(g$offsets[]))
  for (e in which(seq_along(want) + 3L <= last)) {
    if (e %% 97L == 0L || want[e] == 1L) want[e + 3L] <- want[e] + 1L
  }
  expect_identical(marks[], want)
})

test_that("a hub's loop fails or warns only at an iteration that it reaches", {
  g <- asDeviceGraph(data.frame(from = 1L, to = 1:2000))
  gather <- function(g, x, last) {
    for (u in forAll(graphNodes(g))) {
      total <- 0L
      for (e in outEdges(g, u)) {
        total <- total + x[edgeDst(g, e)]
        if (e == last) break
      }
      reduceAndReturn(is.na(total))
    }
  }
  expect_false(expect_silent(invoke(gather(g, rep(2000000L, 1100), 1073L), "any")))
  expect_warning(expect_true(invoke(gather(g, rep(2000000L, 1100), 1074L), "any")), "overflow")
  expect_refusal(invoke(gather(g, 1:1100, 2000L), "any"), "Subscript 1101 is out of", "runtime")
})

test_that("a thread that holds a lock is not kept waiting for one that wants it", {
  g <- hub_graph()
  add <- function(g, locks, counts) {
    for (u in forAll(graphNodes(g))) {
      k <- (u + 1L) %/% 2L
      if (u %% 2L == 1L) {
        atomic(locks, k, orElse = atomicAdd(counts[1L], 1L), {
          for (e in outEdges(g, u)) if (edgeDst(g, e) < 0L) stop("no such node")
          atomicAdd(counts[1L], 1L)
        })
      } else {
        atomic(locks, k, atomicAdd(counts[2L], 1L))
      }
    }
  }
  counts <- gpuArray(integer(2))
  invoke(add(g, lockArray(300), counts))
  expect_identical(counts[], c(300L, 300L))
})

test_that("no algorithm leaves a hub to one thread", {
  skip_if(on_cpu() || !on_simulator())
  skip_if_repeated()
  # The hub comes last, and is reached last, so that a search from it or for it is long. Of
  # two more nodes that share all their edges, one must look at them all to join an independent set.
  n <- 6000L
  edges <- data.frame(
    from = rep(c(n, 1L, n + 1L), c(n - 2L, 800L, n)),
    to = c(2:(n - 1L), (n - 800L):(n - 1L), rep(n + 2L, n))
  )
  g <- asDeviceGraph(edges, directed = FALSE)
  algorithms <- list(
    search = function() graphBFS(g, 1),
    rank = function() graphPageRank(g, 0.01),
    triangles = function() graphTriangles(g),
    forest = function() graphSpanningForest(g),
    set = function() withr::with_seed(1, graphIndependentSet(g))
  )
  for (name in names(algorithms)) {
    shared <- critical_path(algorithms[[name]]())
    alone <- withr::with_options(
      list(gpukernel.schedule = "fine"), critical_path(algorithms[[name]]())
    )
    expect_lt(shared, alone / 4, label = name)
  }
})
