// Errors, warnings and output. A message is put together in R, from the numbers that the kernel
// sends.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

bool formats_text(const Lowering& cx, SEXP expression) {
  const std::array formatters = {"paste",  "paste0",  "sprintf", "gettextf",
                                 "format", "formatC", "toString"};
  return std::any_of(formatters.begin(), formatters.end(), [&](const char* name) {
    return r::is_call_to(expression, name) && cx.names.is_unmasked(CAR(expression));
  });
}

// Turns expressions into phrases, and collects the numbers that they show.
class Composer {
 public:
  Composer(Lowering& cx, std::size_t limit) : cx_(cx), limit_(limit) {}

  std::vector<Scalar> details;

  Phrase call(const std::string& function, const std::vector<Argument>& arguments) {
    Phrase made = call_of(function, {});
    for (const Argument& argument : arguments) {
      made.arguments.push_back(phrase(argument.expression));
      made.arguments.back().name = argument.name;
    }
    return made;
  }

  Phrase phrase(SEXP expression) {
    const Scoped nested = cx_.go_deeper();
    if (formats_text(cx_, expression))
      return call(r::text(CAR(expression)), cx_.calls.arguments_of(expression));
    last = cx_.lower(expression);
    if (const auto* text = last.as<Text>()) {
      if (!text->passed() || details.size() == limit_) return text->text();
      // A double holds a string's address exactly.
      details.push_back(known(cx_.b, RType::Int64, text->passed()));
      return detail(static_cast<int>(details.size()) - 1, RType::String);
    }
    const auto* vector = last.as<Vector>();
    if (is_flat(last) && !cx_.f.equals(last.as<Array>()->length, 1)) {
      const ir::Value length = last.as<Array>()->length;
      cx_.errors.check(cx_.b.equal(length, cx_.b.like(length, 1)),
                       {"Only single values can be shown here."}, {},
                       "Return the vector, and show it in R.");
    }
    if (vector == nullptr) return number(cx_.scalar(last, expression));
    Phrase all = call_of("c", {});
    for (std::size_t k = 0; k < vector->elements.size(); ++k) {
      all.arguments.push_back(number(vector->elements[k]));
      if (!vector->names.empty()) all.arguments.back().name = vector->names[k];
    }
    return all;
  }

  Value last;  // The last value shown.

 private:
  static Phrase call_of(const std::string& function, std::vector<Phrase> arguments) {
    Phrase made(function);
    made.kind = Phrase::Kind::Call;
    made.arguments = std::move(arguments);
    return made;
  }

  Phrase part(ir::Value value, const char* name) {
    Phrase named = number(known(cx_.b, RType::Double, value));
    named.name = name;
    return named;
  }

  Phrase number(const Scalar& x) {
    if (x.imaginary) {
      return call_of("complex", {part(x.number, "real"), part(x.imaginary, "imaginary")});
    }
    if (details.size() == limit_)
      cx_.errors.refuse("This message can show at most " + std::to_string(limit_) + " numbers.");
    details.push_back(x);
    return detail(static_cast<int>(details.size()) - 1, x.type);
  }

  Lowering& cx_;
  const std::size_t limit_;
};

// A whole function's messages go to the host. A kernel reserves the next slot in its launch's
// buffer of messages, and fills it unless the buffer is full.
void send(Lowering& cx, const Phrase& call, const std::vector<Scalar>& details) {
  ir::Builder& b = cx.b;
  if (cx.is_whole_function()) {
    ir::Values numbers;
    for (const Scalar& x : details) numbers.push_back(promote(b, x, RType::Double).number);
    b.insert(ir::Op::Print, std::move(numbers)).site = cx.errors.site({call});
    return;
  }
  const auto count = [&](std::int64_t n) { return cx.f.integer(ir::Type::Int64, n); };
  ir::Node& taking =
      b.insert(ir::Op::Atomic, {cx.inputs.output(), count(0), count(1)}, ir::Type::Int64);
  taking.attribute = ir::AtomicAccess{ir::Atomic::Add, 0, true};
  const ir::Value place = taking.result();
  cx.flow.branch(
      b.less(place, count(Message::kLimit)),
      [&] {
        ir::Values fields = {count(cx.errors.site({call})), global_offset(cx.b, 2),
                             global_offset(cx.b, 1), global_offset(cx.b, 0)};
        for (const Scalar& x : details) fields.push_back(promote(b, x, RType::Double).number);
        const ir::Value first = b.mul(place, count(sizeof(Message) / sizeof(double)));
        std::int64_t offset = 0;
        for (const ir::Value field : fields)
          b.store(cx.inputs.output(), b.add(first, count(++offset)),
                  b.convert(field, ir::Type::Double));
        return Null{};
      },
      [] { return Null{}; });
}

