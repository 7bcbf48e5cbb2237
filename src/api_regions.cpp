// Bindings for functions that R runs. The routines for `.External2()` are given the caller's frame,
// and decide the visibility of their value.
#include "api.h"
#include "driver/regions/region.h"
#include "driver/regions/usage.h"

namespace gk {
namespace {

SEXP preserved(SEXP object) {
  R_PreserveObject(object);
  return object;
}

template <class Body>
SEXP as_routine(const Body& body) {
  BEGIN_RCPP
  return with_conditions(body);
  END_RCPP
}

// The visibility is that of whatever R evaluated last.
SEXP with_visibility(SEXP value, bool is_invisible) {
  static SEXP invisible = preserved(Rf_lang1(Rf_install("invisible")));
  PROTECT(value);
  Rf_eval(is_invisible ? invisible : R_NilValue, R_BaseEnv);
  UNPROTECT(1);
  return value;
}

// Holds what the latest region gave, until the byte code takes it.
struct Handover {
  SEXP cell = preserved(Rf_cons(R_NilValue, R_NilValue));
  bool is_invisible = false;
};

Handover& handover() {
  static Handover latest;
  return latest;
}

struct Evaluation {
  SEXP code;
  SEXP frame;
};

// R's code runs with no C++ frame above it that could stop a longjmp, and as if it were the body.
SEXP run_in_frame(SEXP /*call*/, SEXP /*op*/, SEXP /*arguments*/, SEXP frame) {
  OutermostCall call;
  as_routine([&] {
    static SEXP symbol = Rf_install(".compiled");
    call = enter_outermost(field(front::r::parent_of(frame), symbol), frame);
    return R_NilValue;
  });
  if (call.code == nullptr) return with_visibility(call.entered.value, call.entered.is_invisible);
  PROTECT(call.code);
  PROTECT(call.failure);
  Evaluation evaluation{call.code, frame};
  const auto evaluate = [](void* data) {
    const auto* what = static_cast<Evaluation*>(data);
    return Rf_eval(what->code, what->frame);
  };
  const auto annotate = [](SEXP error, void* failure) {
    return call_package("abort_annotated", Rf_list2(error, static_cast<SEXP>(failure)));
  };
  SEXP value = call.failure == R_NilValue
                   ? evaluate(&evaluation)
                   : R_withCallingErrorHandler(evaluate, &evaluation, annotate, call.failure);
  UNPROTECT(2);
  return value;
}

// Gives the arm of a `switch()`: 1 for R to run the code, 2 for its value, and 3 for `return()`.
SEXP enter_region(SEXP /*call*/, SEXP /*op*/, SEXP arguments, SEXP frame) {
  return as_routine([&] {
    auto* region = target_of<Region>(CADR(arguments));
    // The code of an argument may drop all else that refers to it.
    const Rcpp::Shield<SEXP> alive(region != nullptr ? R_WeakRefKey(CADR(arguments)) : R_NilValue);
    const Entered entered = region != nullptr ? region->enter(frame) : Entered{};
    if (entered.value == nullptr) return Rf_ScalarInteger(1);
    SETCAR(handover().cell, entered.value);
    handover().is_invisible = entered.is_invisible;
    return Rf_ScalarInteger(entered.is_return ? 3 : 2);
  });
}

SEXP take_value(SEXP /*call*/, SEXP /*op*/, SEXP /*arguments*/, SEXP /*frame*/) {
  SEXP value = CAR(handover().cell);
  SETCAR(handover().cell, R_NilValue);
  return with_visibility(value, handover().is_invisible);
}

// The second argument says whether to count the call off.
SEXP skips_output(SEXP /*call*/, SEXP /*op*/, SEXP arguments, SEXP /*frame*/) {
  auto* rewrites = target_of<Rewrites>(CADR(arguments));
  const bool skips = rewrites != nullptr && rewrites->skipped_outputs.take(CADDR(arguments));
  return Rf_ScalarLogical(skips ? TRUE : FALSE);
}

SEXP rewritten_by(SEXP reference, SEXP function) {
  auto* rewrites = target_of<Rewrites>(reference);
  if (rewrites == nullptr) return function;
  PROTECT(function);
  PROTECT(R_WeakRefKey(reference));
  SEXP made = as_routine([&] { return rewrites->rewritten(function); });
  UNPROTECT(2);
  return made;
}

SEXP rewrite_value(SEXP /*call*/, SEXP /*op*/, SEXP arguments, SEXP /*frame*/) {
  return rewritten_by(CADR(arguments), CADDR(arguments));
}

// Of the function that a call of this name would find.
SEXP find_callee(SEXP /*call*/, SEXP /*op*/, SEXP arguments, SEXP frame) {
  return rewritten_by(CADR(arguments), Rf_findFun(CADDR(arguments), frame));
}

// Of a name that is passed to `match.fun()`, which passes over other data of that name.
SEXP find_passed(SEXP /*call*/, SEXP /*op*/, SEXP arguments, SEXP frame) {
  SEXP value = Rf_eval(CADDR(arguments), frame);
  if (!Rf_isFunction(value) && !Rf_isString(value) && !Rf_isSymbol(value) && value != R_NilValue)
    value = Rf_findFun(CADDR(arguments), frame);
  return rewritten_by(CADR(arguments), value);
}

template <class Symbols>
Rcpp::CharacterVector names_of(const Symbols& symbols) {
  Rcpp::CharacterVector names(symbols.size());
  R_xlen_t k = 0;
  for (SEXP symbol : symbols) SET_STRING_ELT(names, k++, PRINTNAME(symbol));
  return names;
}

}  // namespace
}  // namespace gk

