#include "driver/choose_device.h"

#include "driver/inputs.h"
#include "targets/cpu/cpu.h"
#include "targets/registry.h"

namespace gk {
namespace {

std::string one_string(SEXP value, const char* what) {
  if (TYPEOF(value) != STRSXP || Rf_xlength(value) != 1 || STRING_ELT(value, 0) == NA_STRING) {
    throw ArgumentError(std::string(what) + " must be a single string.");
  }
  return front::r::text(value);
}

SEXP device_option() {
  static SEXP option = Rf_install("gpukernel.device");
  return Rf_GetOption1(option);
}

}  // namespace

runtime::Device& find_device(SEXP name) {
  if (name == R_NilValue) name = device_option();
  if (name == R_NilValue) return targets::default_device();
  // R interns strings, so the most common name is recognised by its address.
  static SEXP host_name = PRINTNAME(Rf_install(cpu::device().info().id.c_str()));
  if (TYPEOF(name) == STRSXP && Rf_xlength(name) == 1 && STRING_ELT(name, 0) == host_name)
    return cpu::device();
  constexpr const char* kWhat = "`device`, and the option `gpukernel.device`,";
  const std::string id = one_string(name, kWhat);
  if (runtime::Device* device = targets::device_named(id)) return *device;
  runtime::Platform* platform = targets::platform_of(id);
  if (platform == nullptr) {
    throw ArgumentError(std::string(kWhat) + " must be " + targets::describe_names() + ", not \"" +
                        id + "\".");
  }
  throw DeviceError(
      "There is no device \"" + id + "\". " +
      (platform->devices().empty() ? platform->why_no_devices() : "`gpuDevices()` lists them."));
}

runtime::Device* requested_device(const Matched& matched, SEXP name, runtime::Device* in_use) {
  if (name != R_NilValue) return &find_device(name);
  for (std::size_t k = 0; k < matched.inputs().size(); ++k) {
    if (is_gpu_array(matched.object(k))) return &device_of(matched.object(k));
  }
  if (in_use != nullptr) return in_use;
  SEXP option = device_option();
  return option != R_NilValue ? &find_device(option) : nullptr;
}

runtime::Device& choose_device(const Matched& matched, SEXP name, runtime::Device* in_use) {
  runtime::Device* requested = requested_device(matched, name, in_use);
  return requested != nullptr ? *requested : targets::default_device();
}

runtime::Device& settle_device(SEXP object) {
  SEXP symbol = Rf_install("device");
  runtime::Device* device =
      targets::device_named(one_string(field(object, symbol), "An object's device"));
  if (device == nullptr) device = &find_device(R_NilValue);
  Rf_defineVar(symbol, Rcpp::Shield<SEXP>(Rcpp::wrap(device->info().id)), object);
  return *device;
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

runtime::Backend backend_for(const runtime::Device& device, SEXP kernel) {
  static SEXP symbol = Rf_install("backend");
  if (!device.info().has_vendor_backend) return runtime::Backend::Llvm;
  return find_backend(kernel != R_NilValue ? field(kernel, symbol) : R_NilValue);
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
