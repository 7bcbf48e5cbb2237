# Compares random programs with R, and prints each one that differs, shrunk.
#   Rscript tools/fuzz.R SECONDS [FIRST_SEED [FAMILY]]     from the top of the repository
# The families are kernels, functions, vectors (in kernels) and mixed (functions with calls that do
# not compile). Without one they take turns.
# The environment picks the device, as it does for the tests.

library(gpukernel)
options(gpukernel.cache = FALSE)
source("tests/testthat/helper-kernels.R")
source("tests/testthat/helper-functions.R")
source("tests/testthat/helper-random-programs.R")
source("tests/testthat/helper-random-arrays.R")
source("tests/testthat/helper-random-mixed.R")

show_kernel <- function(program) {
  scalars <- Filter(function(x) length(x) == 1L, program$arguments)
  cat(deparse1(c(program[c("threads", "block")], scalars)), "\n")
  cat(vapply(program$start[-1L], deparse1, ""), sep = "; ")
  cat("\n")
}

show_mixed <- function(program) {
  cat(sprintf("With min_work %g, and helpers", program$min_work), "\n")
  cat(deparse(program$helpers), sep = "\n")
}

families <- list(
  kernels = list(make = random_program, check = check_program, show = show_kernel),
  functions = list(make = random_array_program, check = check_array_program, show = invisible),
  vectors = list(
    make = function(seed) random_array_program(seed, in_kernel = TRUE),
    check = check_array_program, show = invisible
  ),
  mixed = list(make = random_mixed_program, check = check_mixed_program, show = show_mixed)
)

# Each piece of code that is one step simpler than `code`, the boldest first.
simpler <- function(code) {
  if (!is.call(code)) return(list())
  head <- as.character(code[[1L]])[1L]
  parts <- seq_along(code)[-1L]
  if (head == "function") parts <- 3L
  if (head %in% c("for", "<-", "<<-")) parts <- parts[-1L]
  here <- switch(head,
    `{` = lapply(parts, function(k) code[-k]),
    `$` = , `(` = , `<-` = , `function` = list(),
    `[` = , `[[` = list(code[[2L]]),
    as.list(code)[rev(parts)]
  )
  parts <- parts[vapply(as.list(code)[parts], is.call, NA)]
  inside <- lapply(parts, function(k) lapply(simpler(code[[k]]), function(x) `[[<-`(code, k, x)))
  c(here, unlist(inside, recursive = FALSE))
}

# A simpler program must fail in the same way. One whose loop no longer ends does not count.
fails_alike <- function(check, program, problem) {
  setTimeLimit(cpu = 5)
  on.exit(setTimeLimit())
  found <- tryCatch(check(program), error = function(e) NULL)
  kind <- function(text) substr(text, 1L, if (startsWith(text, "gpukernel")) 40L else 5L)
  !is.null(found) && kind(found) == kind(problem)
}

shrink <- function(check, program, problem, seconds = 20) {
  deadline <- Sys.time() + seconds
  position <- 1L
  while (position <= length(candidates <- simpler(program$body)) && Sys.time() < deadline) {
    smaller <- program
    smaller$body <- candidates[[position]]
    if (fails_alike(check, smaller, problem)) program <- smaller else position <- position + 1L
  }
  program
}

report <- function(name, seed, program, problem) {
  family <- families[[name]]
  cat(sprintf("\nSeed %d of %s: %s\n", seed, name, problem))
  program <- shrink(family$check, program, problem)
  cat(sprintf("Shrunk: %s\n", family$check(program)))
  family$show(program)
  cat(deparse(program$body), sep = "\n")
}

arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.integer(head(arguments, 2L))
chosen <- if (length(arguments) == 3L) arguments[3L] else names(families)
if (!length(arguments) %in% 1:3 || anyNA(numbers) || !all(chosen %in% names(families))) {
  stop("usage: fuzz.R SECONDS [FIRST_SEED [kernels | functions | vectors | mixed]]")
}
seed <- if (length(numbers) == 2L) numbers[2L] else sample.int(1e9L, 1L)
cat(sprintf("From seed %d, on %s.\n", seed, getOption("gpukernel.device")))
deadline <- Sys.time() + numbers[1L]
passed <- failed <- 0L
repeat {
  for (name in chosen) {
    program <- families[[name]]$make(seed)
    problem <- families[[name]]$check(program)
    if (is.null(problem)) passed <- passed + 1L else failed <- failed + 1L
    if (!is.null(problem)) report(name, seed, program, problem)
  }
  seed <- seed + 1L
  if (Sys.time() > deadline) break
}
cat(sprintf("%d passed, %d failed\n", passed, failed))
quit(status = as.integer(failed > 0L))
