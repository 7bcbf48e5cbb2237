// Value speculation: a group runs an ordered loop with one iteration for each member, and gets the
// bits that one thread would.
//
// In each step every member makes a trial of its iteration, from a guess at the loop's variables.
// The outcomes tell what each member should have started from, so the group keeps the iterations
// before the first wrong guess, and guesses better for the rest.
//
// - A search, or a running minimum, seldom changes its variables, so the first guess is right.
// - A member adds to an accumulator without knowing it. The addends are summed by a scan. Where
//   that would round reals differently, one member adds them in order from shared memory.
// - What each iteration sets anew is right in the second step, as is what depends on a sum.
#pragma once

#include "passes/worklist/thread_group.h"
#include "passes/worklist/trial.h"

namespace gk::passes::worklist {

// Where a loop has got to.
struct LoopState {
  ir::Value position;
  ir::Values variables;
};

struct Advance {
  LoopState reached;
  ir::Value surplus;  // The iterations that were run, less the price of each step.
};

// How many of Context::column() run_ahead() uses.
std::size_t columns_needed(const Trial& trial);

// Goes on until a trial stops, or until steps keep gaining less than `price` iterations. The
// arguments are the same for all members, and so is the result. It ends with the group
// synchronised.
Advance run_ahead(Context& cx, ir::Builder& b, const ThreadGroup& group, const Trial& trial,
                  const ir::Substitution& borrowed, const LoopState& start, ir::Value price);

}  // namespace gk::passes::worklist
