// Control flow for code that is written by hand. Each function leaves the builder after what it
// made, and its callbacks build through that same builder.
#pragma once

#include <functional>

#include "ir/builder.h"

namespace gk::ir {

inline Value i64(const Builder& b, std::int64_t number) {
  return b.function().integer(Type::Int64, number);
}

// The quotient of two i64s, rounded up. Neither is negative.
inline Value divide_up(Builder& b, Value total, Value part) {
  return b.apply(Op::FloorDiv, {b.add(total, b.sub(part, i64(b, 1))), part});
}

// `yes` may end with a jump.
void when(Builder& b, Value condition, const std::function<void()>& yes);

Values choose(Builder& b, Value condition, const std::function<Values()>& yes,
              const std::function<Values()>& no);
Value choose(Builder& b, Value condition, const std::function<Value()>& yes, Value otherwise);

// Moves a node, which comes just after the builder, into a branch that runs it on a condition. Its
// results are otherwise these values.
void run_only_if(Builder& b, Value condition, Region::iterator node, const Values& otherwise);

// Given a condition and the loop's results, leaves the loop if it holds.
using LeaveIf = std::function<void(Value, const Values&)>;

// `body` turns the loop's parameters into the next ones.
Values repeat(Builder& b, const Values& initial,
              const std::function<Values(const Values&, const LeaveIf&)>& body);

// For `first`, `first + step` and so on below `end`. The body turns a state into the next, and
// the last state is returned.
using LoopBody = std::function<Values(Value counter, const Values& state)>;
Values count(Builder& b, Value first, Value end, Value step, const Values& state,
             const LoopBody& body);
void count(Builder& b, Value first, Value end, Value step, const std::function<void(Value)>& body);

// The least i64 below `end` that passes a test which all greater ones pass too; or else `end`.
Value search(Builder& b, Value end, const std::function<Value(Value)>& passes);

// The machine's atomic operation on one element, which knows nothing of NA.
Value atomic(Builder& b, Atomic kind, Type type, Value pointer, Value offset, Values values = {});

// Makes each thread that fails run this first. No check can be removed or moved afterwards.
void before_each_failure(
    Function& function,
    const std::function<void(Builder&, int site, const Values& details)>& prepare);

// A fence of the compiler's own. These come in pairs, one to release and one to acquire.
void fence(Builder& b);
// Whether the node is a user's `threadFence()`, which may be the writer's side alone.
bool is_thread_fence(const Node& node);

}  // namespace gk::ir
