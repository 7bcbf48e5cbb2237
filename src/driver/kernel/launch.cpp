#include "driver/kernel/launch.h"

#include "driver/choose_device.h"
#include "driver/interrupter.h"
#include "driver/kernel/checked_launch.h"
#include "driver/profile.h"
#include "passes/scalar/passes.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

runtime::Device& choose_device(const Matched& matched, SEXP name, const Queue* queue) {
  if (queue != nullptr) {
    if (name != R_NilValue && &find_device(name) != &queue->device())
      throw ArgumentError("`stream` is on " + queue->device().info().id + ", but `device` is not.");
    return queue->device();
  }
  runtime::Device* resident = name == R_NilValue ? device_of_inputs(matched) : nullptr;
  return resident != nullptr ? *resident : find_device(name);
}

runtime::LaunchShape plan_shape(const Specialisation& code, const runtime::Device& device,
                                const runtime::LaunchRequest& request) {
  runtime::LaunchShape shape = runtime::plan_launch(device, request);
  if (!code.program.needs_whole_blocks) shape.threads = request.threads;
  return shape;
}

// Where the block is left to us, the code that was made for it may show that another is better.
std::shared_ptr<runtime::Executable> find_code(SEXP kernel, Specialisation& code,
                                               runtime::Device& device,
                                               const runtime::LaunchRequest& request,
                                               const Arguments& arguments,
                                               runtime::LaunchShape& shape) {
  static SEXP backend_symbol = Rf_install("backend");
  const runtime::Backend backend = device.info().shares_host_memory
                                       ? runtime::Backend::Llvm
                                       : find_backend(field(kernel, backend_symbol));
  const bool has_aliases = arguments.has_aliases();
  auto executable = code.executable(device, backend, shape, arguments.slots(), has_aliases);
  if (!request.threads || request.block) return executable;
  const std::optional<ir::Dim3> block = executable->better_block(*request.threads);
  if (!block) return executable;
  shape = plan_shape(code, device, {std::nullopt, block, request.threads});
  return code.executable(device, backend, shape, arguments.slots(), has_aliases);
}

SEXP launch_matched(SEXP kernel, const std::vector<SEXP>& given, const LaunchOptions& options) {
  const auto& [request, device_name, queue, race_check] = options;
  const bool checks = race_check == RaceCheck::Full;
  Matched matched = specialise(kernel, given);
  const Rcpp::Shield<SEXP> objects(matched.objects);
  std::optional<Check> check;
  if (checks) {
    if (queue || Rf_inherits(kernel, "gpukernel_cuda"))
      throw ArgumentError("`check` is for kernels that are compiled from R, without `stream`.");
    wait_for_streams(nullptr);
    matched.specialisation = matched.specialisation->checked();
    check.emplace(matched.specialisation->program, matched.objects, Check::Writes::Kept);
  }
  const front::Program& program = matched.specialisation->program;
  if (!program.function.is_kernel) throw ArgumentError("`.kernel` is damaged: it is a routine.");

  runtime::Device& device =
      checks ? cpu::device() : choose_device(matched, device_name, queue.get());
  runtime::LaunchShape shape = plan_shape(*matched.specialisation, device, request);
  if (!queue) {
    wait_for_streams(&device);
  } else if (const front::Input* input = find_written_vector(matched)) {
    throw ArgumentError("With `stream`, the kernel can write only to gpuArrays, and `" +
                        input->source.name + "` is not one. Make it one with `gpuArray()`.");
  }
  Arguments arguments(matched, device, shape);
  if (shape.is_empty()) return arguments.results();
  auto code = find_code(kernel, *matched.specialisation, device, request, arguments, shape);

  if (RaceScreen* races = matched.specialisation->races.get();
      races != nullptr && race_check == RaceCheck::Sampled)
    races->screen(matched, arguments, shape);
  // Looking up an option is a fair part of a small launch, so each device reads only its own.
  if (device.info().shares_host_memory) apply_thread_limit();
  RInterrupter interrupter;
  if (queue) {
    const Rcpp::Shield<SEXP> results(arguments.results());
    queue->launch({{matched.kept(), shape, {}, {}}, matched.objects, std::move(arguments), code},
                  interrupter);
    interrupter.resume();
    return results;
  }
  if (check) check->listen(arguments.slots());
  runtime::Report report;
  {
    const Step step("launch", program.function.name, &device);
    report = code->launch(shape.grid, arguments.slots(), interrupter);
  }
  interrupter.resume();
  arguments.printed().show(program);
  if (check) check->finish(shape);
  raise(program, report, shape);
  return arguments.results();
}

}  // namespace

SEXP launch(SEXP kernel, SEXP given, const LaunchOptions& options) {
  const std::vector<SEXP> arguments = match_arguments(definition_of(kernel), given);
  try {
    return launch_matched(kernel, arguments, options);
  } catch (const ArgumentError&) {
    blame_damaged_argument(definition_of(kernel), arguments);
    throw;
  }
}

void check_declared_types(SEXP function) {
  const std::optional<Kept> kept = general_program(function);
  if (!kept || kept->specialisation->program.function.scratch.empty()) return;
  ir::Function sized = kept->specialisation->program.function;
  passes::size_scratch(sized);
}

}  // namespace gk
