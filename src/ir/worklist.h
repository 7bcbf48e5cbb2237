// The IR of an irregular program, as the front end leaves it. passes/irregular turns all of this
// into loops, atomics and barriers, so no other pass and no emitter meets it.
//
// The function's body is the host's code, which acts as if one thread ran it. An `invoke` holds a
// kernel, which every running thread runs. A `for_all` has a count as its operand and the position,
// from 0, as its parameter. Neither gives results, and nothing inside leaves for a label outside.
#pragma once

#include "ir/rewrite.h"

namespace gk::ir {

// The selector of an `irregular` node.
enum class WorklistOp : std::uint8_t {
  Items,      // A pointer to the i32 items of the worklist,
  Length,     // and an i64 count of them.
  Push,       // An i32 for the next invocation.
  Retry,      // An i32 for this one.
  Give,       // A double for the invocation's reduction,
  Reduced,    // whose result this is, on the host.
  Spare,      // A pointer to scratch i32s, twice as many as the items. Not with Retry.
  Barrier,    // Of all the running threads.
  Pass,       // An i64 that counts the runs of kernels, from 1.
  LockToken,  // An i32 that marks a lock as held. Earlier programs had others, so theirs lapse.
  Wait,       // Between attempts at a lock. Ends the thread if another has failed.
  Keep,       // Of the host's variable number `axis`: an i64 RType and a double.
  Round,      // The host's loop goes round, so the program may stop for a while.
  Pause       // It does. Only the passes make this.
};

// The selector of an `invoke`.
enum class Reduction : std::uint8_t { Sum, Min };

// The `axis` of an `invoke` whose items are used up even if it has no push.
inline constexpr int kDrains = 1;

inline Node& insert(Builder& b, WorklistOp what, Values operands = {},
                    std::optional<Type> result = std::nullopt) {
  Node& node = b.insert(Op::Worklist, std::move(operands), result);
  node.selector = static_cast<int>(what);
  return node;
}

inline bool is(const Node& node, WorklistOp what) {
  return node.op == Op::Worklist && node.selector == static_cast<int>(what);
}

inline bool contains(const Node& outer, WorklistOp what) {
  return contains(outer, [&](const Node& node) { return is(node, what); });
}

}  // namespace gk::ir
