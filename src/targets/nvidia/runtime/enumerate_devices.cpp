// Finding the GPUs.
#include <array>

#include "ir/error.h"
#include "targets/common/limits.h"
#include "targets/nvidia/runtime/gpu.h"
#include "targets/nvidia/runtime/speeds.h"

namespace gk::nvidia {
namespace {

// A driver need not report the rates, and a virtual GPU may give 0 for them.
Hardware describe_hardware(cuda::Device handle, int capability, int processors) {
  Hardware hardware{capability, processors};
  const auto read = [&](cuda::Attribute attribute, int& field) {
    int value = 0;
    if (driver().device_attribute(&value, attribute, handle) == cuda::kSuccess && value > 0)
      field = value;
  };
  read(cuda::Attribute::ClockRate, hardware.clock_khz);
  read(cuda::Attribute::MemoryClockRate, hardware.memory_clock_khz);
  read(cuda::Attribute::MemoryBusWidth, hardware.memory_bus_bits);
  read(cuda::Attribute::SingleToDoubleRatio, hardware.single_to_double_ratio);
  return hardware;
}

// Null if the GPU is too old.
std::unique_ptr<Gpu> describe_gpu(int ordinal) {
  using cuda::Attribute;
  constexpr const char* kAction = "ask the driver about a GPU";
  cuda::Device handle = 0;
  check(driver().device(&handle, ordinal), kAction);
  const auto get = [&](Attribute attribute) { return device_attribute(handle, attribute); };
  const int number = 10 * get(Attribute::CapabilityMajor) + get(Attribute::CapabilityMinor);
  const Arch* arch = newest_arch_for(number);
  if (!arch) return nullptr;

  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size() - 1, handle), kAction);
  std::size_t memory = 0;
  check(driver().device_memory(&memory, handle), kAction);
  runtime::DeviceInfo info;
  info.id = "cuda:" + std::to_string(ordinal);
  info.name = name.data();
  info.arch = arch->name();
  info.kind = runtime::DeviceKind::Gpu;
  info.has_resident_launch = get(Attribute::HasCooperativeLaunch) != 0;
  info.has_watchdog = get(Attribute::HasWatchdog) != 0;
  info.has_asynchronous_streams = true;
  info.has_vendor_backend = true;
  info.loads_images = true;
  info.warp_size = targets::kWarpSize;
  int version = 0;
  check(driver().version(&version), kAction);
  info.max_parameter_bytes = version >= Gpu::kDriverOfLongParameters ? Gpu::kLongParameterBytes
                                                                     : Gpu::kUsualParameterBytes;
  info.processors = get(Attribute::Processors);
  info.resident_threads = get(Attribute::ResidentThreads);
  info.memory_bytes = static_cast<std::int64_t>(memory);
  info.max_block_threads = get(Attribute::MaxBlockThreads);
  info.max_block = {get(Attribute::MaxBlockX), get(Attribute::MaxBlockY),
                    get(Attribute::MaxBlockZ)};
  info.max_grid = {get(Attribute::MaxGridX), get(Attribute::MaxGridY), get(Attribute::MaxGridZ)};
  info.speeds = speeds_of(describe_hardware(handle, number, info.processors));
  return std::make_unique<Gpu>(handle, std::move(info), *arch);
}

DeviceList list_gpus() {
  DeviceList list;
  std::string problem = "The NVIDIA driver found no GPU.";
  int count = 0;
  try {
    check(driver().device_count(&count), "count the GPUs");
  } catch (const DeviceError& error) {
    problem = error.what();
    count = 0;
  }
  // One GPU that cannot be used does not hide the others.
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      if (auto gpu = describe_gpu(ordinal)) {
        list.devices.push_back(gpu.release());
      } else {
        problem = "The GPU is too old.";
      }
    } catch (const DeviceError& error) {
      problem = error.what();
    }
  }
  if (list.devices.empty()) {
    list.why_none = problem + " Running on a GPU takes an NVIDIA card (" + oldest_arch().name() +
                    " or later) and its driver; device = \"cpu\" needs neither.";
  }
  return list;
}

// Never destroyed: kernels and arrays may outlive static objects, and need their devices.
const DeviceList* known_devices = nullptr;

}  // namespace

const DeviceList& enumerate_devices() {
  if (known_devices == nullptr) known_devices = new DeviceList(list_gpus());
  return *known_devices;
}

bool has_enumerated_devices() { return known_devices != nullptr; }

const runtime::DeviceInfo& presumed_gpu() {
  static const runtime::DeviceInfo presumed = [] {
    const Hardware hardware;
    runtime::DeviceInfo info;
    info.id = "cuda";
    info.kind = runtime::DeviceKind::Gpu;
    info.processors = hardware.processors;
    info.memory_bytes = INT64_MAX;
    info.speeds = speeds_of(hardware);
    return info;
  }();
  return presumed;
}

}  // namespace gk::nvidia
