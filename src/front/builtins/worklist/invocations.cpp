// Invoking a kernel, and what it can do with the worklist. The names that begin with a dot are for
// the code that R/worklist-outline.R writes.
#include "front/builtins/families.h"
#include "front/builtins/worklist/state.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;
using ir::WorklistOp;
using Reduce = Invocation::Reduce;

Reduce read_reduce(Lowering& cx, SEXP given) {
  static const std::map<std::string, Reduce> kinds = {{"none", Reduce::None}, {"any", Reduce::Any},
                                                      {"all", Reduce::All},   {"sum", Reduce::Sum},
                                                      {"min", Reduce::Min},   {"max", Reduce::Max}};
  const Value name = given != nullptr ? cx.lower(given) : Text{"none"};
  const auto kind = name.as<Text>() != nullptr ? kinds.find(name.as<Text>()->text()) : kinds.end();
  if (kind == kinds.end())
    cx.errors.refuse(R"(`reduce` must be one of "none", "any", "all", "sum", "min", "max".)");
  return kind->second;
}

// "any" counts the TRUEs, "all" the FALSEs, and "max" is the least of the negatives.
Value reduced(Lowering& cx, Reduce reduce) {
  if (reduce == Reduce::None) return Null{};
  ir::Builder& b = cx.b;
  const ir::Value total = insert(b, WorklistOp::Reduced, {}, Type::Double).result();
  if (reduce == Reduce::Max) return known(b, RType::Double, b.apply(Op::Neg, {total}));
  if (reduce == Reduce::Sum || reduce == Reduce::Min) return known(b, RType::Double, total);
  const ir::Value none = b.equal(total, b.like(total, 0));
  return known(b, RType::Logical, reduce == Reduce::All ? none : b.not_(none));
}

Value lower_invoke(Lowering& cx, const Call& call) {
  WorklistState& state = worklist_state(cx);
  SEXP code = call["call"];
  if (TYPEOF(code) != LANGSXP)
    cx.errors.refuse("`call` must be a call of a kernel, such as `step(x)`.");
  Invocation kernel;
  kernel.reduce = read_reduce(cx, call.given("reduce"));
  const Scoped here(cx.errors.location, cx.errors.location_of(code));
  Callable callee = cx.names.resolve(CAR(code));
  if (has_handler(callee) || callee.rewriter != nullptr || callee.external != nullptr)
    cx.errors.refuse(quoted(callee.name + "()") + " is not a kernel.");
  callee.writes_through = true;
  Frame& frame = cx.calls.enter_with(callee, code, cx.calls.arguments_of(code));
  const auto run = [&] {
    const Scoped inside(state.invocation, &kernel);
    cx.random.set_draw_count(ir::i64(cx.b, 0));
    return cx.calls.run_body(frame);
  };
  ir::Node* node = cx.flow.parallel_region(Op::Invoke, {}, kernel.end, run, true);
  if (node == nullptr) cx.errors.refuse("A kernel cannot assign the variables of the host.");
  cx.scopes.forget_all(frame);
  for (const Op op : {Op::Barrier, Op::Ballot, Op::Lane}) {
    if (!contains(*node, op)) continue;
    cx.errors.refuse(
        "An invoked kernel cannot use the barriers and votes of a block or a warp.",
        "Which threads run which iterations is not fixed. Use `syncRunningThreads()`.");
  }
  place_in_grid(cx, *node, {}, 0);
  const bool is_least = kernel.reduce == Reduce::Min || kernel.reduce == Reduce::Max;
  node->attribute = ir::InvokeOptions{is_least ? ir::Reduction::Min : ir::Reduction::Sum,
                                      cx.f.equals(flag(cx, call.given("drains")), 1)};
  node->site =
      cx.errors.site({"Some of the running threads do not reach a barrier."},
                     "Every thread must come to each outer `forAll` and `syncRunningThreads()`.");
  state.last_popped = contains(*node, WorklistOp::Items);
  return reduced(cx, kernel.reduce);
}

// On a GPU every thread runs the host's code, so that code must have no side effects.
void refuse_effects(const Lowering& cx, const ir::Region& host, const std::vector<int>& uses) {
  for (const ir::Node& node : host) {
    if (node.op == Op::Invoke) continue;
    for (const Op op : {Op::Store, Op::Atomic, Op::Allocate, Op::Call, Op::Geometry, Op::Barrier,
                        Op::Ballot, Op::Lane}) {
      if (node.op != op) continue;
      cx.errors.refuse("Between kernels, outlined code can only work out numbers.",
                       "It cannot write to an array, make one, print or draw.");
    }
    if (is(node, WorklistOp::Items) && uses[node.result().id] != 0)
      cx.errors.refuse(
          "Between kernels, outlined code can ask only for the length of the worklist.");
    for (const ir::Region& inner : node.regions) refuse_effects(cx, inner, uses);
  }
}

