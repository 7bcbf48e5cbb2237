#include <algorithm>

#include "front/eval/lowering.h"
#include "front/eval/side_effects.h"

namespace gk::front {
namespace {

Result object_at(AccessPath source) {
  Result result;
  result.kind = Result::Kind::Outer;
  result.source = std::move(source);
  return result;
}

bool is_of_dots(SEXP code) { return TYPEOF(code) == SYMSXP && r::text(code).rfind("..", 0) == 0; }

// The value is named by its code, so that R's own messages and labels read as they would.
SEXP bind_part(Result& outer, SEXP code, Result part) {
  std::string name = is_hidden(code) || is_of_dots(code) ? "value"
                     : TYPEOF(code) == SYMSXP            ? r::text(code)
                                                         : r::abbreviated(code);
  while (std::count(outer.variables.begin(), outer.variables.end(), r::symbol(name)) != 0)
    name += ' ';
  outer.variables.push_back(r::symbol(name));
  outer.parts.push_back(std::move(part));
  return outer.variables.back();
}

// These compile only within limits, and gain nothing by it here.
bool joins_strings(SEXP code) {
  return TYPEOF(code) == LANGSXP && r::mentions(code, {Rf_install("paste"), Rf_install("paste0")});
}

Value if_needed(Lowering& cx, const Payload& payload, const Code& code, const Value& otherwise) {
  return payload.is_needed ? cx.flow.branch(payload.is_needed, code, [&] { return otherwise; })
                           : code();
}

}  // namespace

void ResidualCode::begin() { at_entry_ = cx.scopes.state(); }

Result ResidualCode::start_code() const {
  Result made;
  made.kind = Result::Kind::Code;
  // Where R finds the names that are not bound.
  made.source = cx.environments.source_in(
      cx.frame->in_prelude ? R_GlobalEnv : cx.scopes.outer_environment(), R_DotsSymbol, false);
  return made;
}

Result ResidualCode::call(SEXP head, const std::vector<Argument>& arguments, Payload& payload,
                          std::optional<Value>* first) {
  const Scoped any_types = cx.types.hide_call(true);
  // What is refused in an argument is left to R here, and must not end the run or be listed.
  const Scoped no_exits = cx.exits.refuse_arms();
  const Scoped no_list(cx.inferred.lists_obstacles, false);
  Result made = start_code();
  made.code = add_call(made, head, arguments, payload, first);
  return made;
}

SEXP ResidualCode::add_call(Result& outer, SEXP head, const std::vector<Argument>& arguments,
                            Payload& payload, std::optional<Value>* first) {
  const Scoped nested = cx.go_deeper();
  SEXP made = cx.keep(Rf_lcons(head, R_NilValue));
  SEXP last = made;
  for (const Argument& argument : arguments) {
    SEXP code = add_argument(outer, argument.expression, payload, std::exchange(first, nullptr));
    last = SETCDR(last, Rf_cons(code, R_NilValue));
    if (!argument.name.empty()) SET_TAG(last, r::symbol(argument.name));
  }
  return made;
}

SEXP ResidualCode::add_argument(Result& outer, SEXP code, Payload& payload,
                                std::optional<Value>* compiled) {
  const bool is_constant = TYPEOF(code) != LANGSXP && TYPEOF(code) != SYMSXP;
  if (code == R_MissingArg || (is_constant && compiled == nullptr)) return code;
  const bool is_evaluated = cx.operands.find(code).has_value();
  const std::optional<Result> object = is_evaluated ? std::nullopt : describe_object(code);
  if (object && compiled == nullptr) return bind_part(outer, code, *object);

  SEXP made = nullptr;
  const auto compile = [&] {
    const Value value = if_needed(cx, payload, [&] { return cx.evaluate(code); }, Null{});
    made = is_constant ? code : bind_part(outer, code, object ? *object : describe(value, payload));
    if (compiled != nullptr) *compiled = value;
  };
  const auto leave_to_r = [&] {
    Result extended = outer;
    made = add_uncompiled(extended, code, payload);
    if (made == nullptr) cx.errors.refuse("R cannot evaluate this for compiled code.");
    outer = std::move(extended);
  };
  std::exception_ptr refusal;
  std::exception_ptr ignored;
  const bool prefers_r = !is_evaluated && joins_strings(code);
  if ((prefers_r && attempt(payload, leave_to_r, ignored)) || attempt(payload, compile, refusal) ||
      (!prefers_r && !is_evaluated && attempt(payload, leave_to_r, ignored)))
    return made;
  std::rethrow_exception(refusal);
}

// Null if R must not evaluate it.
SEXP ResidualCode::add_uncompiled(Result& outer, SEXP code, Payload& payload) {
  const Scoped here(cx.errors.location, cx.errors.location_of(code));
  if (TYPEOF(code) == LANGSXP && takes_only_values(cx, CAR(code)))
    return add_call(outer, CAR(code), cx.calls.arguments_of(code), payload, nullptr);
  if (r::is_call_to(code, "if") && Rf_length(code) > 2 && cx.names.is_unmasked(CAR(code))) {
    Result extended = outer;
    SEXP made = nullptr;
    std::exception_ptr ignored;
    if (attempt(payload, [&] { made = add_choice(extended, code, payload); }, ignored)) {
      outer = std::move(extended);
      return made;
    }
  }
  std::optional<Result> part = describe_object(code);
  // R evaluates a part of this kind before the call, whichever arm it takes.
  if (!part && !payload.is_needed) {
    const bool is_variable = TYPEOF(code) == SYMSXP && cx.scopes.owner(cx.frame, code) != nullptr;
    part = is_variable ? describe_promise(code, payload) : describe_as_written(code, payload);
  }
  return part ? bind_part(outer, code, std::move(*part)) : nullptr;
}

// If R evaluated all of `if (ok) format(x[i])`, each iteration of a loop would copy all of `x`.
SEXP ResidualCode::add_choice(Result& outer, SEXP code, Payload& payload) {
  const Scoped nested = cx.go_deeper();
  const Value test = if_needed(
      cx, payload, [&] { return known(b, RType::Logical, cx.condition(CADR(code))); },
      known(b, RType::Logical, f.boolean(false)));
  const ir::Value holds = test.as<Scalar>()->number;
  const ir::Value is_reached = payload.is_needed ? payload.is_needed : f.boolean(true);
  SEXP made = cx.keep(Rf_shallow_duplicate(code));
  SETCADR(made, bind_part(outer, CADR(code), describe(test, payload)));
  ir::Value is_taken = holds;
  for (SEXP arm = CDDR(made); arm != R_NilValue; arm = CDR(arm)) {
    const Scoped inside(payload.is_needed, is_taken);
    SETCAR(arm, add_argument(outer, CAR(arm), payload, nullptr));
    is_taken = b.and_(is_reached, b.not_(holds));
  }
  return made;
}

bool ResidualCode::attempt(Payload& payload, const std::function<void()>& code,
                           std::exception_ptr& refusal) {
  const Checkpoint start = cx.flow.checkpoint();
  const std::vector<Operand> operands = cx.operands.all();
  const Payload before = payload;
  try {
    code();
    return true;
  } catch (const UserError&) {
    if (cx.has_met_limit) throw;
    refusal = std::current_exception();
  }
  cx.names.met_unknown_function = false;
  cx.flow.go_back(start);
  cx.operands.restore(operands);
  payload = before;
  return false;
}

Result ResidualCode::describe(const Value& value, Payload& payload) {
  if (!payload.is_report) return cx.results.describe_lent(value, payload.operands);
  const auto* text = value.as<Text>();
  const auto* scalar = value.as<Scalar>();
  const bool is_passed = text != nullptr && text->passed();
  const bool is_number = scalar != nullptr && !value.tag.code && !scalar->label &&
                         scalar->type != RType::String && scalar->type != RType::Complex;
  Result result;
  if ((is_passed || is_number) && payload.details.size() < ir::kMaxDetails) {
    result.kind = Result::Kind::Detail;
    result.type = is_number ? scalar->type : RType::String;
    result.first = payload.details.size();
    // A double holds a string's address exactly.
    payload.details.push_back(is_number ? *scalar : known(b, RType::Int64, text->passed()));
    return result;
  }
  const std::size_t operands = payload.operands.size();
  result = cx.results.describe_lent(value, payload.operands);
  payload.fits_report = payload.fits_report && payload.operands.size() == operands;
  return result;
}

// Of a name for which R has the very object: an argument as it was passed, or a captured value.
std::optional<Result> ResidualCode::describe_object(SEXP symbol) {
  if (TYPEOF(symbol) != SYMSXP || is_hidden(symbol) || cx.frame->in_prelude) return std::nullopt;
  Frame* owner = cx.scopes.owner(cx.frame, symbol);
  if (owner == nullptr) {
    AccessPath source = cx.scopes.outer_source(symbol, false);
    if (cx.environments.holder_of(source) != nullptr || cx.inputs.peek(source) == nullptr)
      return std::nullopt;
    return object_at(std::move(source));
  }
  const BindingPtr binding = cx.scopes.binding(*owner, symbol);
  if (owner != &cx.outermost_frame() || !binding->value ||
      binding != at_entry_[cx.scopes.slot(*owner, symbol)])
    return std::nullopt;
  // A function of a region's frame would read the variables as the region found them.
  if (const auto* local = binding->value->as<Callable>();
      local != nullptr && local->frame != nullptr)
    return std::nullopt;
  const std::vector<std::string> formals = formal_names(owner->callee.closure);
  const auto position = r::match_name(formals, r::text(symbol), false);
  if (!position) return std::nullopt;
  return object_at({r::text(symbol), static_cast<int>(*position)});
}

// A helper's argument that does not compile, such as the text that it is to print.
std::optional<Result> ResidualCode::describe_promise(SEXP symbol, Payload& payload) {
  Frame& owner = *cx.scopes.owner(cx.frame, symbol);
  const BindingPtr binding = cx.scopes.binding(owner, symbol);
  SEXP code = binding->promise && !binding->value ? binding->promise->expression : nullptr;
  if (code == nullptr || code == R_MissingArg) return std::nullopt;
  cx.exits.leave_if_pending(code);
  // R evaluates it once, and its value stays in R.
  cx.scopes.set(owner, symbol, Opaque{"a value that R has computed for output"});
  const Scoped nested = cx.go_deeper();
  const Scoped there(cx.frame, binding->promise->frame);
  const Scoped where(cx.errors.location, binding->promise->place);
  Result made = start_code();
  made.code = add_argument(made, code, payload, nullptr);
  return made;
}

// R makes a local function again, from its code and the variables that it reads.
std::optional<Result> ResidualCode::describe_variable(SEXP symbol, Payload& payload) {
  const Value value = cx.evaluate(symbol);
  const auto* local = value.as<Callable>();
  if (local == nullptr || local->frame == nullptr || local->frame->in_prelude)
    return describe(value, payload);
  const Scoped nested = cx.go_deeper();
  const Scoped there(cx.frame, local->frame);
  return describe_as_written(
      cx.keep(Rf_lang3(Rf_install("function"), local->closure.formals, local->closure.body)),
      payload);
}

std::optional<Result> ResidualCode::describe_as_written(SEXP code, Payload& payload) {
  const std::optional<std::vector<SEXP>> names = names_read_by_pure_code(cx, code);
  if (!names) return std::nullopt;
  Result made = start_code();
  made.code = code;
  made.reads_globals = true;
  for (SEXP name : *names) {
    if (cx.scopes.owner(cx.frame, name) == nullptr &&
        cx.environments.holder_of(cx.scopes.outer_source(name, false)) == nullptr)
      continue;
    // R might not come to this variable, so forcing it must leave no trace.
    const Checkpoint start = cx.flow.checkpoint();
    std::optional<Result> part = describe_object(name);
    if (!part) part = describe_variable(name, payload);
    const auto acts = [](const ir::Node& node) { return node.op == ir::Op::Print; };
    if (!part || cx.flow.has_changed(start) || cx.flow.has_made(start, acts)) return std::nullopt;
    made.variables.push_back(name);
    made.parts.push_back(std::move(*part));
  }
  return made;
}

}  // namespace gk::front
