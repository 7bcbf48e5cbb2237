# Kernels on the CPU beside C++ with OpenMP.

cpp_command <- function() {
  compiler <- system2(file.path(R.home("bin"), "R"), "CMD config CXX17", stdout = TRUE)
  paste(compiler, "-march=native -fopenmp -fPIC -I", shQuote(R.home("include")))
}

beside_cpp <- function(file, in_place = FALSE) {
  function(program, name, quick) {
    problem <- make_problem(program, if (quick) "quick" else "cpu")
    kernel <- compileGPUKernel(program$kernel, name = name)
    twin <- getNativeSymbolInfo(paste0("twin_", name), load_twins(file, cpp_command()))
    # .Call copies nothing: the twin writes into the output that it is given, and returns it.
    call_twin <- function(output) do.call(.Call, c(list(twin), problem$inputs, list(output)))

    if (in_place) {
      output <- problem$output()
      ours <- resident_contender(kernel, problem, "cpu")
      peer <- list(run = function() call_twin(output), result = function() output)
      return(race_resident(program, list(gpukernel = ours), list(`C++` = peer), quick))
    }
    ours <- function() launch(kernel, problem, c(problem$inputs, list(problem$output())), "cpu")
    peer <- function() call_twin(problem$output())
    check_agreement(program, ours(), peer())
    race(list(gpukernel = ours), list(`C++` = peer), quick)
  }
}
