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
    charToRaw(gsub("\n531\n3\n13\n1\n1\n", "\n531\n3\n13\n1\n99\n", text, fixed = TRUE))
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
    weights <- scale <- outer <- -1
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

test_that("globals where a kernel arrives do not mask base R", {
  got <- in_new_process({
    saved <- serialize(compileGPUKernel(function(x) x[1] <- abs(-pi)), NULL)
    pi <- 3
    abs <- function(x) 0
    again <- serialize(unserialize(saved), NULL)
    vapply(list(saved, again), function(x) .gpu(unserialize(x), 0, blockDim = 1), 0)
  })
  expect_identical(got, c(pi, pi))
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
