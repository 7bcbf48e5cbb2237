// A `while` loop whose counter steps to a loop-invariant bound is lowered as a counted loop, which
// the passes can run in parallel.
//
//   while (i < n) {            for (k in 0, 1, ... below ceiling(n - start)) {
//     i <- i + 1         =>      i <- start + k; i <- i + 1
//     ... }                      ... }
//
// The code speculates that the counter is whole, and that it and the bound are of moderate size.
#include <algorithm>
#include <cmath>
#include <limits>

#include "front/builtins/families.h"
#include "front/values/type_tags.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

constexpr const char* kLoopIsCounted = "the counter steps to its bound";
constexpr double kLargestStep = 0x1p20;

struct CountedWhile {
  SEXP counter;
  SEXP bound;
  SEXP step;  // A positive number.
  bool descends;
  bool includes_bound;
};

template <class Test>
int count_calls(SEXP code, const Test& test) {
  int found = 0;
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP call = pending.back();
    pending.pop_back();
    if (TYPEOF(call) != LANGSXP) continue;
    found += test(call) ? 1 : 0;
    for (SEXP part = call; part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
  }
  return found;
}

// The variable that a call sets, wholly or in part; otherwise null.
SEXP variable_set_by(SEXP call) {
  const auto is_it = [&](const char* name) { return r::is_call_to(call, name); };
  if (!(is_it("<-") || is_it("=") || is_it("<<-") || is_it("for")) || Rf_length(call) < 3)
    return nullptr;
  SEXP target = CADR(call);
  while (TYPEOF(target) == LANGSXP && Rf_length(target) > 1) target = CADR(target);
  return target;
}

bool calls_builtin(Lowering& cx, SEXP call, std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(), [&](const char* name) {
    if (!r::is_call_to(call, name)) return false;
    const Callable callee = cx.names.resolve(CAR(call));
    return callee.builtin != nullptr && callee.builtin == find_builtin(name);
  });
}

bool is_step(SEXP code) {
  if ((TYPEOF(code) != INTSXP && TYPEOF(code) != REALSXP) || Rf_xlength(code) != 1 ||
      Rf_isObject(code))
    return false;
  const double step = TYPEOF(code) == INTSXP ? INTEGER_ELT(code, 0) : REAL_ELT(code, 0);
  return step >= 1 && step <= kLargestStep && step == std::floor(step);
}

// Matches the loop if the operand of its test on this side is the counter.
std::optional<CountedWhile> match_counter(Lowering& cx, SEXP test, SEXP body, bool is_left) {
  CountedWhile loop{is_left ? CADR(test) : CADDR(test), is_left ? CADDR(test) : CADR(test), nullptr,
                    (r::is_call_to(test, ">") || r::is_call_to(test, ">=")) == is_left,
                    r::is_call_to(test, "<=") || r::is_call_to(test, ">=")};
  if (TYPEOF(loop.counter) != SYMSXP || r::mentions(loop.bound, {loop.counter})) return {};
  for (SEXP rest = CDR(body); rest != R_NilValue; rest = CDR(rest)) {
    SEXP statement = CAR(rest);
    if (variable_set_by(statement) != loop.counter || CADR(statement) != loop.counter) continue;
    SEXP sum = CADDR(statement);
    if (calls_builtin(cx, sum, {loop.descends ? "-" : "+"}) && Rf_length(sum) == 3 &&
        CADR(sum) == loop.counter && is_step(CADDR(sum)))
      loop.step = CADDR(sum);
  }
  const auto sets_counter = [&](SEXP call) { return variable_set_by(call) == loop.counter; };
  const auto unsettles = [&](SEXP call) {
    SEXP variable = variable_set_by(call);
    return r::is_call_to(call, "break") ||
           (variable != nullptr && r::mentions(loop.bound, {variable}));
  };
  const auto may_vary = [&](SEXP call) {
    return !calls_builtin(cx, call, {"(", "+", "-", "*", "/", "%/%", "length", "nrow", "ncol"});
  };
  const bool matches = loop.step != nullptr && count_calls(body, sets_counter) == 1 &&
                       count_calls(body, unsettles) == 0 && count_calls(loop.bound, may_vary) == 0;
  return matches ? std::optional(loop) : std::nullopt;
}

std::optional<Scalar> plain_number(Lowering& cx, SEXP code) {
  const Value value = cx.evaluate(code);
  const auto* scalar = value.as<Scalar>();
  const bool is_plain = scalar != nullptr && !value.tag.code && value.classes.empty() &&
                        !scalar->label &&
                        (scalar->type == RType::Integer || scalar->type == RType::Int64 ||
                         scalar->type == RType::Double);
  return is_plain ? std::optional(*scalar) : std::nullopt;
}

