#include "driver/save.h"

namespace gk {

void refuse_partly_saved(SEXP scope) {
  static SEXP symbol = Rf_install("hook");
  if (scope == nullptr) return;
  SEXP hook = Rf_getAttrib(scope, symbol);
  if (TYPEOF(hook) != RAWSXP || ALTREP(hook) != 0 || Rf_xlength(hook) == 0) return;
  throw ArgumentError(
      "This code was saved with `version = 2`, which left behind the global variables that it "
      "reads. Save it with `version = 3`, which is R's default.");
}

}  // namespace gk
