library(testthat)
library(gpukernel)

# A check of the package has little time, so it leaves out the sweeps and the random programs.
sweeps <- "random-programs|bad-input|damage|limits|analyses|switches|prelude-(distributions|random)"
test_check("gpukernel", filter = sweeps, invert = TRUE)
