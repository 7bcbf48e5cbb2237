// One run of a whole function's host code, and the host calls that it makes.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/offload.h"
#include "driver/function/r_generator.h"
#include "driver/function/residency.h"
#include "driver/function/task_launch.h"
#include "driver/function/transcript.h"
#include "driver/interrupter.h"
#include "passes/array/host_calls.h"

namespace gk {

class Run {
 public:
  Run(HostCode& code, RunArrays& arrays, Offload& offload, Capacities& capacities,
      Transcript& transcript, RGenerator& generator);

  // This fills in the last two arguments. Without a failure, it sets `result`. A failure at the
  // function's `capacity_site` asks for another run with the new capacities. A warning at one of
  // the plan's `reordered_checks` is reported as a failure there.
  runtime::Report run(std::vector<runtime::Slot>& arguments);

  std::optional<std::size_t> result;
  // The values of the result.
  const runtime::Slot* values() const { return slots_.data() + array_passes::kFirstArgumentSlot; }

 private:
  static void* address_of(array_passes::HostCall call);
  static void define_host_calls();
  // No exception may unwind through generated code, so this keeps it until the host code returns.
  // Host code may make a few more calls before it sees that the run is to end, and they do nothing.
  template <auto kHandler, class Result, class... Arguments>
  static Result handle(Run* run, Arguments... arguments) noexcept;

  void* allocate(std::int64_t length, std::int64_t type, std::int64_t destination);
  std::int64_t release(void* array);
  void* copy(void* array, std::int64_t length, std::int64_t type, std::int64_t destination);
  void* grow(void* array, std::int64_t length, std::int64_t new_length, std::int64_t type);
  std::int64_t schedule(std::int64_t task);
  std::int64_t launch(std::int64_t stage, void* states);
  std::int64_t combine(std::int64_t stage, void* states, void* total);
  std::int64_t prefers_gpu(std::int64_t question, double work, std::int64_t count);
  void* library(std::int64_t routine, std::int64_t type, std::int64_t destination,
                std::int64_t site);
  std::int64_t set_result(std::int64_t which);
  std::int64_t draw(std::int64_t which, double a, double b, double c, double d);
  std::int64_t print(std::int64_t site);
  std::int64_t warn(std::int64_t site, std::int64_t is_new_iteration);
  template <bool kChanges>
  std::int64_t sync(void* array, std::int64_t accesses);
  std::int64_t read_element(void* array, std::int64_t byte, std::int64_t size);
  std::int64_t write_element(void* array, std::int64_t byte, std::int64_t size, std::int64_t bits);
  std::int64_t copy_element(void* array, std::int64_t byte, std::int64_t size, void* source,
                            std::int64_t source_byte);

  // For a profile. The site 0 stands for the whole function.
  front::SourceLocation place_of(std::int64_t site) const;
  runtime::Slot place(void* array, runtime::Device& device, bool changes);
  void add_arguments(const ir::Function& code, std::size_t first, runtime::Device& device);
  void take_report(const runtime::Report& report, std::int64_t iteration);
  // Returns false if the warning ends the run.
  bool take_warning(int site);
  // Tells the queue if the host code has begun an iteration of the user's loops.
  void count_iteration();
  void reach_iteration(std::int64_t iteration);
  // Waits for the launches so far. Returns false if one of them has ended the run.
  bool settle();
  // The exception of a host call, unless a launch had failed before it.
  void rethrow() const;
  void note_launch(const runtime::Device& device, const Workload& workload);
  // Polls for an interrupt, once enough work has been done since the last poll.
  void note_work(double work, bool must_poll = false);
  void stop() { slots_[array_passes::kStopSlot] = 1; }

  HostCode& code_;
  RunArrays& arrays_;
  Offload& offload_;
  Capacities& capacities_;
  Transcript& transcript_;
  RGenerator& generator_;
  std::vector<runtime::Slot> slots_;
  RInterrupter interrupter_;
  LaunchQueue queue_;
  std::exception_ptr exception_;
  runtime::Report report_;  // Of a failure outside the host code.
  double work_since_poll_ = 0;
  std::int64_t transcript_iteration_ = 0;

  // The task that was scheduled last.
  const array_passes::Task* task_ = nullptr;
  array_passes::Schedule schedule_;
  TaskVariant* variant_ = nullptr;
  std::vector<runtime::Slot> arguments_;
};

}  // namespace gk
