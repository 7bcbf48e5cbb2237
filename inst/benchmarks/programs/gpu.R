# The kernels that have twins for a GPU. `module` has the twin in JAX, and `round` is an opcode
# with the number of times that a round of the main loop holds it.

gpu_programs <- function() {
  from <- function(module, programs) lapply(programs, c, module = module)
  sizes <- c(drawdown = 1e5, bray_curtis = 8000, reproduction_number = 5e4, autocovariance = 2e6)
  fields <- Map(field_programs[names(sizes)], sizes, f = function(program, size) {
    replace(program, "sizes", list(c(program$sizes, gpu = size)))
  })
  c(from("compute", compute_programs), from("memory", memory_programs), from("fields", fields))
}

loop_programs <- function() {
  # Only loads of the data count, and not those with which a warning is reported.
  loads <- function(count) c(`LDG.*CONSTANT` = count)
  rounds <- list(
    mandelbrot = c(DMUL = 3), n_body = loads(4), kernel_density = loads(1),
    recurrence = c(MUFU = 2), matrix_rows = loads(2), sparse_product = loads(3),
    drawdown = loads(1), bray_curtis = loads(2), reproduction_number = loads(2),
    autocovariance = c(DMUL = 1)
  )
  programs <- gpu_programs()[names(rounds)]
  Map(function(program, round) c(program, list(round = round)), programs, rounds)
}
