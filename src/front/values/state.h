// The variables at a point in the code.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "front/values/value.h"

namespace gk::front {

// An argument that is evaluated when it is first used.
struct Promise {
  SEXP expression;  // R_MissingArg if it was not given; null where reading it is an error.
  Frame* frame;
  SourceLocation place;
};

// Where `is_set` is false, reading the variable forces the promise, or without one looks further
// out, as R would.
struct Binding {
  std::optional<Value> value;
  ir::Value is_set;
  std::optional<Promise> promise;
};

using BindingPtr = std::shared_ptr<const Binding>;

// A variable of one call of one function.
using Slot = int;

// Copied at every branch and call, so copies share their entries until one is changed.
class State {
 public:
  using Entry = std::pair<Slot, BindingPtr>;

  BindingPtr operator[](Slot slot) const {
    const auto entry = std::lower_bound(entries_->begin(), entries_->end(), slot, precedes);
    return entry != entries_->end() && entry->first == slot ? entry->second : nullptr;
  }

  // A null binding removes the variable.
  void set(Slot slot, BindingPtr binding) {
    if (entries_.use_count() > 1) entries_ = std::make_shared<Entries>(*entries_);
    const auto entry = std::lower_bound(entries_->begin(), entries_->end(), slot, precedes);
    if (entry == entries_->end() || entry->first != slot) {
      if (binding) entries_->emplace(entry, slot, std::move(binding));
    } else if (binding) {
      entry->second = std::move(binding);
    } else {
      entries_->erase(entry);
    }
  }

  // Adds the slots in which the two differ.
  void find_differences(const State& other, std::set<Slot>& slots) const {
    if (entries_ == other.entries_) return;
    Entries different;
    std::set_symmetric_difference(entries_->begin(), entries_->end(), other.entries_->begin(),
                                  other.entries_->end(), std::back_inserter(different));
    for (const Entry& entry : different) slots.insert(entry.first);
  }

 private:
  using Entries = std::vector<Entry>;

  static bool precedes(const Entry& entry, Slot slot) { return entry.first < slot; }

  std::shared_ptr<Entries> entries_ = std::make_shared<Entries>();
};

}  // namespace gk::front
