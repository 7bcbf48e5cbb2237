#include "devices.h"

#include "cpu/cpu.h"
#include "nvidia/nvidia.h"

namespace gk {
namespace {

std::string one_string(SEXP value, const char* what) {
  if (TYPEOF(value) != STRSXP || Rf_xlength(value) != 1 || STRING_ELT(value, 0) == NA_STRING) {
    throw ArgumentError(std::string(what) + " must be a single string.");
  }
  return front::r::text(value);
}

}  // namespace

runtime::Device* device_named(const std::string& name) {
  if (name == "cpu") return &cpu::device();
  for (runtime::Device* device : nvidia::devices()) {
    if (name == "cuda" || name == device->info().id) return device;
  }
  return nullptr;
}

runtime::Device& find_device(SEXP name) {
  static SEXP option = Rf_install("gpukernel.device");
  if (name == R_NilValue) name = Rf_GetOption1(option);
  if (name == R_NilValue) {
    static runtime::Device& usual = !nvidia::devices().empty() && nvidia::has_toolkit()
                                        ? *nvidia::devices().front()
                                        : cpu::device();
    return usual;
  }
  const std::string id = one_string(name, "`device`, and the option `gpukernel.device`,");
  if (id != "cpu" && id != "cuda" && id.rfind("cuda:", 0) != 0) {
    throw ArgumentError("`device` must be \"cpu\", \"cuda\" or a name such as \"cuda:1\", not \"" +
                        id + "\".");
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
  const std::string backend = one_string(name, "`backend`, and the option `gpukernel.backend`,");
  if (backend != "llvm" && backend != "nvvm") {
    throw ArgumentError("The backend must be \"llvm\" or \"nvvm\", not \"" + backend + "\".");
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

}  // namespace gk

// [[Rcpp::export(rng = false)]]
Rcpp::List list_devices() {
  return gk::with_conditions([] {
    std::vector<gk::runtime::Device*> devices = gk::nvidia::devices();
    devices.insert(devices.begin(), &gk::cpu::device());
    Rcpp::List rows;
    for (const gk::runtime::Device* device : devices) {
      const gk::runtime::DeviceInfo& info = device->info();
      using Rcpp::Named;
      rows.push_back(
          Rcpp::List::create(Named("device") = info.id, Named("name") = gk::utf8(info.name),
                             Named("arch") = info.arch, Named("processors") = info.processors,
                             Named("memory") = static_cast<double>(info.memory_bytes)));
    }
    return rows;
  });
}
