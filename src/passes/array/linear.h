// Integers as sums of multiples of other values, which shows what ranges cannot: that two lengths
// are equal, or that two rounds of a loop reach different elements.
#pragma once

#include <map>

#include "passes/array/tools.h"

namespace gk::flat {

struct Linear {
  std::map<Value, std::int64_t> terms;
  std::int64_t constant = 0;

  Linear plus(const Linear& other, std::int64_t factor = 1) const;
  Linear minus(const Linear& other) const { return plus(other, -1); }
  bool operator==(const Linear& other) const {
    return constant == other.constant && terms == other.terms;
  }
};

class LinearForms {
 public:
  explicit LinearForms(const Function& function) : f_(function) {}

  // Nodes are shown to it in program order. Returns whether terms cancelled or constants merged.
  bool learn(const Node& node);
  Linear operator[](Value value) const;

 private:
  const Function& f_;
  std::unordered_map<int, Linear> forms_;
};

// As an i64.
Value compute(Builder& b, const Linear& form);

}  // namespace gk::flat
