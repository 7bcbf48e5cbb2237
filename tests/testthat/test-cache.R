# The disk cache. Code in memory is found first, so what reads the disk runs in a new process.

entries <- function() list.files(gpuCache()$path, "^[0-9a-f]{40}", full.names = TRUE)

# Each call has code that this process has not met.
compile_something <- local({
  count <- 0
  function() {
    count <<- count + 1
    f <- eval(bquote(function(x) x[1] * .(count + 0.375) - 71))
    expect_identical(gpuFunction(f, strict = TRUE)(2), f(2))
  }
})

# The results of a function and a kernel in a new process, and the devices that it compiled for.
run_both <- function(.env = character()) {
  in_new_process(.env = .env, {
    f <- gpuFunction(function(x) cumsum(exp(x)) / sum(x), strict = TRUE)
    twice <- compileGPUKernel(function(x) x[globalIndex()] <- 2 * x[globalIndex()])
    steps <- gpuProfile(values <- list(f(1:9 / 4), .gpu(twice, x = c(1, 2, 3), threads = 3)))
    list(values = values, compiled = unique(steps$device[steps$kind == "compile"]))
  })
}

test_that("gpuCache() describes a folder under R's folder for the package", {
  expected <- function() file.path(tools::R_user_dir("gpukernel", "cache"), "code")
  path <- local_cache()
  expect_identical(
    gpuCache(), data.frame(path = expected(), enabled = TRUE, files = 0L, bytes = 0, limit = 2^28)
  )
  expect_false(dir.exists(path))
  compile_something()
  expect_gt(gpuCache()$files, 0L)
  expect_identical(gpuCache()$bytes, sum(file.size(entries())))

  withr::local_envvar(R_USER_CACHE_DIR = NA, XDG_CACHE_HOME = tempfile())
  expect_identical(gpuCache()$path, expected())
  withr::local_envvar(XDG_CACHE_HOME = NA)
  expect_identical(sub(path.expand("~"), normalizePath("~"), gpuCache()$path), expected())
  expect_bad_argument(gpuCache(clear = NA), "`clear` must be TRUE or FALSE")
})

test_that("a second process finds the code on disk, and writes nothing", {
  local_cache()
  first <- run_both()
  expect_equal(first$values, list(cumsum(exp(1:9 / 4)) / sum(1:9 / 4), c(2, 4, 6)))
  expect_true("cpu" %in% first$compiled)
  written <- file.info(entries())[c("size", "mtime")]
  second <- run_both()
  expect_identical(second$values, first$values)
  expect_identical(second$compiled, character())
  expect_identical(file.info(entries())[c("size", "mtime")], written)
})

test_that("code on disk holds no address of a string", {
  local_cache()
  run <- function() {
    in_new_process({
      f <- gpuFunction(strict = TRUE, function(g, x) {
        label <- c("north", "south")[1]
        c(match(label, g), match(g, label), x[[label]])
      })
      g <- c("east", "north")
      list(f(g, c(a = 5, north = 7)), tryCatch(f(g, c(a = 5, b = 7)), error = conditionMessage))
    })
  }
  first <- run()
  expect_identical(first[[1L]], c(2, NA, 1, 7))
  expect_type(first[[2L]], "character")
  written <- entries()
  expect_identical(run(), first)
  expect_identical(entries(), written)
})

test_that("a file that is damaged, misplaced or open to others is a miss, and is replaced", {
  skip_if_repeated()
  local_cache()
  first <- run_both()
  files <- entries()
  contents <- function() lapply(files, function(file) readBin(file, "raw", file.size(file)))
  intact <- contents()
  for (k in seq_along(files)) {
    bytes <- intact[[k]]
    middle <- length(bytes) %/% 2
    switch(k %% 5 + 1,
      writeBin(replace(bytes, middle, !bytes[middle]), files[k]),
      writeBin(bytes[seq_len(middle)], files[k]),
      writeBin(raw(), files[k]),
      writeBin(intact[[k - 1]], files[k]),
      Sys.chmod(files[k], "666", use_umask = FALSE)
    )
  }
  expect_identical(run_both(), first)
  expect_identical(contents(), intact)
  expect_identical(unique(format(file.mode(files))), "600")
})

