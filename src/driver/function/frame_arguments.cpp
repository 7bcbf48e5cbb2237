#include "driver/function/frame_arguments.h"

#include <algorithm>

#include "front/eval/builtin.h"

namespace gk {
namespace {

using front::Effects;

std::set<SEXP> symbols_of(std::initializer_list<const char*> names) {
  std::set<SEXP> symbols;
  for (const char* name : names) symbols.insert(Rf_install(name));
  return symbols;
}

Effects effects_of_call(SEXP head, SEXP environment) {
  // These fail only on operands of the wrong type, which is a fault in the caller whenever it
  // shows.
  static const std::set<SEXP> harmless =
      symbols_of({"(", "-", "+", "*", "/", "^", ":", "!", "$", "c", "list", "length", "gpuArray"});
  if (TYPEOF(head) != SYMSXP) return Effects::Any;
  const bool is_harmless = harmless.count(head) != 0;
  const front::Builtin* builtin = is_harmless ? nullptr : front::find_builtin(front::r::text(head));
  // Assignments, output and loops are all invisible.
  if (!is_harmless &&
      (builtin == nullptr || builtin->has(front::kInvisible) || builtin->name == "options" ||
       builtin->name == "stop" || builtin->name == "return"))
    return Effects::Any;
  SEXP function = front::r::settled_function(environment, head);
  if (function == nullptr || front::r::home_of(function) == nullptr) return Effects::Any;
  return is_harmless ? Effects::None : Effects::Ordinary;
}

Effects effects_of(SEXP code, SEXP environment, int& budget) {
  if (TYPEOF(code) == PROMSXP) {
    const auto promise = front::r::unforced(code);
    return promise ? effects_of(promise->expression, promise->environment, budget) : Effects::None;
  }
  if (code == R_MissingArg || (TYPEOF(code) != SYMSXP && TYPEOF(code) != LANGSXP))
    return Effects::None;
  if (--budget < 0) return Effects::Any;
  if (TYPEOF(code) == SYMSXP) {
    SEXP found = front::r::binding(environment, code);
    if (found == nullptr || found == R_MissingArg || TYPEOF(found) == DOTSXP) return Effects::Any;
    const auto promise = front::r::unforced(found);
    // A package's objects are promises to load them.
    if (!promise || front::r::is_call_to(promise->expression, "lazyLoadDBfetch"))
      return Effects::None;
    return effects_of(found, environment, budget);
  }
  if (front::r::is_call_to(code, "function")) return Effects::None;
  Effects effects = effects_of_call(CAR(code), environment);
  for (SEXP part = CDR(code); part != R_NilValue && effects != Effects::Any; part = CDR(part)) {
    effects = std::max(effects, effects_of(CAR(part), environment, budget));
    if (CAR(code) == R_DollarSymbol) break;
  }
  return effects;
}

// Calls `visit(call, is_in_helper)` for each call in the code, in the helpers that it calls, and in
// theirs.
template <class Visit>
void for_each_call(SEXP code, SEXP environment, const Visit& visit) {
  constexpr std::size_t kMaxHelpers = 200;
  std::set<SEXP> helpers;
  for (std::vector<std::tuple<SEXP, SEXP, bool>> pending = {{code, environment, false}};
       !pending.empty();) {
    const auto [call, home, is_in_helper] = pending.back();
    pending.pop_back();
    if (TYPEOF(call) != LANGSXP) continue;
    visit(call, is_in_helper);
    for (SEXP part = call; part != R_NilValue; part = CDR(part))
      pending.emplace_back(CAR(part), home, is_in_helper);
    SEXP callee =
        TYPEOF(CAR(call)) == SYMSXP ? front::r::settled_function(home, CAR(call)) : nullptr;
    if (callee == nullptr || front::r::home_of(callee) != nullptr) continue;
    const front::r::Closure helper = front::r::closure(callee);
    // A package's functions cannot assign the user's variables.
    if (R_IsNamespaceEnv(helper.environment) == FALSE && helpers.size() < kMaxHelpers &&
        helpers.insert(callee).second)
      pending.emplace_back(helper.body, helper.environment, true);
  }
}

SEXP variable_in(SEXP target) {
  while (TYPEOF(target) == LANGSXP) target = CADR(target);
  return target;
}

// Whether the code may assign one of these variables.
bool may_assign(SEXP code, SEXP environment, const std::set<SEXP>& names) {
  bool assigns = false;
  for_each_call(code, environment, [&](SEXP call, bool is_in_helper) {
    const auto is = [&](const char* name) { return front::r::is_call_to(call, name); };
    const bool is_assignment = is("<<-") || (!is_in_helper && (is("<-") || is("=")));
    assigns =
        assigns || is("assign") || (is_assignment && names.count(variable_in(CADR(call))) != 0);
  });
  return assigns;
}

// Whether a promise of this frame may read one of the variables, also through the frame's other
// promises and closures.
bool may_read(SEXP code, SEXP frame, const std::set<SEXP>& names) {
  std::set<SEXP> seen;
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP part = pending.back();
    pending.pop_back();
    if (names.count(part) != 0) return true;
    for (SEXP cell = part; TYPEOF(part) == LANGSXP && cell != R_NilValue; cell = CDR(cell))
      pending.push_back(CAR(cell));
    const bool is_new = TYPEOF(part) == SYMSXP && part != R_MissingArg && seen.insert(part).second;
    SEXP found = is_new ? front::r::binding_here(frame, part) : nullptr;
    if (found == nullptr) continue;
    if (const auto promise = front::r::unforced(found)) pending.push_back(promise->expression);
    if (TYPEOF(found) == CLOSXP) pending.push_back(front::r::closure(found).body);
  }
  return false;
}

// Whether it is the name of an argument that the caller was not given either.
bool is_passed_as_missing(SEXP binding) {
  constexpr int kMaxCallers = 100;
  for (int caller = 0; caller < kMaxCallers && binding != nullptr; ++caller) {
    const auto promise = front::r::unforced(binding);
    if (!promise || TYPEOF(promise->expression) != SYMSXP) break;
    binding = front::r::binding_here(promise->environment, promise->expression);
  }
  return binding == R_MissingArg;
}

}  // namespace

