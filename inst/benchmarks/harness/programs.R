# What a program is. Each is a list of:
#   kernel  the R function, whose last parameter is the array that it writes
#   sizes   the problem's size for a quick check, on the CPU and on a GPU
#   make    a function of the size. It gives `inputs`, the kernel's other arguments in order;
#           `output`, a function that allocates the last; and `shape`, the grid as .gpu() takes it
#   agree   how to compare two results, if not by same_values()
# Its twin in twins/ has the program's name, and takes the same arguments.

make_problem <- function(program, size) program$make(program$sizes[[size]])

# The usual problem: a thread for each element of a double vector.
elementwise <- function(n, ...) {
  list(inputs = list(...), output = function() numeric(n), shape = list(threads = n))
}

launch <- function(kernel, problem, arguments, device) {
  do.call(.gpu, c(list(kernel, .args = arguments, device = device), problem$shape))
}

# Moves the problem to the device. `run` launches the kernel there, and `result` fetches its output.
resident_contender <- function(kernel, problem, device) {
  arguments <- lapply(c(problem$inputs, list(problem$output())), function(x) {
    if (length(x) > 1) gpuArray(x, device = device) else x
  })
  list(
    run = function() launch(kernel, problem, arguments, device),
    result = function() arguments[[length(arguments)]][]
  )
}

# Checks the first result of each contender, which also pays for compiling, and then times them.
race_resident <- function(program, ours, peers, quick) {
  first_result <- function(contender) {
    contender$run()
    contender$result()
  }
  want <- first_result(peers[[1]])
  for (other in c(ours, peers[-1])) check_agreement(program, first_result(other), want)
  race(lapply(ours, `[[`, "run"), lapply(peers, `[[`, "run"), quick)
}
