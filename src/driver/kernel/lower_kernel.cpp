#include "driver/kernel/lower_kernel.h"

#include <algorithm>

#include "driver/foreign_source.h"
#include "driver/kernel/foreign_kernel.h"
#include "passes/array/plan.h"
#include "passes/scalar/passes.h"

namespace gk {
namespace {

// The race checker describes an element by its array's extents, so any that fusion has replaced are
// dropped from the sites.
void lower_array_operations(front::Program& program) {
  array_passes::lower_in_thread(program.function);
  const ir::Function& f = program.function;
  const auto lasts = [&](ir::Value extent) {
    const auto is_it = [&](const ir::Parameter& parameter) { return parameter.value == extent; };
    return f.is_constant(extent) || std::any_of(f.parameters.begin(), f.parameters.end(), is_it);
  };
  for (front::Site& site : program.sites) {
    if (site.array && !std::all_of(site.array->extents.begin(), site.array->extents.end(), lasts))
      site.array->extents.clear();
  }
}

// Linked CUDA C++ may read the shape of the launch, or wait for the block.
bool calls_linked_code(const ir::Function& function) {
  return !function.routines.empty() && !function.linked.empty();
}

}  // namespace

Kept lower_kernel(const LoweringRequest& request) {
  if (is_foreign_kernel(request.object)) return specialise_foreign(request.object);
  LoweredProgram lowered = lower_definition(request);
  front::Program& program = lowered.program;
  if (program.function.is_whole_function)
    throw ArgumentError("The kernel is damaged: it has become a whole function.");
  const bool is_linked = calls_linked_code(program.function);
  program.needs_whole_blocks = program.needs_whole_blocks || is_linked;
  // The checker cannot follow linked code, and needs sites, which the C ABI leaves out.
  auto race_screen =
      is_linked || program.function.c_abi ? nullptr : std::make_unique<RaceScreen>(program);
  if (ir::latest_phase(program.function) <= ir::Phase::Memory) lower_array_operations(program);
  const auto made = std::make_shared<KernelSpecialisation>(std::move(program));
  made->race_screen = std::move(race_screen);
  return {made, lowered.keeper};
}

std::optional<Kept> general_program(SEXP function) {
  if (front::r::element(definition_of(function), "types") != R_NilValue ||
      is_foreign_kernel(function))
    return lower_kernel({function, std::nullopt, nullptr});
  auto last = last_used(function, lower_kernel);
  return last ? std::optional(Kept{std::move(last), R_NilValue}) : std::nullopt;
}

void check_declared_types(SEXP function) {
  const std::optional<Kept> kept = general_program(function);
  if (!kept || kept->specialisation->program.function.scratch.empty()) return;
  ir::Function sized = kept->specialisation->program.function;
  passes::size_scratch(sized);
}

}  // namespace gk
