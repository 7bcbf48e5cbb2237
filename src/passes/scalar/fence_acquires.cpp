// Fence insertion, for the acquiring side of a release-acquire pair.
//
//   %old = atomic add %flag, 0, 1     =>    %old = atomic add %flag, 0, 1
//   ... load %data ...                      fence
//                                           ... load %data ...
//
// One thread calls `threadFence()` and then changes an element atomically,
// and another gets the old value from a later atomic on that element.
//
// Atomics are relaxed, so the reader's later loads could still be served from a stale cache. Both
// PTX ("Release and Acquire Patterns") and LLVM order them only if a fence follows the read. An
// acquiring atomic would be cheaper, but it would not cover a fence and an atomic that are made by
// different threads with a barrier between them, which the race checker also accepts.
#include <algorithm>
#include <map>

#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool is_users_atomic(const Node& node) {
  return node.op == Op::Atomic && !node.get<AtomicAccess>().is_internal;
}

bool has_thread_fence(const Node& outer) { return contains(outer, is_thread_fence); }

// The arrays that an atomic may change after a `threadFence()`. Others hand nothing over.
class Flags {
 public:
  explicit Flags(const Function& function) {
    int number = 0;
    for (const Parameter& parameter : function.parameters)
      arrays_[parameter.value] = parameter.may_alias ? kAnyArgument : --number;
    // A routine's caller may call it again.
    bool is_fenced = !function.is_kernel;
    walk(function.body, [&](const Node& node) {
      if (node.op == Op::Allocate) arrays_[node.result()] = 1 + node.get<ScratchId>().index;
      is_fenced =
          is_fenced || is_thread_fence(node) || (node.op == Op::Loop && has_thread_fence(node));
      if (is_fenced && is_users_atomic(node)) flags_.push_back(array_of(node));
    });
  }

  bool may_be_read_by(const Node& atomic) const {
    const std::optional<int> array = array_of(atomic);
    return std::any_of(flags_.begin(), flags_.end(),
                       [&](std::optional<int> flag) { return !array || !flag || flag == array; });
  }

 private:
  static constexpr int kAnyArgument = 0;

  // Empty if the pointer is computed, and so may lead anywhere.
  std::optional<int> array_of(const Node& atomic) const {
    const auto found = arrays_.find(atomic.operands[0]);
    return found != arrays_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::map<Value, int> arrays_;  // Pointers with different numbers lead to different arrays.
  std::vector<std::optional<int>> flags_;
};

bool begins_with_fence(Region::const_iterator first, Region::const_iterator end) {
  const auto effect = std::find_if(first, end, [](const Node& node) { return !is_pure(node.op); });
  return effect != end && is_thread_fence(*effect);
}

}  // namespace

bool fence_acquires(Function& function) {
  if (!has_thread_fence(function.body)) return false;
  const Flags flags(function);
  const std::vector<int> uses = count_uses(function);
  walk(function.body, [&](Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); ++node) {
        if (!is_users_atomic(*node) || uses[node->result().id] == 0) continue;
        const auto next = std::next(node);
        if (!flags.may_be_read_by(*node) || begins_with_fence(next, region.end())) continue;
        Builder after(function, region, next);
        fence(after);
      }
    }
  });
  return true;
}

}  // namespace gk::passes
