#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// What its home calls a function that the code calls `name`. Serialising a function, or cloning a
// namespace, makes a copy; several of ours have the same code, so a copy must match only one.
template <class Table>
std::optional<std::string> name_in(SEXP home, SEXP function, const std::string& name,
                                   const Table& handlers) {
  constexpr int kWithEnvironments = 16;
  const auto original = [&](const std::string& key) {
    return r::lookup_here(home, r::symbol(key));
  };
  if (original(name) == function) return name;
  std::vector<std::string> alike;
  for (const auto& [other, entry] : handlers) {
    SEXP candidate = original(other);
    if (candidate == function) return other;
    if (candidate != nullptr && R_compute_identical(candidate, function, kWithEnvironments))
      alike.push_back(other);
  }
  if (std::find(alike.begin(), alike.end(), name) != alike.end()) return name;
  return alike.size() == 1 ? std::optional(alike[0]) : std::nullopt;
}

// The package bit64 masks `:`, `match()` and others, with generics that do the same for plain data.
bool masks_base_for_integer64(SEXP function, const std::string& name) {
  SEXP home = TYPEOF(function) == CLOSXP ? r::closure(function).environment : R_EmptyEnv;
  return R_IsNamespaceEnv(home) != FALSE && r::text(R_NamespaceEnvSpec(home)) == "bit64" &&
         r::lookup_here(home, r::symbol(name)) == function;
}

bool names_handler(SEXP symbol) {
  const Builtin* builtin = find_builtin(r::text(symbol));
  return builtin != nullptr && builtin->handler != nullptr;
}

SEXP definition_of(SEXP compiled) { return r::lookup_here(compiled, Rf_install("definition")); }

}  // namespace

Callable NameResolution::from_definition(SEXP definition) {
  Callable callee;
  callee.closure = r::closure(r::element(definition, "fun"));
  callee.definition = definition;
  callee.writes_through = true;
  callee.name = r::text(r::element(definition, "name"));
  return callee;
}

std::optional<Callable> NameResolution::resolve_builtin(const std::string& name) {
  Callable callee;
  callee.name = name;
  std::string built_in = name;
  if (!cx.frame->in_prelude) {
    const auto entry = cx.options().handlers.find(name);
    if (entry == cx.options().handlers.end()) {
      if (SEXP routine = r::element(cx.options().routines, name); routine != R_NilValue) {
        return from_definition(definition_of(routine));
      }
      callee.external = r::element(cx.options().externals, name);
      return callee.external != R_NilValue ? std::optional(callee) : std::nullopt;
    }
    if (Rf_isFunction(entry->second)) {
      callee.rewriter = entry->second;
      return callee;
    }
    built_in = r::text(entry->second);
  }
  callee.builtin = find_builtin(built_in);
  callee.is_public = !cx.frame->in_prelude;
  if (has_handler(callee)) return callee;
  SEXP function = r::lookup_here(prelude_, r::symbol(built_in));
  if (function == nullptr || TYPEOF(function) != CLOSXP) return std::nullopt;
  callee.closure = r::closure(function);
  return callee;
}

Callable NameResolution::callable(SEXP function, const std::string& name) {
  if (Rf_inherits(function, "gpuFunction")) {
    SEXP compiled = r::lookup_here(r::closure(function).environment, Rf_install(".compiled"));
    if (compiled != nullptr) return callable(r::element(definition_of(compiled), "fun"), name);
  }
  if (Rf_inherits(function, "gpukernel_function")) {
    return from_definition(definition_of(function));
  }
  // A package such as Matrix masks R's functions with generics that do the same for plain data.
  if (Rf_inherits(function, "standardGeneric")) {
    SEXP package = Rf_getAttrib(function, Rf_install("package"));
    SEXP generic = Rf_getAttrib(function, Rf_install("generic"));
    if (TYPEOF(package) == STRSXP && TYPEOF(generic) == STRSXP && r::text(package) == "base") {
      if (const std::optional<Callable> known = resolve_builtin(r::text(generic))) return *known;
    }
  }
  // A whole function could not give its result bit64's class.
  if (masks_base_for_integer64(function, name) &&
      !(cx.is_whole_function() && name == "as.integer64")) {
    if (const std::optional<Callable> known = resolve_builtin(name)) return *known;
  }
  if (SEXP home = r::home_of(function)) {
    const auto own_name = name_in(home, function, name, cx.options().handlers);
    const std::optional<Callable> known = own_name ? resolve_builtin(*own_name) : std::nullopt;
    if (known) return *known;
    // A generic of R's may lead to a method of the user's.
    const bool may_dispatch =
        cx.is_whole_function() && !cx.inferred.classes.empty() && r::calls_use_method(function);
    met_unknown_function = met_unknown_function || !may_dispatch;
    if (find_builtin(name) != nullptr)
      cx.errors.refuse(quoted(name) + " has been removed from `.compilerHandlers`.");
    if (!may_dispatch) {
      cx.errors.refuse(
          quoted(name + "()") + " is not supported " + cx.setting() + ".",
          "Do this beforehand, in R. `help(\"kernel-functions\")` lists what can be compiled.");
    }
  }
  SEXP routine = r::element(cx.options().routines, name);
  if (routine != R_NilValue && r::element(definition_of(routine), "fun") == function) {
    return from_definition(definition_of(routine));
  }
  Callable callee;
  callee.closure = r::closure(function);
  callee.writes_through = Rf_inherits(function, "deviceFunction");
  callee.name = name;
  return callee;
}

