// `as.*` and `is.*`.
#include <limits>

#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;

template <RType kType>
Value lower_as(Lowering& cx, const Call& call) {
  Scalar result = coerce(cx, cx.scalar(call["x"]), kType);
  result.is_literal = false;
  result.input = -1;
  return result;
}

Value answer(Lowering& cx, ir::Value truth) { return known(cx.b, RType::Logical, truth); }

Value lower_is_na(Lowering& cx, const Call& call) {
  return answer(cx, is_na(cx.b, cx.element(as_data(cx, cx.lower(call["x"])), call["x"])));
}

Value lower_is_nan(Lowering& cx, const Call& call) {
  const Scalar x = cx.scalar(call["x"]);
  if (auto z = if_complex(cx, call, {x})) return *z;
  return answer(cx, is_nan(cx.b, x));
}

template <bool kFinite>
Value lower_is_finite(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar x = cx.scalar(call["x"]);
  if (auto z = if_complex(cx, call, {x})) return *z;
  if (!is_real(x.type)) {
    return answer(cx, kFinite && x.type != RType::Raw ? b.not_(x.missing) : cx.f.boolean(false));
  }
  const ir::Value infinity =
      cx.f.real(cx.f.type(x.number), std::numeric_limits<double>::infinity());
  return answer(cx,
                b.apply(kFinite ? Op::Less : Op::Equal, {b.apply(Op::Abs, {x.number}), infinity}));
}

template <RType... kTypes>
Value lower_has_type(Lowering& cx, const Call& call) {
  Value value = cx.lower(call["x"]);
  if (const auto* record = value.as<Record>();
      record != nullptr && record->kind == RecordKind::Classed && !cx.frame->in_prelude)
    value = Value(record->fields.elements[0]);
  if (value.as<Opaque>() != nullptr)
    cx.errors.refuse("Cannot tell the type of " + describe(value) + ".");
  const auto* optional = value.as<OptionalScalar>();
  const auto* array = value.as<Array>();
  const std::optional<RType> type =
      optional != nullptr ? optional->scalar.type : element_type(value);
  // The prelude asks about types to choose its code. It gets a constant, even if the value may be
  // NULL.
  const ir::Value exists = cx.frame->in_prelude  ? ir::Value{}
                           : optional != nullptr ? optional->exists
                           : array != nullptr    ? array->flat().exists
                                                 : ir::Value{};
  const ir::Value fits = cx.f.boolean(((type == kTypes) || ...));
  return answer(cx, exists ? cx.b.and_(fits, exists) : fits);
}

Value known_kind(Lowering& cx, const Call& call) {
  Value value = cx.evaluate(call["x"]);
  if (call.callee() == "is.character" || call.callee() == "is.list")
    value = cx.types.resolve_type(value);
  if (value.as<Opaque>() != nullptr)
    cx.errors.refuse("Cannot tell the kind of " + describe(value) + ".");
  return value;
}

template <class... Kinds>
Value lower_is_kind(Lowering& cx, const Call& call) {
  const Value value = known_kind(cx, call);
  const auto* optional = value.as<OptionalScalar>();
  if (optional != nullptr && (std::is_same_v<Kinds, Null> || ...))
    return answer(cx, cx.b.not_(optional->exists));
  const auto* array = value.as<Array>();
  if (array != nullptr && array->flat().exists && (std::is_same_v<Kinds, Null> || ...))
    return answer(cx, cx.b.not_(array->flat().exists));
  if (held_type(value) == RType::String) {
    const ir::Value fits = cx.f.boolean((std::is_same_v<Kinds, Text> || ...));
    const ir::Value exists = cx.frame->in_prelude  ? ir::Value{}
                             : optional != nullptr ? optional->exists
                             : array != nullptr    ? array->flat().exists
                                                   : ir::Value{};
    return answer(cx, exists ? cx.b.and_(fits, exists) : fits);
  }
  return answer(cx, cx.f.boolean(((value.as<Kinds>() != nullptr) || ...)));
}

