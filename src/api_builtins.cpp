// The front end's table of builtins, as R sees it.
#include <map>
#include <string>
#include <vector>

#include "api.h"

// After Rcpp's headers, which must come before R's.
#include "front/eval/builtin.h"
#include "front/r.h"
#include "runtime/disk_cache.h"

namespace {

bool needs_constants(const gk::front::Builtin& builtin) {
  return builtin.has(gk::front::kPure) && builtin.handler != nullptr;
}

}  // namespace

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
          Rcpp::Named("needs_constants") = needs_constants(builtin),
          Rcpp::Named("is_variable") = builtin.has(kVariable),
          Rcpp::Named("array_method") =
              method != nullptr ? std::vector{*method} : std::vector<std::string>{});
    }
    return Rcpp::List(Rcpp::wrap(rows));
  });
}

// The names of "all" of them, of the "outputs", or of those that are compiled only on constants. A
// process that finds all its code on disk then has no need to build the table.
// [[Rcpp::export(rng = false)]]
std::vector<std::string> builtin_names(std::string which) {
  using namespace gk::front;
  const auto list = [&] {
    std::vector<std::string> names;
    for (const auto& [name, builtin] : builtin_table()) {
      const bool is_of_kind = which == "outputs" ? builtin.has(kOutputs) : needs_constants(builtin);
      if (!builtin.has(kPrimitive) && (which == "all" || is_of_kind)) names.push_back(name);
    }
    return names;
  };
  return gk::with_conditions([&] { return gk::runtime::disk::memoise("builtins " + which, list); });
}

// [[Rcpp::export(rng = false)]]
SEXP pruned_code(SEXP code) { return gk::front::r::pruned(code); }
