# Looks in the installed package for undefined names, unused variables and calls that cannot match.

library(gpukernel)
problems <- utils::capture.output(
  codetools::checkUsagePackage("gpukernel", suppressPartialMatchArgs = FALSE)
)
writeLines(problems)
quit(status = as.integer(length(problems) > 0))
