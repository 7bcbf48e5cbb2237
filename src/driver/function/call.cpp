#include "driver/function/call.h"

#include <cstring>

#include "driver/choose_device.h"
#include "driver/convert.h"

namespace gk {

Kept lower_whole_function(const LoweringRequest& request) {
  LoweredProgram lowered = lower_definition(request);
  if (!lowered.program.function.is_whole_function)
    throw ArgumentError("The function is damaged: it has become a kernel.");
  return {std::make_shared<WholeFunction>(std::move(lowered.program)), lowered.keeper};
}

FunctionCall::FunctionCall(SEXP compiled, const std::vector<SEXP>& given,
                           const Speculation& speculation) try
    : arguments(given),
      matched(specialise(compiled, arguments, lower_whole_function, speculation.abandoned())),
      objects(matched.objects),
      function(matched.as<WholeFunction>()) {
  if (function.program.has_code()) find_named_device(compiled);
} catch (const ArgumentError&) {
  blame_damaged_argument(compiled, given);
  throw;
}

void FunctionCall::find_named_device(SEXP compiled) {
  static SEXP symbol = Rf_install("device");
  runtime::Device* const requested = requested_device(matched, field(compiled, symbol));
  if (requested == nullptr) return;
  is_device_named = true;
  runtime::Device& device = *requested;
  for (std::size_t k = 0; k < matched.inputs().size(); ++k) {
    if (!is_gpu_array(matched.object(k))) continue;
    check_input_device(matched.inputs()[k], device_of(matched.object(k)), device);
    home = &device;
  }
  if (device.info().kind == runtime::DeviceKind::Gpu) gpu = &device;
}

std::vector<runtime::Slot> FunctionCall::pass_inputs(RunArrays& arrays) const {
  using Form = front::r::Data;
  std::vector<runtime::Slot> slots(function.program.function.parameters.size() + 2);
  const auto bind_scalar = [&](std::size_t k, const Form& form, runtime::Slot* slot) {
    std::memcpy(slot, elements_of(matched.object(k), form).data, bytes_for(form.type, form.length));
  };
  const auto bind_array = [&](std::size_t k, const Form& form) {
    SEXP object = matched.object(k);
    const std::size_t bytes = bytes_for(form.type, form.length);
    runtime::Buffer* buffer = form.on_device ? device_array(object, form).buffer.get() : nullptr;
    if (buffer != nullptr && gpu != nullptr)
      return runtime::slot_of(arrays.borrow_from_gpu(*buffer, bytes, form.length));
    const void* data = buffer != nullptr ? buffer->host_address() : elements_of(object, form).data;
    return runtime::slot_of(
        arrays.borrow(data, bytes, form.length, matched.inputs()[k].source.name));
  };
  bind_inputs(matched, slots.data(), bind_scalar, bind_array);
  return slots;
}

}  // namespace gk
