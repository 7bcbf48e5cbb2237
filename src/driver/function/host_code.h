// What is compiled for a whole function: host code for each placement, and the kernels of its tasks
// as launches come to need them.
#pragma once

#include "driver/function/small_extents.h"
#include "driver/specialise.h"
#include "passes/array/plan.h"

namespace gk {

// One stage of a task.
struct TaskKernel {
  array_passes::Kernel kernel;
  std::vector<runtime::Slot> constants;       // The arguments of its last parameters.
  std::shared_ptr<runtime::Executable> code;  // Null until its first launch.
};

// A task in one mapping on one device.
struct TaskVariant {
  array_passes::Shape shape;
  runtime::Device* device;
  runtime::Backend backend;
  // The stages, and then their combiners. Each is built when it is first needed.
  std::vector<std::unique_ptr<TaskKernel>> kernels;
  bool has_run = false;
};

class HostCode {
 public:
  HostCode(array_passes::Plan made, array_passes::Placement placement, bool reorders,
           FixedExtents extents);

  const array_passes::Plan plan;
  const array_passes::Placement placement;
  const bool reorders;
  const FixedExtents extents;
  // The site of the user's loop that holds all the others in the host code; 0 if none does.
  const int outermost_loop;

  // The first call also compiles the kernels that a run with these arguments is likely to launch,
  // if other cores can share the work.
  runtime::Executable& executable(const runtime::Slot* arguments,
                                  std::optional<array_passes::Mapping> forced);
  // For a task that is about to run.
  TaskVariant& variant(std::size_t task, const array_passes::Schedule& schedule,
                       runtime::Device& device);
  const TaskKernel& compiled_stage(const array_passes::Task& task, TaskVariant& variant, int stage);
  const TaskKernel& compiled_combiner(const array_passes::Task& task, TaskVariant& variant,
                                      int stage) {
    return compiled_stage(task, variant, task.stages + stage);
  }
  // The shape that ran last, or else the most usual one.
  array_passes::Shape usual_shape(std::size_t task) const;

 private:
  std::list<TaskVariant>::iterator find_variant(std::size_t task,
                                                const array_passes::Schedule& schedule,
                                                runtime::Device& device);
  void compile_ahead(const runtime::Slot* arguments, std::optional<array_passes::Mapping> forced);

  std::shared_ptr<runtime::Executable> executable_;
  std::vector<std::list<TaskVariant>> variants_;  // Of each task. The one that ran last is first.
};

class WholeFunction final : public Specialisation {
 public:
  explicit WholeFunction(front::Program lowered);

  // The site at which host code fails when the runtime has ended the run. No message has it.
  int stop_site() const { return static_cast<int>(program.sites.size()) + 1; }

  // Only the numbers among the arguments are read.
  std::shared_ptr<HostCode> host_code(array_passes::Placement placement, bool reorders,
                                      const runtime::Slot* arguments);
  std::shared_ptr<HostCode> latest() const { return codes_.empty() ? nullptr : codes_.back(); }
  // The function, with what is known of its parameters.
  ir::Function function() const;

 private:
  FixedExtents extents_to_fix(const runtime::Slot* arguments) const;

  // The scalar parameters that feed subscripts, and have been integral and at most kMaxIndex in
  // size in every call so far. This is coarser than runtime::Facts, which also tells signs and
  // sizes apart, because each change here compiles the whole function again.
  std::vector<std::size_t> small_indices_;
  SmallExtents small_extents_;
  std::vector<std::shared_ptr<HostCode>> codes_;
};

}  // namespace gk
