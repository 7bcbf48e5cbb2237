test_that("objects saved in each format still work", {
  files <- Sys.glob(test_path("fixtures", "saved-[0-9]*.rds"))
  expect_length(files, saved_format)
  for (file in files) {
    saved <- readRDS(file)
    expect_identical(.gpu(saved$kernel, 1, blockDim = 1), 11)
    expect_identical(.gpu(loadGPUModule(saved$module)$first, 1, blockDim = 1), 12)
    x <- gpuArray(1, device = "cpu")
    .gpu(loadGPUModule(saved$ptx)$first, x, blockDim = 1, stream = saved$stream)
    expect_identical(x[], 12)
    saved$array[1] <- 0
    expect_identical(saved$same[], matrix(c(0, 2, 3, 4), 2))
    expect_match(generatePTX(saved$program), ".entry", fixed = TRUE)
    if (!on_cpu()) expect_identical(.gpu(saved$loaded$put, 0L, blockDim = 1), 3L)
  }
})

test_that("whole functions saved in each format still work, with what they captured", {
  files <- Sys.glob(test_path("fixtures", "saved-functions-*.rds"))
  expect_length(files, saved_format)
  for (saved in lapply(files, readRDS)) {
    expect_identical(saved$power_sum(1:3), 126)
    expect_identical(saved$both(1:3), c(126, 18))
  }
})

test_that("a later format is refused as it is read", {
  later <- function(x) {
    text <- rawToChar(serialize(x, NULL, ascii = TRUE))
    # The hook's state: a list of three that begins with the integer.
    charToRaw(gsub("\n531\n3\n13\n1\n2\n", "\n531\n3\n13\n1\n99\n", text, fixed = TRUE))
  }
  for (x in list(gpuArray(1), ModuleForNVVM(), bump_kernel(), gpuFunction(function(x) x))) {
    expect_error(unserialize(later(x)), "format 99", class = "gpukernel_error")
  }
})

test_that("a kernel takes its globals as they are when it is saved", {
  folder <- withr::local_tempdir()
  in_new_process(folder = folder, {
    weights <- c(1, 2)
    table <- gpuArray(c(100, 200))
    parts <- list(inner = function(x) x * scale, size = 2)
    density <- dnorm
    outer <- function(x, by = step) parts$inner(x) + by + density(1, 0, 0)
    make <- function(lazy) {
      local_helper <- function(i) weights[i] + lazy
      compileGPUKernel(function(x) {
        i <- globalIndex()
        large <- outer(x[i])
        x[i] <- large + local_helper(i) + table[i] + twice(1)
      }, .compilerHandlers = getGPUCompilerHandlers(twice = function(call, ...) scale))
    }
    large <- numeric(1e6)
    scale <- step <- start <- 0
    kernel <- make(start)
    scale <- 10
    step <- 0.5
    start <- 1000
    saveRDS(list(kernel = kernel, table = table), file.path(folder, "one"), compress = FALSE)
    # knitr's cache is such a database.
    tools:::makeLazyLoadDB(list(cached = kernel), file.path(folder, "cache"))
  })
  expect_lt(file.size(file.path(folder, "one")), 1e6)
  got <- in_new_process(folder = folder, {
    outer <- -1 # A call passes over it.
    saved <- readRDS(file.path(folder, "one"))
    lazyLoad(file.path(folder, "cache"))
    again <- unserialize(serialize(saved$kernel, NULL))
    saved$table[2] <- 0
    lapply(list(cached, again, saved$kernel), .gpu, c(1, 2), blockDim = 2)
  })
  expect_identical(got, list(c(1121.5, 1232.5), c(1121.5, 1232.5), c(1121.5, 1032.5)))
})

test_that("saving leaves a kernel reading the live values, and helpers may call each other", {
  by <- 1
  even <- function(n) if (n == 0) TRUE else odd(n - 1)
  odd <- function(n) if (n == 0) FALSE else even(n - 1)
  kernel <- compileGPUKernel(function(x) x[1] <- if (FALSE) even(2) else by)
  copy <- unserialize(serialize(kernel, NULL))
  by <- 2
  expect_identical(.gpu(kernel, 0, blockDim = 1), 2)
  expect_identical(.gpu(copy, 0, blockDim = 1), 1)
})

test_that("an array whose device is absent lands on the default one", {
  x <- unserialize(serialize(gpuArray(1:3), NULL))
  x$device <- "cuda:99"
  expect_identical(x[], 1:3)
  expect_identical(x$device, gpuStream()$device)
})

