// What R does often turns on the data: whether lengths are equal, whether a subscript is negative.
// A whole function is compiled for the usual answer, with a check. It changes nothing outside
// itself, so if the check fails it can be compiled without that guess and run again. That code
// serves later calls too, so it must give the same values, types and random draws.
#include "front/eval/lowering.h"

namespace gk::front {

// The same for the same place in the user's code, each time that the function is compiled.
Assumption Lowering::name_guess(const std::string& claim) const {
  Assumption guess{{}, claim};
  if (rewriting_ != nullptr) return {{rewriting_}, claim};
  guess.first.push_back(place.code);
  for (const Frame* active = frame; active != nullptr; active = active->caller) {
    if (!active->in_prelude && active->caller != nullptr && !active->caller->in_prelude)
      guess.first.push_back(active->call);
  }
  return guess;
}

bool Lowering::is_abandoned(const Assumption& guess) {
  if (abandoned_.count(guess) == 0) return false;
  program.avoided.insert(guess);
  return true;
}

bool Lowering::may_speculate(const std::string& claim) {
  return !is_abandoned(name_guess(claim)) && !is_abandoned({{}, claim});
}

void Lowering::assume(ir::Value holds, const std::string& claim, bool is_general) {
  if (f.equals(holds, 1)) return;
  if (!is_whole_function()) return check(holds, {"In a kernel it must hold that " + claim + "."});
  const int number = site({claim});
  program.guesses[number] = is_general ? Assumption{{}, claim} : name_guess(claim);
  b.check(holds, number);
  b.region().back().role = is_general ? ir::Role::PerformanceGuard : ir::Role::Speculation;
}

bool Lowering::speculate(ir::Value holds, const std::string& claim) {
  if (f.is_constant(holds)) return f.equals(holds, 1);
  if (!may_speculate(claim)) return false;
  assume(holds, claim);
  return true;
}

}  // namespace gk::front
