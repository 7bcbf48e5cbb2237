#include "ir/fold.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace gk::ir {
namespace {

using Wide = __int128_t;

double call_math(double (*function)(double), double a, double /*unused*/) { return function(a); }
double call_math(double (*function)(double, double), double a, double b) { return function(a, b); }

double fold_math(MathFunction function, double a, double b) {
  switch (function) {
#define GK_CASE(enumerator, name, arity) \
  case MathFunction::enumerator:         \
    return call_math(::name, a, b);
    GK_MATH_FUNCTIONS(GK_CASE)
#undef GK_CASE
  }
  return a;
}

// A float operation done in double and rounded again is right for all but `fma`.
Value fold_reals(Function& f, const Node& node, Type type, double a, double b, double c) {
  const bool are_integral = a == std::floor(a) && b == std::floor(b) && b != 0 &&
                            std::abs(a) < 0x1p52 && std::abs(b) < 0x1p52;
  switch (node.op) {
    case Op::Add:
      return f.real(type, a + b);
    case Op::Sub:
      return f.real(type, a - b);
    case Op::Mul:
      return f.real(type, a * b);
    case Op::Div:
      return f.real(type, a / b);
    case Op::FloorDiv:
      return are_integral ? f.real(type, std::floor(a / b) + 0.0) : Value{};
    case Op::FloorMod:
      return are_integral ? f.real(type, a - std::floor(a / b) * b + 0.0) : Value{};
    case Op::Neg:
      return f.real(type, -a);
    case Op::Abs:
      return f.real(type, std::abs(a));
    case Op::Min:
      return f.real(type, b < a ? b : a);
    case Op::Max:
      return f.real(type, a < b ? b : a);
    case Op::Sqrt:
      return f.real(type, std::sqrt(a));
    case Op::Floor:
      return f.real(type, std::floor(a));
    case Op::Ceil:
      return f.real(type, std::ceil(a));
    case Op::Trunc:
      return f.real(type, std::trunc(a));
    case Op::Round:
      return f.real(type, std::nearbyint(a));
    case Op::Fma:
      return type == Type::Double ? f.real(type, std::fma(a, b, c)) : Value{};
    case Op::Math:
      return f.real(type, fold_math(node.get<MathFunction>(), a, b));
    case Op::Equal:
      return f.boolean(a == b);
    case Op::Less:
      return f.boolean(a < b);
    case Op::LessEqual:
      return f.boolean(a <= b);
    case Op::Unordered:
      return f.boolean(std::isunordered(a, b));
    case Op::Convert:
      if (is_real(type)) return f.real(type, a);
      return f.integer(type, std::abs(a) < 0x1p63 ? static_cast<std::int64_t>(a) : 0);
    case Op::Reinterpret: {
      if (type != Type::Int64) return {};
      std::int64_t bits = 0;
      std::memcpy(&bits, &a, sizeof bits);
      return f.integer(type, bits);
    }
    default:
      return {};
  }
}

Value fold_integers(Function& f, const Node& node, Type type, Wide a, Wide b) {
  const int bits = 8 * size_in_bytes(f.type(node.operands[0]));
  const auto result = [&](Wide value) { return f.integer(type, static_cast<std::int64_t>(value)); };
  const auto overflows = [&](Wide value) {
    return f.boolean((value < 0 ? -value : value) >= Wide{1} << (bits - 1));
  };
  const Wide quotient = b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  const Wide pattern = a & ((Wide{1} << bits) - 1);
  switch (node.op) {
    case Op::Add:
      return result(a + b);
    case Op::Sub:
      return result(a - b);
    case Op::Mul:
      return result(a * b);
    case Op::MulLow:
      return result((a & 0xffffffff) * (b & 0xffffffff));
    case Op::FloorDiv:
      return result(quotient);
    case Op::FloorMod:
      return result(a - quotient * b);
    case Op::Neg:
      return result(-a);
    case Op::Abs:
      return result(a < 0 ? -a : a);
    case Op::Min:
      return result(std::min(a, b));
    case Op::Max:
      return result(std::max(a, b));
    case Op::And:
      return result(a & b);
    case Op::Or:
      return result(a | b);
    case Op::Xor:
      return result(a ^ b);
    case Op::Not:
      return result(~a);
    case Op::CountBits:
      return result(__builtin_popcountll(static_cast<std::uint64_t>(pattern)));
    case Op::ShiftLeft:
      return result(pattern << (b & (bits - 1)));
    case Op::ShiftRight:
      return result(pattern >> (b & (bits - 1)));
    case Op::Equal:
      return f.boolean(a == b);
    case Op::Less:
      return f.boolean(a < b);
    case Op::LessEqual:
      return f.boolean(a <= b);
    case Op::Within:
      return f.boolean(1 <= a && a <= b);
    case Op::AddOverflows:
      return overflows(a + b);
    case Op::SubOverflows:
      return overflows(a - b);
    case Op::MulOverflows:
      return overflows(a * b);
    case Op::Convert:
      if (type == Type::Float) return f.real(type, static_cast<float>(a));
      return f.number(type, static_cast<std::int64_t>(a));
    default:
      return {};
  }
}

Value fold_constants(Function& f, const Node& node, Type type) {
  const ValueInfo a = f[node.operands.front()];
  const ValueInfo b = f[node.operands[std::min<std::size_t>(1, node.operands.size() - 1)]];
  if (is_real(a.type))
    return fold_reals(f, node, type, a.real, b.real, f[node.operands.back()].real);
  return fold_integers(f, node, type, a.integer, b.integer);
}

Value fold_select(Function& f, Value condition, Value yes, Value no) {
  if (f.is_constant(condition)) return f.equals(condition, 1) ? yes : no;
  // An undefined pointer is null, since it may be freed.
  const bool is_number = f.type(yes) != Type::Pointer;
  if (yes == no || (is_number && f.is_undefined(no))) return yes;
  if (is_number && f.is_undefined(yes)) return no;
  if (f.type(yes) == Type::Bool && f.equals(yes, 1) && f.equals(no, 0)) return condition;
  return {};
}

Value fold_offset(Function& f, Value row, Value column, Value rows) {
  if (f.equals(column, 0)) return row;
  if (f.equals(rows, 1)) return column;
  if (!f.is_constant(row) || !f.is_constant(column) || !f.is_constant(rows)) return {};
  const Wide offset = f[row].integer + Wide{f[column].integer} * f[rows].integer;
  return f.integer(Type::Int64, static_cast<std::int64_t>(offset));
}

// The identities of a commutative operation that turn on its second operand.
Value fold_commutative(Function& f, Op op, Value a, Value b) {
  const Type type = f.type(a);
  const bool is_zero = f.equals(b, 0);
  const bool is_true = type == Type::Bool && f.equals(b, 1);
  switch (op) {
    case Op::Add:
    case Op::Xor:
      return is_zero ? a : Value{};
    case Op::Mul:
      return is_zero ? b : f.equals(b, 1) ? a : Value{};
    case Op::And:
      return is_zero ? b : is_true || a == b ? a : Value{};
    case Op::Or:
      return is_true ? b : is_zero || a == b ? a : Value{};
    case Op::Unordered:
      return f.is_constant(b) && std::isnan(f[b].real) ? f.boolean(true) : Value{};
    default:
      return {};
  }
}

}  // namespace

Value fold(Function& f, const Node& node, Type type) {
  const Values& in = node.operands;
  if (in.empty() || node.op == Op::LocalOffset) return {};
  if (node.op == Op::Select) return fold_select(f, in[0], in[1], in[2]);
  if (node.op == Op::Offset) return fold_offset(f, in[0], in[1], in[2]);
  if (node.op == Op::Convert && f.type(in[0]) == type) return in[0];
  if (node.op == Op::Convert && f.is_undefined(in[0])) return f.undefined(type);
  if (std::all_of(in.begin(), in.end(), [&](Value value) { return f.is_constant(value); })) {
    return fold_constants(f, node, type);
  }
  if (in.size() != 2) return {};
  if (node.op == Op::Sub && f.equals(in[1], 0)) return in[0];
  if ((node.op == Op::Div || (node.op == Op::FloorDiv && is_integer(type))) && f.equals(in[1], 1)) {
    return in[0];
  }
  if (const Value same = fold_commutative(f, node.op, in[0], in[1])) return same;
  return fold_commutative(f, node.op, in[1], in[0]);
}

}  // namespace gk::ir
