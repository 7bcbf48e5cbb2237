#include "ir/pass_manager.h"

#include <algorithm>

#include "ir/array_types.h"
#include "ir/dump.h"
#include "ir/interrupt.h"

namespace gk::ir {

void finish_pass(Function& function, Phase phase, const char* name, int first_new_value) {
  infer_array_types(function, phase, first_new_value);
  verify(function, phase, name);
  dump(function, name, phase, true);
}

PassManager::PassManager(Function& function, Phase phase, const char* source)
    : function_(function), phase_(phase) {
  finish_pass(function_, phase_, source);
}

bool PassManager::run_pass(const char* name, std::optional<Phase> later,
                           const std::function<bool()>& pass) {
  poll();
  const int first_new_value = function_.value_count();
  const bool is_idle = std::find(idle_.begin(), idle_.end(), name) != idle_.end();
  const bool has_changed = !is_idle && pass();
  if (has_changed || later) {
    idle_.clear();
    phase_ = later.value_or(phase_);
    finish_pass(function_, phase_, name, first_new_value);
  } else {
    if (!is_idle) idle_.emplace_back(name);
    dump(function_, name, phase_, false);
  }
  return has_changed;
}

}  // namespace gk::ir
