# The choice of a device where none is named. Each test takes a process of its own, in which the
# simulator is a known card and the driver has yet to start.
skip_if_not(on_simulator() && !on_cpu(), "needs the simulator")
skip_if_repeated()

# One thread, so that the CPU's estimates are about the same on every machine.
unnamed <- quote({
  options(gpukernel.device = NULL, gpukernel.threads = 1)
  set.seed(1)
  choices <- function(f, ...) explain(gpuFunction(f, strict = TRUE), ...)$choices
  devices <- function(code) with(gpuProfile(code), device[kind == "launch"])
  # Only a process that has not started CUDA can leave that to a forked child.
  has_started <- function() {
    child <- parallel::mcparallel(gpuArray(1, device = "cuda")[], silent = TRUE)
    inherits(parallel::mccollect(child)[[1]], "try-error")
  }
  density_map <- function(long, lat, points, h) {
    sapply(lat, function(y) {
      sapply(long, function(x) mean(dnorm(x, points$long, h) * dnorm(y, points$lat, h)))
    })
  }
  logistic <- function(x, y, rounds) {
    beta <- numeric(ncol(x))
    for (k in seq_len(rounds)) {
      residual <- y - 1 / (1 + exp(-drop(x %*% beta)))
      beta <- beta + drop(crossprod(x, residual)) / nrow(x)
    }
    beta
  }
  metropolis <- function(x, steps) {
    mu <- 0
    for (k in seq_len(steps)) {
      proposed <- mu + rnorm(1)
      if (log(runif(1)) < sum((x - mu)^2 - (x - proposed)^2) / 2) mu <- proposed
    }
    mu
  }
  # By the estimate this is long. But few terms take the slow arm, so it is quick to simulate.
  slow_arm <- str2lang(paste(sprintf("atan2(v, %d)", 1:60), collapse = " + "))
  seems_long <- eval(bquote(function(x) {
    cat("begun\n")
    y <- sapply(x, function(v) if (v > 0.999) .(slow_arm) else v)
    y[2] <- y[1] + sum(x)
    for (k in seq_along(y)[-1]) y[k] <- y[k] + y[k - 1] / 2 # This brings `y` back to the CPU.
    cumsum(y)
  }))
  x <- runif(5e5)
})

test_that("long parallel work goes to an H100, and serial or short work stays on the CPU", {
  found <- in_new_process(unnamed = unnamed, .env = c(PTXSIM_CARD = "h100"), {
    eval(unnamed)
    design <- matrix(rnorm(2e6), ncol = 20)
    chains <- function(x, steps) {
      sapply(1:4, function(chain) {
        state <- chain
        for (k in seq_len(steps)) state <- sin(state) + x[k %% length(x) + 1]
        state
      })
    }
    list(
      sum = choices(function(x) sum(x), runif(1e7)),
      metropolis = choices(metropolis, rnorm(100), 1e4),
      chains = choices(chains, runif(1e5), 1e7),
      one_round = choices(logistic, design, rbinom(1e5, 1, 0.5), 1L),
      started_early = has_started(),
      map = choices(density_map, seq(164, 190, length.out = 400), seq(-40, -9, length.out = 480),
                    quakes, 0.5),
      monte_carlo = choices(function(n) 4 * mean(runif(n)^2 + runif(n)^2 < 1), 1e8),
      triangle = choices(function(x) sapply(seq_along(x), function(i) sum(cos(x[1:i]))), 1:1e5),
      rounds = choices(logistic, design, rbinom(1e5, 1, 0.5), 500L),
      printed = capture.output(explain(gpuFunction(function(n) sum(rnorm(n))), 1e8)),
      started_late = has_started()
    )
  })
  for (name in c("sum", "metropolis", "chains", "one_round")) {
    expect_identical(unique(found[[name]]$device), "cpu", label = name)
  }
  expect_match(found$sum$reason, "less than the copies cost")
  expect_match(found$chains$reason, "too few threads", all = FALSE)
  expect_identical(c(found$started_early, found$started_late), c(FALSE, TRUE))
  for (name in c("map", "monte_carlo", "triangle", "rounds")) {
    longest <- found[[name]][which.max(found[[name]]$cpu_seconds), ]
    expect_identical(longest$device, "cuda:0", label = name)
    expect_lt(longest$gpu_seconds, longest$cpu_seconds)
  }
  expect_match(found$rounds$reason, "after some rounds", all = FALSE)
  expect_match(found$printed[1], "on cuda:0")
  expect_match(found$printed, "# the GPU is faster", all = FALSE)
})

