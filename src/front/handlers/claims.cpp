// How the prelude guesses, checks and refuses, and asks where it is.
#include "front/handlers/families.h"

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
    text += value.as<Text>() != nullptr ? value.as<Text>()->text
            : is_number                 ? std::to_string(cx.f[scalar->number].integer)
                                        : describe(value);
  }
  return text;
}

Value lower_hopes(Lowering& cx, const Call& call) {
  return answer(cx, cx.hopes(words(cx, call.dots())));
}

template <bool kIsGeneral>
Value lower_rely_on(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  cx.rely_on(holds, words(cx, call.dots()), kIsGeneral);
  return Null{};
}

Value lower_expects(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  return answer(cx, cx.expects(holds, words(cx, call.dots())));
}

Value lower_check(Lowering& cx, const Call& call) {
  const ir::Value holds = truth(cx, call["holds"]);
  if (cx.f.equals(holds, 1)) return Null{};
  std::vector<Phrase> message;
  std::vector<Scalar> details;
  for (const Argument& part : call.dots()) {
    const Value value = cx.lower(part.expression);
    if (value.as<Text>() != nullptr) {
      message.emplace_back(value.as<Text>()->text);
      continue;
    }
    details.push_back(cx.number(cx.scalar(value, R_NilValue)));
    message.push_back(detail(static_cast<int>(details.size()) - 1, details.back().type));
  }
  std::string hint;
  if (call.given("hint") != nullptr) hint = words(cx, {{"", call["hint"]}});
  cx.check(holds, std::move(message), details, hint);
  return Null{};
}

// A value among the parts is described.
Value lower_refuse(Lowering& cx, const Call& call) {
  cx.refuse(words(cx, call.dots()),
            call.given("hint") != nullptr ? words(cx, {{"", call["hint"]}}) : "");
}

Value lower_warn(Lowering& cx, const Call& call) {
  const ir::Value when = truth(cx, call["when"]);
  cx.warn(when, ir::Warning::Other, words(cx, call.dots()).c_str());
  return Null{};
}

Value lower_suppress_warnings(Lowering& cx, const Call& call) {
  const Lowering::Checkpoint start = cx.checkpoint();
  const auto silence = [&] {
    for (auto node = start.region->rbegin(); node != start.region->rend() && &*node != start.last;
         ++node) {
      ir::walk(*node, [&](ir::Node& inner) {
        if (inner.op == ir::Op::Warn) inner.operands[0] = cx.f.boolean(false);
      });
    }
  };
  try {
    Value value = cx.lower(call["expr"]);
    silence();
    return value;
  } catch (const Unreachable&) {
    silence();
    throw;
  }
}

Value lower_joined_text(Lowering& cx, const Call& call) { return Text{words(cx, call.dots())}; }

Value lower_conversion_hint(Lowering& cx, const Call& call) {
  return Text{conversion_hint(cx.lower(call["x"]))};
}

Value lower_is_whole(Lowering& cx, const Call& /*call*/) { return answer(cx, cx.is_whole()); }

// Whether the code is the host's, which alone can call a library.
Value lower_is_outermost(Lowering& cx, const Call& /*call*/) {
  return answer(cx, cx.is_whole() && !cx.is_in_over());
}

}  // namespace

Handlers claim_handlers() {
  constexpr auto kPrelude = Handler::Use::Prelude;
  return {
      {".hopes", {"..."}, lower_hopes, kPrelude},
      {".rely_on", {"holds", "..."}, lower_rely_on<false>, kPrelude},
      {".rely_everywhere_on", {"holds", "..."}, lower_rely_on<true>, kPrelude},
      {".expects", {"holds", "..."}, lower_expects, kPrelude},
      {".check", {"holds", "...", "hint"}, lower_check, kPrelude},
      {".refuse", {"...", "hint"}, lower_refuse, kPrelude},
      {".warn", {"when", "..."}, lower_warn, kPrelude},
      {"suppressWarnings", {"expr"}, lower_suppress_warnings},
      {".joined_text", {"..."}, lower_joined_text, kPrelude},
      {".conversion_hint", {"x"}, lower_conversion_hint, kPrelude},
      {".is_whole", {}, lower_is_whole, kPrelude},
      {".is_outermost", {}, lower_is_outermost, kPrelude},
  };
}

}  // namespace gk::front
