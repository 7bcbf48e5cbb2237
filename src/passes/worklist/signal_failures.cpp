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
  before_each_failure(function, [&](Builder& b, int, const Values&) {
    raise_flag(b, control, word);
    fence(b);
  });
  finish_pass(function, Phase::Scalar, "signal_failures");
}

}  // namespace gk::passes::worklist
