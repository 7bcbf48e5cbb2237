// Matrix products through cuBLAS, which is opened on first use.
#include <map>
#include <optional>

#include "ir/error.h"
#include "runtime/product.h"
#include "targets/nvidia/runtime/gpu.h"
#include "targets/nvidia/toolkit/shared_library.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using Handle = struct OpaqueCublas*;
using Status = int;

// Its two operations are 0 to leave a matrix as it is, and 1 to transpose it.
template <class T>
using Gemm = Status(Handle, int, int, int rows, int columns, int inner, const T* alpha, const T* a,
                    int a_rows, const T* b, int b_rows, const T* beta, T* result, int result_rows);

// For one GPU. Like its context, it is kept until the process ends.
struct Cublas {
  Handle handle;
  Gemm<float>* float_gemm;
  Gemm<double>* double_gemm;
  const char* (*describe)(Status);
};

// cuBLAS opens the system's driver for itself. If ours is another, our addresses mean nothing
// there.
bool has_other_driver() {
  void* system = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return system != nullptr && dlsym(system, "cuInit") != reinterpret_cast<void*>(driver().init);
}

// The GPU's context is current.
std::optional<Cublas> open_cublas() {
  Cublas cublas{};
  Status (*create)(Handle*) = nullptr;
  try {
    const SharedLibrary library(title_of(ToolkitFile::Cublas), path_of(ToolkitFile::Cublas));
    create = library.find("cublasCreate_v2");
    cublas.float_gemm = library.find("cublasSgemm_v2");
    cublas.double_gemm = library.find("cublasDgemm_v2");
    cublas.describe = library.find("cublasGetStatusString");
  } catch (const DeviceError&) {
    return std::nullopt;
  }
  if (create(&cublas.handle) != 0 || has_other_driver()) return std::nullopt;
  return cublas;
}

template <class T>
Status call(Gemm<T>* gemm, Handle handle, const runtime::Product& p) {
  const T one = 1, zero = 0;
  return gemm(handle, p.a_is_transposed, p.b_is_transposed, p.rows, p.columns, p.inner, &one,
              reinterpret_cast<const T*>(p.a), p.a_rows(), reinterpret_cast<const T*>(p.b),
              p.b_rows(), &zero, reinterpret_cast<T*>(p.result), p.rows);
}

}  // namespace

// Declines if cuBLAS is absent, does not start on this GPU or does not take such extents.
bool Gpu::multiply(const runtime::Product& product) {
  static std::map<runtime::Device*, std::optional<Cublas>> started;
  if (!product.has_int_extents()) return false;
  const CurrentContext current(context());
  if (started.count(this) == 0) started[this] = open_cublas();
  const std::optional<Cublas>& cublas = started[this];
  if (!cublas) return false;
  retry_when_out_of_memory([&] {
    constexpr Status kAllocationFailed = 3;
    queue_.begin_other_work();
    const Status status = product.type == ir::Type::Float
                              ? call(cublas->float_gemm, cublas->handle, product)
                              : call(cublas->double_gemm, cublas->handle, product);
    if (status == 0) return;
    const std::string message =
        std::string("cuBLAS could not multiply the matrices (") + cublas->describe(status) + ").";
    if (status == kAllocationFailed) throw OutOfMemory(message);
    throw DeviceError(message);
  });
  return true;
}

}  // namespace gk::nvidia
