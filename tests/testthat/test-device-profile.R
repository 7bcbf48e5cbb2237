from_file <- function(...) {
  path <- file.path(withr::local_tempdir(), "model.R")
  writeLines(c(...), path)
  source(path, local = TRUE, keep.source = TRUE)$value
}

test_that("a profile prints a line for each line of the source", {
  f <- from_file(
    "function(x, n) {",
    "  for (i in 1:n) {",
    "    x <- sort(x)",
    "    x <- x / sum(exp(x))",
    "  }",
    "  x",
    "}"
  )
  fast <- compile_whole(f)
  x <- seq(1, 0, length.out = 50)
  fast(x, 1)
  profile <- withr::with_options(list(gpukernel.version = "outer"), gpuProfile(fast(x, 20)))
  expect_setequal(profile$kind[profile$kind != "compile" & profile$kind != "copy"], "launch")
  sorts <- profile[profile$name == "sort" & profile$kind == "launch", ]
  expect_identical(lapply(sorts[c("line", "code")], unique), list(line = 3L, code = "sort(x)"))

  text <- capture.output(profile)
  expect_lt(length(text), 12)
  for (line in 3:4) {
    count <- sum(profile$kind == "launch" & profile$line == line)
    expect_match(text, sprintf(" %d  launch +model.R:%d  ", count, line), all = FALSE)
  }
  expect_match(text, " 1  serial +model.R:2  for \\(i in 1:n\\)", all = FALSE)
  expect_match(text[length(text)], "  R  ")
  shares <- as.numeric(sub("%.*", "", text[-(1:2)]))
  expect_equal(sum(shares), 100, tolerance = 0.01)
  expect_match(capture.output(print(profile, n = 1))[4L], "more)", fixed = TRUE)
  expect_error(print(profile, n = NA), "must be a count")
})

test_that("the time of R's calls for compiled code is R's", {
  nap <- compile_whole(function(seconds) Sys.sleep(seconds))
  nap(0)
  text <- capture.output(gpuProfile(nap(0.05)))
  expect_match(text[3L], "1  serial  .*\\(\\)$")
  expect_gte(as.numeric(strsplit(trimws(text[4L]), " +")[[1L]][2L]), 0.04)
})

test_that("subsets of a profile print as rows", {
  profile <- gpuProfile(gpuArray(1:3)[])
  rows <- as.data.frame(profile)
  expect_named(attributes(rows), c("names", "row.names", "class"), ignore.order = TRUE)
  expect_s3_class(rows, "data.frame", exact = TRUE)
  expect_identical(capture.output(profile[1:2, ]), capture.output(rows))
  expect_identical(capture.output(profile["kind"]), capture.output(rows["kind"]))
  expect_length(capture.output(gpuProfile(NULL)), 3L)
})

test_that("a launch has its threads, and no other step has any", {
  halve <- compileGPUKernel(function(x) x[globalIndex()] <- x[globalIndex()] / 2)
  profile <- gpuProfile(.gpu(halve, gpuArray(numeric(96)), gridDim = 3, blockDim = 32))
  expect_identical(profile$threads, ifelse(profile$kind == "launch", 96, NA))
  fast <- compile_whole(function(x) sort(x) + 1)
  profile <- withr::with_options(list(gpukernel.version = "outer"), gpuProfile(fast(sin(1:50))))
  expect_gte(min(profile$threads[profile$kind == "launch" & profile$name != "sort"]), 1)
})
