// The types of CUDA C++ that are not stored as any of ours is. R/cuda-types.R describes them.
#pragma once

#include "driver/convert.h"

namespace gk {

struct CForm {
  explicit CForm(SEXP parameter);

  std::string spelling;
  ir::RType type;  // The one of ours that holds all its values.
  bool is_opaque;  // R has nothing like it, so it is given as raw bytes.
  bool is_signed;
  std::size_t narrow;  // The width of an integer type that has no NA, or 0.
  std::size_t size;    // Of the parameter itself.

  // The size of an element.
  std::size_t width() const { return narrow != 0 ? narrow : bytes_for(type, 1); }

  // Throws ArgumentError if bytes are wanted and something else is given.
  void check_given(ir::RType given, const std::string& name) const;

  // The elements as C++ stores them, in a raw vector. Throws ArgumentError if one would change.
  SEXP pack(const Elements& from, const std::string& name) const;
  // The reverse, as users see it.
  SEXP unpack(SEXP bytes) const;
};

}  // namespace gk
