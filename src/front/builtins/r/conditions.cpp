// Errors, warnings and output. A kernel sends numbers, from which R puts a message together. A
// whole function has R make the call itself (front/eval/residual_code.h).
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

// A kernel reserves the next slot in its launch's buffer of messages, and fills it unless the
// buffer is full.
void send(Lowering& cx, const Phrase& call, const std::vector<Scalar>& details) {
  ir::Builder& b = cx.b;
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

Value lower_kernel_output(Lowering& cx, const Call& call) {
  const std::string& name = call.builtin()->name;
  if (name != "print" && name != "cat" && name != "message" && name != "warning") {
    cx.errors.refuse(quoted(name + "()") + " is not supported in a kernel.",
                     "Use `print()`, `cat()` or `message()`.");
  }
  if (name == "cat" && call.given("file") != nullptr)
    cx.errors.refuse("A kernel cannot write to a file.");
  Composer composer(cx, Message::kMaxDetails);
  const Phrase message = composer.call(name, call.dots());
  if (name != "warning" || !cx.errors.suppresses_warnings) send(cx, message, composer.details);
  if (name != "print") return Null{};
  const bool is_plain = call.dots().size() == 1 && !formats_text(cx, call.dots()[0].expression);
  return is_plain ? composer.last : Opaque{"the value of this `print()`"};
}

// R words such an error itself. This says why, if R has to run the code again to raise it.
constexpr const char* kRaisesError =
    "It raises an error, and the variables that it assigns can be read afterwards.";

SEXP base_function(const char* name) { return r::lookup_here(R_BaseEnv, Rf_install(name)); }

// The name by which R finds the function. A builtin may have been reached by another.
SEXP head_for_r(Lowering& cx, const Call& call) {
  SEXP name = r::symbol(call.builtin()->name);
  if (CAR(call.code()) == name && !cx.frame->in_prelude &&
      cx.scopes.owner(cx.frame, name) == nullptr &&
      cx.inputs.peek(cx.scopes.outer_source(name, true)) != nullptr)
    return name;
  const bool is_base = r::lookup_here(R_BaseEnv, name) != nullptr;
  return cx.keep(Rf_lang3(R_DoubleColonSymbol, Rf_install(is_base ? "base" : "utils"), name));
}

// Of a condition, the package's R code takes the arguments as a list.
Result describe_call(Lowering& cx, const Call& call, Site::Action action, Payload& payload,
                     std::optional<Value>* first = nullptr) {
  std::vector<Argument> arguments = call.dots();
  for (const std::string& formal : call.formals()) {
    if (formal != "..." && call.given(formal) != nullptr)
      arguments.push_back({formal, call[formal]});
  }
  SEXP head = action == Site::Action::Output ? head_for_r(cx, call) : base_function("list");
  Result made = cx.residual.call(head, arguments, payload, first);
  if (call.builtin()->name == "message") {
    // R's own would record our call in its condition, and not the user's.
    SEXP original = cx.keep(Rf_lang2(R_QuoteSymbol, call.code()));
    SETCAR(made.code, r::lookup_here(r::own_namespace(), Rf_install("give_message")));
    SETCDR(made.code, Rf_cons(original, CDR(made.code)));
    SET_TAG(CDR(made.code), Rf_install(".call"));
  }
  if (cx.errors.suppresses_warnings)
    made.code = cx.keep(Rf_lang2(base_function("suppressWarnings"), made.code));
  return made;
}

// Makes the latest site evaluate this code.
void attach_call(Lowering& cx, Site::Action action, Result code) {
  Site& site = cx.program.sites.back();
  site.action = action;
  site.call = cx.program.calls.size();
  cx.program.calls.push_back(std::move(code));
}

void call_r(Lowering& cx, Site::Action action, Result code, Payload& payload) {
  Result outputs =
      cx.results.describe_lent(Null{}, payload.operands, cx.environments.values_outside());
  cx.b.insert(ir::Op::Print, payload.operands).site = cx.errors.site({});
  if (!outputs.outputs.empty()) {
    cx.program.sites.back().outputs = cx.program.calls.size();
    cx.program.calls.push_back(std::move(outputs));
  }
  attach_call(cx, action, std::move(code));
}

// What a function that is called for its effect returns.
enum class Gives : std::uint8_t { Nothing, FirstArgument, Unknown };

template <Gives kGives, Site::Action kAction = Site::Action::Output>
Value lower_output(Lowering& cx, const Call& call) {
  if (!cx.is_whole_function()) return lower_kernel_output(cx, call);
  constexpr bool kWarns = kAction == Site::Action::Warning;
  const std::vector<Argument>& dots = call.dots();
  const bool gives_first = !dots.empty() && dots[0].name.empty() &&
                           (kGives == Gives::FirstArgument ||
                            (kWarns && dots.size() == 1 && TYPEOF(dots[0].expression) == STRSXP));
  Payload payload;
  std::optional<Value> first;
  Result code = describe_call(cx, call, kAction, payload, gives_first ? &first : nullptr);
  const bool is_signalled = !kWarns || !cx.errors.suppresses_warnings;
  const std::string& name = call.builtin()->name;
  const bool is_message = name == "message" || name == "packageStartupMessage";
  const bool may_be_caught = kWarns || (is_message && cx.environments.stops_at_messages());
  if (is_signalled && !(may_be_caught && cx.exits.leaves_to_signal(cx.f.boolean(true))))
    call_r(cx, kAction, std::move(code), payload);
  if (kGives == Gives::Nothing) return Null{};
  return first ? *first : Opaque{"the value of this " + quoted(call.callee() + "()")};
}

// A call of R would make the loops around it serial. So a message that needs more than a failure's
// report is left out until it is known to be needed, and the code is run again.
[[noreturn]] void stop_whole_function(Lowering& cx, const Call& call) {
  const std::string claim = "this `stop()` is not reached";
  const Checkpoint start = cx.flow.checkpoint();
  const std::vector<Operand> operands = cx.operands.all();
  const auto describe = [&](Payload& payload) {
    try {
      return describe_call(cx, call, Site::Action::Stop, payload);
    } catch (const UserError& refusal) {
      cx.flow.go_back(start);
      cx.errors.fail(
          {"The function has stopped, but its message cannot be made. ", refusal.what()});
    }
  };
  Payload report;
  report.is_report = true;
  Result code = describe(report);
  const auto is_serial = [](const ir::Node& node) {
    return node.op == ir::Op::Print || node.op == ir::Op::Library;
  };
  if (!report.fits_report || cx.flow.has_changed(start) || cx.flow.has_made(start, is_serial)) {
    cx.flow.go_back(start);
    cx.operands.restore(operands);
    if (cx.speculation.may_speculate(claim)) {
      cx.speculation.assume_unreached(claim);
    } else {
      Payload payload;
      code = describe(payload);
      call_r(cx, Site::Action::Stop, std::move(code), payload);
      cx.b.fail(cx.errors.site({kRaisesError}), {});
    }
  } else {
    cx.b.fail(cx.errors.site({kRaisesError}), detail_operands(report.details));
    attach_call(cx, Site::Action::Stop, std::move(code));
  }
  cx.program.sites.back().is_final = true;
  throw Unreachable{};
}

Value lower_stop(Lowering& cx, const Call& call) {
  if (cx.is_whole_function() && !cx.frame->in_prelude) stop_whole_function(cx, call);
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

// Whether the claim holds, and whether it has several elements, which R words differently.
List all_true(Lowering& cx, SEXP claim) {
  Value value = cx.lower(claim);
  const bool is_logical = element_type(value) == RType::Logical;
  const ir::Value length = cx.is_whole_function() ? length_of(cx, value) : ir::Value{};
  const ir::Value is_plural =
      length ? cx.b.less(cx.b.like(length, 1), length) : cx.f.boolean(false);
  if (is_logical && !as_vector(value))
    value = cx.calls.call_prelude("array_all", "stopifnot", claim, {value});
  const bool is_other_vector = !is_logical && element_type(value);
  ir::Value holds = cx.f.boolean(!is_other_vector);
  if (!is_other_vector) {
    for (const Scalar& test : elements_of(cx, value, claim))
      holds = cx.b.and_(holds, test.type == RType::Logical ? test.number : cx.f.boolean(false));
  }
  return {{known(cx.b, RType::Logical, holds), known(cx.b, RType::Logical, is_plural)}, {"", ""}};
}

// The list of the claim's code, under its name, and of the failure's one detail.
Result describe_claim(Lowering& cx, const Argument& claim) {
  Result is_plural;
  is_plural.kind = Result::Kind::Detail;
  is_plural.type = RType::Logical;
  Result made;
  made.kind = Result::Kind::Code;
  made.source.environment = R_BaseEnv;
  made.variables = {Rf_install("is_plural")};
  made.parts = {is_plural};
  SEXP code = cx.keep(Rf_lang2(R_QuoteSymbol, claim.expression));
  made.code = cx.keep(Rf_lang3(base_function("list"), code, made.variables[0]));
  if (!claim.name.empty()) SET_TAG(CDR(made.code), r::symbol(claim.name));
  return made;
}

Value lower_stopifnot(Lowering& cx, const Call& call) {
  cx.inputs.need_hidden_parameters("`stopifnot()`");
  for (const Argument& claim : call.dots()) {
    const Value outcome =
        cx.types.by_type(claim.expression, [&] { return all_true(cx, claim.expression); });
    const std::vector<Value>& parts = outcome.as<List>()->elements;
    const ir::Value holds = parts[0].as<Scalar>()->number;
    if (cx.f.equals(holds, 1)) continue;
    if (cx.is_whole_function() && !cx.frame->in_prelude) {
      cx.errors.check(holds, {kRaisesError}, {*parts[1].as<Scalar>()});
      attach_call(cx, Site::Action::StopIfNot, describe_claim(cx, claim));
    } else {
      Phrase code("");
      code.kind = Phrase::Kind::Code;
      code.code = claim.expression;
      cx.errors.check(holds, claim.name.empty() ? std::vector<Phrase>{code, " is not TRUE"}
                                                : std::vector<Phrase>{claim.name});
    }
    cx.program.sites.back().is_final = !cx.frame->in_prelude;
  }
  return Null{};
}

}  // namespace

Builtins condition_builtins() {
  // R finds their methods itself.
  constexpr Traits kOutput = kOutputs | kInvisible | kNotGeneric;
  return {
      {"stop", {"...", "call.", "domain"}, lower_stop, kNotGeneric},
      {"stopifnot", {"..."}, lower_stopifnot, kInvisible},
      {"warning",
       {"...", "call.", "immediate.", "noBreaks.", "domain"},
       lower_output<Gives::Unknown, Site::Action::Warning>,
       kInvisible | kNotGeneric},
      {"message", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"cat", {"...", "file"}, lower_output<Gives::Nothing>, kOutput | kSeesNumbers},
      {"print", {"..."}, lower_output<Gives::FirstArgument>, kOutput},
      {"print.default", {"..."}, lower_output<Gives::FirstArgument>, kOutput},
      {"dput", {"..."}, lower_output<Gives::FirstArgument>, kOutput},
      {"flush", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"flush.console", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"packageStartupMessage", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"setTxtProgressBar", {"..."}, lower_output<Gives::Unknown>, kOutput},
      {"str", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"Sys.sleep", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"write", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"write.csv", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"write.table", {"..."}, lower_output<Gives::Nothing>, kOutput},
      {"writeLines", {"..."}, lower_output<Gives::Nothing>, kOutput},
  };
}

}  // namespace gk::front