Callable NameResolution::resolve_name(SEXP symbol) {
  for (Frame* found = cx.scopes.owner(cx.frame, symbol); found != nullptr;
       found = cx.scopes.owner(found->callee.frame, symbol)) {
    // As in R, a call passes over variables that are not functions, but must force a promise.
    const BindingPtr binding = cx.scopes.binding(*found, symbol);
    const bool is_promise = binding->promise && binding->promise->expression != nullptr;
    if (binding->value
            ? binding->value->as<Callable>() == nullptr && binding->value->as<Opaque>() == nullptr
            : !is_promise || (cx.frame->in_prelude && names_handler(symbol))) {
      continue;
    }
    const Value value = cx.scopes.read_in(*found, symbol);
    if (const auto* callee = value.as<Callable>()) return *callee;
    if (is_union(value) && holds_function(value)) return union_callee(value, r::text(symbol));
    if (value.as<Opaque>() != nullptr && !is_union(value)) {
      cx.errors.refuse(
          "Cannot call " + quoted(r::text(symbol)) + ", which is " + describe(value) + ".",
          "Put the calls themselves in the branches.");
    }
  }

  const std::tuple key(symbol, cx.scopes.outer_environment(), cx.frame->options);
  if (const auto known = outer_functions_.find(key); known != outer_functions_.end())
    return known->second;
  return outer_functions_[key] = resolve_outside(cx.scopes.outer_source(symbol, true));
}

Callable NameResolution::resolve_outside(const AccessPath& source) {
  const auto by_name = resolve_builtin(source.name);
  if (by_name && cx.frame->in_prelude) return *by_name;
  SEXP function = cx.inputs.peek(source);
  // A user's handler stands in for their own function of its name, but not for one that masks R's.
  if (by_name && by_name->rewriter != nullptr &&
      r::lookup_here(R_BaseEnv, source.symbol) == nullptr) {
    return *by_name;
  }
  if (function == nullptr) {
    // The variable that holds a compiled routine can be called too.
    const AccessPath variable = cx.scopes.outer_source(source.symbol, false);
    SEXP object = cx.inputs.peek(variable);
    if (object != nullptr && Rf_inherits(object, "gpukernel_function")) {
      cx.inputs.guard(variable, object);
      return callable(object, source.name);
    }
    cx.inputs.guard(source, nullptr);
    if (!by_name)
      cx.errors.refuse("Could not find the function " + quoted(source.name + "()") + ".");
    return *by_name;
  }
  return import_function(source, function);
}

Callable NameResolution::import_function(const AccessPath& source, SEXP function) {
  if (std::optional<Callable> local = cx.environments.import_closure(source, function))
    return std::move(*local);
  cx.inputs.guard(source, function);
  return callable(function, source.name);
}

bool NameResolution::is_unmasked(SEXP symbol) const {
  return cx.scopes.owner(cx.frame, symbol) == nullptr &&
         cx.inputs.peek(cx.scopes.outer_source(symbol, true)) == r::lookup_here(R_BaseEnv, symbol);
}

Callable NameResolution::resolve(SEXP head) {
  if (TYPEOF(head) == SYMSXP) return resolve_name(head);
  const Value value = cx.lower(head);
  if (const auto* name = value.as<Text>()) return resolve_name(r::symbol(name->text()));
  if (is_union(value)) return union_callee(value, "function");
  const auto* callee = value.as<Callable>();
  if (callee == nullptr) cx.errors.refuse("Cannot call " + describe(value) + ".");
  return *callee;
}

Callable NameResolution::prelude_function(const std::string& name, const std::string& called) {
  SEXP function = r::lookup_here(prelude_, r::symbol(name));
  ensure(function != nullptr, "the prelude has each function that the compiler calls");
  Callable callee;
  callee.closure = r::closure(function);
  callee.name = called;
  return callee;
}

}  // namespace gk::front
