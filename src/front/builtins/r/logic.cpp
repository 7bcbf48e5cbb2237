// Comparisons, and R's logic of three values.
#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;

Scalar negation(ir::Builder& b, const Scalar& x) {
  return logical(b.not_(b.or_(x.number, x.missing)), x.missing);
}

// Doubles that differ only past the fifteenth digit have one string.
ir::Value may_be_spelled_alike(ir::Builder& b, ir::Value x, ir::Value y) {
  constexpr std::int64_t kNear = 256;
  const ir::Value are_doubles = b.equal(b.and_(b.and_(x, y), b.like(x, 1)), b.like(x, 1));
  const ir::Value bits = b.like(x, INT64_MAX);
  const ir::Value gap = b.apply(Op::Abs, {b.sub(b.and_(x, bits), b.and_(y, bits))});
  const ir::Value is_near = b.and_(b.less(b.like(gap, 0), gap), b.less(gap, b.like(gap, kNear)));
  return b.and_(are_doubles, b.or_(is_near, b.and_(is_lost_double(b, x), is_lost_double(b, y))));
}

// A name that was made from a number is still one, so a literal is tried in those forms too.
Scalar compare_strings(Lowering& cx, Op op, Scalar x, Scalar y) {
  ir::Builder& b = cx.b;
  if (op != Op::Equal || x.type != y.type)
    cx.errors.refuse("Strings can be compared only with strings, and only by `==` and `!=`.");
  if (cx.f.is_constant(x.number)) std::swap(x, y);
  // A passed string that is compared with a written one chooses among a few kinds of code.
  if (cx.f.is_constant(y.number)) cx.inputs.want_constant(x.number);
  const auto bits = [&](ir::Value code, std::int64_t mask) {
    return b.and_(code, b.like(code, mask));
  };
  const ir::Value missing = b.or_(is_na(b, x), is_na(b, y));
  ir::Value same = b.equal(x.number, y.number);
  ir::Value is_near = may_be_spelled_alike(b, x.number, y.number);
  std::int64_t telling = (1 << kFormBits) - 1;
  if (cx.f.is_constant(y.number) && is_address(cx.f[y.number].integer)) {
    const std::string text = CHAR(chars_at(cx.f[y.number].integer));
    const std::optional<std::vector<Scalar>> forms = other_forms(b, text);
    for (const Scalar& form : forms.value_or(std::vector<Scalar>{})) {
      same = b.or_(same, b.equal(x.number, form.number));
      is_near = b.or_(is_near, may_be_spelled_alike(b, x.number, form.number));
    }
    if (forms) telling = 0;
  }
  const auto prefix = [&](const Scalar& s) {
    const ir::Value is_double = b.equal(bits(s.number, 1), b.like(s.number, 1));
    return b.select(is_double, b.like(s.number, 0),
                    bits(s.number, -(std::int64_t{1} << kPrefixShift)));
  };
  const auto form = [&](const Scalar& s) {
    return b.select(b.equal(bits(s.number, 1), b.like(s.number, 1)), b.like(s.number, telling & 1),
                    bits(s.number, telling));
  };
  const auto is_blank = [&](const Scalar& s) {
    return b.equal(s.number, string_constant(b, R_BlankString).number);
  };
  const ir::Value can_tell = b.or_(b.and_(b.equal(form(x), form(y)), b.equal(prefix(x), prefix(y))),
                                   b.or_(is_blank(x), is_blank(y)));
  cx.errors.check(
      b.or_(b.and_(b.or_(can_tell, same), b.not_(is_near)), missing),
      {"A name that was made from a number, or by `c()`, cannot be compared with this string."}, {},
      "Subscript by position instead.");
  return logical(b.and_(same, b.not_(missing)), missing);
}

// `kSwapped` makes `>` of `<`, and `!=` of `==`.
template <Op kOp, bool kSwapped>
Value lower_comparison(Lowering& cx, const Call& call) {
  const Value first = cx.lower(call["e1"]);
  const Value second = cx.lower(call["e2"]);
  const bool are_texts = first.as<Text>() != nullptr && second.as<Text>() != nullptr;
  if (kOp == Op::Equal && are_texts &&
      !(first.as<Text>()->passed() && second.as<Text>()->passed())) {
    const bool same = cx.inputs.are_equal(*first.as<Text>(), *second.as<Text>());
    return known(cx.b, RType::Logical, cx.f.boolean(same != kSwapped));
  }
  const Scalar x = cx.element(as_data(cx, first), call["e1"]);
  const Scalar y = cx.element(as_data(cx, second), call["e2"]);
  if (!kSwapped) return compare(cx, kOp, x, y);
  return kOp == Op::Equal ? negation(cx.b, compare(cx, kOp, x, y)) : compare(cx, kOp, y, x);
}

