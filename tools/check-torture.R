# Runs tests with R collecting at every allocation for as long as the package's C++ is running.
#   Rscript tools/check-torture.R FILTER     from the top of the repository

local({
  package <- asNamespace("gpukernel")
  for (name in names(package)) {
    f <- package[[name]]
    if (!is.function(f) || !".Call" %in% all.names(body(f))) next
    body(f) <- bquote({
      was_on <- gctorture(TRUE)
      on.exit(gctorture(was_on), add = TRUE)
      .(body(f))
    })
    utils::assignInNamespace(name, f, package)
  }
})
compiler::enableJIT(0) # Its own allocations would take most of the time.
source("tools/run-tests.R")
