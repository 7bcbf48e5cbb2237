// R's scalars in terms of machine values: constants, promotion, and storage.
#pragma once

#include "front/values/value.h"
#include "ir/builder.h"

namespace gk::front {

// The type of a scalar's `number`.
ir::Type machine_type(RType type);

constexpr bool has_na_flag(RType type) { return type >= RType::Logical && type <= RType::Int64; }

// A value that is never NA, or a real.
Scalar known(ir::Builder& b, RType type, ir::Value number);
Scalar na(ir::Builder& b, RType type);
inline Scalar logical(ir::Value truth, ir::Value missing) {
  return {RType::Logical, truth, missing};
}
// One element of an R vector.
Scalar constant(ir::Builder& b, SEXP vector, RType type, R_xlen_t position);

// Its value, if that is known now and is not NA.
std::optional<double> constant_value(const ir::Function& function, const Scalar& scalar);

ir::Value is_na(ir::Builder& b, const Scalar& scalar);
// A NaN that is not NA. The scalar is not complex.
ir::Value is_nan(ir::Builder& b, const Scalar& scalar);

// The type that can stand for both. Neither is raw, unless both are.
Scalar common_model(const Scalar& a, const Scalar& b);

// To a type later in the order, or from double to float. Not from raw to logical.
Scalar promote(ir::Builder& b, const Scalar& scalar, RType type);

// As `as.logical()`.
Scalar to_logical(ir::Builder& b, const Scalar& scalar);

// To a raw, an integer or a 64-bit integer, truncating. `lost` is whether a number did not fit,
// and became NA or, as a raw, 0.
struct Narrowed {
  Scalar scalar;
  ir::Value lost;
};
Narrowed narrow(ir::Builder& b, const Scalar& scalar, RType type);

// Between a scalar and its form in memory or in a parameter.
Scalar from_stored(ir::Builder& b, RType type, ir::Value stored);
ir::Value to_stored(ir::Builder& b, const Scalar& scalar);

// The same for any type: a complex number has two parts, and the others one.
Scalar from_parts(ir::Builder& b, RType type, const ir::Values& parts);
ir::Values stored_parts(ir::Builder& b, const Scalar& scalar);

Scalar select(ir::Builder& b, ir::Value condition, const Scalar& yes, const Scalar& no);

// The thread's place in the grid along an axis, from 0, as an i64.
ir::Value global_offset(ir::Builder& b, int axis);

}  // namespace gk::front
