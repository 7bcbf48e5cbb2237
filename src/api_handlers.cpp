// The front end's table of handlers, as R sees it.
#include "driver/r_bridge.h"

// After Rcpp's headers, which must come before R's.
#include "front/eval/argument_matching.h"

// For each handler, by name, the names of its arguments; or NULL, for one that is a variable.
// [[Rcpp::export(rng = false)]]
Rcpp::List handler_arguments() {
  using gk::front::Handler;
  const std::vector<std::string> names = gk::front::handler_names();
  Rcpp::List table(names.size());
  for (R_xlen_t k = 0; k < table.size(); ++k) {
    const Handler& handler = *gk::front::find_handler(names[k]);
    if (handler.use != Handler::Use::Variable) table[k] = Rcpp::wrap(handler.formals);
  }
  table.names() = Rcpp::wrap(names);
  return table;
}

// [[Rcpp::export(rng = false)]]
SEXP pruned_code(SEXP code) { return gk::front::r::pruned(code); }
