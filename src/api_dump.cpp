// The option `gpukernel.dump`, which prints the IR after each pass: TRUE for all passes, or their
// names.
#include <cstring>

#include "driver/r_bridge.h"
#include "ir/dump.h"

namespace gk {
namespace {

bool is_dump_wanted(const char* pass) {
  static SEXP symbol = Rf_install("gpukernel.dump");
  SEXP option = Rf_GetOption1(symbol);
  if (TYPEOF(option) == LGLSXP) return XLENGTH(option) == 1 && LOGICAL(option)[0] == TRUE;
  for (R_xlen_t k = 0; TYPEOF(option) == STRSXP && k < XLENGTH(option); ++k) {
    if (std::strcmp(CHAR(STRING_ELT(option, k)), pass) == 0) return true;
  }
  return false;
}

// Printing checks for an interrupt, and so may jump.
void write_dump(const std::string& text) {
  Rcpp::unwindProtect([&] {
    Rprintf("%s", text.c_str());
    return R_NilValue;
  });
}

}  // namespace
}  // namespace gk

// [[Rcpp::init]]
void register_dump_hook(DllInfo* library) {
  (void)library;  // Rcpp needs the parameter to have a name.
  gk::ir::set_dump_hook({gk::is_dump_wanted, gk::write_dump});
}
