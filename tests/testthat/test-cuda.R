skip_without_nvrtc()

cuda_module <- function(...) loadGPUModule(compileCUDA(...))

test_that("a program has headers, options, name expressions and each kind of code", {
  program <- compileCUDA(
    c(
      '#include "factor.h"', "namespace ns { __device__ int counter; }",
      "template <class T> __global__ void scale(T* x) { int unused; *x *= FACTOR * SIGN; }"
    ),
    headers = c(factor.h = "#define FACTOR 3"), options = "-DSIGN=-1", arch = "sm_80",
    nameExpressions = c("scale<float>", "&ns::counter")
  )
  expect_identical(
    loweredName(program, c("scale<float>", "ns::counter")), c("_Z5scaleIfEvPT_", "_ZN2ns7counterE")
  )
  expect_match(compileLog(program), "unused")
  expect_match(generatePTX(program), ".target sm_80", fixed = TRUE)
  expect_match(generatePTX(program, "sm_90"), ".target sm_90", fixed = TRUE)
  expect_named(loadGPUModule(generateCUBIN(program)), "scale<float>")
  expect_gt(length(generateLTOIR(program)), 0)
  expect_gt(length(generateOptiXIR(program)), 0)
  expect_output(print(program), "scale<float>(float*)", fixed = TRUE)
  expect_true(90 %in% supportedArchs())
  expect_true(nvrtcVersion() >= "12.0")
})

test_that("a file is compiled under its name, and finds its neighbours", {
  folder <- withr::local_tempdir()
  writeLines("#define N 7", file.path(folder, "n.h"))
  writeLines("#include <n.h>\n__global__ void f(int* x) { *x = N; }", file.path(folder, "f.cu"))
  expect_output(print(compileCUDA(file.path(folder, "f.cu"))), "f.cu", fixed = TRUE)
  expect_error(compileCUDA(file.path(folder, "g.cu")), "`code` names", class = "gpukernel_error")
})

test_that("NVRTC's failures carry its name for them and its log", {
  error <- expect_error(
    compileCUDA("__global__ void f() { missing(); }", name = "broken.cu"),
    class = "gpukernel_compile_error"
  )
  expect_s3_class(error, "NVRTC_ERROR_COMPILATION")
  expect_match(error$log, "broken.cu.*missing")
  empty <- "__global__ void f() {}"
  expect_error(compileCUDA(empty, options = "--what"), class = "NVRTC_ERROR_INVALID_OPTION")
  expect_error(compileCUDA(empty, arch = "sm_1"), class = "NVRTC_ERROR_INVALID_OPTION")
  program <- compileCUDA(empty)
  expect_error(loweredName(program, "f"), class = "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID")
})

test_that("bad arguments are named", {
  refused <- function(code, name) expect_error(code, name, fixed = TRUE, class = "gpukernel_error")
  empty <- "__global__ void f() {}"
  refused(compileCUDA(1), "`code`")
  refused(compileCUDA(empty, headers = "text"), "`headers`")
  refused(compileCUDA(empty, options = "-arch=sm_90"), "`options`")
  refused(compileCUDA(empty, nameExpressions = NA), "`nameExpressions`")
  refused(compileCUDA(empty, arch = "90"), "`arch`")
  refused(compileLog(empty), "`program`")
  refused(generateOptiXIR(empty), "`x`")
  refused(loadGPUModule(as.raw(1:9)), "`x`")
  refused(loadGPUModule(generateCUBIN(compileCUDA(empty))[1:200]), "cut short")
  refused(cudaKernel(cuda_module(empty), "g"), "`g`")
  refused(cudaKernel(cuda_module(empty), "f", sharedBytes = -1), "`sharedBytes`")
  refused(gpuVariable(cuda_module(empty), "v"), "`name`")
})

test_that("a CUDA kernel on the CPU is an error", {
  kernel <- cuda_module("__global__ void f(int* x) { *x = 1; }")$f
  withr::local_options(gpukernel.device = "cpu")
  expect_error(.gpu(kernel, 0L, blockDim = 1), "CPU", class = "gpukernel_device_error")
})

