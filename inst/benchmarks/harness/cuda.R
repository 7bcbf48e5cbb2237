# Kernels on a GPU beside CUDA C++. The twins are called by .C(), so R's headers are not needed.

real_gpus <- function() {
  if (!nzchar(Sys.which("nvidia-smi"))) return(character())
  listing <- suppressWarnings(system2("nvidia-smi", "-L", stdout = TRUE, stderr = FALSE))
  sub(" \\(UUID.*", "", grep("^GPU", listing, value = TRUE))
}

find_nvcc <- function() {
  named <- file.path(Sys.getenv("CUDA_HOME", NA), "bin/nvcc")
  candidates <- c(named, Sys.which("nvcc"), "/usr/local/cuda/bin/nvcc")
  candidates[file.exists(candidates)][1]
}

gpu_obstacle <- function() {
  if (!length(real_gpus())) {
    "there is no GPU here."
  } else if (nzchar(Sys.getenv("GPUKERNEL_CUDA_DRIVER"))) {
    "GPUKERNEL_CUDA_DRIVER replaces the real driver."
  } else if (is.na(find_nvcc())) {
    "nvcc was not found; set CUDA_HOME."
  }
}

load_cuda_twins <- function(file, flags) {
  nvcc <- normalizePath(find_nvcc())
  # NVIDIA's wheels keep the libraries in lib/, where nvcc does not look.
  libraries <- file.path(dirname(dirname(nvcc)), "lib")
  load_twins(
    file, paste(shQuote(nvcc), "-arch=native -Xcompiler -fPIC -L", shQuote(libraries)), flags
  )
}

# The routine as an R function. Its first parameter takes CUDA's status.
cuda_routine <- function(twins, name) {
  symbol <- getNativeSymbolInfo(name, twins)
  function(...) {
    results <- .C(symbol, status = 0L, ...)
    if (results$status != 0) stop("CUDA error ", results$status, " in ", name)
    results
  }
}

cuda_contender <- function(twins, name, problem) {
  cuda_routine(twins, "clear_arguments")()
  output <- problem$output()
  for (x in c(problem$inputs, list(output))) {
    cuda_routine(twins, "add_argument")(x, is.double(x), NROW(x), NCOL(x))
  }
  contender(
    cuda_routine(twins, paste0("twin_", name)),
    function(value) cuda_routine(twins, "fetch_output")(output = output)$output
  )
}

beside_cuda <- function(file) {
  function(program, name, quick) {
    problem <- make_problem(program, if (quick) "quick" else "gpu")
    ours <- lapply(c(checked = TRUE, unchecked = FALSE), function(check) {
      kernel <- compileGPUKernel(program$kernel, name = name, .checkBounds = check)
      resident_contender(kernel, problem, "cuda")
    })
    # Like for like is without fused multiply-adds, which R's arithmetic rules out.
    peers <- lapply(c(nvcc = "-fmad=false", `nvcc+fma` = ""), function(flags) {
      cuda_contender(load_cuda_twins(file, flags), name, problem)
    })
    race(ours, peers, quick, agreement(program))
  }
}
