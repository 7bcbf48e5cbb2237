#include "front/values/scalars.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "front/values/strings.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

ir::Value stored_na(ir::Function& f, RType type) {
  if (is_real(type)) {
    double na = 0;
    std::memcpy(&na, &ir::kNaBits, sizeof na);
    return f.real(info(type).stored, na);
  }
  return f.integer(info(type).stored,
                   type == RType::Int64 ? std::numeric_limits<std::int64_t>::min() : NA_INTEGER);
}

ir::Value stored_constant(ir::Function& f, SEXP vector, RType type, R_xlen_t position) {
  switch (type) {
    case RType::Raw:
      return f.integer(Type::Byte, RAW_ELT(vector, position));
    case RType::Logical:
      return f.integer(Type::Int32, LOGICAL_ELT(vector, position));
    case RType::Integer:
      return f.integer(Type::Int32, INTEGER_ELT(vector, position));
    case RType::Int64: {
      std::int64_t bits = 0;
      std::memcpy(&bits, REAL_RO(vector) + position, sizeof bits);
      return f.integer(Type::Int64, bits);
    }
    default:
      return f.real(Type::Double, REAL_ELT(vector, position));
  }
}

}  // namespace

Type machine_type(RType type) { return type == RType::Logical ? Type::Bool : info(type).stored; }

Scalar known(ir::Builder& b, RType type, ir::Value number) {
  return {type, number, b.function().boolean(false)};
}

Scalar na(ir::Builder& b, RType type) {
  ir::Function& f = b.function();
  if (type == RType::String) return string_constant(b, NA_STRING);
  if (type == RType::Complex)
    return from_parts(b, type, ir::Values(2, stored_na(f, RType::Double)));
  if (is_real(type)) return known(b, type, stored_na(f, type));
  return {type, f.integer(machine_type(type), 0), f.boolean(type != RType::Raw)};
}

Scalar constant(ir::Builder& b, SEXP vector, RType type, R_xlen_t position) {
  if (type == RType::Complex) {
    const Rcomplex z = COMPLEX_ELT(vector, position);
    return from_parts(b, type,
                      {b.function().real(Type::Double, z.r), b.function().real(Type::Double, z.i)});
  }
  return from_stored(b, type, stored_constant(b.function(), vector, type, position));
}

std::optional<double> constant_value(const ir::Function& function, const Scalar& scalar) {
  if (!function.is_constant(scalar.number) || !function.equals(scalar.missing, 0) ||
      scalar.imaginary || scalar.type == RType::String)
    return std::nullopt;
  const ir::ValueInfo& number = function[scalar.number];
  if (!is_real(scalar.type)) return static_cast<double>(number.integer);
  return std::isnan(number.real) ? std::nullopt : std::optional(number.real);
}

ir::Value is_na(ir::Builder& b, const Scalar& scalar) {
  if (scalar.imaginary) return b.apply(Op::Unordered, {scalar.number, scalar.imaginary});
  if (scalar.type == RType::String) return b.equal(scalar.number, na(b, RType::String).number);
  return is_real(scalar.type) ? b.is_nan(scalar.number) : scalar.missing;
}

ir::Value is_nan(ir::Builder& b, const Scalar& scalar) {
  if (!is_real(scalar.type)) return b.function().boolean(false);
  if (scalar.type == RType::Float) return b.is_nan(scalar.number);
  // R knows its NA by the low word alone.
  const ir::Value bits = b.reinterpret(scalar.number, Type::Int64);
  const ir::Value low_word = b.and_(bits, b.like(bits, 0xffffffff));
  const ir::Value is_marked = b.equal(low_word, b.like(bits, ir::kNaBits & 0xffffffff));
  return b.and_(b.is_nan(scalar.number), b.not_(is_marked));
}

Scalar common_model(const Scalar& a, const Scalar& b) {
  Scalar model;
  const bool keeps_single =
      (a.type == RType::Float && b.is_literal) || (b.type == RType::Float && a.is_literal);
  model.type = keeps_single ? RType::Float : std::max(a.type, b.type);
  model.is_literal = a.is_literal && b.is_literal;
  return model;
}

