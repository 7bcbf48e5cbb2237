#include "codegen/progression.h"

#include <limits>

namespace gk::codegen {
namespace {

using ir::Op;
using llvm::Value;

class Finder {
 public:
  explicit Finder(const Group& group) : group_(group), b_(group.builder) {}

  std::optional<Progression> of_node(const ir::Node& node) const {
    const ir::Values& in = node.operands;
    if (node.op == Op::Select) return choice(node);
    const std::optional<Progression> a = of(in.front());
    const std::optional<Progression> b = of(in.back());
    if (!a || !b) return std::nullopt;
    Progression result{a->first, group_.uniformity(node.result()).stride,
                       b_.CreateAnd(a->holds, b->holds)};
    switch (node.op) {
      case Op::Convert:
        return result;
      case Op::Add:
        result.first = b_.CreateAdd(a->first, b->first);
        return result;
      case Op::Sub:
        result.first = b_.CreateSub(a->first, b->first);
        return result;
      case Op::Mul:
        result.first = b_.CreateMul(a->first, b->first);
        return result;
      case Op::FloorMod:
        return between(result, b_.getInt64(0), b_.CreateSub(b->first, b_.getInt64(1)),
                       b_.CreateICmpSGT(b->first, b_.getInt64(0)));
      case Op::Min:
      case Op::Max: {
        if (a->stride != 0 && b->stride != 0) return std::nullopt;
        Value* bound = a->stride == 0 ? a->first : b->first;
        result.first = a->stride == 0 ? b->first : a->first;
        return node.op == Op::Min ? between(result, nullptr, bound, b_.getTrue())
                                  : between(result, bound, nullptr, b_.getTrue());
      }
      default:
        return std::nullopt;
    }
  }

  // Also requires `condition`, and that all lanes are between the limits that are not null.
  Progression between(Progression x, Value* least, Value* most, Value* condition) const {
    Value* last = b_.CreateAdd(x.first, b_.getInt64(x.stride * (group_.lanes - 1)));
    const auto [low, high] = x.stride < 0 ? std::pair(last, x.first) : std::pair(x.first, last);
    x.holds = b_.CreateAnd({x.holds, condition, b_.CreateICmpSLE(low, high)});
    if (least != nullptr) x.holds = b_.CreateAnd(x.holds, b_.CreateICmpSLE(least, low));
    if (most != nullptr) x.holds = b_.CreateAnd(x.holds, b_.CreateICmpSLE(high, most));
    return x;
  }

  // A vector of i32s would wrap where the i64 does not, and the two must never disagree.
  Progression fitting(const Progression& x, ir::Value value) const {
    if (group_.function.type(value) != ir::Type::Int32) return x;
    using Limits = std::numeric_limits<std::int32_t>;
    return between(x, b_.getInt64(Limits::min()), b_.getInt64(Limits::max()), b_.getTrue());
  }

 private:
  std::optional<Progression> of(ir::Value value) const {
    const std::optional<Progression> found = group_.progression(value);
    return found && group_.uniformity(value).linear() ? fitting(*found, value) : found;
  }

  // The likely side is the one that steps, or else the last.
  std::optional<Progression> choice(const ir::Node& node) const {
    const ir::Value condition = node.operands[0];
    const bool takes_first = group_.uniformity(node.operands[1]).stride != 0 &&
                             group_.uniformity(node.operands[2]).stride == 0;
    std::optional<Progression> likely = of(node.operands[takes_first ? 1 : 2]);
    if (!likely) return std::nullopt;
    Value* test = group_.held_like(condition, condition);
    Value* strays = group_.in_any_lane(takes_first ? b_.CreateNot(test) : test);
    const std::optional<Progression> other = of(node.operands[takes_first ? 2 : 1]);
    if (group_.is_uniform(condition) && other && other->stride == likely->stride) {
      return Progression{b_.CreateSelect(strays, other->first, likely->first), likely->stride,
                         b_.CreateSelect(strays, other->holds, likely->holds)};
    }
    likely->holds = b_.CreateAnd(likely->holds, b_.CreateNot(strays));
    return likely;
  }

  const Group& group_;
  Builder& b_;
};

}  // namespace

std::optional<Progression> find_progression(const Group& group, const ir::Node& node) {
  const ir::Value result = node.result();
  if (group.uniformity(result).kind != ir::Uniformity::Kind::LikelyLinear ||
      !ir::is_integer(group.function.type(result))) {
    return std::nullopt;
  }
  const Finder finder(group);
  const std::optional<Progression> found = finder.of_node(node);
  if (!found) return std::nullopt;
  return finder.fitting(*found, result);
}

bool can_prove_within(const Group& group, const ir::Node& test) {
  return test.op == Op::Within && !group.is_uniform(test.operands[0]) &&
         group.has_progression(test.operands[0]) && group.is_uniform(test.operands[1]);
}

// Subscripts that step evenly are all within an extent if the first and last are.
Value* prove_within(const Group& group, const ir::Node& test) {
  if (!can_prove_within(group, test)) return nullptr;
  Builder& b = group.builder;
  const Progression index = group.progression(test.operands[0]).value();
  const auto is_within = [&](std::int64_t distance) {
    return b.CreateICmpULT(b.CreateAdd(index.first, b.getInt64(distance - 1)),
                           group.base(test.operands[1]));
  };
  return b.CreateAnd({index.holds, is_within(0), is_within(index.stride * (group.lanes - 1))});
}

}  // namespace gk::codegen
