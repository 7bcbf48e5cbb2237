// What is compiled for a whole function: host code for each placement, and the kernels of its tasks
// as they come to be wanted.
#pragma once

#include "driver/specialise.h"
#include "passes/array/plan.h"

namespace gk {

struct TaskKernel {
  array_passes::Kernel kernel;
  std::shared_ptr<runtime::Executable> code;
};

// The stages of one version of a task, on one device.
struct TaskVariant {
  array_passes::Mapping version;
  bool is_narrow;
  runtime::Device* device;
  runtime::Backend backend;
  std::vector<TaskKernel> stages;
};

class HostCode {
 public:
  HostCode(array_passes::Plan made, array_passes::Placement placement, bool reorders);

  const array_passes::Plan plan;
  const array_passes::Placement placement;
  const bool reorders;

  runtime::Executable& executable();
  const TaskVariant& variant(std::size_t task, const array_passes::Schedule& schedule,
                             runtime::Device& device);
  // The one that ran last, or the most usual.
  array_passes::Schedule usual_schedule(std::size_t task) const;

 private:
  std::shared_ptr<runtime::Executable> executable_;
  std::vector<std::list<TaskVariant>> variants_;  // The latest comes first.
};

class WholeFunction final : public Specialisation {
 public:
  explicit WholeFunction(front::Program lowered);

  // Where host code fails when the runtime has ended the run. No message has this number.
  int stop_site() const { return static_cast<int>(program.sites.size()) + 1; }

  // `arguments` has the numbers among the parameters.
  std::shared_ptr<HostCode> host_code(array_passes::Placement placement, bool reorders,
                                      const runtime::Slot* arguments);
  std::shared_ptr<HostCode> latest() const { return codes_.empty() ? nullptr : codes_.back(); }
  // With what is known of its parameters.
  ir::Function function() const;

 private:
  // The single numbers that feed subscripts, and have so far been whole and modest.
  std::vector<std::size_t> whole_;
  std::vector<std::shared_ptr<HostCode>> codes_;
};

}  // namespace gk
