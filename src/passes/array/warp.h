// Reductions and scans among the threads of a warp, by shuffles.
#pragma once

#include "passes/array/parallel_for.h"

namespace gk::array_passes {

// The threads of a warp that share a loop: `count` lanes, which are `spacing` apart. Both are
// powers of two. The warp's other lanes form further such sets.
struct Lanes {
  int count = kWarpSize;
  int spacing = 1;
};

// An associative operation on states, given the earlier one and the later one.
using Combine = std::function<Values(const Values&, const Values&)>;

// The state as one lane of the warp has it. `source` is an i32, and may differ among the lanes.
Values shuffle(Builder& b, Values state, Value source);
Values from_lane(Builder& b, Values state, int lane);

// The total of the lanes' states, in each of them.
Values across_warp(Builder& b, const Combine& combine, Values state, Lanes lanes = {});

// The total of the states up to and including this lane's.
Values along_warp(Builder& b, const Combine& combine, Values state);

// An i64 with a bit for each lane whose vote is true. All the lanes must come here together.
Value ballot(Builder& b, Value vote);

// How many lanes vote true, as i64s. One ballot does the work of a scan's shuffles.
struct Votes {
  Value so_far;  // Up to and including this lane.
  Value total;
};
Votes count_votes(Builder& b, Value vote);

// The state of the lane before this one, or `first` in the first lane.
Values from_previous_lane(Builder& b, const Values& state, const Values& first);

}  // namespace gk::array_passes
