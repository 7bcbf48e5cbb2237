# What a program is. Each is a list of:
#   kernel  the R function, whose last parameter is the array that it writes
#   plain   the same in plain R, vectorised where it can be: a function of the inputs, or of
#           the problem's `plain_inputs`
#   sizes   the problem's size for a quick check, on the CPU and on a GPU
#   make    a function of the size. It gives `inputs`, the kernel's other arguments in order;
#           `output`, a function that allocates the last; and `shape`, the grid as .gpu() takes it
#   agree   how to compare two results, if not by same_values()
# Its twins in twins/ have the program's name, or its `twin`, and take the same arguments.

make_problem <- function(program, size) program$make(program$sizes[[size]])

# The kernel's arguments, with a new output.
arguments_of <- function(problem) c(problem$inputs, list(problem$output()))

# The usual problem: a thread for each element of a double vector.
elementwise <- function(n, ...) {
  list(inputs = list(...), output = function() numeric(n), shape = list(threads = n))
}

# A thread for each cell of a double matrix.
cellwise <- function(rows, columns, ...) {
  list(
    inputs = list(...),
    output = function() matrix(0, rows, columns),
    shape = list(threads = c(rows, columns))
  )
}

launching <- function(kernel, problem, arguments, device) {
  calling(.gpu, c(list(kernel), arguments, device = device, problem$shape))
}

# Launches the kernel on R vectors, with a new output each time.
vector_contender <- function(kernel, problem, device) {
  output <- as.call(list(problem$output))
  contender(launching(kernel, problem, c(problem$inputs, output), device))
}

# Moves the problem to the device, and launches the kernel there, with any `further` arguments.
resident_contender <- function(kernel, problem, device, further = list()) {
  arguments <- lapply(arguments_of(problem), function(x) {
    if (length(x) == 1) return(x)
    if (is_single(x)) gpuArray(x, FloatType, device) else gpuArray(x, device = device)
  })
  output <- arguments[[length(arguments)]]
  contender(launching(kernel, problem, c(arguments, further), device), function(value) output[])
}
