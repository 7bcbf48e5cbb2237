// A call of a whole function, from its arguments to the code that will run.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/residency.h"
#include "driver/function/speculation.h"
#include "driver/inputs.h"

namespace gk {

// A Specialiser, which makes a WholeFunction.
Kept lower_whole_function(const LoweringRequest& request);

class FunctionCall {
 public:
  // `given` has R_MissingArg for each argument that is left out.
  FunctionCall(SEXP compiled, const std::vector<SEXP>& given, const Speculation& speculation);
  FunctionCall(const FunctionCall&) = delete;
  FunctionCall& operator=(const FunctionCall&) = delete;
  ~FunctionCall() { release_objects(objects); }

  const std::vector<SEXP>& arguments;
  const Matched matched;
  const Rcpp::Shield<SEXP> objects;
  WholeFunction& function;

  bool is_device_named = false;
  runtime::Device* gpu = nullptr;   // Null unless the device that is named is one.
  runtime::Device* home = nullptr;  // Where the gpuArrays among the inputs are, if there are any.

  // A slot for each parameter of the host code. The seed is left out.
  std::vector<runtime::Slot> pass_inputs(RunArrays& arrays) const;

 private:
  void find_named_device(SEXP compiled);
};

}  // namespace gk
