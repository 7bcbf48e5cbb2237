#include "front/r.h"

#include <Rversion.h>

#define RCPP_NO_R_HEADERS_CHECK  // It fears the short names, which our header has turned off.
#include <Rcpp/Lightest>

#include "front/reads.h"
#include "ir/error.h"

namespace gk::front::r {
namespace {

// The accessors that these replace left R's API in 4.5.
#if R_VERSION >= R_Version(4, 5, 0)
SEXP parent(SEXP environment) { return R_ParentEnv(environment); }
#else
SEXP parent(SEXP environment) { return ENCLOS(environment); }
bool ANY_ATTRIB(SEXP object) { return ATTRIB(object) != R_NilValue; }  // NOLINT: R's name
SEXP R_ClosureFormals(SEXP function) { return FORMALS(function); }     // NOLINT: R's name
SEXP R_ClosureEnv(SEXP function) { return CLOENV(function); }          // NOLINT: R's name
SEXP R_ClosureBody(SEXP function) { return BODY(function); }           // NOLINT: R's name

SEXP R_mkClosure(SEXP formals, SEXP body, SEXP environment) {  // NOLINT: R's name
  SEXP function = Rf_allocSExp(CLOSXP);
  SET_FORMALS(function, formals);
  SET_BODY(function, body);
  SET_CLOENV(function, environment);
  return function;
}
#endif

SEXP find(SEXP environment, SEXP symbol, bool inherits) {
  SEXP value = inherits ? Rf_findVar(symbol, environment) : Rf_findVarInFrame(environment, symbol);
  return value == R_UnboundValue || value == R_MissingArg ? nullptr : forced(value);
}

bool binds(SEXP environment, SEXP symbol) {
#if R_VERSION >= R_Version(4, 2, 0)
  return R_existsVarInFrame(environment, symbol) != FALSE;
#else
  return Rf_findVarInFrame3(environment, symbol, FALSE) != R_UnboundValue;
#endif
}

// A name is read to compile, to match guards and to run again, not as often as R would read it.
SEXP read_captured(SEXP environment, SEXP symbol) {
  static SEXP seed = Rf_install(".Random.seed");
  const bool is_active = R_BindingIsActive(symbol, environment) != FALSE;
  if (!is_active && symbol != seed) return find(environment, symbol, false);
  throw CompileError("Compiled code cannot read `" + text(symbol) + "`, which " +
                     (is_active ? "is an active binding" : "changes with each random draw") +
                     ". Pass its value as an argument.");
}

// Null unless this is one of the empty scopes that R/save.R gives to functions. Otherwise what it
// keeps for a function that was loaded, or R's NULL.
SEXP scope_state(SEXP environment) {
  static SEXP symbol = Rf_install("hook");
  SEXP hook = Rf_getAttrib(environment, symbol);
  return TYPEOF(hook) == RAWSXP && ALTREP(hook) != 0 ? R_altrep_data2(hook) : nullptr;
}

bool is_loaded(SEXP state) {
  return state != nullptr && state != R_NilValue && TYPEOF(state) == ENVSXP;
}

SEXP saved_globals(SEXP state) {
  static SEXP loaded = Rf_install("loaded");
  static SEXP globals = Rf_install("globals");
  return lookup_here(lookup_here(state, loaded), globals);
}

// The helpers of loaded code are copied, so that they see its saved globals too. A copy serves for
// as long as its name has the same value, and a name may be both a list's and a function's.
SEXP relinked(SEXP state, SEXP symbol, SEXP value) {
  if (state == nullptr || value == nullptr || (TYPEOF(value) != CLOSXP && TYPEOF(value) != VECSXP))
    return value;
  static SEXP functions = Rf_install("functions");
  static SEXP lists = Rf_install("lists");
  SEXP cache = lookup_here(state, TYPEOF(value) == CLOSXP ? functions : lists);
  SEXP known = lookup_here(cache, symbol);
  if (known != nullptr && VECTOR_ELT(known, 0) == value) return VECTOR_ELT(known, 1);
  const Rcpp::Shield<SEXP> call(Rf_lang3(Rf_install("relink_found"), state, value));
  const Rcpp::Shield<SEXP> made(evaluate(call, own_namespace()));
  Rf_defineVar(symbol, made, cache);
  return VECTOR_ELT(made, 1);
}

bool is_function(SEXP value) { return value != nullptr && Rf_isFunction(value) != FALSE; }

bool is_wanted(SEXP value, bool is_called) {
  return is_called ? is_function(value) : value != nullptr;
}

SEXP lookup_in(SEXP owner, SEXP symbol, bool is_called) {
  SEXP value = binds(owner, symbol) ? read_captured(owner, symbol) : nullptr;
  return is_wanted(value, is_called) ? value : nullptr;
}

// From the global environment on. `state` and `saved` are null unless the code was loaded.
SEXP lookup_global(SEXP symbol, bool is_called, SEXP state, SEXP saved) {
  SEXP copy = saved != nullptr ? lookup_here(saved, symbol) : nullptr;
  // Most guards are on names of base that nothing masks, which R's cache is quick to confirm.
  SEXP own = find(R_BaseEnv, symbol, false);
  const bool could_be_own = is_wanted(own, is_called) && (copy == nullptr || copy == own);
  if (could_be_own && find(R_GlobalEnv, symbol, true) == own) return own;
  if (SEXP value = lookup_in(R_GlobalEnv, symbol, is_called)) return relinked(state, symbol, value);
  if (is_wanted(copy, is_called)) return relinked(state, symbol, copy);
  // The cache also spares the functions of other packages a walk along the search path.
  SEXP value = find(R_GlobalEnv, symbol, true);
  if (value == nullptr || is_function(value)) return value;
  for (SEXP owner = parent(R_GlobalEnv); owner != R_EmptyEnv; owner = parent(owner)) {
    if (SEXP attached = lookup_in(owner, symbol, is_called)) return attached;
  }
  return nullptr;
}

SEXP lookup_captured(SEXP environment, SEXP symbol, bool is_called) {
  SEXP state = nullptr;
  SEXP saved = nullptr;
  for (SEXP owner = environment; owner != R_EmptyEnv; owner = parent(owner)) {
    if (owner == R_GlobalEnv) return lookup_global(symbol, is_called, state, saved);
    if (SEXP own = scope_state(owner)) {
      if (state != nullptr || !is_loaded(own)) continue;
      state = own;
      saved = saved_globals(state);  // The first use also restores the local variables.
    } else if (binds(owner, symbol)) {
      // An argument that is missing hides the variables further out.
      SEXP value = read_captured(owner, symbol);
      if (!is_called || is_function(value)) return relinked(state, symbol, value);
    }
  }
  return nullptr;
}

SEXP lookup_dots(SEXP environment) {
  for (SEXP owner = environment; owner != R_EmptyEnv; owner = parent(owner)) {
    if (!binds(owner, R_DotsSymbol)) continue;
    const Rcpp::Shield<SEXP> call(
        Rf_lang2(lookup_here(R_BaseEnv, Rf_install("list")), R_DotsSymbol));
    return evaluate(call, owner);
  }
  return nullptr;
}

// As element(), for a name in ASCII: R keeps one copy of such a string. Each launch asks this.
SEXP element_named(SEXP list, SEXP symbol) {
  if (list == nullptr || TYPEOF(list) != VECSXP) return R_NilValue;
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  SEXP wanted = PRINTNAME(symbol);
  for (R_xlen_t k = 0, count = Rf_xlength(names); k < count; ++k) {
    if (STRING_ELT(names, k) == wanted) return VECTOR_ELT(list, k);
  }
  return R_NilValue;
}

SEXP device_attributes(SEXP array) {
  static SEXP form = Rf_install("form");
  static SEXP attributes = Rf_install("attributes");
  return element_named(lookup_here(array, form), attributes);
}

template <class NameAt>
std::optional<std::size_t> match(std::size_t count, NameAt name_at, const std::string& name,
                                 bool partly) {
  std::optional<std::size_t> partial;
  int partial_matches = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const std::string_view candidate = name_at(k);
    if (candidate == name) return k;
    if (partly && candidate.substr(0, name.size()) == name && ++partial_matches == 1) partial = k;
  }
  return partial_matches == 1 ? partial : std::nullopt;
}

std::optional<R_xlen_t> position_of(SEXP vector, const std::string& name, bool partly) {
  SEXP names = Rf_getAttrib(vector, R_NamesSymbol);
  const auto name_at = [&](std::size_t k) {
    return utf8(STRING_ELT(names, static_cast<R_xlen_t>(k)));
  };
  return match(Rf_xlength(names), name_at, name, partly);
}

}  // namespace

