#include "front/eval/lowering.h"

#include <algorithm>

#include "front/values/type_tags.h"
#include "ir/interrupt.h"

namespace gk::front {
namespace {

// The first keeps us within the C stack; the second bounds the growth that inlining can cause.
constexpr int kMaxDepth = 1000;
constexpr int kMaxSteps = 500000;
// A loop is lowered again until its types settle, so the work is a few times the size of the code.
constexpr int kMaxStepsWithRetries = 8 * kMaxSteps;
constexpr std::size_t kManyCalls = 100;

std::map<SEXP, const Builtin*> chaining_operators() {
  std::map<SEXP, const Builtin*> operators;
  for (const auto& [name, builtin] : builtin_table()) {
    if (builtin.has(kChains)) operators[r::symbol(name)] = &builtin;
  }
  return operators;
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

}  // namespace

Program lower(SEXP definition, const std::optional<std::vector<SEXP>>& arguments, SEXP prelude,
              SEXP keeper, const std::set<Assumption>& abandoned) {
  InferredFacts inferred;
  std::optional<Site> first_obstacle;
  for (;;) {
    Program program;
    bool is_unavoidable = false;
    bool has_met_limit = false;
    try {
      Lowering lowering(definition, arguments, inferred, prelude, keeper, abandoned);
      program = lowering.obstacles.run();
      is_unavoidable = lowering.obstacles.is_unavoidable();
      has_met_limit = lowering.has_met_limit;
    } catch (const Restart&) {
      if (!first_obstacle) SETCDR(keeper, R_NilValue);
      continue;
    }
    if (program.obstacles.empty()) return program;
    if (!is_unavoidable && inferred.tried_shortcuts != inferred.refused_shortcuts &&
        !first_obstacle && !inferred.lists_obstacles) {
      // Without that shortcut, the code may be refused only for having too many columns.
      if (inferred.tried_shortcuts.count(Shortcut::ColumnsAreAlike) != 0)
        first_obstacle = program.obstacles[0];
      inferred.refused_shortcuts = inferred.tried_shortcuts;
    } else if (first_obstacle) {
      program.obstacles = {*first_obstacle};
      return program;
    } else if (may_fall_back(definition) || has_met_limit ||
               std::exchange(inferred.lists_obstacles, true)) {
      return program;
    }
  }
}

Part::Part(Lowering& lowering)
    : cx(lowering), program(lowering.program), f(lowering.f), b(lowering.b) {}

Lowering::Lowering(SEXP definition, const std::optional<std::vector<SEXP>>& arguments,
                   InferredFacts& inferred, SEXP prelude, SEXP keeper,
                   const std::set<Assumption>& abandoned)
    : b(f, f.body.regions.emplace_back()),
      inferred(inferred),
      names(*this, prelude),
      inputs(*this, definition, arguments),
      speculation(*this, abandoned),
      definition_(definition),
      keeper_(keeper) {}

Program Lowering::run() {
  f.is_whole_function = r::element(definition_, "is_whole") != R_NilValue;
  is_library_kernel_ = r::element(definition_, "is_library") != R_NilValue;
  program.may_fall_back = may_fall_back(definition_);
  Callable callee = NameResolution::from_definition(definition_);
  environments.begin(callee);
  if (is_whole_function()) results.find_tails(callee.closure.body);
  frame = outermost_ = &calls.enter(callee, R_NilValue);
  random.begin();
  speculation.begin();
  errors.location.srcref = program.srcref = r::srcref(r::element(definition_, "fun"));
  f.name = callee.name;
  f.is_kernel = options().is_kernel;
  f.fast_math = options().fast_math;
  f.c_abi = options().c_abi;
  f.body.label = f.add_label();

  if (is_whole_function() && is_too_long(callee.closure.body)) {
    errors.refuse("The code has more than " + std::to_string(kMaxSteps) + " parts.",
                  "Put what repeats in a loop.");
  }

  inputs.bind_arguments();
  residual.begin();
  environments.bind_outputs();
  const auto returned = declared_type(r::element(definition_, "return_type"));
  if (returned && returned->type == RType::Complex)
    errors.refuse("A routine cannot be declared to return a complex number.",
                  "An ordinary helper can return one.");
  if (returned) f.body.results = {f.add_value(info(returned->type).stored)};
  try {
    const Value result = calls.run_body(*frame);
    b.exit(f.body.label, returned ? ir::Values{to_stored(b, *result.as<Scalar>())} : ir::Values{});
  } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): the region is already ended.
  }
  inputs.finish();
  speculation.finish();
  exits.finish();
  program.is_long_without_loops = !has_user_loop_ && user_calls_.size() > kManyCalls;
  program.draws_from_r = ir::uses(f, ir::Op::Draw);
  finish_flat_code();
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
    errors.refuse(
        "A function for `gpuFunction()` has no threads of its own to share arrays or wait for each "
        "other.",
        "Write it as a kernel, for `compileGPUKernel()`.");
  }
  if (is_flat || is_whole_function()) f.capacity_site = locals.capacity_site();
}

