// What the bindings share. A binding reads R's arguments, calls the driver, and builds R's result.
#pragma once

#include "driver/device_array.h"
#include "driver/r_bridge.h"

namespace gk {

// Signals the exception being handled as one of the package's conditions.
[[noreturn]] void signal_current_exception();

template <class Body>
auto with_conditions(const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    signal_current_exception();
  }
}

Rcpp::Function package_function(const char* name);

// For a method that R has called, where no frame has a destructor: an error passes as a longjmp.
SEXP call_package(const char* name, SEXP argument);

// An argument such as `blockDim`, which may be NULL.
std::optional<ir::Dim3> read_shape(SEXP given, const char* name);

inline Rcpp::RawVector raw_bytes(const std::string& bytes) { return {bytes.begin(), bytes.end()}; }

// The code is in a list, so that passing it to an R function does not evaluate it.
Rcpp::List to_r(const front::SourceLocation& place);

// Its `phrases`, with these numbers in them, its `hint` and its `place`.
Rcpp::List to_r(const front::Site& site, const double* details);

// The fields from which R makes a gpuArray.
Rcpp::List to_r(const NewArray& array);

}  // namespace gk
