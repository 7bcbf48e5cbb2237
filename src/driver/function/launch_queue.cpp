#include "driver/function/launch_queue.h"

#include <cstring>

#include "driver/profile.h"

namespace gk {

LaunchQueue::~LaunchQueue() {
  if (gpu_ != nullptr) gpu_->restart();
}

void LaunchQueue::use(runtime::Device& device) {
  runtime::WorkQueue* const queue = device.work_queue();
  if (queue == nullptr) {
    if (gpu_ != nullptr) gpu_->flush();  // So that both devices work at once.
    return;
  }
  is_used_since_poll_ = true;
  if (queue == gpu_) return;
  ensure(gpu_ == nullptr, "a run uses one GPU");
  // A finaliser may start a run within another, whose failure must not cancel this one's launches.
  queue->restart();
  gpu_ = queue;
}

void LaunchQueue::enqueue(const Launch& launch, runtime::WorkQueue::Listener listener) {
  use(launch.device);
  const Step step("launch", launch.name, &launch.device);
  profile_threads(launch.blocks * launch.block_threads);
  gpu_->launch(launch.code, {launch.blocks, 1, 1}, launch.arguments, launch.is_resident,
               std::move(listener));
}

void LaunchQueue::submit(const Launch& launch) {
  if (has_failed_) return;
  if (launch.device.work_queue() == nullptr) return forward(run(launch));
  enqueue(launch, [this, code = &launch.code, iteration = iteration_](runtime::Report report) {
    code->translate(report);
    receive(report, iteration);
  });
}

runtime::Report LaunchQueue::run(const Launch& launch) {
  if (has_failed_) return {};
  if (launch.device.work_queue() == nullptr) {
    use(launch.device);
    const Step step("launch", launch.name, &launch.device);
    profile_threads(launch.blocks * launch.block_threads);
    return launch.is_resident ? launch.code.launch_resident(launch.blocks, launch.arguments, *this)
                              : launch.code.launch({launch.blocks, 1, 1}, launch.arguments, *this);
  }
  awaited_ = {};
  enqueue(launch, [this](const runtime::Report& report) { awaited_ = report; });
  settle();
  // The caller may try again.
  if (awaited_.failed_site != 0) gpu_->restart();
  launch.code.translate(awaited_);
  return awaited_;
}

void LaunchQueue::forward(const runtime::Report& report) {
  if (report.failed_site == 0 && report.warned_sites == runtime::Report().warned_sites) return;
  settle();
  receive(report, iteration_);
  deliver();
}

void LaunchQueue::zero(runtime::Device& device, runtime::Slot address, std::size_t bytes) {
  constexpr std::size_t kWord = 4;
  if (device.work_queue() == nullptr)
    return void(std::memset(runtime::address_in(address), 0, bytes));
  use(device);
  gpu_->fill(address, 0, kWord, bytes / kWord);
}

void LaunchQueue::receive(const runtime::Report& report, std::int64_t iteration) {
  if (has_failed_) return;
  arrived_.emplace_back(report, iteration);
  has_failed_ = report.failed_site != 0;
}

void LaunchQueue::deliver() {
  while (!arrived_.empty()) {
    const auto [report, iteration] = arrived_.front();
    arrived_.pop_front();
    listener_(report, iteration);
  }
}

void LaunchQueue::settle() {
  if (gpu_ == nullptr) return;
  {
    const Step waiting;
    gpu_->wait();
  }
  backlog_ = 0;
  deliver();
}

bool LaunchQueue::limit_backlog(double nanoseconds) {
  constexpr double kMaxBacklog = 5e7;
  backlog_ += nanoseconds;
  if (backlog_ < kMaxBacklog) return false;
  settle();
  return true;
}

// Code that has stopped launching may be in a long loop that R, having failed, would not reach.
bool LaunchQueue::should_stop() noexcept {
  try {
    if (gpu_ != nullptr && !std::exchange(is_used_since_poll_, false)) gpu_->wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next wait meets it again.
  }
  return has_failed_ || interrupter_.should_stop();
}

}  // namespace gk
