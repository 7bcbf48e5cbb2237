// Gathers the rows that are written in C++ and those that the prelude declares.
#include <algorithm>

#include "front/builtins/dispatch.h"
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using Table = std::map<std::string, Builtin>;

Traits trait_named(const std::string& spelling) {
#define GK_TRAIT(name, spelling) {#spelling, k##name},
#define GK_TRAIT_SET(name, spelling, traits) {#spelling, k##name},
  static const std::map<std::string, Traits> traits = {GK_TRAITS(GK_TRAIT)
                                                           GK_TRAIT_SETS(GK_TRAIT_SET)};
#undef GK_TRAIT
#undef GK_TRAIT_SET
  const auto found = traits.find(spelling);
  if (found == traits.end()) throw InternalError("the prelude names the unknown trait " + spelling);
  return found->second;
}

void add_row(Table& table, Builtin row) {
  const std::string name = row.name;
  if (!table.emplace(name, std::move(row)).second) throw InternalError(name + " has two rows");
}

// See `prelude_rows` in R/prelude.R.
std::vector<SEXP> declarations(const char* kind) {
  SEXP list = r::element(r::lookup_here(r::own_namespace(), Rf_install("prelude_rows")), kind);
  std::vector<SEXP> rows(Rf_length(list));
  for (std::size_t k = 0; k < rows.size(); ++k)
    rows[k] = VECTOR_ELT(list, static_cast<R_xlen_t>(k));
  return rows;
}

Builtin declared_row(SEXP declared) {
  const auto column = [&](const char* name) { return r::texts(r::element(declared, name)); };
  Builtin row;
  row.name = column("name").at(0);
  row.formals = column("formals");
  for (const std::string& trait : column("traits")) row.traits |= trait_named(trait);
  row.settings = column("settings");
  row.refused = column("refused");
  return row;
}

void add_prelude_functions(Table& table) {
  for (SEXP declared : declarations("builtin")) add_row(table, declared_row(declared));
}

Builtin::Dispatcher usual_dispatcher(const Builtin& row) {
  if (row.has(kElementwise)) return dispatch_elementwise;
  if (row.has(kPure) && row.handler == nullptr) return dispatch_pure;
  if (row.has(kBinds)) return dispatch_binding;
  if (row.has(kSamples)) return dispatch_sample;
  const auto is_for_operands = [](const auto& method) { return method.first != "complex"; };
  return std::any_of(row.methods.begin(), row.methods.end(), is_for_operands) ? dispatch_on_first
                                                                              : nullptr;
}

void add_methods(Table& table) {
  for (SEXP declared : declarations("method")) {
    const auto column = [&](const char* name) { return r::text(r::element(declared, name)); };
    const std::string kind = column("kind");
    const auto row = table.find(column("generic"));
    const bool is_kind = kind == "array" || kind == "list" || kind == "complex" || kind == "R" ||
                         record_kind_named(kind);
    if (row == table.end() || !is_kind || !row->second.methods.emplace(kind, column("name")).second)
      throw InternalError(column("name") + " is not the one method of a builtin for a known kind");
  }
}

Table make_table() {
  Table table;
  for (const auto family :
       {apply_builtins,       arithmetic_builtins, array_builtins,     assignment_builtins,
        atomic_builtins,      bit_builtins,        check_builtins,     coercion_builtins,
        complex_builtins,     condition_builtins,  constant_builtins,  control_builtins,
        cooperation_builtins, for_all_builtins,    generic_builtins,   graph_builtins,
        lock_builtins,        logic_builtins,      matching_builtins,  math_builtins,
        operation_builtins,   random_builtins,     record_builtins,    sequence_builtins,
        shape_builtins,       string_builtins,     structure_builtins, subscript_builtins,
        summary_builtins,     thread_builtins,     type_builtins,      type_tag_builtins,
        vector_builtins,      worklist_builtins}) {
    for (Builtin& row : family()) add_row(table, std::move(row));
  }
  add_prelude_functions(table);
  add_methods(table);
  // The package's own functions have no type in R to agree with, and a barrier must not be split.
  SEXP list_exports = r::lookup_here(R_BaseEnv, Rf_install("getNamespaceExports"));
  for (const std::string& name : r::texts(r::call_with(list_exports, r::own_namespace()))) {
    if (table.count(name) != 0) table[name].traits |= kIgnoresTypes;
  }
  for (auto& [name, row] : table) {
    if (row.has(kPrimitive | kPassesValues)) row.traits |= kIgnoresTypes;
    if (row.dispatcher == nullptr) row.dispatcher = usual_dispatcher(row);
  }
  return table;
}

}  // namespace

const Table& builtin_table() {
  static const Table table = make_table();
  return table;
}

const Builtin* find_builtin(const std::string& name) {
  const auto found = builtin_table().find(name);
  return found == builtin_table().end() ? nullptr : &found->second;
}

}  // namespace gk::front
