#include "driver/object_table.h"

namespace gk {
namespace {

void describe_elements(SEXP vector, const void* data, std::size_t element_bytes, ir::Writer& out) {
  const std::size_t bytes = XLENGTH(vector) * element_bytes;
  out.write(bytes == 0 ? std::string_view()
                       : std::string_view(static_cast<const char*>(data), bytes));
}

void describe_strings(SEXP strings, ir::Writer& out) {
  out.write(XLENGTH(strings));
  for (R_xlen_t k = 0; k < XLENGTH(strings); ++k) {
    SEXP chars = STRING_ELT(strings, k);
    out.write_all(chars == NA_STRING, Rf_getCharCE(chars), std::string_view(CHAR(chars)));
  }
}

void describe_environment(SEXP environment, ir::Writer& out, std::vector<SEXP>& parts) {
  namespace r = front::r;
  if (R_IsNamespaceEnv(environment) != FALSE)
    return parts.push_back(R_NamespaceEnvSpec(environment));
  out.write(r::is_saving_scope(environment));
  parts.push_back(Rf_getAttrib(environment, R_ClassSymbol));
  parts.push_back(Rf_topenv(R_NilValue, environment));  // It has the S3 methods of its generics.
  // Messages tell the closures that a package's functions made from those of the user.
  SEXP parent = r::parent_of(environment);
  parts.push_back(R_IsNamespaceEnv(parent) != FALSE ? parent : nullptr);
  if (Rf_inherits(environment, "gpukernel_function"))
    parts.push_back(r::lookup_here(environment, Rf_install("definition")));
}

void add_closure_parts(SEXP function, std::vector<SEXP>& parts) {
  namespace r = front::r;
  const auto [formals, body, environment] = r::closure(function);
  parts.insert(parts.end(), {formals, body, environment});
  if (!Rf_inherits(function, "gpuFunction")) return;
  SEXP compiled = r::lookup_here(environment, Rf_install(".compiled"));
  const bool is_intact = compiled != nullptr && TYPEOF(compiled) == ENVSXP;
  parts.push_back(is_intact ? r::lookup_here(compiled, Rf_install("definition")) : nullptr);
}

}  // namespace

ObjectTable::ObjectTable(SEXP keeper) : keeper_(keeper) {
  for (SEXP own :
       {SEXP{}, R_NilValue, R_MissingArg, R_EmptyEnv, R_BaseEnv, R_BaseNamespace, R_GlobalEnv})
    number(own);
  fixed_count_ = static_cast<int>(objects_.size());
}

void ObjectTable::number(SEXP object) {
  numbers_.try_emplace(object, static_cast<int>(objects_.size()));
  objects_.push_back(object);
}

std::optional<int> ObjectTable::number_of(SEXP object) const {
  const auto found = numbers_.find(object);
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

// Code may be nested too deep for recursion.
runtime::Digest ObjectTable::add(SEXP object) {
  ir::Writer out;
  for (Pending pending = {keep(object)}; !pending.empty();) {
    SEXP next = pending.back();
    pending.pop_back();
    // Whether other objects are shared is chance, and tells the front end nothing.
    std::optional<int> known = number_of(next);
    if (known && *known >= fixed_count_ && TYPEOF(next) != LANGSXP && TYPEOF(next) != ENVSXP)
      known.reset();
    out.write(known);
    if (known) continue;
    number(next);
    const std::size_t before = pending.size();
    describe(next, out, pending);
    out.write(pending.size() - before);
  }
  return runtime::digest_of({out.bytes});
}

void ObjectTable::describe(SEXP object, ir::Writer& out, Pending& parts) const {
  out.write(TYPEOF(object));
  switch (TYPEOF(object)) {
    case SYMSXP:
      return out.write(std::string_view(CHAR(PRINTNAME(object))));
    case ENVSXP:
      return describe_environment(object, out, parts);
    case BUILTINSXP:
    case SPECIALSXP:
      return parts.push_back(keep(serialised(object)));
    case CLOSXP:
      add_closure_parts(object, parts);
      break;
    case LANGSXP:
    case LISTSXP:
      for (SEXP cell = object; cell != R_NilValue; cell = CDR(cell))
        parts.insert(parts.end(), {TAG(cell), CAR(cell)});
      break;
    case VECSXP:
    case EXPRSXP:
      for (R_xlen_t k = 0; k < XLENGTH(object); ++k) parts.push_back(VECTOR_ELT(object, k));
      break;
    case STRSXP:
      describe_strings(object, out);
      break;
    case RAWSXP:
      describe_elements(object, DATAPTR_RO(object), 1, out);
      break;
    case LGLSXP:
    case INTSXP:
      describe_elements(object, DATAPTR_RO(object), sizeof(int), out);
      break;
    case REALSXP:
      describe_elements(object, DATAPTR_RO(object), sizeof(double), out);
      break;
    case CPLXSXP:
      describe_elements(object, DATAPTR_RO(object), sizeof(Rcomplex), out);
      break;
    case S4SXP:
      break;
    default:  // The front end cannot look inside it.
      return;
  }
  SEXP names = keep(front::r::attribute_names(object));
  out.write(Rf_xlength(names));
  for (R_xlen_t k = 0; k < Rf_xlength(names); ++k) {
    SEXP symbol = Rf_installChar(STRING_ELT(names, k));
    parts.insert(parts.end(), {symbol, keep(Rf_getAttrib(object, symbol))});
  }
}

SEXP serialised(SEXP object) {
  static SEXP serialize = front::r::lookup_here(R_BaseEnv, Rf_install("serialize"));
  return front::r::evaluate(Rcpp::Shield<SEXP>(Rf_lang3(serialize, object, R_NilValue)), R_BaseEnv);
}

}  // namespace gk
