#include "driver/specialise.h"

#include <R_ext/Altrep.h>

#include <algorithm>

#include "driver/foreign_source.h"
#include "driver/save.h"
#include "driver/stored_programs.h"

namespace gk {
namespace {

constexpr std::size_t kMaxPrograms = 32;

// The most recently used entry comes first. The keepers are protected by the external pointer and
// not by a global list, because they often refer to the kernel, which could then never be
// collected.
struct Cache {
  struct Entry {
    std::shared_ptr<Specialisation> specialisation;
    SEXP keeper;
    Specialiser made_by;
    Assumptions abandoned;  // The latest set that it was found to suit.
  };
  std::vector<Entry> entries;
  std::optional<std::vector<SEXP>> formals;  // Their names, which every call needs.
  std::optional<std::set<SEXP>> assigned_outside;
  Assumptions abandoned = std::make_shared<const std::set<front::Assumption>>();
};

// R sees the cache as an empty raw vector, so a saved kernel carries nothing that was compiled.
R_altrep_class_t cache_class;

SEXP cache_pointer(SEXP function) {
  static SEXP symbol = Rf_install("cache");
  SEXP handle = field(function, symbol);
  if (ALTREP(handle) != 0 && R_altrep_inherits(handle, cache_class) != FALSE)
    return R_altrep_data1(handle);
  const Rcpp::XPtr<Cache> pointer(new Cache);
  Rf_defineVar(symbol, Rcpp::Shield<SEXP>(R_new_altrep(cache_class, pointer, R_NilValue)),
               function);
  return pointer;
}

Cache& cache_in(SEXP pointer) { return *static_cast<Cache*>(R_ExternalPtrAddr(pointer)); }

std::vector<Cache::Entry>& entries_in(SEXP pointer) { return cache_in(pointer).entries; }

void add_linked_sources(SEXP definition, std::vector<ir::CudaSource>& sources) {
  for (SEXP source : Rcpp::List(front::r::element(definition, "link")))
    sources.push_back(read_cuda_source(source));
}

void check_own_scopes(SEXP definition) {
  namespace r = front::r;
  const auto check = [](SEXP function) {
    if (TYPEOF(function) == CLOSXP) refuse_partly_saved(r::closure(function).environment);
  };
  check(r::element(definition, "fun"));
  for (SEXP handler : Rcpp::List(r::element(definition, "handlers"))) check(handler);
}

// Which routines are called is known only once they have been compiled.
void check_scopes_read(const front::Program& program) {
  for (const front::Guard& guard : program.guards) refuse_partly_saved(guard.source.environment);
  for (const front::Input& input : program.inputs) refuse_partly_saved(input.source.environment);
}

// Null if the program is not for these arguments.
SEXP match(const Specialisation& candidate, SEXP keeper, const std::vector<SEXP>& arguments,
           InputForms& forms) {
  const auto count = static_cast<R_xlen_t>(candidate.program.inputs.size());
  const Rcpp::Shield<SEXP> objects(Rf_allocVector(VECSXP, 2 * count + 1));
  SET_VECTOR_ELT(objects, 2 * count, keeper);
  forms.clear();
  forms.reserve(count);
  if (candidate.accepts(arguments, objects, forms)) return objects;
  release_objects(objects);
  return nullptr;
}

bool fits(const front::Input& input, SEXP object, const front::r::Data& form) {
  if (form.type != input.type && (!input.is_declared || form.type == ir::RType::String))
    return false;
  if (input.has_dim &&
      (input.has_dim != (form.dim != R_NilValue) || (input.is_plural && form.length == 1)))
    return false;
  if (input.is_plain && Rf_isObject(object) &&
      front::r::attribute(object, R_ClassSymbol) != R_NilValue)
    return false;
  if (input.is_declared && !input.is_array) return true;  // Its length is checked as it is passed.
  return form.rank() == input.rank && (!input.is_single || form.length == 1) &&
         (input.is_array || !form.on_device);
}

bool holds_for(const front::Program& program, const std::vector<SEXP>& arguments, SEXP objects,
               InputForms& forms) {
  for (const front::Guard& guard : program.guards) {
    if (!guard.holds(arguments)) return false;
  }
  R_xlen_t k = 0;
  for (const front::Input& input : program.inputs) {
    SEXP object = front::fetch(input.source, arguments);
    if (object == nullptr) return false;
    SET_VECTOR_ELT(objects, k++, object);
    const std::optional<front::r::Data> form = front::r::data_or_strings(object);
    if (!form || !fits(input, object, *form)) return false;
    forms.push_back(*form);
  }
  return true;
}

}  // namespace

void release_objects(SEXP objects) {
  for (R_xlen_t k = 0, count = Rf_xlength(objects); k < count; ++k)
    SET_VECTOR_ELT(objects, k, R_NilValue);
}

Specialisation::Specialisation(front::Program lowered) : program(std::move(lowered)) {
  positions_.resize(program.function.value_count());
  int position = 0;
  for (const ir::Parameter& parameter : program.function.parameters)
    positions_[parameter.value.id] = position++;
}

bool Specialisation::accepts(const std::vector<SEXP>& arguments, SEXP objects,
                             InputForms& forms) const {
  return holds_for(program, arguments, objects, forms);
}

bool accepts(const front::Program& program, const std::vector<SEXP>& arguments) {
  const Rcpp::List objects(program.inputs.size());
  InputForms forms;
  const bool holds = holds_for(program, arguments, objects, forms);
  release_objects(objects);
  return holds;
}

bool suits(const front::Program& program, const std::set<front::Assumption>& abandoned) {
  const auto is_abandoned = [&](const auto& made) { return abandoned.count(made.second) != 0; };
  return std::none_of(program.assumptions.begin(), program.assumptions.end(), is_abandoned) &&
         std::includes(abandoned.begin(), abandoned.end(), program.avoided.begin(),
                       program.avoided.end());
}

SEXP definition_of(SEXP object) {
  static SEXP symbol = Rf_install("definition");
  return field(object, symbol);
}

SEXP function_of(SEXP object) {
  SEXP function = front::r::element(definition_of(object), "fun");
  if (TYPEOF(function) == CLOSXP) return function;
  if (is_foreign_kernel(object)) refuse_unknown_parameters(definition_of(object));
  throw ArgumentError("An object is damaged: it has no function.");
}

const std::vector<SEXP>& formal_symbols(SEXP object) {
  std::optional<std::vector<SEXP>>& symbols = cache_in(cache_pointer(object)).formals;
  if (symbols) return *symbols;
  SEXP formal = front::r::closure(function_of(object)).formals;
  for (symbols.emplace(); formal != R_NilValue; formal = CDR(formal))
    symbols->push_back(TAG(formal));
  return *symbols;
}

LoweredProgram lower_definition(const LoweringRequest& request) {
  SEXP definition = definition_of(request.object);
  const Rcpp::RObject keeper = Rf_cons(definition, R_NilValue);
  check_own_scopes(definition);
  front::Program program = find_or_lower(request, keeper);
  check_scopes_read(program);
  if (!program.function.routines.empty()) {
    add_linked_sources(definition, program.function.linked);
    for (SEXP routine : Rcpp::List(front::r::element(definition, "routines")))
      add_linked_sources(definition_of(routine), program.function.linked);
  }
  return {std::move(program), keeper};
}

Matched specialise(SEXP object, const std::vector<SEXP>& arguments, Specialiser make,
                   const Assumptions& abandoned) {
  const Rcpp::Shield<SEXP> pointer(cache_pointer(object));
  std::vector<Cache::Entry>& entries = entries_in(pointer);
  InputForms forms;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (entries[k].made_by != make) continue;
    if (entries[k].abandoned != abandoned) {
      if (abandoned && !suits(entries[k].specialisation->program, *abandoned)) continue;
      entries[k].abandoned = abandoned;
    }
    // Forcing a captured promise runs R code, which may call this too, and so change the entries.
    Cache::Entry candidate = entries[k];
    SEXP objects = match(*candidate.specialisation, candidate.keeper, arguments, forms);
    if (objects == nullptr) continue;
    if (k > 0 && k < entries.size()) {
      const auto entry = entries.begin() + static_cast<std::ptrdiff_t>(k);
      std::rotate(entries.begin(), entry, entry + 1);
    }
    return {std::move(candidate.specialisation), objects, std::move(forms)};
  }
  const Kept made = make({object, arguments, abandoned});
  SEXP matched = match(*made.specialisation, made.keeper, arguments, forms);
  if (matched == nullptr)
    throw ArgumentError("A value that the kernel captures changed while the kernel was compiled.");
  const Rcpp::Shield<SEXP> objects(matched);
  // The front end may have left out more than it was asked to.
  const bool is_as_asked = abandoned && suits(made.specialisation->program, *abandoned);
  entries.insert(entries.begin(),
                 {made.specialisation, made.keeper, make, is_as_asked ? abandoned : nullptr});
  entries.resize(std::min(entries.size(), kMaxPrograms));
  Rcpp::List keepers;
  for (const Cache::Entry& entry : entries) keepers.push_back(entry.keeper);
  R_SetExternalPtrProtected(pointer, keepers);
  return {made.specialisation, objects, std::move(forms)};
}

Assumptions& abandoned_assumptions(SEXP function) {
  return cache_in(cache_pointer(function)).abandoned;
}

std::optional<std::set<SEXP>>& assigned_outside(SEXP function) {
  return cache_in(cache_pointer(function)).assigned_outside;
}

void evict_first(SEXP function, const Specialisation& code) {
  std::vector<Cache::Entry>& entries = entries_in(cache_pointer(function));
  std::stable_partition(entries.begin(), entries.end(), [&](const Cache::Entry& entry) {
    return entry.specialisation.get() != &code;
  });
}

std::shared_ptr<Specialisation> last_used(SEXP object, Specialiser make) {
  const std::vector<Cache::Entry>& entries = entries_in(cache_pointer(object));
  if (entries.empty() || entries.front().made_by != make) return nullptr;
  return entries.front().specialisation;
}

void register_cache_class(DllInfo* library) {
  cache_class = R_make_altraw_class("gpukernel_cache", "gpukernel", library);
  R_set_altrep_Length_method(cache_class, [](SEXP /*handle*/) -> R_xlen_t { return 0; });
  R_set_altvec_Dataptr_method(cache_class,
                              [](SEXP handle, Rboolean /*writable*/) -> void* { return handle; });
}

}  // namespace gk
