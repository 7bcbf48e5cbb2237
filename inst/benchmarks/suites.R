# The list of suites. A program is a kernel with its data (see programs/). A suite's `measure`
# turns one into the seconds taken by each of our variants and by each peer. Its `targets`
# are the rows of the summary.

cost_of_checks <- target("gpukernel without checks of bounds", "unchecked", 1 / 1.1)

kernel_targets <- list(
  target("the faster of C++ and Numba", c("C++", "Numba"), 6),
  target("the faster of their fast-math builds", c("C++ fast-math", "Numba fastmath"), 3),
  target(
    "every peer, on every program", setdiff(all_cpu_peers, c("unchecked", "one thread")), 1,
    each = TRUE
  ),
  cost_of_checks,
  target("gpukernel on one thread", "one thread", 0.95 * parallel::detectCores())
)

static_targets <- list(
  target("nvcc, without checks", "nvcc", 1 / 1.15, ours = "unchecked"),
  target("nvcc, with checks", "nvcc", 1 / 1.15, ours = "checked")
)

function_targets <- list(
  target("plain R", "R", 25),
  target("the faster of JAX and Numba", c("JAX", "Numba"), 2)
)

suites <- list(
  compute = list(
    title = "Compute-bound kernels on the CPU, from R vectors to R result",
    programs = compute_programs,
    measure = beside_peers("compute"),
    targets = kernel_targets
  ),
  fields = list(
    title = "Kernels from seven fields on the CPU, from R vectors to R result",
    programs = field_programs,
    measure = beside_peers("fields"),
    targets = kernel_targets
  ),
  sizes = list(
    title = "The logistic function on the CPU, from a hundred to a hundred million elements",
    programs = size_programs,
    measure = beside_peers("memory", c("C++", "C++ fast-math", "Numba", "JAX"))
  ),
  memory = list(
    title = "Memory-bound kernels on the CPU, in place on gpuArrays",
    programs = memory_programs,
    measure = beside_peers("memory", c("C++", "Numba", "JAX", "unchecked", "copy"), TRUE),
    targets = list(target("a copy of as many bytes", "copy", 0.9), cost_of_checks)
  ),
  statistics = list(
    title = "Distributions and random numbers on the CPU, from R vectors to R result",
    programs = statistics_programs,
    measure = beside_peers("statistics", "C++"),
    targets = list(target("C++", "C++", 5))
  ),
  cooperation = list(
    title = "Kernels written for a GPU's blocks, on the CPU beside a plain loop",
    programs = cooperation_programs,
    measure = beside_peers("cooperation", "C++")
  ),
  graphs = list(
    title = "Graph algorithms on the CPU, from a converted graph to R result",
    programs = graph_programs,
    measure = beside_igraph,
    obstacle = graph_obstacle,
    targets = list(target("igraph", "igraph", 10), target("the GAP suite", "GAP", 1))
  ),
  graph_conversion = list(
    title = "From an edge list with weights to a graph",
    programs = graph_conversion_programs,
    measure = beside_igraph_conversion,
    obstacle = graph_obstacle,
    targets = list(target("igraph", "igraph", 1))
  ),
  graph_memory = list(
    title = "The memory of a graph, and the peak that a call adds to it",
    programs = graph_programs,
    measure = graph_memory,
    unit = "times the compressed rows"
  ),
  graph_switches = list(
    title = "Graph algorithms on the CPU, beside themselves with an optimisation switched off",
    programs = graph_switch_programs,
    measure = beside_switches
  ),
  graph_launches = list(
    title = "Launches on the simulator, beside those without outlining",
    programs = graph_switch_programs,
    measure = count_on_simulator("launches"),
    obstacle = simulator_obstacle,
    unit = "launches"
  ),
  graph_atomics = list(
    title = "Atomic operations on the simulator, beside those with other switches",
    programs = graph_switch_programs,
    measure = count_on_simulator("atomics"),
    obstacle = simulator_obstacle,
    unit = "atomics"
  ),
  functions = list(
    title = "Whole functions on the CPU, from R vectors to R result",
    programs = at_sizes(function_programs, c(5, 7)),
    measure = beside_python("functions"),
    targets = function_targets
  ),
  functions_fields = list(
    title = "Whole functions from five more fields",
    programs = at_sizes(field_function_programs, c(5, 7)),
    measure = beside_python("functions"),
    targets = function_targets
  ),
  loops = list(
    title = "Whole functions whose time goes in loops, beside serial Rcpp",
    programs = serial_programs,
    measure = beside_rcpp,
    targets = list(
      target("Rcpp", "Rcpp", 2), target("Rcpp, on every program", "Rcpp", 0.8, each = TRUE)
    )
  ),
  functions_small = list(
    title = "The same functions on a thousand elements",
    programs = at_sizes(c(function_programs, field_function_programs), 3),
    measure = beside_python("functions", allowance = 10),
    targets = list(target("plain R and 10 microseconds", "R + 10 us", 1))
  ),
  functions_calls = list(
    title = "A thousand calls of a whole function, beside calls that only list their arguments",
    programs = call_programs,
    measure = beside_listing_function
  ),
  functions_in_r = list(
    title = "Functions in which nothing gains by compiling, beside plain R",
    programs = uncompiled_programs,
    measure = beside_plain_r,
    targets = list(target("plain R, on every program", "R", 0.9, each = TRUE))
  ),
  region_entry = list(
    title = "A thousand entries to a region from a loop that R runs, beside 3 microseconds each",
    programs = entry_programs,
    measure = entries_beside_limit,
    targets = list(target("the limit", "limit", 1, each = TRUE))
  ),
  functions_memory = list(
    title = "What a whole function adds to the peak of memory",
    programs = peak_programs,
    measure = beside_plain_memory,
    unit = "MB"
  ),
  startup = list(
    title = "Loading the package, and from a 20-line function to its first output",
    programs = startup_programs,
    measure = in_fresh_processes,
    targets = list(target("Numba", "Numba", 8), target("each limit", "limit", 1, each = TRUE))
  ),
  compile_time = list(
    title = "The time to compile 5,000 lines, beside five times that for 1,000",
    programs = long_programs,
    measure = beside_shorter("seconds"),
    targets = list(target("linear growth", "in proportion", 1))
  ),
  compile_memory = list(
    title = "The memory to compile 5,000 lines, beside five times that for 1,000",
    programs = long_programs,
    measure = beside_shorter("megabytes"),
    unit = "MB",
    targets = list(target("linear growth", "in proportion", 1))
  ),
  compile_nesting = list(
    title = "The first call of a function with nested calls of sapply()",
    programs = nested_programs,
    measure = first_call_beside_limit,
    targets = list(target("2 seconds at each depth", "limit", 1, each = TRUE))
  ),
  compile_repetition = list(
    title = "The first call of a function that calls a helper 16 times, beside twice that for once",
    programs = repeated_programs,
    measure = beside_one_call,
    targets = list(target("twice the time for one call", "twice one call", 1, each = TRUE))
  ),
  first_calls = list(
    title = "The first call of a whole function, which compiles it",
    programs = first_call_programs,
    measure = first_call_beside_limit
  ),
  warm_first_calls = list(
    title = "What a first call adds in a new process with its code on disk, beside an empty cache",
    programs = c(first_call_programs, short_programs),
    measure = warm_beside_cold,
    targets = list(target("an empty cache", "cold", 5, each = TRUE))
  ),
  launch = list(
    title = "A thousand launches on the CPU, beside calls that only list their arguments",
    programs = launch_programs,
    measure = beside_listing,
    targets = list(target("a function that lists its arguments", "listing", 0.5))
  ),
  driver = list(
    title = "A thousand launches through a driver that does nothing, beside launches on the CPU",
    programs = launch_programs["on_arrays"],
    measure = beside_cpu_launch
  ),
  gpu_functions = list(
    title = "Whole functions on the GPU, on gpuArrays",
    programs = at_sizes(function_programs, 7),
    measure = beside_python("functions", c("CuPy", "JAX GPU"), "cuda"),
    targets = list(target("the faster of CuPy and JAX", c("CuPy", "JAX GPU"), 1)),
    obstacle = gpu_obstacle
  ),
  gpu_cub = list(
    title = "Whole functions on the GPU, on gpuArrays, beside the same steps in CUB and CUDA C++",
    programs = c(gpu_analysis_programs, gpu_shape_programs),
    measure = beside_cub,
    obstacle = cub_obstacle,
    targets = list(
      target("separate calls of CUB", "CUB", 1.5),
      target("separate calls of CUB, on every program", "CUB", 0.7, each = TRUE)
    )
  ),
  gpu_model = list(
    title = "The same functions on the simulator's model of an H100, not measured on a GPU",
    programs = c(gpu_analysis_programs, gpu_shape_programs),
    measure = beside_bound,
    obstacle = simulator_obstacle,
    unit = "modelled",
    targets = list(target(
      "twice the bound and the launches' latency, modelled", "limit", 1, ours = "us", each = TRUE
    ))
  ),
  gpu = list(
    title = "Kernels on the GPU, on gpuArrays, from launch to synchronisation",
    programs = gpu_programs(),
    measure = beside_cuda,
    obstacle = gpu_obstacle,
    targets = list(
      target("CUDA C++, without checks", "nvcc", 1 / 1.05, ours = "unchecked"),
      target("CUDA C++, with checks", "nvcc", 1 / 1.15, ours = "checked"),
      target("a copy of as many bytes", "copy", 0.85, ours = "checked")
    )
  ),
  instructions = list(
    title = "SASS instructions for a round of the main loop, compiled for sm_90 but not run",
    programs = loop_programs(),
    measure = beside_nvcc_code(function(code, x) instructions_per_round(code$lines, x$round)),
    unit = "instructions",
    obstacle = sass_obstacle,
    targets = static_targets
  ),
  registers = list(
    title = "Registers for a thread, compiled for sm_90 but not run",
    programs = loop_programs(),
    measure = beside_nvcc_code(function(code, x) code$registers),
    unit = "registers",
    obstacle = sass_obstacle,
    targets = static_targets
  )
)
