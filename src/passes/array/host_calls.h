// How host code calls the runtime.
#pragma once

#include "passes/array/plan.h"
#include "passes/array/tools.h"

namespace gk::array_passes {

class HostCalls {
 public:
  // The host function has its last two parameters already.
  HostCalls(Plan& plan, const Options& options);

  Value slots() const { return plan_.host.parameters.back().value; }

  // Ends the run if the service says so. The result is a pointer if it gives an array.
  Value call(Builder& b, HostCall service, const Values& arguments);
  // Puts an argument in its slot, counting from 0.
  void pass(Builder& b, std::size_t position, Value value);
  bool is_call(const Node& node, HostCall service) const;

 private:
  Plan& plan_;
  const Options& options_;
};

// Turns into calls what is left of arrays in the host code.
void lower_host_calls(Plan& plan, const Options& options);

// The same for its warnings, once the passes have removed those that cannot happen.
void call_warnings(Plan& plan, const Options& options);

}  // namespace gk::array_passes
