# Programs for the suites that measure delays.

# A European call's implied volatility: 20 lines with branches, a loop and library functions.
implied_volatility <- function(price, strike, volatility) {
  i <- globalIndex()
  if (i > length(price)) return()
  spot <- 100
  discounted <- strike[i] * exp(-0.02)
  sigma <- 0.3
  for (step in 1:50) {
    d1 <- log(spot / discounted) / sigma + sigma / 2
    d2 <- d1 - sigma
    excess <- spot * pnorm(d1) - discounted * pnorm(d2) - price[i]
    if (abs(excess) < 1e-10) break
    vega <- spot * dnorm(d1)
    if (vega < 1e-12) {
      sigma <- NA_real_
      break
    }
    sigma <- max(sigma - excess / vega, sigma / 2)
  }
  volatility[i] <- sigma
}

startup_programs <- list(
  first_result = list(
    kernel = implied_volatility,
    timed = quote(.gpu(compileGPUKernel(fun), rep(8.916, 64), rep(100, 64), numeric(64),
                       threads = 64)),
    correct = quote(abs(result - 0.2) < 1e-4),
    target = 0.150
  ),
  first_ptx = list(
    kernel = implied_volatility,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 3)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    target = 0.020
  ),
  # As long, but with no library function to inline.
  first_ptx_n_body = list(
    kernel = compute_programs$n_body$kernel,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 5)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    target = 0.020
  )
)

doubling <- function(x, y) {
  i <- globalIndex()
  if (i <= length(x)) y[i] <- 2 * x[i]
}

launch_programs <- list(
  on_vectors = list(kernel = doubling, wrap = identity),
  on_arrays = list(kernel = doubling, wrap = gpuArray)
)