template <Op kOp>
Value lower_connective(Lowering& cx, const Call& call) {
  const Scalar x = cx.scalar(call["x"]);
  const Scalar y = cx.scalar(call["y"]);
  ir::Builder& b = cx.b;
  if ((x.type == RType::Raw) != (y.type == RType::Raw)) {
    cx.errors.refuse("A raw value can be combined only with another.", "Convert with `as.raw()`.");
  }
  if (x.type == RType::Raw) return known(b, RType::Raw, b.apply(kOp, {x.number, y.number}));
  return connect(b, kOp, to_logical(b, x), to_logical(b, y));
}

Value lower_not(Lowering& cx, const Call& call) {
  const Scalar x = cx.scalar(call["x"]);
  if (x.type == RType::Raw) return known(cx.b, RType::Raw, cx.b.not_(x.number));
  return negation(cx.b, to_logical(cx.b, x));
}

template <Op kOp>
Value lower_short_circuit(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar x = to_logical(b, cx.number(call["x"]));
  const Code decided = [&] { return known(b, RType::Logical, cx.f.boolean(kOp == Op::Or)); };
  const Code both = [&] {
    // Here x is NA or else the value that decides nothing.
    const Scalar undecided =
        logical(kOp == Op::And ? b.not_(x.missing) : cx.f.boolean(false), x.missing);
    return connect(b, kOp, undecided, to_logical(b, cx.number(call["y"])));
  };
  if (kOp == Op::Or) return cx.flow.branch(x.number, decided, both);
  return cx.flow.branch(b.or_(x.number, x.missing), both, decided);
}

template <bool kWanted>
Value lower_is_true(Lowering& cx, const Call& call) {
  // Only here is the answer of `all.equal()` no more than TRUE or FALSE.
  if (SEXP inner = call["x"];
      kWanted && r::is_call_to(inner, "all.equal") && cx.names.is_unmasked(CAR(inner)))
    return cx.calls.call(cx.names.prelude_function("nearly_equal", "all.equal"), inner,
                         cx.calls.arguments_of(inner));
  const Value value = cx.lower(call["x"]);
  const ir::Value answer = cx.f.boolean(false);
  if (value.as<Null>() != nullptr) return known(cx.b, RType::Logical, answer);
  const ir::Value length =
      cx.is_whole_function() && element_type(value) ? length_of(cx, value) : ir::Value{};
  return cx.flow.branch(
      length ? cx.b.equal(length, cx.b.like(length, 1)) : cx.f.boolean(true),
      [&] {
        const Scalar x = cx.scalar(value, call["x"]);
        if (x.type != RType::Logical) return known(cx.b, RType::Logical, answer);
        return known(cx.b, RType::Logical, kWanted ? x.number : negation(cx.b, x).number);
      },
      [&] { return known(cx.b, RType::Logical, answer); });
}

Value lower_ifelse(Lowering& cx, const Call& call) {
  const Scalar test = to_logical(cx.b, cx.scalar(call["test"]));
  const auto arm = [&](const char* formal) -> Code {
    return [&, formal] {
      const Value given = cx.evaluate(call[formal]);
      const Scalar x = cx.scalar(untagged(given), call[formal]);
      return with_tag(cx.f, x.imaginary ? x : cx.number(x), given.tag);
    };
  };
  Value chosen = cx.flow.branch(test.number, arm("yes"), [&] {
    return cx.flow.branch(
        test.missing,
        [&]() -> Value {
          Scalar absent = na(cx.b, RType::Logical);
          absent.is_literal = true;  // So that it leaves the other arms' type alone.
          return absent;
        },
        arm("no"));
  });
  Scalar& result = *chosen.as<Scalar>();
  result.is_literal = result.is_literal && result.type == RType::Double;
  return chosen;
}

}  // namespace

