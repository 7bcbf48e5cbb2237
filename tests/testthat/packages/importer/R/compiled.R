# The helpers and `rate` are in a file that R reads after this one.

kernel_density <- gpuFunction(function(x, width = 1) sapply(x, weigh, x, width), strict = TRUE)

fade_in_r <- function(x, label = "faded values") {
  label <- toTitleCase(label)
  for (i in seq_along(x)[-1L]) x[i] <- blend(x[i - 1L], x[i])
  list(label = label, x = x, call = match.call())
}
fade <- gpuFunction(fade_in_r)

report <- gpuFunction(function(x) paste(fade(x)$label, format(stats::median(kernel_density(x)))))

spread <- gpuFunction(function(x, ...) UseMethod("spread"))

spread.default <- gpuFunction(function(x, by = rate, ...) sum(abs(x - mean(x))) * by)

summary.readings <- gpuFunction(function(object, ...) {
  level <- 0
  for (value in unclass(object)) level <- blend(level, value)
  list(level = level, usual = NextMethod())
})

count_calls <- gpuFunction(function(times) {
  for (k in seq_len(times)) state$calls <- state$calls + 1
  state$calls
})

scale_kernel <- compileGPUKernel(function(x) {
  i <- globalIndex()
  if (i <= length(x)) x[i] <- blend(x[i], 10)
})

scale_up <- function(x) .gpu(scale_kernel, x, threads = length(x))
