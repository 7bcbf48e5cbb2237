// Whether a step, which is a task or a library call, should run on a GPU that nobody has named.
//
// A step has an estimated time on each device, but reaching the faster one has a price: copies, a
// compile, the start of the driver. How often the step will repeat is not known, so each price is
// paid by the ski-rental rule: once the time lost by not paying it has grown as large. Only tables
// and the counts of one run enter into this, so that a call makes the same choices each time.
#pragma once

#include <map>

#include "driver/function/workload.h"
#include "runtime/platform.h"

namespace gk {

struct StepId {
  enum class Kind : std::uint8_t { Task, LibraryCall, ChoiceOfMethod };

  bool operator<(const StepId& other) const {
    return std::pair(kind, number) < std::pair(other.kind, other.number);
  }

  Kind kind;
  std::int64_t number;  // A library call's is its site.
};

// One execution of a step.
struct Demand {
  struct Copies {
    void add(double size);

    double count = 0;
    double bytes = 0;
  };

  Workload on_cpu;
  Workload on_gpu;
  Copies to_host;  // What running on the CPU would copy,
  Copies to_gpu;   // and what running on the GPU would.
  Copies results;  // What it would leave on the GPU that R is sure to want.
  double array_bytes = 0;
  bool has_inner_steps = false;  // On the CPU its work is done by other steps.
};

// Where a step goes, and why.
struct Verdict {
  // R/function-explain.R words these, in this order.
  enum class Reason : std::uint8_t {
    Named,
    NoGpu,
    GpuFailed,
    CannotRestart,
    UnknownSize,
    TooShort,
    TooFewThreads,
    SlowDoubles,
    CpuIsFaster,
    TooLarge,
    CopiesUnpaid,
    StartUnpaid,
    GpuIsFaster,
    GpuAfterRepeats,
    DataAreOnGpu
  };

  bool chooses_gpu() const { return reason >= Reason::GpuIsFaster; }

  Reason reason = Reason::TooShort;
  double cpu_time = 0;  // In nanoseconds, without copies; 0 if it was not estimated.
  double gpu_time = 0;
};

// The decisions of one run.
class OffloadPolicy {
 public:
  // With a `gpu`, the run's steps can go to either device. Without, the run is on the CPU, and a
  // step chooses the GPU only if it is worth opening one and starting the run again.
  explicit OffloadPolicy(runtime::Device* gpu);

  // Whether a step with this much work needs no decision, and stays on the CPU. It is quick.
  bool passes_over(double work, double repeats);
  // For the next `repeats` executions of the step.
  Verdict decide(StepId step, const Demand& demand, double repeats);

  // Not null once a step has chosen it.
  runtime::Device* gpu() const { return prospect_.device; }
  // The latest for each step that was not passed over.
  std::map<StepId, Verdict> verdicts() const;

 private:
  struct Account {
    double regret = 0;    // What the other device would have saved since the last move.
    double patience = 1;  // It doubles at each move, in case the copies turn out to recur.
    double surplus = 0;   // What is left of the regret after the price of a move.
    bool is_compiled = false;
    Verdict latest;
  };

  struct Estimate;

  Estimate estimate(const Demand& demand) const;
  Verdict::Reason choose_side(Account& account, const Demand& demand, const Estimate& times,
                              double repeats) const;
  Verdict::Reason consider_restart(Account& account, const Demand& demand, const Estimate& times,
                                   double repeats);
  double price_of_restart() const;

  const bool has_gpu_;
  runtime::Prospect prospect_;
  std::map<StepId, Account> accounts_;
  int threads_ = 0;

  // For a run that is on the CPU.
  bool has_looked_for_gpu_ = false;
  const std::int64_t first_iteration_;
  double work_ = 0;
  double work_passed_over_ = 0;
  double time_to_repeat_ = 0;  // Of the other steps so far, each on its faster device.
  double surplus_ = 0;
};

// A GPU that keeps failing is tried only for more and more work, until it has served a call.
void note_gpu_failure();
void note_gpu_success();

}  // namespace gk
