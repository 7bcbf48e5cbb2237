// What the driver needs of R's C API: interrupts, the fields of our objects, and allocation.
#pragma once

#include <functional>

#include <Rcpp/Lighter>
#include <string>

#include "front/program.h"

namespace gk {

Rcpp::String utf8(const std::string& text);

// Throws R's longjmp as an exception if the user has interrupted or a time limit has passed.
void check_for_interrupt();

// A longjmp of R's from the body becomes an exception here, so that the callers' destructors run.
void with_unwind_protection(const std::function<void()>& body);

// A field of one of the package's objects, which are environments.
SEXP field(SEXP object, SEXP symbol);

// The target of the external pointer in a field. Null if there is none, as in an object that has
// been saved and read again.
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
