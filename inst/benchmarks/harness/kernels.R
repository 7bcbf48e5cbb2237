# Kernels on the CPU beside plain R, C++ with OpenMP, Numba and JAX.

cpp_compiler <- system2(file.path(R.home("bin"), "R"), "CMD config CXX17", stdout = TRUE)
cpp_flags <- c(`C++` = "", `C++ fast-math` = "-ffast-math")

load_cpp <- function(module, flags = "") {
  command <- paste(cpp_compiler, "-march=native -fopenmp -fPIC -I", shQuote(R.home("include")))
  load_twins(paste0(module, ".cpp"), command, flags)
}

# R has no vectors of floats, so their bits travel as integers.
pack_floats <- function(x) {
  if (is_single(x)) readBin(writeBin(as.vector(x), raw(), size = 4), "integer", length(x)) else x
}

unpack_floats <- function(x) readBin(writeBin(x, raw()), "double", length(x), size = 4)

# .Call copies nothing: the twin writes into the output that it is given, and returns it.
cpp_contender <- function(twins, name, problem, in_place) {
  twin <- getNativeSymbolInfo(paste0("twin_", name), twins)
  output <- problem$output()
  fetch <- if (is_single(output)) unpack_floats else identity
  output <- if (in_place) pack_floats(output) else as.call(list(problem$output))
  contender(calling(.Call, c(list(twin), lapply(problem$inputs, pack_floats), list(output))), fetch)
}

with_one_thread <- function(original) {
  replace(original, "time", list(function(calls) {
    with_settings(list(gpukernel.threads = 1), original$time(calls))
  }))
}

# The twins are in twins/`module`.cpp and twins/*/`module`.py. Unless the work is `in_place`, each
# contender allocates its result. Two `peers` are gpukernel itself, held back or let loose.
beside_peers <- function(module, peers = all_cpu_peers, in_place = FALSE) {
  function(program, name, quick) {
    problem <- make_problem(program, if (quick) "quick" else "cpu")
    twin <- if (is.null(program$twin)) name else program$twin
    resident <- in_place || isTRUE(program$in_place)
    ours <- function(...) {
      kernel <- compileGPUKernel(program$kernel, name = twin, ...)
      (if (resident) resident_contender else vector_contender)(kernel, problem, "cpu")
    }
    rivals <- c(
      lapply(cpp_flags[names(cpp_flags) %in% peers], function(flags) {
        cpp_contender(load_cpp(module, flags), twin, problem, resident)
      }),
      if ("R" %in% peers) {
        inputs <- if (is.null(problem$plain_inputs)) problem$inputs else problem$plain_inputs
        list(R = contender(calling(program$plain, inputs), interpreted = TRUE))
      },
      python_peers(
        module, twin, arguments_of(problem),
        intersect(peers, names(python_libraries)), fresh_output = !resident
      ),
      if ("unchecked" %in% peers) list(unchecked = ours(.checkBounds = FALSE)),
      if ("one thread" %in% peers) list(`one thread` = with_one_thread(ours())),
      if ("copy" %in% peers) list(copy = copy_contender(problem$traffic))
    )
    race(list(gpukernel = ours()), rivals, quick, agreement(program))
  }
}

all_cpu_peers <- c(
  "R", "C++", "C++ fast-math", "Numba", "Numba fastmath", "JAX", "unchecked", "one thread"
)

# Reads and writes `bytes` in all, on every core. It has no result to compare.
copy_contender <- function(bytes) {
  twin <- getNativeSymbolInfo("twin_copy", load_cpp("memory"))
  n <- ceiling(bytes / 16)
  replace(contender(calling(.Call, list(twin, rep(1, n), numeric(n)))), "result", NULL)
}
