#include "scheduler.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "cost_model.h"

namespace ptxsim {
namespace {

// Two blocks are enough to race. Each further one costs cache, so it joins only when none has
// finished for this many rounds: they may be spinning until it does.
constexpr size_t kInitialBlocks = 2;
constexpr uint64_t kPatience = 16;

// Lanes in a spin loop poll once a round. A round ends when nothing else can run, or after this
// many turns for each block.
constexpr uint64_t kRoundTurns = 256;

// A store does not stay in a cache for ever.
constexpr uint64_t kWriteBackRounds = 256;

// How often, in turns, a lane runs alone although others are behind it, in case they wait for it.
// The lanes may then be slow to meet again, which a meter would count.
constexpr uint64_t kFairnessPeriod = 64;
constexpr uint64_t kMeteredFairnessPeriod = 4096;

class Scheduler {
 public:
  Scheduler(Launch& launch, const Schedule& schedule)
      : launch_(launch), schedule_(schedule), state_(schedule.seed), total_(volume(launch.grid)) {
    // A stride that shares no factor with the count visits every block once.
    next_ = random() % total_;
    do stride_ = 1 + random() % total_;
    while (std::gcd(stride_, total_) != 1);
  }

  void run() {
    const bool starts_all = schedule_.is_scattered || launch_.is_cooperative;
    while (can_add_block() && (starts_all || blocks_.size() < kInitialBlocks)) add_block();
    for (uint64_t round = 1; !blocks_.empty(); ++round) {
      run_round();
      if (++fruitless_rounds_ > kPatience && can_add_block()) add_block();
      if (round % kWriteBackRounds == 0)
        for (const auto& block : blocks_)
          if (block->cache) block->cache->release();
      if (card().watchdog_seconds > 0) consult_watchdog();
    }
  }

 private:
  bool can_add_block() const { return started_ < total_ && blocks_.size() < schedule_.capacity; }

  void add_block() {
    start(*blocks_.emplace_back(std::make_unique<Block>(launch_)));
    fruitless_rounds_ = 0;
  }

  void run_round() {
    for (const auto& block : blocks_)
      for (Warp& warp : block->warps) warp.spinning = 0;
    size_t awake = blocks_.size();  // Those that can run come first.
    for (uint64_t turns = kRoundTurns * awake; turns > 0 && awake > 0; --turns) {
      const size_t chosen = below(awake);
      Block& block = *blocks_[chosen];
      if (!take_turn(block)) {
        std::swap(blocks_[chosen], blocks_[--awake]);
      } else if (block.live_threads == 0 && !replace(block)) {
        std::swap(blocks_[chosen], blocks_[--awake]);
        blocks_.erase(blocks_.begin() + awake);
      }
    }
    stalls_ += awake == 0;
  }

  // Ends a block, and starts the next in its place if there is one.
  bool replace(Block& block) {
    if (block.cache) block.cache->release();
    if (block.meter) block.meter->finish();
    fruitless_rounds_ = stalls_ = 0;
    if (started_ == total_) return false;
    start(block);
    return true;
  }

  // Stops a launch as soon as one block has taken too long. The caller judges the whole.
  void consult_watchdog() const {
    double seconds = stalls_ * poll_seconds();
    for (const auto& block : blocks_)
      seconds = std::max(seconds, block->meter->usage().cycles / card().hertz());
    check_watchdog(seconds);
  }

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

  // Returns false if all that the block can do is spin.
  bool take_turn(Block& block) {
    const size_t count = block.warps.size();
    Lanes spinning = 0;
    for (size_t tried = 0, at = below(count); tried < count; ++tried) {
      Warp& warp = block.warps[at];
      if (warp.runnable()) {
        // Short turns expose races and long ones are fast, so lengths span several scales.
        const int steps = 1 + below(4 << below(10));
        warp.run(steps, choose_lanes(warp));
        return true;
      }
      spinning |= warp.spinning;
      if (++at == count) at = 0;
    }
    if (!spinning) report_deadlock(block);
    return false;
  }

  Lanes choose_lanes(const Warp& warp) {
    if (schedule_.is_scattered && below(2) == 0) return random();
    const uint64_t period = launch_.meter ? kMeteredFairnessPeriod : kFairnessPeriod;
    return below(period) == 0 ? any_group(warp) : kAllLanes;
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
  const Schedule schedule_;
  uint64_t state_;
  const uint64_t total_;
  uint64_t started_ = 0;
  // Since a block last finished: the rounds, and those that ended with every thread waiting.
  uint64_t fruitless_rounds_ = 0;
  uint64_t stalls_ = 0;
  uint64_t next_;
  uint64_t stride_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace

void run_grid(Launch& launch, const Schedule& schedule) { Scheduler(launch, schedule).run(); }

}  // namespace ptxsim