template <bool kMatrix>
Value lower_is_array(Lowering& cx, const Call& call) {
  const Value value = known_kind(cx, call);
  const std::size_t rank = value.as<Array>() != nullptr ? value.as<Array>()->extents.size() : 0;
  return answer(cx, (kMatrix ? rank == 2 : rank > 0) ? has_extents(cx, *value.as<Array>())
                                                     : cx.f.boolean(false));
}

Value lower_is_data_frame(Lowering& cx, const Call& call) {
  const Value value = known_kind(cx, call);
  const auto* list = value.as<ExternalList>();
  return answer(cx, cx.f.boolean(list != nullptr && Rf_inherits(list->object, "data.frame")));
}

}  // namespace

Scalar coerce(Lowering& cx, const Scalar& x, RType type) {
  if (type == RType::Logical) return to_logical(cx.b, x);
  if (x.imaginary && type != x.type) cx.number(x);
  if (type >= RType::Float) return promote(cx.b, x, type);
  const Narrowed narrowed = narrow(cx.b, x, type);
  if (type == RType::Raw) {
    cx.errors.warn(narrowed.lost, "out-of-range values treated as 0 in coercion to raw");
  } else {
    cx.errors.warn(narrowed.lost, "NAs introduced by coercion to integer range");
  }
  return narrowed.scalar;
}

Builtins coercion_builtins() {
  using T = RType;
  return {
      {"as.logical", {"x"}, lower_as<T::Logical>, kConversion | kReadsEmptyList},
      {"as.raw", {"x"}, lower_as<T::Raw>, kConversion},
      {"as.integer",
       {"x"},
       lower_as<T::Integer>,
       kConversion | kConvertsStrings | kReadsEmptyList | kSeesNumbers},
      {"as.integer64", {"x"}, lower_as<T::Int64>, kConversion},
      {"as.single", {"x"}, lower_as<T::Float>, kConversion | kSeesNumbers},
      {"as.double",
       {"x"},
       lower_as<T::Double>,
       kConversion | kConvertsStrings | kReadsEmptyList | kSeesNumbers},
      {"as.numeric",
       {"x"},
       lower_as<T::Double>,
       kConversion | kConvertsStrings | kReadsEmptyList | kSeesNumbers,
       nullptr,
       {},
       {"as.double"}},
      {"as.complex", {"x"}, lower_as<T::Complex>, kConversion | kReadsEmptyList},
      {"is.complex", {"x"}, lower_has_type<T::Complex>},
      {"is.na",
       {"x"},
       lower_is_na,
       kElementwise | kAttributesOfAny | kTakesNull | kReadsEmptyList | kSeesNumbers},
      {"is.nan", {"x"}, lower_is_nan, kPointwise | kTakesNull | kSeesNumbers},
      {"is.finite", {"x"}, lower_is_finite<true>, kPointwise | kTakesNull | kSeesNumbers},
      {"is.infinite", {"x"}, lower_is_finite<false>, kPointwise | kTakesNull | kSeesNumbers},
      {"is.logical", {"x"}, lower_has_type<T::Logical>},
      {"is.raw", {"x"}, lower_has_type<T::Raw>},
      {"is.integer", {"x"}, lower_has_type<T::Integer, T::Int64>},
      {"is.double", {"x"}, lower_has_type<T::Float, T::Double>},
      {"is.numeric", {"x"}, lower_has_type<T::Integer, T::Int64, T::Float, T::Double>, kAsksType},
      {"is.null", {"x"}, lower_is_kind<Null>, kPassesValues},
      {"is.function", {"x"}, lower_is_kind<Callable>, kSeesNumbers},
      {"is.character", {"x"}, lower_is_kind<Text>, kSeesNumbers},
      {"is.list", {"x"}, lower_is_kind<List, ExternalList>, kSeesNumbers},
      {"is.data.frame", {"x"}, lower_is_data_frame, kSeesNumbers},
      {"is.matrix", {"x"}, lower_is_array<true>, kPassesValues},
      {"is.array", {"x"}, lower_is_array<false>, kPassesValues},
  };
}

}  // namespace gk::front
