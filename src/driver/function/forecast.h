// Where the steps of a call would run, found without running it.
#pragma once

#include "driver/function/offload.h"

namespace gk {

struct Forecast {
  Verdicts verdicts;
  runtime::Device* gpu = nullptr;  // Null if no step would run on one.
};

// `arguments` are the host code's, and `inputs` knows the arrays among them.
Forecast forecast(const array_passes::Plan& plan, const std::vector<runtime::Slot>& arguments,
                  const ArraySource& inputs, const Freedom& freedom);

}  // namespace gk
