// Makes handlers out of functions of plain values.
#pragma once

#include <utility>

#include "decoder.h"

namespace ptxsim {

template <auto Function, class R, class... Inputs, size_t... Index>
inline void apply_lanewise(const Instruction& in, Warp& warp, Lanes lanes, R (*)(Inputs...),
                           std::index_sequence<Index...>) {
  const uint64_t* const inputs[] = {warp.row(in.rows[Index + 1])...};
  const auto value = [&](int lane) { return Function(from_bits<Inputs>(inputs[Index][lane])...); };
  if constexpr (std::is_same_v<R, bool>) {
    warp.set_predicate(in.rows[0], lanes, lanes_where(value));
  } else {
    assign(warp.row(in.rows[0]), lanes, [&](int lane) { return to_bits(value(lane)); });
  }
}

template <class R, class... Inputs>
constexpr auto input_indices(R (*)(Inputs...)) {
  return std::index_sequence_for<Inputs...>();
}

// rows[0] = Function(rows[1], ...) in each lane. A bool goes to a predicate.
template <auto Function>
void lanewise(const Instruction& in, Warp& warp, Lanes lanes) {
  apply_lanewise<Function>(in, warp, lanes, Function, input_indices(Function));
}

// These call `choose` with a value of the C++ type that stands for `type`. They return null if
// `type` is of another family, and Decoder::make rejects that.
template <class Choose>
Handler by_integer(Type type, Choose choose) {
  if (!type.is_integer()) return nullptr;
  const bool is_signed = type.kind == Type::kSigned;
  if (type.bytes == 2) return is_signed ? choose(int16_t{}) : choose(uint16_t{});
  if (type.bytes == 4) return is_signed ? choose(int32_t{}) : choose(uint32_t{});
  if (type.bytes == 8) return is_signed ? choose(int64_t{}) : choose(uint64_t{});
  return nullptr;
}

template <class Choose>
Handler by_float(Type type, Choose choose) {
  if (type.kind != Type::kFloat) return nullptr;
  return type.bytes == 4 ? choose(float{}) : choose(double{});
}

template <class Choose>
Handler by_number(Type type, Choose choose) {
  return type.kind == Type::kFloat ? by_float(type, choose) : by_integer(type, choose);
}

// Only loads, stores and conversions have 8-bit types.
template <class Choose>
Handler by_integer_or_byte(Type type, Choose choose) {
  if (type.bytes != 1) return by_integer(type, choose);
  return type.kind == Type::kSigned ? choose(int8_t{}) : choose(uint8_t{});
}

// A `choose` for a function template, which C++ cannot pass as an argument.
#define PTXSIM_LANEWISE(function) \
  [](auto sample) -> Handler { return lanewise<function<decltype(sample)>>; }

}  // namespace ptxsim
