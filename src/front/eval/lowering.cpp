// The walk itself, and how it reports.
#include "front/eval/lowering.h"
#include "front/values/type_tags.h"
#include "ir/interrupt.h"

#include <algorithm>

#include "front/builtins/families.h"

namespace gk::front {
namespace {

// The first keeps us within the C stack; the second bounds the growth that inlining can cause.
constexpr int kMaxDepth = 1000;
constexpr int kMaxSteps = 500000;

// A closure that a package's function made, as `ecdf()` does, counts too.
bool is_from_package(SEXP environment) {
  return R_IsNamespaceEnv(environment) != FALSE ||
         (environment != R_GlobalEnv && R_IsNamespaceEnv(r::parent_of(environment)) != FALSE);
}

// Array code is slow to lower, so what is too long as it is written is not begun.
bool is_too_long(SEXP body) {
  std::vector<SEXP> pending = {body};
  for (int parts = 0; !pending.empty(); ++parts) {
    if (parts == kMaxSteps) return true;
    SEXP code = pending.back();
    pending.pop_back();
    if (TYPEOF(code) != LANGSXP) continue;
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
  }
  return false;
}

ir::Values flatten(const std::vector<Scalar>& details) {
  ir::Values parts;
  for (const Scalar& scalar : details) parts.insert(parts.end(), {scalar.number, scalar.missing});
  return parts;
}

}  // namespace

Phrase detail(int position, RType type) {
  Phrase phrase("");
  phrase.kind = Phrase::Kind::Detail;
  phrase.detail = position;
  phrase.type = type;
  return phrase;
}

Program lower(SEXP definition, const std::optional<std::vector<SEXP>>& arguments, SEXP prelude,
              SEXP keeper, const std::set<Assumption>& abandoned) {
  InferredFacts inferred;
  for (;;) {
    try {
      return Lowering(definition, arguments, inferred, prelude, keeper, abandoned).run();
    } catch (const Restart&) {
      SETCDR(keeper, R_NilValue);
    }
  }
}

Lowering::Lowering(SEXP definition, const std::optional<std::vector<SEXP>>& arguments,
                   InferredFacts& inferred, SEXP prelude, SEXP keeper,
                   const std::set<Assumption>& abandoned)
    : b(f, f.body.regions.emplace_back()),
      definition_(definition),
      arguments_(arguments),
      inferred_(inferred),
      prelude_(prelude),
      keeper_(keeper),
      abandoned_(abandoned) {}

Program Lowering::run() {
  f.is_whole_function = r::element(definition_, "is_whole") != R_NilValue;
  const Callable callee = from_definition(definition_);
  if (is_whole_function()) find_tails(callee.closure.body);
  frame = kernel_ = &enter(callee, R_NilValue);
  set(*frame, Rf_install(kDrawCount), known(b, RType::Int64, f.integer(ir::Type::Int64, 0)));
  set(*frame, Rf_install(kSpareDraw), known(b, RType::Double, f.real(ir::Type::Double, 0)));
  place.srcref = r::srcref(r::element(definition_, "fun"));
  f.name = callee.name;
  f.is_kernel = options().is_kernel;
  f.fast_math = options().fast_math;
  f.c_abi = options().c_abi;
  f.body.label = f.add_label();

  if (is_whole_function() && is_too_long(callee.closure.body)) {
    refuse("The code has more than " + std::to_string(kMaxSteps) + " parts.",
           "Put what repeats in a loop.");
  }

  int position = 0;
  for (SEXP formal = callee.closure.formals; formal != R_NilValue;
       formal = CDR(formal), ++position) {
    if (TAG(formal) == R_DotsSymbol && is_whole_function()) {
      take_dots(position);
      continue;
    }
    const bool is_given =
        arguments_ ? (*arguments_)[position] != R_MissingArg
                   : VECTOR_ELT(r::element(definition_, "types"), position) != R_NilValue;
    if (is_given) {
      set(*frame, TAG(formal), take_argument(position, TAG(formal)));
      continue;
    }
    guard({r::text(TAG(formal)), position}, R_MissingArg);
    frame->absent.insert(TAG(formal));
    bind(*frame, TAG(formal), {CAR(formal), frame, place});
  }

  const auto returned = declared_type(r::element(definition_, "return_type"));
  if (returned && returned->type == RType::Complex)
    refuse("A routine cannot be declared to return a complex number.",
           "An ordinary helper can return one.");
  if (returned) f.body.results = {f.add_value(info(returned->type).stored)};
  try {
    const Value result = run_body(*frame);
    b.exit(f.body.label, returned ? ir::Values{to_stored(b, *result.as<Scalar>())} : ir::Values{});
  } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): the region is already ended.
  }
  f.body.regions[0].splice(f.body.regions[0].begin(), prologue_);
  for (const auto& [input, where] : snapshots_) {
    if (!program.inputs[input].is_written) continue;
    throw UserError(
        where,
        "R would work on a copy of " + quoted(program.inputs[input].source.name) +
            ", but the kernel writes to it.",
        "Subscript the argument by its own name, or pass the copy as another argument.");
  }
  finish_flat_code();
  declare_parameters();
  return std::move(program);
}

