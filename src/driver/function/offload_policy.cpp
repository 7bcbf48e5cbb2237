#include "driver/function/offload_policy.h"

#include <algorithm>
#include <cmath>

#include "targets/cpu/cpu.h"
#include "targets/registry.h"

namespace gk {
namespace {

using Reason = Verdict::Reason;

// A kernel and an open device serve for the rest of the session, in which work that was worth
// compiling is likely to come again. So each call bears this share of their prices, whether or not
// they have been paid: the devices' last digits differ, and must not depend on earlier calls.
constexpr double kShareOfOneCall = 1.0 / 64;

// A run with less work than this takes a few milliseconds, and does not even look for a driver.
constexpr double kMinWorkForGpu = 1e7;

int gpu_failures = 0;

double time_of_copies(const Demand::Copies& copies, const runtime::Speeds& speeds) {
  return copies.count * speeds.copy_time + copies.bytes / speeds.bus_bytes;
}

// Names what takes at least half of the GPU's time.
Reason why_gpu_is_slower(const Workload& workload, const runtime::DeviceInfo& gpu, double time) {
  const runtime::Speeds& speeds = gpu.speeds;
  if (2 * workload.launches * speeds.launch_time > time) return Reason::TooShort;
  if (2 * workload.span / speeds.thread_work > time) return Reason::TooFewThreads;
  if (2 * workload.double_work / (gpu.processors * speeds.processor_double_work) > time)
    return Reason::SlowDoubles;
  return Reason::CpuIsFaster;
}

}  // namespace

void Demand::Copies::add(double size) {
  count += size > 0 ? 1 : 0;
  bytes += size;
}

void note_gpu_failure() { ++gpu_failures; }
void note_gpu_success() { gpu_failures = 0; }

// In nanoseconds.
struct OffloadPolicy::Estimate {
  double cpu;
  double gpu;
  double to_host;
  double to_gpu;
  double results;
  double compile;
};

OffloadPolicy::OffloadPolicy(runtime::Device* gpu)
    : has_gpu_(gpu != nullptr),
      prospect_{has_gpu_ ? &gpu->info() : nullptr, gpu},
      first_iteration_(cpu::serial_iterations()) {}

bool OffloadPolicy::passes_over(double work, double repeats) {
  // Beside a GPU, the shortest step may have to follow its data there.
  if (has_gpu_) return false;
  work_ += repeats * work;
  if (!has_looked_for_gpu_ && work_ >= kMinWorkForGpu) {
    has_looked_for_gpu_ = true;
    prospect_ = targets::gpu_prospect();
  }
  if (prospect_.info != nullptr &&
      work > cpu::device().info().speeds.processor_work * prospect_.info->speeds.launch_time)
    return false;
  work_passed_over_ += repeats * work;
  return true;
}

Verdict OffloadPolicy::decide(StepId step, const Demand& demand, double repeats) {
  if (threads_ == 0) threads_ = cpu::usable_threads();
  Account& account = accounts_[step];
  const Estimate times = estimate(demand);
  Reason reason = Reason::TooLarge;
  if (demand.array_bytes <= static_cast<double>(prospect_.info->memory_bytes)) {
    reason = has_gpu_ ? choose_side(account, demand, times, repeats)
                      : consider_restart(account, demand, times, repeats);
  }
  account.latest = {reason, times.cpu, times.gpu};
  if (account.latest.chooses_gpu() && prospect_.device == nullptr) {
    // That was for a presumed GPU. Only now is the driver started, to ask about the real one.
    targets::preferred_device();
    prospect_ = targets::gpu_prospect();
    accounts_.clear();
    surplus_ = 0;
    return prospect_.info != nullptr ? decide(step, demand, repeats) : Verdict{Reason::NoGpu};
  }
  if (!demand.has_inner_steps) time_to_repeat_ += repeats * std::min(times.cpu, times.gpu);
  return account.latest;
}

std::map<StepId, Verdict> OffloadPolicy::verdicts() const {
  std::map<StepId, Verdict> all;
  for (const auto& [step, account] : accounts_) all[step] = account.latest;
  return all;
}

OffloadPolicy::Estimate OffloadPolicy::estimate(const Demand& demand) const {
  const runtime::Speeds& speeds = prospect_.info->speeds;
  return {time_on_cpu(demand.on_cpu, cpu::device().info().speeds, threads_),
          time_on_gpu(demand.on_gpu, *prospect_.info),
          time_of_copies(demand.to_host, speeds),
          time_of_copies(demand.to_gpu, speeds),
          time_of_copies(demand.results, speeds),
          kShareOfOneCall * demand.on_gpu.kernels * speeds.compile_time};
}

// The copies that the present side needs are a running cost, since they have been needed again.
// Those that the other side needs are taken for a price that is paid once.
Reason OffloadPolicy::choose_side(Account& account, const Demand& demand, const Estimate& times,
                                  double repeats) const {
  const bool was_on_gpu = account.latest.chooses_gpu();
  const double excess =
      was_on_gpu ? times.gpu + times.to_gpu - times.cpu : times.cpu + times.to_host - times.gpu;
  const double copies = was_on_gpu ? times.to_host : times.to_gpu + times.results;
  const double price = copies + (account.is_compiled ? 0 : times.compile);
  account.regret = std::max(0.0, account.regret + repeats * excess);
  const bool repays_at_once = excess > price;
  const bool moves = repays_at_once || account.regret > account.patience * price;
  if (moves) {
    account.regret = 0;
    account.patience *= repays_at_once ? 1 : 2;
    account.is_compiled = true;
  }
  const bool gpu_is_faster = times.gpu < times.cpu;
  if (was_on_gpu == moves) {
    if (!gpu_is_faster) return why_gpu_is_slower(demand.on_gpu, *prospect_.info, times.gpu);
    return was_on_gpu || copies > times.compile ? Reason::CopiesUnpaid : Reason::StartUnpaid;
  }
  if (!gpu_is_faster) return Reason::DataAreOnGpu;
  if (!moves) return account.latest.reason;
  return repays_at_once ? Reason::GpuIsFaster : Reason::GpuAfterRepeats;
}

Reason OffloadPolicy::consider_restart(Account& account, const Demand& demand,
                                       const Estimate& times, double repeats) {
  if (times.gpu >= times.cpu) return why_gpu_is_slower(demand.on_gpu, *prospect_.info, times.gpu);
  account.regret += repeats * (times.cpu - times.gpu);
  const double after_copies = account.regret - times.to_gpu - times.results;
  if (after_copies <= 0) return Reason::CopiesUnpaid;
  surplus_ -= account.surplus;
  account.surplus = std::max(0.0, after_copies - times.compile);
  surplus_ += account.surplus;
  if (surplus_ > price_of_restart()) return Reason::GpuIsFaster;
  return gpu_failures > 0 ? Reason::GpuFailed : Reason::StartUnpaid;
}

double OffloadPolicy::price_of_restart() const {
  constexpr double kIterationWork = 30;  // Of a usual serial loop.
  const runtime::Speeds& host = cpu::device().info().speeds;
  const auto iterations = static_cast<double>(cpu::serial_iterations() - first_iteration_);
  return std::ldexp(kShareOfOneCall * prospect_.info->speeds.start_time, gpu_failures) +
         time_to_repeat_ + work_passed_over_ / host.processor_work +
         iterations * kIterationWork / host.thread_work;
}

}  // namespace gk
