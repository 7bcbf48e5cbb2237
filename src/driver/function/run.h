// One run of a whole function's host code, and the services that it calls.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/residency.h"
#include "driver/function/transcript.h"
#include "driver/interrupter.h"

namespace gk {

std::array<void*, array_passes::kServices> host_call_addresses();

// The capacities of each kernel's rooms. They last from one run of a call to the next.
using Capacities = std::map<const TaskKernel*, std::vector<std::int64_t>>;

class Run {
 public:
  Run(HostCode& code, RunArrays& arrays, runtime::Device* gpu, Capacities& capacities,
      Transcript& transcript);

  // `arguments` has room for the last two parameters. A failure at the function's `room_site` asks
  // for another run, and a warning at a doubtful site counts as a failure there. Without a failure,
  // `result` is set.
  runtime::Report run(std::vector<runtime::Slot>& arguments);

  std::optional<std::size_t> result;
  // The values of the result.
  const runtime::Slot* values() const { return slots_.data() + array_passes::kFirstArgumentSlot; }

 private:
  friend std::array<void*, array_passes::kServices> host_call_addresses();
  // Nothing may unwind through generated code.
  template <auto kService, class Result, class... Arguments>
  static Result serve(Run* run, Arguments... arguments) noexcept;

  void* allocate(std::int64_t length, std::int64_t type, std::int64_t destination);
  std::int64_t release(void* array);
  void* copy(void* array, std::int64_t length, std::int64_t type, std::int64_t destination);
  void* grow(void* array, std::int64_t length, std::int64_t new_length, std::int64_t type);
  std::int64_t schedule(std::int64_t task);
  std::int64_t launch(std::int64_t stage, void* states);
  void* library(std::int64_t routine, std::int64_t type, std::int64_t destination);
  std::int64_t deliver(std::int64_t which);
  std::int64_t print(std::int64_t site, std::int64_t count);
  std::int64_t warn(std::int64_t site, std::int64_t is_new_iteration);
  template <bool kChanges>
  std::int64_t fetch(void* array);
  std::int64_t peek(void* array, std::int64_t byte);

  bool is_better_on_gpu(double work, const std::vector<void*>& arrays) const;
  runtime::Slot place(void* array, runtime::Device& device, bool changes);
  runtime::Report launch_with_room(const TaskKernel& stage);
  // Asks R about interrupts, once enough has been done since it was last asked.
  void note_work(double work);
  void stop() { slots_[array_passes::kStopSlot] = 1; }

  HostCode& code_;
  RunArrays& arrays_;
  runtime::Device* const gpu_;
  Capacities& capacities_;
  Transcript& transcript_;
  const std::optional<array_passes::Mapping> forced_;
  std::vector<runtime::Slot> slots_;
  RInterrupter interrupter_;
  std::exception_ptr exception_;
  runtime::Report report_;   // Of a failure outside the host code.
  double unheard_work_ = 0;  // Since R was last asked about interrupts.

  // The task in hand.
  const array_passes::Task* task_ = nullptr;
  array_passes::Schedule schedule_;
  const TaskVariant* variant_ = nullptr;
  std::vector<runtime::Slot> arguments_;
};

}  // namespace gk
