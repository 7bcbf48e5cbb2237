// Driver API: occupancy and launches.
#include <algorithm>
#include <cfenv>
#include <cstdlib>

#include "driver.h"
#include "scheduler.h"

namespace ptxsim {
namespace {

uint32_t blocks_per_multiprocessor(const Kernel& kernel, uint64_t threads,
                                   uint64_t dynamic_shared) {
  if (threads > kernel.max_threads || dynamic_shared > kernel.max_dynamic_shared_bytes) return 0;
  const uint64_t shared =
      kReservedSharedBytes + kernel.program.static_shared_bytes + dynamic_shared;
  return std::min<uint64_t>({kMaxBlocksPerMultiprocessor,
                             kMaxThreadsPerMultiprocessor / round_up(threads, kWarpSize),
                             kSharedBytesPerMultiprocessor / round_up(shared, 128)});
}

void check_shape(const Kernel& kernel, const Dim3& grid, const Dim3& block,
                 uint32_t dynamic_shared) {
  for (int axis = 0; axis < 3; ++axis) {
    check(grid[axis] > 0 && grid[axis] <= kMaxGrid[axis]);
    check(block[axis] > 0 && block[axis] <= kMaxBlock[axis]);
  }
  check(volume(block) <= kernel.max_threads);
  check(volume(kernel.required_block) == 0 || block == kernel.required_block);
  check(dynamic_shared <= kernel.max_dynamic_shared_bytes);
}

// `extra` holds pairs of a key and a value, which give the parameters as one buffer.
void copy_packed_parameters(void** extra, std::vector<uint8_t>& bytes) {
  constexpr uintptr_t kBufferPointer = 1, kBufferSize = 2;
  const uint8_t* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    check(key == kBufferPointer || key == kBufferSize);
    if (key == kBufferPointer) buffer = static_cast<const uint8_t*>(extra[1]);
    if (key == kBufferSize) size = static_cast<const size_t*>(extra[1]);
  }
  if (bytes.empty()) return;
  check(buffer && size && *size >= bytes.size());
  std::copy_n(buffer, bytes.size(), bytes.begin());
}

std::vector<uint8_t> pack_parameters(const Program& program, void** pointers, void** extra) {
  check(!(pointers && extra));
  std::vector<uint8_t> bytes(program.parameter_bytes, kPoisonByte);
  if (extra) {
    copy_packed_parameters(extra, bytes);
    return bytes;
  }
  for (const Extent& parameter : program.kernel.parameters) {
    check(pointers && *pointers);
    std::memcpy(bytes.data() + parameter.offset, *pointers++, parameter.size);
  }
  return bytes;
}

// Read at each launch, so that one process can try several orders.
uint64_t seed() {
  const char* text = std::getenv("PTXSIM_SEED");
  return text ? std::strtoull(text, nullptr, 10) : 0;
}

// A kernel neither sees nor changes the caller's rounding mode and exception flags.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

// As on a real device, a launch that faults succeeds, and later calls report the fault.
void execute(Context& context, const Kernel& kernel, Launch& launch, uint32_t capacity) {
  const DefaultFloatEnvironment environment;
  const auto start = std::chrono::steady_clock::now();
  try {
    run_grid(launch, capacity, seed());
  } catch (const Error& fault) {
    std::fprintf(stderr, "ptxsim: kernel %s, %s\n", kernel.name.c_str(), fault.message.c_str());
    context.fault = fault.result;
  }
  ++driver().launches;
  driver().atomics += launch.atomics;
  if (!std::getenv("PTXSIM_STATS")) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "ptxsim: kernel %s ran %llu instructions in %.6f s\n", kernel.name.c_str(),
               static_cast<unsigned long long>(launch.instructions), elapsed.count());
}

Result launch_kernel(Handle function, const Dim3& grid, const Dim3& block, uint32_t dynamic_shared,
                     Handle stream, void** pointers, void** extra, bool cooperative) {
  return in_context([&](Context& context) {
    const Kernel& kernel = *look_up(context.kernels, function);
    context.check_stream(stream);
    check_shape(kernel, grid, block, dynamic_shared);
    const uint32_t capacity =
        kMultiprocessors * blocks_per_multiprocessor(kernel, volume(block), dynamic_shared);
    check(!cooperative || volume(grid) <= capacity, kCooperativeLaunchTooLarge);
    Launch launch{kernel.program,
                  driver().memory,
                  context.device,
                  grid,
                  block,
                  dynamic_shared,
                  pack_parameters(kernel.program, pointers, extra)};
    execute(context, kernel, launch, capacity);
  });
}

}  // namespace

PTXSIM_API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle function, int threads,
                                                       size_t dynamic_shared) {
  return in_context([&](Context& context) {
    const Kernel& kernel = *look_up(context.kernels, function);
    check(threads > 0);
    put(blocks, blocks_per_multiprocessor(kernel, threads, dynamic_shared));
  });
}

PTXSIM_API cuOccupancyMaxPotentialBlockSize(int* min_grid, int* block, Handle function,
                                            size_t (*shared_for)(int), size_t dynamic_shared,
                                            int limit) {
  return in_context([&](Context& context) {
    const Kernel& kernel = *look_up(context.kernels, function);
    check(min_grid && block && limit >= 0);
    const int largest = limit > 0 ? std::min<int>(limit, kernel.max_threads) : kernel.max_threads;
    *min_grid = *block = 0;
    int most_resident = 0;
    for (int threads = largest; threads > 0; threads = round_up(threads, kWarpSize) - kWarpSize) {
      const int blocks = blocks_per_multiprocessor(
          kernel, threads, shared_for ? shared_for(threads) : dynamic_shared);
      if (blocks * threads <= most_resident) continue;
      most_resident = blocks * threads;
      *min_grid = blocks * kMultiprocessors;
      *block = threads;
    }
  });
}

PTXSIM_API cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned dynamic_shared, Handle stream, void** parameters, void** extra) {
  return launch_kernel(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                       dynamic_shared, stream, parameters, extra, false);
}

PTXSIM_API cuLaunchCooperativeKernel(Handle function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned dynamic_shared, Handle stream,
                                     void** parameters) {
  return launch_kernel(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                       dynamic_shared, stream, parameters, nullptr, true);
}

}  // namespace ptxsim
