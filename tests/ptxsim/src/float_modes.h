// The modifiers that floating-point opcodes share: rounding, .ftz and .sat. Each becomes a step
// around the plain operation, which then needs only one handler for each type.
#pragma once

#include <cmath>

#include "decoder.h"

namespace ptxsim {

template <class T>
T flush_subnormal(T value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T{0}, value) : value;
}

class FloatModes {
 public:
  // Takes the modifiers.
  explicit FloatModes(Decoder& decoder);

  bool has_rounding() const { return rounding_ >= 0; }
  bool flushes() const { return flush_; }
  bool saturates() const { return saturate_; }

  // An operand, flushed if need be.
  Row input(size_t index, Type type);

  // Emits `instruction`, whose result has `type`, under these modes.
  void emit(Instruction instruction, Type type);

 private:
  Decoder& decoder_;
  int rounding_;
  bool flush_;
  bool saturate_;
};

}  // namespace ptxsim
