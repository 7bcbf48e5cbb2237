#include "driver/worklist/run.h"

#include <cstring>
#include <limits>

#include "driver/choose_device.h"
#include "driver/convert.h"
#include "driver/interrupter.h"
#include "driver/kernel/lower_kernel.h"
#include "driver/kernel/streams.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"
#include "driver/worklist/pass_budget.h"
#include "driver/worklist/plan.h"
#include "runtime/host_routines.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

namespace worklist = passes::worklist;
using Clock = std::chrono::steady_clock;
using worklist::Control;
using worklist::kWordBytes;
using worklist::Status;

// Code is compiled for a grid of any size up to this.
constexpr std::int64_t kMaxChunks = 1 << 20;

// The value that marks a lock as held in this run. It is negative, so that it never equals a claim
// of `exclusive()`, and starts from the clock, so that a lock which was saved while held does not
// match.
std::int64_t new_lock_token() {
  static std::int64_t count = Clock::now().time_since_epoch().count();
  return -1 - ++count % std::numeric_limits<std::int32_t>::max();
}

// To balance the load there are many more chunks than threads, but each has some tens of
// iterations.
std::int64_t count_chunks(std::int64_t iterations, bool balances) {
  const std::int64_t threads = cpu::usable_threads();
  if (!balances || threads == 1) return std::min(iterations, threads);
  return std::min(
      {iterations, std::clamp(iterations / 64, 8 * threads, 512 * threads), kMaxChunks});
}

class WorklistRun final : public runtime::Interrupter {
 public:
  WorklistRun(const Matched& matched, runtime::Device& device, std::shared_ptr<WorklistPlan> plan,
              Worklist& list)
      : source_(matched.specialisation->program),
        device_(device),
        plan_(std::move(plan)),
        layout_(plan_->lowered),
        list_(list),
        arguments_(matched, device),
        has_aliases_(arguments_.has_aliases()),
        tail_(2 * layout_.variables + 2 * layout_.saved_words),
        control_(
            allocate_on(device, sizeof(Control) + tail_.size() * kWordBytes + alignof(Control))),
        skew_(-control_->address() % alignof(Control)),
        exchange_(layout_.exchange_words),
        carried_(allocate_on(device, layout_.carried_words * kWordBytes)),
        slots_(arguments_.slots(), arguments_.slots() + source_.function.parameters.size()) {
    for (const ir::Parameter& parameter : source_.function.parameters) {
      if (!parameter.length) continue;
      const runtime::Slot length = slots_[matched.specialisation->position(parameter.length)];
      longest_ = std::max(longest_, static_cast<std::int64_t>(length));
    }
    slots_.push_back(control_->address() + skew_);
    slots_.resize(slots_.size() + worklist::kBuffers);
    slots_.push_back(reinterpret_cast<runtime::Slot>(exchange_.data()));
    slots_.push_back(carried_->address());
  }

  static void define_host_routine() {
    runtime::host_routines().try_emplace(passes::worklist::kRunLoopRoutine,
                                         reinterpret_cast<void*>(&run_loop));
  }

  static std::int32_t run_loop(Control* control, std::int64_t loop, std::int64_t count) noexcept {
    WorklistRun& run = *static_cast<WorklistRun*>(control->runner);
    try {
      return count <= 0 || run.launch_loop(run.plan_->loops[loop], count) ? 1 : 0;
    } catch (...) {
      run.thrown_ = std::current_exception();
      return 0;
    }
  }

  bool should_stop() noexcept override {
    last_polled_ = Clock::now();
    return is_interrupted_ = interrupter_.should_stop();
  }

  // `keep` is called after each launch, whether or not all went well.
  void finish(runtime::Backend backend, const std::function<void(const std::int64_t*)>& keep) {
    const std::int64_t token = new_lock_token();
    PassBudget budget(device_.info(), longest_);
    for (std::int64_t resume_at = 0;;) {
      Control control;
      list_.describe(control, longest_);
      control.before.budget = budget.get();
      control.resume_at = resume_at;
      control.lock_token = token;
      control.runner = this;
      const Clock::duration taken = launch(control, backend);
      keep(tail_.data());
      if (control.status != Status::Paused || should_stop()) raise_report();
      list_.follow(control);
      if (control.status == Status::Finished) return;
      ensure(control.status == Status::Paused, "a program that stops says why");
      resume_at = control.paused_at;
      const auto saved = tail_.begin() + 2 * layout_.variables;
      std::copy_n(saved + layout_.saved_words, layout_.saved_words, saved);
      budget.follow(control.after.budget, taken);
    }
  }

 private:
  bool launch_loop(KernelVariants& loop, std::int64_t count) {
    const auto code = loop.find(device_, runtime::Backend::Llvm, {{kMaxChunks, 1, 1}, {1, 1, 1}},
                                exchange_.data(), has_aliases_);
    merge(report_, code->launch({count_chunks(count, plan_->switches.balances()), 1, 1},
                                exchange_.data(), *this));
    if (Clock::now() - last_polled_ > kTimeSlice) should_stop();
    return report_.failed_site == 0 && !is_interrupted_;
  }

