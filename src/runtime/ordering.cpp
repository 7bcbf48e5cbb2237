#include "runtime/ordering.h"

#include <algorithm>

namespace gk::runtime {
namespace {

template <class VectorClock>
void learn(VectorClock& into, const VectorClock& from) {
  for (const auto& [channel, time] : from) into[channel] = std::max(into[channel], time);
}

}  // namespace

Ordering::ScopeId Ordering::scope_id(ThreadId thread, int level) {
  const int member = level == kThread ? thread.thread
                     : level == kWarp ? thread.thread / ir::kWarpSize
                                      : 0;
  return {thread.block, member * kLevels + level};
}

void Ordering::turn_to(ThreadId id) {
  if (id.block != current_.block) {
    threads_.clear();
    warps_.clear();
    block_ = {};
  }
  current_ = id;
  const std::size_t first = id.thread / ir::kWarpSize * ir::kWarpSize;
  if (threads_.size() <= first) {
    threads_.resize(first + ir::kWarpSize);
    warps_.resize(threads_.size() / ir::kWarpSize);
  }
  // That a thread goes on from a barrier shows that all have come to it.
  if (thread().warp_arrivals > warp().meetings) meet(warp(), first, first + ir::kWarpSize);
  if (thread().block_arrivals > block_.meetings) {
    meet(block_, 0, threads_.size());
    for (const Scope& scope : warps_) learn(block_.clocks, scope.clocks);
  }
}

void Ordering::meet(Scope& scope, std::size_t first, std::size_t end) {
  ++scope.meetings;
  scope.met = ++clock_;
  scope.fenced = scope.last_fence;
  for (std::size_t k = first; k < end; ++k) {
    learn(scope.clocks, threads_[k].clocks);
    threads_[k].clocks.clear();
  }
}

void Ordering::fence() {
  warp().last_fence = block_.last_fence = ++clock_;
  thread().fenced = {clock_, warp().met, block_.met};
}

void Ordering::acquire(const Channel* channel) {
  if (channel == nullptr) return;
  learn(thread().clocks, channel->inherited);
  thread().clocks[channel] = clock_++;
}

void Ordering::release(Channel*& channel) {
  const std::array<Time, kLevels>& own = thread().fenced;
  const std::array<Time, kLevels> covered = {own[kThread], std::max(own[kWarp], warp().fenced),
                                             std::max(own[kBlock], block_.fenced)};
  if (covered == std::array<Time, kLevels>{}) return;
  if (channel == nullptr) channel = &channels_.emplace_back();
  for (int level = 0; level < kLevels; ++level) {
    learn(channel->inherited, *clocks()[level]);
    if (covered[level] == 0) continue;
    std::vector<Channel::Release>& releases = channel->releases[scope_id(current_, level)];
    if (releases.empty() || releases.back().covers < covered[level])
      releases.push_back({clock_, covered[level]});
  }
}

std::array<const Ordering::VectorClock*, Ordering::kLevels> Ordering::clocks() const {
  return {&threads_[current_.thread].clocks, &warps_[current_.thread / ir::kWarpSize].clocks,
          &block_.clocks};
}

bool Ordering::is_before(const Moment& moment) const {
  const ThreadId other = moment.thread();
  const std::array<Time, kLevels> met = {clock_ + 1, warps_[current_.thread / ir::kWarpSize].met,
                                         block_.met};
  for (int level = 0; level < kLevels; ++level) {
    if (scope_id(other, level) == scope_id(current_, level) && moment.time < met[level])
      return true;
  }
  const auto was_released = [&](const Channel& channel, Time read, int level) {
    const auto found = channel.releases.find(scope_id(other, level));
    if (found == channel.releases.end()) return false;
    const auto first = std::partition_point(
        found->second.begin(), found->second.end(),
        [&](const Channel::Release& release) { return release.covers <= moment.time; });
    return first != found->second.end() && first->time <= read;
  };
  for (const VectorClock* known : clocks()) {
    for (const auto& [channel, read] : *known) {
      for (int level = 0; level < kLevels; ++level) {
        if (was_released(*channel, read, level)) return true;
      }
    }
  }
  return false;
}

}  // namespace gk::runtime
