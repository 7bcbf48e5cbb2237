#include "driver/function/attempts.h"

#include "driver/choose_device.h"
#include "driver/function/call.h"
#include "driver/function/result.h"
#include "driver/function/run.h"
#include "driver/kernel/streams.h"

namespace gk {
namespace {

// The function that calls us reads this, since `.Call()` makes any value visible.
void set_visibility(SEXP compiled, bool is_invisible) {
  static SEXP symbol = Rf_install("is_invisible");
  SEXP flag = Rf_ScalarLogical(static_cast<int>(is_invisible));
  if (front::r::lookup_here(compiled, symbol) != flag) Rf_defineVar(symbol, flag, compiled);
}

// The runs that one call needs.
class Attempts {
 public:
  Attempts(SEXP compiled, SEXP given)
      : compiled_(compiled), given_(given), speculation_(compiled) {}

  SEXP result() {
    for (;;) {
      try {
        if (SEXP made = attempt()) return made;
      } catch (const front::UserError&) {
        if (speculation_.starts_afresh(nullptr)) continue;
        if (!shortcut_failure_) throw;
        // Only the shortcut could compile it, so that failure stands.
        generator_.write();
        transcript_.show();
        raise_without_thread(shortcut_failure_->code.specialisation->program,
                             shortcut_failure_->report);
      }
    }
  }

 private:
  // Null if another is needed.
  SEXP attempt() {
    const FunctionCall call(compiled_, given_, speculation_);
    const front::Program& program = call.function.program;
    apply_thread_limit();
    if (call.home != nullptr || call.gpu != nullptr) wait_for_streams(nullptr);
    RunArrays arrays(call.gpu, call.home);
    std::vector<runtime::Slot> slots = call.pass_inputs(arrays);
    if (refutes_assumption(speculation_, call.function, slots)) return nullptr;
    if (auto wanted = call.function.host_code(call.placement, reorders_, slots.data());
        wanted != code_) {
      capacities_.clear();
      code_ = std::move(wanted);
    }
    if (program.seed && !seed_) seed_ = draw_seed();
    if (program.seed) slots[call.function.position(program.seed)] = *seed_;

    shortcut_failure_.reset();
    transcript_.start(program, call.arguments);
    generator_.restore();
    Run run(*code_, arrays, call.gpu, capacities_, transcript_, generator_);
    const runtime::Report report = run.run(slots);
    if (const int site = report.failed_site; site != 0) {
      if (program.assumptions.count(site) != 0 && front::is_shortcut(program.assumptions.at(site)))
        shortcut_failure_ = {call.matched.kept(), call.matched.objects, report};
      if (!is_final(call.function, site)) return nullptr;
      generator_.write();
      transcript_.raise(report, arrays);
    }
    generator_.write();
    const front::Result& form = program.results.at(run.result.value());
    if (form.false_claims && !program.observed.empty())
      speculation_.abandon_observed(program, run.values()[*form.false_claims]);
    speculation_.commit();
    const Rcpp::Shield<SEXP> made(make_result(program, form, run.values(), arrays, call.arguments));
    transcript_.show();
    set_visibility(compiled_, form.is_invisible);
    return made;
  }

  // Whether a failure at this site is for R to hear. If not, prepares for the next run.
  bool is_final(const WholeFunction& function, int site) {
    const front::Program& program = function.program;

    if (site == program.function.capacity_site) return false;
    if (program.assumptions.count(site) != 0) {
      speculation_.abandon_for_rerun(function, site);
      return false;
    }
    if (code_->plan.reordered_checks.count(site) != 0) {
      reorders_ = false;
      return false;
    }
    return program.sites.at(site - 1).is_final || !speculation_.starts_afresh(&program);
  }

  struct Failure {
    Kept code;
    Rcpp::RObject inputs;  // A message may show one.
    runtime::Report report;
  };

  std::optional<Failure> shortcut_failure_;
  SEXP compiled_;
  SEXP given_;
  Speculation speculation_;
  Transcript transcript_;
  RGenerator generator_;
  std::optional<runtime::Slot> seed_;
  std::shared_ptr<HostCode> code_;
  Capacities capacities_;
  bool reorders_ = true;
};

}  // namespace

bool refutes_assumption(Speculation& speculation, const WholeFunction& function,
                        const std::vector<runtime::Slot>& slots) {
  if (function.latest()) return false;
  speculation.abandon_refuted(function.program);
  const int site = array_passes::find_failed_speculation(function.program.function, slots.data());
  if (site != 0) speculation.abandon(function, site);
  return site != 0;
}

SEXP run_function(SEXP compiled, SEXP arguments) { return Attempts(compiled, arguments).result(); }

}  // namespace gk
