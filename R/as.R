# What S4 knows of our classes, and what `as()` does with modules and kernels.

# So that it can fill a slot for a function, as in `stats4::mle()`.
setOldClass(c("gpuFunction", "function"))

setOldClass("gpukernel_module")
setOldClass("gpukernel_kernel")
setOldClass("gpukernel_function")
# S4 has one class named "Module", which is Rcpp's. Only its name matters here.
setAs("gpukernel_module", "character", function(from) as.character(from))
setAs("gpukernel_function", "Module", function(from) from$module)
setAs("gpukernel_kernel", "Module", function(from) from$module)
