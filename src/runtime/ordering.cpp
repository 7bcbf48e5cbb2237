#include "runtime/ordering.h"

#include <algorithm>

namespace gk::runtime {
namespace {

template <class Knowledge>
void learn(Knowledge& into, const Knowledge& from) {
  for (const auto& [channel, time] : from) into[channel] = std::max(into[channel], time);
}

}  // namespace

Ordering::PartyId Ordering::party_id(ThreadId thread, int level) {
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
    for (const Party& party : warps_) learn(block_.knowledge, party.knowledge);
  }
}

void Ordering::meet(Party& party, std::size_t first, std::size_t end) {
  ++party.meetings;
  party.met = ++clock_;
  party.fenced = party.last_fence;
  for (std::size_t k = first; k < end; ++k) {
    learn(party.knowledge, threads_[k].knowledge);
    threads_[k].knowledge.clear();
  }
}

void Ordering::fence() {
  warp().last_fence = block_.last_fence = ++clock_;
  thread().fenced = {clock_, warp().met, block_.met};
}

void Ordering::acquire(const Channel* channel) {
  if (channel == nullptr) return;
  learn(thread().knowledge, channel->inherited);
  thread().knowledge[channel] = clock_++;
}

void Ordering::release(Channel*& channel) {
  const std::array<Time, kLevels>& own = thread().fenced;
  const std::array<Time, kLevels> covered = {own[kThread], std::max(own[kWarp], warp().fenced),
                                             std::max(own[kBlock], block_.fenced)};
  if (covered == std::array<Time, kLevels>{}) return;
  if (channel == nullptr) channel = &channels_.emplace_back();
  for (int level = 0; level < kLevels; ++level) {
    learn(channel->inherited, *knowledge()[level]);
    if (covered[level] == 0) continue;
    std::vector<Channel::Release>& releases = channel->releases[party_id(current_, level)];
    if (releases.empty() || releases.back().covers < covered[level])
      releases.push_back({clock_, covered[level]});
  }
}

std::array<const Ordering::Knowledge*, Ordering::kLevels> Ordering::knowledge() const {
  return {&threads_[current_.thread].knowledge, &warps_[current_.thread / ir::kWarpSize].knowledge,
          &block_.knowledge};
}

bool Ordering::is_before(const Moment& moment) const {
  const ThreadId other = moment.thread();
  const std::array<Time, kLevels> met = {clock_ + 1, warps_[current_.thread / ir::kWarpSize].met,
                                         block_.met};
  for (int level = 0; level < kLevels; ++level) {
    if (party_id(other, level) == party_id(current_, level) && moment.time < met[level])
      return true;
  }
  const auto was_released = [&](const Channel& channel, Time read, int level) {
    const auto found = channel.releases.find(party_id(other, level));
    if (found == channel.releases.end()) return false;
    const auto first = std::partition_point(
        found->second.begin(), found->second.end(),
        [&](const Channel::Release& release) { return release.covers <= moment.time; });
    return first != found->second.end() && first->time <= read;
  };
  for (const Knowledge* known : knowledge()) {
    for (const auto& [channel, read] : *known) {
      for (int level = 0; level < kLevels; ++level) {
        if (was_released(*channel, read, level)) return true;
      }
    }
  }
  return false;
}

}  // namespace gk::runtime
