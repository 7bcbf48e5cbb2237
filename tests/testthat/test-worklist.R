count_down <- function(seen) {
  for (x in forAll(worklist())) {
    atomicAdd(seen[1], 1L)
    if (x > 1L) wlPush(x - 1L)
  }
}

for (outline in c(TRUE, FALSE)) {
  test_that(sprintf("iterate() ends with its worklist (outline = %s)", outline), {
    seen <- gpuArray(0L)
    rounds <- 0L
    left <- iterate(count_down(seen), c(3, 70, 70), rounds <- rounds + 1L, outline = outline)
    expect_identical(list(seen[], rounds, left), list(143L, 70L, integer()))
    iterate(count_down(seen), integer(), rounds <- rounds + 1L, outline = outline)
    expect_identical(rounds, 70L)
    left <- iterate(count_down(seen), c(9, 2), maxRounds = 3, outline = outline)
    expect_identical(left, 6L)
    left <- iterate(count_down(seen), 9, if (seen[1] >= 150L) break, outline = outline)
    expect_identical(left, 7L)
  })

  test_that(sprintf("iterate() has four tests (outline = %s)", outline), {
    above <- function(x, level) for (i in forAll(seq_along(x))) reduceAndReturn(x[i] > level)
    below <- function(x, level) for (i in forAll(seq_along(x))) reduceAndReturn(x[i] < level)
    x <- c(3, 8, 5)
    withr::local_options(gpukernel.outline = outline)
    level <- 0
    iterate(above(x, level), between = level <- level + 1, whileAny = TRUE)
    expect_identical(level, 9)
    level <- 0
    iterate(above(x, level), between = level <- level + 1, whileAll = TRUE)
    expect_identical(level, 4)
    level <- 0
    iterate(below(x, level), between = level <- level + 1, untilAny = TRUE)
    expect_identical(level, 5)
    level <- 0
    iterate(below(x, level), between = level <- level + 1, untilAll = TRUE)
    expect_identical(level, 10)
  })

  test_that(sprintf("pipes nest, and their variables reach the caller (outline = %s)", outline), {
    total <- function() for (x in forAll(worklist())) reduceAndReturn(x)
    twice <- function() for (x in forAll(worklist())) for (k in 1:2) wlPush(x)
    seen <- gpuArray(0L)
    sums <- 0
    left <- wlPipe(initial = c(50, 60), once = TRUE, outline = outline, {
      for (k in 1:3) {
        invoke(twice())
        sums <- sums + k * invoke(total(), "sum")
      }
      size <- length(worklist())
      wlUnique()
      iterate(count_down(seen), initial = 1, maxRounds = 40, between = is_late <- seen[1] > 70L)
      wlPipe({
        invoke(count_down(seen))
        if (length(worklist()) == 1L) break
      })
    })
    expect_identical(
      list(sums, k, size, is_late, seen[], left), list(110 * 34, 3L, 16L, TRUE, 100L, 10L)
    )
  })
}

test_that("an outlined loop takes few launches, and a caller's own kernel is compiled once", {
  run <- function(outline) {
    less <- function(x) x - 1L
    step <- function() for (x in forAll(worklist())) if (x > 1L) wlPush(less(x))
    gpuProfile(iterate(step(), 25L, outline = outline))$kind
  }
  expect_identical(sum(run(FALSE) == "launch"), 25L)
  # A real GPU may have a watchdog, and its first launches are then short.
  expect_lte(sum(run(TRUE) == "launch"), sized(1L, 1L, 12L))
  expect_false("compile" %in% c(run(FALSE), run(TRUE)))
})

test_that("a lazy argument may run the same loop", {
  doubled <- function(x) {
    double <- function(x) for (i in forAll(seq_along(x))) x[i] <- 2L * x[i]
    iterate(double(x), maxRounds = 2)
    x
  }
  expect_identical(doubled(doubled(gpuArray(1:2)))[], c(16L, 32L))
})

test_that("what cannot be outlined is run by R, unless outlining was asked for", {
  seen <- gpuArray(0L)
  history <- integer()
  iterate(count_down(seen), 3L, history <- c(history, seen[]))
  expect_identical(history, 1:3)
  iterate(count_down(seen), 3L, seen[1] <- 0L)
  expect_identical(seen[], 0L)
  day <- as.Date("2020-01-01")
  iterate(count_down(seen), 3L, day <- day + 1)
  expect_identical(day, as.Date("2020-01-04"))
  expect_refusal(iterate(count_down(seen), 3L, cat("."), outline = TRUE), "Between", "compile")

  level <- 0L
  add_level <- function(seen) for (i in forAll(1)) seen[1] <- seen[1] + level
  iterate(add_level(seen), between = level <- level + 1L, maxRounds = 4)
  expect_identical(seen[], 9L)
  expect_refusal(
    iterate(add_level(seen), between = level <- 1L, maxRounds = 4, outline = TRUE), "captures"
  )
})