Effects effects_of_forcing(SEXP binding) {
  constexpr int kMaxParts = 200;
  int budget = kMaxParts;
  return TYPEOF(binding) == PROMSXP ? effects_of(binding, R_BaseEnv, budget) : Effects::None;
}

FrameArguments::FrameArguments(SEXP compiled, SEXP frame, Unit unit)
    : compiled_(compiled), frame_(frame), unit_(unit) {
  std::optional<std::set<SEXP>>& assigned = assigned_outside(compiled);
  if (!assigned) {
    assigned.emplace();
    const front::r::Closure own = front::r::closure(function_of(compiled));
    for_each_call(own.body, unit == Unit::Outermost ? own.environment : frame,
                  [&](SEXP call, bool) {
                    if (front::r::is_call_to(call, "<<-"))
                      assigned->insert(variable_in(CADR(call)));
                  });
  }
  assigned_outside_ = &*assigned;
  const std::vector<SEXP>& symbols = formal_symbols(compiled);
  values_.reserve(symbols.size() + 1);
  for (SEXP symbol : symbols) {
    SEXP binding = front::r::binding_here(frame, symbol);
    values_.push_back(symbol == R_DotsSymbol ? read_dots(binding) : read(binding));
  }
  if (unit != Unit::Outermost)
    values_.push_back(unit == Unit::Helper ? front::r::parent_of(frame) : frame);
}

SEXP FrameArguments::read(SEXP binding) const {
  if (binding == nullptr) return R_MissingArg;
  const auto promise = front::r::unforced(binding);
  if (!promise) return front::r::forced(binding);
  Effects effects = effects_of_forcing(binding);
  if (promise->environment == frame_) {
    // A whole function compiles its defaults. Those of a region may read what it has yet to assign.
    if (unit_ != Unit::Statements) return R_MissingArg;
    if (Rf_isLanguage(promise->expression) || TYPEOF(promise->expression) == SYMSXP)
      effects = std::max(effects, Effects::Ordinary);
  }
  if (effects != Effects::Any && !assigned_outside_->empty() &&
      front::r::mentions(promise->expression, *assigned_outside_))
    effects = Effects::Any;
  if (effects == Effects::None) return front::r::forced(binding);
  return is_passed_as_missing(binding) ? R_MissingArg : front::pending_argument(effects);
}

SEXP FrameArguments::read_dots(SEXP binding) {
  const bool has_dots = binding != nullptr && TYPEOF(binding) == DOTSXP;
  const int count = has_dots ? Rf_length(binding) : 0;
  dots_ = Rf_allocVector(VECSXP, count);
  const Rcpp::Shield<SEXP> names(Rf_allocVector(STRSXP, count));
  bool has_names = false;
  for (int k = 0; k < count; ++k, binding = CDR(binding)) {
    SEXP value = read(CAR(binding));
    SET_VECTOR_ELT(dots_, k, value != R_MissingArg ? value : front::pending_argument(Effects::Any));
    if (TAG(binding) == R_NilValue) continue;
    SET_STRING_ELT(names, k, PRINTNAME(TAG(binding)));
    has_names = true;
  }
  if (has_names) Rf_setAttrib(dots_, R_NamesSymbol, names);
  return dots_;
}

bool FrameArguments::force(front::ArgumentPosition position, const front::Program& program) {
  ensure(frame_ != nullptr, "only a frame has pending arguments");
  SEXP symbol = formal_symbols(compiled_).at(position.formal);
  SEXP binding = front::r::binding_here(frame_, symbol);
  if (position.dot >= 0) binding = CAR(Rf_nthcdr(binding, position.dot));
  if (binding == R_MissingArg) return false;
  const auto promise = front::r::unforced(binding);
  if (promise && promise->environment == frame_) {
    SEXP region = front::r::element(definition_of(compiled_), "region");
    std::set<SEXP> assigned;
    for (const std::string& name : front::r::texts(front::r::element(region, "assigned")))
      assigned.insert(front::r::symbol(name));
    if (may_read(promise->expression, frame_, assigned)) return false;
  }
  if (promise && program.may_fall_back) {
    std::set<SEXP> captured;
    for (const front::Input& input : program.inputs) captured.insert(input.source.symbol);
    captured.erase(nullptr);
    if (!captured.empty() && may_assign(promise->expression, promise->environment, captured))
      return false;
  }
  SEXP value = front::r::forced(binding);
  // The user's own data could be the very name that stands for a pending argument.
  if (value == front::pending_argument(Effects::Any) ||
      value == front::pending_argument(Effects::Ordinary))
    return false;
  if (position.dot < 0) {
    values_[position.formal] = value;
  } else {
    SET_VECTOR_ELT(dots_, position.dot, value);
  }
  return true;
}

}  // namespace gk