  Clock::duration launch(Control& control, runtime::Backend backend) {
    const std::size_t first_buffer = source_.function.parameters.size() + 1;
    for (int k = 0; k < worklist::kBuffers; ++k) slots_[first_buffer + k] = list_.address(k);
    const runtime::DeviceInfo& info = device_.info();
    const std::int64_t threads = plan_->is_resident ? worklist::kBlockThreads : 1;
    const std::int64_t most =
        plan_->is_resident ? info.processors * std::int64_t{info.resident_threads} / threads : 1;
    const auto code = plan_->program.find(device_, backend, {{most, 1, 1}, {threads, 1, 1}},
                                          slots_.data(), has_aliases_);
    // Each block adds to the time of a barrier, so a small problem gets few.
    const std::int64_t wanted = std::max(longest_, list_.length()) / threads;
    const std::int64_t blocks = std::min(most, std::max<std::int64_t>(wanted, info.processors));

    control_->write(skew_, &control, sizeof control);
    control_->write(skew_ + sizeof control, tail_.data(), tail_.size() * kWordBytes);
    const Clock::time_point start = Clock::now();
    {
      const Step step("launch", source_.function.name, &device_);
      profile_threads(blocks * threads);
      merge(report_, code->launch_resident(blocks, slots_.data(), *this));
    }
    const Clock::duration taken = Clock::now() - start;
    control_->read(skew_, &control, sizeof control);
    control_->read(skew_ + sizeof control, tail_.data(), tail_.size() * kWordBytes);
    if (report_.failed_site != 0 || is_interrupted_ || thrown_) control.status = Status::Stopped;
    return taken;
  }

  void raise_report() const {
    interrupter_.resume();
    if (thrown_) std::rethrow_exception(thrown_);
    arguments_.printed().show(source_);
    raise_without_thread(source_, report_);
  }

  const front::Program& source_;
  runtime::Device& device_;
  const std::shared_ptr<WorklistPlan> plan_;
  const worklist::Lowered& layout_;
  Worklist& list_;
  const Arguments arguments_;
  const bool has_aliases_;
  std::vector<std::int64_t> tail_;  // The variables and saved state that follow the Control.
  const Lease control_;
  const std::size_t skew_;  // The padding that aligns the Control in its buffer.
  std::vector<runtime::Slot> exchange_;
  const Lease carried_;
  std::vector<runtime::Slot> slots_;
  std::int64_t longest_ = 0;
  runtime::Report report_;
  RInterrupter interrupter_;
  Clock::time_point last_polled_ = Clock::now();
  bool is_interrupted_ = false;
  std::exception_ptr thrown_;
};

// A kernel sees what it captures as it was at the launch, which may last for many rounds.
void refuse_stale_captures(const front::Program& program, SEXP variables) {
  const auto check = [&](const front::AccessPath& source) {
    for (R_xlen_t k = 0; k < Rf_xlength(variables); ++k) {
      if (source.symbol != VECTOR_ELT(variables, k) || source.is_called) continue;
      throw front::UserError(
          {}, "Outlined code cannot assign `" + source.name + "`, which a function in it captures.",
          "Pass it as an argument.");
    }
  };
  for (const front::Input& input : program.inputs) check(input.source);
  for (const front::Guard& guard : program.guards) {
    if (guard.expected != nullptr && Rf_isFunction(guard.expected) == FALSE) check(guard.source);
  }
}

// From the two words that the program keeps for a variable. Null if it was not assigned.
SEXP kept_value(const std::int64_t* words) {
  if (words[0] == 0) return nullptr;
  double number = 0;
  std::memcpy(&number, &words[1], sizeof number);
  const auto type = static_cast<ir::RType>(words[0] - 1);
  if (is_real(type) || std::abs(number) > std::numeric_limits<int>::max())
    return Rf_ScalarReal(number);
  const int integer = std::isnan(number) ? NA_INTEGER : static_cast<int>(number);
  return type == ir::RType::Logical ? Rf_ScalarLogical(integer) : Rf_ScalarInteger(integer);
}

}  // namespace

std::optional<WorklistResult> run_worklist_program(const WorklistCall& call, Worklist& list) {
  Matched matched{};
  try {
    matched = specialise(call.kernel, match_arguments(call.kernel, call.arguments), lower_kernel);
    refuse_stale_captures(matched.specialisation->program, call.variables);
  } catch (const front::UserError&) {
    if (!call.may_decline) throw;
    return std::nullopt;
  }
  const Rcpp::Shield<SEXP> objects(matched.objects);
  if (const front::Input* input = find_written_vector(matched)) {
    throw ArgumentError(
        "The kernel writes to `" + input->source.name +
        "`, so that must be a gpuArray: what it wrote to an R vector would be lost.");
  }
  runtime::Device& device = choose_device(matched, R_NilValue, list.device());
  WorklistRun::define_host_routine();
  const std::shared_ptr<WorklistPlan> plan =
      find_plan(call.kernel, matched.specialisation, device, call.switches);
  if (plan->lowered.uses_worklist) {
    if (!list.has_worklist()) callback::abort_without_worklist();
    list.move_to(device);
  }
  apply_options(device);
  wait_for_streams(&device);

  WorklistResult result{R_NilValue, plan->lowered.uses_worklist};
  const auto keep = [&](const std::int64_t* words) {
    for (R_xlen_t k = 0; k < plan->lowered.variables; ++k) {
      SEXP value = kept_value(words + 2 * k);
      if (value == nullptr) continue;
      const Rcpp::Shield<SEXP> protection(value);
      if (k == 0) {
        result.value = value;
        continue;
      }
      // The binding may be locked.
      Rcpp::unwindProtect([&] {
        Rf_defineVar(VECTOR_ELT(call.variables, k), value, call.caller);
        return R_NilValue;
      });
    }
  };
  WorklistRun(matched, device, plan, list).finish(backend_for(device), keep);
  return result;
}

}  // namespace gk