const char* utf8(SEXP chars) {
  // R's own error would jump over the callers' destructors.
  if (Rf_getCharCE(chars) == CE_BYTES) {
    throw ArgumentError(
        "A name or a string has the encoding \"bytes\", so it cannot be read as text. Give it its "
        "real encoding with `Encoding()`.");
  }
  return Rf_translateCharUTF8(chars);
}

std::string text(SEXP symbol_or_string) {
  const bool is_string = TYPEOF(symbol_or_string) == STRSXP && Rf_xlength(symbol_or_string) > 0;
  if (!is_string && TYPEOF(symbol_or_string) != SYMSXP)
    throw ArgumentError("An object is damaged: one of its names is missing.");
  return utf8(TYPEOF(symbol_or_string) == SYMSXP ? PRINTNAME(symbol_or_string)
                                                 : STRING_ELT(symbol_or_string, 0));
}

std::vector<std::string> texts(SEXP strings) {
  std::vector<std::string> all;
  for (R_xlen_t k = 0; TYPEOF(strings) == STRSXP && k < Rf_xlength(strings); ++k)
    all.emplace_back(utf8(STRING_ELT(strings, k)));
  return all;
}

SEXP symbol(const std::string& name) {
  return Rcpp::unwindProtect(
      [&] { return Rf_installTrChar(Rcpp::Shield<SEXP>(Rf_mkCharCE(name.c_str(), CE_UTF8))); });
}

