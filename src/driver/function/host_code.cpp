#include "driver/function/host_code.h"

#include "driver/choose_device.h"

#include "driver/kernel/variants.h"
#include "driver/profile.h"
#include "passes/array/lift_constants.h"
#include "passes/array/predict_launches.h"
#include "passes/scalar/passes.h"
#include "runtime/code_cache.h"
#include "runtime/disk_cache.h"
#include "targets/cpu/batch.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

constexpr std::int64_t kMaxIndex = std::int64_t{1} << 30;

TaskKernel& built_stage(const array_passes::Task& task, TaskVariant& variant, int stage) {
  std::unique_ptr<TaskKernel>& built = variant.kernels[stage];
  if (built) return *built;
  const bool on_gpu = variant.device->info().kind == runtime::DeviceKind::Gpu;
  const auto build = [&] {
    array_passes::Kernel kernel =
        stage < task.stages ? array_passes::build_kernel(task, stage, variant.shape, on_gpu)
                            : array_passes::build_combiner(task, stage - task.stages);
    kernel.code.is_cancellable = on_gpu;
    std::vector<runtime::Slot> constants = array_passes::lift_constants(kernel.code);
    return std::pair(std::move(kernel), std::move(constants));
  };
  auto [kernel, constants] =
      runtime::disk::memoise("stage", build, task, stage, variant.shape, on_gpu);
  built = std::make_unique<TaskKernel>(TaskKernel{std::move(kernel), std::move(constants), {}});
  return *built;
}

int find_outermost_loop(const ir::Function& host) {
  std::set<int> sites;
  for (std::vector<const ir::Node*> pending = {&host.body}; !pending.empty();) {
    const ir::Node& node = *pending.back();
    pending.pop_back();
    if (node.op == ir::Op::Loop && node.site != 0) {
      sites.insert(node.site);
      continue;
    }
    for (const ir::Region& region : node.regions) {
      for (const ir::Node& inner : region) pending.push_back(&inner);
    }
  }
  return sites.size() == 1 ? *sites.begin() : 0;
}

}  // namespace

HostCode::HostCode(array_passes::Plan made, array_passes::Placement placement, bool reorders,
                   FixedExtents extents)
    : plan(std::move(made)),
      placement(placement),
      reorders(reorders),
      extents(std::move(extents)),
      outermost_loop(find_outermost_loop(plan.host)),
      variants_(plan.tasks.size()) {}

runtime::Executable& HostCode::executable(const runtime::Slot* arguments,
                                          std::optional<array_passes::Mapping> forced) {
  if (executable_) return *executable_;
  if (placement == array_passes::Placement::Cpu && cpu::compiles_in_parallel())
    compile_ahead(arguments, forced);
  executable_ = find_profiled_code(cpu::device(), plan.host, runtime::Backend::Llvm,
                                   /*is_never_queued=*/true);
  return *executable_;
}

void HostCode::compile_ahead(const runtime::Slot* arguments,
                             std::optional<array_passes::Mapping> forced) {
  runtime::Device& device = cpu::device();
  std::vector<const ir::Function*> kernels = {&plan.host};
  for (const auto& launch : array_passes::predict_launches(plan, arguments, forced)) {
    const array_passes::Task& task = plan.tasks[launch.task];
    TaskVariant& predicted = *find_variant(launch.task, launch.schedule, device);
    for (int stage = 0; stage < task.stages; ++stage) {
      if (task.runs_stage(stage, launch.schedule.chunks))
        kernels.push_back(&built_stage(task, predicted, stage).kernel.code);
    }
  }
  if (kernels.size() == 1) return;
  runtime::precompile(device, kernels, runtime::Backend::Llvm, [&](const auto& missing) {
    const Step step("compile", plan.host.name, &device);
    return cpu::compile_batch(missing);
  });
}

std::list<TaskVariant>::iterator HostCode::find_variant(std::size_t task,
                                                        const array_passes::Schedule& schedule,
                                                        runtime::Device& device) {
  const runtime::Backend backend = backend_for(device);
  std::list<TaskVariant>& known = variants_[task];
  const auto found = std::find_if(known.begin(), known.end(), [&](const TaskVariant& variant) {
    return variant.shape == schedule.shape && variant.device == &device &&
           variant.backend == backend;
  });
  if (found != known.end()) return found;
  return known.insert(known.end(), {schedule.shape, &device, backend,
                                    std::vector<std::unique_ptr<TaskKernel>>(
                                        2 * static_cast<std::size_t>(plan.tasks[task].stages))});
}

