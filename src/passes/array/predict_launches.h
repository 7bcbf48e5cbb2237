// What a run of the host code is likely to launch: so that its kernels can be compiled together,
// and for `explain()`.
#pragma once

#include <functional>

#include "passes/array/plan.h"

namespace gk::array_passes {

struct PredictedArray {
  double length = 0;
  ir::Type element = ir::Type::Double;
  bool is_result = false;
};

// A task, or else a library call.
struct PredictedStep {
  struct LibraryCall {
    ir::Library routine;
    ir::Type type;
    int site;
    std::size_t result;
  };

  std::size_t task = 0;
  Schedule schedule;
  std::optional<LibraryCall> library_call;
  std::vector<std::uint64_t> arguments;  // An array is given by its number in the prediction.
  double repeats = 1;
  bool has_unknown_size = false;  // It depends on the data, and has been guessed.
};

struct Prediction {
  std::vector<PredictedStep> steps;
  std::vector<PredictedArray> arrays;  // The first stands for any that is not known.
};

// For a run on the CPU with these arguments. `length_of` is asked about the pointers among them.
Prediction predict_run(const Plan& plan, const std::uint64_t* arguments,
                       std::optional<Mapping> forced,
                       const std::function<double(std::uint64_t)>& length_of);

// The steps that are launches of tasks. A wrong prediction costs only compile time: a launch always
// chooses its own schedule.
std::vector<PredictedStep> predict_launches(const Plan& plan, const std::uint64_t* arguments,
                                            std::optional<Mapping> forced);

}  // namespace gk::array_passes