SEXP hang(SEXP object, SEXP keeper) {
  if (object != nullptr) SETCDR(keeper, Rf_cons(object, CDR(keeper)));
  return object;
}

SEXP srcref(SEXP object) { return Rf_getAttrib(object, Rf_install("srcref")); }

bool is_call_to(SEXP expression, const char* name) {
  return TYPEOF(expression) == LANGSXP && TYPEOF(CAR(expression)) == SYMSXP &&
         std::strcmp(CHAR(PRINTNAME(CAR(expression))), name) == 0;
}

namespace {

SEXP pruned(SEXP code, int depth) {
  const bool is_list = TYPEOF(code) == VECSXP || TYPEOF(code) == EXPRSXP;
  const bool has_cells = TYPEOF(code) == LANGSXP || TYPEOF(code) == LISTSXP;
  if (!is_list && !has_cells) return code;
  if (depth == 0) return R_DotsSymbol;
  const Rcpp::Shield<SEXP> copy(Rf_shallow_duplicate(code));
  for (R_xlen_t k = 0; is_list && k < Rf_xlength(copy); ++k)
    SET_VECTOR_ELT(copy, k, pruned(VECTOR_ELT(copy, k), depth - 1));
  for (SEXP cell = copy; has_cells && cell != R_NilValue; cell = CDR(cell))
    SETCAR(cell, pruned(CAR(cell), depth - 1));
  return copy;
}

}  // namespace

SEXP pruned(SEXP code) {
  constexpr int kMaxShownDepth = 100;
  return pruned(code, kMaxShownDepth);
}

std::string abbreviated(SEXP code) {
  return text(
      Rcpp::Shield<SEXP>(call_with(lookup_here(own_namespace(), Rf_install("quote_code")), code)));
}

bool mentions(SEXP code, const std::set<SEXP>& names) {
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP part = pending.back();
    pending.pop_back();
    if (names.count(part) != 0) return true;
    for (; TYPEOF(part) == LANGSXP || TYPEOF(part) == LISTSXP; part = CDR(part))
      pending.push_back(CAR(part));
  }
  return false;
}

SEXP lookup(SEXP environment, SEXP symbol) {
  const std::string_view name = CHAR(PRINTNAME(symbol));
  if (symbol == R_DotsSymbol) return lookup_dots(environment);
  if (name.size() < 3 || name.substr(0, 2) != ".." ||
      name.find_first_not_of("0123456789", 2) != std::string_view::npos)
    return lookup_captured(environment, symbol, false);
  SEXP dots = lookup_dots(environment);
  const R_xlen_t position = std::strtol(CHAR(PRINTNAME(symbol)) + 2, nullptr, 10);
  return dots != nullptr && position >= 1 && position <= Rf_xlength(dots)
             ? VECTOR_ELT(dots, position - 1)
             : nullptr;
}

