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
  library = list(
    attached = FALSE,
    timed = quote(library(gpukernel)),
    correct = quote(exists(".gpu")),
    limit = 0.150
  ),
  first_result = list(
    kernel = implied_volatility,
    timed = quote(.gpu(compileGPUKernel(fun), rep(8.916, 64), rep(100, 64), numeric(64),
                       threads = 64)),
    correct = quote(abs(result - 0.2) < 1e-4),
    script = "startup.py"
  ),
  first_ptx = list(
    kernel = implied_volatility,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 3)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    limit = 0.020
  ),
  # As long, but with no library function to inline.
  first_ptx_n_body = list(
    kernel = compute_programs$n_body$kernel,
    timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 5)))),
    correct = quote(grepl(".entry", result, fixed = TRUE)),
    limit = 0.020
  )
)

# A program of any length, each of whose lines is `line(k)` and changes `v`.
long_program <- function(line, to_ptx = FALSE) {
  function(lines) {
    code <- lapply(seq_len(lines), line)
    step <- function(v, x, i) NULL
    body(step, baseenv()) <- as.call(c(quote(`{`), code, quote(v)))
    kernel <- as.function(c(formals(function(x, y) NULL), bquote({
      i <- globalIndex()
      v <- x[i]
      ..(code)
      y[i] <- v
    }, splice = TRUE)), globalenv())
    x <- stats::runif(64)
    if (to_ptx) {
      return(list(
        kernel = kernel,
        timed = quote(generatePTX(compileGPUKernel(fun, rep(list(DoublePtrType), 2)))),
        correct = quote(grepl(".entry", result, fixed = TRUE))
      ))
    }
    # R's byte compiler would take longer over it than we do.
    level <- compiler::enableJIT(0)
    on.exit(compiler::enableJIT(level))
    list(
      kernel = kernel,
      timed = bquote(.gpu(compileGPUKernel(fun), .(x), numeric(32), threads = 32)),
      correct = bquote(identical(result, .(vapply(1:32, function(i) step(x[i], x, i), 0))))
    )
  }
}

arithmetic_line <- function(k) bquote(v <- v * .(1 - 1 / (k + 1)) + .(sin(k)))
branching_line <- function(k) {
  bquote(if (v > .(sin(k))) v <- v / 2 - x[i + .(k %% 32)] else v <- v + .(1 / k))
}

long_programs <- list(
  arithmetic = long_program(arithmetic_line),
  branches = long_program(branching_line),
  arithmetic_to_ptx = long_program(arithmetic_line, to_ptx = TRUE),
  branches_to_ptx = long_program(branching_line, to_ptx = TRUE)
)

doubling <- function(x, y) {
  i <- globalIndex()
  if (i <= length(x)) y[i] <- 2 * x[i]
}

launch_programs <- list(
  on_vectors = list(kernel = doubling, wrap = identity),
  on_arrays = list(kernel = doubling, wrap = gpuArray)
)
