#include "front/eval/lowering.h"

namespace gk::front {

// The same for the same place in the user's code, each time that the function is compiled.
Assumption Speculation::assumption_here(const std::string& claim) const {
  Assumption guess{{}, claim};
  if (SEXP rewritten = cx.calls.rewritten_call()) return {{rewritten}, claim};
  guess.first.push_back(cx.errors.location.code);
  for (const Frame* active = cx.frame; active != nullptr; active = active->caller) {
    if (!active->in_prelude && active->caller != nullptr && !active->caller->in_prelude)
      guess.first.push_back(active->call);
  }
  return guess;
}

bool Speculation::is_abandoned(const Assumption& guess) {
  if (abandoned_.count(guess) == 0) return false;
  program.avoided.insert(guess);
  return true;
}

bool Speculation::may_speculate(const std::string& claim) {
  return !is_abandoned(assumption_here(claim)) && !is_abandoned({{}, claim});
}

void Speculation::assume(ir::Value holds, const std::string& claim, bool everywhere) {
  if (f.equals(holds, 1)) return;
  if (!cx.is_whole_function())
    return cx.errors.check(holds, {"In a kernel it must hold that " + claim + "."});
  const int number = cx.errors.site({claim});
  program.guesses[number] = everywhere ? Assumption{{}, claim} : assumption_here(claim);
  b.check(holds, number);
  b.region().back().role = everywhere ? ir::Role::PerformanceGuard : ir::Role::Speculation;
}

bool Speculation::speculate(ir::Value holds, const std::string& claim) {
  if (f.is_constant(holds)) return f.equals(holds, 1);
  if (!may_speculate(claim)) return false;
  assume(holds, claim);
  return true;
}

}  // namespace gk::front
