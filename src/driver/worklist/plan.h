// A worklist program as it is lowered for one execution model and one setting of the switches.
#pragma once

#include <deque>

#include "driver/kernel/variants.h"
#include "driver/specialise.h"
#include "passes/worklist/lower.h"

namespace gk {

struct WorklistPlan {
  WorklistPlan(const std::shared_ptr<Specialisation>& source, bool is_resident,
               const passes::worklist::Switches& switches);
  WorklistPlan(const WorklistPlan&) = delete;
  WorklistPlan& operator=(const WorklistPlan&) = delete;

  const std::weak_ptr<Specialisation> source;
  // The program is one kernel whose blocks all run at once. Otherwise one thread of the host runs
  // it, and forks each parallel loop.
  const bool is_resident;
  const passes::worklist::Switches switches;

  const passes::worklist::Lowered lowered;
  KernelVariants program;
  std::deque<KernelVariants> loops;
};

// `kernel` is the R object that `source` was specialised from, and holds the plans.
std::shared_ptr<WorklistPlan> find_plan(SEXP kernel, const std::shared_ptr<Specialisation>& source,
                                        const runtime::Device& device,
                                        const passes::worklist::Switches& switches);

}  // namespace gk