enum class Output : std::uint8_t { Print, Cat, Message, Warning };

template <Output kKind>
Value lower_output(Lowering& cx, const Call& call) {
  constexpr std::array kFunctions = {"print", "cat", "message", "warning"};
  if (kKind == Output::Cat && call.given("file") != nullptr)
    cx.errors.refuse("A kernel cannot write to a file.");
  Composer composer(cx, Message::kMaxDetails);
  const Phrase message = composer.call(kFunctions[static_cast<int>(kKind)], call.dots());
  if (kKind != Output::Warning || !cx.errors.suppresses_warnings)
    send(cx, message, composer.details);
  if (kKind != Output::Print) return Null{};
  const bool is_plain = call.dots().size() == 1 && !formats_text(cx, call.dots()[0].expression);
  return is_plain ? composer.last : Opaque{"the value of this `print()`"};
}

Value lower_stop(Lowering& cx, const Call& call) {
  cx.inputs.need_hidden_parameters("`stop()`");
  std::vector<Phrase> message;
  Composer composer(cx, ir::kMaxDetails);
  for (const Argument& part : call.dots()) message.push_back(composer.phrase(part.expression));
  if (cx.frame->in_prelude && cx.flow.is_certain()) cx.errors.refuse(message.at(0).text);
  try {
    cx.errors.fail(std::move(message), composer.details);
  } catch (const Unreachable&) {
    cx.program.sites.back().is_final = !cx.frame->in_prelude;
    throw;
  }
}

Scalar all_true(Lowering& cx, SEXP claim) {
  Value value = cx.lower(claim);
  if (element_type(value) == RType::Logical && !as_vector(value))
    value = cx.calls.call_prelude("array_all", "stopifnot", claim, {value});
  ir::Value holds = cx.f.boolean(true);
  for (const Scalar& test : elements_of(cx, value, claim))
    holds = cx.b.and_(holds, test.type == RType::Logical ? test.number : cx.f.boolean(false));
  return known(cx.b, RType::Logical, holds);
}

Value lower_stopifnot(Lowering& cx, const Call& call) {
  cx.inputs.need_hidden_parameters("`stopifnot()`");
  for (const Argument& claim : call.dots()) {
    const ir::Value holds =
        cx.types.by_type(claim.expression, [&] { return all_true(cx, claim.expression); })
            .as<Scalar>()
            ->number;
    if (cx.f.equals(holds, 1)) continue;
    Phrase code("");
    code.kind = Phrase::Kind::Code;
    code.code = claim.expression;
    cx.errors.check(holds, claim.name.empty() ? std::vector<Phrase>{code, " is not TRUE"}
                                              : std::vector<Phrase>{claim.name});
    cx.program.sites.back().is_final = !cx.frame->in_prelude;
  }
  return Null{};
}

}  // namespace

Builtins condition_builtins() {
  return {
      {"stop", {"...", "call.", "domain"}, lower_stop},
      {"stopifnot", {"..."}, lower_stopifnot, kInvisible},
      {"print", {"..."}, lower_output<Output::Print>, kInvisible},
      {"cat", {"...", "file"}, lower_output<Output::Cat>, kInvisible | kSeesNumbers},
      {"message", {"..."}, lower_output<Output::Message>, kInvisible},
      {"warning",
       {"...", "call.", "immediate.", "domain"},
       lower_output<Output::Warning>,
       kInvisible},
  };
}

}  // namespace gk::front
