// Integers as sums of multiples of other values, which shows what ranges cannot: that two lengths
// are equal, or that two rounds of a loop reach different elements.
#pragma once

#include <map>

#include "passes/array/tools.h"

namespace gk::array_passes {

struct AffineForm {
  std::map<Value, std::int64_t> terms;
  std::int64_t constant = 0;

  AffineForm plus(const AffineForm& other, std::int64_t factor = 1) const;
  AffineForm minus(const AffineForm& other) const { return plus(other, -1); }
  bool operator==(const AffineForm& other) const {
    return constant == other.constant && terms == other.terms;
  }
};

class LinearForms {
 public:
  explicit LinearForms(const Function& function) : f_(function) {}

  // Nodes are shown to it in program order. Returns whether terms cancelled or constants merged.
  bool learn(const Node& node);
  AffineForm operator[](Value value) const;

 private:
  const Function& f_;
  std::unordered_map<int, AffineForm> forms_;
};

// As an i64.
Value compute(Builder& b, const AffineForm& form);

}  // namespace gk::array_passes
