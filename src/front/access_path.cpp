// Finding, at each call, the values that a program was compiled for.
#include <clocale>

#include "front/program.h"

namespace gk::front {
namespace {

SEXP in_utf8(SEXP strings) {
  static SEXP convert = r::lookup_here(R_BaseEnv, Rf_install("enc2utf8"));
  return TYPEOF(strings) == STRSXP ? r::call_with(convert, strings) : strings;
}

SEXP nesting_of(SEXP closure, SEXP own) {
  if (closure == nullptr || TYPEOF(closure) != CLOSXP) return nullptr;
  SEXP environment = r::closure(closure).environment;
  if (environment == own) return Rf_ScalarLogical(TRUE);
  while (environment != own && environment != R_GlobalEnv && environment != R_EmptyEnv)
    environment = r::parent_of(environment);
  return Rf_ScalarLogical(environment == own ? NA_LOGICAL : FALSE);
}

SEXP chosen_element(SEXP list, SEXP subscript) {
  const auto is_plain = [](SEXP x) {
    return (TYPEOF(x) == LGLSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == REALSXP) && !Rf_isObject(x);
  };
  if (list == nullptr || TYPEOF(list) != VECSXP || subscript == nullptr || !is_plain(subscript) ||
      Rf_xlength(subscript) != 1)
    return nullptr;
  const double position = Rf_asReal(subscript);
  const bool is_inside = position >= 1 && position <= static_cast<double>(Rf_xlength(list));
  SEXP element = is_inside ? VECTOR_ELT(list, static_cast<R_xlen_t>(position) - 1) : R_NilValue;
  return is_plain(element) ? element : nullptr;
}

}  // namespace

SEXP take_step(SEXP list, const AccessPath::Step& step) {
  using Kind = AccessPath::Step::Kind;
  if (list == nullptr || list == R_MissingArg) return nullptr;
  if (step.kind == Kind::Attribute) return r::attribute(list, Rf_install(step.name.c_str()));
  if (step.kind == Kind::AttributeNames) return r::attribute_names(list);
  if (step.kind == Kind::Option) return Rf_GetOption1(r::symbol(step.name));
  if (step.kind == Kind::Locale) return Rf_mkString(std::setlocale(LC_ALL, nullptr));
  if (step.kind == Kind::Call) return r::call_with(step.function, list);
  if (step.kind == Kind::Utf8) return in_utf8(list);
  if (step.kind == Kind::Equals) {
    if (TYPEOF(list) != STRSXP || Rf_length(list) != 1 || STRING_ELT(list, 0) == NA_STRING)
      return nullptr;
    return Rf_ScalarLogical(static_cast<int>(step.name == r::utf8(STRING_ELT(list, 0))));
  }
  if (step.kind == Kind::Prepared)
    return r::call_with(r::lookup_here(r::own_namespace(), Rf_install(step.name.c_str())), list);
  if (step.kind == Kind::DimNames) {
    SEXP all = r::attribute(list, R_DimNamesSymbol);
    return TYPEOF(all) == VECSXP && step.position < Rf_length(all) ? VECTOR_ELT(all, step.position)
                                                                   : R_NilValue;
  }
  if (step.kind == Kind::Unsorted) {
    if (!r::data(list)) return Rf_ScalarLogical(FALSE);
    return r::call_with(r::lookup_here(r::own_namespace(), Rf_install("is_unsorted")), list);
  }
  if (Rf_isVectorAtomic(list) && step.kind == Kind::Name) return r::named_number(list, step.name);
  if (TYPEOF(list) != VECSXP) return nullptr;
  switch (step.kind) {
    case Kind::Position:
      return step.position < Rf_length(list) ? VECTOR_ELT(list, step.position) : nullptr;
    case Kind::Length:
      return Rf_ScalarInteger(Rf_length(list));
    case Kind::ListClass:
      return Rf_getAttrib(list, R_ClassSymbol);
    case Kind::Rows:
      if (!Rf_inherits(list, "data.frame")) return R_NilValue;
      return Rf_ScalarInteger(Rf_length(Rf_getAttrib(list, R_RowNamesSymbol)));
    default:
      return r::element(list, step.name,
                        step.kind == Kind::PartialName && !Rf_inherits(list, "tbl_df"));
  }
}

bool is_same(SEXP found, SEXP expected) {
  if (found == expected) return true;
  if (found == nullptr || expected == nullptr || TYPEOF(found) != TYPEOF(expected)) return false;
  constexpr int kBitForBitWithEnvironments = 1 | 2 | 16;
  return R_compute_identical(found, expected, kBitForBitWithEnvironments) != FALSE;
}

SEXP fetch_environment(const AccessPath& source, const std::vector<SEXP>& arguments) {
  if (!source.scope) return source.environment;
  SEXP holder = fetch(*source.scope, arguments);
  if (holder == nullptr || TYPEOF(holder) == ENVSXP) return holder;
  return TYPEOF(holder) == CLOSXP ? r::closure(holder).environment : nullptr;
}

SEXP fetch(const AccessPath& source, const std::vector<SEXP>& arguments) {
  if (source.constant != nullptr) return source.constant;
  SEXP object = nullptr;
  if (source.argument >= 0) {
    object = arguments[source.argument];
  } else if (SEXP environment = fetch_environment(source, arguments)) {
    object = source.is_called ? r::lookup_function(environment, source.symbol)
                              : r::lookup(environment, source.symbol);
  }
  for (const AccessPath::Step& step : source.steps) {
    if (step.kind == AccessPath::Step::Kind::Nesting) {
      object = nesting_of(object, arguments.back());
    } else if (step.kind == AccessPath::Step::Kind::Chosen) {
      object = chosen_element(object, arguments[step.position]);
    } else {
      object = take_step(object, step);
    }
  }
  return object;
}

bool Guard::holds(const std::vector<SEXP>& arguments) const {
  SEXP found = fetch(source, arguments);
  if (match == Match::Identical) return is_same(found, expected);
  if (found == nullptr || found == R_MissingArg) return false;
  if (match == Match::Class) {
    return static_cast<int>(TYPEOF(found)) == INTEGER_ELT(VECTOR_ELT(expected, 0), 0) &&
           is_same(Rf_getAttrib(found, R_ClassSymbol), VECTOR_ELT(expected, 1));
  }
  if (TYPEOF(found) != CLOSXP || Rf_isObject(found)) return false;
  const r::Closure closure = r::closure(found);
  return is_same(closure.body, VECTOR_ELT(expected, 1)) &&
         is_same(closure.formals, VECTOR_ELT(expected, 0));
}

}  // namespace gk::front
