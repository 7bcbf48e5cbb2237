// The facts about a launch that its kernel is specialised on, so that the passes can drop checks.
// Each fact is coarse, because each new combination of them costs a compile.
#pragma once

#include <vector>

#include "runtime/launch_shape.h"

namespace gk::runtime {

// The number in a slot, if it is integral and at most 2^48 in size.
std::optional<std::int64_t> whole_number(ir::Type type, const Slot& slot);

class Facts {
 public:
  // `is_index` marks the parameters whose sizes are worth knowing. `has_aliases` is whether an
  // array that is written is also passed under another name.
  void observe(const ir::Function& kernel, const std::vector<bool>& is_index,
               const LaunchShape& shape, const Slot* arguments, bool has_aliases);
  // The capacity of each scratch array.
  void set_capacities(const std::vector<std::int64_t>& capacities) { capacities_ = capacities; }
  void apply(ir::Function& kernel) const;
  bool limits_threads() const { return limits_threads_; }

  bool operator==(const Facts& other) const {
    return block_ == other.block_ && limits_threads_ == other.limits_threads_ &&
           thread_bits_ == other.thread_bits_ && bits_ == other.bits_ &&
           has_aliases_ == other.has_aliases_ && capacities_ == other.capacities_;
  }

 private:
  Dim3 block_{};
  bool limits_threads_ = false;
  int thread_bits_ = 0;
  // For each parameter, n if it is integral and from 1 to 2^n, -n if it is integral and within 2^n
  // of 0, and otherwise 0.
  std::vector<std::int8_t> bits_;
  bool has_aliases_ = false;
  std::vector<std::int64_t> capacities_;
};

}  // namespace gk::runtime
