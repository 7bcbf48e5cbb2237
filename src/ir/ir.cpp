#include "ir/ir.h"

#include <algorithm>
#include <cstring>

#include "ir/rewrite.h"

namespace gk::ir {
namespace {

std::tuple<Type, ValueInfo::Kind, std::int64_t> constant_key(const ValueInfo& info) {
  std::int64_t bits = info.integer;
  if (is_real(info.type)) std::memcpy(&bits, &info.real, sizeof bits);
  return {info.type, info.kind, bits};
}

}  // namespace

Value Function::add_value(Type type) {
  ValueInfo info;
  info.type = type;
  values_.push_back(info);
  return {value_count() - 1};
}

Value Function::intern(const ValueInfo& info) {
  const auto [entry, is_new] = constants_.try_emplace(constant_key(info));
  if (is_new) {
    values_.push_back(info);
    entry->second = {value_count() - 1};
  }
  return entry->second;
}

Value Function::integer(Type type, std::int64_t value) {
  if (type == Type::Bool) value &= 1;
  if (type == Type::Byte) value &= 0xff;
  if (type == Type::Int32) value = static_cast<std::int32_t>(value);
  return intern({type, ValueInfo::Kind::Constant, {}, value, 0, {}});
}

Value Function::real(Type type, double value) {
  if (type == Type::Float) value = static_cast<float>(value);
  return intern({type, ValueInfo::Kind::Constant, {}, 0, value, {}});
}

Value Function::number(Type type, std::int64_t value) {
  return is_real(type) ? real(type, static_cast<double>(value)) : integer(type, value);
}

Value Function::undefined(Type type) {
  return intern({type, ValueInfo::Kind::Undefined, {}, 0, 0, {}});
}

void Function::restore(Value value, const ValueInfo& info) {
  values_[value.id] = info;
  if (info.kind != ValueInfo::Kind::Computed) constants_.try_emplace(constant_key(info), value);
}

bool Function::equals(Value value, std::int64_t number) const {
  if (!is_constant(value)) return false;
  const ValueInfo& info = (*this)[value];
  if (!is_real(info.type)) return info.integer == number;
  return number != 0 && info.real == static_cast<double>(number);
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> counts(function.value_count());
  walk(function.body, [&](const Node& node) {
    for (const Value operand : node.operands) ++counts[operand.id];
  });
  return counts;
}

bool uses(const Function& function, Op op) { return contains(function.body, op); }

Phase latest_phase(const Function& function) {
  Phase phase = Phase::Scalar;
  walk(function.body,
       [&](const Node& node) { phase = std::min(phase, info(node.op).lifetime.last); });
  return phase;
}

}  // namespace gk::ir
