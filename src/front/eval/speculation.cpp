#include "front/eval/lowering.h"

namespace gk::front {
namespace {

constexpr const char* kCanBeEarly = "it can be evaluated early";

Assumption assumption_of(Shortcut shortcut) {
  return {{},
          shortcut == Shortcut::StringsAreData ? "the strings are data" : "the columns are alike"};
}

}  // namespace

Assumption first_run() { return {{}, "this is the first run"}; }

Assumption cannot_fail(SEXP argument) { return {{argument}, kCanBeEarly}; }

bool stays_abandoned(const Assumption& assumption) {
  return assumption.second != kCanBeEarly && assumption != first_run() &&
         assumption != assumption_of(Shortcut::ColumnsAreAlike);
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

bool Speculation::may_speculate(const std::string& claim, bool of_elements) {
  const Assumption here = assumption_here(claim);
  return !is_abandoned(here) && !is_abandoned({{}, claim}) &&
         (!of_elements || may_speculate_on_elements(here));
}

// In a loop, general code could cost much more than another run would.
bool Speculation::may_speculate_on_elements(const Assumption& assumption) {
  if (!cx.is_whole_function() || cx.flow.is_in_user_loop()) return true;
  // Where one claim has failed, a weaker one is not tried next.
  const auto failed_here = abandoned_.lower_bound({assumption.first, ""});
  if (failed_here != abandoned_.end() && failed_here->first == assumption.first)
    return !is_abandoned(*failed_here);
  if (is_abandoned(first_run())) return false;
  program.assumptions[0] = first_run();  // No site has this number.
  return true;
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

bool Speculation::speculate(ir::Value holds, const std::string& claim, bool of_elements) {
  if (f.is_constant(holds)) return f.equals(holds, 1);
  if (!may_speculate(claim, of_elements)) return false;
  if (cx.is_whole_function() && cx.concrete.refutes(holds)) {
    const Assumption refuted = assumption_here(claim);
    cx.inferred.refuted.insert(refuted);
    const auto is_it = [&](const auto& made) { return made.second == refuted; };
    if (std::any_of(program.assumptions.begin(), program.assumptions.end(), is_it)) throw Restart{};
    return !is_abandoned(refuted);
  }
  assume(holds, claim);
  return true;
}

}  // namespace gk::front