SEXP lookup_here(SEXP environment, SEXP symbol) {
  SEXP value = find(environment, symbol, false);
  if (ReadLog::is_open() && value != nullptr &&
      (TYPEOF(value) == CLOSXP || TYPEOF(value) == ENVSXP) &&
      (environment == R_BaseEnv || R_IsNamespaceEnv(environment) != FALSE))
    ReadLog::add_recipe(value, {symbol, environment});
  return value;
}

SEXP lookup_function(SEXP environment, SEXP symbol) {
  return lookup_captured(environment, symbol, true);
}

SEXP with_saved_globals(SEXP environment, SEXP code) {
  SEXP scope = environment;
  while (scope != R_GlobalEnv && scope != R_EmptyEnv && !is_loaded(scope_state(scope)))
    scope = parent(scope);
  if (scope == R_GlobalEnv || scope == R_EmptyEnv) return environment;
  const Rcpp::Shield<SEXP> definition(
      Rf_lang3(lookup_here(R_BaseEnv, Rf_install("function")), R_NilValue, code));
  const Rcpp::Shield<SEXP> function(evaluate(definition, environment));
  return R_ClosureEnv(
      call_with(lookup_here(own_namespace(), Rf_install("with_loaded_globals")), function));
}

void assign(SEXP environment, SEXP symbol, SEXP value) {
  Rcpp::unwindProtect([&] {
    Rf_defineVar(symbol, value, environment);
    return R_NilValue;
  });
}

SEXP binding_here(SEXP environment, SEXP symbol) {
  if (!binds(environment, symbol) || R_BindingIsActive(symbol, environment) != FALSE)
    return nullptr;
  return Rf_findVarInFrame(environment, symbol);
}

SEXP binding(SEXP environment, SEXP symbol) {
  while (environment != R_EmptyEnv && !binds(environment, symbol))
    environment = parent(environment);
  if (environment == R_EmptyEnv || R_BindingIsActive(symbol, environment) != FALSE) return nullptr;
  return Rf_findVarInFrame(environment, symbol);
}

// R's API has no accessors for a promise. It is a cell like those of a pair list, with its code in
// the tail and, until it is forced, its environment in the tag.
std::optional<Promise> unforced(SEXP binding) {
  if (TYPEOF(binding) != PROMSXP || TAG(binding) == R_NilValue) return std::nullopt;
  return Promise{R_BytecodeExpr(CDR(binding)), TAG(binding)};
}

SEXP forced(SEXP binding) {
  if (TYPEOF(binding) != PROMSXP) return binding;
  const std::optional<Promise> promise = unforced(binding);
  // Most arguments are the names of variables, and reading those cannot fail.
  SEXP named = promise && TYPEOF(promise->expression) == SYMSXP
                   ? r::binding(promise->environment, promise->expression)
                   : nullptr;
  if (promise &&
      (named == nullptr || named == R_MissingArg || TYPEOF(named) == DOTSXP || unforced(named))) {
    // The protection keeps a reference to what it returns, and R would copy that to change it.
    Rcpp::unwindProtect([&] {
      Rf_eval(binding, R_BaseEnv);
      return R_NilValue;
    });
  }
  return Rf_eval(binding, R_BaseEnv);
}

SEXP settled_function(SEXP environment, SEXP symbol) {
  for (SEXP owner = environment; owner != R_EmptyEnv; owner = parent(owner)) {
    if (!binds(owner, symbol)) continue;
    SEXP found = binding_here(owner, symbol);
    // The promises of a package only load its objects.
    if (found == nullptr || (TYPEOF(found) == PROMSXP && Rf_topenv(R_NilValue, owner) != owner))
      return nullptr;
    if (SEXP value = forced(found); is_function(value)) return value;
  }
  return nullptr;
}

SEXP assignable_owner(SEXP environment, SEXP symbol) {
  for (SEXP owner = environment; owner != R_EmptyEnv; owner = parent(owner)) {
    if (!is_saving_scope(owner) && binds(owner, symbol))
      return R_BindingIsLocked(symbol, owner) == FALSE ? owner : nullptr;
  }
  return nullptr;
}

bool is_saving_scope(SEXP environment) { return scope_state(environment) != nullptr; }

SEXP parent_of(SEXP environment) {
  return environment != R_EmptyEnv ? parent(environment) : environment;
}

