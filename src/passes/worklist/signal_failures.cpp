// A thread that fails first raises a flag, so that no other waits for it for ever. This runs after
// the scalar pipeline, which could not remove or move a check in this form.
//
//   check %ok    =>    if (not %ok) { atomic write has_failed, 1; fence; fail }
#include "ir/pass_manager.h"
#include "passes/worklist/context.h"

namespace gk::passes::worklist {

using namespace ir;

void signal_failures(Function& function) {
  const Value control = control_of(function);
  const std::int64_t word = GK_WORD(Control, has_failed);
  const auto is_watching = [&](const Node& node) {
    return node.op == Op::Atomic && node.operands[0] == control &&
           function.equals(node.operands[1], word);
  };
  if (!contains(function.body, is_watching)) return;
  replace_nodes(
      function, function.body.regions[0],
      [](const Node& node) { return node.op == Op::Check || node.op == Op::Fail; },
      [&](Builder& b, Node& node) {
        const bool is_check = node.op == Op::Check;
        const auto fail = [&] {
          raise_flag(b, control, word);
          fence(b);
          b.fail(node.site, {node.operands.begin() + (is_check ? 1 : 0), node.operands.end()});
        };
        is_check ? when(b, b.not_(node.operands[0]), fail) : fail();
      });
  finish_pass(function, Phase::Scalar, "signal_failures");
}

}  // namespace gk::passes::worklist
