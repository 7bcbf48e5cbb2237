#include "front/eval/side_effects.h"

#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// The functions of R that go into messages, besides those that the compiler knows.
bool makes_messages(const std::string& name) {
  // clang-format off
  static const std::set<std::string> names = {
      "paste", "paste0", "sprintf", "gettext", "gettextf", "ngettext", "format", "formatC",
      "format.pval", "format.Date", "prettyNum", "toString", "as.character", "encodeString",
      "sQuote", "dQuote", "shQuote", "noquote", "strrep", "strwrap", "strtrim", "trimws", "toupper",
      "tolower", "substr", "substring", "sub", "gsub", "grepl", "strsplit", "nchar", "nzchar",
      "basename", "dirname", "file.path", "zapsmall", "class", "typeof", "mode", "inherits",
      "summary", "object.size", "Sys.time", "Sys.Date", "Sys.getpid", "date", "proc.time",
      "difftime", "strftime", "units", "as.Date", "getOption", "interactive", "stdout", "stderr",
      "simpleError", "simpleWarning", "simpleMessage", "simpleCondition", "errorCondition",
      "warningCondition", "conditionMessage", "structure", "c", "list", "(", "unlist", "names",
      "deparse", "deparse1"};
  // clang-format on
  return names.count(name) != 0;
}

// These act on the frame that calls them, so only a function's own code may use them.
bool uses_own_frame(const std::string& name) {
  static const std::set<std::string> names = {
      "<-", "=", "for", "return", "break", "next", "missing", "substitute", "match.arg", "nargs"};
  return names.count(name) != 0;
}

// Null unless the compiler knows the function, and so knows that it has no side effect.
const Builtin* pure_builtin(const std::string& name) {
  const Builtin* builtin = find_builtin(name);
  // Two of these may break ties at random.
  static const std::set<std::string> acting = {"<<-",       "max.col",    "rank", "Recall",
                                               "UseMethod", "NextMethod", "get",  "options"};
  return builtin == nullptr || builtin->has(kDraws | kSamples | kPrimitive) ||
                 acting.count(name) != 0
             ? nullptr
             : builtin;
}

// A function as a call names it.
struct Callee {
  SEXP function = nullptr;
  std::string name;
  std::optional<Callable> imported{};  // If its environment may differ from call to call.

  bool is_of_r() const {
    if (function == nullptr) return false;
    SEXP home = TYPEOF(function) == CLOSXP ? r::closure(function).environment : R_BaseNamespace;
    if (R_IsNamespaceEnv(home) == FALSE) return false;
    const std::string package = r::text(R_NamespaceEnvSpec(home));
    return (package == "base" || package == "stats" || package == "utils") &&
           r::lookup_here(home, r::symbol(name)) == function;
  }
};

bool is_qualified(SEXP code) { return r::is_call_to(code, "::") && Rf_length(code) == 3; }

// The variable of the compiled code that a call of this name may reach; null if there is none.
BindingPtr local_function(Lowering& cx, SEXP name) {
  for (Frame* owner = cx.scopes.owner(cx.frame, name); owner != nullptr;
       owner = cx.scopes.owner(owner->callee.frame, name)) {
    BindingPtr binding = cx.scopes.binding(*owner, name);
    const std::optional<Value>& value = binding->value;
    if (!value || value->as<Callable>() != nullptr || value->as<Opaque>() != nullptr)
      return binding;
  }
  return nullptr;
}

// With no `environment`, the call is in the code that is being lowered.
Callee find_callee(Lowering& cx, SEXP head, SEXP environment) {
  if (is_qualified(head)) {
    SEXP function = r::evaluate_or_null(head);
    return function != nullptr ? Callee{cx.keep(function), r::text(CADDR(head))} : Callee{};
  }
  if (TYPEOF(head) != SYMSXP || (environment == nullptr && cx.frame->in_prelude)) return {};
  if (environment == nullptr && local_function(cx, head)) return {};
  const AccessPath source = cx.environments.source_in(
      environment != nullptr ? environment : cx.scopes.outer_environment(), head, true);
  Callee callee{cx.inputs.peek(source), source.name};
  if (callee.function != nullptr)
    callee.imported = cx.environments.import_closure(source, callee.function);
  if (!callee.imported) cx.inputs.guard(source, callee.function);
  return callee;
}

class PurityCheck {
 public:
  explicit PurityCheck(Lowering& cx) : cx_(cx) {}

  // Where some code is.
  struct Scope {
    SEXP environment = nullptr;  // Of a helper; null in the code that is being lowered.
    bool in_function = false;
    std::set<SEXP> formals{};
    std::set<SEXP> assigned{};
  };

  std::vector<SEXP> names;

  bool is_pure(SEXP code, Scope& scope) {
    if (TYPEOF(code) == SYMSXP) return note_name(code, scope);
    if (TYPEOF(code) != LANGSXP || is_qualified(code)) return true;
    const Scoped nested = cx_.go_deeper();
    if (r::is_call_to(code, "function")) return is_pure_function(CADR(code), CADDR(code), scope);
    if (!is_pure_callee(CAR(code), scope, code)) return false;
    if (r::is_call_to(code, "$")) return is_pure(CADR(code), scope);
    for (SEXP cell = CDR(code); cell != R_NilValue; cell = CDR(cell)) {
      if (!is_pure(CAR(cell), scope)) return false;
    }
    return true;
  }

