// From a list of edges to a graph in compressed sparse row (CSR) form.
#pragma once

#include "driver/r_bridge.h"

namespace gk {

// The greatest of these node numbers. If one is not a node number, its position from 1, negated.
double find_greatest_node(SEXP ends);

struct EdgeList {
  SEXP from;  // Integers from 1 to `nodes`, as are `to`.
  SEXP to;
  SEXP weights;  // Doubles, or NULL.
  SEXP numbers;  // Integers, or NULL to number the edges from 1.
  int nodes;
  bool is_directed;
};

struct CsrGraph {
  Rcpp::RObject offsets;
  Rcpp::RObject targets;
  Rcpp::RObject weights;
  Rcpp::RObject numbers;
  int max_degree;
};

// An undirected edge is in the rows of both its ends, so a self-loop is in its row twice.
CsrGraph build_csr(const EdgeList& list);

}  // namespace gk