test_that("reductions cover all the iterations and retries, or none", {
  values <- function(x) for (i in forAll(seq_along(x))) reduceAndReturn(x[i])
  x <- c(-3.5, 2, 700:1)
  for (reduce in c("sum", "min", "max")) {
    expect_identical(invoke(values(x), reduce), get(reduce)(x))
    expect_identical(invoke(values(numeric()), reduce), suppressWarnings(get(reduce)(numeric())))
  }
  expect_true(invoke(values(x), "all"))
  expect_false(invoke(values(c(x, 0)), "all"))
  expect_false(invoke(values(numeric()), "any"))
  expect_refusal(invoke(values(c(1, NA)), "any"), "A condition is NA", "runtime")
  halve <- function() {
    for (n in forAll(worklist())) {
      if (n > 1L) respawn(n %/% 2L)
      reduceAndReturn(n)
    }
  }
  left <- wlPipe(total <- invoke(halve(), "sum"), initial = c(16, 5))
  expect_identical(list(total, left), list(39, integer()))
})

test_that("retry() ends an iteration, respawn() does not, and pushes build up meanwhile", {
  split <- function() {
    for (n in forAll(worklist())) {
      if (n %% 2L == 0L) retry(n %/% 2L)
      if (n %% 3L == 0L) respawn(n %/% 3L)
      wlPush(n)
    }
  }
  expect_identical(pushed_by(split(), c(36, 7)), c(1L, 3L, 7L, 9L))
})

test_that("lists grow to the sum of their items' degrees, and keep what retries have pushed", {
  star <- asDeviceGraph(cbind(1L, 2:301))
  spread <- function(g) {
    for (u in forAll(worklist())) for (e in forAll(outEdges(g, u))) wlPush(edgeDst(g, e))
  }
  expect_identical(pushed_by(spread(star), c(rep(1, 40), 2:301)), rep(2:301, each = 40L))
  doubling <- function() {
    for (n in forAll(worklist())) {
      wlPush(n)
      if (n > 1L) for (k in 1:2) respawn(n - 1L)
    }
  }
  expect_identical(pushed_by(doubling(), 14), rep(1:14, 2^(13:0)))
  unforeseen <- function() {
    for (n in forAll(worklist())) {
      k <- 0L
      while ((k <- k + 1L) <= n) wlPush(k)
    }
  }
  expect_identical(pushed_by(unforeseen(), c(5000, 2)), sort(c(1:5000, 1:2)))
})

test_that("a full list is an error that gives the capacity needed", {
  flood <- function() for (u in forAll(worklist())) for (k in 1:500) wlPush(u)
  for (aggregate in c("none", "block")) {
    expect_refusal(
      pushed_by(flood(), 1:20, capacity = 9999, aggregate = aggregate), "at least 10000", "runtime"
    )
  }
  expect_length(pushed_by(flood(), 1:20, capacity = 10000), 10000)
  expect_refusal(pushed_by(flood(), 1:20, capacity = 19), "at least 20", "runtime")
})

test_that("wlUnique() takes any integers", {
  withr::local_seed(1)
  items <- sample(c(-.Machine$integer.max, .Machine$integer.max, -5:3000), 5000, TRUE)
  expect_identical(sort(wlPipe(wlUnique(), items, once = TRUE)), sort(unique(items)))
  expect_identical(wlPipe(wlUnique()), integer())
})

test_that("an inner forAll that depends on its order runs in order", {
  first_above <- function(x, out) {
    for (i in forAll(seq_along(out))) {
      total <- 0
      for (k in forAll(seq_along(x))) {
        total <- total + x[k]
        if (total > i) break
      }
      out[i] <- total
    }
  }
  out <- gpuArray(numeric(50))
  invoke(first_above(1:40, out))
  totals <- cumsum(as.numeric(1:40))
  expect_identical(out[], totals[findInterval(1:50, totals) + 1L])
})

test_that("a loop sees what the one before wrote, and draws are the same on every device", {
  mirror <- function(x, y) {
    for (i in forAll(seq_along(x))) x[i] <- runif(1) + globalIndex()
    for (i in forAll(seq_along(x))) y[i] <- x[length(x) + 1L - i]
  }
  results <- lapply(c("cpu", getOption("gpukernel.device")), function(device) {
    withr::local_seed(1)
    y <- gpuArray(numeric(3000), device = device)
    invoke(mirror(gpuArray(numeric(3000), device = device), y))
    y[]
  })
  expect_identical(floor(results[[1L]]), as.numeric(3000:1))
  expect_gt(stats::ks.test(results[[1L]] %% 1, "punif")$p.value, 1e-4)
  expect_identical(results[[1L]], results[[2L]])
})

