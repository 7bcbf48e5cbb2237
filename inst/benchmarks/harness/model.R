# Whole functions on the simulator, beside the least time that its card could take. Nothing here is
# measured on a GPU. A program is as in cub.R, with two more fields:
#   least           a function of the arguments, which gives the work() that cannot be avoided
#   simulated_size  a smaller size, if the simulator would take too long

# Bytes to and from the device's memory, and operations on doubles. An addition, a multiplication
# and a comparison are one operation each, since R's rounding rules out fusing them.
work <- function(bytes, operations) c(bytes = bytes, operations = operations)

# About what each takes in CUDA's maths library. A draw is half a block of Philox4x32-10, whose
# integer instructions run at the same rate as those on doubles.
operations <- list(divide = 8, exp = 18, log = 28, draw = 20, normal = 50)

# No sort comes near one pass, so the bound is that of a radix sort of doubles: a pass that counts,
# and eight that each read and write every record.
sorting_bytes <- function(n, record_bytes) (8 + 8 * 2 * record_bytes) * n

# The card's peak rates, and the seconds from a launch of nothing to the end of a wait for it.
card_rates <- function() {
  rates <- .C("ptxsim_rates", numeric(5))[[1]]
  list(work = work(rates[1], rates[2]), latency = rates[4])
}

# The simulator's row for each launch, copy and wait of `run()`.
steps_of <- function(run) {
  file <- tempfile(fileext = ".csv")
  .C("ptxsim_trace", file)
  tryCatch(run(), finally = .C("ptxsim_trace", ""))
  utils::read.csv(file)
}

# The steps that took the most time. Those of one kernel and one grid are added up.
print_steps <- function(steps) {
  key <- paste(steps$step, steps$name, steps$threads)
  first <- steps[!duplicated(key), c("step", "name", "blocks", "threads", "resident", "limit")]
  amounts <- cbind(
    count = 1, MB = steps$bytes / 1e6, us = 1e6 * steps$seconds,
    1e6 * steps[c("memory", "l2", "l1", "issue", "fp64", "latency")]
  )
  table <- cbind(first, round(rowsum(amounts, key, reorder = FALSE), 1))
  costliest <- utils::head(table[order(-table$us), ], 8)
  with_settings(list(width = 200), print(costliest, row.names = FALSE))
}

# The limit is twice the larger of the bounds from traffic and from arithmetic, and the latency of
# the launches. A first call is checked against R. The second, which is modelled, finds its memory
# in the pool.
beside_bound <- function(program, name, quick) {
  dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
  arguments <- program$make(if (quick) quick_size else min(program$size, program$simulated_size))
  run <- call_on_gpu(gpuFunction(program$fun, device = "cuda", strict = TRUE), arguments)
  agreement(program)(from_gpu(run()), do.call(program$fun, arguments))
  gc()
  steps <- steps_of(run)
  if (verbose) print_steps(steps)

  card <- card_rates()
  launches <- steps[steps$step == "launch", ]
  bound <- max(do.call(program$least, arguments) / card$work)
  list(
    ours = c(
      us = 1e6 * max(steps$finished), `bound in us` = 1e6 * bound, launches = nrow(launches),
      `most threads` = max(0, launches$threads), `MB in kernels` = sum(launches$bytes) / 1e6,
      `bytes copied` = sum(steps$bytes[steps$step %in% c("upload", "download")])
    ),
    peers = c(limit = 1e6 * (2 * bound + nrow(launches) * card$latency))
  )
}
