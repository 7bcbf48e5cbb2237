// What all the glue shares: calling the package's R code, and turning exceptions into conditions.
#pragma once

#include <Rcpp/Lighter>
#include <string>

#include "front/program.h"

namespace gk {

Rcpp::Function package_function(const char* name);

// For where R has called us and nothing has a destructor: an error passes as R's own jump.
SEXP call_package(const char* name, SEXP argument);

Rcpp::String utf8(const std::string& text);

Rcpp::RawVector raw_bytes(const std::string& bytes);

// The code in a list, so that passing it to an R function does not evaluate it.
Rcpp::List to_r(const front::SourceLocation& place);

// Signals the exception being handled as one of the package's conditions, if it is one of ours.
[[noreturn]] void signal_current_exception();

template <class Body>
auto with_conditions(const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    signal_current_exception();
  }
}

// Throws R's jump, as an exception, if the user has interrupted or a time limit has passed.
void check_for_interrupt();

// A field of one of the package's objects, which are environments.
SEXP field(SEXP object, SEXP symbol);

// What the external pointer in a field points to. Null if there is none, as after it was saved.
template <class T>
T* handle_in(SEXP object, SEXP symbol) {
  SEXP pointer = field(object, symbol);
  return TYPEOF(pointer) == EXTPTRSXP ? static_cast<T*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

template <class T>
T& set_handle(SEXP object, SEXP symbol, T value) {
  const Rcpp::XPtr<T> pointer(new T(std::move(value)));
  Rf_defineVar(symbol, pointer, object);
  return *pointer;
}

// An R error here is thrown as an exception.
SEXP allocate_vector(SEXPTYPE type, R_xlen_t length);

}  // namespace gk
