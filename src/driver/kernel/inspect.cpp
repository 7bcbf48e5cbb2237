#include "driver/kernel/inspect.h"

#include "driver/choose_device.h"
#include "driver/foreign_source.h"
#include "driver/kernel/lower_kernel.h"
#include "passes/scalar/passes.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

Kept typed_program(SEXP function) {
  if (std::optional<Kept> general = general_program(function)) return *std::move(general);
  throw ArgumentError("The kernel `" +
                      front::r::text(front::r::element(definition_of(function), "name")) +
                      "` has no code yet. Give it `types`, or launch it once.");
}

// The specialisation that ran last, or else the one for the declared types.
Kept described_program(SEXP function) {
  if (auto last = last_used(function, lower_kernel)) return {std::move(last), R_NilValue};
  return typed_program(function);
}

const KernelVariants& variants_of(const Kept& kept) {
  return static_cast<const KernelSpecialisation&>(*kept.specialisation).variants;
}

ir::Function optimised_for_cpu(ir::Function kernel) {
  if (!kernel.block_size) kernel.block_size = cpu::device().choose_block({1, 1, 1});
  passes::optimise(kernel, passes::Threads::InLanes);
  return kernel;
}

// Gives the kernel a block, if it has none, as a launch would.
std::optional<runtime::Resources> resources_of(const KernelVariants& variants, ir::Function& kernel,
                                               runtime::Device& device, runtime::Backend backend) {
  constexpr ir::Dim3 kRow = {1, 1, 1};
  const bool is_open = !kernel.block_size;
  if (is_open) kernel.block_size = device.choose_block(kRow);
  const auto executable = variants.compile(kernel, device, backend);
  const std::optional<ir::Dim3> better = is_open ? executable->better_block(kRow) : std::nullopt;
  if (!better) return executable->resources();
  kernel.block_size = better;
  return resources_of(variants, kernel, device, backend);
}

}  // namespace

ModuleCode::ModuleCode(const std::string& id, const std::string& layout,
                       const Rcpp::List& functions)
    : source_{id, layout, {}} {
  for (SEXP function : functions) {
    passes::optimise(code_.emplace_back(typed_program(function).specialisation->program.function),
                     passes::Threads::InWarps);
    source_.functions.push_back(&code_.back());
  }
}

std::string kernel_code(SEXP kernel, const std::string& stage) {
  const ir::Function code = optimised_for_cpu(variants_of(described_program(kernel)).as_launched());
  if (stage == "ir") return ir::print(code);
  return stage == "asm" ? cpu::assembly(code) : cpu::llvm_text(code);
}

KernelInfo describe_kernel(SEXP kernel, std::optional<ir::Dim3> block, runtime::Device& device) {
  const Kept kept = described_program(kernel);
  const KernelVariants& variants = variants_of(kept);
  ir::Function code = block ? kept.specialisation->program.function : variants.as_launched();
  if (block) code.block_size = runtime::plan_launch(device, {{}, block, {}}).block;
  KernelInfo result{};
  result.resources = resources_of(variants, code, device, backend_for(device, kernel));
  result.block = code.block_size.value();
  if (!is_foreign_kernel(kernel)) result.lanes = cpu::lane_count(optimised_for_cpu(code));
  return result;
}

}  // namespace gk
