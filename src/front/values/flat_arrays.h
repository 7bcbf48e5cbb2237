// Arrays that are values of the IR (ir/arrays.h), in terms of the builder alone.
#pragma once

#include <functional>

#include "front/values/scalars.h"
#include "ir/arrays.h"

namespace gk::front {

// Up to this length, a vector whose length is known lives in registers.
inline constexpr std::int64_t kMaxShortLength = 8;

// A plain vector.
Array flat_array(RType type, ir::Value pointer, ir::Value length);

// The rows and columns that a loop over it has. Past the first, an array's extents count as one.
std::pair<ir::Value, ir::Value> space_of(ir::Builder& b, const Array& array);

// Where a part of a complex number is, in an array of such parts.
ir::Value part_offset(ir::Builder& b, RType type, ir::Value offset, int part);
ir::Value count_parts(ir::Builder& b, RType type, ir::Value length);

// The same in an array that is not flat.
ir::Value memory_offset(ir::Builder& b, const Array& array, ir::Value offset, int part);

// `site` gives the site of each access to memory.
Scalar array_element(ir::Builder& b, const Array& array, ir::Value offset,
                     const std::function<int()>& site = {});
Scalar sequence_element(ir::Builder& b, const Sequence& sequence, ir::Value offset);

// Of scalars that have this type. Their labels become its names.
Array listed(ir::Builder& b, RType type, const std::vector<Scalar>& elements);

// Any value with elements, or NULL, as a flat array of a type that can hold them. It keeps its
// shape and labels.
Array flatten(ir::Builder& b, const Value& value, RType type);

// The same array, marked for one use that takes over its memory.
ir::Value own_elements(ir::Builder& b, const Array& array);
// The same for all its arrays, with labels for each axis that `has_labels` marks and no others.
Array own_whole(ir::Builder& b, Array array, const std::vector<bool>& has_labels);

inline std::size_t axes_of(const Array& array) {
  return std::max<std::size_t>(1, array.extents.size());
}
// They have no pointer if there are none.
Labels labels_of(const Array& array, std::size_t axis);
ir::Value extent_of(const Array& array, std::size_t axis);
// The labels as a character vector, or NULL.
Value labels_value(ir::Builder& b, const Array& array, std::size_t axis);

}  // namespace gk::front