test_that("a failure ends the run wherever the other threads are", {
  g <- asDeviceGraph(ragged_edges())
  stray <- function(g, x, level) {
    for (u in forAll(worklist())) {
      for (e in forAll(outEdges(g, u))) {
        x[if (level == 3L && e == 33L) 0L else 1L] <- 1L
        if (e == 1L) for (k in 1:9) wlPush(k)
      }
    }
  }
  x <- gpuArray(0L)
  for (aggregate in c("warp", "block")) {
    level <- 1L
    expect_refusal(
      iterate(stray(g, x, level), 1:9, level <- level + 1L, aggregate = aggregate),
      "Subscript 0 is out of bounds for `x`", "runtime"
    )
    expect_identical(level, 3L)
  }
  expect_refusal(iterate(stray(g, x, level), 999), "The graph has no node 999", "runtime")
  always <- function() for (i in forAll(1:3)) stop("no ", i > 0)
  expect_refusal(invoke(always()), "no TRUE", "runtime")
})

test_that("an endless run shows progress and can be interrupted", {
  again <- function() for (x in forAll(worklist())) wlPush(x)
  iterate(again(), 1:3, maxRounds = 1)
  withr::local_options(gpukernel.progress = 0)
  withr::defer(setTimeLimit())
  shown <- capture_messages(expect_error({
    setTimeLimit(elapsed = 2)
    iterate(again(), 1:3, maxRounds = 1e15)
  }, "time limit"))
  expect_match(shown[1L], "kernels run, 3 items in the worklist")
  expect_null(gpukernel:::the$worklist_context)
})

test_that("launches are short enough for a watchdog", {
  skip_if(on_cpu() || !on_simulator())
  skip_if_repeated()
  launches <- in_new_process(.env = c(PTXSIM_WATCHDOG = "1"), {
    count_down <- function() for (x in forAll(worklist())) if (x > 1L) wlPush(x - 1L)
    steps <- gpuProfile(iterate(count_down(), 3L))
    sum(steps$kind == "launch")
  })
  # The first has one pass, as nothing is known of their times. Without a watchdog it has all three.
  expect_gte(launches, 2L)
})

test_that("passes over long lists use up a launch's budget sooner", {
  skip_if_not(on_cpu())
  again <- function() for (x in forAll(worklist())) wlPush(x)
  launches <- function(items) {
    sum(gpuProfile(iterate(again(), seq_len(items), maxRounds = 8))$kind == "launch")
  }
  expect_identical(launches(100), 1L)
  expect_gte(launches(2^21), 4L)
})

test_that("what would differ from R's answer, or could not work, is refused", {
  x <- gpuArray(1:3)
  refused <- function(kernel, text) expect_refusal(invoke(kernel(x)), text, "compile")
  refused(function(x) {
    total <- 0L
    for (i in forAll(x)) total <- total + i
  }, "`total` is assigned in a `forAll`")
  refused(function(x) {
    room <- numeric(20)
    for (i in forAll(1:3)) room[i] <- 1
  }, "local array")
  refused(function(x) for (i in forAll(1:3)) if (i > x[1]) break, "none can leave")
  refused(function(x) for (i in forAll(1:3)) if (i > x[1]) return(), "none can leave")
  refused(function(x) for (i in forAll(1:3)) x[i] <- warpSum(i), "barriers and votes")
  refused(function(x) length(forAll(1:3)), "must be the sequence of a loop")
  refused(function(x) invoke(f(x)), "`invoke()` is not supported")
  expect_refusal(.gpu(compileGPUKernel(function() wlPush(1L)), threads = 1), "is invoked")
  expect_refusal(invoke(count_down(0L)), "`0L`, so that must be a gpuArray")
  expect_refusal(invoke(count_down(x)), "There is no worklist")
  push <- function(item) for (i in forAll(1)) wlPush(item)
  expect_refusal(pushed_by(push(NA), 1), "cannot hold NA", "runtime")
  expect_refusal(pushed_by(push(1.5), 1), "Cannot store 1.5", "runtime")
})

test_that("the steps of a pipe name a bad argument", {
  skip_if_repeated()
  nothing <- function() NULL
  steps <- list(
    invoke = alist(call = nothing()),
    iterate = alist(call = nothing(), initial = 1, between = break),
    wlPipe = alist(body = break)
  )
  for (step in names(steps)) {
    for (name in setdiff(names(formals(step)), c("call", "body", "between"))) {
      faults <- lapply(c(oddities, list(1:2^45)), function(odd) {
        arguments <- steps[[step]]
        arguments[[name]] <- quote(odd)
        fault <- condition_of(do.call(step, arguments))
        is_named <- inherits(fault, "gpukernel_error") && says(fault, paste0("`", name))
        if (!is.null(fault) && !is_named) paste(step, name, conditionMessage(fault))
      })
      expect_null(unlist(faults))
    }
  }
  expect_refusal(invoke(), "`call`")
  expect_refusal(iterate(nothing, 1), "`call`")
  expect_refusal(wlPipe(), "`body`")
  expect_refusal(iterate(nothing()), "`maxRounds`")
  expect_refusal(iterate(nothing(), whileAny = TRUE, untilAll = TRUE), "cannot both")
  expect_refusal(wlUnique(), "There is no worklist")
  expect_refusal(worklist(), "There is no worklist")
})
