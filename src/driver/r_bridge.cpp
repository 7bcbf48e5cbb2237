#include "driver/r_bridge.h"

namespace gk {

Rcpp::String utf8(const std::string& text) { return {text, CE_UTF8}; }

void check_for_interrupt() {
  Rcpp::unwindProtect([] {
    // R looks at its time limits only on every sixth call.
    for (int call = 0; call < 6; ++call) R_CheckUserInterrupt();
    return R_NilValue;
  });
}

void with_unwind_protection(const std::function<void()>& body) {
  std::exception_ptr thrown;
  Rcpp::unwindProtect([&] {
    try {
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
    return R_NilValue;
  });
  if (thrown) std::rethrow_exception(thrown);
}

SEXP field(SEXP object, SEXP symbol) {
  SEXP value = TYPEOF(object) == ENVSXP ? front::r::lookup_here(object, symbol) : nullptr;
  if (value == nullptr)
    throw ArgumentError("An object is damaged: it has no `" + front::r::text(symbol) + "`.");
  return value;
}

SEXP allocate_vector(SEXPTYPE type, R_xlen_t length) {
  // Unwind protection costs more than a small vector, and R cannot go on anyway if it lacks one.
  constexpr R_xlen_t kSmall = 4096;
  if (length <= kSmall) return Rf_allocVector(type, length);
  auto make = [&] { return Rf_allocVector(type, length); };
  // Catching R's error costs more still, so it gets our class only where a failure is likely.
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
