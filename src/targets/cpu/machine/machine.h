// The processor that kernels are compiled for.
#pragma once

#include <cstdint>
#include <string>

namespace llvm {
class TargetMachine;
}

namespace gk::cpu {

// The vector instructions that we tell apart. Avx2 includes FMA.
enum class Isa : std::uint8_t { Other, Neon, Sse2, Sse4, Avx, Avx2, Avx512 };

struct Machine {
  std::string name;      // LLVM's.
  std::string features;  // In LLVM's names, sorted.
  Isa isa = Isa::Other;
  llvm::TargetMachine* code_generator = nullptr;  // Lasts as long as the process.

  int register_bits() const {
    if (isa == Isa::Avx512) return 512;
    return isa == Isa::Avx2 ? 256 : 128;
  }
  bool has_fma() const { return isa == Isa::Avx512 || isa == Isa::Avx2 || isa == Isa::Neon; }
};

const Machine& host_machine();

// The host, unless the environment variable GPUKERNEL_CPU names another CPU. Throws DeviceError if
// the host cannot run that one's code.
const Machine& chosen_machine();

}  // namespace gk::cpu
