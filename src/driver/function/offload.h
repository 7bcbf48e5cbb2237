// Chooses the device and the schedule for each step of one run.
//
// With no device named, a call begins in the code that it would have on a machine with no GPU. If a
// step turns out to be worth a GPU, the call starts again in code that can use either device.
#pragma once

#include "driver/function/offload_policy.h"
#include "passes/array/plan.h"

namespace gk {

// What the choice needs to know of a run's arrays, each of which is given by its slot.
class ArraySource {
 public:
  virtual ~ArraySource() = default;
  virtual double length(runtime::Slot array) const = 0;
  virtual double bytes_to_move(runtime::Slot array, bool to_gpu) const = 0;
  // Whether it was made to be returned to R.
  virtual bool is_result(runtime::Slot array) const = 0;
};

// Where a run's steps may go.
struct Freedom {
  array_passes::Placement placement = array_passes::Placement::Cpu;
  runtime::Device* gpu = nullptr;  // Null for Placement::Cpu.
  // Why there is nothing to choose, if so.
  std::optional<Verdict::Reason> fixed_by;
};

struct Verdicts {
  Verdict of(StepId step) const;

  std::map<StepId, Verdict> decided;
  Verdict::Reason otherwise = Verdict::Reason::TooShort;
};

// Ends a run on the CPU, so that it can start again beside this GPU, which is open.
struct RestartWithGpu {
  runtime::Device* gpu;
};

// The mapping that the option `gpukernel.version` forces, if any.
std::optional<array_passes::Mapping> mapping_option();

class Offload {
 public:
  struct Choice {
    runtime::Device* device;
    array_passes::Schedule schedule;
  };

  // A forecast opens no GPU, and gives the device that a step would restart for.
  Offload(const array_passes::Plan& plan, const ArraySource& arrays, Freedom freedom,
          bool is_forecast = false);

  // These three may throw RestartWithGpu. They decide for the next `repeats` executions.
  Choice for_task(std::size_t task, const runtime::Slot* arguments, double repeats = 1);
  runtime::Device& for_library(ir::Library routine, ir::Type type, int site,
                               const runtime::Slot* arguments, runtime::Slot result,
                               double repeats = 1);
  // Whether the host code should take the GPU's algorithm for work on these arrays.
  bool prefers_gpu(std::int64_t question, double work, const std::vector<runtime::Slot>& arrays);

  std::optional<array_passes::Mapping> forced_mapping() const { return forced_; }
  Verdicts verdicts() const;

 private:
  bool stays_at_once(double work, double repeats);
  void add_array(Demand& demand, runtime::Slot array, ir::Type element, bool is_read,
                 bool is_written) const;
  runtime::Device& choose(StepId step, const Demand& demand, double repeats);

  const array_passes::Plan& plan_;
  const ArraySource& arrays_;
  Freedom freedom_;
  const bool is_forecast_;
  const std::optional<array_passes::Mapping> forced_;
  OffloadPolicy policy_;
};

}  // namespace gk
