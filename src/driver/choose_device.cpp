#include "driver/choose_device.h"

#include <cmath>

#include "targets/common/limits.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/workers.h"
#include "targets/nvidia/nvidia.h"

namespace gk {
namespace {

std::string one_string(SEXP value, const char* what) {
  if (TYPEOF(value) != STRSXP || Rf_xlength(value) != 1 || STRING_ELT(value, 0) == NA_STRING) {
    throw ArgumentError(std::string(what) + " must be a single string.");
  }
  return front::r::text(value);
}

// Null if this machine has none such.
runtime::Device* device_named(const std::string& name) {
  if (name == "cpu") return &cpu::device();
  for (runtime::Device* device : nvidia::devices()) {
    if (name == "cuda" || name == device->info().id) return device;
  }
  return nullptr;
}

llvm::omp::GV table_for(SEXP target) {
  const std::string name = front::r::text(target);
  if (name == "nvptx") return runtime::kGridValues;
  if (name == "amdgpu32") return llvm::omp::getAMDGPUGridValues<32>();
  if (name == "amdgpu64") return llvm::omp::getAMDGPUGridValues<64>();
  if (name != "cpu" && name.rfind("cuda", 0) != 0)
    throw ArgumentError(R"(`target` must be "nvptx", "amdgpu32", "amdgpu64" or a device.)");
  const runtime::Device& device = find_device(target);
  const runtime::DeviceInfo& info = device.info();
  llvm::omp::GV values = runtime::kGridValues;
  values.GV_Max_Teams = info.max_grid[0];
  values.GV_Max_WG_Size = info.max_block_threads;
  values.GV_Default_WG_Size = device.choose_block({1, 1, 1})[0];
  values.GV_Default_Num_Teams =
      info.processors * std::max(1U, info.resident_threads / values.GV_Default_WG_Size);
  return values;
}

}  // namespace

std::vector<runtime::Device*> all_devices() {
  std::vector<runtime::Device*> devices = nvidia::devices();
  devices.insert(devices.begin(), &cpu::device());
  return devices;
}

runtime::Device& settle_device(SEXP object) {
  SEXP symbol = Rf_install("device");
  runtime::Device* device = device_named(one_string(field(object, symbol), "An object's device"));
  if (device == nullptr) device = &find_device(R_NilValue);
  Rf_defineVar(symbol, Rcpp::Shield<SEXP>(Rcpp::wrap(device->info().id)), object);
  return *device;
}

runtime::Device& find_device(SEXP name) {
  static SEXP option = Rf_install("gpukernel.device");
  if (name == R_NilValue) name = Rf_GetOption1(option);
  if (name == R_NilValue) {
    // In this order, CUDA is not started only to be passed over.
    static runtime::Device& usual = nvidia::has_toolkit() && !nvidia::devices().empty()
                                        ? *nvidia::devices().front()
                                        : cpu::device();
    return usual;
  }
  // R keeps one copy of this string, so the most usual name need not be read.
  static SEXP cpu_name = PRINTNAME(Rf_install("cpu"));
  if (TYPEOF(name) == STRSXP && Rf_xlength(name) == 1 && STRING_ELT(name, 0) == cpu_name)
    return cpu::device();
  constexpr const char* kWhat = "`device`, and the option `gpukernel.device`,";
  const std::string id = one_string(name, kWhat);
  if (id != "cpu" && id != "cuda" && id.rfind("cuda:", 0) != 0) {
    throw ArgumentError(std::string(kWhat) +
                        " must be \"cpu\", \"cuda\" or a name such as \"cuda:1\", not \"" + id +
                        "\".");
  }
  if (runtime::Device* device = device_named(id)) return *device;
  throw DeviceError(
      "There is no device \"" + id + "\". " +
      (nvidia::devices().empty() ? nvidia::why_no_devices() : "`gpuDevices()` lists them."));
}

runtime::Backend find_backend(SEXP name) {
  static SEXP option = Rf_install("gpukernel.backend");
  if (name == R_NilValue) name = Rf_GetOption1(option);
  if (name == R_NilValue) return runtime::Backend::Llvm;
  constexpr const char* kWhat = "`backend`, and the option `gpukernel.backend`,";
  const std::string backend = one_string(name, kWhat);
  if (backend != "llvm" && backend != "nvvm") {
    throw ArgumentError(std::string(kWhat) + " must be \"llvm\" or \"nvvm\", not \"" + backend +
                        "\".");
  }
  return backend == "llvm" ? runtime::Backend::Llvm : runtime::Backend::Nvvm;
}

void apply_thread_limit() {
  static SEXP option = Rf_install("gpukernel.threads");
  SEXP value = Rf_GetOption1(option);
  if (value == R_NilValue) return cpu::set_thread_limit(0);
  const double threads = Rf_isNumeric(value) && Rf_xlength(value) == 1 ? Rf_asReal(value) : 0;
  if (!(threads >= 1))
    throw ArgumentError("The option `gpukernel.threads` must be a number, at least 1.");
  cpu::set_thread_limit(static_cast<int>(std::min(threads, 65536.0)));
}

std::vector<std::pair<const char*, unsigned>> grid_values_of(SEXP target) {
  const llvm::omp::GV values = table_for(target);
  return {{"slotSize", values.GV_Slot_Size},
          {"warpSize", values.GV_Warp_Size},
          {"maxTeams", values.GV_Max_Teams},
          {"defaultNumTeams", values.GV_Default_Num_Teams},
          {"simpleBufferSize", values.GV_SimpleBufferSize},
          {"maxWorkGroupSize", values.GV_Max_WG_Size},
          {"defaultWorkGroupSize", values.GV_Default_WG_Size},
          {"warpSlotSize", values.warpSlotSize()},
          {"maxWarpNumber", values.maxWarpNumber()}};
}

}  // namespace gk