 private:
  bool note_name(SEXP symbol, const Scope& scope) {
    if (symbol == R_MissingArg || scope.formals.count(symbol) != 0) return true;
    // R does not see what the code assigns by `<<-` until the call ends.
    if (scope.environment != nullptr) {
      const AccessPath source = cx_.environments.source_in(scope.environment, symbol, false);
      return cx_.environments.holder_of(source) == nullptr;
    }
    if (std::count(names.begin(), names.end(), symbol) == 0) names.push_back(symbol);
    return r::text(symbol).rfind("..", 0) != 0;  // R's `...` cannot be bound by name.
  }

  bool is_pure_function(SEXP formals, SEXP body, Scope scope) {
    if (!Rf_isPairList(formals)) return false;
    scope.in_function = true;
    for (SEXP cell = formals; cell != R_NilValue; cell = CDR(cell)) scope.formals.insert(TAG(cell));
    for (SEXP cell = formals; cell != R_NilValue; cell = CDR(cell)) {
      if (!is_pure(CAR(cell), scope)) return false;
    }
    return is_pure(body, scope);
  }

  // `call` is null if the function is passed to another, which calls it.
  bool is_pure_callee(SEXP head, Scope& scope, SEXP call) {
    if (scope.formals.count(head) + scope.assigned.count(head) != 0) return false;
    if (const BindingPtr local = scope.environment == nullptr ? local_function(cx_, head) : nullptr)
      return is_pure_local(head, local) && note_name(head, scope);
    const Callee callee = find_callee(cx_, head, scope.environment);
    if (!callee.is_of_r()) {
      if (callee.function == nullptr || TYPEOF(callee.function) != CLOSXP) return false;
      if (!callee.imported) return is_pure_helper(r::closure(callee.function));
      // One that was made in a region's frame would read the variables as the region found them.
      return callee.imported->frame == nullptr && is_pure_helper(callee.imported->closure);
    }
    if (uses_own_frame(callee.name))
      return scope.in_function && call != nullptr && note_assignment(callee.name, call, scope);
    const Builtin* builtin = pure_builtin(callee.name);
    if (builtin == nullptr) return makes_messages(callee.name);
    return passes_pure_function(*builtin, scope, call);
  }

  bool is_pure_helper(const r::Closure& helper) {
    if (helper.environment == r::own_namespace()) return false;
    return !helpers_.emplace(helper.body, helper.environment).second ||
           is_pure_function(helper.formals, helper.body, {helper.environment});
  }

  // One that the compiled code has made is checked when it is made again for R.
  bool is_pure_local(SEXP name, const BindingPtr& binding) {
    // R is given only the nearest variable of a name.
    if (binding != cx_.scopes.binding(*cx_.scopes.owner(cx_.frame, name), name)) return false;
    const auto* callee = binding->value ? binding->value->as<Callable>() : nullptr;
    if (callee == nullptr || callee->builtin != nullptr || callee->closure.body == nullptr)
      return false;
    return callee->frame != nullptr || is_pure_helper(callee->closure);
  }

  // Assigning to a field may change an environment.
  static bool note_assignment(const std::string& name, SEXP call, Scope& scope) {
    if (name != "<-" && name != "=" && name != "for") return true;
    SEXP target = CADR(call);
    for (; TYPEOF(target) == LANGSXP; target = CADR(target)) {
      if (!r::is_call_to(target, "[") && !r::is_call_to(target, "names")) return false;
    }
    scope.assigned.insert(target);
    return true;
  }

  bool passes_pure_function(const Builtin& builtin, Scope& scope, SEXP call) {
    const auto formal = std::find_if(
        builtin.formals.begin(), builtin.formals.end(),
        [](const std::string& name) { return name == "FUN" || name == "f" || name == "what"; });
    if (formal == builtin.formals.end()) return true;
    if (call == nullptr) return false;
    std::vector<Argument> arguments;
    for (SEXP cell = CDR(call); cell != R_NilValue; cell = CDR(cell)) {
      if (CAR(cell) == R_DotsSymbol) return false;
      arguments.push_back({TAG(cell) == R_NilValue ? "" : r::text(TAG(cell)), CAR(cell)});
    }
    Callable callee;
    callee.builtin = &builtin;
    callee.name = builtin.name;
    SEXP given = Call(cx_, call, callee, arguments).given(*formal);
    if (given == nullptr || r::is_call_to(given, "function")) return true;
    if (TYPEOF(given) == STRSXP && Rf_length(given) == 1) given = r::symbol(r::text(given));
    return is_pure_callee(given, scope, nullptr);
  }

  Lowering& cx_;
  std::set<std::pair<SEXP, SEXP>> helpers_;  // By body and environment.
};

}  // namespace

std::optional<std::vector<SEXP>> names_read_by_pure_code(Lowering& cx, SEXP code) {
  PurityCheck check(cx);
  PurityCheck::Scope scope;
  if (!check.is_pure(code, scope)) return std::nullopt;
  return std::move(check.names);
}

bool takes_only_values(Lowering& cx, SEXP head) {
  const Callee callee = find_callee(cx, head, nullptr);
  if (!callee.is_of_r()) return false;
  const Builtin* builtin = pure_builtin(callee.name);
  return makes_messages(callee.name) || (builtin != nullptr && builtin->has(kElementwise));
}

}  // namespace gk::front
