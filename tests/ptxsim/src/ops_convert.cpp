// cvt, among all integer and floating-point types.
#include <algorithm>
#include <limits>

#include "float_modes.h"
#include "lanewise.h"

namespace ptxsim {
namespace {

template <class To, class From>
To cast(From value) {
  return static_cast<To>(value);
}

template <class To, class From>
To clamp_integer(From value) {
  using Limits = std::numeric_limits<To>;
  return std::clamp<__int128>(value, Limits::min(), Limits::max());
}

template <class To, class From>
To truncate_float(From value) {
  using Limits = std::numeric_limits<To>;
  // NaN gives 0, or only the top bit if either type has 64 bits.
  if (std::isnan(value))
    return sizeof(From) == 8 || sizeof(To) == 8 ? To(1ull << (8 * sizeof(To) - 1)) : 0;
  constexpr From kPastMax = From((Limits::max() >> 1) + 1) * 2;
  if (value >= kPastMax) return Limits::max();
  return value <= From(Limits::min()) ? Limits::min() : static_cast<To>(value);
}

// clang-format off
template <class T> T round_nearest(T a) { return std::nearbyint(a); }
template <class T> T round_toward_zero(T a) { return std::trunc(a); }
template <class T> T round_downward(T a) { return std::floor(a); }
template <class T> T round_upward(T a) { return std::ceil(a); }
// clang-format on

template <class T>
Handler rounding_handler(int direction) {
  const Handler handlers[] = {lanewise<round_nearest<T>>, lanewise<round_toward_zero<T>>,
                              lanewise<round_downward<T>>, lanewise<round_upward<T>>};
  return handlers[direction];
}

template <class To>
Handler to_integer(Type from, bool saturate) {
  if (from.kind == Type::kFloat)
    return by_float(from,
                    [](auto x) -> Handler { return lanewise<truncate_float<To, decltype(x)>>; });
  return by_integer_or_byte(from, [saturate](auto x) -> Handler {
    return saturate ? lanewise<clamp_integer<To, decltype(x)>> : lanewise<cast<To, decltype(x)>>;
  });
}

template <class To>
Handler to_float(Type from) {
  const auto choose = [](auto x) -> Handler { return lanewise<cast<To, decltype(x)>>; };
  return from.kind == Type::kFloat ? by_float(from, choose) : by_integer_or_byte(from, choose);
}

void decode_cvt(Decoder& d) {
  const Type to = d.take_type();
  const Type from = d.take_type();
  const bool from_float = from.kind == Type::kFloat, into_float = to.kind == Type::kFloat;
  const int direction = from_float ? d.take_one_of({"rni", "rzi", "rmi", "rpi"}) : -1;
  FloatModes modes(d);
  d.require(modes.has_rounding() == (into_float && (!from_float || to.bytes < from.bytes)) &&
                (into_float || !from_float || direction >= 0),
            "wrong rounding modifier");

  Row value = modes.input(1, from);
  if (direction >= 0) {
    const Row whole = d.linker().temporary();
    d.emit(by_float(from, [&](auto x) { return rounding_handler<decltype(x)>(direction); }),
           {whole, value});
    value = whole;
  }
  const Handler run = into_float ? by_float(to, [&](auto x) { return to_float<decltype(x)>(from); })
                                 : by_integer_or_byte(to, [&](auto x) {
                                     return to_integer<decltype(x)>(from, modes.saturates());
                                   });
  modes.emit(d.make(run, {d.result(0, to), value}), to);
}

}  // namespace

Rules convert_rules() { return {{"cvt", decode_cvt}}; }

}  // namespace ptxsim
