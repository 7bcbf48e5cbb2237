// Lowers each push and reduction that no Gatherer has taken to one atomic operation.
//
//   worklist push %item    =>    %k = atomic add pushed, 1
//                                if (%k < capacity) store list, %k, %item
//
// A full list drops the item but goes on counting, so that the error can say how much was needed.
#include <limits>

#include "passes/worklist/context.h"

namespace gk::passes::worklist {

using namespace ir;

Value reserve(const Context& cx, Builder& b, const Values& place, Value items) {
  return atomic(b, Atomic::Add, Type::Int64, cx.control, place[kCounter], {items});
}

Value identity(Function& f, Reduction reduction) {
  return f.real(Type::Double,
                reduction == Reduction::Sum ? 0 : std::numeric_limits<double>::infinity());
}

void give(const Context& cx, Builder& b, Reduction reduction, Value word, Value number) {
  when(b, b.not_(b.equal(number, identity(b.function(), reduction))), [&] {
    if (reduction == Reduction::Sum) {
      atomic(b, Atomic::Add, Type::Double, cx.control, word, {number});
    } else {
      atomic(b, Atomic::Min, Type::Int64, cx.control, word,
             {order_bits(b, b.reinterpret(number, Type::Int64))});
    }
  });
}

Value order_bits(Builder& b, Value bits) {
  const Value flipped = b.apply(Op::Xor, {bits, i64(b, std::numeric_limits<std::int64_t>::max())});
  return b.select(b.less(bits, i64(b, 0)), flipped, bits);
}

void lower_pushes(Function& function, const Context& cx) {
  replace_nodes(
      function, function.body.regions[0],
      [](const Node& node) { return is_push(node) || is(node, WorklistOp::Give); },
      [&](Builder& b, Node& node) {
        const Values place(node.operands.begin() + 1, node.operands.end());
        if (!is_push(node))
          return give(cx, b, node.get<WorklistAction>().reduction, place[0], node.operands[0]);
        const Value position = b.add(reserve(cx, b, place, i64(b, 1)), place[kFirst]);
        when(b, b.apply(Op::Within, {position, place[kCapacity]}),
             [&] { b.store(place[kList], b.sub(position, i64(b, 1)), node.operands[0]); });
      });
}

}  // namespace gk::passes::worklist
