#include "driver/function/launch_queue.h"

#include "driver/profile.h"

namespace gk {

void LaunchQueue::submit(const Launch& launch) { forward(run(launch)); }

runtime::Report LaunchQueue::run(const Launch& launch) {
  const Step step("launch", launch.name, &launch.device);
  profile_threads(launch.blocks * launch.block_threads);
  return launch.is_resident
             ? launch.code.launch_resident(launch.blocks, launch.arguments, interrupter_)
             : launch.code.launch({launch.blocks, 1, 1}, launch.arguments, interrupter_);
}

}  // namespace gk
