#include "driver/worklist/csr.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "driver/interrupter.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

constexpr int kMaxNodes = std::numeric_limits<int>::max() - 1;
constexpr int kRowsBetweenPolls = 1 << 14;

template <class T>
T* fresh(SEXP vector, T* data) {
  cpu::ask_for_huge_pages(data, Rf_xlength(vector) * sizeof(T));
  return data;
}

// A target and an edge's place in the list, so that sorting a row orders it by both.
std::uint64_t arc(int target, R_xlen_t edge) {
  return static_cast<std::uint64_t>(target) << 32 | static_cast<std::uint64_t>(edge);
}

}  // namespace

double find_greatest_node(SEXP ends) {
  const auto scan = [&](const auto* nodes) {
    double greatest = 0;
    for (R_xlen_t k = 0, count = Rf_xlength(ends); k < count; ++k) {
      const auto node = static_cast<double>(nodes[k]);
      if (!(node >= 1 && node <= kMaxNodes) || node != static_cast<int>(node))
        return -static_cast<double>(k + 1);
      greatest = std::max(greatest, node);
    }
    return greatest;
  };
  return TYPEOF(ends) == INTSXP ? scan(INTEGER_RO(ends)) : scan(REAL_RO(ends));
}

CsrGraph build_csr(const EdgeList& list) {
  const auto [from, to, weights, numbers, nodes, directed] = list;
  const int* tails = INTEGER_RO(from);
  const int* heads = INTEGER_RO(to);
  const R_xlen_t edges = Rf_xlength(from);
  const R_xlen_t count = directed ? edges : 2 * edges;
  const Rcpp::RObject offset_vector = allocate_vector(INTSXP, R_xlen_t{nodes} + 1);
  int* offsets = INTEGER(offset_vector);
  std::fill_n(offsets, R_xlen_t{nodes} + 1, 0);
  for (R_xlen_t k = 0; k < edges; ++k) {
    ++offsets[tails[k] - 1];
    if (!directed) ++offsets[heads[k] - 1];
  }
  const int max_degree = *std::max_element(offsets, offsets + nodes + 1);
  // Each row is filled from its end, which leaves its offset at its start.
  std::partial_sum(offsets, offsets + nodes + 1, offsets);
  const std::unique_ptr<std::uint64_t[]> arcs(new std::uint64_t[count]);
  cpu::ask_for_huge_pages(arcs.get(), count * sizeof arcs[0]);
  for (R_xlen_t k = edges - 1; k >= 0; --k) {
    arcs[--offsets[tails[k] - 1]] = arc(heads[k], k);
    if (!directed) arcs[--offsets[heads[k] - 1]] = arc(tails[k], k);
  }
  RInterrupter interrupter;
  for (int u = 0; u < nodes; ++u) {
    if (u % kRowsBetweenPolls == 0 && interrupter.should_stop()) interrupter.resume();
    std::sort(arcs.get() + offsets[u], arcs.get() + offsets[u + 1]);
  }

  const Rcpp::RObject target_vector = allocate_vector(INTSXP, count);
  const Rcpp::RObject number_vector = allocate_vector(INTSXP, count);
  int* targets = fresh(target_vector, INTEGER(target_vector));
  int* numbered = fresh(number_vector, INTEGER(number_vector));
  const int* given = numbers != R_NilValue ? INTEGER_RO(numbers) : nullptr;
  const auto edge_of = [&](R_xlen_t k) { return static_cast<int>(arcs[k] & 0xffffffff); };
  for (R_xlen_t k = 0; k < count; ++k) {
    targets[k] = static_cast<int>(arcs[k] >> 32);
    numbered[k] = given != nullptr ? given[edge_of(k)] : edge_of(k) + 1;
  }
  Rcpp::RObject weight_vector;
  if (weights != R_NilValue) {
    weight_vector = allocate_vector(REALSXP, count);
    double* placed = fresh(weight_vector, REAL(weight_vector));
    const double* listed = REAL_RO(weights);
    for (R_xlen_t k = 0; k < count; ++k) placed[k] = listed[edge_of(k)];
  }
  return {offset_vector, target_vector, weight_vector, number_vector, max_degree};
}

}  // namespace gk
