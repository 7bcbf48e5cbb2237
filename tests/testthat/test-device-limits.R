skip_if_repeated()

# Writes each text to the file of its name, under a new folder that `ROOT` in the texts stands for.
local_tree <- function(files, frame = parent.frame()) {
  root <- withr::local_tempdir(.local_envir = frame)
  for (name in names(files)) {
    dir.create(dirname(file.path(root, name)), showWarnings = FALSE, recursive = TRUE)
    writeLines(gsub("ROOT", root, files[[name]], fixed = TRUE), file.path(root, name))
  }
  root
}

test_that("the CPU keeps to the tightest limits of its control groups", {
  skip_if_not(on_cpu())
  limits <- function(...) {
    in_new_process(.env = c(GPUKERNEL_TEST_PROC = local_tree(list(...))), {
      host <- gpuDevices()[1, ]
      refusal <- tryCatch(length(gpuArray(raw(6e7))), gpukernel_device_error = function(e) NA)
      c(host$processors, host$memory, is.na(refusal))
    })
  }
  unified <- "30 20 0:26 / ROOT/v2 rw shared:4 - cgroup2 cgroup2 rw"
  expect_identical(c(1, 5e7, TRUE), limits(
    cgroup = "0::/jobs/mine", mountinfo = unified,
    "v2/jobs/cpu.max" = "50000 100000", "v2/jobs/mine/cpu.max" = "max 100000",
    "v2/jobs/memory.max" = "90000000", "v2/jobs/mine/memory.max" = "50000000"
  ))
  # As Docker mounts version 1: the container sees only its own group.
  expect_identical(c(1, 5e7, TRUE), limits(
    cgroup = c("4:memory:/docker/a", "3:cpuset:/", "2:cpu,cpuacct:/docker/a"),
    mountinfo = c(
      "31 20 0:27 /docker/a ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct",
      "32 20 0:28 /docker/a ROOT/memory ro - cgroup cgroup rw,memory"
    ),
    "cpu/cpu.cfs_quota_us" = "100000", "cpu/cpu.cfs_period_us" = "100000",
    "memory/memory.limit_in_bytes" = "50000000"
  ))
  unlimited <- limits(
    cgroup = "0::/", mountinfo = c("nonsense", unified),
    "v2/cpu.max" = "max 100000", "v2/memory.max" = "max"
  )
  expect_identical(unlimited, limits())
  expect_gt(unlimited[2], 1e8)
})

test_that("a toolkit that is too new for the driver is taken last, and is reported", {
  skip_if_not(on_simulator() && !on_cpu(), "needs the simulator")
  toolkit <- function(folder, release) {
    libraries <- paste0("lib/lib", c("nvrtc", "nvJitLink", "cublas", "nvvm"), ".so.", release)
    files <- c("bin/nvcc", "nvvm/libdevice/libdevice.10.bc", "include/cuda_fp16.h", libraries)
    stats::setNames(as.list(character(length(files))), file.path(folder, files))
  }
  root <- local_tree(c(
    toolkit("new", 99), toolkit("old", 12), toolkit("lib/python3/site-packages/nvidia/cu13", 13)
  ))
  Sys.chmod(file.path(root, c("new", "old"), "bin", "nvcc"))
  parts <- function(...) in_new_process(gpuToolchain(), .env = c(VIRTUAL_ENV = root, ...))
  is_taken <- function(folder) {
    folder <- normalizePath(file.path(root, folder))
    found <- parts(CUDA_HOME = NA, PATH = paste0(folder, "/bin:", Sys.getenv("PATH")))
    startsWith(found["libdevice", "path"], folder)
  }
  expect_true(is_taken("old"))
  expect_false(is_taken("new"))
  named <- parts(CUDA_HOME = file.path(root, "new"))
  expect_match(named["NVRTC", "advice"], "of CUDA 99, and the driver runs nothing later than")
})