Scoped<int> Lowering::go_deeper() {
  if (depth_ >= kMaxDepth) {
    has_met_limit = true;
    errors.refuse("The code is nested more than " + std::to_string(kMaxDepth) + " deep.",
                  "Give its inner parts names, in statements of their own.");
  }
  // R's own calls may have taken much of the stack before ours began.
  constexpr int kLevelsBetweenChecks = 32;
  if (depth_ > deepest_) {
    deepest_ += kLevelsBetweenChecks;
    if (!r::has_stack(kLevelsBetweenChecks << 14)) {
      errors.refuse("The code is nested more than R's C stack allows.",
                    "Give its inner parts names, in statements of their own.");
    }
  }
  return {depth_, depth_ + 1};
}

Value Lowering::lower_as_held(SEXP expression) { return untagged(evaluate(expression)); }

void Lowering::count_step() {
  constexpr int kStepsBetweenPolls = 64;
  if (steps_ % kStepsBetweenPolls == 0) ir::poll();
  if (++steps_ > kMaxStepsWithRetries || code_size() > kMaxSteps) {
    has_met_limit = true;
    errors.refuse(
        "With its helpers inlined, the code has more than " + std::to_string(kMaxSteps) + " parts.",
        "Each call of a helper is a copy of it. Call it from a loop instead.");
  }
}

Value Lowering::evaluate_code(SEXP expression) {
  const Scoped nested = go_deeper();
  count_step();
  if (expression == R_MissingArg) errors.refuse("An argument is empty.");
  if (TYPEOF(expression) == SYMSXP) return scopes.read(expression);
  if (TYPEOF(expression) == LANGSXP) return lower_chain(expression);
  return inputs.import({"a constant"}, expression, true);
}

Value Lowering::lower_call(SEXP call) {
  const Scoped here(errors.location, errors.location_of(call));
  if (!frame->in_prelude && !has_user_loop_ && program.may_fall_back) {
    has_user_loop_ = flow.is_in_user_loop();
    user_calls_.insert(call);
  }
  const Callable callee = names.resolve(CAR(call));
  return calls.call(callee, call, calls.arguments_of(call));
}

