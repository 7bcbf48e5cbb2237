// `atomicAdd(x[i], value)` and its kin. Each gives the element's old value.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::Atomic;
using ir::Op;

ir::Value same_bits(ir::Builder& b, ir::Value x, ir::Value y) {
  const ir::Type bits =
      size_in_bytes(b.function().type(x)) == 8 ? ir::Type::Int64 : ir::Type::Int32;
  return b.equal(b.reinterpret(x, bits), b.reinterpret(y, bits));
}

class Element {
 public:
  // The element's type is from `least` to `most`.
  Element(Lowering& cx, const Call& call, RType least, RType most) : cx_(cx), call_(call) {
    SEXP target = call["element"];
    const std::string callee = quoted(call.callee() + "()");
    if ((!r::is_call_to(target, "[") && !r::is_call_to(target, "[[")) ||
        CDR(target) == R_NilValue) {
      cx.errors.refuse(callee + " needs an element of an array, such as `x[i]`.");
    }
    std::vector<Argument> subscripts = cx.calls.arguments_of(target);
    SEXP name = subscripts.at(0).expression;
    subscripts.erase(subscripts.begin());
    const Value whole = cx.lower(name);
    cx.inputs.want_array(whole, 1);
    name_ = mention(cx, name, "the array");
    if (whole.as<Array>() == nullptr || !whole.as<Array>()->is<Reference>()) {
      cx.errors.refuse(callee + " needs an array argument or a shared array, but " + name_ +
                       " is neither.");
    }
    array_ = *whole.as<Array>();
    whole_ = whole;
    if (array_.type < least || array_.type > most)
      cx.errors.refuse(callee + " does not work on " + describe(whole) + ".");
    cx.inputs.will_write(array_, name_);
    offset_ = locate(cx, array_, name, subscripts);
  }

  RType type() const { return array_.type; }

  Scalar operand(SEXP expression) const {
    const Value value = cx_.lower(expression);
    require_same_meaning(cx_, call_, whole_, value);
    return cx_.convert_exactly(cx_.scalar(value, expression), type(), name_);
  }

  // The operands and the result are in their stored form.
  ir::Value apply(Atomic kind, const ir::Values& values) const {
    ir::Values operands = {array_.pointer, offset_};
    operands.insert(operands.end(), values.begin(), values.end());
    ir::Node& node = cx_.b.insert(Op::Atomic, std::move(operands), info(type()).stored);
    node.attribute = ir::AtomicAccess{kind, 0, /*is_internal=*/cx_.is_library_kernel()};
    if (cx_.is_library_kernel()) return node.result();
    node.site = access_site(cx_, array_, offset_, {"NAs produced by integer overflow"});
    // The site at which it may fail on a GPU: see passes/scalar/expand_atomics.cpp.
    if (kind == Atomic::Add && !is_real(type())) {
      node.get<ir::AtomicAccess>().failure_site = cx_.errors.site(
          {"An element of " + name_ +
           " became NA while several threads added to it, so their old values are not known."},
          "Keep NA out of the additions, and use doubles or 64-bit integers if the sum may "
          "overflow.");
    }
    return node.result();
  }

  Scalar old(Atomic kind, const Scalar& value) const {
    const ir::Value found = apply(kind, {to_stored(cx_.b, value)});
    return cx_.is_library_kernel() ? known(cx_.b, type(), found)
                                   : from_stored(cx_.b, type(), found);
  }

  // A compare-and-swap loop: retries until no other thread has changed the element in between.
  Value update(const std::function<Scalar(const Scalar&)>& change) const {
    ir::Builder& b = cx_.b;
    Join* done = nullptr;
    return cx_.flow.block(done, [&] {
      cx_.flow.loop(
          R_NilValue, [&](ir::Value /*iteration*/) { return cx_.f.boolean(true); },
          [&] {
            const ir::Value seen = apply(Atomic::Read, {});
            const Scalar before = from_stored(b, type(), seen);
            const ir::Value wanted = to_stored(b, change(before));
            const Code finish = [&]() -> Value { cx_.flow.leave(*done, before); };
            const Code go_on = [] { return Null{}; };
            cx_.flow.branch(same_bits(b, wanted, seen), finish, go_on);
            return cx_.flow.branch(
                same_bits(b, apply(Atomic::CompareAndSwap, {seen, wanted}), seen), finish, go_on);
          });
      return Null{};
    });
  }

 private:
  Lowering& cx_;
  const Call& call_;
  Value whole_;
  Array array_;
  std::string name_;
  ir::Value offset_;
};

template <bool kSubtracts>
Value lower_add(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Integer, RType::Double);
  Scalar value = element.operand(call["value"]);
  if (kSubtracts) value.number = cx.b.apply(Op::Neg, {value.number});
  return element.old(Atomic::Add, value);
}

template <Op kOp>
Value lower_extreme(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Integer, RType::Double);
  const Scalar value = element.operand(call["value"]);
  if (!is_real(element.type()))
    return element.old(kOp == Op::Min ? Atomic::Min : Atomic::Max, value);
  return element.update([&](const Scalar& old) {
    return select(cx.b, is_na(cx.b, old), old, extreme(cx.b, kOp, old, value));
  });
}

template <Op kOp>
Value lower_bitwise(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Logical, RType::Int64);
  const Scalar value = element.operand(call["value"]);
  if (kOp == Op::Xor) return element.old(Atomic::Xor, value);
  if (element.type() != RType::Logical)
    return element.old(kOp == Op::And ? Atomic::And : Atomic::Or, value);
  // `NA | TRUE` is not NA. These change an element at most twice, so the loop is short.
  return element.update([&](const Scalar& old) { return connect(cx.b, kOp, old, value); });
}

// An integer as other threads have left it, and not as a cache has it.
Value lower_atomic_read(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Integer, RType::Int64);
  return known(cx.b, element.type(), element.apply(Atomic::Read, {}));
}

Value lower_exchange(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Logical, RType::Double);
  return element.old(Atomic::Exchange, element.operand(call["value"]));
}

Value lower_compare_and_swap(Lowering& cx, const Call& call) {
  const Element element(cx, call, RType::Logical, RType::Double);
  ir::Builder& b = cx.b;
  const ir::Value expected = to_stored(b, element.operand(call["compare"]));
  const Scalar value = element.operand(call["value"]);
  if (!is_real(element.type())) {
    return from_stored(b, element.type(),
                       element.apply(Atomic::CompareAndSwap, {expected, to_stored(b, value)}));
  }
  // R's NA has more than one pattern of bits.
  return element.update([&](const Scalar& old) {
    const ir::Value are_missing = b.and_(b.is_nan(old.number), b.is_nan(expected));
    return select(b, b.or_(same_bits(b, old.number, expected), are_missing), value, old);
  });
}

}  // namespace

Builtins atomic_builtins() {
  const std::vector<std::string> formals = {"element", "value"};
  return {
      {"atomicAdd", formals, lower_add<false>, kAdds},
      {"atomicSub", formals, lower_add<true>, kAdds},
      {"atomicMin", formals, lower_extreme<Op::Min>},
      {"atomicMax", formals, lower_extreme<Op::Max>},
      {"atomicAnd", formals, lower_bitwise<Op::And>},
      {"atomicOr", formals, lower_bitwise<Op::Or>},
      {"atomicXor", formals, lower_bitwise<Op::Xor>},
      {"atomicExch", formals, lower_exchange, kAssigns},
      {"atomicCAS", {"element", "compare", "value"}, lower_compare_and_swap, kAssigns},
      {".atomic_read", {"element"}, lower_atomic_read, kPrimitive},
  };
}

}  // namespace gk::front
