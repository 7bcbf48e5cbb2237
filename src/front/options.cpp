#include "front/options.h"

namespace gk::front {
namespace {

template <class Visit>
void for_each_named(SEXP list, Visit visit) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t k = 0; k < Rf_xlength(names); ++k) {
    visit(r::utf8(STRING_ELT(names, k)), VECTOR_ELT(list, k));
  }
}

bool flag(SEXP definition, const char* name) {
  return Rf_asLogical(r::element(definition, name)) == 1;
}

}  // namespace

std::optional<DeclaredType> declared_type(SEXP type) {
  if (type == R_NilValue || r::text(r::element(type, "name")) == "void") return std::nullopt;
  return DeclaredType{r::type_named(r::element(type, "name")), flag(type, "pointer"),
                      Rf_asInteger(r::element(type, "addrspace"))};
}

bool may_fall_back(SEXP definition) { return flag(definition, "may_fall_back"); }

Options::Options(SEXP definition)
    : is_kernel(flag(definition, "is_kernel")),
      use_float(flag(definition, "use_float")),
      check_bounds(flag(definition, "check_bounds")),
      fast_math(flag(definition, "fast_math")),
      c_abi(flag(definition, "c_abi")),
      draws_from_r(flag(definition, "draws_from_r")),
      externals(r::element(definition, "externals")),
      routines(r::element(definition, "routines")) {
  for_each_named(r::element(definition, "zero_based"), [&](const char* variable, SEXP is_on) {
    if (Rf_asLogical(is_on) == 1) zero_based.insert(variable);
  });
  for_each_named(r::element(definition, "local_types"), [&](const char* variable, SEXP type) {
    local_types[variable] = r::type_named(r::element(type, "name"));
  });
  for_each_named(r::element(definition, "handlers"),
                 [&](const char* construct, SEXP entry) { handlers[construct] = entry; });
}

}  // namespace gk::front