void Lowering::finish_flat_code() {
  bool is_flat = false;
  bool has_threads = false;
  ir::walk(f.body, [&](const ir::Node& node) {
    is_flat = is_flat || node.op == ir::Op::ParallelFor || node.op == ir::Op::Elements;
    program.needs_whole_blocks =
        program.needs_whole_blocks || node.op == ir::Op::Barrier || node.op == ir::Op::Ballot ||
        node.op == ir::Op::Shuffle || node.op == ir::Op::Lane ||
        (node.op == ir::Op::Allocate && f.scratch[node.get<ir::ScratchId>().index].is_shared);
    has_threads = has_threads || node.op == ir::Op::Barrier || node.op == ir::Op::Ballot ||
                  node.op == ir::Op::Shuffle || node.op == ir::Op::Lane ||
                  node.op == ir::Op::Fence || node.op == ir::Op::Allocate;
  });
  if (is_whole_function() && has_threads) {
    refuse(
        "A function for `gpuFunction()` has no threads of its own to share arrays or wait for each "
        "other.",
        "Write it as a kernel, for `compileGPUKernel()`.");
  }
  if (is_flat || is_whole_function()) f.room_site = room_site();
}

SEXP Lowering::placeholder(std::size_t position) {
  return Rf_install(('*' + std::to_string(position + 1) + '*').c_str());
}

std::optional<std::size_t> Lowering::find_waiting(SEXP code) const {
  const auto is_it = [&](const Operand& operand) {
    return operand.code == code && operand.frame == frame;
  };
  const auto newest = std::find_if(waiting_.rbegin(), waiting_.rend(), is_it);
  if (newest == waiting_.rend()) return std::nullopt;
  const auto found = is_hidden(code) ? std::prev(newest.base())
                                     : std::find_if(waiting_.begin(), waiting_.end(), is_it);
  return found - waiting_.begin();
}

Value Lowering::take_waiting(std::size_t position) {
  Operand& operand = waiting_[position];
  if (is_hidden(operand.code)) return operand.value;
  operand.code = nullptr;
  return std::move(operand.value);
}

SourceLocation Lowering::place_of(SEXP code) const {
  return frame->in_prelude ? place : SourceLocation{code, place.srcref};
}

Scoped<int> Lowering::go_deeper() {
  if (depth_ >= kMaxDepth) {
    refuse("The code is nested more than " + std::to_string(kMaxDepth) + " deep.",
           "Give its inner parts names, in statements of their own.");
  }
  // R's own calls may have taken much of the stack before ours began.
  constexpr int kLevelsBetweenChecks = 32;
  if (depth_ > deepest_) {
    deepest_ += kLevelsBetweenChecks;
    if (!r::has_stack(kLevelsBetweenChecks << 14)) {
      refuse("The code is nested more than R's C stack allows.",
             "Give its inner parts names, in statements of their own.");
    }
  }
  return {depth_, depth_ + 1};
}

Value Lowering::lower_as_held(SEXP expression) { return untagged(evaluate(expression)); }

