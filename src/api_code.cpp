// A module's code in each form, each stage of a kernel, and what a kernel takes of a device.
#include <deque>

#include "api.h"
#include "driver/choose_device.h"
#include "driver/specialise.h"
#include "passes/scalar/passes.h"
#include "targets/cpu/cpu.h"
#include "targets/nvidia/nvidia.h"
#include "targets/nvidia/toolkit/jitlink.h"

namespace gk {
namespace {

[[noreturn]] void refuse_untyped(SEXP function) {
  throw ArgumentError("The kernel `" +
                      front::r::text(front::r::element(definition_of(function), "name")) +
                      "` has no code yet. Give it `types`, or launch it once.");
}

// A module's functions through the passes, assuming nothing of any launch.
class ModuleCode {
 public:
  ModuleCode(const std::string& id, const std::string& layout, const Rcpp::List& functions)
      : source_{id, layout, {}} {
    for (SEXP function : functions) {
      const std::optional<Kept> kept = general_program(function);
      if (!kept) refuse_untyped(function);
      passes::optimise(code_.emplace_back(kept->specialisation->program.function),
                       passes::Threads::InWarps);
      source_.functions.push_back(&code_.back());
    }
  }

  const nvidia::ModuleSource& source() const { return source_; }

 private:
  std::deque<ir::Function> code_;
  nvidia::ModuleSource source_;
};

// The program that last ran, or the one for the declared types.
Kept described_program(SEXP function) {
  if (auto last = last_launched(function)) return {std::move(last), R_NilValue};
  const std::optional<Kept> general = general_program(function);
  if (!general) refuse_untyped(function);
  return *general;
}

ir::Function for_cpu(ir::Function kernel) {
  if (!kernel.block_size) kernel.block_size = cpu::device().choose_block({1, 1, 1});
  passes::optimise(kernel, passes::Threads::InLanes);
  return kernel;
}

// Chooses the kernel's block, if it has none, as a launch would.
std::optional<runtime::Resources> resources_of(const Specialisation& code, ir::Function& kernel,
                                               runtime::Device& device, runtime::Backend backend) {
  constexpr ir::Dim3 kRow = {1, 1, 1};
  const bool is_open = !kernel.block_size;
  if (is_open) kernel.block_size = device.choose_block(kRow);
  const auto executable = code.compile(kernel, device, backend);
  const std::optional<ir::Dim3> better = is_open ? executable->better_block(kRow) : std::nullopt;
  if (!better) return executable->resources();
  kernel.block_size = better;
  return resources_of(code, kernel, device, backend);
}

}  // namespace
}  // namespace gk

// [[Rcpp::export(rng = false)]]
Rcpp::String module_llvm(std::string id, std::string layout, Rcpp::List functions) {
  using namespace gk;
  return with_conditions(
      [&] { return utf8(nvidia::llvm_text(ModuleCode(id, layout, functions).source())); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String module_ptx(std::string id, std::string layout, Rcpp::List functions, std::string arch,
                        SEXP backend) {
  using namespace gk;
  return with_conditions([&] {
    return utf8(nvidia::generate_ptx(ModuleCode(id, layout, functions).source(), arch,
                                     find_backend(backend)));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String text_ptx(std::string text, std::string arch, SEXP backend) {
  using namespace gk;
  return with_conditions(
      [&] { return utf8(nvidia::generate_ptx(text, arch, find_backend(backend))); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String nvvm_dialect(std::string text) {
  return gk::with_conditions([&] { return gk::utf8(gk::nvidia::to_nvvm_dialect(text)); });
}

// [[Rcpp::export(rng = false)]]
void check_layout(std::string layout) {
  gk::with_conditions([&] { gk::nvidia::check_data_layout(layout); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String kernel_stage(SEXP compiled, std::string stage) {
  using namespace gk;
  return with_conditions([&] {
    const ir::Function kernel = for_cpu(described_program(compiled).specialisation->as_launched());
    return utf8(stage == "ir"    ? ir::print(kernel)
                : stage == "asm" ? cpu::assembly(kernel)
                                 : cpu::llvm_text(kernel));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector module_lto_ir(std::string id, std::string layout, Rcpp::List functions,
                              std::string arch) {
  using namespace gk;
  return with_conditions([&] {
    return raw_bytes(nvidia::generate_lto_ir(ModuleCode(id, layout, functions).source(), arch));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector ptx_cubin(std::string ptx, std::string arch) {
  return gk::with_conditions([&] { return gk::raw_bytes(gk::nvidia::assemble(ptx, arch)); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List kernel_info(SEXP compiled, SEXP block, SEXP device_name) {
  using namespace gk;
  using Rcpp::Named;
  return with_conditions([&] {
    runtime::Device& device = find_device(device_name);
    const Kept kept = described_program(compiled);
    const Specialisation& code = *kept.specialisation;
    ir::Function kernel = block == R_NilValue ? code.as_launched() : code.program.function;
    if (block != R_NilValue)
      kernel.block_size =
          runtime::plan_launch(device, {{}, read_shape(block, "blockDim"), {}}).block;
    const runtime::Resources used =
        resources_of(code, kernel, device, find_backend(field(compiled, Rf_install("backend"))))
            .value_or(runtime::Resources{NA_INTEGER, NA_INTEGER, NA_INTEGER, NA_INTEGER, NA_REAL});
    const ir::Dim3 shape = kernel.block_size.value();
    return Rcpp::List::create(
        Named("device") = device.info().id,
        Named("blockDim") = Rcpp::IntegerVector(shape.begin(), shape.end()),
        Named("registers") = used.registers, Named("sharedBytes") = used.shared_bytes,
        Named("localBytes") = used.local_bytes, Named("maxThreads") = used.max_threads,
        Named("occupancy") = used.occupancy,
        Named("lanes") = Rf_inherits(compiled, "gpukernel_cuda")
                             ? NA_INTEGER
                             : cpu::lane_count(for_cpu(kernel)));
  });
}
