skip_without_nvrtc()

library_code <- compileCUDA('
  extern "C" __device__ double affine(double a, double x, double b) { return a * x + b; }
  extern "C" __device__ void mark(int* x, long long i) { x[i - 1] = __popcll(i); }
  __device__ double mangled(double x) { return x; }')
routines <- getGPUBuiltInRoutines(
  affine = rep(list(DoubleType), 4), mark = list(VoidType, Int32PtrType, Int64Type),
  mangled = list(DoubleType, DoubleType)
)
linked <- function(fun, ...) {
  compileGPUKernel(fun, ..., .builtInRoutines = routines, .link = library_code)
}

test_that("an R kernel calls CUDA C++, with R's bits and its own checks", {
  skip_without_gpu()
  kernel <- linked(function(x, ones) {
    i <- globalIndex()
    x[i] <- affine(0.1, x[i], -0.3) + 0 * exp(-x[i])
    mark(ones, i)
  })
  x <- c(3, 1 / 3, 7, 1e-3)
  want <- list(x = 0.1 * x - 0.3, ones = c(1L, 1L, 2L, 1L))
  expect_identical(.gpu(kernel, x, integer(4), blockDim = 4), want)
  expect_identical(.gpu(unserialize(serialize(kernel, NULL)), x, integer(4), blockDim = 4), want)
  expect_error(.gpu(kernel, x, integer(5), blockDim = 5), class = "gpukernel_runtime_error")
})

test_that("the call is inlined", {
  kernel <- linked(function(x) x[1] <- affine(2, x[1], 1), list(DoublePtrType))
  ptx <- generatePTX(kernel, "sm_90")
  expect_match(ptx, ".entry fun", fixed = TRUE)
  expect_false(grepl("\\bcall\\b|\\bfma\\b", ptx))
  expect_named(loadGPUModule(generateCUBIN(kernel, "sm_90")), "fun")
  expect_gt(length(generateLTOIR(kernel)), 0)
  expect_error(.gpu(kernel, 1, blockDim = 1, device = "cpu"), "affine", class = "gpukernel_error")
})

test_that("a wrong signature or a missing routine is refused", {
  wrong <- getGPUBuiltInRoutines(affine = list(DoubleType, DoubleType, FloatType, DoubleType))
  expect_error(
    compileGPUKernel(function(x) NULL, .builtInRoutines = wrong, .link = library_code),
    "defines `double affine(double, double, double)`",
    fixed = TRUE, class = "gpukernel_compile_error"
  )
  expect_error(
    generatePTX(linked(function(x) x[1] <- mangled(x[1]), list(DoublePtrType))),
    'mangled.*extern "C"', class = "gpukernel_compile_error"
  )
  expect_error(compileGPUKernel(identity, .link = "code"), "`.link`", class = "gpukernel_error")
})

halve <- compileGPUKernel(
  function(x, n) if (globalIndex() <= n) x[globalIndex()] <- affine(0.5, x[globalIndex()], 0),
  list(DoublePtrType, Int32Type),
  name = "halve", .abi = "C", .checkBounds = FALSE, .builtInRoutines = routines,
  .link = library_code
)

test_that("a kernel with C's ABI runs from a plain C++ program", {
  skip_without_gpu()
  parts <- gpuToolchain()
  folder <- withr::local_tempdir()
  program <- file.path(folder, "driver")
  driver <- parts["driver", "path"]
  compiler <- system2(file.path(R.home("bin"), "R"), "CMD config CXX", stdout = TRUE)
  skip_if_not(nzchar(Sys.which(sub(" .*", "", compiler))), "needs a C++ compiler")
  expect_identical(0L, system(paste(
    compiler, shQuote(test_path("fixtures", "driver.cpp")), "-o", shQuote(program), shQuote(driver),
    shQuote(paste0("-I", parts["headers", "path"])), shQuote(paste0("-Wl,-rpath,", dirname(driver)))
  )))
  file <- file.path(folder, "halve")
  writeLines(generatePTX(halve), file)
  expect_identical(system2(program, shQuote(file), stdout = TRUE), "0.5 1 1.5 4")
  skip_if(on_simulator(), "the simulator cannot run a CUBIN")
  writeBin(generateCUBIN(halve, test_arch()), file)
  expect_identical(system2(program, shQuote(file), stdout = TRUE), "0.5 1 1.5 4")
})