Scalar promote(ir::Builder& b, const Scalar& scalar, RType type) {
  if (scalar.type == type) return scalar;
  ensure(scalar.type != RType::String, "a string is never taken for a number");
  if (type == RType::String) return to_string(b, scalar);
  if (type == RType::Complex) {
    const ir::Value real = promote(b, scalar, RType::Double).number;
    return from_parts(b, type, {real, b.like(real, 0)});
  }
  const ir::Value number = b.convert(scalar.number, machine_type(type));
  if (!is_real(type)) return {type, number, scalar.missing};
  return known(b, type, b.select(scalar.missing, stored_na(b.function(), type), number));
}

Scalar to_logical(ir::Builder& b, const Scalar& scalar) {
  if (scalar.type == RType::Logical) return scalar;
  const ir::Value missing = is_na(b, scalar);
  ir::Value is_zero = b.equal(scalar.number, b.like(scalar.number, 0));
  if (scalar.imaginary)
    is_zero = b.and_(is_zero, b.equal(scalar.imaginary, b.like(scalar.imaginary, 0)));
  return logical(b.not_(b.or_(is_zero, missing)), missing);
}

Narrowed narrow(ir::Builder& b, const Scalar& scalar, RType type) {
  ir::Function& f = b.function();
  if (scalar.type <= type && (type != RType::Raw || scalar.type == type)) {
    return {promote(b, scalar, type), f.boolean(false)};
  }
  const Scalar wide = promote(b, scalar, std::max(scalar.type, RType::Integer));
  const ir::Value x = wide.number;
  const ir::Value missing = is_na(b, wide);
  if (type == RType::Raw) {
    const ir::Value fits =
        b.and_(b.and_(b.less(b.like(x, -1), x), b.less(x, b.like(x, 256))), b.not_(wide.missing));
    const ir::Value byte = b.convert(b.select(fits, x, b.like(x, 0)), Type::Byte);
    return {known(b, type, byte), b.not_(fits)};
  }
  const ir::Value limit =
      type == RType::Int64 ? f.real(f.type(x), 0x1p63) : b.like(x, std::int64_t{1} << 31);
  const ir::Value lost = b.and_(b.less_equal(limit, b.apply(Op::Abs, {x})), b.not_(wide.missing));
  return {{type, b.convert(x, machine_type(type)), b.or_(missing, lost)}, lost};
}

Scalar from_stored(ir::Builder& b, RType type, ir::Value stored) {
  if (!has_na_flag(type)) return known(b, type, stored);
  const ir::Value missing = b.equal(stored, stored_na(b.function(), type));
  if (type != RType::Logical) return {type, stored, missing};
  return to_logical(b, {RType::Integer, stored, missing});
}

ir::Value to_stored(ir::Builder& b, const Scalar& scalar) {
  return b.select(scalar.missing, stored_na(b.function(), scalar.type),
                  b.convert(scalar.number, info(scalar.type).stored));
}

Scalar from_parts(ir::Builder& b, RType type, const ir::Values& parts) {
  if (type != RType::Complex) return from_stored(b, type, parts[0]);
  Scalar z = known(b, type, parts[0]);
  z.imaginary = parts[1];
  return z;
}

ir::Values stored_parts(ir::Builder& b, const Scalar& scalar) {
  return scalar.imaginary ? ir::Values{scalar.number, scalar.imaginary}
                          : ir::Values{to_stored(b, scalar)};
}

Scalar select(ir::Builder& b, ir::Value condition, const Scalar& yes, const Scalar& no) {
  Scalar result = common_model(yes, no);
  const Scalar a = promote(b, yes, result.type);
  const Scalar c = promote(b, no, result.type);
  result.number = b.select(condition, a.number, c.number);
  result.missing = b.select(condition, a.missing, c.missing);
  if (a.imaginary) result.imaginary = b.select(condition, a.imaginary, c.imaginary);
  return result;
}

ir::Value global_offset(ir::Builder& b, int axis) {
  const auto wide = [&](ir::Geometry which) {
    return b.convert(b.geometry(which, axis), ir::Type::Int64);
  };
  const ir::Value block = wide(ir::Geometry::BlockIndex);
  const ir::Value before = b.mul(block, wide(ir::Geometry::BlockSize));
  return b.add(before, wide(ir::Geometry::ThreadIndex));
}

}  // namespace gk::front