test_that("the estimates count the threads, and the card's rate in double precision", {
  estimates <- function(card) {
    in_new_process(unnamed = unnamed, .env = c(PTXSIM_CARD = card, PTXSIM_MULTIPROCESSORS = 1), {
      eval(unnamed)
      gpuDevices()
      f <- function(n) sum(sin(seq_len(n)))
      one <- choices(f, 1e9)
      options(gpukernel.threads = 2)
      rbind(one, choices(f, 1e9))
    })
  }
  fast <- estimates("h100")
  expect_identical(fast$device[1], "cuda:0")
  cores <- with(gpuDevices(), processors[device == "cpu"])
  expect_equal(fast$cpu_seconds[1] / fast$cpu_seconds[2], min(cores, 2), tolerance = 0.01)
  expect_match(estimates("rtx4060")$reason, "slow in double precision")
})

test_that("a call moves to the GPU when work is worth it, with R's answer and output", {
  found <- in_new_process(unnamed = unnamed, {
    eval(unnamed)
    fast <- gpuFunction(seems_long, strict = TRUE)
    small <- devices(fast(x[1:1000]))
    started_early <- has_started()
    shown <- capture.output(large <- devices(got <- fast(x)))
    list(
      small = small, started_early = started_early, shown = shown, large = large, got = got,
      want = seems_long(x), small_again = devices(fast(x[1:1000])),
      forked = parallel::mccollect(parallel::mcparallel(fast(x)))[[1]]
    )
  })
  expect_identical(unique(c(found$small, found$small_again)), "cpu")
  expect_false(found$started_early)
  expect_setequal(found$large, c("cpu", "cuda:0"))
  expect_identical(found$shown, "begun")
  expect_equal(found$got, found$want)
  expect_equal(found$forked, found$want)
})

test_that("a loop moves once its rounds have repaid the upload, and uploads only once", {
  found <- in_new_process(unnamed = unnamed, {
    eval(unnamed)
    f <- eval(bquote(function(x, rounds) {
      total <- 0
      for (k in seq_len(rounds)) {
        terms <- sapply(x, function(v) if (v * k > 19.9) .(slow_arm) + total else v)
        total <- total / 2 + sum(terms)
      }
      total
    }))
    fast <- gpuFunction(f, strict = TRUE)
    steps <- gpuProfile(got <- fast(x[1:2e4], 20L))
    list(got = got, want = f(x[1:2e4], 20L), steps = steps, once = devices(fast(x[1:2e4], 1L)))
  })
  expect_equal(found$got, found$want)
  expect_identical(unique(found$once), "cpu")
  launched <- with(found$steps, device[kind == "launch"])
  expect_identical(launched[c(1, length(launched))], c("cpu", "cuda:0"))
  expect_identical(with(found$steps, sum(kind == "copy" & name == "x")), 1L)
})

test_that("a GPU that is absent, busy or full leaves the work to the CPU", {
  for (trouble in c("absent", "busy", "full", "nearly full")) {
    state <- if (trouble != "nearly full") c(PTXSIM_UNAVAILABLE = trouble)
    found <- in_new_process(unnamed = unnamed, bump = bump_kernel(), .env = state, {
      eval(unnamed)
      dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
      .C("ptxsim_cap_memory", 5e6)
      fast <- gpuFunction(seems_long, strict = TRUE)
      shown <- capture.output(ran <- devices(got <- fast(x)))
      list(
        shown = shown, ran = ran, got = got, want = seems_long(x),
        bumped = identical(.gpu(bump, c(x, x), threads = 1e6), c(x, x) + 1),
        named = tryCatch(gpuFunction(seems_long, "cuda")(x), error = class)
      )
    })
    expect_identical(unique(found$ran), "cpu", label = trouble)
    expect_identical(found$shown, "begun")
    expect_equal(found$got, found$want)
    expect_true(found$bumped)
    expect_true("gpukernel_device_error" %in% found$named)
  }
})