// `a + b + c + ...` is nested as deep as it is long, so it is walked with a loop.
Value Lowering::lower_chain(SEXP call) {
  const auto starts_with_first_operand = [&](SEXP link) {
    if (TYPEOF(CAR(link)) != SYMSXP || TYPEOF(CADR(link)) != LANGSXP) return false;
    static const std::map<SEXP, const Builtin*> operators = chaining_operators();
    const auto named = operators.find(CAR(link));
    if (named == operators.end() || TAG(CDR(link)) != R_NilValue || TAG(CDDR(link)) != R_NilValue)
      return false;
    const Scoped here(errors.location, errors.location_of(link));
    return names.resolve(CAR(link)).builtin == named->second;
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
    errors.refuse("A number is needed, but " + mention(*this, code, "this") + " holds strings.");
  found.label = {};
  return found;
}

Scalar Lowering::element(const Value& value, SEXP code) {
  if (value.tag.code) return element(types.resolve_type(value), code);
  if (const auto* scalar = value.as<Scalar>()) return *scalar;
  if (const auto* optional = value.as<OptionalScalar>()) {
    errors.check(optional->exists, {"A number is needed, but this is NULL: " + optional->reason});
    return optional->scalar;
  }
  const auto* vector = value.as<Vector>();
  if (vector != nullptr && vector->elements.size() == 1) return vector->elements[0];
  const auto* array = value.as<Array>();
  const ir::Value first = f.integer(ir::Type::Int64, 0);
  if (array != nullptr && inputs.has_one_element(*array)) return element_at(*this, value, first);
  if (array != nullptr ? array->is<FlatArray>()
                       : is_whole_function() && value.as<Sequence>() != nullptr) {
    const ir::Value length = length_of(*this, value);
    errors.check(b.equal(length, b.like(length, 1)),
                 {"A single value is needed, but " + mention(*this, code, "this") + " has length ",
                  detail(0, RType::Int64), "."},
                 {known(b, RType::Int64, length)},
                 "Use a subscript, or a function such as `sum()` or `all()`.");
    return element_at(*this, value, first);
  }
  const bool has_elements =
      array != nullptr || vector != nullptr || value.as<Sequence>() != nullptr;
  errors.refuse("A single number is needed, but " + mention(*this, code, "this") + " is " +
                    describe(value) + ".",
                has_elements ? "Use a subscript, or a function such as `sum()` or `all()`."
                : value.as<Text>() != nullptr
                    ? "Find a name's or a level's position beforehand, with `match()`."
                    : conversion_hint(value));
}

Scalar Lowering::number(const Scalar& value) const {
  if (value.type == RType::String) errors.refuse("A string is not a number.");
  if (value.type == RType::Complex)
    errors.refuse("A complex number cannot be used here.", "Take `Re()`, `Im()` or `Mod()` of it.");
  if (value.type == RType::Raw)
    errors.refuse("A raw value is not a number.", "Convert it with `as.integer()`.");
  return value;
}

ir::Value Lowering::condition(SEXP expression) {
  const Scalar test = to_logical(b, scalar(lower_as_held(expression), expression));
  if (f.equals(test.missing, 0)) return test.number;
  const Scoped here(errors.location, errors.location_of(expression));
  errors.check(b.not_(test.missing), {"A condition is NA: missing value where TRUE/FALSE needed."},
               {}, "Test with `is.na()` first, or use `isTRUE()`.");
  program.sites.back().is_final = !frame->in_prelude;
  return test.number;
}

Scalar Lowering::convert_exactly(const Scalar& value, RType type, const std::string& what) {
  if (value.type == RType::Complex && type != value.type) {
    errors.refuse("Cannot store a complex number in " + what + ".",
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
  errors.check(kept,
               {"Cannot store ", detail(0, value.type),
                " in " + what + ", which holds " + info(type).noun + " values."},
               {value},
               "Make it hold doubles, or convert the value with " + quoted(coercion + "()") + ".");
  return result;
}

SEXP Lowering::keep(SEXP object) { return r::hang(object, keeper_); }

Value Lowering::evaluate(SEXP expression) {
  BuiltinCall* const call = types.active_call();
  BuiltinCall* const active = call != nullptr && call->frame == frame ? call : nullptr;
  const std::optional<std::size_t> position = operands.find(expression);
  const Scoped outside = types.hide_call(active != nullptr);
  const int draws = r_draws.count();
  Value value = position ? operands.take(*position) : evaluate_code(expression);
  if (r_draws.count() != draws) r_draws.note(expression);
  // An operand that the call itself has evaluated was noted when it was first evaluated.
  if (active == nullptr) return value;
  if (!position) active->evaluated.push_back(expression);
  if (!inputs.data_classes.empty() && !(position && *position >= active->older_operands))
    active->operand_classes.push_back(classes_for_rules(f, value));
  if (active->takes_unions) return value;
  if (is_union(value)) value = TypeSplitting::form_in(*active, value);
  if (is_record(value, RecordKind::Deferred)) {
    errors.refuse(
        "A matrix of lists, or a long list whose elements differ in form, can only be returned.",
        "Use `lapply()`, or a named vector such as `c(a = 1, b = 2)`.");
  }
  return value;
}

}  // namespace gk::front