Value Lowering::evaluate_code(SEXP expression) {
  const Scoped nested = go_deeper();
  constexpr int kStepsBetweenPolls = 64;
  if (steps_ % kStepsBetweenPolls == 0) ir::poll();
  if (++steps_ > kMaxSteps) {
    refuse(
        "With its helpers inlined, the code has more than " + std::to_string(kMaxSteps) + " parts.",
        "Each call of a helper is a copy of it. Call it from a loop instead.");
  }
  if (expression == R_MissingArg) refuse("An argument is empty.");
  if (TYPEOF(expression) == SYMSXP) return read(expression);
  if (TYPEOF(expression) == LANGSXP) return lower_chain(expression);
  return import({"a constant"}, expression, true);
}

Value Lowering::lower_call(SEXP call) {
  const Scoped here(place, place_of(call));
  const Callable callee = resolve(CAR(call));
  return this->call(callee, call, arguments_of(call));
}

// `a + b + c + ...` is nested as deep as it is long, so it is walked with a loop.
Value Lowering::lower_chain(SEXP call) {
  const auto starts_with_first_operand = [&](SEXP link) {
    if (TYPEOF(CAR(link)) != SYMSXP || TYPEOF(CADR(link)) != LANGSXP) return false;
    const Builtin* named = find_builtin(CHAR(PRINTNAME(CAR(link))));
    if (named == nullptr || !named->has(kChains)) return false;
    if (TAG(CDR(link)) != R_NilValue || TAG(CDDR(link)) != R_NilValue) return false;
    const Scoped here(place, place_of(link));
    return resolve(CAR(link)).builtin == named;
  };
  std::vector<SEXP> links;
  for (; starts_with_first_operand(call); call = CADR(call)) links.push_back(call);
  Value value = lower_call(call);
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const EvaluatedOperand operand(*this, CADR(*link), std::move(value));
    value = lower_call(*link);
  }
  return value;
}

Scalar Lowering::scalar(SEXP expression) { return scalar(lower(expression), expression); }

Scalar Lowering::scalar(const Value& value, SEXP code) {
  Scalar found = element(value, code);
  if (found.type == RType::String)
    refuse("A number is needed, but " + mention(*this, code, "this") + " holds strings.");
  found.label = {};
  return found;
}

bool Lowering::has_one_element(const Array& array) {
  if (array.inputs.size() != 1 || array.is_flat) return false;
  Input& input = program.inputs[*array.inputs.begin()];
  const auto data =
      arguments_ || input.source.argument < 0 ? r::data(peek(input.source)) : std::nullopt;
  input.is_single = input.is_single || (data && data->length == 1);
  return data && data->length == 1;
}

Scalar Lowering::element(const Value& value, SEXP code) {
  if (value.tag.code) return element(resolve_type(value), code);
  if (const auto* scalar = value.as<Scalar>()) return *scalar;
  if (const auto* partial = value.as<OptionalScalar>()) {
    check(partial->exists, {"A number is needed, but this is NULL: " + partial->reason});
    return partial->scalar;
  }
  const auto* vector = value.as<Vector>();
  if (vector != nullptr && vector->elements.size() == 1) return vector->elements[0];
  const auto* array = value.as<Array>();
  const ir::Value first = f.integer(ir::Type::Int64, 0);
  if (array != nullptr && has_one_element(*array)) return element_at(*this, value, first);
  if (array != nullptr ? array->is_flat : is_whole_function() && value.as<Sequence>() != nullptr) {
    const ir::Value length = length_of(*this, value);
    check(b.equal(length, b.like(length, 1)),
          {"A single value is needed, but " + mention(*this, code, "this") + " has length ",
           detail(0, RType::Int64), "."},
          {known(b, RType::Int64, length)},
          "Use a subscript, or a function such as `sum()` or `all()`.");
    return element_at(*this, value, first);
  }
  const bool has_elements =
      array != nullptr || vector != nullptr || value.as<Sequence>() != nullptr;
  refuse("A single number is needed, but " + mention(*this, code, "this") + " is " +
             describe(value) + ".",
         has_elements ? "Use a subscript, or a function such as `sum()` or `all()`."
         : value.as<Text>() != nullptr
             ? "Find a name's or a level's position beforehand, with `match()`."
             : conversion_hint(value));
}

Scalar Lowering::number(const Scalar& value) const {
  if (value.type == RType::String) refuse("A string is not a number.");
  if (value.type == RType::Complex)
    refuse("A complex number cannot be used here.", "Take `Re()`, `Im()` or `Mod()` of it.");
  if (value.type == RType::Raw)
    refuse("A raw value is not a number.", "Convert it with `as.integer()`.");
  return value;
}

