// Moves, logic, shifts and bit fields.
#include <algorithm>

#include "lanewise.h"

namespace ptxsim {
namespace {

template <class T>
constexpr uint32_t kWidth = 8 * sizeof(T);

uint64_t copy(uint64_t a) { return a; }
uint64_t displace(uint64_t base, uint64_t offset) { return base + offset; }
uint64_t bit_not(uint64_t a) { return ~a; }
uint64_t bit_and(uint64_t a, uint64_t b) { return a & b; }
uint64_t bit_or(uint64_t a, uint64_t b) { return a | b; }
uint64_t bit_xor(uint64_t a, uint64_t b) { return a ^ b; }
uint64_t shift_left(uint64_t a, uint32_t count) { return count < 64 ? a << count : 0; }

template <class T>
uint32_t logical_not(T a) {
  return a == 0;
}

template <class T>
T shift_right(T a, uint32_t count) {
  if (count < kWidth<T>) return a >> count;
  return std::is_signed_v<T> ? a >> (kWidth<T> - 1) : 0;
}

template <bool kLeft, bool kClamp>
uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t count) {
  count = kClamp ? std::min(count, 32u) : count % 32;
  return (uint64_t{high} << 32 | low) >> (kLeft ? 32 - count : count);
}

template <class T>
uint32_t count_ones(T a) {
  return __builtin_popcountll(to_bits(a) & low_bits(kWidth<T>));
}

template <class T>
uint32_t leading_zeros(T a) {
  return a ? __builtin_clzll(to_bits(a) << (64 - kWidth<T>)) : kWidth<T>;
}

// How far left the highest bit that differs from the sign can go.
template <class T>
uint32_t find_shift(T a) {
  if constexpr (std::is_signed_v<T>) a = a < 0 ? ~a : a;
  return a ? leading_zeros(a) : ~0u;
}

template <class T>
uint32_t find_position(T a) {
  const uint32_t shift = find_shift(a);
  return shift == ~0u ? shift : kWidth<T> - 1 - shift;
}

template <class T>
uint64_t reverse(T a) {
  uint64_t result = 0;
  for (uint32_t bit = 0; bit < kWidth<T>; ++bit) result = result << 1 | (a >> bit & 1);
  return result;
}

template <class T>
uint64_t extract_field(T a, uint8_t start, uint8_t length) {
  if (length == 0) return 0;
  const uint64_t field = to_bits(shift_right(a, start)) & low_bits(length);
  const bool negative = std::is_signed_v<T> && shift_right(a, start + length - 1) & 1;
  return negative ? field | ~low_bits(length) : field;
}

uint64_t insert_field(uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
  const uint64_t mask = shift_left(low_bits(length), start);
  return (into & ~mask) | (shift_left(field, start) & mask);
}

uint32_t field_mask(uint32_t start, uint32_t length) {
  return shift_left(low_bits(std::min(length, 32U)), std::min(start, 32U));
}

uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t result = 0;
  for (int byte = 0; byte < 4; ++byte, selectors >>= 4) {
    uint8_t chosen = (uint64_t{high} << 32 | low) >> 8 * (selectors & 7);
    if (selectors & 8) chosen = chosen & 0x80 ? 0xFF : 0;
    result |= uint32_t{chosen} << 8 * byte;
  }
  return result;
}

uint32_t look_up_logic(uint32_t a, uint32_t b, uint32_t c, uint8_t table) {
  uint32_t result = 0;
  for (int entry = 0; entry < 8; ++entry)
    if (table >> entry & 1)
      result |= (entry & 4 ? a : ~a) & (entry & 2 ? b : ~b) & (entry & 1 ? c : ~c);
  return result;
}

template <uint64_t (*Function)(uint64_t)>
void unary_on_predicates(const Instruction& in, Warp& warp, Lanes lanes) {
  warp.set_predicate(in.rows[0], lanes, Function(warp.predicate(in.rows[1])));
}

template <uint64_t (*Function)(uint64_t, uint64_t)>
void binary_on_predicates(const Instruction& in, Warp& warp, Lanes lanes) {
  warp.set_predicate(in.rows[0], lanes,
                     Function(warp.predicate(in.rows[1]), warp.predicate(in.rows[2])));
}

// Both take the whole in rows[0], `mode` parts after it, and a part's width in `offset`.
void pack(const Instruction& in, Warp& warp, Lanes lanes) {
  uint64_t whole[kWarpSize] = {};
  const uint64_t mask = low_bits(in.offset);
  for (uint32_t part = 0; part < in.mode; ++part) {
    const uint64_t* bits = warp.row(in.rows[1 + part]);
    const uint32_t shift = part * in.offset;
    for (int lane = 0; lane < kWarpSize; ++lane) whole[lane] |= (bits[lane] & mask) << shift;
  }
  assign(warp.row(in.rows[0]), lanes, [&](int lane) { return whole[lane]; });
}

void unpack(const Instruction& in, Warp& warp, Lanes lanes) {
  uint64_t whole[kWarpSize];
  std::copy_n(warp.row(in.rows[0]), kWarpSize, whole);
  for (uint32_t part = 0; part < in.mode; ++part) {
    const uint32_t shift = part * in.offset;
    assign(warp.row(in.rows[1 + part]), lanes, [&](int lane) { return whole[lane] >> shift; });
  }
}

// Time is counted in instructions, so that a run can be repeated.
void read_clock(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint64_t now = ++warp.launch.instructions;
  for_each_lane(lanes, [&](int lane) { warp.row(in.rows[0])[lane] = now; });
}