TaskVariant& HostCode::variant(std::size_t task, const array_passes::Schedule& schedule,
                               runtime::Device& device) {
  const auto found = find_variant(task, schedule, device);
  found->has_run = true;
  variants_[task].splice(variants_[task].begin(), variants_[task], found);
  return *found;
}

const TaskKernel& HostCode::compiled_stage(const array_passes::Task& task, TaskVariant& variant,
                                           int stage) {
  TaskKernel& built = built_stage(task, variant, stage);
  if (!built.code)
    built.code = find_profiled_code(*variant.device, built.kernel.code, variant.backend,
                                    /*is_never_queued=*/true);
  return built;
}

array_passes::Shape HostCode::usual_shape(std::size_t task) const {
  using array_passes::Mapping;
  if (!variants_[task].empty() && variants_[task].front().has_run)
    return variants_[task].front().shape;
  return {plan.tasks[task].loop().role == ir::Role::Tasks ? Mapping::Serial : Mapping::Outer};
}

WholeFunction::WholeFunction(front::Program lowered) : Specialisation(std::move(lowered)) {
  if (!program.has_code()) return;
  small_extents_ = SmallExtents(program);
  const std::vector<bool> is_index = passes::find_index_parameters(program.function);
  for (const front::Input& input : program.inputs) {
    const auto place = static_cast<std::size_t>(position(input.values[0]));
    if (!input.is_array && is_index[place]) small_indices_.push_back(place);
  }
}

ir::Function WholeFunction::function() const {
  ir::Function known = program.function;
  for (const std::size_t place : small_indices_)
    known.parameters[place].bounds = {-kMaxIndex, kMaxIndex};
  for (ir::Parameter& parameter : known.parameters) {
    parameter.may_alias = false;
    parameter.read_only = known.type(parameter.value) == ir::Type::Pointer && !parameter.is_written;
  }
  return known;
}

// Shapes that keep changing share the general code.
FixedExtents WholeFunction::extents_to_fix(const runtime::Slot* arguments) const {
  constexpr std::ptrdiff_t kMaxShapes = 3;
  FixedExtents extents = small_extents_.find(arguments);
  if (extents.empty()) return extents;
  std::ptrdiff_t shapes = 0;
  for (const std::shared_ptr<HostCode>& code : codes_) {
    if (code->extents == extents) return extents;
    if (!code->extents.empty()) ++shapes;
  }
  const bool pays =
      shapes < kMaxShapes && small_extents_.suggests_long_loops(program.function, arguments);
  return pays ? extents : FixedExtents{};
}

std::shared_ptr<HostCode> WholeFunction::host_code(array_passes::Placement placement, bool reorders,
                                                   const runtime::Slot* arguments) {
  const ir::Function& f = program.function;
  const auto is_not_small_index = [&](std::size_t place) {
    const auto number = runtime::whole_number(f.type(f.parameters[place].value), arguments[place]);
    return !number || std::abs(*number) > kMaxIndex;
  };
  if (const auto end =
          std::remove_if(small_indices_.begin(), small_indices_.end(), is_not_small_index);
      end != small_indices_.end()) {
    small_indices_.erase(end, small_indices_.end());
    codes_.clear();
  }
  const FixedExtents extents =
      placement == array_passes::Placement::Cpu ? extents_to_fix(arguments) : FixedExtents{};
  for (const std::shared_ptr<HostCode>& code : codes_) {
    if (code->placement == placement && code->reorders == reorders && code->extents == extents)
      return code;
  }
  ir::Function known = function();
  fix_extents(known, extents);
  const array_passes::Options options{placement, reorders, stop_site()};
  const auto make = [&] {
    const Step step("compile", f.name, nullptr);
    return array_passes::make_plan(std::move(known), options);
  };
  array_passes::Plan plan = runtime::disk::memoise("plan", make, known, options);
  return codes_.emplace_back(
      std::make_shared<HostCode>(std::move(plan), placement, reorders, extents));
}

}  // namespace gk
