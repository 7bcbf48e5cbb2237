// Integer arithmetic.
#include <algorithm>
#include <limits>

#include "lanewise.h"

namespace ptxsim {
namespace {

// The low bits of these do not depend on width or sign, so one version serves every type.
uint64_t add(uint64_t a, uint64_t b) { return a + b; }
uint64_t subtract(uint64_t a, uint64_t b) { return a - b; }
uint64_t negate(uint64_t a) { return -a; }
uint64_t multiply_low(uint64_t a, uint64_t b) { return a * b; }
uint64_t multiply_add_low(uint64_t a, uint64_t b, uint64_t c) { return a * b + c; }

int32_t saturate(int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); }
int32_t add_saturating(int32_t a, int32_t b) { return saturate(int64_t{a} + b); }
int32_t subtract_saturating(int32_t a, int32_t b) { return saturate(int64_t{a} - b); }

template <class T>
uint64_t multiply_wide(T a, T b) {
  return to_bits(a) * to_bits(b);
}

template <class T>
uint64_t multiply_high(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return Wide{a} * b >> 8 * sizeof(T);
}

template <class T, int kShift>
uint64_t multiply_24(uint32_t a, uint32_t b) {
  return multiply_wide<T>(static_cast<T>(a << 8) >> 8, static_cast<T>(b << 8) >> 8) >> kShift;
}

// PTX leaves division by zero unspecified; unlike the host, it never traps.
template <class T>
T divide(T a, T b) {
  if (b == 0) return -1;
  return std::is_signed_v<T> && b == T(-1) ? negate(a) : a / b;
}

template <class T>
T remainder(T a, T b) {
  if (b == 0) return -1;
  return std::is_signed_v<T> && b == T(-1) ? 0 : a % b;
}

template <class T>
T minimum(T a, T b) {
  return std::min(a, b);
}

template <class T>
T maximum(T a, T b) {
  return std::max(a, b);
}

template <class T>
uint64_t absolute(T a) {
  return a > 0 ? a : negate(a);
}

template <class T>
uint64_t add_distance(T a, T b, T c) {
  return add(c, a < b ? subtract(b, a) : subtract(a, b));
}

enum CarryMode : uint32_t { kCarryIn = 1, kCarryOut = 2, kBorrow = 4 };

template <class T>
void add_with_carry(const Instruction& in, Warp& warp, Lanes lanes) {
  using Unsigned = std::make_unsigned_t<T>;
  const Lanes carry_in = in.mode & kCarryIn ? warp.predicate(kCarryRow) : 0;
  Lanes carry_out = 0;
  for_each_lane(lanes, [&](int lane) {
    const __int128 a = from_bits<Unsigned>(warp.row(in.rows[1])[lane]);
    const __int128 b =
        __int128{from_bits<Unsigned>(warp.row(in.rows[2])[lane])} + (carry_in >> lane & 1);
    const __int128 exact = in.mode & kBorrow ? a - b : a + b;
    warp.row(in.rows[0])[lane] = exact;
    if (exact >> 8 * sizeof(T)) carry_out |= lane_bit(lane);
  });
  if (in.mode & kCarryOut) warp.set_predicate(kCarryRow, lanes, carry_out);
}

Handler carry_handler(Type type) {
  return by_integer(type, [](auto sample) -> Handler { return add_with_carry<decltype(sample)>; });
}

uint32_t take_carry_mode(Decoder& d) {
  return (d.opcode().back() == 'c' ? kCarryIn : 0u) | (d.take("cc") ? kCarryOut : 0u);
}

Type take_integer_type(Decoder& d) {
  const Type type = d.take_type();
  d.require(type.is_integer() && type.bytes > 1, "unsupported type");
  return type;
}

template <bool kSubtract>
void decode_add(Decoder& d) {
  const Type type = take_integer_type(d);
  if (const uint32_t carry = take_carry_mode(d)) {
    d.emit_uniform(carry_handler(type), type, 2, carry | (kSubtract ? kBorrow : 0u));
  } else if (type.kind == Type::kSigned && type.bytes == 4 && d.take("sat")) {
    d.emit_uniform(lanewise < kSubtract ? subtract_saturating : add_saturating >, type, 2);
  } else {
    d.emit_uniform(lanewise < kSubtract ? subtract : add >, type, 2);
  }
}

struct Product {
  Handler run;
  Type type;
};

Product take_product(Decoder& d, Type type) {
  const bool high = d.take("hi");
  if (!high && type.bytes < 8 && d.take("wide"))
    return {by_integer(type, PTXSIM_LANEWISE(multiply_wide)), {type.kind, 2 * type.bytes}};
  d.require(high || d.take("lo"), "missing .lo, .hi or .wide");
  if (d.opcode() != "mul24" && d.opcode() != "mad24")
    return {high ? by_integer(type, PTXSIM_LANEWISE(multiply_high)) : lanewise<multiply_low>, type};
  if (type.kind == Type::kSigned)
    return {high ? lanewise<multiply_24<int32_t, 16>> : lanewise<multiply_24<int32_t, 0>>, type};
  return {high ? lanewise<multiply_24<uint32_t, 16>> : lanewise<multiply_24<uint32_t, 0>>, type};
}

void decode_mul(Decoder& d) {
  const Type type = take_integer_type(d);
  const Product product = take_product(d, type);
  d.emit(product.run, {d.result(0, product.type), d.input(1, type), d.input(2, type)});
}

void decode_mad(Decoder& d) {
  const Type type = take_integer_type(d);
  const uint32_t carry = take_carry_mode(d);
  const Product product = take_product(d, type);
  if (!carry && product.run == lanewise<multiply_low>)
    return d.emit_uniform(lanewise<multiply_add_low>, type, 3);
  const Row partial = d.linker().temporary();
  d.emit(product.run, {partial, d.input(1, type), d.input(2, type)});
  d.emit(carry ? carry_handler(type) : lanewise<add>,
         {d.result(0, product.type), partial, d.input(3, product.type)}, carry);
}

template <class Choose>
void decode_typed(Decoder& d, size_t inputs, Choose choose) {
  const Type type = d.take_type();
  d.emit_uniform(by_integer(type, choose), type, inputs);
}

}  // namespace

Rules integer_rules() {
  return {
      {"add", decode_add<false>},
      {"addc", decode_add<false>},
      {"sub", decode_add<true>},
      {"subc", decode_add<true>},
      {"mul", decode_mul},
      {"mul24", decode_mul},
      {"mad", decode_mad},
      {"madc", decode_mad},
      {"mad24", decode_mad},
      {"neg", [](Decoder& d) { d.emit_uniform(lanewise<negate>, take_integer_type(d), 1); }},
      {"abs", [](Decoder& d) { decode_typed(d, 1, PTXSIM_LANEWISE(absolute)); }},
      {"div", [](Decoder& d) { decode_typed(d, 2, PTXSIM_LANEWISE(divide)); }},
      {"rem", [](Decoder& d) { decode_typed(d, 2, PTXSIM_LANEWISE(remainder)); }},
      {"min", [](Decoder& d) { decode_typed(d, 2, PTXSIM_LANEWISE(minimum)); }},
      {"max", [](Decoder& d) { decode_typed(d, 2, PTXSIM_LANEWISE(maximum)); }},
      {"sad", [](Decoder& d) { decode_typed(d, 3, PTXSIM_LANEWISE(add_distance)); }},
  };
}

}  // namespace ptxsim