void decode_vector_mov(Decoder& d, Type type, bool packing) {
  const std::vector<Operand>& parts = d.operand(packing).items;
  d.require(parts.size() == 2 || parts.size() == 4);
  const Type part{Type::kBits, static_cast<uint32_t>(type.bytes / parts.size())};
  Instruction in = packing ? d.make(pack, {d.result(0, type)}, parts.size())
                           : d.make(unpack, {d.input(1, type)}, parts.size());
  in.offset = 8 * part.bytes;
  if (!packing) in.results = low_bits(parts.size()) << 1;
  for (size_t at = 0; at < parts.size(); ++at)
    in.rows[1 + at] = packing ? d.input(parts[at], part) : d.result(parts[at], part);
  d.emit(in);
}

void decode_mov(Decoder& d) {
  const Type type = d.take_type();
  const Operand& from = d.operand(1);
  Linker& linker = d.linker();
  if (type.kind == Type::kPredicate) {
    d.emit_uniform(unary_on_predicates<copy>, type, 1);
  } else if (from.form == Operand::kList || d.operand(0).form == Operand::kList) {
    decode_vector_mov(d, type, from.form == Operand::kList);
  } else if (from.name == "%clock" || from.name == "%clock64" || from.name == "%globaltimer") {
    d.emit(read_clock, {d.result(0, type)});
  } else if (from.form == Operand::kName && !linker.find_register(from.name) &&
             !linker.find_special_register(from.name)) {
    const Location at = d.location(from);
    d.emit(lanewise<displace>, {d.result(0, type), at.base, linker.constant(at.offset)});
  } else {
    d.emit_uniform(lanewise<copy>, type, 1);
  }
}

void decode_not(Decoder& d) {
  const Type type = d.take_type();
  d.emit_uniform(type.kind == Type::kPredicate ? unary_on_predicates<bit_not> : lanewise<bit_not>,
                 type, 1);
}

template <uint64_t (*Function)(uint64_t, uint64_t)>
void decode_logic(Decoder& d) {
  const Type type = d.take_type();
  d.emit_uniform(
      type.kind == Type::kPredicate ? binary_on_predicates<Function> : lanewise<Function>, type, 2);
}

template <bool kLeft>
void decode_shift(Decoder& d) {
  const Type type = d.take_type();
  d.emit(kLeft ? lanewise<shift_left> : by_integer(type, PTXSIM_LANEWISE(shift_right)),
         {d.result(0, type), d.input(1, type), d.input(2, kU32)});
}

void decode_b32(Decoder& d, Handler run, size_t inputs) {
  d.require(d.take("b32"), "unsupported type");
  d.emit_uniform(run, kU32, inputs);
}

void decode_shf(Decoder& d) {
  const int left = d.take_one_of({"r", "l"});
  const int clamp = d.take_one_of({"wrap", "clamp"});
  d.require(left >= 0 && clamp >= 0);
  const Handler handlers[2][2] = {
      {lanewise<funnel_shift<false, false>>, lanewise<funnel_shift<false, true>>},
      {lanewise<funnel_shift<true, false>>, lanewise<funnel_shift<true, true>>}};
  decode_b32(d, handlers[left][clamp], 3);
}

// The answer has 32 bits whatever the operand's width.
template <class Choose>
void decode_count(Decoder& d, Choose choose) {
  const Type type = d.take_type();
  d.emit(by_integer(type, choose), {d.result(0, kU32), d.input(1, type)});
}

void decode_bfind(Decoder& d) {
  if (d.take("shiftamt")) return decode_count(d, PTXSIM_LANEWISE(find_shift));
  decode_count(d, PTXSIM_LANEWISE(find_position));
}

template <class Choose>
void decode_unary(Decoder& d, Choose choose) {
  const Type type = d.take_type();
  d.emit_uniform(by_integer(type, choose), type, 1);
}

void decode_bfe(Decoder& d) {
  const Type type = d.take_type();
  d.emit(by_integer(type, PTXSIM_LANEWISE(extract_field)),
         {d.result(0, type), d.input(1, type), d.input(2, kU32), d.input(3, kU32)});
}

void decode_bfi(Decoder& d) {
  const Type type = d.take_type();
  d.emit(lanewise<insert_field>, {d.result(0, type), d.input(1, type), d.input(2, type),
                                  d.input(3, kU32), d.input(4, kU32)});
}

void decode_bmsk(Decoder& d) {
  d.require(d.take("clamp"), "unsupported mode");
  decode_b32(d, lanewise<field_mask>, 2);
}

}  // namespace

Rules bit_rules() {
  return {
      {"mov", decode_mov},
      {"not", decode_not},
      {"and", decode_logic<bit_and>},
      {"or", decode_logic<bit_or>},
      {"xor", decode_logic<bit_xor>},
      {"shl", decode_shift<true>},
      {"shr", decode_shift<false>},
      {"shf", decode_shf},
      {"bfe", decode_bfe},
      {"bfi", decode_bfi},
      {"bmsk", decode_bmsk},
      {"bfind", decode_bfind},
      {"popc", [](Decoder& d) { decode_count(d, PTXSIM_LANEWISE(count_ones)); }},
      {"clz", [](Decoder& d) { decode_count(d, PTXSIM_LANEWISE(leading_zeros)); }},
      {"cnot", [](Decoder& d) { decode_unary(d, PTXSIM_LANEWISE(logical_not)); }},
      {"brev", [](Decoder& d) { decode_unary(d, PTXSIM_LANEWISE(reverse)); }},
      {"prmt", [](Decoder& d) { decode_b32(d, lanewise<permute_bytes>, 3); }},
      {"lop3", [](Decoder& d) { decode_b32(d, lanewise<look_up_logic>, 4); }},
  };
}

}  // namespace ptxsim
