rate <- 0.25

weigh <- function(at, x, width) mean(dnorm(x, at, width))

blend <- function(old, new) old + rate * (new - old)

kernel_density <- function(x, width = 1) sapply(x, weigh, x, width)

fade <- function(x, label = "faded values") {
  label <- toTitleCase(label)
  for (i in seq_along(x)[-1L]) x[i] <- blend(x[i - 1L], x[i])
  list(label = label, x = x, call = match.call())
}

# R registers methods before it calls `.onLoad()`, so they leave the work to other functions.
spread <- function(x, ...) UseMethod("spread")

spread.default <- function(x, ...) deviation(x)

deviation <- function(x) sum(abs(x - mean(x))) * rate

summary.readings <- function(object, ...) list(level = level(unclass(object)), usual = NextMethod())

level <- function(values) {
  last <- 0
  for (value in values) last <- blend(last, value)
  last
}

scale_kernel <- NULL

scale_up <- function(x) {
  if (is.null(scale_kernel)) return(blend(x, 10))
  gpukernel::.gpu(scale_kernel, x, threads = length(x))
}

.onLoad <- function(libname, pkgname) {
  if (!requireNamespace("gpukernel", quietly = TRUE)) return()
  kernel_density <<- gpukernel::gpuFunction(kernel_density, strict = TRUE)
  fade <<- gpukernel::gpuFunction(fade)
  deviation <<- gpukernel::gpuFunction(deviation)
  level <<- gpukernel::gpuFunction(level)
  scale_kernel <<- gpukernel::compileGPUKernel(function(x) {
    i <- gpukernel::globalIndex()
    if (i <= length(x)) x[i] <- blend(x[i], 10)
  })
}
