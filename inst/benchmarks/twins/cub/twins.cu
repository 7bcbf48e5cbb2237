// The twins in CUB, and the entry points by which R's .C() runs one. They need no header of R's.
//
// A twin takes the R function's steps one call at a time: a whole elementwise expression is one
// kernel, and each sum, scan, sort or selection reads what that wrote. It allocates nothing while
// it is timed, waits only for what the host must know, and neither looks for NA nor compensates
// sums.
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

#include "analyses.h"
#include "shapes.h"

namespace {

#define TWIN(name) {#name, name}
const std::map<std::string, Run (*)(Problem&)> kTwins = {
    TWIN(line),
    TWIN(sum_of_squares),
    TWIN(running_total),
    TWIN(sorted),
    TWIN(row_sums),
    TWIN(column_sums),
    TWIN(score),
    TWIN(standardised),
    TWIN(group_sums),
    TWIN(counts),
    TWIN(absolute_losses),
    TWIN(k_means),
    TWIN(heat_equation),
    TWIN(metropolis),
    TWIN(bootstrap_means),
    TWIN(bootstrap_medians),
    TWIN(logistic_regression),
    TWIN(normal_mixture),
    TWIN(winsorised_mean),
    TWIN(outliers),
    TWIN(fixed_effects),
    TWIN(group_medians),
    TWIN(cox_likelihood),
    TWIN(class_probabilities),
    TWIN(density_estimate),
    TWIN(option_price),
};

// Never destroyed, since CUDA may have shut down by then.
Problem& problem = *new Problem;
Run run;

void run_and_wait() {
  run();
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
}

// No exception may reach R.
template <class Body>
void guarded(int* failed, Body body) {
  try {
    body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "twin: %s\n", error.what());
    *failed = 1;
  }
}

}  // namespace

extern "C" {

void twin_reset(int*) { problem = Problem(); }

// `extents` are the rows, the columns and the levels.
void twin_add_doubles(int* failed, const double* x, const int* extents) {
  guarded(failed, [&] { problem.add_argument(x, extents[0], extents[1], extents[2]); });
}

void twin_add_integers(int* failed, const int* x, const int* extents) {
  guarded(failed, [&] { problem.add_argument(x, extents[0], extents[1], extents[2]); });
}

void twin_prepare(int* failed, const char* const* name) {
  guarded(failed, [&] {
    run = kTwins.at(*name)(problem);
    run_and_wait();
    problem.is_first_run = false;
  });
}

void twin_run(int* failed) { guarded(failed, run_and_wait); }

void twin_result_length(int*, int* length) { *length = problem.result_length; }

void twin_result(int* failed, double* result) {
  guarded(failed, [&] {
    const std::size_t bytes = problem.result_length * sizeof(double);
    if (problem.is_result_on_host)
      std::memcpy(result, problem.result_data, bytes);
    else
      check(cudaMemcpy(result, problem.result_data, bytes, cudaMemcpyDeviceToHost));
  });
}

}  // extern "C"
