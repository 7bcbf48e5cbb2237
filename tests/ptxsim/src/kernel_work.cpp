#include "kernel_work.h"

#include <algorithm>
#include <cfenv>
#include <cstdlib>

#include "cost_model.h"
#include "scheduler.h"

namespace ptxsim {
namespace {

void check_shape(const Kernel& kernel, const Shape& shape) {
  const auto& [grid, block, dynamic_shared, is_cooperative] = shape;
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

// The environment is read at each launch, so that one process can try several settings.
uint64_t seed() {
  const char* text = std::getenv("PTXSIM_SEED");
  return text ? std::strtoull(text, nullptr, 10) : 0;
}

// Whether `variable` is set to `other` and not to `usual`.
bool departs(const char* variable, std::string_view usual, std::string_view other) {
  const char* text = std::getenv(variable);
  if (!text || !*text || text == usual) return false;
  if (text == other) return true;
  std::fprintf(stderr, "ptxsim: %s must be %s or %s\n", variable, usual.data(), other.data());
  throw Error{kInvalidValue};
}

// All that is settled when a launch is queued.
struct Order {
  Handle function;
  Shape shape;
  std::vector<uint8_t> parameters;
  Schedule schedule;
  bool has_weak_memory;
};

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

// Throws the kernel's fault.
void execute(Context& context, const Order& order, Step& step) {
  if (!context.kernels.count(order.function))
    throw Error{kLaunchFailed, "kernel " + step.name + " was unloaded"};
  const DefaultFloatEnvironment environment;
  Meter meter;
  const bool is_metered = driver().timeline.is_tracing() || card().watchdog_seconds > 0;
  Launch launch{context.kernels[order.function]->program,
                driver().memory,
                context.device,
                order.shape.grid,
                order.shape.block,
                order.shape.dynamic_shared_bytes,
                order.parameters,
                order.shape.is_cooperative,
                order.has_weak_memory,
                is_metered ? &meter : nullptr};
  ++driver().launches;
  try {
    run_grid(launch, order.schedule);
    step.counts = meter.counts();
    check_watchdog(demand_of(step).longest());
  } catch (const Error& fault) {
    throw Error{fault.result, "kernel " + step.name + ", " + fault.message};
  }
  driver().atomics += launch.atomics;
}

}  // namespace

uint32_t blocks_per_multiprocessor(const Kernel& kernel, uint64_t threads,
                                   uint64_t dynamic_shared) {
  if (threads > kernel.max_threads || dynamic_shared > kernel.max_dynamic_shared_bytes) return 0;
  const uint64_t shared =
      card().reserved_shared_bytes() + kernel.program.static_shared_bytes + dynamic_shared;
  return std::min<uint64_t>({card().resident_blocks,
                             card().resident_threads / round_up(threads, kWarpSize),
                             card().shared_bytes / round_up(std::max<uint64_t>(shared, 1), 128)});
}

Work kernel_work(Context& context, Handle function, const Shape& shape, void** pointers,
                 void** extra) {
  const Kernel& kernel = *look_up(context.kernels, function);
  check_shape(kernel, shape);
  const uint32_t capacity =
      card().multiprocessors *
      blocks_per_multiprocessor(kernel, volume(shape.block), shape.dynamic_shared_bytes);
  check(!shape.is_cooperative || volume(shape.grid) <= capacity, kCooperativeLaunchTooLarge);
  Memory& memory = driver().memory;
  memory.resize_stacks(context.device, std::max(memory.stack_bytes(context.device),
                                                kernel.program.kernel.frame_size));
  Order order{function,
              shape,
              pack_parameters(kernel.program, pointers, extra),
              {capacity, seed(), departs("PTXSIM_SCHEDULE", "converged", "scattered")},
              !departs("PTXSIM_MEMORY", "weak", "strong")};
  Step step{Action::kLaunch, kernel.name};
  step.blocks = volume(shape.grid);
  step.block_threads = volume(shape.block);
  step.resident_blocks = std::min<uint64_t>(step.blocks, capacity);
  return {std::move(step),
          [&context, order = std::move(order)](Step& done) { execute(context, order, done); }};
}

}  // namespace ptxsim
