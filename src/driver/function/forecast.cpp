#include "driver/function/forecast.h"

#include "passes/array/predict_launches.h"

namespace gk {
namespace {

using array_passes::PredictedStep;
using array_passes::Prediction;

// The arrays of a predicted run, and the side on which each would be.
class PredictedArrays final : public ArraySource {
 public:
  explicit PredictedArrays(const Prediction& run) : arrays_(run.arrays), sides_(arrays_.size()) {}

  double length(runtime::Slot array) const override { return arrays_[array].length; }
  double bytes_to_move(runtime::Slot array, bool to_gpu) const override {
    const bool is_there = to_gpu ? sides_[array].on_gpu : sides_[array].on_host;
    return is_there ? 0 : length(array) * size_in_bytes(arrays_[array].element);
  }
  bool is_result(runtime::Slot array) const override { return arrays_[array].is_result; }

  void use(runtime::Slot array, bool on_gpu, bool changes) {
    Sides& sides = sides_[array];
    sides = {!on_gpu || (sides.on_host && !changes), on_gpu || (sides.on_gpu && !changes)};
  }

 private:
  struct Sides {
    bool on_host = true;
    bool on_gpu = false;
  };

  const std::vector<array_passes::PredictedArray>& arrays_;
  std::vector<Sides> sides_;
};

runtime::Device& place_step(const array_passes::Plan& plan, const PredictedStep& step,
                            Offload& offload, PredictedArrays& arrays) {
  const runtime::Slot* arguments = step.arguments.data();
  const auto is_gpu = [](const runtime::Device& device) {
    return device.info().kind == runtime::DeviceKind::Gpu;
  };
  if (const auto& call = step.library_call) {
    runtime::Device& device = offload.for_library(call->routine, call->type, call->site, arguments,
                                                  call->result, step.repeats);
    for (const runtime::Slot operand : library_operands(call->routine, arguments))
      arrays.use(operand, is_gpu(device), false);
    arrays.use(call->result, is_gpu(device), true);
    return device;
  }
  const auto [device, schedule] = offload.for_task(step.task, arguments, step.repeats);
  if (schedule.shape.mapping == array_passes::Mapping::Host && !is_gpu(*device)) return *device;
  const ir::Function& code = plan.tasks[step.task].code;
  for (std::size_t k = 0; k < code.parameters.size(); ++k) {
    if (code.type(code.parameters[k].value) == ir::Type::Pointer)
      arrays.use(arguments[k], is_gpu(*device), code.parameters[k].is_written);
  }
  return *device;
}

// A run on the CPU ends at the first step that wants a GPU.
Forecast follow(const array_passes::Plan& plan, const Prediction& run, const Freedom& freedom) {
  PredictedArrays arrays(run);
  Offload offload(plan, arrays, freedom, /*is_forecast=*/true);
  runtime::Device* gpu = nullptr;
  for (const PredictedStep& step : run.steps) {
    runtime::Device& device = place_step(plan, step, offload, arrays);
    if (device.info().kind != runtime::DeviceKind::Gpu) continue;
    gpu = &device;
    if (freedom.gpu == nullptr) break;
  }
  Verdicts verdicts = offload.verdicts();
  for (const PredictedStep& step : run.steps) {
    const StepId id = step.library_call
                          ? StepId{StepId::Kind::LibraryCall, step.library_call->site}
                          : StepId{StepId::Kind::Task, static_cast<std::int64_t>(step.task)};
    if (step.has_unknown_size && !verdicts.of(id).chooses_gpu())
      verdicts.decided[id] = {Verdict::Reason::UnknownSize};
  }
  return {std::move(verdicts), gpu};
}

}  // namespace

Forecast forecast(const array_passes::Plan& plan, const std::vector<runtime::Slot>& arguments,
                  const ArraySource& inputs, const Freedom& freedom) {
  if (freedom.fixed_by) return {{{}, *freedom.fixed_by}, freedom.gpu};
  const Prediction run =
      array_passes::predict_run(plan, arguments.data(), mapping_option(),
                                [&](runtime::Slot array) { return inputs.length(array); });
  Forecast on_cpu = follow(plan, run, freedom);
  if (on_cpu.gpu == nullptr) return on_cpu;
  return follow(plan, run, {array_passes::Placement::Either, on_cpu.gpu, std::nullopt});
}

}  // namespace gk
