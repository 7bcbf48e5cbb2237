// To R, a gpuArray's memory is a raw vector. So `saveRDS()` writes its bytes with no help from us,
// and they come back as a plain raw vector.
#include "array.h"

#include <R_ext/Altrep.h>

#include "convert.h"
#include "devices.h"

namespace gk {
namespace {

R_altrep_class_t bytes_class;

DeviceArray& array_in(SEXP bytes) {
  return *static_cast<DeviceArray*>(R_ExternalPtrAddr(R_altrep_data1(bytes)));
}

R_xlen_t bytes_length(SEXP bytes) { return static_cast<R_xlen_t>(array_in(bytes).bytes); }

void* bytes_address(SEXP bytes, Rboolean /*writable*/) {
  DeviceArray& array = array_in(bytes);
  if (array.device->info().shares_host_memory && array.bytes > 0) {
    return reinterpret_cast<void*>(array.buffer->address());  // NOLINT(performance-no-int-to-ptr)
  }
  if (R_altrep_data2(bytes) == R_NilValue)
    R_set_altrep_data2(bytes, Rf_allocVector(RAWSXP, bytes_length(bytes)));
  void* copy = RAW(R_altrep_data2(bytes));
  try {
    if (array.has_changed) array.buffer->read(0, copy, array.bytes);
    array.has_changed = false;
    return copy;
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): R's error must come after it.
  }
  // R called us, and no C++ frame is left for its error to skip.
  Rf_error("A gpuArray could not be read from its device.");
}

// R's collector cannot see this memory, so it is asked to run after much has been allocated, and
// before we give up.
std::unique_ptr<runtime::Buffer> allocate(runtime::Device& device, std::size_t bytes) {
  static std::size_t since_collection = 0;
  const auto collect = [] {
    R_gc();
    since_collection = 0;
  };
  if (since_collection > static_cast<std::size_t>(device.info().memory_bytes) / 16) collect();
  since_collection += bytes;
  try {
    return device.allocate(bytes);
  } catch (const DeviceError&) {
    collect();
    return device.allocate(bytes);
  }
}

SEXP upload(runtime::Device& device, const void* source, std::size_t bytes) {
  auto array = std::make_unique<DeviceArray>(DeviceArray{&device, allocate(device, bytes), bytes});
  array->buffer->write(0, source, bytes);
  return R_new_altrep(bytes_class, Rcpp::XPtr<DeviceArray>(array.release()), R_NilValue);
}

}  // namespace

DeviceArray& device_array(SEXP gpu_array) {
  static SEXP bytes_symbol = Rf_install("bytes");
  SEXP bytes = field(gpu_array, bytes_symbol);
  const bool is_saved = ALTREP(bytes) == 0 || R_altrep_inherits(bytes, bytes_class) == FALSE;
  const front::r::Data form = front::r::data(gpu_array).value();
  if (TYPEOF(bytes) != RAWSXP || !form.is_consistent() ||
      static_cast<std::size_t>(Rf_xlength(bytes)) != bytes_for(form.type, form.length)) {
    throw ArgumentError("A gpuArray is damaged: its size does not match its data.");
  }
  if (is_saved) {
    SEXP device_symbol = Rf_install("device");
    runtime::Device* device = device_named(Rcpp::as<std::string>(field(gpu_array, device_symbol)));
    if (device == nullptr) device = &find_device(R_NilValue);
    const Rcpp::Shield<SEXP> restored(upload(*device, RAW(bytes), Rf_xlength(bytes)));
    Rf_defineVar(bytes_symbol, bytes = restored, gpu_array);
    Rf_defineVar(device_symbol, Rcpp::Shield<SEXP>(Rcpp::wrap(device->info().id)), gpu_array);
  }
  return array_in(bytes);
}

}  // namespace gk

// [[Rcpp::init]]
void register_array_bytes(DllInfo* library) {
  gk::bytes_class = R_make_altraw_class("gpukernel_bytes", "gpukernel", library);
  R_set_altrep_Length_method(gk::bytes_class, gk::bytes_length);
  R_set_altvec_Dataptr_method(gk::bytes_class, gk::bytes_address);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List array_upload(SEXP x, SEXP type_name, SEXP device_name) {
  using namespace gk;
  return with_conditions([&] {
    const auto form = front::r::data(x);
    if (!form) throw ArgumentError("`x` must hold numbers, not be " + front::r::describe(x) + ".");
    const ir::RType type = type_name == R_NilValue ? form->type : front::r::type_named(type_name);
    runtime::Device& device = find_device(device_name);
    Elements elements = elements_of(x, *form);
    Rcpp::RObject converted;
    if (type != form->type) {
      converted = allocate_storage(type, form->length);
      convert(elements, type, address_of(converted), "x");
      elements.data = address_of(converted);
    }
    const Rcpp::RObject bytes = upload(device, elements.data, bytes_for(type, form->length));
    return Rcpp::List::create(Rcpp::Named("bytes") = bytes, Rcpp::Named("type") = info(type).name,
                              Rcpp::Named("device") = device.info().id);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP array_download(SEXP x, bool keeps_int64) {
  using namespace gk;
  return with_conditions([&] {
    const DeviceArray& array = device_array(x);
    const front::r::Data form = front::r::data(x).value();
    const Rcpp::Shield<SEXP> storage(allocate_storage(form.type, form.length));
    array.buffer->read(0, address_of(storage), array.bytes);
    return finish_storage(storage, form.type, keeps_int64);
  });
}

// [[Rcpp::export(rng = false)]]
std::string array_device(SEXP x) {
  return gk::with_conditions([&] { return gk::device_array(x).device->info().id; });
}
