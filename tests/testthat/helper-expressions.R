# Every pair of an element of `a` and an element of `b`.
all_pairs <- function(a, b = a) list(a = rep(a, length(b)), b = rep(b, each = length(a)))

# Each expression in `code` has R's value, and R's type, for each element of the vectors in `data`.
# One kernel computes them all, since compiling is what takes the time.
expect_expressions <- function(code, data, tolerance = 0, floor = 0, env = parent.frame()) {
  types <- c("double", "logical", "integer", "raw")
  steps <- lapply(seq_along(code), function(k) {
    bquote({
      .value <- .(call("function", NULL, code[[k]]))()
      .values[.i, .(k)] <- as.double(.value)
      .types[.i, .(k)] <- 1L + is.logical(.value) + 2L * is.integer(.value) + 3L * is.raw(.value)
    })
  })
  reads <- lapply(sprintf("%s <- .%s[.i]", names(data), names(data)), str2lang)
  f <- eval(str2lang(sprintf("function(.values, .types, %s) NULL",
                             toString(paste0(".", names(data))))), env)
  body(f) <- bquote(splice = TRUE, {
    .i <- globalIndex()
    if (.i > nrow(.values)) return()
    ..(reads)
    ..(steps)
  })
  n <- max(lengths(data))
  data <- lapply(data, rep_len, n)
  arguments <- c(list(matrix(0, n, length(code)), matrix(0L, n, length(code))), unname(data))
  got <- suppressWarnings(.gpu(compileGPUKernel(f), .args = arguments, threads = n))

  rows <- lapply(seq_len(n), function(i) lapply(data, `[[`, i))
  for (k in seq_along(code)) {
    want <- suppressWarnings(lapply(rows, function(row) eval(code[[k]], row, env)))
    values <- Map(as.vector, got$.values[, k], types[got$.types[, k]])
    blame <- function(e) testthat::fail(paste0(deparse1(code[[k]]), ": ", conditionMessage(e)))
    tryCatch(expectation_failure = blame, {
      expect_close(unlist(values), unname(unlist(want)), tolerance, floor)
      testthat::expect_identical(vapply(values, typeof, ""), vapply(want, typeof, ""))
    })
  }
}

# Launches one thread.
run_once <- function(.f, ..., .options = list()) {
  .gpu(do.call(compileGPUKernel, c(list(.f), .options)), ..., blockDim = 1)
}

expect_refused <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gpukernel_compile_error")
}

expect_fails <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gpukernel_runtime_error")
}

expect_bad_argument <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gpukernel_error")
}

stage_text <- function(kernel, stage) {
  utils::capture.output(text <- showCode(kernel, stage))
  text
}

count_matches <- function(text, pattern) sum(grepl(pattern, strsplit(text, "\n")[[1L]]))
