// How the prelude speculates, checks and refuses, and asks where it is.
#include "front/builtins/families.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

Scalar answer(Lowering& cx, bool truth) { return known(cx.b, RType::Logical, cx.f.boolean(truth)); }

// NA does not hold.
ir::Value truth(Lowering& cx, SEXP expression) {
  return to_logical(cx.b, cx.scalar(expression)).number;
}

std::string words(Lowering& cx, const std::vector<Argument>& parts) {
  std::string text;
  for (const Argument& part : parts) {
    const Value value = cx.lower(part.expression);
    const auto* scalar = value.as<Scalar>();
    const bool is_number =
        scalar != nullptr && has_na_flag(scalar->type) && cx.f.is_constant(scalar->number);
    text += value.as<Text>() != nullptr ? value.as<Text>()->text()
            : is_number                 ? std::to_string(cx.f[scalar->number].integer)
                                        : describe(value);
  }
  return text;
}

bool is_optional(Lowering& cx, const Call& call) {
  return cx.f.equals(flag(cx, call.given("optional")), 1);
}

Value lower_may_speculate(Lowering& cx, const Call& call) {
  return answer(cx, cx.speculation.may_speculate(words(cx, call.dots()), is_optional(cx, call)));
}

Value lower_is_in_loop(Lowering& cx, const Call& /*call*/) {
  return answer(cx, cx.flow.is_in_user_loop());
}

Value lower_is_appending(Lowering& cx, const Call& /*call*/) {
  const Frame* frame = cx.frame;
  while (frame->caller->in_prelude) frame = frame->caller;
  return answer(cx, frame->call == frame->caller->append && cx.flow.is_in_user_loop());
}

Value lower_takes_columns_as_alike(Lowering& cx, const Call& /*call*/) {
  return answer(cx, cx.speculation.takes(Shortcut::ColumnsAreAlike));
}

template <bool kIsGeneral>
Value lower_assume(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  cx.speculation.assume(holds, words(cx, call.dots()), kIsGeneral);
  return Null{};
}

Value lower_speculate(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  return answer(cx, cx.speculation.speculate(holds, words(cx, call.dots()), is_optional(cx, call)));
}

Value lower_check(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  if (cx.f.equals(holds, 1)) return Null{};
  std::vector<Phrase> message;
  std::vector<Scalar> details;
  for (const Argument& part : call.dots()) {
    const Value value = cx.lower(part.expression);
    if (value.as<Text>() != nullptr) {
      message.emplace_back(value.as<Text>()->text());
      continue;
    }
    details.push_back(cx.number(cx.scalar(value, R_NilValue)));
    message.push_back(detail(static_cast<int>(details.size()) - 1, details.back().type));
  }
  std::string hint;
  if (call.given("hint") != nullptr) hint = words(cx, {{"", call["hint"]}});
  cx.errors.check(holds, std::move(message), details, hint);
  return Null{};
}

// A value among the parts is described.
Value lower_refuse(Lowering& cx, const Call& call) {
  cx.errors.refuse(words(cx, call.dots()),
                   call.given("hint") != nullptr ? words(cx, {{"", call["hint"]}}) : "");
}

Value lower_warn(Lowering& cx, const Call& call) {
  const ir::Value when = truth(cx, call["when"]);
  cx.errors.warn(when, words(cx, call.dots()));
  return Null{};
}

Value lower_suppress_warnings(Lowering& cx, const Call& call) {
  const Scoped silence(cx.errors.suppresses_warnings, true);
  return cx.evaluate(call["expr"]);
}

// Whether it may take more than a pass over its data.
bool is_costly(const ir::Node& node) {
  const auto is_inner_loop = [&](const ir::Node& inner) {
    return &inner != &node && (inner.op == ir::Op::ParallelFor || inner.op == ir::Op::Loop);
  };
  const bool repeats = node.op == ir::Op::ParallelFor || node.op == ir::Op::Loop;
  return node.op == ir::Op::Library || (repeats && ir::contains(node, is_inner_loop));
}

