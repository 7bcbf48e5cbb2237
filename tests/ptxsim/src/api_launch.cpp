// Driver API: occupancy and launches.
#include "bits.h"
#include "kernel_work.h"

namespace ptxsim {
namespace {

Result launch_kernel(Handle function, const Shape& shape, Handle stream, void** pointers,
                     void** extra) {
  return in_context([&](Context& context) {
    submit(context.stream(stream), kernel_work(context, function, shape, pointers, extra));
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
      *min_grid = blocks * card().multiprocessors;
      *block = threads;
    }
  });
}

PTXSIM_API cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned dynamic_shared, Handle stream, void** parameters, void** extra) {
  return launch_kernel(function,
                       {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared},
                       stream, parameters, extra);
}

PTXSIM_API cuLaunchCooperativeKernel(Handle function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned dynamic_shared, Handle stream,
                                     void** parameters) {
  return launch_kernel(
      function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared, true},
      stream, parameters, nullptr);
}

}  // namespace ptxsim
