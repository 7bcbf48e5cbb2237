// `length()`, `dim()` and their kin.
#include "front/handlers/families.h"

namespace gk::front {
namespace {

using Step = Source::Step;

Value lower_length(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  if (const auto* list = x.as<OuterList>())
    return cx.element_of(*list, {Step::Kind::Length, ""}, ".length");
  ir::Value length = length_of(cx, x);
  if (const auto* partial = x.as<Partial>())
    length = cx.b.convert(partial->exists, ir::Type::Int64);
  if (x.as<Text>() != nullptr) length = cx.f.integer(ir::Type::Int64, 1);
  if (const auto* list = x.as<List>())
    length = cx.f.integer(ir::Type::Int64, static_cast<int>(list->elements.size()));
  if (x.as<Null>() != nullptr) length = cx.f.integer(ir::Type::Int64, 0);
  if (!length) cx.refuse("Cannot take the length of " + describe(x) + ".");
  return known(cx.b, RType::Int64, length);
}

// Empty where R answers NULL.
std::vector<Scalar> dimensions(Lowering& cx, const Value& x) {
  std::vector<Scalar> extents;
  const auto* frame = x.as<OuterList>();
  if (frame != nullptr) {
    const Value rows = cx.element_of(*frame, {Step::Kind::Rows, ""}, ".rows");
    if (rows.as<Scalar>() == nullptr) return extents;
    return {*rows.as<Scalar>(),
            *cx.element_of(*frame, {Step::Kind::Length, ""}, ".length").as<Scalar>()};
  }
  if (const auto* array = x.as<Array>()) {
    if (array->is_reference) cx.need_hidden_parameters("An array's shape");
    for (const ir::Value extent : array->extents) {
      extents.push_back(known(cx.b, RType::Integer, cx.b.convert(extent, ir::Type::Int32)));
    }
  }
  return extents;
}

Value lower_dim(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  cx.want_array(x, 2);
  const std::vector<Scalar> extents = dimensions(cx, x);
  return extents.empty() ? Null{} : Value(Vector{extents, {}});
}

// `kLenient` takes a vector as one column, as NROW() and NCOL() do.
template <int kAxis, bool kLenient>
Value lower_extent(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  if (!kLenient) cx.want_array(x, 2);
  const std::vector<Scalar> extents = dimensions(cx, x);
  if (!extents.empty()) return extents[kAxis];
  if (!kLenient || !element_type(x)) {  // R answers NULL here, which a kernel cannot hold.
    cx.refuse(quoted(call.callee() + "()") + " needs a matrix, but " +
                  mention(cx, call["x"], "this") + " is " + describe(x) + ".",
              "Use `length()` for a vector.");
  }
  if (kAxis == 0) return known(cx.b, RType::Int64, length_of(cx, x));
  return known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, 1));
}

}  // namespace

Handlers shape_handlers() {
  return {
      {"length", {"x"}, lower_length},         {"dim", {"x"}, lower_dim},
      {"nrow", {"x"}, lower_extent<0, false>}, {"ncol", {"x"}, lower_extent<1, false>},
      {"NROW", {"x"}, lower_extent<0, true>},  {"NCOL", {"x"}, lower_extent<1, true>},
  };
}

}  // namespace gk::front
