// The happens-before relation: which of a launch's accesses precede which on any device.
//
// It follows one run, in which blocks come one after another, and a thread that has arrived at a
// barrier does nothing more until all have. A clock ticks at each synchronisation.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "ir/ir.h"

namespace gk::runtime {

// Both count from 0, with x varying fastest.
struct ThreadId {
  std::int64_t block = 0;
  int thread = 0;
};

struct Moment {
  std::int64_t block = 0;
  std::int64_t time : 52;
  std::int64_t thread_in_block : 12;

  ThreadId thread() const { return {block, static_cast<int>(thread_in_block)}; }
};

class Ordering {
 public:
  // What has been handed over through one element.
  struct Channel;

  // The rest are about this thread.
  void turn_to(ThreadId thread);

  Moment now() const { return {current_.block, clock_, current_.thread}; }
  bool is_before(const Moment& moment) const;

  void arrive_in_block() { ++thread().block_arrivals; }
  void arrive_in_warp() { ++thread().warp_arrivals; }
  void fence();
  // The halves of an atomic. The channel is null until something has been released to it.
  void acquire(const Channel* channel);
  void release(Channel*& channel);

 private:
  using Time = std::int64_t;
  // For each channel, when it was last read, by this scope or by one that came before.
  using VectorClock = std::map<const Channel*, Time>;

  // A thread is in three scopes: itself, its warp and its block.
  enum Level : std::uint8_t { kThread, kWarp, kBlock, kLevels };
  using ScopeId = std::pair<std::int64_t, int>;
  static ScopeId scope_id(ThreadId thread, int level);

  struct Scope {
    int meetings = 0;
    Time met = 0;         // What its threads did before this is in order for all of them.
    Time last_fence = 0;  // By any of them.
    Time fenced = 0;      // The last fence before they met.
    VectorClock clocks;
  };

  struct Thread {
    int warp_arrivals = 0;
    int block_arrivals = 0;
    std::array<Time, kLevels> fenced{};  // How much of each scope's past its last fence covered.
    VectorClock clocks;
  };

  Thread& thread() { return threads_[current_.thread]; }
  Scope& warp() { return warps_[current_.thread / ir::kWarpSize]; }
  std::array<const VectorClock*, kLevels> clocks() const;
  void meet(Scope& scope, std::size_t first, std::size_t end);

  ThreadId current_{-1, 0};
  Time clock_ = 1;
  std::vector<Thread> threads_;
  std::vector<Scope> warps_;
  Scope block_;
  std::deque<Channel> channels_;

 public:
  struct Channel {
    struct Release {
      Time time;
      Time covers;  // What the scope did before this.
    };
    std::map<ScopeId, std::vector<Release>> releases;
    VectorClock inherited;
  };
};

}  // namespace gk::runtime
