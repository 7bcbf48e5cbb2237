// An irregular program as it is lowered for one kind of device and one setting of the switches.
#pragma once

#include "driver/specialise.h"
#include "passes/worklist/lower.h"

namespace gk {

struct Plan {
  std::weak_ptr<Specialisation> source;
  bool is_for_cpu;
  passes::worklist::Switches switches;

  passes::worklist::Lowered layout;  // Its functions have moved to the two below.
  std::unique_ptr<Specialisation> program;
  std::vector<std::unique_ptr<Specialisation>> loops;
};

// `kernel` is the R object that `source` was specialised from, and keeps the plans.
std::shared_ptr<Plan> find_plan(SEXP kernel, const std::shared_ptr<Specialisation>& source,
                                bool is_for_cpu, const passes::worklist::Switches& switches,
                                passes::worklist::RunLoop run_loop);

}  // namespace gk
