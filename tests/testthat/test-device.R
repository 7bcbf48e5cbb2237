bump <- bump_kernel()

test_that("grid values are LLVM's, or a device's own", {
  expect_identical(gridValues("nvptx"), list(
    slotSize = 256L, warpSize = 32L, maxTeams = 65536L, defaultNumTeams = 3200L,
    simpleBufferSize = 896L, maxWorkGroupSize = 1024L, defaultWorkGroupSize = 128L,
    warpSlotSize = 8192L, maxWarpNumber = 32L
  ))
  expect_identical(gridValues("amdgpu64")$warpSize, 64L)
  expect_identical(gridValues("amdgpu32")$warpSize, 32L)
  expect_identical(gridValues(getOption("gpukernel.device"))$maxTeams, .Machine$integer.max)
  expect_error(gridValues("x86"), "`target`", class = "gpukernel_error")
})

test_that("a name of no target is a bad argument, and a device that is absent is a device error", {
  expect_bad_argument(gpuStream("tpu"), '"cpu", "cuda" or a name such as "cuda:1", not "tpu"')
  expect_bad_argument(gpuStream("cpu:1"), 'not "cpu:1"')
  expect_error(gpuStream("cuda:999"), "no device", class = "gpukernel_device_error")
})

test_that("kernels, functions and worklists refuse an array on another device in the same words", {
  skip_if(on_cpu())
  here <- gpuArray(1)
  away <- gpuArray(1, device = "cpu")
  words <- "The gpuArray `b` is on cpu, but the code runs on cuda:0"
  add <- function(a, b) a[1] <- a[1] + b[1]
  add_all <- function(a, b) for (i in forAll(seq_along(a))) a[i] <- a[i] + b[i]
  expect_bad_argument(.gpu(compileGPUKernel(add), here, away, threads = 1), words)
  expect_bad_argument(gpuFunction(function(a, b) a + b)(here, away), words)
  expect_bad_argument(local(invoke(add_all(a, b)), list2env(list(a = here, b = away))), words)
})

test_that("a kernel with more parameters than the device allows is refused", {
  skip_if(on_cpu())
  inputs <- paste0("v", 1:2100)
  reads <- paste0("out[1] <- ", inputs, "[1]", collapse = "; ")
  code <- sprintf("function(out, %s) {%s}", toString(inputs), reads)
  wide <- compileGPUKernel(eval(str2lang(code)))
  expect_error(
    .gpu(wide, .args = rep(list(c(1, 2)), 2101), threads = 1, check = FALSE),
    "bytes of parameters, but cuda:0 allows 32764",
    class = "gpukernel_device_error"
  )
})

test_that("a launch past a limit is refused with its name and value", {
  expect_error(.gpu(bump, 1, blockDim = c(64, 32)), "`maxWorkGroupSize` .* is 1024")
  expect_error(.gpu(bump, 1, gridDim = 2^31), "`maxTeams` .* is 2147483647")
})

test_that("kernelInfo() describes a kernel on the device", {
  tiled <- compileGPUKernel(types = list(DoublePtrType), function(x) {
    tile <- sharedArray(blockDim$x, DoubleType)
    tile[threadIdx$x + 1] <- x[globalIndex()]
    syncThreads()
    x[globalIndex()] <- tile[1]
  })
  info <- kernelInfo(tiled, blockDim = 128)
  expect_identical(info$blockDim, c(128L, 1L, 1L))
  expect_gte(info$lanes, 1)
  expect_identical(is.na(info$registers), on_cpu())
  expect_error(kernelInfo(bump_kernel()), "no code yet", class = "gpukernel_error")
  expect_error(kernelInfo(1), "`kernel`", class = "gpukernel_error")
  skip_without_gpu()
  expect_gte(info$sharedBytes, 8 * 128)
  expect_true(info$occupancy > 0 && info$occupancy <= 1)
})

test_that("the toolkit is found as conda and pip lay it out, and missed with advice", {
  withr::local_envvar(CUDA_HOME = withr::local_tempdir())
  parts <- gpuToolchain()
  expect_false(parts["NVRTC", "found"])
  expect_match(parts["NVRTC", "advice"], "conda's `cuda-nvrtc` or pip's `nvidia-cuda-nvrtc`")
  expect_output(print(parts), "CUDA_HOME")

  layouts <- list(
    conda = c(".", "nvvm/libdevice/libdevice.10.bc", "targets/x86_64-linux/include/cuda_fp16.h"),
    pip = c("cu13", "cu13/nvvm/libdevice/libdevice.10.bc", "cu13/include/cuda_fp16.h"),
    wheels = c(
      "cuda_nvcc", "cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "cuda_runtime/include/cuda_fp16.h"
    )
  )
  for (layout in layouts) {
    paths <- file.path(withr::local_tempdir(), layout)
    for (path in paths[-1]) {
      dir.create(dirname(path), recursive = TRUE)
      file.create(path)
    }
    Sys.setenv(CUDA_HOME = paths[1])
    expect_identical(gpuToolchain()[c("libdevice", "headers"), "found"], c(TRUE, TRUE))
  }
})

test_that("devices work side by side, and arrays move between them", {
  devices <- gpuDevices()$device
  x <- gpuArray(matrix(1:4, 2), FloatType, "cpu")
  for (device in c(devices, rev(devices))) {
    x <- gpuArray(x, device = device)
    .gpu(bump, x, threads = 4, stream = gpuStream(device))
    expect_output(print(x), device, fixed = TRUE)
  }
  expect_identical(x[], matrix(1:4 + 2 * length(devices), 2))
})

test_that("a profile lists compiles, copies and launches", {
  # No other test has this code, so it is not in the cache.
  kernel <- compileGPUKernel(name = "bump", function(x) {
    i <- globalIndex()
    if (i <= length(x)) x[i] <- x[i] + 1.0625
  })
  profile <- gpuProfile({
    x <- gpuArray(numeric(10))
    inner <- gpuProfile(.gpu(kernel, x, threads = 10))
    .gpu(kernel, x, threads = 10, stream = gpuStream())
    x[]
  })
  expect_identical(profile$kind, c("copy", "compile", "compile", "launch", "launch", "copy"))
  expect_identical(profile$name[2:5], rep("bump", 4))
  expect_identical(profile$bytes[c(1, 6)], c(80, 80))
  expect_true(all(profile$seconds >= 0) && !is.unsorted(profile$start))
  expect_identical(nrow(inner), 3L)
  expect_error(gpuProfile(stop("mine")), "mine")
  expect_identical(nrow(gpuProfile(NULL)), 0L)
  withr::local_pdf(NULL)
  expect_silent(plot(profile, main = "Steps"))
})

test_that("two threads are the default when R CMD check asks for that", {
  skip_if_repeated()
  threads <- function(asks) {
    in_new_process(getOption("gpukernel.threads"), .env = c(`_R_CHECK_LIMIT_CORES_` = asks))
  }
  expect_identical(threads("TRUE"), 2L)
  expect_null(threads("false"))
})
