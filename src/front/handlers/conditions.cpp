// `stop()` and `stopifnot()`. A message is put together in R, from the numbers that the kernel
// sends.
#include "front/handlers/families.h"

namespace gk::front {
namespace {

bool formats_text(const Lowering& cx, SEXP expression) {
  const std::array formatters = {"paste",  "paste0",  "sprintf", "gettextf",
                                 "format", "formatC", "toString"};
  return std::any_of(formatters.begin(), formatters.end(), [&](const char* name) {
    return r::is_call_to(expression, name) && cx.is_unmasked(CAR(expression));
  });
}

Phrase phrase(Lowering& cx, SEXP expression, std::vector<Scalar>& details) {
  const Scoped nested = cx.go_deeper();
  if (formats_text(cx, expression)) {
    Phrase call(r::text(CAR(expression)));
    call.kind = Phrase::Kind::Call;
    for (const Argument& argument : cx.arguments_of(expression)) {
      call.arguments.push_back(phrase(cx, argument.expression, details));
      call.arguments.back().name = argument.name;
    }
    return call;
  }
  const Value value = cx.lower(expression);
  if (const auto* text = value.as<Text>()) return text->text;
  if (details.size() == ir::kMaxDetails) {
    cx.refuse("A message can show at most " + std::to_string(ir::kMaxDetails) + " numbers.");
  }
  details.push_back(cx.scalar(value, expression));
  return detail(static_cast<int>(details.size()) - 1, details.back().type);
}

Value lower_stop(Lowering& cx, const Call& call) {
  cx.need_hidden_parameters("`stop()`");
  std::vector<Phrase> message;
  std::vector<Scalar> details;
  for (const Argument& part : call.dots()) message.push_back(phrase(cx, part.expression, details));
  if (cx.frame->in_prelude && cx.is_certain()) cx.refuse(message.at(0).text);
  cx.fail(std::move(message), details);
}

Value lower_stopifnot(Lowering& cx, const Call& call) {
  cx.need_hidden_parameters("`stopifnot()`");
  for (const Argument& claim : call.dots()) {
    const Scalar test = cx.scalar(claim.expression);
    Phrase code("");
    code.kind = Phrase::Kind::Code;
    code.code = claim.expression;
    cx.check(test.type == RType::Logical ? test.number : cx.f.boolean(false),
             claim.name.empty() ? std::vector<Phrase>{code, " is not TRUE"}
                                : std::vector<Phrase>{claim.name});
  }
  return Null{};
}

}  // namespace

Handlers condition_handlers() {
  return {
      {"stop", {"...", "call.", "domain"}, lower_stop},
      {"stopifnot", {"..."}, lower_stopifnot},
  };
}

}  // namespace gk::front
