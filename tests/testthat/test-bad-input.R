# Whatever the code, the outcome is a kernel or one of the package's own errors.

skip_if_repeated()

test_that("each construct survives arguments of every kind and number", {
  withr::local_seed(1)
  pool <- c(
    alist(x, m, n, x[1], 2L, NA, NULL, "text", sqrt, list(p = 1), c(1, 2), 1:3, as.raw(1), 1i),
    alist(threadIdx, if (n > 0) 1, if (n > 0) x else m, return(), function(p) p, ), # nolint
    lapply(c("...", "..1"), as.name),
    list(c(1, 2), numeric(), NA_character_, list(1), globalenv())
  )
  f <- function(x, m, n) NULL
  types <- list(DoublePtrType, Int32PtrType, Int32Type)
  faults <- character()
  # R itself cannot print a malformed `function`.
  for (name in setdiff(names(getGPUCompilerHandlers()), "function")) {
    for (count in c(0, 1, 1, 1, 2, 2, 2, 3, 3, 4)) {
      code <- as.call(c(as.name(name), sample(pool, count, replace = TRUE)))
      body(f) <- bquote(x[1] <- .(code))
      fault <- fault_of(compileGPUKernel(f, types))
      label <- function() toString(c(name, as.character(as.list(code)[-1L])))
      if (!is.null(fault)) faults <- c(faults, paste0(label(), ": ", fault))
    }
  }
  expect_no_faults(faults)
})

test_that("an elementwise function with nothing to recycle does not crash", {
  for (f in c(function(x) as.numeric() + x, function(x) complex(x), function(x) dnorm(log = x))) {
    expect_null(fault_of(compile_whole(f)(c(1, 2))))
  }
})
