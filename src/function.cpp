// The function that `gpuFunction()` returns, from its arguments to its result or its error.
#include "function.h"

#include <cstring>

#include "arguments.h"
#include "array.h"
#include "convert.h"
#include "cpu/cpu.h"
#include "devices.h"
#include "function_result.h"
#include "function_run.h"
#include "nvidia/nvidia.h"
#include "streams.h"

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

bool is_doubtful(const flat::Plan& plan, const runtime::Report& report) {
  const auto is_listed = [&](int site) { return plan.doubtful_sites.count(site) != 0; };
  return is_listed(report.failed_site) ||
         std::any_of(report.warned_sites.begin(), report.warned_sites.end(), is_listed);
}

SEXP call(SEXP compiled, SEXP given) {
  std::optional<runtime::Slot> seed;
  std::shared_ptr<HostCode> code;
  Capacities capacities;
  for (bool reorders = true;;) {
    const FunctionCall call(compiled, given);
    const front::Program& program = call.function.program;
    apply_thread_limit();
    if (call.home != nullptr || call.gpu != nullptr) wait_for_streams(nullptr);
    RunArrays arrays(call.gpu, call.home);
    std::vector<runtime::Slot> slots = call.pass_inputs(arrays);
    if (abandons_guess(compiled, call.function, slots)) continue;
    if (auto wanted = call.function.host_code(call.placement, reorders, slots.data());
        wanted != code) {
      capacities.clear();
      code = std::move(wanted);
    }
    if (program.seed)
      slots[call.function.position(program.seed)] = *(seed = seed ? *seed : draw_seed());
    std::optional<Output> output;
    if (program.output)
      slots[call.function.position(program.output)] = output.emplace(cpu::device()).address();

    Run run(*code, arrays, call.gpu, capacities);
    const runtime::Report report = run.run(slots);
    const int site = report.failed_site;
    if (site == program.function.room_site) continue;
    if (const auto guess = program.guesses.find(site); guess != program.guesses.end()) {
      ensure(abandon(compiled, guess->second), "a guess is abandoned once");
      continue;
    }
    if (is_doubtful(code->plan, report)) {
      reorders = false;
      continue;
    }
    const Rcpp::Shield<SEXP> result(site == 0 ? make_result(program,
                                                            program.results.at(run.result.value()),
                                                            run.values(), arrays, call.arguments)
                                              : R_NilValue);
    if (output) output->read().show(program);
    raise_without_thread(program, report);
    return result;
  }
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

FunctionCall::FunctionCall(SEXP compiled, SEXP given) try
    : arguments(checked_arguments(compiled, given)),
      matched(specialise(compiled, arguments)),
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
  placement = is_named ? flat::Placement::Gpu : flat::Placement::Either;
}

bool abandons_guess(SEXP compiled, const WholeFunction& function,
                    const std::vector<runtime::Slot>& slots) {
  const int site =
      function.latest() ? 0 : flat::find_wrong_guess(function.program.function, slots.data());
  return site != 0 && abandon(compiled, function.program.guesses.at(site));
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

// [[Rcpp::export(rng = false)]]
SEXP call_function(SEXP compiled, SEXP arguments) {
  return gk::with_conditions([&] { return gk::call(compiled, arguments); });
}
