# Whole functions on a GPU beside the same steps in CUB and CUDA C++. A program is a list of:
#   fun    the R function
#   make   a function of the problem's size, which gives the list of arguments. Those without names
#          are data, which move to the GPU before the timing. Named ones stay in R.
#   size   the problem's size
#   agree  how to compare two results, if not by same_values()
# Its twin in twins/cub has the program's name, or its `twin`.

quick_size <- 2000

# A factor of `n` elements in which each level occurs.
random_factor <- function(n, levels) {
  levels <- min(levels, n / 4)
  codes <- sample(rep_len(seq_len(levels), n))
  structure(codes, levels = as.character(seq_len(levels)), class = "factor")
}

# Moves the data to the GPU, and gives a function that calls `fun` and waits until it has finished.
call_on_gpu <- function(fun, arguments) {
  is_data <- if (is.null(names(arguments))) TRUE else !nzchar(names(arguments))
  arguments[is_data] <- lapply(arguments[is_data], gpuArray, device = "cuda")
  run <- calling(fun, arguments)
  gpuSynchronize()
  function() {
    value <- run()
    gpuSynchronize()
    value
  }
}

cub_obstacle <- function() {
  if (nzchar(Sys.getenv("GPUKERNEL_CUB_TWINS"))) device_obstacle() else gpu_obstacle()
}

# GPUKERNEL_CUB_TWINS may name a library that build.sh has made, which saves a minute.
cub_twins <- function() {
  if (is.null(loaded_twins$cub)) {
    path <- Sys.getenv("GPUKERNEL_CUB_TWINS")
    if (!nzchar(path)) {
      path <- tempfile("twins", fileext = ".so")
      script <- file.path(home, "twins", "cub", "build.sh")
      if (system2("sh", shQuote(c(script, path))) != 0) stop("could not build the twins")
    }
    loaded_twins$cub <- dyn.load(path)
  }
  loaded_twins$cub
}

# A function that calls an entry point of twins/cub/twins.cu, and gives its other arguments back.
cub_entry <- function(name) {
  symbol <- getNativeSymbolInfo(paste0("twin_", name), cub_twins())
  function(...) {
    returned <- .C(symbol, 0L, ...)
    if (returned[[1]] != 0L) stop("the twin failed")
    returned[-1]
  }
}

# The twin gets its own copy of the data, and allocates all that it needs before the timing.
cub_contender <- function(name, arguments) {
  cub_entry("reset")()
  for (x in arguments) {
    extents <- as.integer(c(NROW(x), NCOL(x), nlevels(x)))
    cub_entry(if (is.double(x)) "add_doubles" else "add_integers")(c(unclass(x)), extents)
  }
  cub_entry("prepare")(name)
  contender(cub_entry("run"), function(value) {
    cub_entry("result")(numeric(cub_entry("result_length")(0L)[[1]]))[[1]]
  })
}

# Plain R would take minutes at full size, so it checks both contenders on a small problem first.
beside_cub <- function(program, name, quick) {
  twin <- if (is.null(program$twin)) name else program$twin
  race_on <- function(arguments, quick) {
    compiled <- gpuFunction(program$fun, device = "cuda", strict = TRUE)
    plain <- if (quick) list(R = calling(program$fun, arguments))
    race(
      list(gpukernel = contender(call_on_gpu(compiled, arguments), from_gpu)),
      c(plain, list(CUB = cub_contender(twin, arguments))), quick, agreement(program)
    )
  }
  checked <- race_on(program$make(quick_size), TRUE)
  if (quick) checked else race_on(program$make(program$size), FALSE)
}