test_that("a future's worker runs a kernel on an array", {
  skip_if_not_installed("future")
  skip_if_repeated()
  got <- in_new_process({
    future::plan(future::cluster, workers = 1)
    shift <- 5
    kernel <- compileGPUKernel(function(x) x[globalIndex()] <- x[globalIndex()] + shift)
    x <- gpuArray(c(1, 2))
    future::value(future::future(.gpu(kernel, x, blockDim = 2)))[]
  })
  expect_identical(got, c(6, 7))
})

test_that("a forked child is refused the GPU, and has the CPU", {
  skip_without_gpu()
  got <- in_new_process(bump = bump_kernel(), {
    x <- .gpu(bump, gpuArray(1), blockDim = 1, stream = gpuStream())
    child <- parallel::mcparallel(list(
      tryCatch(.gpu(bump, 1, blockDim = 1), error = identity),
      tryCatch(serialize(x, NULL), error = identity),
      gpuMemory(release = TRUE),
      .gpu(bump, 1, blockDim = 1, device = "cpu")
    ))
    c(parallel::mccollect(child)[[1]], x[])
  })
  for (error in got[1:2]) {
    expect_s3_class(error, "gpukernel_device_error")
    expect_match(conditionMessage(error), "forked")
  }
  expect_identical(got[4:5], list(2, 2))
})

test_that("version 2 keeps what is local, and refuses code that it left without its globals", {
  got <- in_new_process({
    old <- function(x) unserialize(serialize(x, NULL, version = 2))
    run <- function(kernel) tryCatch(.gpu(kernel, 0, blockDim = 1), gpukernel_error = identity)
    by <- 1
    routine <- old(compileFunction(function() by, DoubleType))
    handlers <- getGPUCompilerHandlers(step = function(call, ...) by)
    list(
      run(old(local({
        own <- 2
        helper <- function() sqrt(own * 2) + dnorm(Inf)
        compileGPUKernel(function(x) x[1] <- helper())
      }))),
      old(gpuArray(1:3))[],
      run(old(compileGPUKernel(function(x) x[1] <- by))),
      run(old(compileGPUKernel(function(x) x[1] <- step(), .compilerHandlers = handlers))),
      run(compileGPUKernel(function(x) x[1] <- routine()))
    )
  })
  expect_identical(got[1:2], list(2, 1:3))
  for (error in got[3:5]) expect_match(conditionMessage(error), "version = 2", fixed = TRUE)
})

test_that("loaded code sees the current globals, and saved ones only where there are none", {
  got <- in_new_process({
    trip <- function(x) unserialize(serialize(x, NULL))
    w <- 1
    T <- 10 # nolint
    beta <- function(x) x * w
    parts <- list(inner = function(x) beta(x) + T) # nolint
    plain <- function(x) parts$inner(x) + abs(-pi)
    fast <- trip(gpuFunction(plain))
    kernel <- trip(compileGPUKernel(function(x) x[1] <- plain(x[1])))
    # In the last two the loaded function is saved again, and is a helper of a new one.
    run <- function() {
      c(fast(1), .gpu(kernel, 1, blockDim = 1), trip(fast)(1), gpuFunction(function(x) fast(x))(1))
    }
    changes <- alist(
      NULL, w <- 2, rm(w), rm(T, beta, parts), w <- 3, pi <- 4, abs <- function(x) x, # nolint
      rm(pi, abs), beta <- function(x) later(x) + T, later <- function(x) x * w * 100, # nolint
      rm(w), beta <- 5, attach(list(w = 7, T = 7, pi = 7), warn.conflicts = FALSE)
    )
    lapply(changes, function(change) {
      eval(change, globalenv())
      tryCatch(run(), error = conditionMessage)
    })
  })
  expect_match(got[[9]], 'could not find function "later"', fixed = TRUE)
  want <- c(c(11, 12, 11, 11, 13) + pi, 17, 9, c(13, 320, 120, 11, 11) + pi)
  expect_identical(got[-9], lapply(want, rep, 4))
})

test_that("a loaded function is saved again with the globals of that moment, and no older ones", {
  got <- in_new_process({
    w <- numeric(1e5)
    by <- 2
    fast <- unserialize(serialize(gpuFunction(function(x) x * by + w[1]), NULL))
    w <- 5
    rm(by)
    saved <- list(serialize(fast, NULL), serialize(gpuFunction(fast), NULL))
    rm(w)
    list(sizes = lengths(saved), values = vapply(saved, function(x) unserialize(x)(1), 0))
  })
  expect_lt(max(got$sizes), 1e5)
  expect_identical(got$values, c(7, 7))
})

