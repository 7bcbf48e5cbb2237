# What the option `gpukernel.dump` prints while the code runs.
dumped <- function(passes, code) {
  old <- options(gpukernel.dump = passes)
  on.exit(options(old))
  capture.output(invisible(code))
}

headings <- function(lines) grep("^\\*\\*\\* ", lines, value = TRUE)
pass_names <- function(lines) sub(".* after (.*) \\(\\w+ phase\\).*", "\\1", headings(lines))

call_new <- function(f, ...) gpuFunction(f)(...)
x <- c(1, 4, 9)

test_that("the IR is printed only on request", {
  expect_gt(length(dumped(TRUE, call_new(function(x) x + 1, x))), 0)
  for (off in list(NULL, FALSE, NA, 1, character(), NA_character_, "no_such_pass")) {
    expect_length(dumped(off, call_new(function(x) x + 1, x)), 0)
  }
})

test_that("a function goes through the array, memory and scalar phases", {
  lines <- dumped(TRUE, total <- call_new(function(x) sum(sqrt(x)), x))
  expect_equal(total, 6)
  phases <- sub(".*\\((\\w+) phase\\).*", "\\1", headings(lines))
  expect_equal(unique(phases), c("array", "memory", "scalar"))
  expect_equal(pass_names(lines)[[1]], "the front end")
  expect_true(all(c("inline_maps", "split_host_code", "version_loops") %in% pass_names(lines)))
  expect_match(headings(lines), ": no change$", all = FALSE)
})

test_that("passes can be chosen by name, and show the types of arrays", {
  f <- function(x) order(x / 2)
  before <- dumped("the front end", call_new(f, x))
  expect_equal(pass_names(before), "the front end")
  expect_match(before, "%x: array<f64>", fixed = TRUE, all = FALSE)
  expect_match(before, "array<i32> = library order", fixed = TRUE, all = FALSE)

  after <- dumped("assign_memory", call_new(f, x))
  expect_equal(pass_names(after), "assign_memory")
  expect_match(after, "buffer<f64> = new", fixed = TRUE, all = FALSE)
  expect_match(after, "buffer<i32> = library order", fixed = TRUE, all = FALSE)
  expect_false(any(grepl("array<", after, fixed = TRUE)))
})

test_that("attributes and roles are printed", {
  f <- function(x, n) {
    for (k in seq_len(n)) x <- x / sum(x)
    x
  }
  lines <- dumped("the front end", call_new(f, x, 2L))
  shown <- c("reduce sum", "[counted]", "from(@", "return result0", "[returned as double]")
  for (text in shown) expect_match(lines, text, fixed = TRUE, all = FALSE)
})

test_that("the passes of a worklist program are shown one by one", {
  count_down <- function(seen) {
    for (x in forAll(worklist())) {
      atomicAdd(seen[1], 1L)
      if (x > 1L) wlPush(x - 1L)
    }
  }
  seen <- gpuArray(0L)
  lines <- dumped(TRUE, iterate(count_down(seen), 3L))
  expect_identical(seen[], 3L)
  passes <- c("lower_invocations", "make_resumable",
              "serialise_loops", "lower_pushes", "lower_waits")
  expect_equal(intersect(pass_names(lines), passes), passes)
  for (text in c("invoke sum", "worklist push", "worklist pause", "(worklist phase)")) {
    expect_match(lines, text, fixed = TRUE, all = FALSE)
  }
})
