# Runs tests with R collecting at every STEP-th allocation while the package's C++ is running.
#   Rscript tools/check-torture.R FILTER STEP     from the top of the repository

local({
  package <- asNamespace("gpukernel")
  step <- as.integer(commandArgs(trailingOnly = TRUE)[[2L]])
  for (name in names(package)) {
    f <- package[[name]]
    if (!is.function(f) || !".Call" %in% all.names(body(f))) next
    body(f) <- bquote({
      old_step <- gctorture2(.(step))
      on.exit(gctorture2(old_step), add = TRUE)
      .(body(f))
    })
    utils::assignInNamespace(name, f, package)
  }
})
invisible(compiler::enableJIT(0)) # Its own allocations would take most of the time.
source("tools/run-tests.R")
