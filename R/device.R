rows_to_frame <- function(rows) do.call(rbind, lapply(rows, as.data.frame))

#' List the devices
#'
#' Kernels can always run on the CPU. If a GPU is missing here, [gpuToolchain()] says why.
#'
#' @return A data frame with a row for the CPU and one for each NVIDIA GPU from sm_75 on: the name
#'   to give as `device`, the maker's name, the architecture, the number of cores or
#'   multiprocessors, and the memory in bytes.
#' @examples
#' gpuDevices()
#' @export
gpuDevices <- function() rows_to_frame(list_devices())

#' The sizes of warps, blocks and grids
#'
#' These come from the table that LLVM keeps for each kind of GPU (`llvm::omp::GV`), as do the sizes
#' that the compiler and the runtime use. For a device, its real limits replace the table's. The CPU
#' has NVIDIA's warps and blocks, so that a launch that runs on it also runs on a GPU.
#'
#' @param target `"nvptx"`, `"amdgpu32"`, `"amdgpu64"`, or a device as for [.gpu()].
#' @return A list of integers. A team, or work group, is a block.
#' * `warpSize`: the threads in a warp.
#' * `maxWorkGroupSize`, `defaultWorkGroupSize`: the threads in a block.
#' * `maxWarpNumber`: the most warps in a block.
#' * `maxTeams`, `defaultNumTeams`: the blocks along x; for a device, the default is as many of the
#'   default size as it can hold at once.
#' * `slotSize`, `warpSlotSize`, `simpleBufferSize`: bytes of shared memory that OpenMP reserves.
#' @examples
#' str(gridValues("nvptx"))
#' gridValues("cpu")$maxTeams
#' @export
gridValues <- function(target = "nvptx") grid_values(check_string(target, "target"))

#' Check the CUDA installation
#'
#' The toolkit is looked for in `CUDA_HOME` alone if that is set. Otherwise it is looked for beside
#' the `nvcc` on the `PATH`; in `/usr/local/cuda`, `/opt/cuda`, `/usr` and `/usr/local/cuda-*`; in
#' conda's `CONDA_PREFIX`; and among pip's packages in `VIRTUAL_ENV`, `CONDA_PREFIX`, `~/.local` and
#' `/usr/local`. One that is too new for the driver is taken last. The CPU needs none of this.
#'
#' | Part | Needed for |
#' |---|---|
#' | driver | running anything on a GPU |
#' | libdevice | elementary functions on a GPU |
#' | libNVVM | the back end `"nvvm"`, and `.link` |
#' | NVRTC | [compileCUDA()] |
#' | nvJitLink | `.link`, and [generateCUBIN()] of an R kernel |
#' | headers | CUDA C++ that includes the toolkit's headers |
#' | cuBLAS | the fastest matrix products on a GPU; without it, gpukernel's own kernels multiply |
#'
#' @return A data frame with a row for LLVM and for each part above: whether it was `found` and
#'   works, its `version` and `path`, and otherwise `advice` on what to install.
#' @examples
#' gpuToolchain()
#' @export
gpuToolchain <- function() {
  parts <- rows_to_frame(list_toolchain())
  parts[parts == ""] <- NA
  structure(parts[-1L], row.names = parts$part, class = c("gpuToolchain", "data.frame"))
}

#' @export
print.gpuToolchain <- function(x, ...) {
  print.data.frame(x[setdiff(names(x), "advice")], right = FALSE, na.print = "", ...)
  for (k in which(!is.na(x$advice))) {
    writeLines(c("", strwrap(paste0(row.names(x)[k], ": ", x$advice[k]), exdent = 2L)))
  }
  invisible(x)
}

#' Device memory in use
#'
#' Memory that a [gpuArray] or a launch has finished with is kept for the next, because a GPU is
#' slow to allocate. R's collector cannot see this memory, so gpukernel runs it when use has grown
#' by much, and before it gives up on an allocation. There is no need to call [gc()].
#'
#' @param release If `TRUE`, first collect, and give back all memory that is not in use.
#' @return A data frame with a row for each device. In bytes: what is `used`, what is `pooled` for
#'   later, the `peak` of the two together, and the device's `total`.
#' @examples
#' x <- gpuArray(numeric(1e6))
#' gpuMemory()
#' rm(x)
#' gpuMemory(release = TRUE)
#' @export
gpuMemory <- function(release = FALSE) rows_to_frame(list_memory(check_flag(release, "release")))