ir::Value Lowering::condition(SEXP expression) {
  const Scalar test = to_logical(b, scalar(lower_as_held(expression), expression));
  if (f.equals(test.missing, 0)) return test.number;
  const Scoped here(place, place_of(expression));
  check(b.not_(test.missing), {"A condition is NA: missing value where TRUE/FALSE needed."}, {},
        "Test with `is.na()` first, or use `isTRUE()`.");
  program.sites.back().is_final = !frame->in_prelude;
  return test.number;
}

void Lowering::refuse(const std::string& message, const std::string& hint) const {
  // The code that is quoted means little to one who only called another package's function.
  std::string route;
  for (const Frame* active = frame; active != nullptr; active = active->caller) {
    SEXP home = active->callee.closure.environment;
    if (!active->in_prelude && active->caller != nullptr && home != nullptr &&
        is_from_package(home)) {
      SEXP deparse = r::lookup_here(R_BaseEnv, Rf_install("deparse1"));
      route = " This is inside " + quoted(r::text(r::call_with(deparse, r::pruned(active->call)))) +
              ".";
    }
  }
  throw UserError(place, message + route, hint);
}

int Lowering::site(std::vector<Phrase> message, const std::string& hint) {
  program.sites.push_back({place, std::move(message), hint});
  return static_cast<int>(program.sites.size());
}

void Lowering::check(ir::Value holds, std::vector<Phrase> message,
                     const std::vector<Scalar>& details, const std::string& hint) {
  if (!f.equals(holds, 1)) b.check(holds, site(std::move(message), hint), flatten(details));
}

void Lowering::fail(std::vector<Phrase> message, const std::vector<Scalar>& details) {
  b.fail(site(std::move(message)), flatten(details));
  throw Unreachable{};
}

void Lowering::warn(ir::Value when, const std::string& message) {
  if (f.equals(when, 0) || suppresses_warnings) return;
  const auto kind = std::find(warnings_.begin(), warnings_.end(), message) - warnings_.begin();
  if (static_cast<std::size_t>(kind) == warnings_.size()) warnings_.push_back(message);
  ensure(kind < ir::kWarningKinds, "a report has room for each kind of warning");
  int own = 0;
  int& number = builtin_ != nullptr ? builtin_->warning_sites[message] : own;
  if (number == 0) number = site({message});
  b.warn(when, static_cast<ir::Warning>(kind), number);
}

Scalar Lowering::convert_exactly(const Scalar& value, RType type, const std::string& what) {
  if (value.type == RType::Complex && type != value.type) {
    refuse("Cannot store a complex number in " + what + ".",
           "Take `Re()`, `Im()` or `Mod()` of it.");
  }
  const bool is_wider = value.type < type && !(value.type == RType::Raw && type == RType::Logical);
  if (value.type == type || is_wider || type == RType::Float) {
    Scalar same = promote(b, value, type);
    same.is_literal = false;
    return same;
  }
  Scalar result;
  ir::Value kept = f.boolean(true);
  if (type == RType::Logical) {
    result = to_logical(b, value);
  } else {
    const Narrowed narrowed = narrow(b, value, type);
    result = narrowed.scalar;
    kept = b.not_(narrowed.lost);
  }
  if (type == RType::Logical || is_real(value.type)) {
    const ir::Value back = type == RType::Logical ? b.convert(result.number, f.type(value.number))
                                                  : b.apply(ir::Op::Trunc, {value.number});
    kept = b.and_(kept, b.or_(b.equal(back, value.number), result.missing));
  }
  const std::string coercion =
      type == RType::Int64 ? "trunc" : std::string("as.") + info(type).name;
  check(kept,
        {"Cannot store ", detail(0, value.type),
         " in " + what + ", which holds " + info(type).noun + " values."},
        {value},
        "Make it hold doubles, or convert the value with " + quoted(coercion + "()") + ".");
  return result;
}

SEXP Lowering::keep(SEXP object) {
  SETCDR(keeper_, Rf_cons(object, CDR(keeper_)));
  return object;
}

}  // namespace gk::front
