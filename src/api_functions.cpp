// Bindings for whole functions.
#include "api.h"
#include "driver/function/attempts.h"
#include "driver/function/explain.h"
#include "driver/inputs.h"
#include "driver/r_callbacks.h"

namespace gk {
namespace {

Rcpp::List places_to_r(const std::vector<front::SourceLocation>& places) {
  Rcpp::List all;
  for (const front::SourceLocation& place : places) all.push_back(to_r(place));
  return all;
}

Rcpp::List choice_to_r(const Explanation::Choice& choice) {
  using Rcpp::Named;
  const auto seconds = [](double time) { return time > 0 ? time / 1e9 : NA_REAL; };
  return Rcpp::List::create(Named("device") = choice.device->info().id,
                            Named("reason") = static_cast<int>(choice.verdict.reason) + 1,
                            Named("cpu_seconds") = seconds(choice.verdict.cpu_time),
                            Named("gpu_seconds") = seconds(choice.verdict.gpu_time));
}

Rcpp::List explanation_to_r(const Explanation& explanation) {
  using Rcpp::Named;
  Rcpp::List kernels;
  for (const Explanation::FusedKernel& kernel : explanation.kernels) {
    kernels.push_back(Rcpp::List::create(
        Named("name") = utf8(kernel.name), Named("operations") = kernel.operations,
        Named("passes") = kernel.passes, Named("fused") = places_to_r(kernel.fused),
        Named("is_nested") = kernel.is_nested, Named("is_alternative") = kernel.is_alternative,
        Named("choice") = choice_to_r(kernel.choice)));
  }
  Rcpp::List routines;
  for (const Explanation::LibraryCall& call : explanation.library_calls) {
    routines.push_back(Rcpp::List::create(Named("name") = call.name,
                                          Named("place") = places_to_r(call.place),
                                          Named("choice") = choice_to_r(call.choice)));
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

namespace callback {

Rcpp::RObject new_rewrites(SEXP compiled) { return package_function("new_rewrites")(compiled); }

Rcpp::RObject rewrite_outermost(SEXP compiled, SEXP state) {
  return package_function("rewrite_outermost")(compiled, state);
}

Rcpp::RObject rewrite_helper(SEXP function, SEXP state) {
  return package_function("rewrite_helper")(function, state);
}

void fetch_arguments(SEXP frame, SEXP state) { package_function("fetch_arguments")(frame, state); }

bool reads_its_caller(SEXP function, SEXP state) {
  return Rcpp::as<bool>(package_function("reads_its_caller")(function, state));
}

bool repays_copying(SEXP region, SEXP frame, double elements) {
  return Rcpp::as<bool>(package_function("repays_copying")(region, frame, elements));
}

bool begin_explained_call(SEXP compiled) {
  return Rcpp::as<bool>(package_function("begin_explained_call")(compiled));
}

void note_fallback(SEXP unit, const front::Site& reason, const double* details) {
  package_function("note_fallback")(unit, to_r(reason, details));
}

void note_plan(SEXP unit, const Explanation& plan) {
  package_function("note_plan")(unit, explanation_to_r(plan));
}

SEXP make_error(const front::Site& site, const double* details) { return to_r(site, details); }

}  // namespace callback
}  // namespace gk

// Functions that were saved in format 1 call this, with a list of their arguments.
// [[Rcpp::export(rng = false)]]
SEXP call_function(SEXP compiled, SEXP arguments) {
  using namespace gk;
  return with_conditions([&] {
    FrameArguments given(match_arguments(compiled, arguments));
    OutputCounts skipped_outputs;
    const CallOutcome outcome = run_function(compiled, given, skipped_outputs);
    Rf_defineVar(Rf_install("is_invisible"), Rf_ScalarLogical(outcome.form->is_invisible ? 1 : 0),
                 compiled);
    return outcome.value;
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String function_stage(SEXP compiled, std::string stage) {
  return gk::with_conditions([&] { return gk::utf8(gk::function_code(compiled, stage)); });
}
