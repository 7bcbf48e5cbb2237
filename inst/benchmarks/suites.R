# The list of suites. A program is a kernel with its data (see programs/). A suite's `measure`
# turns one into the seconds taken by each of our variants and by each peer.

suites <- list(
  compute = list(
    title = "Compute-bound kernels on the CPU, from R vectors to R result",
    programs = compute_programs,
    measure = beside_cpp("kernels.cpp")
  ),
  memory = list(
    title = "Memory-bound kernels on the CPU, in place on gpuArrays",
    programs = memory_programs,
    measure = beside_cpp("kernels.cpp", in_place = TRUE)
  ),
  statistics = list(
    title = "Distributions and random numbers on the CPU, from R vectors to R result",
    programs = statistics_programs,
    measure = beside_cpp("statistics.cpp")
  ),
  cooperation = list(
    title = "Kernels written for a GPU's blocks, on the CPU beside a plain loop",
    programs = cooperation_programs,
    measure = beside_cpp("cooperation.cpp")
  ),
  startup = list(
    title = "From a 20-line function to its first output, in a fresh process",
    programs = startup_programs,
    measure = in_fresh_processes
  ),
  launch = list(
    title = "A thousand launches on the CPU, beside calls that only list their arguments",
    programs = launch_programs,
    measure = beside_listing
  ),
  driver = list(
    title = "A thousand launches through a driver that does nothing, beside launches on the CPU",
    programs = launch_programs["on_arrays"],
    measure = beside_cpu_launch
  ),
  gpu = list(
    title = "Kernels on the GPU, on gpuArrays, from launch to synchronisation",
    programs = c(compute_programs, memory_programs),
    measure = beside_cuda("kernels.cu"),
    obstacle = gpu_obstacle
  )
)