test_that("kernels are found by name, name expression and symbol, with their types", {
  module <- cuda_module(nameExpressions = "first<Pair>", '
    struct Pair { using Part = float; Part a, b; };
    template <class T> __global__ void first(const T* pairs, typename T::Part* out) {}
    namespace ns { __global__ void inner(size_t n) {} }
    __global__ void twice(int* x) {}
    __global__ void twice(float* x) {}
    extern "C" __global__ void plain(const double* __restrict__ x /* in */, short n) {}')
  expect_identical(
    format(module[["first< Pair >"]]), "CUDA kernel first<Pair>(Pair const* pairs, float* out)"
  )
  expect_identical(format(module$plain), "CUDA kernel plain(double const* x, short n)")
  expect_identical(module[["ns::inner"]], module[["_ZN2ns5innerEm"]])
  expect_match(format(module[["_Z5twicePf"]]), "(float* arg1)", fixed = TRUE)
})

test_that("arguments are converted to each C++ type, and never reinterpreted", {
  skip_without_gpu()
  types <- c(
    "bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned",
    "long long", "size_t", "float", "double", "double2"
  )
  names <- sprintf("put<%s>", types)
  module <- cuda_module(
    "template <class T> __global__ void put(T* x, T value) { x[1] = value; }",
    nameExpressions = names
  )
  good <- list(
    c(FALSE, TRUE), c(127L, -128L), as.raw(c(1, 255)), c(32767L, -32768L), c(1L, 65535L),
    c(NA, -5L), c(1, 2^32 - 1), c(-2^53, 2^40), c(2^62, 1), c(0.5, -1.25), c(NA, pi), c(1i, 2 - 3i)
  )
  bad <- list(2, 128, -1, 32768, -1, NA, -1, 0.5, -1, 1i, 1i, "a")
  for (k in seq_along(types)) {
    put <- module[[names[k]]]
    expect_identical(.gpu(put, good[[k]][c(1, 1)], good[[k]][2], blockDim = 1), good[[k]])
    expect_error(.gpu(put, good[[k]], bad[[k]], blockDim = 1), "`value`", class = "gpukernel_error")
  }
  put <- module[["put<unsigned>"]]
  expect_error(.gpu(put, c(1, NA), 1, blockDim = 1), "element 2", class = "gpukernel_error")
  expect_error(.gpu(put, 1:2, blockDim = 1), "`value` is missing", class = "gpukernel_error")
  x <- gpuArray(1:2)
  expect_error(.gpu(put, x, 9, blockDim = 1), "in place", class = "gpukernel_error")
  .gpu(cudaKernel(module, "put<unsigned>", list(Int32PtrType, "unsigned")), x, 9, blockDim = 1)
  expect_identical(x[], c(1L, 9L))
})

test_that("pointers that are not const come back, and a struct is given as bytes", {
  skip_without_gpu()
  split <- cuda_module("
    struct Line { double slope, offset; };
    __global__ void split(const float* x, Line line, double* y, int* sign) {
      int i = threadIdx.x;
      y[i] = line.slope * x[i] + line.offset;
      sign[i] = x[i] < 0 ? -1 : 1;
    }")$split
  line <- writeBin(c(2, 1), raw())
  expect_identical(
    .gpu(split, gpuArray(c(-1, 3), FloatType), sign = 1:2, line, c(a = 0, b = 0), blockDim = 2),
    list(y = c(a = -1, b = 7), sign = c(-1L, 1L))
  )
  expect_error(.gpu(split, 1, c(2, 1), 0, 0, blockDim = 1), "raw", class = "gpukernel_error")
  expect_error(.gpu(split, 1, raw(8), 0, 0, blockDim = 1), "16 bytes", class = "gpukernel_error")
})

test_that("variables are read and set, and a saved module keeps what was set", {
  skip_without_gpu()
  module <- cuda_module("
    __constant__ float weights[3];
    namespace ns { __device__ unsigned calls = 5; }
    __global__ void weigh(double* x) { x[threadIdx.x] *= weights[threadIdx.x]; ns::calls = 6; }")
  expect_identical(gpuVariable(module, "ns::calls"), 5L)
  gpuVariable(module, "weights") <- 1:3
  expect_identical(.gpu(module$weigh, c(2, 2, 2), blockDim = 3), c(2, 4, 6))
  expect_identical(gpuVariable(module, "ns::calls"), 6L)
  expect_error(gpuVariable(module, "weights") <- 1:2, "`value`", class = "gpukernel_error")
  copy <- unserialize(serialize(module, NULL))
  expect_identical(.gpu(copy$weigh, c(1, 1, 1), blockDim = 3), c(1, 2, 3))
})

reversal <- '
  __device__ int marker = 3;
  extern "C" __global__ void __launch_bounds__(64) reverse(double* x, int n) {
    extern __shared__ double tile[];
    if (threadIdx.x < n) tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < n) x[threadIdx.x] = tile[n - 1 - threadIdx.x];
  }'

expect_reverses <- function(code) {
  module <- loadGPUModule(code)
  refused <- function(code, text) expect_error(code, text, fixed = TRUE, class = "gpukernel_error")
  stated <- function(types = c(x = "double*", n = "int"), bytes = 24) {
    cudaKernel(module, "reverse", types, bytes)
  }
  refused(.gpu(module$reverse, 1, 1, blockDim = 1), "`cudaKernel()`")
  expect_identical(.gpu(stated(), n = 3, 1:3, threads = 3), c(3, 2, 1))
  expect_identical(.gpu(stated(bytes = 60000), 1:2, 2, blockDim = 2), c(2, 1))
  refused(.gpu(stated("double*"), 1, blockDim = 1), "`types`")
  refused(.gpu(stated(c("double*", "long")), 1, 1, blockDim = 1), "`types`")
  refused(.gpu(stated(bytes = 1e6), 1, 1, blockDim = 1), "`sharedBytes`")
  refused(.gpu(stated(), 1, 1, blockDim = 128), "is 64")
  refused(gpuVariable(module, "marker"), "`type`")
  expect_identical(gpuVariable(module, "marker", Int32Type), 3L)
  expect_identical(kernelInfo(stated())[c("blockDim", "sharedBytes")],
                   list(blockDim = c(64L, 1L, 1L), sharedBytes = 24L))
}

test_that("bare PTX runs once its types are stated", {
  skip_without_gpu()
  ptx <- generatePTX(compileCUDA(reversal))
  expect_reverses(withr::local_tempfile(lines = ptx))
  expect_error(cudaKernel(loadGPUModule(ptx), "reverse", c("double*", "float")), "PTX u32")
})

test_that("a CUBIN runs once its types are stated", {
  skip_without_gpu()
  skip_if(on_simulator(), "the simulator cannot run a CUBIN")
  expect_reverses(generateCUBIN(compileCUDA(reversal), test_arch()))
})

test_that("CUB is found", {
  skip_without_gpu()
  skip_if_repeated()
  total <- cuda_module("
    #include <cub/block/block_reduce.cuh>
    __global__ void total(const int* x, int* sum) {
      int all = cub::BlockReduce<int, 64>().Sum(x[threadIdx.x]);
      if (threadIdx.x == 0) *sum = all;
    }")$total
  expect_identical(.gpu(total, 1:64, 0L, blockDim = 64), sum(1:64))
})

test_that("a CUBIN tells the sizes of its parameters without a driver", {
  loaded <- loadGPUModule(generateCUBIN(compileCUDA('
    struct Triple { double a, b, c; };
    __global__ void first(char c, Triple t, double* out) { *out = t.a + c; }
    extern "C" __global__ void fill(float* x, int n) { *x = n; }
  ')))
  sizes <- vapply(loaded$first$definition$parameters, `[[`, 0L, "size")
  expect_identical(unname(sizes), c(1L, 24L, 8L))
  expect_error(cudaKernel(loaded, "fill", "float*"), "2 parameter", class = "gpukernel_error")
  expect_error(cudaKernel(loaded, "fill", c("float*", "long")), "has 4 bytes")
})

test_that("a char keeps its value or is refused", {
  skip_without_gpu()
  skip_if(R.version$arch != "x86_64")
  widen <- cuda_module("__global__ void widen(char c, int* out) { *out = c; }")$widen
  expect_identical(.gpu(widen, -1, 0L, blockDim = 1), -1L)
  expect_error(.gpu(widen, 200, 0L, blockDim = 1), "`c`", class = "gpukernel_error")
})
