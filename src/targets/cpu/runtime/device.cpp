// The host behind the device interface.
#include <llvm/Config/llvm-config.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "targets/common/limits.h"
#include "targets/common/llvm_stamp.h"
#include "targets/cpu/codegen/lanes.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/machine/machine.h"
#include "targets/cpu/math/sleef_math.h"
#include "targets/cpu/runtime/buffer.h"
#include "targets/cpu/runtime/cgroup.h"
#include "targets/cpu/runtime/loaded_kernel.h"
#include "targets/cpu/runtime/workers.h"

namespace gk::cpu {
namespace {

using runtime::Dim3;

// Where the system gives the maker's name for the processor.
std::string model_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.rfind("model name", 0) == 0 && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return host_machine().name;
}

runtime::Speeds speeds_of(const Machine& machine) {
  constexpr double kCycles = 3;
  runtime::Speeds speeds;
  speeds.thread_work = kCycles;
  speeds.processor_work = speeds.processor_double_work = kCycles * machine.register_bits() / 64;
  speeds.memory_bytes = 100;
  speeds.processor_bytes = 10;
  speeds.processor_cache_bytes = 1 << 20;
  speeds.launch_time = 3000;
  return speeds;
}

runtime::DeviceInfo describe_host() {
  runtime::DeviceInfo info;
  info.id = "cpu";
  info.name = model_name();
  info.arch = host_machine().name;
  info.kind = runtime::DeviceKind::Cpu;
  info.warp_size = targets::kWarpSize;
  info.processors = core_count();
  info.memory_bytes = std::min(std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                               cgroup_memory_bytes().value_or(INT64_MAX));
  info.max_block_threads = targets::kMaxBlockThreads;
  info.max_block = {targets::kMaxBlockThreads, targets::kMaxBlockThreads, 64};
  info.max_grid = {INT32_MAX, INT32_MAX, INT32_MAX};
  info.shares_host_memory = true;
  info.speeds = speeds_of(host_machine());
  return info;
}

class HostDevice final : public runtime::Device {
 public:
  const runtime::DeviceInfo& info() const override { return info_; }

  // Processors of one name may differ in their features. The code calls SLEEF's functions by name.
  std::string code_target(runtime::Backend /*backend*/) const override {
    static const std::string libraries =
        targets::llvm_stamp() + runtime::disk::library_stamp(find_sleef_symbol("Sleef_exp_u10"));
    const Machine& machine = chosen_machine();
    return machine.name + ' ' + machine.features + libraries;
  }

  std::unique_ptr<runtime::Buffer> allocate(std::size_t bytes) override {
    return allocate_buffer(bytes);
  }

  Dim3 choose_block(const Dim3& /*threads*/) const override {
    return {widest_group(host_machine()), 1, 1};
  }

  runtime::MachineCode compile(const ir::Function& kernel, runtime::Backend /*backend*/) override {
    return compile_object(kernel);
  }

  std::unique_ptr<runtime::Executable> load(const ir::Function& kernel,
                                            const runtime::MachineCode& code) override {
    return std::make_unique<LoadedKernel>(kernel, code);
  }

 private:
  const runtime::DeviceInfo info_ = describe_host();
};

class HostPlatform final : public runtime::Platform {
 public:
  Naming naming() const override { return {"cpu", /*is_numbered=*/false}; }
  const std::vector<runtime::Device*>& devices() override { return devices_; }
  std::vector<runtime::Component> probe_components() override {
    return {{"LLVM", LLVM_VERSION_STRING, "", ""}};
  }

 private:
  const std::vector<runtime::Device*> devices_ = {&device()};
};

}  // namespace

runtime::Platform& platform() {
  static HostPlatform host;
  return host;
}

runtime::Device& device() {
  static HostDevice host;
  return host;
}

int lane_count(const ir::Function& kernel) { return choose_lanes(kernel, chosen_machine()); }

}  // namespace gk::cpu
