// Matrix products through cuBLAS, which is opened on first use.
#include "targets/nvidia/runtime/cublas.h"

#include <map>

#include "ir/error.h"
#include "runtime/product.h"
#include "targets/nvidia/runtime/gpu.h"
#include "targets/nvidia/toolkit/shared_library.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using Handle = struct OpaqueCublas*;
using Status = int;

// An operation is 0 to leave a matrix as it is, and 1 to transpose it.
template <class T>
struct BlasRoutines {
  Status (*gemm)(Handle, int a_operation, int b_operation, int rows, int columns, int inner,
                 const T* alpha, const T* a, int a_rows, const T* b, int b_rows, const T* beta,
                 T* result, int result_rows);
  Status (*syrk)(Handle, int triangle, int operation, int rows, int inner, const T* alpha,
                 const T* a, int a_rows, const T* beta, T* result, int result_rows);
};

struct Cublas {
  Status (*create)(Handle*);
  Status (*property)(int which, int* value);
  const char* (*describe)(Status);
  BlasRoutines<float> floats;
  BlasRoutines<double> doubles;

  // Like a GPU's context, its handle is kept until the process ends.
  std::map<const Gpu*, Handle> handles = {};
  std::string why_not_started = {};  // At the latest attempt.
};

// Throws a DeviceError, and tries again at the next call.
Cublas& cublas() {
  static Cublas opened = [] {
    const SharedLibrary library(title_of(ToolkitFile::Cublas), path_of(ToolkitFile::Cublas));
    return Cublas{library.find("cublasCreate_v2"),
                  library.find("cublasGetProperty"),
                  library.find("cublasGetStatusString"),
                  {library.find("cublasSgemm_v2"), library.find("cublasSsyrk_v2")},
                  {library.find("cublasDgemm_v2"), library.find("cublasDsyrk_v2")}};
  }();
  return opened;
}

// `action` completes "cuBLAS could not ...".
void check_cublas(Status status, const std::string& action) {
  constexpr Status kAllocationFailed = 3;
  if (status == 0) return;
  const std::string message =
      "cuBLAS could not " + action + " (" + cublas().describe(status) + ").";
  if (status == kAllocationFailed) throw OutOfMemory(message);
  throw DeviceError(message);
}

// cuBLAS opens the system's driver for itself. If ours is another, our addresses mean nothing
// there.
bool has_other_driver() {
  void* system = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return system != nullptr && dlsym(system, "cuInit") != reinterpret_cast<void*>(driver().init);
}

// Null if cuBLAS does not serve. It may next time, if memory was short. The context is current.
Handle handle_for(Gpu& gpu) {
  Cublas* library = nullptr;
  try {
    library = &cublas();
    Handle& handle = library->handles[&gpu];
    if (handle == nullptr) {
      Handle made = nullptr;
      gpu.retry_when_out_of_memory([&] { check_cublas(library->create(&made), "start"); });
      handle = made;
    }
    if (has_other_driver()) throw DeviceError("cuBLAS has opened another driver than gpukernel's.");
    library->why_not_started.clear();
    return handle;
  } catch (const DeviceError& error) {
    if (library != nullptr) library->why_not_started = error.what();
    return nullptr;
  }
}

// The triangle of a small product has too few tiles to fill a GPU. If its inner extent is long,
// gemm is preferred, since that can divide the extent among blocks.
bool suits_syrk(const runtime::Product& p) {
  constexpr std::int64_t kRowsToFill = 1024, kLongInnerPerRow = 16;
  return p.is_symmetric() && (p.rows >= kRowsToFill || p.inner < kLongInnerPerRow * p.rows);
}

template <class T>
Status call(const BlasRoutines<T>& routines, Handle handle, const runtime::Product& p) {
  constexpr int kUpperTriangle = 1;
  const T one = 1, zero = 0;
  const auto* a = reinterpret_cast<const T*>(p.a);
  auto* result = reinterpret_cast<T*>(p.result);
  if (suits_syrk(p)) {
    return routines.syrk(handle, kUpperTriangle, p.a_is_transposed, p.rows, p.inner, &one, a,
                         p.a_rows(), &zero, result, p.rows);
  }
  return routines.gemm(handle, p.a_is_transposed, p.b_is_transposed, p.rows, p.columns, p.inner,
                       &one, a, p.a_rows(), reinterpret_cast<const T*>(p.b), p.b_rows(), &zero,
                       result, p.rows);
}

}  // namespace

std::string cublas_version() {
  const Cublas& library = cublas();
  if (!library.why_not_started.empty()) throw DeviceError(library.why_not_started);
  constexpr int kMajor = 0, kMinor = 1;
  int major = 0, minor = 0;
  check_cublas(library.property(kMajor, &major), "tell its version");
  check_cublas(library.property(kMinor, &minor), "tell its version");
  return spell_version(major, minor);
}

// Declines if cuBLAS is absent, does not start on this GPU or does not take such extents.
bool Gpu::multiply(const runtime::Product& product) {
  if (!product.has_int_extents()) return false;
  const CurrentContext current(context());
  const Handle handle = handle_for(*this);
  if (handle == nullptr) return false;
  retry_when_out_of_memory([&] {
    queue_.begin_other_work();
    check_cublas(product.type == ir::Type::Float ? call(cublas().floats, handle, product)
                                                 : call(cublas().doubles, handle, product),
                 "multiply the matrices");
  });
  return true;
}

}  // namespace gk::nvidia
