// The pass manager. A pipeline is a list of passes, each a name and a function:
//
//   const Pipeline<State> kPipeline = {
//       {"simplify", simplify},
//       Pass{"inline_maps", inline_maps}.then(kCleanUp),
//       Pass{"insert_transfers", insert_transfers}.when(may_use_gpu),
//   };
//
// The function takes the IR, the pipeline's State, or both. It may return whether it changed the
// IR; if it returns nothing, it is taken to have done so.
#pragma once

#include <functional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ir/ir.h"

namespace gk::ir {

// What follows each pass: types the pointers that it made, verifies, and dumps the IR if that is
// wanted. A pass that runs outside any pipeline calls this itself.
void finish_pass(Function& function, Phase phase, const char* name, int first_new_value = 0);

template <class State>
struct Pass;

template <class State>
using Pipeline = std::vector<Pass<State>>;

template <class State>
struct Pass {
  using Condition = bool (*)(const State&);

  // Rows with one name must do the same thing.
  template <class Run>
  Pass(const char* name, Run run)
      : name(name), run([run](Function& function, State& state) {
          if constexpr (std::is_void_v<decltype(call(run, function, state))>) {
            call(run, function, state);
            return true;
          } else {
            return call(run, function, state);
          }
        }) {}

  // A row that runs another list, again and again while that changes the IR, up to a limit.
  static Pass group(const Pipeline<State>& passes, int max_runs = 1) { return {&passes, max_runs}; }

  // The row is skipped unless the condition holds.
  Pass when(Condition holds) && {
    condition = holds;
    return std::move(*this);
  }
  // These passes follow if this one changes the IR.
  Pass then(const Pipeline<State>& passes) && {
    inner = &passes;
    return std::move(*this);
  }
  // The pass leaves the function in a later phase.
  Pass entering(Phase later) && {
    phase = later;
    return std::move(*this);
  }

  const char* name = nullptr;
  std::function<bool(Function&, State&)> run;  // Empty for a group.
  const Pipeline<State>* inner = nullptr;
  int max_runs = 1;
  Condition condition = nullptr;
  std::optional<Phase> phase;

 private:
  Pass(const Pipeline<State>* passes, int max_runs) : inner(passes), max_runs(max_runs) {}

  template <class Run>
  static auto call(const Run& run, Function& function, State& state) {
    if constexpr (std::is_invocable_v<Run, Function&>) {
      return run(function);
    } else if constexpr (std::is_invocable_v<Run, State&>) {
      return run(state);
    } else {
      return run(function, state);
    }
  }
};

class PassManager {
 public:
  // Verifies the function as it arrives. `source` says what made it.
  PassManager(Function& function, Phase phase, const char* source);

  // Returns whether any pass changed the IR.
  template <class State>
  bool run(const Pipeline<State>& pipeline, State& state) {
    bool has_changed = false;
    for (const Pass<State>& pass : pipeline) {
      if (pass.condition != nullptr && !pass.condition(state)) continue;
      if (pass.run) {
        if (!run_pass(pass.name, pass.phase, [&] { return pass.run(function_, state); })) continue;
        has_changed = true;
      }
      for (int k = 0; pass.inner != nullptr && k < pass.max_runs && run(*pass.inner, state); ++k)
        has_changed = true;
    }
    return has_changed;
  }

 private:
  bool run_pass(const char* name, std::optional<Phase> later, const std::function<bool()>& pass);

  Function& function_;
  Phase phase_;
  std::vector<std::string_view>
      idle_;  // The passes that have found nothing to do in the IR as it is.
};

}  // namespace gk::ir
