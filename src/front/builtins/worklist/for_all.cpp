// `for (x in forAll(s))`.
#include <limits>

#include "front/builtins/families.h"
#include "front/builtins/worklist/state.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

using ir::Op;

bool calls(Lowering& cx, SEXP code, const char* name) {
  if (TYPEOF(code) != LANGSXP) return false;
  SEXP head = CAR(code);
  if ((r::is_call_to(head, "::") ? CADDR(head) : head) != Rf_install(name)) return false;
  return cx.names.resolve(head).builtin == find_builtin(name);
}

// Threads would each change a copy of their own.
void refuse_shared_locals(const Lowering& cx, const ir::Node& loop) {
  std::set<ir::Value> outer;
  walk(cx.f.body, [&](const ir::Node& node) {
    if (node.op == Op::Allocate) outer.insert(node.result());
  });
  walk(loop, [&](const ir::Node& node) {
    if (node.op == Op::Allocate) outer.erase(node.result());
    if (node.op != Op::Store || outer.count(node.operands[0]) == 0) return;
    cx.errors.refuse("This `forAll` changes a local array that was made outside it.",
                     "Make the array inside the loop, or pass a gpuArray.");
  });
}

class Loop {
 public:
  Loop(Lowering& cx, const Call& call, SEXP sequence)
      : cx_(cx),
        call_(call),
        iterable_(cx.locals.own(cx.lower(sequence), {cx.frame, call.code(), ""}, std::nullopt)),
        length_(iterable_.as<Null>() != nullptr ? ir::i64(cx.b, 0) : length_of(cx, iterable_)) {
    if (TYPEOF(call["var"]) != SYMSXP)
      cx.errors.refuse("A `for` loop needs a name for its variable.");
    if (!length_) cx.errors.refuse("Cannot loop over " + describe(iterable_) + ".");
    if (const auto* array = iterable_.as<Array>()) cx.inputs.will_snapshot(*array);
    cx.scopes.bind(*cx.frame, call["var"], {nullptr, cx.frame, cx.errors.location});
  }

  bool is_null() const { return iterable_.as<Null>() != nullptr; }

  void lower_serial(Invocation* kernel) {
    ir::Value position;
    Join* unused = nullptr;
    cx_.flow.loop(
        call_.code(),
        [&](ir::Value iteration) { return cx_.b.less(position = iteration, length_); },
        [&] {
          const Scoped ending(kernel != nullptr ? kernel->iteration : unused,
                              cx_.frame->loop->on_next);
          return body(position);
        });
  }

  void lower_outermost(Invocation& kernel) {
    const ir::Value most = ir::i64(cx_.b, std::numeric_limits<std::int32_t>::max());
    cx_.errors.check(
        cx_.b.less_equal(length_, most),
        {"A `forAll` can have at most 2147483647 iterations, not ", detail(0, RType::Int64), "."},
        {known(cx_.b, RType::Int64, length_)});
    ir::Node& loop = *lower_parallel(kernel, true);
    refuse_shared_locals(cx_, loop);
    place_in_grid(cx_, loop, loop.parameters[0], ++kernel.outer_loops);
    const auto& offsets = worklist_state(cx_).node_offsets;
    const auto* sequence = iterable_.as<Sequence>();
    if (sequence != nullptr && !sequence->is_reversed && offsets.count(length_) != 0)
      loop.operands.push_back(offsets.at(length_));
  }

  // Null if the iterations of an inner loop depend on each other.
  ir::Node* lower_parallel(Invocation& kernel, bool is_outer) {
    const ir::Value position = cx_.f.add_value(ir::Type::Int64);
    // A `break` goes to a join outside the loop, which is how it is noticed.
    Frame::Loop targets{kernel.end, nullptr};
    const Scoped inside(cx_.frame->loop, &targets);
    const auto iteration = [&] {
      const Scoped ending(kernel.iteration, targets.on_next);
      if (!is_outer) return body(position);
      const Scoped outer(kernel.outer_loop, targets.on_next->node);
      const Scoped at(kernel.position, position);
      const Scoped fresh(kernel.has_exclusive, false);
      cx_.random.set_draw_count(ir::i64(cx_.b, 0));
      return body(position);
    };
    ir::Node* loop =
        cx_.flow.parallel_region(Op::ForAll, {length_}, targets.on_next, iteration, !is_outer);
    if (loop != nullptr) loop->parameters = {position};
    return loop;
  }

 private:
  Value body(ir::Value position) {
    cx_.scopes.assign(*cx_.frame, call_["var"], loop_element(cx_, iterable_, position));
    return cx_.lower(call_["body"]);
  }

  Lowering& cx_;
  const Call& call_;
  const Value iterable_;
  const ir::Value length_;
};

Value refuse_for_all(Lowering& cx, const Call& /*call*/) {
  cx.errors.refuse("`forAll()` must be the sequence of a loop.", "Write `for (x in forAll(s))`.");
}

}  // namespace

bool lower_for_all(Lowering& cx, const Call& call) {
  SEXP sequence = call["seq"];
  if (calls(cx, sequence, "outEdges")) {
    Loop(cx, call, sequence).lower_serial(nullptr);
    return true;
  }
  if (!calls(cx, sequence, "forAll")) return false;
  const Call marked(cx, sequence, cx.names.resolve(CAR(sequence)), cx.calls.arguments_of(sequence));
  Invocation& kernel = invocation(cx, marked);
  Loop loop(cx, call, marked["s"]);
  if (loop.is_null()) return true;
  if (kernel.outer_loop == nullptr && !kernel.holds_lock) {
    loop.lower_outermost(kernel);
  } else if (kernel.holds_lock || loop.lower_parallel(kernel, false) == nullptr) {
    loop.lower_serial(&kernel);
  }
  return true;
}

void place_in_grid(Lowering& cx, ir::Node& code, ir::Value position, int loop) {
  if (!ir::contains(code, Op::Geometry)) return;
  ir::Builder b(cx.f, code.regions[0], code.regions[0].begin());
  const ir::Value pass = insert(b, ir::WorklistOp::Pass, {}, ir::Type::Int64).result();
  const ir::Values block = {position, b.and_(pass, ir::i64(b, 0x7fffffff)), ir::i64(b, loop)};
  walk(code, [&](ir::Node& node) {
    if (node.op != Op::Geometry) return;
    const auto [which, axis] = node.get<ir::GeometryQuery>();
    if (which == ir::Geometry::GridSize || !block[axis]) return;
    const ir::Value other = ir::i64(b, which == ir::Geometry::BlockSize ? 1 : 0);
    node.operands = {which == ir::Geometry::BlockIndex ? block[axis] : other};
    node.become(Op::Convert);
  });
}

Builtins for_all_builtins() { return {{"forAll", {"s"}, refuse_for_all}}; }

}  // namespace gk::front