void set_parent(SEXP environment, SEXP parent) {
#if R_VERSION >= R_Version(4, 5, 0)
  static SEXP setter = lookup_here(R_BaseEnv, Rf_install("parent.env<-"));
  const Rcpp::Shield<SEXP> call(Rf_lang3(setter, environment, parent));
  Rf_eval(call, R_BaseEnv);
  // R releases the variables of a frame as it ends only if nothing refers to the frame.
  SETCADR(call, R_NilValue);
#else
  SET_ENCLOS(environment, parent);
#endif
}

SEXP own_namespace() { return Rcpp::Environment::namespace_env("gpukernel"); }

SEXP home_of(SEXP function) {
  if (TYPEOF(function) != CLOSXP) return R_BaseNamespace;
  SEXP environment = closure(function).environment;
  if (R_IsNamespaceEnv(environment) == FALSE) return nullptr;
  if (environment == own_namespace()) return environment;
  static const std::set<std::string> homes = {"base",     "stats",     "utils", "methods",
                                              "graphics", "grDevices", "tools", "parallel"};
  return homes.count(text(R_NamespaceEnvSpec(environment))) != 0 ? environment : nullptr;
}

SEXP namespace_of(const char* package) { return Rcpp::Environment::namespace_env(package); }

bool calls_use_method(SEXP function) {
  return TYPEOF(function) == CLOSXP && mentions(closure(function).body, {Rf_install("UseMethod")});
}

bool has_stack(int bytes) {
  const Rcpp::IntegerVector stack = Rcpp::Function("Cstack_info", R_BaseEnv)();
  const int size = stack[0];
  const int used = stack[1];
  if (size == NA_INTEGER || size - used > bytes) return true;
  ReadLog::add_unrepeatable();
  return false;
}

SEXP evaluate(SEXP expression, SEXP environment) {
  return Rcpp::Rcpp_fast_eval(expression, environment);
}

SEXP call_with(SEXP function, SEXP argument) {
  const Rcpp::Shield<SEXP> callee(
      TYPEOF(function) == CLOSXP && is_loaded(scope_state(R_ClosureEnv(function)))
          ? call_with(lookup_here(own_namespace(), Rf_install("with_loaded_globals")), function)
          : function);
  const Rcpp::Shield<SEXP> quoted(Rf_lang2(R_QuoteSymbol, argument));
  SEXP value = evaluate(Rcpp::Shield<SEXP>(Rf_lang2(callee, quoted)), R_BaseEnv);
  // While the call refers to the argument, R would copy it before each change.
  SETCADR(quoted, R_NilValue);
  return value;
}

SEXP evaluate_or_null(SEXP expression) {
  int failed = 0;
  SEXP value = R_tryEvalSilent(expression, R_BaseEnv, &failed);
  if (failed != 0) value = nullptr;
  ReadLog::add({Read::Kind::Expression, {}, expression}, value);
  return value;
}

std::optional<std::size_t> match_name(const std::vector<std::string>& names,
                                      const std::string& name, bool partly) {
  return match(names.size(), [&](std::size_t k) { return names[k].c_str(); }, name, partly);
}

SEXP element(SEXP list, const std::string& name, bool partly) {
  if (list == nullptr || TYPEOF(list) != VECSXP) return R_NilValue;
  const auto found = position_of(list, name, partly);
  return found ? VECTOR_ELT(list, *found) : R_NilValue;
}

SEXP named_number(SEXP vector, const std::string& name) {
  const auto found = position_of(vector, name, false);
  if (!found || Rf_inherits(vector, "integer64")) return nullptr;
  if (TYPEOF(vector) == REALSXP) return Rf_ScalarReal(REAL_ELT(vector, *found));
  if (TYPEOF(vector) == INTSXP) return Rf_ScalarInteger(INTEGER_ELT(vector, *found));
  return TYPEOF(vector) == LGLSXP ? Rf_ScalarLogical(LOGICAL_ELT(vector, *found)) : nullptr;
}

Closure closure(SEXP function) {
  if (TYPEOF(function) != CLOSXP) throw ArgumentError("A compiled function is damaged.");
  return {R_ClosureFormals(function), R_ClosureExpr(function), R_ClosureEnv(function)};
}

SEXP code_of(SEXP function) { return R_ClosureBody(function); }

SEXP with_code(SEXP function, SEXP code) {
  const Rcpp::Shield<SEXP> copy(
      R_mkClosure(R_ClosureFormals(function), code, R_ClosureEnv(function)));
  SHALLOW_DUPLICATE_ATTRIB(copy, function);
  return copy;
}

