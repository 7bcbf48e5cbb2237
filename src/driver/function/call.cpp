// The function that `gpuFunction()` returns, from its arguments to its result or its error.
#include "driver/function/call.h"

#include <cstring>

#include "driver/array/array.h"
#include "driver/choose_device.h"
#include "driver/convert.h"
#include "driver/function/result.h"
#include "driver/function/run.h"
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

// The function that calls us reads this, since `.Call()` makes any value visible.
void set_visibility(SEXP compiled, bool is_invisible) {
  static SEXP symbol = Rf_install("is_invisible");
  SEXP flag = Rf_ScalarLogical(static_cast<int>(is_invisible));
  if (r::lookup_here(compiled, symbol) != flag) Rf_defineVar(symbol, flag, compiled);
}

// The runs that one call needs.
class Attempts {
 public:
  Attempts(SEXP compiled, SEXP given)
      : compiled_(compiled), given_(given), speculation_(compiled) {}

  SEXP result() {
    for (;;) {
      try {
        if (SEXP made = attempt()) return made;
      } catch (const front::UserError&) {
        if (!speculation_.starts_afresh(nullptr)) throw;
      }
    }
  }

 private:
  // Null if another is needed.
  SEXP attempt() {
    const FunctionCall call(compiled_, given_, speculation_);
    const front::Program& program = call.function.program;
    apply_thread_limit();
    if (call.home != nullptr || call.gpu != nullptr) wait_for_streams(nullptr);
    RunArrays arrays(call.gpu, call.home);
    std::vector<runtime::Slot> slots = call.pass_inputs(arrays);
    if (abandons_guess(speculation_, call.function, slots)) return nullptr;
    if (auto wanted = call.function.host_code(call.placement, reorders_, slots.data());
        wanted != code_) {
      capacities_.clear();
      code_ = std::move(wanted);
    }
    if (program.seed && !seed_) seed_ = draw_seed();
    if (program.seed) slots[call.function.position(program.seed)] = *seed_;

    transcript_.start(program);
    Run run(*code_, arrays, call.gpu, capacities_, transcript_);
    const runtime::Report report = run.run(slots);
    if (const int site = report.failed_site; site != 0) {
      if (!is_final(call.function, site)) return nullptr;
      transcript_.drop_warnings_after(site);
      transcript_.show();
      raise_without_thread(program, report);
    }
    speculation_.commit();
    const front::Result& form = program.results.at(run.result.value());
    const Rcpp::Shield<SEXP> made(make_result(program, form, run.values(), arrays, call.arguments));
    transcript_.show();
    set_visibility(compiled_, form.is_invisible);
    return made;
  }

  // Whether a failure at this site is for R to hear. If not, prepares for the next run.
  bool is_final(const WholeFunction& function, int site) {
    const front::Program& program = function.program;
    if (site == program.function.room_site) return false;
    if (program.guesses.count(site) != 0) {
      speculation_.abandon(function, site);
      return false;
    }
    if (code_->plan.reordered_checks.count(site) != 0) {
      reorders_ = false;
      return false;
    }
    return program.sites.at(site - 1).is_final || !speculation_.starts_afresh(&program);
  }

  SEXP compiled_;
  SEXP given_;
  Speculation speculation_;
  Transcript transcript_;
  std::optional<runtime::Slot> seed_;
  std::shared_ptr<HostCode> code_;
  Capacities capacities_;
  bool reorders_ = true;
};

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

bool abandons_guess(Speculation& speculation, const WholeFunction& function,
                    const std::vector<runtime::Slot>& slots) {
  const int site = function.latest() ? 0
                                     : array_passes::find_failed_speculation(
                                           function.program.function, slots.data());
  if (site != 0) speculation.abandon(function, site);
  return site != 0;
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
  return gk::with_conditions([&] { return gk::Attempts(compiled, arguments).result(); });
}
