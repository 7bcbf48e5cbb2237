// What the scalars of the code will be in the call for which it is compiled. Most speculation is
// about lengths, so one that this call would refute can be left out as the code is lowered. Finding
// it afterwards would cost another lowering for each.
#pragma once

#include <unordered_map>

#include "front/eval/part.h"

namespace gk::front {

class ConcreteValues : public Part {
 public:
  using Part::Part;

  // The value is one of these. In a loop that is still open, a parameter has only its first value.
  void may_be(ir::Value value, ir::Value source) {
    definitions_[value.id].operands.push_back(source);
  }

  // Of a bool, the first time that this call comes to the current code; nothing if that is not
  // known.
  std::optional<bool> truth_of(ir::Value condition);
  // The same for any number: a constant, or no value.
  ir::Value value_of(ir::Value number);
  // Whether this call surely comes there, in the first iteration of each loop.
  bool is_reached();

 private:
  struct Definition {
    std::optional<ir::Op> op;  // Without one, it is one of its operands.
    ir::Values operands;
  };

  void read_new_nodes(const ir::Region& region);
  // A constant; or no value, if it is not known.
  ir::Value evaluate(ir::Value value);
  ir::Value evaluate_choice(ir::Value value);

  std::unordered_map<int, Definition> definitions_;
  std::unordered_map<int, ir::Value> known_;  // During one question.
  int budget_ = 0;
};

}  // namespace gk::front
