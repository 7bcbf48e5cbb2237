// Launches one stage of a task: its grid, its workspace, and the arguments that describe them.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/launch_queue.h"

namespace gk {

// The capacities of each kernel's workspace arrays. They are kept if a call has to run again.
using Capacities = std::map<const TaskKernel*, std::vector<std::int64_t>>;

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