// The value of the code, or anything where it is not used. A branch would stop fusion, so code that
// is cheap and leaves no trace runs in any case, and a whole function speculates that other code is
// used.
Value lower_if_used(Lowering& cx, const Call& call) {
  const ir::Value is_used = truth(cx, call["is_used"]);
  const std::string claim = words(cx, call.dots());
  const Code code = [&] { return cx.evaluate(call["code"]); };
  const auto in_branch = [&] {
    return cx.flow.branch(is_used, code, [&] { return na(cx.b, RType::Logical); });
  };
  if (cx.f.is_constant(is_used) || !cx.speculation.may_speculate(claim, true)) return in_branch();

  const Checkpoint before_check = cx.flow.checkpoint();
  if (cx.is_whole_function()) cx.speculation.assume(is_used, claim);
  ir::Node* assumption = cx.is_whole_function() ? &cx.b.region().back() : nullptr;
  const Checkpoint start = cx.flow.checkpoint();
  const auto may_stop = [](const ir::Node& node) {
    const bool is_guess =
        node.role == ir::Role::Speculation || node.role == ir::Role::PerformanceGuard;
    if (node.op == ir::Op::Loop) return node.role != ir::Role::Counted;
    return ir::info(node.op).effect == ir::Effect::SideEffect ? node.op != ir::Op::Warn && !is_guess
                                                              : node.op == ir::Op::Fail;
  };
  try {
    Value value = code();
    const bool acts = cx.flow.has_changed(start) || cx.flow.has_made(start, may_stop);
    const bool warns =
        cx.flow.has_made(start, [](const ir::Node& node) { return node.op == ir::Op::Warn; });
    if (assumption != nullptr && !acts) assumption->role = ir::Role::PerformanceGuard;
    if (assumption != nullptr && !acts && !warns && !cx.flow.has_made(start, is_costly))
      assumption->operands[0] = cx.f.boolean(true);
    if (assumption != nullptr || (!acts && !warns)) return value;
  } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): it belongs in a branch.
  }
  cx.flow.go_back(before_check);
  return in_branch();
}

// A branch that hoist_precomputations may take ahead of a loop, so it is not folded here.
Value lower_precomputed(Lowering& cx, const Call& call) {
  const ir::Value pays = truth(cx, call["pays"]);
  const ir::Value unknown = cx.f.undefined(ir::Type::Bool);
  Value value = cx.flow.branch(
      unknown, [&] { return cx.evaluate(call["code"]); },
      [&] { return cx.evaluate(call["otherwise"]); });
  const auto branch = std::find_if(
      cx.b.region().rbegin(), cx.b.region().rend(),
      [&](const ir::Node& node) { return node.op == ir::Op::If && node.operands[0] == unknown; });
  ensure(branch != cx.b.region().rend(), "a precomputation is a branch");
  branch->operands[0] = pays;
  branch->role = ir::Role::Precomputed;
  return value;
}

Value lower_joined_text(Lowering& cx, const Call& call) { return Text{words(cx, call.dots())}; }

Value lower_conversion_hint(Lowering& cx, const Call& call) {
  return Text{conversion_hint(cx.lower(call["x"]))};
}

Value lower_is_whole(Lowering& cx, const Call& /*call*/) {
  return answer(cx, cx.is_whole_function());
}

// Whether the code is the host's, which alone can call a library.
Value lower_is_outermost(Lowering& cx, const Call& /*call*/) {
  return answer(cx, cx.iterations.may_call_library());
}

Value lower_runs_on(Lowering& cx, const Call& call) {
  if (!cx.is_whole_function()) return answer(cx, false);
  const std::string name = lower_to<Text>(cx, call["runner"]).text();
  const ir::Value work = call.given("work") != nullptr
                             ? cx.b.convert(cx.number(call["work"]).number, ir::Type::Double)
                             : cx.f.real(ir::Type::Double, 0);
  ir::Node& node = cx.b.insert(ir::Op::RunsOn, {work}, ir::Type::Bool);
  node.attribute = static_cast<ir::Runner>(
      std::find(ir::kRunnerNames.begin(), ir::kRunnerNames.end(), name) - ir::kRunnerNames.begin());
  return known(cx.b, RType::Logical, node.result());
}

}  // namespace

Builtins check_builtins() {
  return {
      {".is_in_loop", {}, lower_is_in_loop, kPrimitive},
      {".is_appending", {}, lower_is_appending, kPrimitive},
      {".takes_columns_as_alike", {}, lower_takes_columns_as_alike, kPrimitive},
      {".may_speculate", {"...", "optional"}, lower_may_speculate, kPrimitive},
      {".assume", {"holds", "..."}, lower_assume<false>, kPrimitive},
      {".assume_everywhere", {"holds", "..."}, lower_assume<true>, kPrimitive},
      {".speculate", {"holds", "...", "optional"}, lower_speculate, kPrimitive},
      {".check", {"holds", "...", "hint"}, lower_check, kPrimitive},
      {".refuse", {"...", "hint"}, lower_refuse, kPrimitive},
      {".warn", {"when", "..."}, lower_warn, kPrimitive},
      {".if_used", {"is_used", "code", "..."}, lower_if_used, kPrimitive},
      {".precomputed", {"pays", "code", "otherwise"}, lower_precomputed, kPrimitive},
      {"suppressWarnings", {"expr"}, lower_suppress_warnings, kPassesValues | kKeepsVisibility},
      {".joined_text", {"..."}, lower_joined_text, kPrimitive},
      {".conversion_hint", {"x"}, lower_conversion_hint, kPrimitive},
      {".is_whole_function", {}, lower_is_whole, kPrimitive},
      {".is_outermost", {}, lower_is_outermost, kPrimitive},
      {".runs_on", {"runner", "work"}, lower_runs_on, kPrimitive},
  };
}

}  // namespace gk::front
