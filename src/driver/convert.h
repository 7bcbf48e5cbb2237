// Between R's vectors and the elements that kernels hold.
#pragma once

#include "driver/r_bridge.h"

namespace gk {

struct Elements {
  ir::RType type;
  const void* data;
  std::int64_t length;
};

std::size_t bytes_for(ir::RType type, std::int64_t length);

// The vector is one that front::r::data() accepts, and is not a gpuArray.
Elements elements_of(SEXP vector, const front::r::Data& form);

// Throws ArgumentError, naming the argument, unless it is such a vector.
Elements numbers_in(SEXP argument, const std::string& name);

// `lost` is the position, from 0, of the first value that would change.
[[noreturn]] void refuse_conversion(const std::string& name, const std::string& type,
                                    std::int64_t length, std::int64_t lost);

// Throws ArgumentError, naming `name`, if a value would change other than by rounding to a float.
void convert(const Elements& from, ir::RType to, void* destination, const std::string& name);

// An R vector that can hold these elements. Floats go in a raw vector, as R has no such type.
SEXP allocate_storage(ir::RType type, std::int64_t length);
void* address_of(SEXP storage);

// Storage as users see it: floats are doubles, and 64-bit integers are integers if they all fit
// and otherwise doubles, unless `keeps_int64`.
SEXP finish_storage(SEXP storage, ir::RType type, bool keeps_int64);

}  // namespace gk
