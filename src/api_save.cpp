// Bindings for saving. The hook runs R/save.R when an object is serialised or unserialised, which
// only an ALTREP object can do.
#include "api.h"

// This needs R's types first.
#include <R_ext/Altrep.h>
#include <Rversion.h>

namespace {

R_altrep_class_t hook_class;

// Only version 2 of R's format asks, as it writes the hook as plain bytes and calls nothing else.
// One byte then tells whoever reads them that something was left behind.
R_xlen_t hook_length(SEXP hook) {
  SEXP subject = R_altrep_data1(hook);
  if (subject == R_NilValue) return 0;
  return Rf_asLogical(gk::call_package("needs_hook", subject)) == 1 ? 1 : 0;
}

void* hook_address(SEXP /*hook*/, Rboolean /*writable*/) {
  static Rbyte byte = 0;
  return &byte;
}

}  // namespace

// `state` is what a loaded scope knows of its saved globals, or NULL. It is not itself written.
// [[Rcpp::export(rng = false)]]
SEXP save_hook(SEXP subject, SEXP state) { return R_new_altrep(hook_class, subject, state); }

// [[Rcpp::export(rng = false)]]
SEXP hook_state(SEXP hook) {
  const bool is_hook = ALTREP(hook) != 0 && R_altrep_inherits(hook, hook_class) != FALSE;
  return is_hook ? R_altrep_data2(hook) : R_NilValue;
}

// `identical()` would compare the hooks of two scopes, and asking a hook its length runs it.
// [[Rcpp::export(rng = false)]]
bool is_same_scope(SEXP one, SEXP other) { return one == other; }

// Whether reading this variable would evaluate nothing.
// [[Rcpp::export(rng = false)]]
bool is_forced(SEXP environment, SEXP symbol) {
  SEXP binding = gk::front::r::binding_here(environment, symbol);
  return binding != nullptr && binding != R_MissingArg && !gk::front::r::unforced(binding);
}

// [[Rcpp::init]]
void register_save_hook(DllInfo* library) {
  hook_class = R_make_altraw_class("gpukernel_hook", "gpukernel", library);
  R_set_altrep_Length_method(hook_class, hook_length);
  R_set_altvec_Dataptr_method(hook_class, hook_address);
  R_set_altrep_Duplicate_method(hook_class, [](SEXP hook, Rboolean /*deep*/) {
    return save_hook(R_altrep_data1(hook), R_altrep_data2(hook));
  });
  R_set_altrep_Serialized_state_method(
      hook_class, [](SEXP hook) { return gk::call_package("saved_state", R_altrep_data1(hook)); });
  R_set_altrep_Unserialize_method(hook_class, [](SEXP /*altrep_class*/, SEXP state) {
    return gk::call_package("restore_state", state);
  });
}

// An environment that lasts as long as `holder` does in this process, and is not saved with it.
// [[Rcpp::export(rng = false)]]
SEXP unsaved_environment(SEXP holder) {
  return gk::with_conditions([&]() -> SEXP {
    static SEXP symbol = Rf_install("handle");
    const auto* kept = gk::handle_in<Rcpp::Environment>(holder, symbol);
    if (kept != nullptr) return *kept;
    return gk::set_handle(holder, symbol, Rcpp::Environment::empty_env().new_child(false));
  });
}
