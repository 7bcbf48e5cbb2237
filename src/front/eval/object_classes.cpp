#include <algorithm>

#include "front/eval/lowering.h"
#include "front/values/strings.h"

namespace gk::front {
namespace {

const Value* field_of(const List* list, const std::string& name) {
  const auto found = list != nullptr ? r::match_name(list->names, name, false) : std::nullopt;
  return found && list->elements[*found].as<Null>() == nullptr ? &list->elements[*found] : nullptr;
}

// A loop carries a class as it does any other strings, so the code speculates that it is unchanged.
SEXP unchanging_object(Lowering& cx, const Value& value) {
  std::optional<Vector> vector = as_vector(value);
  if (!vector || !cx.is_whole_function()) return cx.constants.object_of(value);
  for (Scalar& x : vector->elements) {
    if (x.type != RType::String || cx.f.is_constant(x.number)) continue;
    const ir::Value first = cx.concrete.value_of(x.number);
    if (first && cx.speculation.speculate(cx.b.equal(x.number, first), "the class is unchanged"))
      x.number = first;
  }
  return cx.constants.object_of(*vector);
}

std::optional<ClassNames> names_in(Lowering& cx, const Value* strings) {
  if (strings == nullptr) return ClassNames{};
  SEXP object = unchanging_object(cx, *strings);
  return object != nullptr ? std::optional(r::texts(object)) : std::nullopt;
}

std::optional<ClassNames> class_of_record(Lowering& cx, const Record& record) {
  const Value* attributes = field_of(&record.fields, "attributes");
  if (const Value* own =
          attributes != nullptr ? field_of(attributes->as<List>(), "class") : nullptr)
    return names_in(cx, own);
  switch (record.kind) {
    case RecordKind::Classed:
      return class_attribute(cx, record.fields.elements.at(0));
    case RecordKind::Factor: {
      SEXP is_ordered = cx.constants.object_of(*field_of(&record.fields, "is_ordered"));
      if (is_ordered == nullptr || cx.s3.has_factor_subclass()) return std::nullopt;
      return Rf_asLogical(is_ordered) == 1 ? ClassNames{"ordered", "factor"} : ClassNames{"factor"};
    }
    case RecordKind::Frame: {
      const std::optional<ClassNames> style = names_in(cx, field_of(&record.fields, "style"));
      if (style == ClassNames{"tibble"}) return ClassNames{"tbl_df", "tbl", "data.frame"};
      if (style == ClassNames{"plain"}) return ClassNames{"data.frame"};
      return std::nullopt;
    }
    case RecordKind::Pending:
      return ClassNames{"data.frame"};
    case RecordKind::Distances:
      return ClassNames{"dist"};
    default:
      return ClassNames{};
  }
}

// Nothing if it takes a run to tell, or if R has no such value.
std::optional<SEXPTYPE> type_in_r(Lowering& cx, const Value& value) {
  if (value.as<Text>() != nullptr) return STRSXP;
  if (const auto* optional = value.as<OptionalScalar>())
    return stand_in_type(optional->scalar.type);
  if (const std::optional<RType> type = element_type(value)) return stand_in_type(*type);
  if (const auto* external = value.as<ExternalList>()) {
    AccessPath dim = external->source;
    dim.steps.push_back({AccessPath::Step::Kind::Attribute, "dim"});
    SEXP extents = Rf_getAttrib(external->object, R_DimSymbol);
    cx.inputs.guard(dim, extents);
    return extents == R_NilValue ? std::optional<SEXPTYPE>(VECSXP) : std::nullopt;
  }
  const auto* record = value.as<Record>();
  if (record == nullptr) return value.as<List>() ? std::optional<SEXPTYPE>(VECSXP) : std::nullopt;
  if (record->kind == RecordKind::Factor) return INTSXP;
  if (record->kind == RecordKind::Distances) return REALSXP;
  if (record->kind == RecordKind::Classed)
    return type_in_r(cx, cx.types.resolve_type(record->fields.elements.at(0)));
  const Value* is_matrix = field_of(&record->fields, "is_simplified");
  if (is_matrix != nullptr && !cx.f.equals(cx.element(*is_matrix).number, 0)) return std::nullopt;
  return VECSXP;
}

}  // namespace

std::optional<ClassNames> class_attribute(Lowering& cx, const Value& value) {
  if (const auto* external = value.as<ExternalList>())
    return r::texts(Rf_getAttrib(external->object, R_ClassSymbol));
  if (const auto* record = value.as<Record>()) return class_of_record(cx, *record);
  const auto* array = value.as<Array>();
  return names_in(cx,
                  array != nullptr ? field_of(array->flat().attributes.get(), "class") : nullptr);
}

SEXPTYPE stand_in_type(RType type) {
  switch (type) {
    case RType::Raw:
      return RAWSXP;
    case RType::Logical:
      return LGLSXP;
    case RType::Complex:
      return CPLXSXP;
    case RType::String:
      return STRSXP;
    default:
      return is_real(type) ? REALSXP : INTSXP;
  }
}

Value with_stand_in(Lowering& cx, const Value& value, bool needs_class,
                    const std::function<Value(SEXP)>& code) {
  if (value.as<Null>() != nullptr) return code(R_NilValue);
  if (const auto* opaque = value.as<Opaque>(); opaque != nullptr && opaque->object != nullptr)
    return code(opaque->object);
  // A function's attributes are not kept.
  if (value.as<Callable>() != nullptr && !needs_class)
    return code(r::lookup_here(R_BaseEnv, Rf_install("identity")));
  const std::optional<SEXPTYPE> type = type_in_r(cx, value);
  const std::optional<ClassNames> classes = needs_class ? class_attribute(cx, value) : ClassNames{};
  const bool may_be_lost =
      needs_class && cx.s3.has_lost_class() && type != VECSXP && classes == ClassNames{};
  if (!type || !classes || may_be_lost || cx.s3.may_be_s4(*classes))
    cx.errors.refuse("The class of " + describe(value) + " is not known as the code is compiled.");

  const auto with_rank = [&](std::size_t rank) {
    SEXP object = cx.keep(Rf_allocVector(*type, 0));
    SEXP dim = cx.keep(Rf_allocVector(INTSXP, static_cast<R_xlen_t>(rank)));
    std::fill_n(INTEGER(dim), rank, 0);
    if (rank > 0) Rf_setAttrib(object, R_DimSymbol, dim);
    SEXP names = cx.keep(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(classes->size())));
    R_xlen_t k = 0;
    for (const std::string& name : *classes) SET_STRING_ELT(names, k++, interned(name));
    Rf_setAttrib(object, R_ClassSymbol, names);
    return code(object);
  };
  const auto* array = value.as<Array>();
  const auto* optional = value.as<OptionalScalar>();
  const auto or_true = [&](ir::Value holds) { return holds ? holds : cx.f.boolean(true); };
  return cx.flow.branch(
      or_true(optional != nullptr ? optional->exists
              : array != nullptr  ? array->flat().exists
                                  : ir::Value{}),
      [&] {
        if (array == nullptr) return with_rank(0);
        return cx.flow.branch(
            or_true(array->flat().has_dim), [&] { return with_rank(array->extents.size()); },
            [&] { return with_rank(0); });
      },
      [&] { return code(R_NilValue); });
}

}  // namespace gk::front
