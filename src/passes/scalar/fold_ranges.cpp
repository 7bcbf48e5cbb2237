// Value range propagation: an operand with only one possible value becomes that constant. This is
// how tests for NA, for overflow and of subscripts are removed.
//
//   check (within %i, 100)            check (within %i, 100)
//   %o = add_overflows %i, 1    =>    %o = add_overflows %i, 1
//   warn %o                           warn false
#include "analysis/range_analysis.h"
#include "passes/scalar/passes.h"

namespace gk::passes {

bool fold_ranges(ir::Function& function) {
  struct Replacement {
    ir::Value* operand;
    double number;
  };
  std::vector<Replacement> replacements;
  std::vector<ir::Node*> identities;
  analyse_ranges(function, [&](ir::Node& node, const std::vector<Range>& ranges) {
    if (node.op == ir::Op::Abs && ir::is_integer(function.type(node.result())) &&
        ranges[0].low >= 0 && !ranges[0].is_empty()) {
      identities.push_back(&node);
    }
    for (std::size_t k = 0; k < ranges.size(); ++k) {
      if (function.is_constant(node.operands[k])) continue;
      // Ranges do not tell 0 from -0.
      const bool is_real = ir::is_real(function.type(node.operands[k]));
      if (ranges[k].is_single() && ranges[k].is_within(0x1p52) &&
          !(is_real && ranges[k].low == 0)) {
        replacements.push_back({&node.operands[k], ranges[k].low});
      }
    }
  });
  for (ir::Node* node : identities) node->become(ir::Op::Convert);
  for (const auto [operand, number] : replacements) {
    const ir::Type type = function.type(*operand);
    *operand = ir::is_real(type) ? function.real(type, number)
                                 : function.integer(type, static_cast<std::int64_t>(number));
  }
  return !identities.empty() || !replacements.empty();
}

}  // namespace gk::passes