ir::RType type_named(SEXP name) {
  if (TYPEOF(name) == STRSXP && Rf_xlength(name) == 1) {
    const char* spelled = CHAR(STRING_ELT(name, 0));
    for (std::size_t k = 0; k < static_cast<std::size_t>(ir::RType::String); ++k) {
      const char* candidate = ir::kRTypes[k].name;
      if (candidate[0] == spelled[0] && std::strcmp(candidate, spelled) == 0)
        return static_cast<ir::RType>(k);
    }
  }
  throw ArgumentError("A type is damaged, or is not one that a kernel can hold.");
}

bool Data::is_consistent() const {
  if (dim == R_NilValue) return true;
  if (TYPEOF(dim) != INTSXP) return false;
  double product = 1;
  for (int k = 0; k < Rf_length(dim); ++k) product *= std::max(0, INTEGER_ELT(dim, k));
  return product == static_cast<double>(length);
}

std::optional<Data> data(SEXP object) {
  const auto in_r = [&](ir::RType type) {
    return Data{type, Rf_xlength(object), Rf_getAttrib(object, R_DimSymbol), false};
  };
  switch (TYPEOF(object)) {
    case RAWSXP:
      return in_r(ir::RType::Raw);
    case CPLXSXP:
      return in_r(ir::RType::Complex);
    case LGLSXP:
      return in_r(ir::RType::Logical);
    case INTSXP:
      return in_r(ir::RType::Integer);
    case REALSXP:
      return in_r(Rf_inherits(object, "integer64") ? ir::RType::Int64 : ir::RType::Double);
    case ENVSXP: {
      if (!Rf_inherits(object, "gpuArray")) return std::nullopt;
      static SEXP form_symbol = Rf_install("form");
      SEXP form = lookup_here(object, form_symbol);
      static SEXP type = Rf_install("type");
      static SEXP length = Rf_install("length");
      static SEXP attributes = Rf_install("attributes");
      return Data{type_named(element_named(form, type)),
                  static_cast<std::int64_t>(Rf_asReal(element_named(form, length))),
                  element_named(element_named(form, attributes), R_DimSymbol), true};
    }
    default:
      return std::nullopt;
  }
}

std::optional<Data> data_or_strings(SEXP object) {
  if (TYPEOF(object) != STRSXP) return data(object);
  return Data{ir::RType::String, Rf_xlength(object), Rf_getAttrib(object, R_DimSymbol), false};
}

bool holds_gpu_array(SEXP object) {
  const auto is_one = [](SEXP x) { return TYPEOF(x) == ENVSXP && Rf_inherits(x, "gpuArray"); };
  // A longer list is data, and looking through it would cost each call too much.
  constexpr R_xlen_t kMaxFields = 64;
  const R_xlen_t count = TYPEOF(object) == VECSXP ? std::min(XLENGTH(object), kMaxFields) : 0;
  for (R_xlen_t k = 0; k < count; ++k) {
    if (is_one(VECTOR_ELT(object, k))) return true;
  }
  return is_one(object);
}

SEXP attribute(SEXP object, SEXP symbol) {
  if (TYPEOF(object) != ENVSXP || !Rf_inherits(object, "gpuArray"))
    return Rf_getAttrib(object, symbol);
  return element_named(device_attributes(object), symbol);
}

SEXP attribute_names(SEXP object) {
  if (!ANY_ATTRIB(object)) return R_NilValue;
  static SEXP attributes = lookup_here(R_BaseEnv, Rf_install("attributes"));
  const Rcpp::Shield<SEXP> all(Rf_inherits(object, "gpuArray") ? device_attributes(object)
                                                               : call_with(attributes, object));
  return Rf_getAttrib(all, R_NamesSymbol);
}

std::string describe(SEXP object) {
  if (object == R_NilValue) return "NULL";
  if (Rf_isFunction(object)) return "a function";
  if (Rf_inherits(object, "data.frame")) return "a data frame";
  if (TYPEOF(object) == VECSXP) return "a list";
  if (TYPEOF(object) == S4SXP) return "an S4 object";
  if (Rf_isVectorAtomic(object))
    return std::string("a vector of type ") + Rf_type2char(TYPEOF(object));
  return std::string("an object of type ") + Rf_type2char(TYPEOF(object));
}

}  // namespace gk::front::r
