#include "driver/function/call.h"

#include <cstring>

#include "driver/choose_device.h"
#include "driver/convert.h"
#include "driver/device_array.h"
#include "driver/kernel/arguments.h"
#include "driver/kernel/streams.h"
#include "targets/cpu/cpu.h"
#include "targets/nvidia/nvidia.h"

namespace gk {
namespace {

namespace r = front::r;

// With fewer elements than this in all, no GPU is even looked for.
constexpr std::int64_t kSmallInput = 1 << 16;

std::vector<SEXP> elements_of_list(SEXP list) {
  std::vector<SEXP> elements(Rf_length(list));
  for (std::size_t k = 0; k < elements.size(); ++k)
    elements[k] = VECTOR_ELT(list, static_cast<R_xlen_t>(k));
  return elements;
}

WholeFunction& whole_function(const Matched& matched) {
  auto* function = dynamic_cast<WholeFunction*>(matched.specialisation.get());
  if (function == nullptr) throw ArgumentError("The function is damaged: it has become a kernel.");
  return *function;
}

std::vector<SEXP> checked_arguments(SEXP compiled, SEXP given) {
  static SEXP symbol = Rf_install("arity");
  if (Rf_asInteger(field(compiled, symbol)) != Rf_length(given))
    throw ArgumentError("The function is damaged: its arguments have changed.");
  return elements_of_list(given);
}

}  // namespace

FunctionCall::FunctionCall(SEXP compiled, SEXP given, const Speculation& speculation) try
    : arguments(checked_arguments(compiled, given)),
      matched(specialise(compiled, arguments, speculation.abandoned())),
      objects(matched.objects),
      function(whole_function(matched)) {
  choose_devices(compiled);
} catch (const ArgumentError&) {
  blame_damaged_argument(definition_of(compiled), elements_of_list(given));
  throw;
}

void FunctionCall::choose_devices(SEXP compiled) {
  static SEXP device_symbol = Rf_install("device");
  static SEXP option = Rf_install("gpukernel.device");
  SEXP name = field(compiled, device_symbol);
  std::int64_t elements = 0;
  R_xlen_t k = 0;
  for (const front::Input& input : function.program.inputs) {
    SEXP object = VECTOR_ELT(objects, k++);
    if (TYPEOF(object) != ENVSXP) {
      elements += Rf_xlength(object);
      continue;
    }
    runtime::Device* own = &device_of(object);
    if (home == nullptr) home = name != R_NilValue ? &find_device(name) : own;
    if (own != home) {
      throw ArgumentError("The gpuArray `" + input.source.name + "` is on " + own->info().id +
                          ", but the function runs on " + home->info().id +
                          ". Move it with `gpuArray()`.");
    }
  }
  const bool is_named =
      home != nullptr || name != R_NilValue || Rf_GetOption1(option) != R_NilValue;
  if (!is_named && (elements < kSmallInput || nvidia::is_forked())) return;
  runtime::Device& device = home != nullptr ? *home : find_device(name);
  if (device.info().shares_host_memory) return;
  gpu = &device;
  placement = is_named ? array_passes::Placement::Gpu : array_passes::Placement::Either;
}

std::vector<runtime::Slot> FunctionCall::pass_inputs(RunArrays& arrays) const {
  std::vector<runtime::Slot> slots(function.program.function.parameters.size() + 2);
  R_xlen_t k = 0;
  for (const front::Input& input : function.program.inputs) {
    SEXP object = VECTOR_ELT(objects, k++);
    const r::Data form = r::data_or_strings(object).value();
    const std::size_t bytes = bytes_for(form.type, form.length);
    const auto slot = [&](std::size_t part) -> runtime::Slot& {
      return slots[function.position(input.values[part])];
    };
    if (!input.is_array) {
      std::memcpy(&slot(0), elements_of(object, form).data, bytes);
      continue;
    }
    runtime::Buffer* buffer = form.on_device ? device_array(object, form).buffer.get() : nullptr;
    const auto* data =
        buffer != nullptr
            ? reinterpret_cast<const void*>(buffer->address())  // NOLINT(performance-no-int-to-ptr)
            : elements_of(object, form).data;
    slot(0) = reinterpret_cast<runtime::Slot>(
        buffer != nullptr && gpu != nullptr
            ? arrays.borrow_from_gpu(*buffer, bytes, form.length)
            : arrays.borrow(data, bytes, form.length, input.source.name));
    for (std::size_t part = 1; part < input.values.size(); ++part)
      slot(part) = part == 1 ? form.length : INTEGER(form.dim)[part - 2];
  }
  return slots;
}

}  // namespace gk
