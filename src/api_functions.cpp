// Bindings for whole functions.
#include "api.h"
#include "driver/function/attempts.h"
#include "driver/function/explain.h"

namespace gk {
namespace {

Rcpp::List places_to_r(const std::vector<front::SourceLocation>& places) {
  Rcpp::List all;
  for (const front::SourceLocation& place : places) all.push_back(to_r(place));
  return all;
}

Rcpp::List explanation_to_r(const Explanation& explanation) {
  using Rcpp::Named;
  Rcpp::List kernels;
  for (const Explanation::FusedKernel& kernel : explanation.kernels) {
    kernels.push_back(Rcpp::List::create(
        Named("name") = utf8(kernel.name), Named("operations") = kernel.operations,
        Named("passes") = kernel.passes, Named("fused") = places_to_r(kernel.fused),
        Named("is_nested") = kernel.is_nested, Named("is_alternative") = kernel.is_alternative));
  }
  Rcpp::List routines;
  for (const Explanation::LibraryCall& call : explanation.library_calls) {
    routines.push_back(
        Rcpp::List::create(Named("name") = call.name, Named("place") = places_to_r(call.place)));
  }
  Rcpp::List serial;
  for (const Explanation::SequentialLoop& loop : explanation.serial_loops) {
    serial.push_back(Rcpp::List::create(Named("reason") = loop.reason + 1,
                                        Named("place") = places_to_r(loop.place)));
  }
  return Rcpp::List::create(Named("kernels") = kernels, Named("routines") = routines,
                            Named("serial") = serial,
                            Named("device") = explanation.device->info().id);
}

}  // namespace
}  // namespace gk

// Saved functions hold the name of this routine, so it must not change.
// [[Rcpp::export(rng = false)]]
SEXP call_function(SEXP compiled, SEXP arguments) {
  return gk::with_conditions([&] { return gk::run_function(compiled, arguments); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List explain_function(SEXP compiled, SEXP arguments) {
  using namespace gk;
  return with_conditions([&] { return explanation_to_r(explain(compiled, arguments)); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String function_stage(SEXP compiled, std::string stage) {
  return gk::with_conditions([&] { return gk::utf8(gk::function_code(compiled, stage)); });
}
