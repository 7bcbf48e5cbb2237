// What all the glue shares: calling the package's R code, and turning exceptions into conditions.
#pragma once

#include <Rcpp/Lighter>
#include <string>

#include "front/program.h"

namespace gk {

Rcpp::Function package_function(const char* name);

Rcpp::String utf8(const std::string& text);

// The code in a list, so that passing it to an R function does not evaluate it.
Rcpp::List to_r(const front::Place& place);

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

// A field of one of the package's objects, which are environments.
SEXP field(SEXP object, SEXP symbol);

// An R error here is thrown as an exception.
SEXP allocate_vector(SEXPTYPE type, R_xlen_t length);

}  // namespace gk
