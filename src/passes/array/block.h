// Barriers, reductions and scans among the threads of a GPU's block, through shared memory.
#pragma once

#include <map>

#include "passes/array/stages.h"

namespace gk::array_passes {

// An array that a block's threads share.
Node& allocate_shared(Builder& b, Type type, std::int64_t length);

// Every thread of the block must come to the code that this writes. With a `width` above 1, the
// block finds that many results at once: a thread takes part in the one of its number modulo the
// width.
class Block {
 public:
  // `entry` is at the start of the kernel.
  Block(const Builder& entry, int threads, int width);

  // All are i64s.
  Value thread() const { return thread_; }
  Value warp() const { return warp_; }
  Value lane() const { return lane_; }
  int warps() const { return warps_; }

  // From here on, all threads end at a barrier if one has called `give_up()` before it. Otherwise
  // they would use numbers that it has not written.
  void end_together();
  void give_up(Builder& b) const;

  void barrier(Builder& b) const;
  // The i64 that the first thread computes, in all of them.
  Value broadcast(Builder& b, const std::function<Value()>& compute);

  struct Sums {
    Values before;  // Of the warps before this one.
    Values total;
  };
  // Given the total of each warp.
  Sums across(Builder& b, const Operators& operators, const Values& state);

  // The total of `count` states for each result. `scans` replaces each by the total of those before
  // it, and needs a width of 1.
  Values combine(Builder& b, const Operators& operators, const StateRows& rows, Value count,
                 bool scans);

 private:
  // One array of each type serves all uses, which barriers keep apart.
  Value shared(Type type, std::int64_t length);

  Builder entry_;
  const int warps_;
  const int width_;
  Value thread_;
  Value warp_;
  Value lane_;
  Value has_given_up_;
  std::map<Type, Node*> arrays_;
};

}  // namespace gk::array_passes
