#include "driver/function/attempts.h"

#include <algorithm>

#include "driver/choose_device.h"
#include "driver/function/call.h"
#include "driver/function/forecast.h"
#include "driver/function/result.h"
#include "driver/function/run.h"
#include "driver/kernel/streams.h"
#include "driver/r_callbacks.h"

namespace gk {
namespace {

// Of a function that has no code yet: whether these arguments refute one of its assumptions, which
// is then abandoned.
bool refutes_assumption(Speculation& speculation, const WholeFunction& function,
                        const std::vector<runtime::Slot>& slots) {
  if (function.latest()) return false;
  speculation.abandon_refuted(function.program);
  const int site = array_passes::find_failed_speculation(function.program.function, slots.data());
  if (site != 0) speculation.abandon(function, site);
  return site != 0;
}

// Long code takes seconds to compile, and with no loop and a few numbers it has little to gain.
bool is_not_worth_compiling(const FunctionCall& call) {
  constexpr std::int64_t kFewElements = 64;
  const auto is_few = [](const front::r::Data& form) {
    return !form.on_device && (form.length <= kFewElements || form.type == ir::RType::String);
  };
  return call.function.program.is_long_without_loops &&
         std::all_of(call.matched.forms.begin(), call.matched.forms.end(), is_few);
}

// Null if it is better compiled.
const char* reason_to_decline(const FunctionCall& call) {
  const front::Program& program = call.function.program;
  if (is_not_worth_compiling(call)) return kShortData;
  if (program.draws_from_r && program.may_fall_back && !RGenerator::is_restorable())
    return "Compiled code may have to run again, and this `RNGkind()` cannot take back its draws.";
  return nullptr;
}

class ArraysOfRun final : public ArraySource {
 public:
  explicit ArraysOfRun(const RunArrays& arrays) : arrays_(arrays) {}

  double length(runtime::Slot array) const override {
    return static_cast<double>(arrays_.length(runtime::address_in(array)));
  }
  double bytes_to_move(runtime::Slot array, bool to_gpu) const override {
    return static_cast<double>(arrays_.bytes_to_move(runtime::address_in(array), to_gpu));
  }
  bool is_result(runtime::Slot array) const override {
    return arrays_.is_result(runtime::address_in(array));
  }

 private:
  const RunArrays& arrays_;
};

// The runs that one call needs.
class Attempts {
 public:
  Attempts(SEXP compiled, FrameArguments& arguments, OutputCounts& skipped_outputs, bool is_dry_run)
      : compiled_(compiled),
        arguments_(arguments),
        skipped_outputs_(skipped_outputs),
        is_dry_run_(is_dry_run),
        speculation_(compiled),
        transcript_(skipped_outputs) {}

  CallOutcome outcome() {
    for (;;) {
      if (std::optional<CallOutcome> last = attempt()) return std::move(*last);
    }
  }

 private:
  // Nothing if another is needed.
  std::optional<CallOutcome> attempt() {
    const FunctionCall call(compiled_, arguments_.values(), speculation_);
    if (const char* reason = reason_to_decline(call)) {
      speculation_.abandon_refuted(call.function.program);
      speculation_.commit();
      CallOutcome declined = left_to_r(call, nullptr);
      declined.reason_declined = reason;
      return declined;
    }
    if (call.function.program.has_code()) return run_or_change_device(call);
    if (const auto wanted = call.function.program.wanted) return supply(call, *wanted, nullptr);
    if (speculation_.starts_afresh(nullptr)) return std::nullopt;
    if (call.function.program.may_fall_back) return left_to_r(call, nullptr);
    if (shortage_) std::rethrow_exception(shortage_);
    if (!shortcut_failure_) callback::abort_obstacles(call.function.program.obstacles);
    // Only the shortcut could compile it, so that failure stands.
    generator_.write();
    transcript_.show();
    raise_without_thread(shortcut_failure_->code.specialisation->program,
                         shortcut_failure_->report);
    return std::nullopt;
  }

  CallOutcome left_to_r(const FunctionCall& call, const runtime::Report* report) {
    generator_.restore();
    if (key_generator_.can_restore()) key_generator_.restore();
    CallOutcome outcome{call.matched.specialisation};
    if (report != nullptr) outcome.failure = *report;
    skipped_outputs_.add(transcript_.shown());
    return outcome;
  }

  std::optional<CallOutcome> supply(const FunctionCall& call, front::ArgumentPosition position,
                                    const runtime::Report* report) {
    generator_.restore();
    if (arguments_.force(position, call.function.program)) return std::nullopt;
    return left_to_r(call, report);
  }

  Freedom freedom_of(const FunctionCall& call) const {
    using array_passes::Placement;
    using Reason = Verdict::Reason;
    if (call.is_device_named)
      return {call.gpu != nullptr ? Placement::Gpu : Placement::Cpu, call.gpu, Reason::Named};
    if (has_gpu_failed_) return {Placement::Cpu, nullptr, Reason::GpuFailed};
    if (call.function.program.draws_from_r && !RGenerator::is_restorable())
      return {Placement::Cpu, nullptr, Reason::CannotRestart};
    return {chosen_gpu_ != nullptr ? Placement::Either : Placement::Cpu, chosen_gpu_, std::nullopt};
  }

