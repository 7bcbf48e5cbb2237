#include "driver/program_archive.h"

namespace gk {
namespace {

bool has_cells(int type) { return type == LANGSXP || type == LISTSXP; }

// Whether it holds nothing, such as an environment, that has an identity. R writes a namespace
// as its name.
bool is_plain(SEXP object) {
  if (Rf_isPrimitive(object) || R_IsNamespaceEnv(object) != FALSE) return true;
  if (!Rf_isVectorAtomic(object)) return false;
  const Rcpp::Shield<SEXP> names(front::r::attribute_names(object));
  for (const std::string& name : front::r::texts(names)) {
    if (!is_plain(Rcpp::Shield<SEXP>(Rf_getAttrib(object, front::r::symbol(name))))) return false;
  }
  return true;
}

}  // namespace

void ProgramWriter::write(const SEXP& object) {
  const std::optional<int> number = table_.number_of(object);
  write(number);
  if (number) return;
  constexpr int kMaxDepth = 200;
  if (++depth_ > kMaxDepth) throw Unwritable{};
  const auto recipe = log_.recipes.find(object);
  write(recipe != log_.recipes.end());
  recipe != log_.recipes.end() ? write(recipe->second) : write_copy(object);
  --depth_;
}

void ProgramWriter::write_copy(SEXP object) {
  const int type = TYPEOF(object);
  write(type);
  if (type == SYMSXP) return write(std::string_view(CHAR(PRINTNAME(object))));
  if (is_plain(object)) {
    const Rcpp::Shield<SEXP> raw(serialised(object));
    return write(std::string_view(reinterpret_cast<const char*>(RAW(raw)), XLENGTH(raw)));
  }
  if ((!has_cells(type) && type != VECSXP) || front::r::attribute_names(object) != R_NilValue)
    throw Unwritable{};
  write(Rf_length(object));
  for (R_xlen_t k = 0; type == VECSXP && k < XLENGTH(object); ++k) write(VECTOR_ELT(object, k));
  for (SEXP cell = object; type != VECSXP && cell != R_NilValue; cell = CDR(cell))
    write_all(TAG(cell), CAR(cell));
}

void ProgramReader::read(SEXP& object) {
  const auto number = next<std::optional<int>>();
  if (number) {
    object = keep(table_.at(*number));
  } else if (next<bool>()) {
    const auto [code, environment] = next<front::Recipe>();
    object = keep(front::r::evaluate(code, environment));
  } else {
    object = read_copy();
  }
}

SEXP ProgramReader::read_copy() {
  const int type = next<int>();
  if (type == SYMSXP) return Rf_install(next<std::string>().c_str());
  if (!has_cells(type) && type != VECSXP) {
    static SEXP unserialize = front::r::lookup_here(R_BaseEnv, Rf_install("unserialize"));
    const auto bytes = next<std::string_view>();
    return keep(front::r::call_with(unserialize, Rcpp::RawVector(bytes.begin(), bytes.end())));
  }
  SEXP made = keep(allocate_vector(type, next<int>()));
  for (R_xlen_t k = 0; type == VECSXP && k < XLENGTH(made); ++k)
    SET_VECTOR_ELT(made, k, next<SEXP>());
  for (SEXP cell = made; type != VECSXP && cell != R_NilValue; cell = CDR(cell)) {
    SET_TAG(cell, next<SEXP>());
    SETCAR(cell, next<SEXP>());
  }
  return made;
}

bool ProgramWriter::can_write(const front::AccessPath& path) const {
  if (path.scope) return can_write(*path.scope);
  return table_.number_of(path.environment) || log_.recipes.count(path.environment) != 0;
}

// With a `scope`, the environment is a placeholder, and any other will do for it.
void ProgramWriter::write(const front::AccessPath& path) {
  write_all_but(path, static_cast<const void*>(&path.environment));
  if (!path.scope) return write(path.environment);
  write(placeholders_.try_emplace(path.environment, placeholders_.size()).first->second);
}

void ProgramReader::read(front::AccessPath& path) {
  ir::for_each_field(path, [&](auto& field) {
    if (static_cast<void*>(&field) != static_cast<void*>(&path.environment)) this->read(field);
  });
  if (!path.scope) return read(path.environment);
  const auto number = next<std::size_t>();
  if (number == placeholders_.size()) placeholders_.push_back(keep(R_NewEnv(R_EmptyEnv, FALSE, 0)));
  path.environment = placeholders_.at(number);
}

void ProgramWriter::write(const std::shared_ptr<const front::AccessPath>& path) {
  write(path != nullptr);
  if (path) write(*path);
}

void ProgramReader::read(std::shared_ptr<const front::AccessPath>& path) {
  if (next<bool>()) path = std::make_shared<const front::AccessPath>(next<front::AccessPath>());
}

// Assumptions are compared by the addresses of their calls, which copies would not have.
void ProgramWriter::write(const front::Assumption& assumption) {
  for (SEXP code : assumption.first) {
    if (!table_.number_of(code) && TYPEOF(code) != SYMSXP) throw Unwritable{};
  }
  write_all(assumption.first, assumption.second);
}

void ProgramReader::read(std::vector<front::Phrase>& phrases) {
  phrases.assign(next<std::size_t>(), "");
  for (front::Phrase& phrase : phrases) read(phrase);
}

}  // namespace gk
