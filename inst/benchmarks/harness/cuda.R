# Kernels on a GPU beside CUDA C++, CuPy, JAX and numba-cuda. nvcc compiles the twins to PTX, which
# .gpu() launches as it does ours, so the simulator can run them too.

real_gpus <- function() {
  if (!nzchar(Sys.which("nvidia-smi"))) return(character())
  listing <- suppressWarnings(system2("nvidia-smi", "-L", stdout = TRUE, stderr = FALSE))
  sub(" \\(UUID.*", "", grep("^GPU", listing, value = TRUE))
}

is_simulated <- function() nzchar(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))

cuda_tool <- function(name) {
  folders <- c(Sys.getenv("CUDA_HOME", NA), dirname(dirname(Sys.which("nvcc"))), "/usr/local/cuda")
  candidates <- file.path(folders, "bin", name)
  candidates[file.exists(candidates)][1]
}

nvcc_obstacle <- function() if (is.na(cuda_tool("nvcc"))) "nvcc was not found; set CUDA_HOME."

device_obstacle <- function() {
  if (is_simulated() && !quick) return("a simulator's times mean nothing; use --quick.")
  if (!is_simulated() && !length(real_gpus())) "there is no GPU here."
}

gpu_obstacle <- function() c(device_obstacle(), nvcc_obstacle())[1]

# Like for like is without fused multiply-adds, which R's arithmetic rules out.
nvcc_flags <- c(nvcc = "-fmad=false", `nvcc with FMA` = "-fmad=true")

# The path of the twins' PTX.
cuda_twins <- function(flags) {
  path <- file.path(tempdir(), paste0("twins", flags, ".ptx"))
  source <- shQuote(file.path(home, "twins", "kernels.cu"))
  command <- c("-std=c++17 -O3 -arch=sm_75 -ptx", flags, source, "-o", shQuote(path))
  if (!file.exists(path) && system2(cuda_tool("nvcc"), command) != 0) stop("nvcc failed")
  path
}

# A twin takes the kernel's arguments, and then the extents of each array as integers.
cuda_contender <- function(flags, name, problem) {
  arguments <- arguments_of(problem)
  is_array <- lengths(arguments) > 1
  types <- ifelse(vapply(arguments, is.double, NA), "double", "int")
  types[is_array] <- paste0("const ", types[is_array], "*")
  types[length(types)] <- "double*"
  extents <- unlist(lapply(arguments[is_array], function(x) dim(as.array(x))))
  module <- loadGPUModule(paste(readLines(cuda_twins(flags)), collapse = "\n"))
  kernel <- cudaKernel(module, name, c(types, rep("int", length(extents))))
  problem$shape$blockDim <- if (length(problem$shape$threads) == 1) 256 else c(32, 8)
  resident_contender(kernel, problem, "cuda", as.list(extents))
}

checked_and_unchecked <- function(program, name) {
  lapply(c(checked = TRUE, unchecked = FALSE), function(check) {
    compileGPUKernel(program$kernel, name = name, .checkBounds = check)
  })
}

beside_cuda <- function(program, name, quick) {
  problem <- make_problem(program, if (quick) "quick" else "gpu")
  ours <- lapply(checked_and_unchecked(program, name), resident_contender, problem, "cuda")
  peers <- lapply(nvcc_flags, cuda_contender, name, problem)
  if (!is.null(problem$traffic)) {
    n <- ceiling(problem$traffic / 16)
    copy <- cuda_contender(nvcc_flags[[1]], "copy", elementwise(n, numeric(n)))
    peers$copy <- replace(copy, "result", NULL)
  }
  if (!is_simulated()) {
    arguments <- arguments_of(problem)
    peers <- c(
      peers, python_peers("kernels", name, arguments, c("CuPy", "numba-cuda")),
      python_peers(program$module, name, arguments, "JAX GPU")
    )
  }
  race(ours, peers, quick, agreement(program))
}
