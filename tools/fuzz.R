# Compares random kernels with R, and prints each one that differs, shrunk.
#   Rscript tools/fuzz.R SECONDS [FIRST_SEED]     from the top of the repository
# The environment picks the device, as it does for the tests.

library(gpukernel)
source("tests/testthat/helper-kernels.R")
source("tests/testthat/helper-random-programs.R")

# Each piece of code that is one step simpler than `code`, the boldest first.
simpler <- function(code) {
  if (!is.call(code)) return(list())
  head <- as.character(code[[1L]])[1L]
  parts <- seq_along(code)[-1L]
  if (head %in% c("for", "<-", "[", "[[")) parts <- parts[-1L]
  here <- switch(head,
    `{` = lapply(parts, function(k) code[-k]),
    `$` = , `(` = , `<-` = , `[` = , `[[` = list(),
    as.list(code)[rev(parts)]
  )
  inside <- lapply(parts, function(k) lapply(simpler(code[[k]]), function(x) `[[<-`(code, k, x)))
  c(here, unlist(inside, recursive = FALSE))
}

# A simpler program must fail in the same way. One whose loop no longer ends does not count.
fails_alike <- function(program, problem) {
  setTimeLimit(elapsed = 1)
  on.exit(setTimeLimit())
  found <- tryCatch(check_program(program), error = function(e) NULL)
  kind <- function(text) substr(text, 1L, if (startsWith(text, "gpukernel")) 40L else 5L)
  !is.null(found) && kind(found) == kind(problem)
}

shrink <- function(program, problem, seconds = 20) {
  deadline <- Sys.time() + seconds
  position <- 1L
  while (position <= length(candidates <- simpler(program$body)) && Sys.time() < deadline) {
    smaller <- program
    smaller$body <- candidates[[position]]
    if (fails_alike(smaller, problem)) program <- smaller else position <- position + 1L
  }
  program
}

report <- function(seed, program) {
  cat(sprintf("\nSeed %d: %s\n", seed, check_program(program)))
  scalars <- Filter(function(x) length(x) == 1L, program$arguments)
  cat(deparse1(c(program[c("threads", "block")], scalars)), "\n")
  cat(vapply(program$start[-1L], deparse1, ""), sep = "; ")
  cat("", deparse(program$body), sep = "\n")
}

arguments <- as.integer(commandArgs(trailingOnly = TRUE))
if (!length(arguments) %in% 1:2 || anyNA(arguments)) stop("usage: fuzz.R SECONDS [FIRST_SEED]")
seed <- first <- if (length(arguments) == 2L) arguments[2L] else sample.int(1e9L, 1L)
cat(sprintf("From seed %d, on %s.\n", first, getOption("gpukernel.device")))
deadline <- Sys.time() + arguments[1L]
failed <- 0L
repeat {
  program <- random_program(seed)
  problem <- check_program(program)
  if (!is.null(problem)) {
    failed <- failed + 1L
    report(seed, shrink(program, problem))
  }
  seed <- seed + 1L
  if (Sys.time() > deadline) break
}
cat(sprintf("%d passed, %d failed\n", seed - first - failed, failed))
quit(status = as.integer(failed > 0L))
