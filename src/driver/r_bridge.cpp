#include "driver/r_bridge.h"

#include "ir/interrupt.h"
#include "targets/nvidia/toolkit/nvrtc.h"

namespace gk {

Rcpp::Function package_function(const char* name) {
  return {name, Rcpp::Environment::namespace_env("gpukernel")};
}

SEXP call_package(const char* name, SEXP argument) {
  PROTECT(argument);
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpukernel"))));
  SEXP result = Rf_eval(PROTECT(Rf_lang2(Rf_install(name), argument)), package);
  UNPROTECT(4);
  return result;
}

Rcpp::String utf8(const std::string& text) { return {text, CE_UTF8}; }

Rcpp::RawVector raw_bytes(const std::string& bytes) { return {bytes.begin(), bytes.end()}; }

Rcpp::List to_r(const front::SourceLocation& place) {
  return Rcpp::List::create(Rcpp::Named("code") = place.code, Rcpp::Named("srcref") = place.srcref);
}

void signal_current_exception() {
  const Rcpp::Function abort = package_function("abort");
  try {
    throw;
  } catch (const front::UserError& error) {
    abort(utf8(error.what()), "compile", utf8(error.hint), to_r(error.place));
  } catch (const nvidia::NvrtcError& error) {
    package_function("abort_nvrtc")(utf8(error.what()), error.result, utf8(error.log),
                                    error.is_in_code ? "compile" : "device");
  } catch (const CompileError& error) {
    abort(utf8(error.what()), "compile");
  } catch (const DeviceError& error) {
    abort(utf8(error.what()), "device");
  } catch (const ArgumentError& error) {
    abort(utf8(error.what()));
  } catch (const Rcpp::not_compatible& error) {  // Arguments were checked, so this was inside one.
    abort(utf8(std::string("An object is damaged. ") + error.what()));
  } catch (const std::bad_alloc&) {
    abort("There is not enough memory.", "device");
  } catch (const std::exception& error) {
    abort(utf8(std::string("Internal error: ") + error.what()), R_NilValue,
          "This is a fault in gpukernel, not in your code. Please report it.");
  }
  throw InternalError("abort() returned");
}

void check_for_interrupt() {
  Rcpp::unwindProtect([] {
    // R looks at its time limits only on every sixth call.
    for (int call = 0; call < 6; ++call) R_CheckUserInterrupt();
    return R_NilValue;
  });
}

SEXP field(SEXP object, SEXP symbol) {
  SEXP value = TYPEOF(object) == ENVSXP ? front::r::lookup_here(object, symbol) : nullptr;
  if (value == nullptr)
    throw ArgumentError("An object is damaged: it has no `" + front::r::text(symbol) + "`.");
  return value;
}

SEXP allocate_vector(SEXPTYPE type, R_xlen_t length) {
  // Protection costs more than a small vector does, and R is lost anyway if it has no room for one.
  constexpr R_xlen_t kSmall = 4096;
  if (length <= kSmall) return Rf_allocVector(type, length);
  auto make = [&] { return Rf_allocVector(type, length); };
  // Catching R's error costs more still, so only where one is likely does it get our class.
  constexpr R_xlen_t kHuge = R_xlen_t{1} << 27;
  if (length <= kHuge) return Rcpp::unwindProtect(make);
  SEXP made = Rcpp::unwindProtect([&] {
    return R_tryCatchError([](void* code) { return (*static_cast<decltype(make)*>(code))(); },
                           &make, [](SEXP, void*) { return R_NilValue; }, nullptr);
  });
  if (made == R_NilValue)
    throw DeviceError("R has not enough memory for a vector of " + std::to_string(length) +
                      " elements.");
  return made;
}

}  // namespace gk

// [[Rcpp::init]]
void register_poll_hook(DllInfo* /*library*/) { gk::ir::set_poll_hook(gk::check_for_interrupt); }
