# Whole R functions beside plain R and their twins in Python. A program is a list of:
#   fun    the R function
#   sizes  the problem's size, by name: `quick` and `cpu`
#   make   a function of the size, which gives the list of arguments
#   agree  how to compare two results, if not by same_values()

# `compile(fun)` gives our version of the function. The twins are in twins/*/`module`.py.
beside_python <- function(module, compile, peers = c("Numba", "Numba fastmath", "JAX")) {
  function(program, name, quick) {
    arguments <- program$make(program$sizes[[if (quick) "quick" else "cpu"]])
    compiled <- compile(program$fun)
    plain <- contender(function() do.call(program$fun, arguments), interpreted = TRUE)
    race(
      list(gpukernel = function() do.call(compiled, arguments)),
      c(list(R = plain), python_peers(module, name, arguments, peers)),
      quick, agreement(program)
    )
  }
}
