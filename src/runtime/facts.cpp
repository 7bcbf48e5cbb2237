#include "runtime/facts.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gk::runtime {
namespace {

// A product of two 26-bit numbers is exact in a double, and a sum of 30-bit ones fits an integer.
int size_class(double size) {
  return size <= 0x1p26 ? 26 : size < 0x1p30 ? 30 : size <= 0x1p48 ? 48 : 0;
}

template <class T>
double read(const Slot& slot) {
  T value{};
  std::memcpy(&value, &slot, sizeof value);
  return static_cast<double>(value);
}

int classify(ir::Type type, const Slot& slot) {
  const std::optional<std::int64_t> value = whole_number(type, slot);
  const int bits = value ? size_class(static_cast<double>(std::abs(*value))) : 0;
  if (bits == 0 || (type == ir::Type::Int32 && bits > 30)) return 0;
  return *value >= 1 ? bits : -bits;
}

}  // namespace

std::optional<std::int64_t> whole_number(ir::Type type, const Slot& slot) {
  if (type != ir::Type::Double && !ir::is_integer(type)) return std::nullopt;
  const double value = type == ir::Type::Double  ? read<double>(slot)
                       : type == ir::Type::Int32 ? read<std::int32_t>(slot)
                                                 : read<std::int64_t>(slot);
  if (value != std::floor(value) || std::abs(value) > 0x1p48) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

void Facts::observe(const ir::Function& kernel, const std::vector<bool>& is_index,
                    const LaunchShape& shape, const Slot* arguments, bool has_aliases) {
  block_ = shape.block;
  limits_threads_ = shape.threads.has_value();
  has_aliases_ = has_aliases;
  std::int64_t threads = 0;
  for (int axis = 0; axis < 3; ++axis)
    threads = std::max(threads, shape.grid[axis] * shape.block[axis]);
  thread_bits_ = size_class(static_cast<double>(threads));
  bits_.assign(is_index.size(), 0);
  for (std::size_t k = 0; k < bits_.size(); ++k) {
    if (is_index[k])
      bits_[k] =
          static_cast<std::int8_t>(classify(kernel.type(kernel.parameters[k].value), arguments[k]));
  }
}

void Facts::apply(ir::Function& kernel) const {
  kernel.block_size = block_;
  for (std::size_t k = 0; k < capacities_.size(); ++k) kernel.scratch[k].capacity = capacities_[k];
  kernel.max_threads = std::int64_t{1} << thread_bits_;
  for (std::size_t k = 0; k < bits_.size(); ++k) {
    ir::Parameter& parameter = kernel.parameters[k];
    parameter.may_alias = has_aliases_;
    parameter.read_only =
        !has_aliases_ && !parameter.is_written && kernel.type(parameter.value) == ir::Type::Pointer;
    if (bits_[k] == 0) continue;
    const std::int64_t size = std::int64_t{1} << std::abs(bits_[k]);
    const std::int64_t least = parameter.bounds ? parameter.bounds->first : -size;
    parameter.bounds = {bits_[k] > 0 ? 1 : least, size};
  }
}

}  // namespace gk::runtime
