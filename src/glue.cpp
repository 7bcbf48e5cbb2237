#include "glue.h"

namespace gk {

Rcpp::Function package_function(const char* name) {
  return {name, Rcpp::Environment::namespace_env("gpukernel")};
}

Rcpp::String utf8(const std::string& text) { return {text, CE_UTF8}; }

Rcpp::List to_r(const front::Place& place) {
  return Rcpp::List::create(Rcpp::Named("code") = place.code, Rcpp::Named("srcref") = place.srcref);
}

void signal_current_exception() {
  const Rcpp::Function abort = package_function("abort");
  try {
    throw;
  } catch (const front::UserError& error) {
    abort(utf8(error.what()), "compile", utf8(error.hint), to_r(error.place));
  } catch (const CompileError& error) {
    abort(utf8(error.what()), "compile");
  } catch (const DeviceError& error) {
    abort(utf8(error.what()), "device");
  } catch (const ArgumentError& error) {
    abort(utf8(error.what()));
  } catch (const std::bad_alloc&) {
    abort("There is not enough memory.", "device");
  } catch (const std::exception& error) {
    abort(utf8(std::string("Internal error: ") + error.what()), R_NilValue,
          "This is a fault in gpukernel, not in your code. Please report it.");
  }
  throw InternalError("abort() returned");
}

SEXP field(SEXP object, SEXP symbol) {
  SEXP value = TYPEOF(object) == ENVSXP ? front::r::lookup_here(object, symbol) : nullptr;
  if (value == nullptr)
    throw ArgumentError("An object is damaged: it has no `" + front::r::text(symbol) + "`.");
  return value;
}

SEXP allocate_vector(SEXPTYPE type, R_xlen_t length) {
  return Rcpp::unwindProtect([&] { return Rf_allocVector(type, length); });
}

}  // namespace gk
