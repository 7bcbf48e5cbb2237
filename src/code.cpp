// Code as text: a module's LLVM IR and PTX, and each stage of a kernel.
#include <deque>

#include "cpu/cpu.h"
#include "devices.h"
#include "kernel.h"
#include "nvidia/nvidia.h"
#include "passes/passes.h"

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
                       passes::Threads::Scalar);
      source_.functions.push_back(&code_.back());
    }
  }

  const nvidia::ModuleSource& source() const { return source_; }

 private:
  std::deque<ir::Function> code_;
  nvidia::ModuleSource source_;
};

// As it last ran, or as it would for its declared types.
ir::Function cpu_kernel(SEXP function) {
  std::shared_ptr<Specialisation> specialisation = last_launched(function);
  const std::optional<Kept> general = specialisation ? std::nullopt : general_program(function);
  if (!specialisation && !general) refuse_untyped(function);
  ir::Function kernel = (general ? general->specialisation : specialisation)->as_launched();
  if (!kernel.block_size) kernel.block_size = cpu::device().choose_block({1, 1, 1});
  passes::optimise(kernel, passes::Threads::InLanes);
  return kernel;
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
    const ir::Function kernel = cpu_kernel(compiled);
    return utf8(stage == "ir"    ? ir::print(kernel)
                : stage == "asm" ? cpu::assembly(kernel)
                                 : cpu::llvm_text(kernel));
  });
}
