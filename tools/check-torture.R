# Runs tests with R collecting at every STEP-th allocation while the package's C++ is running.
#   Rscript tools/check-torture.R FILTER STEP     from the top of the repository

local({
  package <- asNamespace("gpukernel")
  step <- as.integer(commandArgs(trailingOnly = TRUE)[[2L]])
  tortured <- function(f) {
    kept <- attributes(f)
    body(f) <- bquote({
      .old_step <- gctorture2(.(step))
      on.exit(gctorture2(.old_step), add = TRUE)
      .(body(f))
    })
    `attributes<-`(f, kept)
  }
  for (name in names(package)) {
    f <- package[[name]]
    calls_cpp <- is.function(f) && ".Call" %in% all.names(body(f))
    if (calls_cpp) utils::assignInNamespace(name, tortured(f), package)
  }
  # What this makes calls the C++ itself.
  make <- package$gpuFunction
  utils::assignInNamespace("gpuFunction", function(...) tortured(make(...)), package)
})
invisible(compiler::enableJIT(0)) # Its own allocations would take most of the time.
source("tools/run-tests.R")
