#include "ir/array_types.h"

#include "ir/arrays.h"

namespace gk::ir {
namespace {

// The type of a pointer that may be either. Where they conflict the first wins, and the verifier
// reports the second.
ArrayType join_types(ArrayType a, ArrayType b) {
  if (!a.is_known() || !b.is_known()) return a.is_known() ? a : b;
  return {a.kind == ArrayKind::Table ? b.kind : a.kind, b.element ? a.element : std::nullopt};
}

class TypeInference {
 public:
  TypeInference(Function& function, Phase phase, std::vector<bool> is_open)
      : f_(function),
        phase_(phase),
        is_open_(std::move(is_open)),
        constructs_(function.label_count()) {}

  void run() {
    type_parameters();
    // A second visit is needed only if a `next` changes the type of a loop's parameter.
    do {
      visit(f_.body, f_.body);
    } while (std::exchange(has_changed_loop_, false));
  }

 private:
  // A parameter is an immutable array if the code never writes it and uses it as one.
  void type_parameters() {
    std::vector<bool> is_value(f_.value_count());
    if (phase_ == Phase::Arrays) {
      walk(f_.body, [&](const Node& node) {
        if (node.op != Op::Index && node.op != Op::MoveOrCopy && node.op != Op::Library) return;
        for (const Value operand : node.operands) {
          if (operand) is_value[operand.id] = true;
        }
      });
    }
    for (const Parameter& parameter : f_.parameters) {
      const bool is_array = is_value[parameter.value.id] && !parameter.is_written;
      add(parameter.value, {is_array ? ArrayKind::Array : ArrayKind::Buffer, parameter.element});
    }
  }

  // Returns whether the value's type changed.
  bool add(Value value, ArrayType type) {
    if (!is_open_[value.id]) return false;
    const ArrayType joined = join_types(f_[value].array, type);
    return !(std::exchange(f_[value].array, joined) == joined);
  }

  bool flow(const Values& values, const Values& receivers) {
    bool has_changed = false;
    for (std::size_t k = 0; k < values.size() && k < receivers.size(); ++k)
      has_changed = (values[k] && add(receivers[k], f_[values[k]].array)) || has_changed;
    return has_changed;
  }

  void visit(const Node& node, const Node& owner) {
    if (is_construct(node.op)) {
      constructs_[node.label] = &node;
      flow(node.operands, node.parameters);
      for (const Region& region : node.regions) {
        for (const Node& inner : region) visit(inner, node);
      }
    } else if (node.op == Op::Exit) {
      if (const Node* target = constructs_[node.label]) flow(node.operands, target->results);
    } else if (node.op == Op::Next) {
      has_changed_loop_ = flow(node.operands, owner.parameters) || has_changed_loop_;
    } else if (!node.results.empty() && is_open_[node.result().id]) {
      add(node.result(), type_made_by(f_, node, phase_));
    }
  }

  Function& f_;
  const Phase phase_;
  const std::vector<bool> is_open_;      // By value: it is a pointer that had no type.
  std::vector<const Node*> constructs_;  // By label.
  bool has_changed_loop_ = false;
};

}  // namespace

ArrayType type_made_by(const Function& f, const Node& node, Phase phase) {
  const auto operand = [&](std::size_t k) { return f[node.operands.at(k)]; };
  const ArrayKind kind = value_kind(phase);
  switch (node.op) {
    case Op::Table: {
      const Values& constants = f.tables.at(node.get<TableId>().index);
      return {ArrayKind::Table,
              constants.empty() ? std::nullopt : std::optional(f.type(constants[0]))};
    }
    case Op::Allocate:
      return {ArrayKind::Buffer, f.scratch.at(node.get<ScratchId>().index).type};
    case Op::Worklist:
      return {ArrayKind::Buffer, Type::Int32};
    case Op::Select:
      return join_types(operand(1).array, operand(2).array);
    case Op::Advance:
    case Op::Convert:
      return operand(0).array;
    case Op::New:
    case Op::Elements:
    case Op::MoveOrCopy:
    case Op::Grow:
    case Op::Place:
      return {kind, node.element};
    case Op::Library:
      return {kind, signature_of(node.get<Library>()).result.value_or(node.element)};
    case Op::Collect:
    case Op::Update:
    case Op::Scatter:
    case Op::Histogram:
      return {kind, operand(node.operands.size() - 1).type};
    default:  // It comes from memory or from a routine.
      return kUntypedBuffer;
  }
}

void infer_array_types(Function& function, Phase phase, int first) {
  std::vector<bool> is_open;
  for (int id = first; id < function.value_count(); ++id) {
    const ValueInfo& info = function[Value{id}];
    if (info.type != Type::Pointer || info.kind != ValueInfo::Kind::Computed ||
        info.array.is_known())
      continue;
    is_open.resize(function.value_count());
    is_open[id] = true;
  }
  if (!is_open.empty()) TypeInference(function, phase, std::move(is_open)).run();
}

}  // namespace gk::ir
