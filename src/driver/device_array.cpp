// To R, a gpuArray's memory is a raw vector. So `saveRDS()` writes its bytes with no help from us,
// and they come back as a plain raw vector.
#include "driver/device_array.h"

#include <R_ext/Altrep.h>

#include "driver/choose_device.h"
#include "driver/convert.h"
#include "driver/pending_work.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"

namespace gk {
namespace {

R_altrep_class_t bytes_class;

SEXP bytes_symbol() {
  static SEXP symbol = Rf_install("bytes");
  return symbol;
}

// False for an array that has been saved and read again, whose bytes are a plain raw vector.
bool is_on_device(SEXP bytes) {
  return ALTREP(bytes) != 0 && R_altrep_inherits(bytes, bytes_class) != FALSE;
}

DeviceArray& array_in(SEXP bytes) {
  return *static_cast<DeviceArray*>(R_ExternalPtrAddr(R_altrep_data1(bytes)));
}

R_xlen_t bytes_length(SEXP bytes) { return static_cast<R_xlen_t>(array_in(bytes).bytes); }

void* bytes_address(SEXP bytes, Rboolean /*writable*/) {
  DeviceArray& array = array_in(bytes);
  // Saving waits for the streams. Otherwise the partial output of a failed launch would be saved,
  // and its error lost.
  if (has_busy_streams(*array.device))
    callback::synchronize_or_jump(array.device->info().id.c_str());
  if (array.device->info().shares_host_memory && array.bytes > 0)
    return array.buffer->host_address();
  if (R_altrep_data2(bytes) == R_NilValue)
    R_set_altrep_data2(bytes, Rf_allocVector(RAWSXP, bytes_length(bytes)));
  void* copy = RAW(R_altrep_data2(bytes));
  static std::string problem;
  try {
    if (array.has_changed) download(*array.device, *array.buffer, copy, array.bytes, kArrayName);
    array.has_changed = false;
    return copy;
  } catch (const DeviceError& error) {
    problem = error.what();
  }
  // R called us, and no C++ frame is left for its error to skip.
  callback::jump_with_device_error(problem.c_str());
  return nullptr;
}

SEXP wrap(runtime::Device& device, Lease memory, std::size_t bytes) {
  const Rcpp::XPtr<DeviceArray> array(new DeviceArray{&device, std::move(memory), bytes});
  return R_new_altrep(bytes_class, array, R_NilValue);
}

SEXP new_bytes(runtime::Device& device, const void* source, std::size_t bytes) {
  return wrap(device, upload(device, source, bytes, kArrayName), bytes);
}

}  // namespace

NewArray adopt_buffer(runtime::Device& device, Lease memory, std::size_t bytes, ir::RType type) {
  return {wrap(device, std::move(memory), bytes), type, &device};
}

runtime::Device& device_of(SEXP gpu_array) {
  SEXP bytes = field(gpu_array, bytes_symbol());
  return *(is_on_device(bytes) ? array_in(bytes) : device_array(gpu_array)).device;
}

DeviceArray& device_array(SEXP gpu_array) {
  return device_array(gpu_array, front::r::data(gpu_array).value());
}

DeviceArray& device_array(SEXP gpu_array, const front::r::Data& form) {
  SEXP bytes = field(gpu_array, bytes_symbol());
  if (TYPEOF(bytes) != RAWSXP || !form.is_consistent() ||
      static_cast<std::size_t>(Rf_xlength(bytes)) != bytes_for(form.type, form.length)) {
    throw ArgumentError("A gpuArray is damaged: its size does not match its data.");
  }
  if (!is_on_device(bytes)) {
    const Rcpp::Shield<SEXP> restored(
        new_bytes(settle_device(gpu_array), RAW(bytes), Rf_xlength(bytes)));
    Rf_defineVar(bytes_symbol(), bytes = restored, gpu_array);
  }
  return array_in(bytes);
}

void register_array_class(DllInfo* library) {
  bytes_class = R_make_altraw_class("gpukernel_bytes", "gpukernel", library);
  R_set_altrep_Length_method(bytes_class, bytes_length);
  R_set_altvec_Dataptr_method(bytes_class, bytes_address);
}

}  // namespace gk