Scalar compare(Lowering& cx, Op op, const Scalar& x, const Scalar& y) {
  if (x.type == RType::String || y.type == RType::String) return compare_strings(cx, op, x, y);
  ir::Builder& b = cx.b;
  const auto widened = [&](const Scalar& s, const Scalar& other) {
    if (s.type == RType::Raw && other.type == RType::Logical)
      return promote(b, to_logical(b, s), RType::Integer);
    return promote(b, s, std::max(common_model(x, y).type, RType::Integer));
  };
  const Scalar left = widened(x, y);
  const Scalar right = widened(y, x);
  if (left.imaginary) {
    if (op != Op::Equal)
      cx.errors.refuse("Complex numbers have no order.", "Compare their `Mod()` or `Re()`.");
    const ir::Value missing = b.or_(is_na(b, left), is_na(b, right));
    return logical(
        b.and_(b.equal(left.number, right.number), b.equal(left.imaginary, right.imaginary)),
        missing);
  }
  const ir::Value holds = b.apply(op, {left.number, right.number});
  if (is_real(left.type))
    return logical(holds, b.apply(Op::Unordered, {left.number, right.number}));
  const ir::Value missing = b.or_(left.missing, right.missing);
  return logical(b.and_(holds, b.not_(missing)), missing);
}

Scalar connect(ir::Builder& b, Op op, const Scalar& x, const Scalar& y) {
  const ir::Value truth = b.apply(op, {x.number, y.number});
  const ir::Value either_missing = b.or_(x.missing, y.missing);
  if (op == Op::Or) return logical(truth, b.and_(either_missing, b.not_(truth)));
  if (op == Op::Xor) return logical(b.and_(truth, b.not_(either_missing)), either_missing);
  return logical(truth,
                 b.or_(b.and_(x.missing, b.or_(y.number, y.missing)), b.and_(y.missing, x.number)));
}

ir::Value flag(Lowering& cx, SEXP given) {
  return given != nullptr ? cx.condition(given) : cx.f.boolean(false);
}

namespace {

Value dispatch_ifelse(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  if (arguments.empty()) return cx.calls.call_directly(callee, call, arguments);
  EvaluatedCall evaluated(cx, callee, call, arguments);
  if (auto result = first_by_record(evaluated)) return *result;
  const auto is_string = [](const Argument& arm) { return TYPEOF(arm.expression) == STRSXP; };
  if (is_plain(evaluated.values[0]) &&
      !(cx.is_whole_function() && std::any_of(arguments.begin(), arguments.end(), is_string)))
    return evaluated.as_written();
  // The arms stay unevaluated, since R skips one that no element needs.
  const EvaluatedOperand test(cx, arguments[0].expression, evaluated.values[0]);
  return cx.calls.call_directly(
      cx.names.prelude_function(*callee.builtin->method("array"), callee.name), call, arguments);
}

}  // namespace

Builtins logic_builtins() {
  return {
      {"==", {"e1", "e2"}, lower_comparison<Op::Equal, false>, kComparison},
      {"!=", {"e1", "e2"}, lower_comparison<Op::Equal, true>, kComparison},
      {"<", {"e1", "e2"}, lower_comparison<Op::Less, false>, kComparison | kOrders},
      {">", {"e1", "e2"}, lower_comparison<Op::Less, true>, kComparison | kOrders},
      {"<=", {"e1", "e2"}, lower_comparison<Op::LessEqual, false>, kComparison | kOrders},
      {">=", {"e1", "e2"}, lower_comparison<Op::LessEqual, true>, kComparison | kOrders},
      {"&", {"x", "y"}, lower_connective<Op::And>, kOperator | kChains},
      {"|", {"x", "y"}, lower_connective<Op::Or>, kOperator | kChains},
      {"xor", {"x", "y"}, lower_connective<Op::Xor>, kPointwise | kTakesNull},
      {"!", {"x"}, lower_not, kOperator | kKeepsLogicalAttributes | kReadsEmptyList},
      {"&&", {"x", "y"}, lower_short_circuit<Op::And>, kSyntax | kChains},
      {"||", {"x", "y"}, lower_short_circuit<Op::Or>, kSyntax | kChains},
      {"isTRUE", {"x"}, lower_is_true<true>},
      {"isFALSE", {"x"}, lower_is_true<false>},
      {"ifelse", {"test", "yes", "no"}, lower_ifelse, kSeesNumbers, dispatch_ifelse},
  };
}

}  // namespace gk::front