// Returns false if what it has made must be taken back.
bool lower_as_counted(Lowering& cx, const Call& call, const CountedWhile& loop, bool is_left) {
  ir::Builder& b = cx.b;
  const Checkpoint entry = cx.flow.checkpoint();
  const std::optional<Scalar> left = plain_number(cx, is_left ? loop.counter : loop.bound);
  const std::optional<Scalar> right = plain_number(cx, is_left ? loop.bound : loop.counter);
  const auto prints = [](const ir::Node& node) { return node.op == ir::Op::Print; };
  if (!left || !right || cx.flow.has_changed(entry) || cx.flow.has_made(entry, prints))
    return false;
  const Scalar start = is_left ? *left : *right;
  if (cx.scopes.owner(cx.frame, loop.counter) != cx.frame) return false;
  const RType type = TYPEOF(loop.step) == REALSXP ? RType::Double : start.type;

  const auto real = [&](double number) { return cx.f.real(ir::Type::Double, number); };
  const auto whole = [&](ir::Value number) { return b.convert(number, ir::Type::Int64); };
  const ir::Value largest = real(std::numeric_limits<int>::max() - kLargestStep);
  const auto is_moderate = [&](ir::Value x) { return b.less(b.apply(ir::Op::Abs, {x}), largest); };
  const ir::Value from = promote(b, start, RType::Double).number;
  const ir::Value to = promote(b, is_left ? *right : *left, RType::Double).number;
  // A counter of -0 would come back as 0.
  const ir::Value is_whole =
      b.equal(b.reinterpret(from, ir::Type::Int64),
              b.reinterpret(b.convert(whole(from), ir::Type::Double), ir::Type::Int64));
  const ir::Value holds = b.and_(start.type == RType::Double ? is_whole : cx.f.boolean(true),
                                 b.and_(is_moderate(from), is_moderate(to)));
  if (!cx.speculation.speculate(holds, kLoopIsCounted)) return false;

  // The clamps change nothing, but show the ranges to the passes.
  const auto clamped = [&](ir::Value x) {
    const ir::Value most = whole(largest);
    return b.apply(ir::Op::Max, {b.apply(ir::Op::Min, {whole(x), most}), b.sub(i64(b, 0), most)});
  };
  const ir::Value first = clamped(from);
  const ir::Value last =
      clamped(b.apply(loop.descends == loop.includes_bound ? ir::Op::Ceil : ir::Op::Floor, {to}));
  const ir::Value span = b.add(loop.descends ? b.sub(first, last) : b.sub(last, first),
                               i64(b, loop.includes_bound ? 1 : 0));
  const auto size = static_cast<std::int64_t>(Rf_asReal(loop.step));
  const ir::Value covered = b.apply(ir::Op::Max, {span, i64(b, 0)});
  const ir::Value trip_count = size == 1 ? covered : divide_up(b, covered, i64(b, size));
  const auto counter_after = [&](ir::Value count) {
    const ir::Value number = b.add(first, b.mul(count, i64(b, loop.descends ? -size : size)));
    return known(b, type, b.convert(number, machine_type(type)));
  };
  // An integer becomes a double at its first step, if the step is one.
  const auto set_counter = [&](ir::Value count) {
    const Value later = counter_after(count);
    const ir::Value code =
        b.select(b.equal(count, i64(b, 0)), type_code(cx.f, start), type_code(cx.f, later));
    TypeTag tag{code, possible_types(start)};
    tag.types.add(possible_types(later));
    cx.scopes.assign(*cx.frame, loop.counter,
                     type == start.type ? later : with_tag(cx.f, later, tag));
  };

  const Checkpoint head = cx.flow.checkpoint();
  ir::Value iteration;
  bool steps_plainly = true;
  cx.flow.loop(
      call.code(), [&](ir::Value count) { return b.less(iteration = count, trip_count); },
      [&] {
        set_counter(iteration);
        cx.flow.block(cx.frame->loop->on_next, [&] {
          cx.evaluate(call["body"]);
          return Null{};
        });
        // A `next` may have skipped the step, or a closure have changed the counter.
        const std::optional<Scalar> stepped = plain_number(cx, loop.counter);
        steps_plainly = stepped && stepped->type == type;
        if (!steps_plainly) return Null{};
        const Scalar expected = counter_after(b.add(iteration, i64(b, 1)));
        cx.speculation.assume(compare(cx, ir::Op::Equal, *stepped, expected).number,
                              kLoopIsCounted);
        return Null{};
      },
      /*is_counted=*/true);
  for (const Variable& variable : cx.scopes.assigned_since(head.variables)) {
    if (r::mentions(loop.bound, {variable.symbol}) &&
        cx.scopes.owner(cx.frame, variable.symbol) == variable.owner)
      return false;
  }
  set_counter(trip_count);
  return steps_plainly;
}

}  // namespace

bool lower_counted_while(Lowering& cx, const Call& call) {
  SEXP test = call["cond"];
  if (!cx.is_whole_function() || cx.frame->in_prelude || !r::is_call_to(call["body"], "{") ||
      !calls_builtin(cx, test, {"<", "<=", ">", ">="}) || Rf_length(test) != 3)
    return false;
  for (const bool is_left : {true, false}) {
    const std::optional<CountedWhile> loop = match_counter(cx, test, call["body"], is_left);
    if (!loop || !cx.speculation.may_speculate(kLoopIsCounted)) continue;
    const Checkpoint start = cx.flow.checkpoint();
    if (lower_as_counted(cx, call, *loop, is_left)) return true;
    cx.flow.go_back(start);
  }
  return false;
}

}  // namespace gk::front
