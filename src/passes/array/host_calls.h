// How host code calls the runtime.
#pragma once

#include "passes/array/plan.h"
#include "passes/array/tools.h"

namespace gk::flat {

class Services {
 public:
  // The host function has its last two parameters already.
  Services(Plan& plan, const Options& options);

  Value slots() const { return plan_.host.parameters.back().value; }

  // Ends the run if the service says so. The result is a pointer if it gives an array.
  Value call(Builder& b, Service service, const Values& arguments);
  // Puts an argument in its slot, counting from 0.
  void pass(Builder& b, std::size_t position, Value value);
  bool is_call(const Node& node, Service service) const;

 private:
  Plan& plan_;
  const Options& options_;
};

// Turns into calls what is left of arrays in the host code.
void call_services(Plan& plan, const Options& options);

// The same for its warnings, once the passes have removed those that cannot happen.
void call_warnings(Plan& plan, const Options& options);

}  // namespace gk::flat
