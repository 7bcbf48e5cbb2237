library(testthat)
library(gpukernel)

test_check("gpukernel")