test_that("the local variables of loaded code come first, and can still be assigned", {
  got <- in_new_process({
    start <- 2
    w <- 10
    size <- function(x) x * w
    make <- function(k) {
      size <- 0
      helper <- function(x) size(x) + size
      fast <- gpuFunction(function(x) helper(x) * k)
      frame <- environment()
      list(fast = fast, plain = function() k, set = function(...) list2env(list(...), frame))
    }
    saved <- serialize(make(start), NULL)
    rm(w, size)
    k <- start <- 3
    helper <- function(x) -1
    one <- unserialize(saved)
    values <- one$fast(1)
    one$set(k = 4)
    values <- c(values, one$fast(1))
    one$set(helper = function(x) x + w)
    values <- c(values, one$fast(1))
    early <- unserialize(saved)
    early$set(k = 5)
    forced <- unserialize(saved)
    passed_on <- unserialize(serialize(unserialize(saved), NULL))
    c(values, early$fast(1), passed_on$fast(1), forced$plain(), forced$fast(1))
  })
  expect_identical(got[1:6], c(20, 40, 44, 50, 20, 3))
  if (getRversion() < "4.5.0") expect_identical(got[7], 30)
})

test_that("a loaded handler sees the current globals, and the saved ones", {
  got <- in_new_process({
    by <- 1
    extra <- 10
    total <- function() by + extra
    handlers <- getGPUCompilerHandlers(step = function(call, ...) total())
    kernel <- compileGPUKernel(function(x) x[1] <- step(), .compilerHandlers = handlers)
    kernel <- unserialize(serialize(kernel, NULL))
    by <- 2
    rm(extra, total)
    .gpu(kernel, 0, blockDim = 1)
  })
  expect_identical(got, 12)
})

test_that("a loaded function is not compiled again for a list that has the same helper", {
  settings <- list(f = function(x) x + 1, by = 1)
  scope <- environment()
  fast <- gpuFunction(function(x) settings$f(x) * settings$by)
  fast <- unserialize(serialize(fast, NULL, refhook = function(e) if (identical(e, scope)) "scope"),
    refhook = function(name) scope
  )
  expect_identical(fast(1), 2)
  settings$by <- 3
  steps <- gpuProfile(value <- fast(1))
  expect_identical(value, 6)
  expect_false("compile" %in% steps$kind)
})

test_that("code that was saved in format 1 sees the current globals", {
  got <- in_new_process(folder = normalizePath(test_path("fixtures")), {
    saved <- readRDS(file.path(folder, "saved-1.rds"))
    both <- readRDS(file.path(folder, "saved-functions-1.rds"))$both
    run <- function() c(.gpu(saved$kernel, 1, blockDim = 1), both(1:3))
    shift <- 20
    factor_of_three <- 1
    values <- run()
    rm(shift, factor_of_three)
    helper <- function(x) -shift
    scaled <- function(x) x + factor_of_three
    c(values, run())
  })
  expect_identical(got, c(21, 14, 6, -10, 77, 15))
})

test_that("a global is taken along wherever the code reads it", {
  bodies <- alist(
    for (k in 1:global) x[k] <- 1, for (k in 1:global) next, for (k in 1:2) x[k] <- global,
    while (x[1] < global) x[1] <- 9, global <- global + 1, x[global] <- 1, x[1] <<- global,
    if (x[1] > 0) global <- 1 else x[1] <- global, (function(by = global) by)(),
    switch(x[1], 1, global), repeat if (global > 0) break
  )
  for (code in bodies) {
    for (wrapped in list(code, call("{", quote(y <- 1), code, quote(x[1] <- y)))) {
      f <- eval(call("function", formals(function(x) NULL), wrapped))
      expect_true("global" %in% free_names(f), info = deparse1(wrapped))
    }
  }
})

test_that("a helper that is named by a string is taken along, and other such globals are not", {
  saved <- in_new_process({
    thrice <- function(x) 3 * x
    total <- "private"
    serialize(gpuFunction(function(x) list("total" = sum(sapply(x, "thrice")), "total")), NULL)
  })
  expect_length(grepRaw("private", saved), 0L)
  expect_identical(unserialize(saved)(1:3)$total, 18)
})
