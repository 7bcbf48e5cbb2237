#include "targets/cpu/machine/machine.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "codegen/headroom.h"
#include "ir/error.h"

namespace gk::cpu {
namespace {

using Features = std::set<std::string>;

llvm::Triple host_triple() { return llvm::Triple(llvm::sys::getProcessTriple()); }

// The host's triple, in the form that LLVM's registry takes.
auto registry_triple() {
#if LLVM_VERSION_MAJOR >= 21
  return host_triple();
#else
  return host_triple().str();
#endif
}

std::unique_ptr<llvm::TargetMachine> make_code_generator(const std::string& cpu,
                                                         const std::string& features) {
  codegen::require_headroom(codegen::kSetUpBytes);
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const llvm::Triple triple = host_triple();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(registry_triple(), error);
  if (target == nullptr) throw DeviceError("LLVM cannot compile for this processor: " + error);
  // The default for a JIT, the large model, spends an instruction on the address of each constant.
  std::optional<llvm::CodeModel::Model> model;
  if (triple.isX86() || triple.isAArch64()) model = llvm::CodeModel::Small;
  std::unique_ptr<llvm::TargetMachine> generator(target->createTargetMachine(
      registry_triple(), cpu, features, llvm::TargetOptions(), llvm::Reloc::PIC_, model,
      llvm::CodeGenOptLevel::Default, /*JIT=*/true));
  if (!generator) throw DeviceError("LLVM cannot compile for the processor `" + cpu + "`.");
  return generator;
}

Features features_of(const llvm::TargetMachine& generator) {
  const llvm::MCSubtargetInfo& subtarget = *generator.getMCSubtargetInfo();
  Features features;
  for (const llvm::SubtargetFeatureKV& feature : subtarget.getAllProcessorFeatures()) {
    if (subtarget.hasFeature(feature.Value)) features.insert(feature.Key);
  }
  return features;
}

Isa isa_of(const Features& features) {
  const auto has = [&](const char* feature) { return features.count(feature) != 0; };
  if (has("avx512f") && has("avx512dq") && has("avx512vl") && has("avx512bw")) return Isa::Avx512;
  if (has("avx2") && has("fma")) return Isa::Avx2;
  if (has("avx")) return Isa::Avx;
  if (has("sse4.1")) return Isa::Sse4;
  if (has("sse2")) return Isa::Sse2;
  return host_triple().isAArch64() && has("neon") ? Isa::Neon : Isa::Other;
}

Machine describe(std::unique_ptr<llvm::TargetMachine> generator) {
  const Features features = features_of(*generator);
  return {generator->getTargetCPU().str(), llvm::join(features, ","), isa_of(features),
          generator.release()};
}

Machine detect_host() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.AddFeature(feature.first(), feature.second);
  }
  return describe(make_code_generator(llvm::sys::getHostCPUName().str(), features.getString()));
}

Machine stand_in(const std::string& name) {
  const auto refusal = [&](const std::string& reason) {
    return DeviceError("GPUKERNEL_CPU is `" + name + "`, " + reason + ".");
  };
  if (!host_machine().code_generator->getMCSubtargetInfo()->isCPUStringValid(name)) {
    throw refusal("which is not LLVM's name for any processor of this kind");
  }
  // Only on x86 does LLVM list what the host lacks.
  if (!host_triple().isX86() && name != "generic" && name != host_machine().name) {
    throw refusal("but only `generic` is sure to run on this processor");
  }
  std::unique_ptr<llvm::TargetMachine> generator = make_code_generator(name, "");
  const Features wanted = features_of(*generator);
  if (host_triple().getArch() == llvm::Triple::x86_64 && wanted.count("64bit") == 0) {
    throw refusal("which is not a 64-bit processor");
  }
  const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  std::string missing;
  for (const std::string& feature : wanted) {
    const auto found = host.find(feature);
    if (found != host.end() && !found->second) missing += (missing.empty() ? "" : ", ") + feature;
  }
  if (!missing.empty()) throw refusal("but this processor lacks " + missing);
  return describe(std::move(generator));
}

}  // namespace

const Machine& host_machine() {
  static const Machine host = detect_host();
  return host;
}

const Machine& chosen_machine() {
  const char* name = std::getenv("GPUKERNEL_CPU");
  if (name == nullptr || *name == '\0') return host_machine();
  static std::map<std::string, Machine> machines;
  const auto found = machines.find(name);
  if (found != machines.end()) return found->second;
  return machines.emplace(name, stand_in(name)).first->second;
}

}  // namespace gk::cpu
