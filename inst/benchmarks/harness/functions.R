# Whole R functions beside plain R and their twins in Python. A program is a list of:
#   fun     the R function
#   make    a function of the problem's size, which gives the list of arguments
#   use     how a user calls it, if not once: a function of it and of those arguments
#   twin_arguments  the twins' arguments, if they are others: a function like `use`
#   agree   how to compare two results, if not by same_values()

# A benchmark for each program and size, named as in `sorting_1e5`.
at_sizes <- function(programs, powers) {
  cases <- expand.grid(twin = names(programs), power = powers, stringsAsFactors = FALSE)
  sized <- Map(cases$twin, cases$power, f = function(twin, power) {
    c(programs[[twin]], twin = twin, size = 10^power)
  })
  stats::setNames(sized, paste0(cases$twin, "_1e", cases$power))
}

# Data move to the GPU before the timing, and results come back after it. Parameters stay in R.
to_gpu <- function(x) if (length(x) > 50 && !is.factor(x)) gpuArray(x, device = "cuda") else x
from_gpu <- function(x) if (is.list(x)) lapply(x, from_gpu) else x[]

# The twins are in twins/*/`module`.py. With `allowance`, there is one more peer: plain R and that
# many microseconds.
beside_python <- function(module, peers = c("Numba", "JAX"), device = "cpu", allowance = NULL) {
  function(program, name, quick) {
    arguments <- program$make(if (quick) 1000 else program$size)
    compiled <- gpuFunction(program$fun, device = device)
    using <- function(fun, arguments) {
      if (is.null(program$use)) calling(fun, arguments) else calling(program$use, c(fun, arguments))
    }
    ours <- if (device == "cpu") {
      contender(using(compiled, arguments))
    } else {
      contender(using(compiled, lapply(arguments, to_gpu)), from_gpu)
    }
    plain <- contender(using(program$fun, arguments), interpreted = TRUE)
    twin_arguments <- arguments
    if (!is.null(program$twin_arguments)) {
      twin_arguments <- do.call(program$twin_arguments, c(compiled, arguments))
    }
    times <- race(
      list(gpukernel = ours),
      c(list(R = plain), python_peers(module, program$twin, twin_arguments, peers)),
      quick, agreement(program)
    )
    if (!is.null(allowance)) {
      times$peers[[sprintf("R + %g us", allowance)]] <- times$peers[["R"]] + allowance * 1e-6
    }
    times
  }
}

# The twins are serial, and are built with R's default flags.
beside_rcpp <- function(program, name, quick) {
  if (is.null(loaded_twins$rcpp)) {
    twins <- new.env()
    Rcpp::sourceCpp(file.path(home, "twins", "rcpp", "loops.cpp"), env = twins)
    loaded_twins$rcpp <- twins
  }
  arguments <- program$make(if (quick) 1000 else program$size)
  race(
    list(gpukernel = calling(gpuFunction(program$fun, device = "cpu"), arguments)),
    list(
      R = contender(calling(program$fun, arguments), interpreted = TRUE),
      Rcpp = calling(loaded_twins$rcpp[[name]], arguments)
    ),
    quick, agreement(program)
  )
}

# A thousand calls, so that milliseconds read as microseconds a call.
beside_listing_function <- function(program, name, quick) {
  compiled <- gpuFunction(program$fun, device = "cpu")
  listed <- as.call(c(quote(list), lapply(names(formals(compiled)), as.name)))
  listing <- as.function(c(formals(compiled), listed), globalenv())
  arguments <- program$make(4)
  agreement(program)(do.call(compiled, arguments), do.call(program$fun, arguments))
  thousand_calls <- function(f) {
    eval(bquote(function() for (k in 1:1000) .(as.call(c(f, arguments)))))
  }
  race(
    list(gpukernel = thousand_calls(compiled)),
    list(listing = thousand_calls(listing), R = thousand_calls(program$fun)),
    quick
  )
}

# A hundred calls, so that the harness's own call weighs little.
beside_plain_r <- function(program, name, quick) {
  arguments <- program$make()
  compiled <- gpuFunction(program$fun, device = "cpu")
  plain <- compiler::cmpfun(program$fun)
  got <- suppressMessages(do.call(compiled, arguments))
  stopifnot(isTRUE(all.equal(got, do.call(plain, arguments))))
  repeated <- function(f) {
    call <- as.call(c(f, lapply(names(arguments), as.name)))
    compiler::cmpfun(eval(bquote(function() for (k in 1:100) .(call)), arguments))
  }
  race(list(gpukernel = repeated(compiled)), list(R = repeated(plain)), quick)
}

# The time of a loop of `n` iterations around the region, which includes R's own work in that loop.
entries_beside_limit <- function(program, name, quick) {
  compiled <- gpuFunction(program$fun, device = "cpu")
  lines <- explain(compiled, 2, program$x)$lines
  stopifnot(sum(lines$is_loop & lines$mark == "R") == 1L)
  agreement(program)(suppressMessages(compiled(1000, program$x)), program$fun(1000, program$x))
  times <- race(list(gpukernel = function() compiled(1000, program$x)), list(), quick)
  list(ours = times$ours, peers = c(limit = 3e-3))
}

# By how many megabytes `run()` raises the peak of resident memory.
peak_megabytes <- function(run) {
  gpuMemory(release = TRUE)
  cat("5", file = "/proc/self/clear_refs") # Lowers the peak to what is resident now.
  before <- resident_peak()
  run()
  max(resident_peak() - before, 4 / 1024) # It cannot see less than a page.
}

# It fails if we take more than the program's `megabytes`.
beside_plain_memory <- function(program, name, quick) {
  arguments <- program$make(program$size)
  runs <- lapply(c(gpuFunction(program$fun, device = "cpu"), program$fun), calling, arguments)
  agreement(program)(runs[[1]](), runs[[2]]())
  ours <- peak_megabytes(runs[[1]])
  if (ours > program$megabytes) stop("it took ", signif(ours, 3), " MB")
  list(ours = c(gpukernel = ours), peers = c(R = peak_megabytes(runs[[2]])))
}