  // A GPU that nobody asked for never makes a call fail.
  std::optional<CallOutcome> run_or_change_device(const FunctionCall& call) {
    const Freedom freedom = freedom_of(call);
    const bool is_gpu_optional = freedom.placement == array_passes::Placement::Either;
    if (call.home != nullptr || freedom.gpu != nullptr) wait_for_streams(nullptr);
    try {
      std::optional<CallOutcome> outcome = run_or_ask_for_less(call, freedom);
      if (outcome && is_gpu_optional) note_gpu_success();
      return outcome;
    } catch (const RestartWithGpu& restart) {
      chosen_gpu_ = restart.gpu;
    } catch (const std::runtime_error&) {
      if (!is_gpu_optional) throw;
      has_gpu_failed_ = true;
      note_gpu_failure();
      runtime::Pool::of(*freedom.gpu).release();
    }
    return std::nullopt;
  }

  // A wrong assumption must not make a call fail for lack of memory.
  std::optional<CallOutcome> run_or_ask_for_less(const FunctionCall& call, const Freedom& freedom) {
    const auto asks_for_less = [&] {
      if (call.function.program.draws_from_r && !RGenerator::is_restorable()) return false;
      return !std::exchange(shortage_, std::current_exception()) &&
             speculation_.abandon_sizes(call.function);
    };
    try {
      return run(call, freedom);
    } catch (const runtime::Pool::Exhausted&) {
      if (!asks_for_less()) throw;
    } catch (const std::bad_alloc&) {
      if (!asks_for_less()) throw;
    }
    return std::nullopt;
  }

  std::optional<CallOutcome> run(const FunctionCall& call, const Freedom& freedom) {
    const front::Program& program = call.function.program;
    apply_thread_limit();
    RunArrays arrays(freedom.gpu, call.home);
    const ArraysOfRun source(arrays);
    std::vector<runtime::Slot> slots = call.pass_inputs(arrays);
    if (refutes_assumption(speculation_, call.function, slots)) return std::nullopt;
    if (!call.function.latest() && speculation_.recalls_failure(call.function, call.arguments))
      return std::nullopt;
    if (auto wanted = call.function.host_code(freedom.placement, reorders_, slots.data());
        wanted != code_) {
      capacities_.clear();
      code_ = std::move(wanted);
    }
    if (is_dry_run_ && !program.has_side_exits) {
      speculation_.commit();
      auto [verdicts, gpu] = forecast(code_->plan, slots, source, freedom);
      return CallOutcome{call.matched.specialisation, R_NilValue, nullptr, code_, gpu,
                         std::move(verdicts)};
    }
    if (program.seed && !seed_) seed_ = key_generator_.draw_key();
    if (program.seed) slots[call.function.position(program.seed)] = *seed_;

    shortcut_failure_.reset();
    transcript_.start(program, call.arguments);
    generator_.restore();
    Offload offload(code_->plan, source, freedom);
    Run run(*code_, arrays, offload, capacities_, transcript_, generator_);
    const runtime::Report report = run.run(slots);
    if (const int site = report.failed_site; site != 0) {
      if (program.assumptions.count(site) != 0 && front::is_shortcut(program.assumptions.at(site)))
        shortcut_failure_ = {call.matched.kept(), Rf_shallow_duplicate(call.matched.objects),
                             report};
      if (!is_final(call.function, site)) return std::nullopt;
      if (const auto pending = program.pending_arguments.find(site);
          pending != program.pending_arguments.end()) {
        // The argument's own draws would come amid those of the next run.
        if (generator_.has_drawn() && program.may_fall_back) return left_to_r(call, &report);
        return supply(call, pending->second, &report);
      }
      if (is_for_r(program, site)) return left_to_r(call, &report);
      generator_.write();
      transcript_.raise(report, arrays);
    }
    generator_.write();
    const front::Result& form = program.results.at(run.result.value());
    if (form.false_claims && !program.observed.empty())
      speculation_.abandon_observed(program, run.values()[*form.false_claims]);
    speculation_.commit();
    const Rcpp::Shield<SEXP> made(make_result(program, form, run.values(), arrays, call.arguments));
    const Rcpp::Shield<SEXP> value(assign_outputs(program, form, made, call.arguments));
    transcript_.show();
    return CallOutcome{call.matched.specialisation, value, &form, code_, freedom.gpu,
                       offload.verdicts()};
  }

  // Whether R should run the code, after a failure at this site. The failure may be a limit of the
  // compiler's, and only R leaves the variables as they would be. But R's draws would differ.
  bool is_for_r(const front::Program& program, int site) const {
    if (!program.may_fall_back || program.random_sites.count(site) != 0) return false;
    const front::Site& failed = program.sites.at(site - 1);
    // The function's own handlers may read the message, which is R's only for a `stop()`.
    return !failed.is_final || program.outputs_outlast_errors ||
           (!failed.call && !arguments_.is_outermost());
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
  std::exception_ptr shortage_;  // Of memory, in an earlier run.
  SEXP compiled_;
  FrameArguments& arguments_;
  OutputCounts& skipped_outputs_;
  bool is_dry_run_;
  Speculation speculation_;
  Transcript transcript_;
  RGenerator generator_;
  RGenerator key_generator_;  // Its draws are made once, and serve every run.
  std::optional<runtime::Slot> seed_;
  std::shared_ptr<HostCode> code_;
  Capacities capacities_;
  bool reorders_ = true;
  runtime::Device* chosen_gpu_ = nullptr;
  bool has_gpu_failed_ = false;
};

}  // namespace

CallOutcome run_function(SEXP compiled, FrameArguments& arguments, OutputCounts& skipped_outputs,
                         bool is_dry_run) {
  return Attempts(compiled, arguments, skipped_outputs, is_dry_run).outcome();
}

}  // namespace gk
