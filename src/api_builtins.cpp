// The front end's table of builtins, as R sees it.
#include <map>
#include <string>
#include <vector>

#include "api.h"

// After Rcpp's headers, which must come before R's.
#include "front/eval/builtin.h"
#include "front/r.h"

// The rows of the builtins that users can name. `array_method` may name a function of the prelude.
// [[Rcpp::export(rng = false)]]
Rcpp::List builtin_rows() {
  using namespace gk::front;
  return gk::with_conditions([] {
    std::map<std::string, Rcpp::List> rows;
    for (const auto& [name, builtin] : builtin_table()) {
      if (builtin.has(kPrimitive)) continue;
      const std::string* method = builtin.method("array");
      rows[name] = Rcpp::List::create(
          Rcpp::Named("formals") = builtin.formals, Rcpp::Named("refused") = builtin.refused,
          Rcpp::Named("is_variable") = builtin.has(kVariable),
          Rcpp::Named("is_output") = builtin.has(kOutputs),
          Rcpp::Named("array_method") =
              method != nullptr ? std::vector{*method} : std::vector<std::string>{});
    }
    return Rcpp::List(Rcpp::wrap(rows));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP pruned_code(SEXP code) { return gk::front::r::pruned(code); }
