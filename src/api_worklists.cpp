// Bindings for worklist programs and their graphs.
#include "api.h"
#include "driver/worklist/csr.h"
#include "driver/worklist/run.h"

namespace gk {
namespace {

Worklist& read_worklist(SEXP handle) { return *static_cast<Worklist*>(R_ExternalPtrAddr(handle)); }

passes::worklist::Switches read_switches(SEXP given) {
  const int* flags = INTEGER_RO(given);
  return {static_cast<passes::worklist::Aggregate>(flags[0]), flags[1] != 0, flags[2] != 0,
          flags[3] != 0};
}

}  // namespace
}  // namespace gk

// [[Rcpp::export(rng = false)]]
SEXP worklist_open(SEXP initial, SEXP capacity, double progress_delay) {
  using namespace gk;
  return with_conditions([&]() -> SEXP {
    return Rcpp::XPtr<Worklist>(new Worklist(initial, capacity, progress_delay));
  });
}

// [[Rcpp::export(rng = false)]]
double worklist_length(SEXP handle) {
  return static_cast<double>(gk::read_worklist(handle).length());
}

// [[Rcpp::export(rng = false)]]
SEXP worklist_items(SEXP handle) {
  return gk::with_conditions([&] { return gk::read_worklist(handle).items(); });
}

// [[Rcpp::export(rng = false)]]
bool worklist_close(SEXP handle) { return gk::read_worklist(handle).close(); }

// Returns the program's value and whether it used the worklist, or NULL if it declined to run.
// [[Rcpp::export(rng = false)]]
SEXP worklist_run(SEXP kernel, SEXP arguments, SEXP variables, SEXP caller, SEXP handle,
                  SEXP switches, bool may_decline) {
  using namespace gk;
  return with_conditions([&]() -> SEXP {
    const std::optional<WorklistResult> result = run_worklist_program(
        {kernel, arguments, variables, caller, read_switches(switches), may_decline},
        read_worklist(handle));
    if (!result) return R_NilValue;
    return Rcpp::List::create(result->value, result->used_worklist);
  });
}

// [[Rcpp::export(rng = false)]]
double greatest_node(SEXP ends) { return gk::find_greatest_node(ends); }

// [[Rcpp::export(rng = false)]]
Rcpp::List compress_rows(SEXP from, SEXP to, SEXP weights, SEXP numbers, int nodes, bool directed) {
  using Rcpp::Named;
  return gk::with_conditions([&] {
    const gk::CsrGraph graph = gk::build_csr({from, to, weights, numbers, nodes, directed});
    return Rcpp::List::create(Named("offsets") = graph.offsets, Named("targets") = graph.targets,
                              Named("weights") = graph.weights, Named("numbers") = graph.numbers,
                              Named("maxDegree") = graph.max_degree);
  });
}
