// Checks scopes, types and the ends of regions.
#include <algorithm>

#include "ir/arrays.h"
#include "ir/error.h"
#include "ir/interrupt.h"

namespace gk::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, const std::string& stage)
      : f_(function),
        stage_(stage),
        state_(function.value_count(), State::Unseen),
        open_(function.label_count()),
        left_(function.label_count()) {}

  void run() {
    for (const Parameter& parameter : f_.parameters) define(f_.body, parameter.value);
    require(f_.body.op == Op::Block && f_.body.results.size() <= 1, f_.body, "is not a body");
    verify_node(f_.body);
  }

 private:
  enum class State : std::uint8_t { Unseen, InScope, OutOfScope };

  void require(bool holds, const Node& node, const char* fault) const {
    if (holds) return;
    throw InternalError("after " + stage_ + ", a `" + info(node.op).name + "` node " + fault);
  }

  void define(const Node& node, Value value) {
    require(f_[value].kind == ValueInfo::Kind::Computed && state_[value.id] == State::Unseen, node,
            "defines a value again");
    state_[value.id] = State::InScope;
  }

  bool same_types(const Values& a, const Values& b) const {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [&](Value x, Value y) { return f_.type(x) == f_.type(y); });
  }

  bool are_details(const Node& node, std::size_t first) const {
    const std::size_t count = node.operands.size() - first;
    bool flags = count % 2 == 0 && count / 2 <= kMaxDetails && node.site > 0;
    for (std::size_t k = first + 1; k < node.operands.size(); k += 2) {
      flags = flags && f_.type(node.operands[k]) == Type::Bool;
    }
    return flags;
  }

  bool is_well_typed(const Node& node) const {
    const auto in = [&](int k) { return f_.type(node.operands[k]); };
    const auto all_are = [&](Type type) {
      return std::all_of(node.operands.begin(), node.operands.end(),
                         [&](Value value) { return f_.type(value) == type; });
    };
    const Signature signature = info(node.op).signature;
    if (signature == Signature::Same) return all_are(f_.type(node.result()));
    if (signature == Signature::Compare)
      return all_are(in(0)) && f_.type(node.result()) == Type::Bool;
    switch (node.op) {
      case Op::Select:
        return in(0) == Type::Bool && in(1) == in(2) && in(1) == f_.type(node.result());
      case Op::Convert:
        return in(0) != Type::Pointer && f_.type(node.result()) != Type::Bool;
      case Op::Reinterpret:
        return size_in_bytes(in(0)) == size_in_bytes(f_.type(node.result()));
      case Op::Shuffle:
        return in(0) == f_.type(node.result()) && in(0) != Type::Bool && in(1) == Type::Int32;
      case Op::New:
      case Op::Allocate:
        return in(0) == Type::Int64;
      case Op::Advance:
      case Op::Index:
      case Op::MoveOrCopy:
      case Op::Update:
      case Op::Grow:
      case Op::Place:
      case Op::Atomic:
      case Op::Load:
      case Op::Store:
        return in(0) == Type::Pointer && in(1) == Type::Int64;
      case Op::Call:
        return node.operands.size() == f_.routines[node.get<RoutineId>().index].parameters.size();
      case Op::Check:
        return in(0) == Type::Bool && are_details(node, 1);
      case Op::Fail:
        return are_details(node, 0);
      case Op::Scatter:
        return in(0) == Type::Bool && in(1) == Type::Pointer && in(2) == Type::Int64;
      case Op::Histogram:
        return in(0) == Type::Bool && in(1) == Type::Int64 && in(2) == Type::Int64;
      case Op::Collect:
      case Op::Reduce:
      case Op::Count:
      case Op::Ballot:
      case Op::Warn:
      case Op::If:
        return in(0) == Type::Bool;
      case Op::ParallelFor:
        return all_are(Type::Int64) && same_types(node.operands, node.parameters);
      case Op::Loop:
        return same_types(node.operands, node.parameters);
      case Op::Exit:
        return open_[node.label] != nullptr &&
               same_types(node.operands, open_[node.label]->results);
      default:
        return true;
    }
  }

  void verify_node(const Node& node) {
    const int arity = info(node.op).arity;
    require(arity < 0 || static_cast<int>(node.operands.size()) == arity, node,
            "has a wrong arity");
    for (const Value value : node.operands) {
      require(value && (f_[value].kind != ValueInfo::Kind::Computed ||
                        state_[value.id] == State::InScope),
              node, "uses a value that is not in scope");
    }
    require(is_well_typed(node), node, "has wrong types or a wrong label");
    if (node.op == Op::Exit) left_[node.label] = true;
    if (is_construct(node.op)) {
      require(open_[node.label] == nullptr && !left_[node.label], node, "has a label in use");
      open_[node.label] = &node;
      for (const Value value : node.parameters) define(node, value);
      for (const Region& region : node.regions) verify_region(node, region);
      for (const Value value : node.parameters) state_[value.id] = State::OutOfScope;
      open_[node.label] = nullptr;
    }
    for (const Value value : node.results) define(node, value);
  }

  void verify_region(const Node& owner, const Region& region) {
    require(!region.empty(), owner, "has an empty region");
    require(owner.op != Op::ParallelFor ||
                (region.back().op == Op::Exit && region.back().label == owner.label),
            owner, "does not end its rounds");
    for (const Node& node : region) {
      verify_node(node);
      require(owner.op == Op::ParallelFor || (!is_yield(node.op) && node.op != Op::Scan), node,
              "is not directly in an `over`");
      const bool ends = is_jump(node.op) || (is_construct(node.op) && !left_[node.label]);
      require(ends == (&node == &region.back()), node, "is out of place in its region");
      require(node.op != Op::Next ||
                  (owner.op == Op::Loop && same_types(node.operands, owner.parameters)),
              node, "does not match a loop");
    }
    for (const Node& node : region) {
      for (const Value value : node.results) state_[value.id] = State::OutOfScope;
    }
  }

  const Function& f_;
  const std::string& stage_;
  std::vector<State> state_;
  std::vector<const Node*> open_;  // By label.
  std::vector<bool> left_;         // By label: an exit to it has been seen.
};

}  // namespace

void verify(const Function& function, const std::string& stage) {
  poll();
  Verifier(function, stage).run();
}

}  // namespace gk::ir
