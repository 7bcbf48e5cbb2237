#include "float_modes.h"

#include <cfenv>

#include "lanewise.h"

namespace ptxsim {
namespace {

constexpr int kHostRounding[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};

// The indirect call keeps the compiler from moving arithmetic across the changes of mode.
void with_rounding(const Instruction& in, Warp& warp, Lanes lanes) {
  std::fesetround(in.mode);
  in.inner(in, warp, lanes);
  std::fesetround(FE_TONEAREST);
}

template <class T>
T clamp_to_unit(T value) {
  return value > 1 ? 1 : value > 0 ? value : 0;  // NaN gives 0.
}

}  // namespace

FloatModes::FloatModes(Decoder& decoder)
    : decoder_(decoder),
      rounding_(decoder.take_one_of({"rn", "rz", "rm", "rp"})),
      flush_(decoder.take("ftz")),
      saturate_(decoder.take("sat")) {}

Row FloatModes::input(size_t index, Type type) {
  const Row row = decoder_.input(index, type);
  if (!flush_ || !type.is_f32()) return row;
  const Row flushed = decoder_.linker().temporary();
  decoder_.emit(lanewise<flush_subnormal<float>>, {flushed, row});
  return flushed;
}

void FloatModes::emit(Instruction instruction, Type type) {
  if (rounding_ > 0) {
    instruction.inner = instruction.run;
    instruction.run = with_rounding;
    instruction.mode = kHostRounding[rounding_];
  }
  decoder_.emit(instruction);
  const Row result = instruction.rows[0];
  if (flush_ && type.is_f32()) decoder_.emit(lanewise<flush_subnormal<float>>, {result, result});
  if (saturate_ && type.kind == Type::kFloat)
    decoder_.emit(by_float(type, PTXSIM_LANEWISE(clamp_to_unit)), {result, result});
}

}  // namespace ptxsim
