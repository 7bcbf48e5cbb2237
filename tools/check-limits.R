# Fails unless what is past each stated limit is refused within a second of CPU time. Run it under a
# cap on memory, as tools/check-release.sh does.

library(gpukernel)
options(gpukernel.cache = FALSE)
for (file in Sys.glob("tests/testthat/helper-*.R")) source(file)

doubling <- new.env()
doubling$f0 <- function(x) x + 1
for (k in 1:60) {
  eval(str2lang(sprintf("f%1$d <- function(x) f%2$d(x + 1) + f%2$d(x - 1)", k, k - 1)), doubling)
}
repeating <- function(step, times) storing(as.call(c(as.name("{"), rep(list(step), times), 1)))

programs <- list(
  nesting = storing(nest(3000, function(code, k) call("sqrt", code))),
  `nested loops` = storing(nest(3000, function(code, k) call("for", quote(k), quote(1:2), code))),
  `shared code` = storing(nest(60, function(code, k) call("+", code, code))),
  inlining = storing(quote(f60(a)), doubling),
  `program size` = repeating(quote(a <- a + 1), 1e6),
  `vector parts` = repeating(quote(a <- c(a, a)), 60),
  `list parts` = repeating(quote(a <- list(a, a)), 60),
  `list depth` = repeating(quote(a <- list(a)), 60),
  `local memory` = storing(quote({
    y <- numeric(1e12)
    y[a] <- 1
    y[a + 1]
  })),
  `shared memory` = storing(quote({
    y <- sharedArray(1e12)
    y[a] <- 1
    y[a + 1]
  })),
  `numbers in a message` = storing(quote(stop(a, a, a, a, a)))
)
attempts <- c(
  lapply(programs, function(f) function() run_once(f, 0, 1)),
  `function size` = function() gpuFunction(programs$`program size`, strict = TRUE)(1:3, 1:3),
  `block size` = function() .gpu(bump_kernel(), 0, blockDim = 1025),
  `grid size` = function() .gpu(bump_kernel(), 0, threads = 2^52),
  `array size` = function() gpuArray(1:2^45)
)

passed <- vapply(names(attempts), FUN.VALUE = NA, function(name) {
  times <- system.time(error <- condition_of(attempts[[name]]()))
  seconds <- times[["user.self"]] + times[["sys.self"]]
  said <- if (is.null(error)) "NOT REFUSED" else sub("\n.*", "", conditionMessage(error))
  cat(sprintf("%-20s %.2f s  %s\n", name, seconds, said))
  # The last is what running into the cap would say.
  seconds < 1 && !is.null(error) && is.null(fault_of(stop(error))) && !says(error, "enough memory.")
})
cat(sprintf("%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = as.integer(!all(passed)))
