#include "driver/function/host_code.h"

#include "driver/choose_device.h"
#include "driver/function/run.h"
#include "driver/profile.h"
#include "passes/scalar/passes.h"
#include "runtime/code_cache.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

constexpr std::int64_t kModest = std::int64_t{1} << 30;

}  // namespace

HostCode::HostCode(array_passes::Plan made, array_passes::Placement placement, bool reorders)
    : plan(std::move(made)),
      placement(placement),
      reorders(reorders),
      variants_(plan.tasks.size()) {}

runtime::Executable& HostCode::executable() {
  if (!executable_) {
    const Step step("compile", plan.host.name, &cpu::device());
    executable_ = runtime::find_code(cpu::device(), plan.host, runtime::Backend::Llvm);
  }
  return *executable_;
}

const TaskVariant& HostCode::variant(std::size_t task, const array_passes::Schedule& schedule,
                                     runtime::Device& device) {
  const bool on_gpu = !device.info().shares_host_memory;
  const runtime::Backend backend = on_gpu ? find_backend(R_NilValue) : runtime::Backend::Llvm;
  std::list<TaskVariant>& known = variants_[task];
  for (auto found = known.begin(); found != known.end(); ++found) {
    if (found->version != schedule.version || found->is_narrow != schedule.is_narrow ||
        found->device != &device || found->backend != backend)
      continue;
    known.splice(known.begin(), known, found);
    return known.front();
  }
  const array_passes::Task& source = plan.tasks[task];
  const Step step("compile", source.code.name, &device);
  TaskVariant made{schedule.version, schedule.is_narrow, &device, backend, {}};
  for (int stage = 0; stage < source.stages; ++stage) {
    array_passes::Kernel kernel = array_passes::build_kernel(source, stage, schedule, on_gpu);
    auto code = runtime::find_code(device, kernel.code, backend);
    made.stages.push_back({std::move(kernel), std::move(code)});
  }
  return known.emplace_front(std::move(made));
}

array_passes::Schedule HostCode::usual_schedule(std::size_t task) const {
  array_passes::Schedule schedule;
  if (plan.tasks[task].over().role == ir::Role::Tasks)
    schedule.version = array_passes::Mapping::Serial;
  if (variants_[task].empty()) return schedule;
  schedule.version = variants_[task].front().version;
  schedule.is_narrow = variants_[task].front().is_narrow;
  return schedule;
}

WholeFunction::WholeFunction(front::Program lowered) : Specialisation(std::move(lowered)) {
  const std::vector<bool> is_index = passes::find_index_parameters(program.function);
  for (const front::Input& input : program.inputs) {
    const auto place = static_cast<std::size_t>(position(input.values[0]));
    if (!input.is_array && is_index[place]) whole_.push_back(place);
  }
}

ir::Function WholeFunction::function() const {
  ir::Function known = program.function;
  for (const std::size_t place : whole_) known.parameters[place].bounds = {-kModest, kModest};
  for (ir::Parameter& parameter : known.parameters) {
    parameter.may_alias = false;
    parameter.read_only = known.type(parameter.value) == ir::Type::Pointer && !parameter.is_written;
  }
  return known;
}

std::shared_ptr<HostCode> WholeFunction::host_code(array_passes::Placement placement, bool reorders,
                                                   const runtime::Slot* arguments) {
  const ir::Function& f = program.function;
  const auto is_not_whole = [&](std::size_t place) {
    const auto number = runtime::whole_number(f.type(f.parameters[place].value), arguments[place]);
    return !number || std::abs(*number) > kModest;
  };
  if (const auto end = std::remove_if(whole_.begin(), whole_.end(), is_not_whole);
      end != whole_.end()) {
    whole_.erase(end, whole_.end());
    codes_.clear();
  }
  for (const std::shared_ptr<HostCode>& code : codes_) {
    if (code->placement == placement && code->reorders == reorders) return code;
  }
  const Step step("compile", f.name, nullptr);
  array_passes::Plan plan = array_passes::make_plan(
      function(), {placement, reorders, stop_site(), host_call_addresses()});
  return codes_.emplace_back(std::make_shared<HostCode>(std::move(plan), placement, reorders));
}

}  // namespace gk