// [[Rcpp::export(rng = false)]]
SEXP region_reference(SEXP object) {
  using namespace gk;
  return with_conditions([&] { return attach_to(object, new Region(object)); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List code_usage(SEXP code, Rcpp::List appliers) {
  using namespace gk;
  using Rcpp::Named;
  return with_conditions([&] {
    const Usage usage = find_usage(code, {appliers.begin(), appliers.end()});
    std::vector<SEXP> named;
    Rcpp::List others;
    for (SEXP head : usage.calls)
      TYPEOF(head) == SYMSXP ? named.push_back(head) : others.push_back(head);
    return Rcpp::List::create(
        Named("reads") = names_of(usage.reads), Named("sets") = names_of(usage.sets),
        Named("assigned") = names_of(usage.assigned), Named("updated") = names_of(usage.updated),
        Named("captured") = names_of(usage.captured), Named("calls") = names_of(named),
        Named("assigned_outside") = names_of(usage.assigned_outside),
        Named("computed_calls") = others,
        Named("definitions") = Rcpp::List(usage.definitions.begin(), usage.definitions.end()),
        Named("updated_outside") = names_of(usage.updated_outside), Named("jumps") = usage.jumps,
        Named("returns") = usage.returns, Named("makes_closures") = usage.makes_closures);
  });
}

// [[Rcpp::export(rng = false)]]
void restore_rewritten(SEXP calls, SEXP originals) { gk::restore_calls(calls, originals); }

// NULL if there is no such function, or if finding it would evaluate an argument.
// [[Rcpp::export(rng = false)]]
SEXP settled_function(SEXP environment, SEXP symbol) {
  SEXP function = gk::front::r::settled_function(environment, symbol);
  return function != nullptr ? function : R_NilValue;
}

// [[Rcpp::export(rng = false)]]
SEXP captured_value(SEXP environment, SEXP symbol) {
  SEXP value = gk::with_conditions([&] { return gk::front::r::lookup(environment, symbol); });
  return value != nullptr ? value : R_NilValue;
}

// [[Rcpp::export(rng = false)]]
bool holds_gpu_array(SEXP object) { return gk::front::r::holds_gpu_array(object); }

// [[Rcpp::export(rng = false)]]
bool is_own_function(SEXP fun) { return gk::front::r::home_of(fun) != nullptr; }

// [[Rcpp::export(rng = false)]]
std::string object_address(SEXP object) {
  return std::to_string(reinterpret_cast<std::uintptr_t>(object));
}

// [[Rcpp::export(rng = false)]]
void set_explaining(bool is_on) { gk::is_explaining() = is_on; }

// Saved functions hold the name of the first routine, and saved promises may hold the others.
// [[Rcpp::init]]
void register_region_routines(DllInfo* library) {
  const auto address = [](auto routine) { return reinterpret_cast<DL_FUNC>(routine); };
  static const std::array<R_ExternalMethodDef, 8> routines = {{
      {"gpukernel_run_in_frame", address(gk::run_in_frame), 0},
      {"gpukernel_enter_region", address(gk::enter_region), 1},
      {"gpukernel_take_value", address(gk::take_value), 0},
      {"gpukernel_rewrite_value", address(gk::rewrite_value), 2},
      {"gpukernel_find_callee", address(gk::find_callee), 2},
      {"gpukernel_find_passed", address(gk::find_passed), 2},
      {"gpukernel_skips_output", address(gk::skips_output), 2},
      {nullptr, nullptr, 0},
  }};
  R_registerRoutines(library, nullptr, nullptr, nullptr, routines.data());
  R_useDynamicSymbols(library, FALSE);
}
