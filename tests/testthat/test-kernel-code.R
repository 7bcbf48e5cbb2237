# A little of everything that a back end must translate.
varied_module <- function() {
  module <- ModuleForNVVM("varied")
  table <- c(2, 3, 5)
  compileFunction(function(x) exp(x) / 2, FloatType, list(FloatType), module, "half_exp")
  f <- function(x, counts, flags, bytes, n) {
    i <- globalIndex()
    if (i > length(x)) return()
    for (k in seq_len(n)) {
      if (flags[k]) next
      x[i] <- sin(x[i]) %% table[k] + half_exp(k) + c(1, 4, 9, 16, 25, 36)[k]
      counts[i] <- counts[i] * k %/% n + as.integer(bytes[i])
    }
    stopifnot(x[i] > 0)
  }
  types <- list(DoublePtrType, Int32PtrType, LogicalPtrType, Int8PtrType, Int32Type)
  compileGPUKernel(f, types, module, "varied")
  module
}

skip_without_toolkit <- function() {
  ptxas <- file.path(Sys.getenv("CUDA_HOME", "/usr/local/cuda"), "bin", "ptxas")
  skip_if_not(file.exists(ptxas), "There is no CUDA toolkit.")
  ptxas
}

expect_assembles <- function(ptx, arch) {
  file <- withr::local_tempfile(lines = ptx, fileext = ".ptx")
  arguments <- c("-O0", paste0("-arch=", arch), "-o", nullfile(), file)
  log <- suppressWarnings(system2(skip_without_toolkit(), arguments, stdout = TRUE, stderr = TRUE))
  expect(is.null(attr(log, "status")), paste(c(arch, log), collapse = "\n"))
}

test_that("ptxas accepts the PTX for each architecture from each back end", {
  skip_without_toolkit()
  module <- varied_module()
  for (arch in paste0("sm_", c(75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121))) {
    for (backend in c("llvm", "nvvm")) {
      ptx <- generatePTX(module, arch, backend)
      expect_match(ptx, paste0(".target ", arch), fixed = TRUE)
      expect_match(ptx, if (backend == "llvm") "LLVM NVPTX" else "NVIDIA NVVM")
      expect_assembles(ptx, arch)
    }
  }
})

test_that("IR text, fixed or not, goes through each back end", {
  skip_without_toolkit()
  ir <- as.vector(as(varied_module(), "character"))
  for (text in list(ir, fixPTXCodeForNVVM(ir), strsplit(ir, "\n")[[1]])) {
    for (backend in c("llvm", "nvvm")) {
      expect_assembles(generatePTX(text, backend = backend), "sm_75")
    }
  }
})

test_that("fixPTXCodeForNVVM() changes nothing the second time, and passes PTX through", {
  module <- varied_module()
  fixed <- as.vector(fixPTXCodeForNVVM(module))
  expect_no_match(fixed, "\\bptr\\b")
  expect_identical(fixPTXCodeForNVVM(fixed), fixed)
  ptx <- generatePTX(compileGPUKernel(function(x) x[1] <- 1, list(DoublePtrType)))
  expect_identical(fixPTXCodeForNVVM(ptx), ptx)
})

test_that("text that is not a module, and an unknown architecture, are errors", {
  expect_bad_argument(generatePTX("define void @f("), ".")
  expect_bad_argument(fixPTXCodeForNVVM("no IR at all"), ".")
  expect_bad_argument(generatePTX(varied_module(), "sm_35"), "sm_75")
})

test_that("an empty module and an empty kernel give PTX", {
  expect_assembles(generatePTX(ModuleForNVVM()), "sm_75")
  expect_assembles(generatePTX(compileGPUKernel(function() NULL), backend = "nvvm"), "sm_75")
})

test_that("the same source gives the same code", {
  code <- function() as.vector(as.character(varied_module()))
  expect_identical(code(), code())
})

test_that("showCode() prints each stage, once the types are known", {
  kernel <- compileGPUKernel(function(x) x[globalIndex()] <- 1, name = "ones")
  expect_bad_argument(showCode(kernel), "types")
  .gpu(kernel, numeric(32), blockDim = 32)
  marks <- c(ir = "kernel", llvm = "nvptx64", ptx = "entry", `cpu-llvm` = "define", asm = "text")
  for (stage in names(marks)) {
    expect_output(expect_invisible(showCode(kernel, stage)), marks[[stage]])
  }
})

test_that("the dialect keeps to what CUDA 12.0 reads", {
  fixed <- fixPTXCodeForNVVM("
    define double @f(double %x) {
      %down = call double @llvm.floor.f64(double %x)
      %up = call double @llvm.ceil.f64(double %x)
      %both = call double @llvm.copysign.f64(double %down, double %up)
      ret double %both
    }
  ")
  expect_match(fixed, 'target datalayout = "e-p:64:64:64-i1:8:8', fixed = TRUE)
  expect_false(grepl("@llvm.", fixed, fixed = TRUE))
})
