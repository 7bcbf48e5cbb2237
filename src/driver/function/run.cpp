#include "driver/function/run.h"

#include <cmath>
#include <mutex>

#include "driver/kernel/outcome.h"
#include "driver/library/library.h"
#include "driver/profile.h"
#include "passes/array/tuning.h"
#include "runtime/host_routines.h"
#include "targets/cpu/cpu.h"

namespace gk {

using runtime::address_in;
using runtime::Slot;
using runtime::slot_of;

Run::Run(HostCode& code, RunArrays& arrays, Offload& offload, Capacities& capacities,
         Transcript& transcript, RGenerator& generator)
    : code_(code),
      arrays_(arrays),
      offload_(offload),
      capacities_(capacities),
      transcript_(transcript),
      generator_(generator),
      slots_(code.plan.slots),
      queue_(interrupter_, [this](const runtime::Report& report, std::int64_t iteration) {
        take_report(report, iteration);
      }) {
  static std::once_flag once;
  std::call_once(once, define_host_calls);
}

runtime::Report Run::run(std::vector<Slot>& arguments) {
  arguments[arguments.size() - 2] = slot_of(this);
  arguments.back() = slot_of(slots_.data());
  if (!offload_.forced_mapping()) {
    slots_[array_passes::kInlineWorkSlot] =
        static_cast<Slot>(array_passes::kCpuTuning.min_parallel_work);
  }
  if (arrays_.gpu() != nullptr) queue_.use(*arrays_.gpu());
  runtime::Executable& host = code_.executable(arguments.data(), offload_.forced_mapping());
  const ProfiledPlace here(place_of(code_.outermost_loop));
  const Step step(kHostStep, code_.plan.host.name, nullptr);
  const runtime::Report report = host.launch({1, 1, 1}, arguments.data(), queue_);
  try {
    settle();
  } catch (const DeviceError&) {
    if (!exception_) exception_ = std::current_exception();
  }
  if (interrupter_.has_stopped()) transcript_.show();
  interrupter_.resume();
  rethrow();
  if (report_.failed_site != 0) return report_;
  count_iteration();
  reach_iteration(queue_.iteration());
  return report;
}

// R's jumps are not standard exceptions, and always go on.
void Run::rethrow() const {
  try {
    if (exception_) std::rethrow_exception(exception_);
  } catch (const std::exception&) {
    if (report_.failed_site == 0) throw;
  }
}

bool Run::settle() {
  queue_.settle();
  return report_.failed_site == 0;
}

template <auto kHandler, class Result, class... Arguments>
Result Run::handle(Run* run, Arguments... arguments) noexcept {
  if (run->slots_[array_passes::kStopSlot] != 0) return {};
  try {
    const Result result = (run->*kHandler)(arguments...);
    run->queue_.deliver();  // What the call has read from the GPU may come after a failure.
    return result;
  } catch (...) {
    run->exception_ = std::current_exception();
    run->stop();
    return {};
  }
}

void* Run::allocate(std::int64_t length, std::int64_t type, std::int64_t destination) {
  return arrays_.allocate(length, static_cast<ir::Type>(type), static_cast<int>(destination));
}

std::int64_t Run::release(void* array) {
  arrays_.release(array);
  return 0;
}

void* Run::copy(void* array, std::int64_t length, std::int64_t type, std::int64_t destination) {
  note_work(8 * static_cast<double>(length));
  return arrays_.copy(array, length, static_cast<ir::Type>(type), static_cast<int>(destination));
}

void* Run::grow(void* array, std::int64_t length, std::int64_t new_length, std::int64_t type) {
  return arrays_.grow(array, length, new_length, static_cast<ir::Type>(type));
}

template <bool kChanges>
std::int64_t Run::sync(void* array, std::int64_t accesses) {
  if (arrays_.prefers_elements(array, kChanges, accesses)) return 1;
  arrays_.on_host(array, kChanges);
  return 0;
}

std::int64_t Run::read_element(void* array, std::int64_t byte, std::int64_t size) {
  return static_cast<std::int64_t>(arrays_.read({array, byte}, size));
}

std::int64_t Run::write_element(void* array, std::int64_t byte, std::int64_t size,
                                std::int64_t bits) {
  arrays_.write({array, byte}, size, bits);
  return 0;
}

std::int64_t Run::copy_element(void* array, std::int64_t byte, std::int64_t size, void* source,
                               std::int64_t source_byte) {
  arrays_.copy_element({array, byte}, {source, source_byte}, size);
  return 0;
}

std::int64_t Run::set_result(std::int64_t which) {
  result = which;
  return 0;
}

std::int64_t Run::draw(std::int64_t which, double a, double b, double c, double d) {
  if (!settle()) return 0;
  const double drawn = generator_.draw(static_cast<ir::Draw>(which), a, b, c, d);
  std::int64_t bits = 0;
  std::memcpy(&bits, &drawn, sizeof bits);
  return bits == -1 ? 1 : ~bits;  // That NaN must not read as the end of the run.
}

std::int64_t Run::print(std::int64_t site) {
  if (!settle()) return 0;
  generator_.write();
  transcript_.call_r(static_cast<int>(site), values(), arrays_);
  return 0;
}

std::int64_t Run::warn(std::int64_t site, std::int64_t is_new_iteration) {
  if (!settle()) return 0;
  if (is_new_iteration != 0) queue_.next_iteration();
  reach_iteration(queue_.iteration());
  return take_warning(static_cast<int>(site)) ? 1 : 0;
}

bool Run::take_warning(int site) {
  if (code_.plan.reordered_checks.count(site) != 0) {
    report_.failed_site = site;
    return false;
  }
  transcript_.warn(site);
  return true;
}

void Run::count_iteration() {
  if (std::exchange(slots_[array_passes::kIterationSlot], 0) != 0) queue_.next_iteration();
}

void Run::reach_iteration(std::int64_t iteration) {
  if (std::exchange(transcript_iteration_, iteration) != iteration) transcript_.next_iteration();
}

front::SourceLocation Run::place_of(std::int64_t site) const {
  const front::Program& program = transcript_.program();
  return site != 0 ? program.sites[site - 1].place
                   : front::SourceLocation{R_NilValue, program.srcref};
}

Slot Run::place(void* array, runtime::Device& device, bool changes) {
  return &device == arrays_.gpu() ? arrays_.on_gpu(array, changes)
                                  : slot_of(arrays_.on_host(array, changes));
}

std::int64_t Run::schedule(std::int64_t task) {
  task_ = &code_.plan.tasks[task];
  const auto [device, chosen] = offload_.for_task(task, values());
  schedule_ = chosen;
  if (schedule_.shape.mapping == array_passes::Mapping::Host) return -1;
  if (schedule_.chunks > 0) variant_ = &code_.variant(task, schedule_, *device);
  return schedule_.chunks;
}

// Appends the values in the slots, for the parameters from this one on.
void Run::add_arguments(const ir::Function& code, std::size_t first, runtime::Device& device) {
  const std::size_t start = arguments_.size();
  arguments_.insert(arguments_.end(), values(), values() + (code.parameters.size() - first));
  for (std::size_t k = first; k < code.parameters.size() && arrays_.gpu() != nullptr; ++k) {
    Slot& argument = arguments_[start + k - first];
    if (code.type(code.parameters[k].value) == ir::Type::Pointer)
      argument = place(address_in(argument), device, code.parameters[k].is_written);
  }
}

std::int64_t Run::launch(std::int64_t stage, void* states) {
  if (schedule_.chunks == 0) return 0;
  runtime::Device& device = *variant_->device;
  const bool on_gpu = &device == arrays_.gpu();
  if (task_->runs_stage(static_cast<int>(stage), schedule_.chunks)) {
    const TaskKernel& kernel = code_.compiled_stage(*task_, *variant_, static_cast<int>(stage));
    // Of the operations that were fused, the last takes the results of the others.
    const ProfiledPlace here(place_of(*task_->code.origins[0].rbegin()));
    arguments_.clear();
    add_arguments(task_->code, 0, device);
    arguments_.push_back(place(states, device, true));
    count_iteration();
    launch_task({*task_, schedule_, kernel, device}, arguments_, capacities_, queue_);
    note_launch(device, task_workload(*task_, schedule_, 0));
  }
  return on_gpu && task_->combines_on_gpu(static_cast<int>(stage), schedule_.chunks) ? 1 : 0;
}

std::int64_t Run::combine(std::int64_t stage, void* states, void* total) {
  if (!task_->runs_stage(static_cast<int>(stage), schedule_.chunks)) return 0;
  const TaskKernel& combiner = code_.compiled_combiner(*task_, *variant_, static_cast<int>(stage));
  const ProfiledPlace here(place_of(*task_->code.origins[0].rbegin()));
  runtime::Device& device = *variant_->device;
  arguments_ = {place(states, device, true), static_cast<Slot>(schedule_.chunks),
                place(total, device, true)};
  if (task_->epilogue && stage + 1 == task_->stages)
    add_arguments(*task_->epilogue, task_->loop().results.size(), device);
  arguments_.insert(arguments_.end(), combiner.constants.begin(), combiner.constants.end());
  const ir::Function& code = combiner.kernel.code;
  queue_.submit(
      {code.name, device, *combiner.code, 1, ir::volume(*code.block_size), arguments_.data()});
  return 0;
}

void Run::take_report(const runtime::Report& report, std::int64_t iteration) {
  if (report_.failed_site != 0) return;
  report_ = report;
  reach_iteration(iteration);
  for (const int site : report.warned_sites) {
    if (site != 0 && !take_warning(site)) break;
  }
  if (report_.failed_site != 0) stop();
}

void Run::note_launch(const runtime::Device& device, const Workload& workload) {
  const bool on_gpu = &device == arrays_.gpu();
  note_work(workload.work + array_passes::tuning(on_gpu).launch_work,
            on_gpu && queue_.limit_backlog(time_on_gpu(workload, device.info())));
}

// A short launch never polls for an interrupt by itself, but a loop of them may run for hours.
void Run::note_work(double work, bool must_poll) {
  constexpr double kWorkBetweenPolls = 1e8;
  work_since_poll_ += work;
  const bool polls = must_poll || work_since_poll_ > kWorkBetweenPolls;
  if (polls) work_since_poll_ = 0;
  if (polls ? interrupter_.should_stop() : interrupter_.has_stopped()) stop();
}

std::int64_t Run::prefers_gpu(std::int64_t question, double work, std::int64_t count) {
  return offload_.prefers_gpu(question, work, {values(), values() + count}) ? 1 : 0;
}

void* Run::library(std::int64_t routine, std::int64_t element, std::int64_t destination,
                   std::int64_t site) {
  const ProfiledPlace here(place_of(site));
  const auto type = static_cast<ir::Type>(element);
  const auto which = static_cast<ir::Library>(routine);
  const auto number = [&](std::size_t k) { return static_cast<std::int64_t>(values()[k]); };
  const std::int64_t length = number(0);
  void* made = arrays_.allocate(length, which == ir::Library::Order ? ir::Type::Int32 : type,
                                static_cast<int>(destination));
  if (length == 0) return made;

  runtime::Device& device =
      offload_.for_library(which, type, static_cast<int>(site), values(), slot_of(made));
  const std::vector<Slot> operands = library_operands(which, values());
  const Slot first = place(address_in(operands.front()), device, false);
  const Slot second = place(address_in(operands.back()), device, false);
  const Slot out = place(made, device, true);
  if (queue_.has_failed()) return made;
  queue_.use(device);
  switch (which) {
    case ir::Library::Sort:
      sort_values(device, type, first, length, out);
      break;
    case ir::Library::Order:
      order_values(device, type, first, length, number(2), out);
      break;
    case ir::Library::Select:
      select_values(device, type, first, number(2), second, length, out);
      break;
    case ir::Library::Product:
      multiply_matrices(device, type, first, number(3) != 0, second, number(4) != 0, number(5),
                        number(6), number(7), out);
      break;
  }
  note_launch(device, library_workload(which, type, values(), device.info().kind));
  return made;
}

void* Run::address_of(array_passes::HostCall call) {
  using array_passes::HostCall;
  using Int = std::int64_t;
  const auto address = [](auto function) { return reinterpret_cast<void*>(function); };
  switch (call) {
    case HostCall::Allocate:
      return address(handle<&Run::allocate, void*, Int, Int, Int>);
    case HostCall::Free:
      return address(handle<&Run::release, Int, void*>);
    case HostCall::Copy:
      return address(handle<&Run::copy, void*, void*, Int, Int, Int>);
    case HostCall::Grow:
      return address(handle<&Run::grow, void*, void*, Int, Int, Int>);
    case HostCall::Schedule:
      return address(handle<&Run::schedule, Int, Int>);
    case HostCall::Launch:
      return address(handle<&Run::launch, Int, Int, void*>);
    case HostCall::Combine:
      return address(handle<&Run::combine, Int, Int, void*, void*>);
    case HostCall::PrefersGpu:
      return address(handle<&Run::prefers_gpu, Int, Int, double, Int>);
    case HostCall::Library:
      return address(handle<&Run::library, void*, Int, Int, Int, Int>);
    case HostCall::Return:
      return address(handle<&Run::set_result, Int, Int>);
    case HostCall::SyncForRead:
      return address(handle<&Run::sync<false>, Int, void*, Int>);
    case HostCall::SyncForWrite:
      return address(handle<&Run::sync<true>, Int, void*, Int>);
    case HostCall::ReadElement:
      return address(handle<&Run::read_element, Int, void*, Int, Int>);
    case HostCall::WriteElement:
      return address(handle<&Run::write_element, Int, void*, Int, Int, Int>);
    case HostCall::CopyElement:
      return address(handle<&Run::copy_element, Int, void*, Int, Int, void*, Int>);
    case HostCall::Draw:
      return address(handle<&Run::draw, Int, Int, double, double, double, double>);
    case HostCall::Print:
      return address(handle<&Run::print, Int, Int>);
    case HostCall::Warn:
      return address(handle<&Run::warn, Int, Int, Int>);
  }
  throw InternalError("a host call has no handler");
}

void Run::define_host_calls() {
  for (const array_passes::HostCallInfo& row : array_passes::kHostCalls)
    runtime::host_routines()[row.name] = address_of(row.call);
}

}  // namespace gk