test_that("another user's files are not read", {
  skip_if_repeated()
  skip_if_not(Sys.info()[["effective_user"]] == "root", "only root can give a file away")
  local_cache()
  first <- run_both()
  skip_if(system2("chown", c("1", shQuote(entries()))) != 0L)
  expect_identical(run_both(), first)
  expect_identical(unique(file.info(entries())$uid), 0L)
})

test_that("code is not shared with another installation or another processor", {
  skip_if_repeated()
  skip_if_not(on_cpu())
  local_cache()
  first <- run_both()
  library <- withr::local_tempdir()
  file.copy(system.file(package = "gpukernel"), library, recursive = TRUE)
  expect_identical(run_both(c(R_LIBS = paste(c(library, .libPaths()), collapse = ":"))), first)
  other <- if (R.version$arch == "x86_64") "x86-64" else "generic"
  expect_true("cpu" %in% run_both(c(GPUKERNEL_CPU = other))$compiled)
})

test_that("processes can fill the cache at once", {
  skip_if_repeated()
  skip_if_not(on_cpu())
  local_cache()
  results <- in_new_process(parallel::mclapply(1:4, mc.cores = 2L, function(k) {
    gpuFunction(function(x) cumsum(exp(x)) / sum(x), strict = TRUE)(1:9 / 4)
  }))
  expect_identical(results, rep(run_both()$values[1L], 4L))
  expect_match(basename(entries()), "^[0-9a-f]{40}$")
})

test_that("the files and folders are private", {
  path <- local_cache()
  old <- Sys.umask("000")
  withr::defer(Sys.umask(old))
  compile_something()
  expect_identical(format(file.mode(c(path, dirname(path)))), c("700", "700"))
  expect_identical(unique(format(file.mode(list.files(path, full.names = TRUE)))), "600")
})

test_that("nothing is written to a folder that is open to others, or that cannot be made", {
  path <- local_cache()
  dir.create(path, recursive = TRUE)
  Sys.chmod(path, "777", use_umask = FALSE)
  expect_silent(compile_something())
  expect_identical(list.files(path), character())

  withr::local_envvar(R_USER_CACHE_DIR = withr::local_tempfile(lines = "a file"))
  expect_silent(compile_something())
  expect_identical(gpuCache(clear = TRUE)$files, 0L)
})

test_that("the option and R CMD check turn the cache off", {
  path <- local_cache()
  expect_off <- function() {
    compile_something()
    expect_false(gpuCache()$enabled)
    expect_false(dir.exists(dirname(path)))
  }
  withr::with_options(list(gpukernel.cache = FALSE), expect_off())
  withr::with_options(list(gpukernel.dump = "no such pass"), expect_off())
  withr::with_envvar(c(`_R_CHECK_PACKAGE_NAME_` = "some"), expect_off())
  withr::local_options(gpukernel.cache = "yes")
  expect_bad_argument(compile_something(), "`gpukernel.cache` must be TRUE or FALSE")
})

test_that("the entries that were used least recently make room", {
  path <- local_cache()
  compile_something()
  recent <- entries()
  # Sparse files, which take no room.
  grow <- function(file, bytes) {
    connection <- file(file, "wb")
    on.exit(close(connection))
    seek(connection, bytes - 1, rw = "write")
    writeBin(raw(1), connection)
  }
  old <- file.path(path, strrep(1:5, 40))
  for (file in old) grow(file, gpuCache()$limit / 5)
  Sys.setFileTime(old, Sys.time() - 86400 * c(2, 5, 1, 4, 3))
  grow(file.path(path, "tally"), gpuCache()$limit / 4096)
  compile_something()
  expect_identical(file.exists(old), c(TRUE, FALSE, TRUE, FALSE, TRUE))
  expect_true(all(file.exists(recent)))
})

test_that("clearing removes the code and nothing else", {
  path <- local_cache()
  compile_something()
  others <- file.path(c(path, dirname(path)), "notes")
  file.create(others)
  expect_identical(gpuCache(clear = TRUE)$files, 0L)
  expect_setequal(list.files(dirname(path), recursive = TRUE, full.names = TRUE), others)
  compile_something()
  expect_gt(gpuCache()$files, 0L)
})
