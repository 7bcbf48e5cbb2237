// A hook that runs R/save.R when it is written or read. Only ALTREP objects have such a thing.
#include "glue.h"
// This needs R's types first.
#include <R_ext/Altrep.h>

namespace {

R_altrep_class_t hook_class;

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP save_hook(SEXP subject) { return R_new_altrep(hook_class, subject, R_NilValue); }

// [[Rcpp::init]]
void register_save_hook(DllInfo* library) {
  hook_class = R_make_altraw_class("gpukernel_hook", "gpukernel", library);
  R_set_altrep_Length_method(hook_class, [](SEXP /*hook*/) -> R_xlen_t { return 0; });
  R_set_altvec_Dataptr_method(hook_class, [](SEXP hook, Rboolean) -> void* { return hook; });
  R_set_altrep_Duplicate_method(
      hook_class, [](SEXP hook, Rboolean /*deep*/) { return save_hook(R_altrep_data1(hook)); });
  R_set_altrep_Serialized_state_method(
      hook_class, [](SEXP hook) { return gk::call_package("saved_state", R_altrep_data1(hook)); });
  R_set_altrep_Unserialize_method(hook_class, [](SEXP /*altrep_class*/, SEXP state) {
    SEXP hook = save_hook(PROTECT(gk::call_package("restore_state", state)));
    UNPROTECT(1);
    return hook;
  });
}
