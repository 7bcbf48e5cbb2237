#include "driver/pending_work.h"

#include <algorithm>
#include <set>

#include "ir/error.h"

namespace gk {
namespace {

using WorkList = std::vector<std::shared_ptr<PendingWork>>;

// Never destroyed: the work holds R objects, and R has gone when static destructors run.
WorkList& busy() {
  static auto* const work = new WorkList;
  return *work;
}

}  // namespace

void track(const std::shared_ptr<PendingWork>& work) {
  if (std::find(busy().begin(), busy().end(), work) != busy().end()) return;
  forget_idle_streams();
  busy().push_back(work);
}

void forget_idle_streams() {
  const auto is_idle = [](const auto& work) { return work->is_idle(); };
  busy().erase(std::remove_if(busy().begin(), busy().end(), is_idle), busy().end());
}

bool has_busy_streams(const runtime::Device& device) {
  return std::any_of(busy().begin(), busy().end(), [&](const auto& work) {
    return &work->device() == &device && !work->is_idle();
  });
}

std::vector<std::string> devices_with_busy_streams() {
  std::set<std::string> ids;
  for (const auto& work : busy()) ids.insert(work->device().info().id);
  return {ids.begin(), ids.end()};
}

void wait_for_streams(const runtime::Device* device) {
  if (busy().empty()) return;
  for (const auto& work : WorkList(busy())) {
    if (device != nullptr && &work->device() != device) continue;
    work->finish();
    work->report();
  }
  forget_idle_streams();
}

void release_stream_arrays() {
  for (const auto& work : WorkList(busy())) {
    try {
      work->finish();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next wait meets it again.
    }
  }
  forget_idle_streams();
}

}  // namespace gk
