#include "driver/function/small_extents.h"

#include "analysis/parameter_uses.h"
#include "ir/rewrite.h"
#include "runtime/facts.h"

namespace gk {
namespace {

constexpr std::int64_t kMaxSmallExtent = 8;
constexpr std::int64_t kMaxSmallLength = kMaxSmallExtent * kMaxSmallExtent;
constexpr std::int64_t kLongLoop = 1000;

bool has_array_operation_in_loop(const ir::Function& function) {
  return ir::contains(function.body, [](const ir::Node& node) {
    return node.op == ir::Op::Loop && ir::contains(node, ir::Op::ParallelFor);
  });
}

// The passes would fold such a call with the C library, whose last digit may not be that of the
// generated code.
bool has_math_of_extents(const ir::Function& f, std::set<ir::Value> known) {
  const auto is_known = [&](ir::Value value) {
    return f.is_constant(value) || known.count(value) != 0;
  };
  return ir::contains(f.body, [&](const ir::Node& node) {
    if (!std::all_of(node.operands.begin(), node.operands.end(), is_known)) return false;
    if (node.op == ir::Op::ParallelFor)
      known.insert(node.parameters.begin(), node.parameters.end());
    if (ir::is_pure(node.op)) known.insert(node.result());
    return node.op == ir::Op::Math;
  });
}

}  // namespace

SmallExtents::SmallExtents(const front::Program& program) {
  const ir::Function& f = program.function;
  if (!has_array_operation_in_loop(f)) return;
  const std::vector<bool> is_index = passes::find_index_parameters(f);
  std::map<ir::Value, std::size_t> positions;
  for (std::size_t k = 0; k < f.parameters.size(); ++k) {
    positions[f.parameters[k].value] = k;
    if (is_index[k] && f.type(f.parameters[k].value) != ir::Type::Pointer) sizes_.push_back(k);
  }
  for (const front::Input& input : program.inputs) {
    if (!input.is_array) continue;
    std::set<ir::Value> extents;
    std::vector<std::size_t> shape;
    for (auto value = input.values.begin() + 1; value != input.values.end(); ++value) {
      if (positions.count(*value) == 0) continue;
      extents.insert(*value);
      shape.push_back(positions[*value]);
    }
    sizes_.insert(sizes_.end(), shape.begin(), shape.end());
    if (!shape.empty() && !has_math_of_extents(f, extents)) shapes_.push_back(std::move(shape));
  }
}

FixedExtents SmallExtents::find(const runtime::Slot* arguments) const {
  FixedExtents found;
  for (const std::vector<std::size_t>& shape : shapes_) {
    const auto fix = [&](std::size_t place, std::int64_t limit) {
      const auto size = static_cast<std::int64_t>(arguments[place]);
      const bool is_small = size >= 1 && size <= limit;
      if (is_small) found[place] = size;
      return is_small;
    };
    bool are_all_small = shape.size() > 1;
    for (std::size_t k = 1; k < shape.size(); ++k)
      are_all_small = fix(shape[k], kMaxSmallExtent) && are_all_small;
    fix(shape[0], are_all_small ? kMaxSmallLength : kMaxSmallExtent);
  }
  return found;
}

bool SmallExtents::suggests_long_loops(const ir::Function& function,
                                       const runtime::Slot* arguments) const {
  return std::any_of(sizes_.begin(), sizes_.end(), [&](std::size_t place) {
    const ir::Type type = function.type(function.parameters[place].value);
    return runtime::whole_number(type, arguments[place]).value_or(0) >= kLongLoop;
  });
}

void fix_extents(ir::Function& function, const FixedExtents& extents) {
  ir::Substitution constants;
  for (const auto& [place, size] : extents) {
    const ir::Value parameter = function.parameters[place].value;
    constants.set(parameter, function.integer(function.type(parameter), size));
  }
  constants.apply(function.body);
}

}  // namespace gk
