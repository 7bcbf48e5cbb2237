#include "driver/kernel/launch.h"

#include "driver/choose_device.h"
#include "driver/foreign_source.h"
#include "driver/interrupter.h"
#include "driver/kernel/checked_launch.h"
#include "driver/kernel/lower_kernel.h"
#include "driver/profile.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

runtime::Device& device_of_stream(const Queue& queue, SEXP name) {
  if (name != R_NilValue && &find_device(name) != &queue.device())
    throw ArgumentError("`stream` is on " + queue.device().info().id + ", but `device` is not.");
  return queue.device();
}

std::shared_ptr<Specialisation> with_race_checker(KernelSpecialisation& code) {
  if (!code.instrumented)
    code.instrumented = std::make_shared<KernelSpecialisation>(instrumented(code.program));
  return code.instrumented;
}

runtime::LaunchShape plan_shape(const Specialisation& code, const runtime::Device& device,
                                const runtime::LaunchRequest& request) {
  runtime::LaunchShape shape = runtime::plan_launch(device, request);
  if (!code.program.needs_whole_blocks) shape.threads = request.threads;
  return shape;
}

// If the user gave no block, the code that was compiled for the default one may show that another
// has better occupancy. Then `shape` is changed.
std::shared_ptr<runtime::Executable> find_variant(SEXP kernel, KernelSpecialisation& code,
                                                  runtime::Device& device,
                                                  const LaunchOptions& options,
                                                  const Arguments& arguments,
                                                  runtime::LaunchShape& shape) {
  const runtime::Backend backend = backend_for(device, kernel);
  const runtime::LaunchRequest& request = options.shape;
  const auto find = [&] {
    return code.variants.find(device, backend, shape, arguments.slots(), arguments.has_aliases(),
                              /*may_slice=*/!options.queue && !is_foreign_kernel(kernel));
  };
  auto executable = find();
  if (!request.threads || request.block) return executable;
  const std::optional<ir::Dim3> block = executable->better_block(*request.threads);
  if (!block) return executable;
  shape = plan_shape(code, device, {std::nullopt, block, request.threads});
  return find();
}

SEXP launch_matched(SEXP kernel, const std::vector<SEXP>& given, const LaunchOptions& options) {
  const auto& [request, device_name, queue, race_check] = options;
  const bool checks = race_check == RaceCheck::Full;
  Matched matched = specialise(kernel, given, lower_kernel);
  const Rcpp::Shield<SEXP> objects(matched.objects);
  std::optional<CheckedLaunch> check;
  if (checks) {
    if (queue || is_foreign_kernel(kernel))
      throw ArgumentError("`check` is for kernels that are compiled from R, without `stream`.");
    wait_for_streams(nullptr);
    matched.specialisation = with_race_checker(matched.as<KernelSpecialisation>());
    check.emplace(matched.specialisation->program, matched.objects, CheckedLaunch::Writes::Kept);
  }
  KernelSpecialisation& specialisation = matched.as<KernelSpecialisation>();
  const front::Program& program = specialisation.program;
  if (!program.function.is_kernel) throw ArgumentError("`.kernel` is damaged: it is a routine.");

  runtime::Device& device = checks  ? cpu::device()
                            : queue ? device_of_stream(*queue, device_name)
                                    : choose_device(matched, device_name);
  runtime::LaunchShape shape = plan_shape(specialisation, device, request);
  if (!queue) {
    wait_for_streams(&device);
  } else if (const front::Input* input = find_written_vector(matched)) {
    throw ArgumentError("With `stream`, the kernel can write only to gpuArrays, and `" +
                        input->source.name + "` is not one. Make it one with `gpuArray()`.");
  }
  std::optional<Arguments> bound;
  try {
    bound.emplace(matched, device, shape);
  } catch (const DeviceError&) {
    // If a GPU that nobody asked for has no room for the arguments, the CPU runs the kernel.
    if (queue || &device == &cpu::device() || is_foreign_kernel(kernel) ||
        requested_device(matched, device_name) != nullptr)
      throw;
    const Rcpp::Shield<SEXP> host(Rcpp::wrap(cpu::device().info().id));
    return launch_matched(kernel, given, {request, host, nullptr, race_check});
  }
  Arguments& arguments = *bound;
  if (shape.is_empty()) return arguments.results();
  auto code = find_variant(kernel, specialisation, device, options, arguments, shape);

  if (specialisation.race_screen && race_check == RaceCheck::Sampled)
    specialisation.race_screen->screen(matched, arguments, shape);
  apply_options(device);
  RInterrupter interrupter;
  if (queue) {
    const Rcpp::Shield<SEXP> results(arguments.results());
    queue->launch({{matched.kept(), shape, {}, {}}, matched.objects, std::move(arguments), code},
                  interrupter);
    interrupter.resume();
    return results;
  }
  if (check) check->start_checker(arguments.slots());
  runtime::Report report;
  {
    const ProfiledPlace here({R_NilValue, program.srcref});
    const Step step("launch", program.function.name, &device);
    profile_threads(ir::volume(shape.grid) * ir::volume(shape.block));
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
  const std::vector<SEXP> arguments = match_arguments(kernel, given);
  try {
    return launch_matched(kernel, arguments, options);
  } catch (const ArgumentError&) {
    blame_damaged_argument(kernel, arguments);
    throw;
  }
}

}  // namespace gk
