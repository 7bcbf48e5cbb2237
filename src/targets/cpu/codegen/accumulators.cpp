#include "targets/cpu/codegen/accumulators.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "targets/cpu/codegen/context.h"

namespace gk::cpu {
namespace {

// To copy an element and to merge it, with the page faults.
constexpr std::chrono::nanoseconds kElementTime{2};
// In a larger array threads seldom meet, and a copy for each would crowd the caches and memory.
constexpr std::size_t kMaxCopyBytes = std::size_t{1} << 24;

template <class T>
const T* elements(const std::vector<std::byte>& bytes) {
  return reinterpret_cast<const T*>(bytes.data());
}

// -0 is the one number that changes nothing when it is added.
template <class Real>
void fill_with_zeros(std::vector<std::byte>& bytes, std::size_t length) {
  std::fill_n(reinterpret_cast<Real*>(bytes.data()), length, -Real{0});
}

}  // namespace

std::vector<Accumulator> find_accumulators(const ir::Function& kernel) {
  const std::vector<int> uses = ir::count_uses(kernel);
  std::map<ir::Value, std::vector<const ir::Node*>> additions;
  ir::walk(kernel.body, [&](const ir::Node& node) {
    if (node.op == ir::Op::Atomic && node.get<ir::AtomicAccess>().kind == ir::Atomic::Add &&
        uses[node.result().id] == 0) {
      additions[node.operands[0]].push_back(&node);
    }
  });
  std::map<ir::Value, int> positions;
  for (const ir::Parameter& parameter : kernel.parameters) {
    positions.emplace(parameter.value, static_cast<int>(positions.size()));
  }
  std::vector<Accumulator> accumulators;
  for (const ir::Parameter& array : kernel.parameters) {
    const std::vector<const ir::Node*>& nodes = additions[array.value];
    if (nodes.empty() || static_cast<int>(nodes.size()) != uses[array.value.id]) continue;
    if (array.may_alias || positions.count(array.length) == 0 ||
        accumulators.size() == kMaxAccumulators)
      continue;
    accumulators.push_back({positions[array.value], positions[array.length],
                            kernel.type(nodes[0]->result()), nodes[0]->site});
  }
  return accumulators;
}

PrivateAccumulators::PrivateAccumulators(const std::vector<Accumulator>& accumulators,
                                         const runtime::Slot* arguments, std::int64_t threads,
                                         std::chrono::duration<double, std::nano> time) {
  for (std::size_t k = 0; k < accumulators.size(); ++k) {
    const Accumulator& accumulator = accumulators[k];
    const std::size_t length = arguments[accumulator.length];
    const std::size_t bytes = length * ir::size_in_bytes(accumulator.type);
    if (bytes == 0 || bytes > kMaxCopyBytes || kElementTime * length * threads > time) continue;
    void* array = nullptr;
    std::memcpy(static_cast<void*>(&array), &arguments[accumulator.array], sizeof array);
    Bytes start(bytes + kCacheLine);  // So that no two copies have elements in one line.
    if (accumulator.type == ir::Type::Double) {
      fill_with_zeros<double>(start, length);
    } else if (accumulator.type == ir::Type::Float) {
      fill_with_zeros<float>(start, length);
    } else {
      // Begun at zero, a copy could overflow where no order of the additions would.
      std::memcpy(start.data(), array, bytes);
    }
    copied_.push_back({accumulator, array, length, std::move(start), {}});
    contended_ &= ~contention_bit(k);
  }
}

void PrivateAccumulators::redirect(std::vector<runtime::Slot>& arguments) {
  for (Copied& copied : copied_) {
    Bytes copy = copied.start;
    arguments[copied.accumulator.array] = reinterpret_cast<runtime::Slot>(copy.data());
    const std::lock_guard lock(mutex_);
    copied.copies.push_back(std::move(copy));
  }
}

template <class Real>
void PrivateAccumulators::merge_reals(const Copied& copied) {
  auto* array = static_cast<Real*>(copied.array);
  for (const Bytes& copy : copied.copies) {
    for (std::size_t i = 0; i < copied.length; ++i) array[i] += elements<Real>(copy)[i];
  }
}

// Returns whether a sum overflowed.
template <class Integer>
bool PrivateAccumulators::merge_integers(const Copied& copied) {
  __extension__ using Wide = __int128;
  constexpr Integer kNa = std::numeric_limits<Integer>::min();
  auto* array = static_cast<Integer*>(copied.array);
  bool overflowed = false;
  for (std::size_t i = 0; i < copied.length; ++i) {
    Wide total = array[i];
    bool is_na = array[i] == kNa;
    for (const Bytes& copy : copied.copies) {
      is_na = is_na || elements<Integer>(copy)[i] == kNa;
      total += Wide{elements<Integer>(copy)[i]} - elements<Integer>(copied.start)[i];
    }
    const bool fits = total > kNa && total <= std::numeric_limits<Integer>::max();
    overflowed = overflowed || (!is_na && !fits);
    array[i] = is_na || !fits ? kNa : static_cast<Integer>(total);
  }
  return overflowed;
}

int PrivateAccumulators::merge() const {
  int site = 0;
  for (const Copied& copied : copied_) {
    const ir::Type type = copied.accumulator.type;
    if (ir::is_real(type)) {
      type == ir::Type::Double ? merge_reals<double>(copied) : merge_reals<float>(copied);
      continue;
    }
    const bool overflowed = type == ir::Type::Int32 ? merge_integers<std::int32_t>(copied)
                                                    : merge_integers<std::int64_t>(copied);
    if (overflowed && (site == 0 || copied.accumulator.site < site)) site = copied.accumulator.site;
  }
  return site;
}

}  // namespace gk::cpu