Value lower_host(Lowering& cx, const Call& call) {
  worklist_state(cx).is_program = true;
  cx.lower(call["code"]);
  refuse_effects(cx, cx.f.body.regions[0], count_uses(cx.f));
  return Null{};
}

Value lower_keep(Lowering& cx, const Call& call) {
  const Value value = cx.lower(call["value"]);
  const auto* scalar = value.as<Scalar>();
  if (scalar == nullptr || scalar->type == RType::Raw || scalar->type == RType::Complex)
    cx.errors.refuse("Outlined code can assign only single numbers, not " + describe(value) + ".");
  const ir::Value number = promote(cx.b, *scalar, RType::Double).number;
  insert(cx.b, WorklistOp::Keep, {ir::i64(cx.b, static_cast<int>(scalar->type)), number})
      .get<ir::WorklistAction>()
      .number = Rf_asInteger(call["variable"]) - 1;
  return value;
}

Value lower_round(Lowering& cx, const Call& /*call*/) {
  insert(cx.b, WorklistOp::Round);
  return Null{};
}

Value lower_popped(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::Logical, cx.f.boolean(worklist_state(cx).last_popped));
}

ir::Value item_count(Lowering& cx) {
  return insert(cx.b, WorklistOp::Length, {}, Type::Int64).result();
}

Value lower_count(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::Int64, item_count(cx));
}

Value lower_worklist(Lowering& cx, const Call& call) {
  if (!worklist_state(cx).is_program) invocation(cx, call);
  Sequence items;
  items.length = item_count(cx);
  items.pointer = insert(cx.b, WorklistOp::Items, {}, Type::Pointer).result();
  return items;
}

Value lower_spare(Lowering& cx, const Call& /*call*/) {
  const ir::Value pointer = insert(cx.b, WorklistOp::Spare, {}, Type::Pointer).result();
  return Array{Reference{}, RType::Integer, pointer, cx.b.mul(item_count(cx), ir::i64(cx.b, 2))};
}

[[noreturn]] void end_iteration(Lowering& cx, const Invocation& kernel) {
  cx.flow.leave(kernel.iteration != nullptr ? *kernel.iteration : *kernel.end, Null{});
}

template <WorklistOp kList, bool kEnds>
Value lower_push(Lowering& cx, const Call& call) {
  const Invocation& kernel = invocation(cx, call);
  const Scalar item = cx.convert_exactly(cx.number(call["x"]), RType::Integer, "a worklist");
  cx.errors.check(cx.b.not_(item.missing), {"A worklist cannot hold NA."});
  insert(cx.b, kList, {item.number});
  if (kEnds) end_iteration(cx, kernel);
  return Null{};
}

Value lower_reduce(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Invocation& kernel = invocation(cx, call);
  ir::Value given;
  if (kernel.reduce == Reduce::Any || kernel.reduce == Reduce::All) {
    const ir::Value holds = cx.condition(call["x"]);
    given = b.convert(kernel.reduce == Reduce::Any ? holds : b.not_(holds), Type::Double);
  } else {
    given = promote(b, cx.number(call["x"]), RType::Double).number;
  }
  if (kernel.reduce == Reduce::Min || kernel.reduce == Reduce::Max)
    cx.errors.check(b.not_(b.is_nan(given)), {"Cannot take the least or greatest of NA or NaN."});
  if (kernel.reduce == Reduce::Max) given = b.apply(Op::Neg, {given});
  if (kernel.reduce != Reduce::None) insert(b, WorklistOp::Give, {given});
  end_iteration(cx, kernel);
}

}  // namespace

WorklistState& worklist_state(Lowering& cx) {
  if (!cx.worklist) cx.worklist = std::make_shared<WorklistState>();
  return *cx.worklist;
}

Invocation& invocation(Lowering& cx, const Call& call) {
  Invocation* kernel = worklist_state(cx).invocation;
  if (kernel == nullptr) {
    cx.errors.refuse(
        quoted(call.callee() + "()") + " has a meaning only in a kernel that is invoked.",
        "Run the kernel with `invoke()` or `iterate()`.");
  }
  return *kernel;
}

Builtins worklist_builtins() {
  return {
      {"worklist", {}, lower_worklist},
      {"wlPush", {"x"}, lower_push<WorklistOp::Push, false>},
      {"respawn", {"x"}, lower_push<WorklistOp::Retry, false>},
      {"retry", {"x"}, lower_push<WorklistOp::Retry, true>},
      {"reduceAndReturn", {"x"}, lower_reduce},
      {".host", {"code"}, lower_host, kPrimitive},
      {".invoke", {"call", "reduce", "drains"}, lower_invoke, kPrimitive},
      {".keep", {"variable", "value"}, lower_keep, kPrimitive},
      {".next_round", {}, lower_round, kPrimitive},
      {".popped", {}, lower_popped, kPrimitive},
      {".item_count", {}, lower_count, kPrimitive},
      {".spare", {}, lower_spare, kPrimitive},
  };
}

}  // namespace gk::front
