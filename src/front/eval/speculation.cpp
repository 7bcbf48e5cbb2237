#include "front/eval/lowering.h"

namespace gk::front {
namespace {

constexpr const char* kFalseClaims = "*false claims*";
constexpr const char* kCanBeEarly = "it can be evaluated early";

Assumption assumption_of(Shortcut shortcut) {
  return {{},
          shortcut == Shortcut::StringsAreData ? "the strings are data" : "the columns are alike"};
}

}  // namespace

Assumption first_run(bool in_loops) {
  return {{}, in_loops ? "this is the loops' first run" : "this is the first run"};
}

bool is_shortcut(const Assumption& assumption) {
  return assumption == assumption_of(Shortcut::StringsAreData) ||
         assumption == assumption_of(Shortcut::ColumnsAreAlike);
}

bool sizes_allocation(const Assumption& assumption) {
  return assumption.second == "the results have one length";
}

Assumption cannot_fail(SEXP argument) { return {{argument}, kCanBeEarly}; }

bool stays_abandoned(const Assumption& assumption) {
  return assumption.second != kCanBeEarly && assumption != first_run(false) &&
         assumption != first_run(true) && assumption != assumption_of(Shortcut::ColumnsAreAlike);
}

// The same for the same place in the user's code, each time that the function is compiled.
Assumption Speculation::assumption_here(const std::string& claim) const {
  Assumption assumption{{}, claim};
  if (SEXP rewritten = cx.calls.rewritten_call()) return {{rewritten}, claim};
  assumption.first.push_back(cx.errors.location.code);
  for (const Frame* active = cx.frame; active != nullptr; active = active->caller) {
    if (!active->in_prelude && active->caller != nullptr && !active->caller->in_prelude)
      assumption.first.push_back(active->call);
  }
  return assumption;
}

bool Speculation::is_abandoned(const Assumption& assumption) {
  if (abandoned_.count(assumption) == 0 && cx.inferred.refuted.count(assumption) == 0) return false;
  program.avoided.insert(assumption);
  return true;
}

bool Speculation::is_allowed(const Assumption& assumption) {
  return !is_abandoned(assumption) && !is_abandoned({{}, assumption.second});
}

// In a loop, general code could cost much more than another run would, so loops are told apart.
bool Speculation::is_left_out_of_rerun(const Assumption& assumption) {
  const bool in_loops = cx.flow.is_in_user_loop();
  if (is_abandoned(first_run(in_loops))) return true;
  if (in_loops) program.optional_in_loops.insert(assumption);
  program.assumptions[in_loops ? -1 : 0] = first_run(in_loops);  // No site has these numbers.
  return false;
}

bool Speculation::may_speculate(const std::string& claim, bool is_optional) {
  const Assumption here = assumption_here(claim);
  if (!is_allowed(here)) return false;
  if (!is_optional || !cx.is_whole_function()) return true;
  // A rerun cannot observe such a claim, so where one has failed, a weaker one is not tried next.
  const auto failed_here = abandoned_.lower_bound({here.first, ""});
  if (!cx.flow.is_in_user_loop() && failed_here != abandoned_.end() &&
      failed_here->first == here.first)
    return !is_abandoned(*failed_here);
  return !is_left_out_of_rerun(here);
}

// The bits are a hidden variable, so that they pass through branches.
ir::Value Speculation::false_claims() {
  if (!is_observing_) return {};
  return cx.scopes.read_in(cx.outermost_frame(), Rf_install(kFalseClaims)).as<Scalar>()->number;
}

void Speculation::begin() {
  is_observing_ = abandoned_.count(first_run(false)) != 0;
  if (is_observing_)
    cx.scopes.set(cx.outermost_frame(), Rf_install(kFalseClaims),
                  known(b, RType::Int64, f.integer(ir::Type::Int64, 0)));
}

void Speculation::observe(ir::Value holds, const Assumption& assumption) {
  constexpr std::size_t kBits = 63;
  if (program.observed.size() == kBits || cx.iterations.is_in_parallel_for() ||
      cx.flow.is_in_user_loop())
    return;
  const ir::Value bits = false_claims();
  const ir::Value own =
      b.select(holds, b.like(bits, 0), b.like(bits, std::int64_t{1} << program.observed.size()));
  cx.scopes.set(cx.outermost_frame(), Rf_install(kFalseClaims),
                known(b, RType::Int64, b.or_(bits, own)));
  program.observed.push_back(assumption);
}

bool Speculation::takes(Shortcut shortcut) {
  if (!cx.is_whole_function() || cx.inferred.refused_shortcuts.count(shortcut) != 0 ||
      is_abandoned(assumption_of(shortcut)))
    return false;
  shortcuts_.try_emplace(shortcut, static_cast<int>(program.sites.size()));
  cx.inferred.tried_shortcuts.insert(shortcut);
  return true;
}

void Speculation::finish() {
  for (auto taken = shortcuts_.rbegin(); taken != shortcuts_.rend(); ++taken) {
    for (int k = taken->second; k < static_cast<int>(program.sites.size()); ++k) {
      if (!program.sites[k].is_final)
        program.assumptions.try_emplace(k + 1, assumption_of(taken->first));
    }
  }
}

void Speculation::assume(ir::Value holds, const std::string& claim, bool everywhere) {
  if (f.equals(holds, 1)) return;
  if (!cx.is_whole_function())
    return cx.errors.check(holds, {"In a kernel it must hold that " + claim + "."});
  const int number = cx.errors.site({claim});
  program.assumptions[number] = everywhere ? Assumption{{}, claim} : assumption_here(claim);
  b.check(holds, number);
  b.region().back().role = everywhere ? ir::Role::PerformanceGuard : ir::Role::Speculation;
}

// Its role is the usual one, since passes take a speculation that must fail to be refuted.
void Speculation::assume_unreached(const std::string& claim) {
  const int number = cx.errors.site({claim});
  program.assumptions[number] = assumption_here(claim);
  b.fail(number, {});
}

bool Speculation::speculate(ir::Value holds, const std::string& claim, bool is_optional) {
  if (f.is_constant(holds)) return f.equals(holds, 1);
  const Assumption here = assumption_here(claim);
  if (!is_allowed(here)) return false;
  const std::optional<bool> truth =
      cx.is_whole_function() ? cx.concrete.truth_of(holds) : std::nullopt;
  if (truth == false && cx.concrete.is_reached()) {
    cx.inferred.refuted.insert(here);
    const auto is_it = [&](const auto& made) { return made.second == here; };
    if (std::any_of(program.assumptions.begin(), program.assumptions.end(), is_it)) throw Restart{};
    return is_allowed(here);
  }
  if (truth != true && is_optional && cx.is_whole_function() && is_left_out_of_rerun(here)) {
    observe(holds, here);
    return false;
  }
  assume(holds, claim);
  return true;
}

}  // namespace gk::front
