// Finding the GPUs.
#include <array>

#include "ir/error.h"
#include "targets/nvidia/nvidia.h"
#include "targets/nvidia/runtime/gpu.h"

namespace gk::nvidia {
namespace {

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
  info.processors = get(Attribute::Processors);
  info.resident_threads = get(Attribute::ResidentThreads);
  info.memory_bytes = static_cast<std::int64_t>(memory);
  info.max_block_threads = get(Attribute::MaxBlockThreads);
  info.max_block = {get(Attribute::MaxBlockX), get(Attribute::MaxBlockY),
                    get(Attribute::MaxBlockZ)};
  info.max_grid = {get(Attribute::MaxGridX), get(Attribute::MaxGridY), get(Attribute::MaxGridZ)};
  return std::make_unique<Gpu>(handle, std::move(info), *arch);
}

struct Census {
  std::vector<runtime::Device*> devices;
  std::string why_none;
};

Census take_census() {
  Census census;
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
        census.devices.push_back(gpu.release());
      } else {
        problem = "The GPU is too old.";
      }
    } catch (const DeviceError& error) {
      problem = error.what();
    }
  }
  if (census.devices.empty()) {
    census.why_none = problem + " Running on a GPU takes an NVIDIA card (" + oldest_arch().name() +
                      " or later) and its driver; device = \"cpu\" needs neither.";
  }
  return census;
}

// Never destroyed: kernels and arrays may outlive static objects, and so may need their devices.
const Census& census() {
  static const Census* const taken = new Census(take_census());
  return *taken;
}

}  // namespace

const std::vector<runtime::Device*>& devices() { return census().devices; }

std::string why_no_devices() { return census().why_none; }

}  // namespace gk::nvidia
