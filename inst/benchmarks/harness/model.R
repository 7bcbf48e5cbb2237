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

card_rates <- function() {
  rates <- .C("ptxsim_rates", numeric(5))[[1]]
  list(work = work(rates[1], rates[2]), latency = rates[4])
}

# The simulator's row for each launch, copy and wait of `run()`, with its value as an attribute.
traced <- function(run) {
  file <- tempfile(fileext = ".csv")
  .C("ptxsim_trace", file)
  value <- tryCatch(run(), finally = .C("ptxsim_trace", ""))
  structure(utils::read.csv(file), value = value)
}

# The steps that took the most time, added up by kernel.
print_steps <- function(steps) {
  key <- paste(steps$step, steps$name)
  first <- steps[!duplicated(key), c("step", "name", "blocks", "threads", "limit")]
  totals <- rowsum(cbind(count = 1, us = 1e6 * steps$seconds), key, reorder = FALSE)
  table <- cbind(first, round(totals, 1))
  print(utils::head(table[order(-table$us), ], 8), row.names = FALSE)
}

# The limit is twice the larger of the bounds from traffic and from arithmetic, and the latency of
# the launches. Plain R gives the right answer.
beside_bound <- function(program, name, quick) {
  dyn.load(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))
  compiled <- gpuFunction(program$fun, device = "cuda", strict = TRUE)
  # A first call also settles the speculations, which a small problem does sooner.
  if (!quick) call_on_gpu(compiled, program$make(quick_size))()
  size <- if (quick) quick_size else min(program$size, program$simulated_size)
  arguments <- program$make(size)
  steps <- traced(call_on_gpu(compiled, arguments))
  agreement(program)(from_gpu(attr(steps, "value")), do.call(program$fun, arguments))
  if (verbose) print_steps(steps)

  card <- card_rates()
  launches <- steps[steps$step == "launch", ]
  bound <- max(do.call(program$least, arguments) / card$work)
  list(
    ours = c(
      us = 1e6 * max(steps$finished), `bound in us` = 1e6 * bound, launches = nrow(launches),
      `most threads` = max(0, launches$threads),
      `bytes copied` = sum(steps$bytes[steps$step %in% c("upload", "download")])
    ),
    peers = c(limit = 1e6 * (2 * bound + nrow(launches) * card$latency))
  )
}
