// Launches one stage of a task: its grid, its workspace, and the arguments that describe them.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/launch_queue.h"
#include "passes/array/tuning.h"

namespace gk {

// What the launches of a kernel have shown of the workspace that it needs.
struct WorkspaceNeeds {
  std::vector<std::int64_t> capacities;  // Of its arrays.
  double mean_length = 0;                // A high estimate, for those that vary; 0 if unknown.
  double longest = 0;
  std::int64_t affordable_bytes = array_passes::kMaxWorkspaceBytes;
};

// They are kept if a call has to run again.
using Capacities = std::map<const TaskKernel*, WorkspaceNeeds>;

struct TaskLaunch {
  const array_passes::Task& task;
  const array_passes::Schedule& schedule;
  const TaskKernel& stage;
  runtime::Device& device;
};

// `arguments` has the task's own and the address of the states. The rest are appended.
void launch_task(const TaskLaunch& launch, std::vector<runtime::Slot>& arguments,
                 Capacities& all_capacities, LaunchQueue& queue);

}  // namespace gk
