# What `as()` does with modules and kernels.

setOldClass("gpukernel_module")
setOldClass("gpukernel_kernel")
setOldClass("gpukernel_function")
# S4 has one class named "Module", which is Rcpp's. Only its name matters here.
setAs("gpukernel_module", "character", function(from) as.character(from))
setAs("gpukernel_function", "Module", function(from) from$module)
setAs("gpukernel_kernel", "Module", function(from) from$module)
