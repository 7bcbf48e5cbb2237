// The verifier. It holds each node to its row of the op list, and checks scopes, types and the ends
// of regions.
#include <algorithm>

#include "ir/array_types.h"
#include "ir/arrays.h"
#include "ir/error.h"

namespace gk::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, Phase phase, const char* stage)
      : f_(function),
        phase_(phase),
        stage_(stage),
        state_(function.value_count(), State::Unseen),
        open_(function.label_count()),
        is_left_(function.label_count()) {}

  void run() {
    for (const Parameter& parameter : f_.parameters) define(f_.body, parameter.value);
    require(f_.body.op == Op::Block && f_.body.results.size() <= 1, f_.body, "is not a body");
    verify_node(f_.body, f_.body);
  }

 private:
  enum class State : std::uint8_t { Unseen, InScope, OutOfScope };

  [[noreturn]] void reject(const Node& node, const char* fault) const {
    throw InternalError(std::string("after ") + stage_ + ", in the " +
                        kPhaseNames[static_cast<int>(phase_)] + " phase, a `" + info(node.op).name +
                        "` node " + fault);
  }

  void require(bool holds, const Node& node, const char* fault) const {
    if (!holds) reject(node, fault);
  }

  void define(const Node& node, Value value) {
    const ValueInfo& info = f_[value];
    require(info.kind == ValueInfo::Kind::Computed && state_[value.id] == State::Unseen, node,
            "defines a value again");
    require(info.array.kind != ArrayKind::Array || phase_ == Phase::Arrays, node,
            "defines an immutable array");
    state_[value.id] = State::InScope;
  }

  // A table may stand for any array, and an untyped buffer for any buffer. A pointer has no type
  // only if it is undefined on every path.
  static bool fits(ArrayType given, ArrayType wanted) {
    return !given.is_known() ||
           ((given.kind == wanted.kind || given.kind == ArrayKind::Table) &&
            (!given.element || !wanted.element || given.element == wanted.element));
  }

  bool fits(Value value, Value receiver) const {
    return f_.type(value) == f_.type(receiver) && fits(f_[value].array, f_[receiver].array);
  }

  bool all_fit(const Values& values, const Values& receivers) const {
    return std::equal(values.begin(), values.end(), receivers.begin(), receivers.end(),
                      [&](Value value, Value receiver) { return fits(value, receiver); });
  }

  bool can_read(Value pointer, ArrayKind kind, std::optional<Type> element) const {
    return f_.type(pointer) == Type::Pointer && fits(f_[pointer].array, {kind, element});
  }

  bool can_write(Value pointer, ArrayKind kind, std::optional<Type> element) const {
    return can_read(pointer, kind, element) && f_[pointer].array.kind != ArrayKind::Table;
  }

  bool all_are(const Node& node, Type type, std::ptrdiff_t first = 0) const {
    return std::all_of(node.operands.begin() + first, node.operands.end(),
                       [&](Value value) { return f_.type(value) == type; });
  }

  bool are_details(const Node& node, std::size_t first) const {
    const std::size_t count = node.operands.size() - first;
    bool flags = count % 2 == 0 && count / 2 <= kMaxDetails && node.site > 0;
    for (std::size_t k = first + 1; k < node.operands.size(); k += 2) {
      flags = flags && f_.type(node.operands[k]) == Type::Bool;
    }
    return flags;
  }

  // Whether an attribute that is a position in one of the function's lists is within it.
  bool names_an_entry(const Node& node) const {
    const auto is_within = [](auto id, const auto& list) {
      return static_cast<std::size_t>(id.index) < list.size();
    };
    if (const auto* id = std::get_if<RoutineId>(&node.attribute))
      return is_within(*id, f_.routines);
    if (const auto* id = std::get_if<TableId>(&node.attribute)) return is_within(*id, f_.tables);
    if (const auto* id = std::get_if<ScratchId>(&node.attribute)) return is_within(*id, f_.scratch);
    if (const auto* id = std::get_if<OriginId>(&node.attribute)) return is_within(*id, f_.origins);
    return true;
  }

  static bool has_right_arity(const Node& node) {
    const int count = static_cast<int>(node.operands.size());
    switch (node.op) {
      case Op::Math:
        return count == info(node.get<MathFunction>()).arity;
      case Op::Library:
        return count == signature_of(node.get<Library>()).arity;
      case Op::Atomic: {
        const Atomic kind = node.get<AtomicAccess>().kind;
        return count == (kind == Atomic::Read ? 2 : kind == Atomic::CompareAndSwap ? 4 : 3);
      }
      case Op::Reduce:
        return count == (node.get<Monoid>() == Monoid::WhichMin ? 3 : 2);
      case Op::Collect:
        return count >= 2;
      case Op::Check:
      case Op::ForAll:
        return count >= 1;
      default:
        return info(node.op).arity < 0 || count == info(node.op).arity;
    }
  }

  bool matches_library(const Node& node) const {
    const auto matches = [&](Value value, LibraryOperand wanted) {
      if (wanted == LibraryOperand::Number) return f_.type(value) == Type::Int64;
      return can_read(value, value_kind(phase_),
                      wanted == LibraryOperand::Data ? node.element : Type::Int64);
    };
    return std::equal(node.operands.begin(), node.operands.end(),
                      signature_of(node.get<Library>()).operands.begin(), matches);
  }

  bool matches_routine(const Node& node) const {
    const std::vector<Type>& wanted = f_.routines[node.get<RoutineId>().index].parameters;
    return std::equal(node.operands.begin(), node.operands.end(), wanted.begin(), wanted.end(),
                      [&](Value value, Type type) { return f_.type(value) == type; });
  }

  bool is_well_typed(const Node& node, const Node& owner) const {
    const Values& operands = node.operands;
    const auto in = [&](int k) { return f_.type(operands[k]); };
    const auto out = [&] { return f_.type(node.results.at(0)); };
    const Signature signature = info(node.op).signature;
    if (signature == Signature::Same) return all_are(node, out());
    if (signature == Signature::Compare) return all_are(node, in(0)) && out() == Type::Bool;
    const ArrayKind array = value_kind(phase_);
    switch (node.op) {
      case Op::Select:
        return in(0) == Type::Bool && fits(operands[1], node.result()) &&
               fits(operands[2], node.result());
      case Op::Convert:
        return in(0) != Type::Pointer && out() != Type::Bool;
      case Op::Reinterpret:
        return size_in_bytes(in(0)) == size_in_bytes(out());
      case Op::Shuffle:
        return in(0) == out() && in(0) != Type::Bool && in(1) == Type::Int32;
      case Op::New:
      case Op::Allocate:
      case Op::ForAll:
        return in(0) == Type::Int64;
      case Op::Free:
        return can_write(operands[0], ArrayKind::Buffer, {});
      case Op::Advance:
        return can_read(operands[0], ArrayKind::Buffer, {}) && in(1) == Type::Int64;
      case Op::Load:
        return can_read(operands[0], ArrayKind::Buffer, out()) && in(1) == Type::Int64;
      case Op::Store:
        return can_write(operands[0], ArrayKind::Buffer, in(2)) && in(1) == Type::Int64;
      case Op::Atomic:
        return can_write(operands[0], ArrayKind::Buffer, out()) && in(1) == Type::Int64 &&
               all_are(node, out(), 2);
      case Op::Index:
        return can_read(operands[0], array, out()) && in(1) == Type::Int64;
      case Op::Update:
        return can_write(operands[0], array, in(2)) && in(1) == Type::Int64;
      case Op::MoveOrCopy:
        return can_read(operands[0], array, node.element) && in(1) == Type::Int64;
      case Op::Grow:
      case Op::Place:
        return can_write(operands[0], array, node.element) && all_are(node, Type::Int64, 1);
      case Op::Elements:
        return all_are(node, node.element);
      case Op::Library:
        return matches_library(node);
      case Op::Call:
        return matches_routine(node);
      case Op::Check:
        return in(0) == Type::Bool && are_details(node, 1);
      case Op::Fail:
        return are_details(node, 0);
      case Op::RunsOn:
        return in(0) == Type::Double && out() == Type::Bool;
      case Op::Scatter:
        return in(0) == Type::Bool && can_write(operands[1], array, in(3)) && in(2) == Type::Int64;
      case Op::Histogram:
        return in(0) == Type::Bool && in(1) == Type::Int64 && in(2) == Type::Int64;
      case Op::Collect:
        return in(0) == Type::Bool && all_are(node, in(1), 1);
      case Op::Reduce:
        return in(0) == Type::Bool && out() == result_type(node.get<Monoid>(), in(1));
      case Op::Scan:
        return in(0) == out();
      case Op::Count:
      case Op::Ballot:
      case Op::Warn:
      case Op::If:
        return in(0) == Type::Bool;
      case Op::ParallelFor:
        return all_are(node, Type::Int64) && all_fit(operands, node.parameters);
      case Op::Loop:
        return all_fit(operands, node.parameters);
      case Op::Next:
        return all_fit(operands, owner.parameters);
      case Op::Exit:
        return all_fit(operands, open_[node.label]->results);
      default:
        return true;
    }
  }

  void verify_node(const Node& node, const Node& owner) {
    const OpInfo& row = info(node.op);
    require(row.lifetime.includes(phase_), node, "does not belong");
    require(node.attribute.index() == row.attribute && (row.attribute == 0 || names_an_entry(node)),
            node, "has a wrong attribute");
    require((row.roles & bit_of(node.role)) != 0, node, "has a wrong role");
    require(has_right_arity(node), node, "has a wrong number of operands");
    for (const Value value : node.operands) {
      require(value && (state_[value.id] == State::InScope ||
                        f_[value].kind != ValueInfo::Kind::Computed),
              node, "uses a value that is not in scope");
    }
    require(node.op != Op::Exit || open_[node.label] != nullptr, node, "is outside its construct");
    require(node.op != Op::Next || owner.op == Op::Loop, node, "is not directly in a loop");
    require(owner.op == Op::ParallelFor || (!is_yield(node.op) && node.op != Op::Scan), node,
            "is not directly in a `parallel_for`");
    require(is_well_typed(node, owner), node, "has wrong types");
    if (node.op == Op::Exit) is_left_[node.label] = true;
    if (is_construct(node.op)) {
      verify_construct(node);
    } else if (!node.results.empty() && f_.type(node.result()) == Type::Pointer) {
      require(fits(type_made_by(f_, node, phase_), f_[node.result()].array), node,
              "gives an array of another type than its result has");
    }
    for (const Value value : node.results) define(node, value);
  }

  void verify_construct(const Node& node) {
    require(open_[node.label] == nullptr && !is_left_[node.label], node, "has a label in use");
    require(node.regions.size() == (node.op == Op::If ? 2 : 1), node,
            "has a wrong number of regions");
    open_[node.label] = &node;
    const std::size_t outer = in_scope_.size();
    for (const Value value : node.parameters) define(node, value);
    for (const Region& region : node.regions) {
      verify_region(node, region);
      for (; in_scope_.size() > outer; in_scope_.pop_back())
        state_[in_scope_.back().id] = State::OutOfScope;
    }
    for (const Value value : node.parameters) state_[value.id] = State::OutOfScope;
    open_[node.label] = nullptr;
  }

  void verify_region(const Node& owner, const Region& region) {
    require(!region.empty(), owner, "has an empty region");
    require(owner.op != Op::ParallelFor ||
                (region.back().op == Op::Exit && region.back().label == owner.label),
            owner, "does not end with its own `exit`");
    for (const Node& node : region) {
      verify_node(node, owner);
      for (const Value value : node.results) in_scope_.push_back(value);
      const bool ends = is_jump(node.op) || (is_construct(node.op) && !is_left_[node.label]);
      // These two run their bodies on other threads, perhaps on none, so code may always follow.
      const bool may_go_on = !ends || node.op == Op::ForAll || node.op == Op::Invoke;
      require(&node == &region.back() ? ends : may_go_on, node, "is out of place in its region");
    }
  }

  const Function& f_;
  const Phase phase_;
  const char* const stage_;
  std::vector<State> state_;       // By value.
  Values in_scope_;                // The results of nodes in the open regions.
  std::vector<const Node*> open_;  // By label.
  std::vector<bool> is_left_;      // By label: an exit to it has been seen.
};

}  // namespace

void verify(const Function& function, Phase phase, const char* stage) {
  Verifier(function, phase, stage).run();
}

}  // namespace gk::ir
