// Bindings for gpuArrays.
#include "api.h"
#include "driver/array/array.h"
#include "driver/choose_device.h"

Rcpp::List gk::to_r(const NewArray& array) {
  return Rcpp::List::create(Rcpp::Named("bytes") = array.bytes,
                            Rcpp::Named("type") = info(array.type).name,
                            Rcpp::Named("device") = array.device->info().id);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List array_upload(SEXP x, SEXP type_name, SEXP device_name) {
  using namespace gk;
  return with_conditions([&] {
    const Elements elements = numbers_in(x, "x");
    const ir::RType type =
        type_name == R_NilValue ? elements.type : front::r::type_named(type_name);
    return to_r(upload_array(elements, type, find_device(device_name)));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List array_copy(SEXP x, SEXP device_name) {
  using namespace gk;
  return with_conditions([&] { return to_r(copy_array(x, find_device(device_name))); });
}

// [[Rcpp::export(rng = false)]]
std::string array_device(SEXP x) {
  return gk::with_conditions([&] { return gk::device_array(x).device->info().id; });
}

// [[Rcpp::export(rng = false)]]
void array_renew(SEXP x, double length) {
  gk::with_conditions([&] { gk::reallocate_array(x, static_cast<std::int64_t>(length)); });
}

// [[Rcpp::export(rng = false)]]
SEXP array_read(SEXP x, SEXP positions, bool keeps_int64) {
  return gk::with_conditions([&] { return gk::read_elements(x, positions, keeps_int64); });
}

// [[Rcpp::export(rng = false)]]
void array_write(SEXP x, SEXP positions, SEXP value) {
  gk::with_conditions([&] { gk::write_elements(x, positions, gk::numbers_in(value, "value")); });
}
