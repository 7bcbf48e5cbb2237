#include "scheduler.h"

#include <memory>
#include <numeric>

namespace ptxsim {
namespace {

// Two blocks are enough to race. Each further one costs cache, so it joins only when none has
// finished for this many turns: they may be spinning until it does.
constexpr size_t kInitialBlocks = 2;
constexpr uint64_t kPatience = 4096;

// How often, in turns, a lane runs alone although others are behind it, in case they wait for it.
constexpr uint64_t kFairnessPeriod = 64;

class Scheduler {
 public:
  Scheduler(Launch& launch, uint32_t capacity, uint64_t seed)
      : launch_(launch), capacity_(capacity), state_(seed), total_(volume(launch.grid)) {
    // A stride that shares no factor with the count visits every block once.
    next_ = random() % total_;
    do stride_ = 1 + random() % total_;
    while (std::gcd(stride_, total_) != 1);
  }

  void run() {
    uint64_t fruitless_turns = 0;
    while (started_ < total_ || !blocks_.empty()) {
      const bool wanted = blocks_.size() < kInitialBlocks || fruitless_turns > kPatience;
      if (wanted && started_ < total_ && blocks_.size() < capacity_) {
        start(*blocks_.emplace_back(std::make_unique<Block>(launch_)));
        fruitless_turns = 0;
        continue;
      }
      const size_t chosen = below(blocks_.size());
      Block& block = *blocks_[chosen];
      take_turn(block);
      ++fruitless_turns;
      if (block.live_threads > 0) continue;
      fruitless_turns = 0;
      if (started_ < total_) {
        start(block);
      } else {
        blocks_.erase(blocks_.begin() + chosen);
      }
    }
  }

 private:
  // SplitMix64.
  uint64_t random() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  uint32_t below(uint32_t bound) { return (random() >> 32) * bound >> 32; }

  void start(Block& block) {
    const Dim3& grid = launch_.grid;
    block.start({static_cast<uint32_t>(next_ % grid[0]),
                 static_cast<uint32_t>(next_ / grid[0] % grid[1]),
                 static_cast<uint32_t>(next_ / grid[0] / grid[1])});
    next_ = (next_ + stride_) % total_;
    ++started_;
  }

  void take_turn(Block& block) {
    const size_t count = block.warps.size();
    for (size_t tried = 0, at = below(count); tried < count; ++tried) {
      Warp& warp = block.warps[at];
      if (warp.runnable()) {
        // Short turns expose races and long ones are fast, so lengths span several scales.
        const int steps = 1 + below(4 << below(10));
        return warp.run(steps, below(kFairnessPeriod) == 0 ? any_group(warp) : kAllLanes);
      }
      if (++at == count) at = 0;
    }
    report_deadlock(block);
  }

  // The lanes that share a pc with one drawn at random.
  Lanes any_group(const Warp& warp) {
    Lanes rest = warp.runnable();
    for (uint32_t skipped = below(lane_count(rest)); skipped > 0; --skipped) rest &= rest - 1;
    Lanes group = 0;
    for_each_lane(warp.runnable(), [&](int lane) {
      if (warp.pc[lane] == warp.pc[first_lane(rest)]) group |= lane_bit(lane);
    });
    return group;
  }

  static void report_deadlock(const Block& block) {
    std::map<uint32_t, int> waiting;
    const Warp* example = nullptr;
    for (const Warp& warp : block.warps) {
      for_each_lane(warp.alive, [&](int lane) { ++waiting[warp.last_instruction(lane).line]; });
      if (warp.alive && !example) example = &warp;
    }
    std::string text = "deadlock: a barrier can never complete";
    for (const auto& [line, threads] : waiting)
      text += "; " + std::to_string(threads) + " waiting at line " + std::to_string(line);
    const int lane = first_lane(example->alive);
    example->fault(kLaunchFailed, example->last_instruction(lane), lane, text);
  }

  Launch& launch_;
  const uint32_t capacity_;
  uint64_t state_;
  const uint64_t total_;
  uint64_t started_ = 0;
  uint64_t next_;
  uint64_t stride_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace

void run_grid(Launch& launch, uint32_t capacity, uint64_t seed) {
  Scheduler(launch, capacity, seed).run();
}

}  // namespace ptxsim
