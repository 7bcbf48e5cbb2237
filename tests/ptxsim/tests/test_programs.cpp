// Runs the kernels of programs.cu, both optimised and not.
#include <algorithm>
#include <numeric>

#include "harness.h"

namespace {

CUmodule module;

CUfunction kernel(const char* name) { return find_kernel(module, name); }

bool add_for_each_build(const std::string& name, void (*body)()) {
  for (const std::string build : {"nvcc", "debug"}) {
    add_test(name + " (" + build + ")", [=] {
      use_device(0);
      module = load_file("programs." + build + ".ptx");
      body();
    });
  }
  return true;
}

#define PROGRAM_TEST(name)                                   \
  void name();                                               \
  const bool name##_added = add_for_each_build(#name, name); \
  void name()

void set_seed(int seed) { set_variable("PTXSIM_SEED", std::to_string(seed)); }

template <class T>
std::vector<T> sequence(size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

PROGRAM_TEST(each_thread_of_a_3d_grid_runs_once) {
  const size_t total = 4 * 3 * 2 * 5 * 3 * 7;
  const Buffer<unsigned> counts(total);
  CUdeviceptr address = counts.address();
  void* arguments[] = {&address};
  for (int seed = 0; seed < 5; ++seed) {
    set_seed(seed);
    OK(cuLaunchKernel(kernel("count_positions"), 4, 3, 2, 5, 3, 7, 0, nullptr, arguments, nullptr));
  }
  EXPECT(counts.read() == std::vector<unsigned>(total, 5));
}

PROGRAM_TEST(parameters_are_laid_out_by_alignment) {
  struct Arguments {
    signed char small;
    double values[3];
  };
  const Buffer<double> out(3), packed_out(3);
  struct {
    signed char a;
    Arguments b;
    float c;
    CUdeviceptr out;
  } all = {-1, {-2, {10, 20, 30}}, 0.5f, packed_out.address()};
  OK(launch(kernel("mixed_parameters"), {1, 3}, all.a, all.b, all.c, out.address()));
  EXPECT(out.read() == std::vector<double>{7.5, 17.5, 27.5});

  size_t size = sizeof all;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &all, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(kernel("mixed_parameters"), 1, 1, 1, 3, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT(packed_out.read() == out.read());
}

PROGRAM_TEST(vectors_load_and_store) {
  const Buffer<float> in({1, 2, 3, 5, 8, 13, 21, 34});
  const Buffer<double> out(4);
  OK(launch(kernel("swap_vectors"), {1, 2}, in.address(), out.address()));
  EXPECT(out.read() == std::vector<double>{4, 6, 26, 273});
}

PROGRAM_TEST(host_and_kernel_share_a_global) {
  const Buffer<int> out(1);
  OK(launch(kernel("add_offset"), {1, 1}, out.address()));
  CUdeviceptr address;
  size_t size;
  OK(cuModuleGetGlobal(&address, &size, module, "offset"));
  int value;
  OK(cuMemcpyDtoH(&value, address, size));
  EXPECT(size == 4 && value == 6);
  OK(cuMemsetD32(address, 100, 1));
  OK(launch(kernel("add_offset"), {1, 1}, out.address()));
  EXPECT(out.read()[0] == 105);
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemFree(address));
}

PROGRAM_TEST(a_kernel_writes_to_mapped_host_memory) {
  void* host;
  CUdeviceptr mapped;
  OK(cuMemHostAlloc(&host, 16, CU_MEMHOSTALLOC_DEVICEMAP));
  OK(cuMemHostGetDevicePointer(&mapped, host, 0));
  OK(launch(kernel("store_at"), {1, 64}, mapped, 1ll));
  EXPECT(static_cast<double*>(host)[1] == 1);
  EXPECT_RESULT(CUDA_ERROR_ILLEGAL_ADDRESS, launch(kernel("store_at"), {1, 64}, mapped, 2ll));
}

PROGRAM_TEST(a_reduction_sums_every_element) {
  const Buffer<double> x(sequence<double>(100000)), total(1);
  OK(launch(kernel("sum"), {30, 256}, x.address(), 100000u, total.address()));
  EXPECT(total.read()[0] == 99999.0 * 50000);
}

PROGRAM_TEST(a_missing_barrier_changes_the_answer) {
  std::vector<int> expected = sequence<int>(256);
  for (int& value : expected) value = 355 - value;
  for (bool with_barrier : {true, false}) {
    const Buffer<int> x(sequence<int>(256));
    OK(launch(kernel("reverse_in_shared"), {1, 256, 1024}, x.address(), with_barrier));
    EXPECT((x.read() == expected) == with_barrier);
  }
}

PROGRAM_TEST(shared_memory_is_poisoned_for_each_block) {
  const Buffer<unsigned> out(10);
  OK(launch(kernel("read_fresh_shared"), {10, 1}, out.address()));
  EXPECT(out.read() == std::vector<unsigned>(10, 0xEDEDEDED));
}

PROGRAM_TEST(barriers_count_only_live_threads) {
  const Buffer<int> out(3 * 70);
  OK(launch(kernel("barrier_votes"), {1, 200}, out.address(), 70u));
  const std::vector<int> votes = out.read();
  for (int i = 0; i < 70; ++i)
    EXPECT(votes[3 * i] == 24 && votes[3 * i + 1] == 1 && votes[3 * i + 2] == 1);
}

PROGRAM_TEST(exit_ends_a_thread_inside_a_call) {
  const Buffer<int> out(100);
  OK(launch(kernel("exit_from_call"), {1, 100}, out.address()));
  const std::vector<int> counts = out.read();
  for (int i = 0; i < 100; ++i) EXPECT(counts[i] == (i % 2 ? 0 : 50));
}

PROGRAM_TEST(a_named_barrier_waits_for_its_count) {
  for (int seed = 0; seed < 10; ++seed) {
    set_seed(seed);
    const Buffer<int> x(64);
    OK(launch(kernel("named_barrier"), {1, 96}, x.address()));
    const std::vector<int> values = x.read();
    for (int i = 32; i < 64; ++i) EXPECT(values[i] == 64 - i);
  }
}

PROGRAM_TEST(warp_operations_exchange_values) {
  const Buffer<unsigned> out(13 * 32);
  OK(launch(kernel("warp_operations"), {1, 32}, out.address()));
  const std::vector<unsigned> all = out.read();
  for (unsigned lane = 0; lane < 32; ++lane) {
    const unsigned* got = &all[13 * lane];
    EXPECT(got[0] == 100 + lane / 8 * 8 + 3);
    EXPECT(got[1] == 100 + (lane % 16 >= 3 ? lane - 3 : lane));
    EXPECT(got[2] == 100 + (lane % 16 < 11 ? lane + 5 : lane));
    EXPECT(got[3] == 100 + (lane ^ 9));
    EXPECT(got[4] == 0x22222222 && got[5] == 6);
    EXPECT(got[6] == 0xFFu << lane / 8 * 8);
    EXPECT(got[7] == (lane < 16 ? 0x10000 : 0));
    EXPECT(got[8] == 3200 + 496 && got[9] == -26u);
    EXPECT(got[10] == (lane % 2 ? 99 + lane : 1 + 2 * (101 + lane)));
    EXPECT(got[11] == 1 && got[12] == (lane < 20 ? 0xFFFFF : 0));
  }
}

PROGRAM_TEST(atomics_work_in_every_space) {
  struct Cells {
    unsigned add, inc, dec, bit_and, bit_or, bit_xor, exchanged, exchange_sum;
    int min, max;
    unsigned long long wide_max, squares;
    float single;
    double wide;
  };
  Cells initial{};
  initial.bit_and = ~0u;
  unsigned squares = 0, parity = 0;
  for (unsigned i = 0; i < 100; ++i) {
    squares += i * i;
    parity ^= i * i;
  }
  for (bool generic_is_shared : {false, true}) {
    const Buffer<Cells> cells(std::vector<Cells>(3, initial));
    OK(launch(kernel("atomics"), {1, 100}, cells.address(), generic_is_shared));
    for (const Cells& c : cells.read()) {
      EXPECT(c.add == 4950 && c.inc == 100 % 7 && c.dec == 7 - 100 % 7);
      EXPECT(c.bit_and == 0xFFF00000 && c.bit_or == 0xFFFFF && c.bit_xor == parity);
      EXPECT(c.exchanged + c.exchange_sum == 4950 && c.min == -49 && c.max == 50);
      EXPECT(c.wide_max == 99ull << 57 && c.squares == squares);
      EXPECT(c.single == 50 && c.wide == 25);
    }
  }
}

PROGRAM_TEST(the_seed_decides_the_order) {
  const auto order = [](int seed) {
    set_seed(seed);
    const Buffer<unsigned> next(1), tickets(1024);
    OK(launch(kernel("take_tickets"), {4, 256}, next.address(), tickets.address()));
    return tickets.read();
  };
  EXPECT(order(1) == order(1));
  EXPECT(order(1) != order(2));
  std::vector<unsigned> tickets = order(3);
  std::sort(tickets.begin(), tickets.end());
  EXPECT(tickets == sequence<unsigned>(1024));
}

PROGRAM_TEST(spinning_threads_let_others_run) {
  const Buffer<unsigned> turn(std::vector<unsigned>{70}), lock(1), count(1);
  OK(launch(kernel("count_down"), {1, 70}, turn.address()));
  EXPECT(turn.read()[0] == 0);
  OK(launch(kernel("spin_lock"), {2, 40}, lock.address(), count.address()));
  EXPECT(count.read()[0] == 80);
}

PROGRAM_TEST(a_cooperative_grid_is_all_resident) {
  int per_multiprocessor, multiprocessors;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, kernel("grid_barrier"), 512,
                                                 0));
  OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  const unsigned blocks = per_multiprocessor * multiprocessors;
  const Buffer<unsigned> arrived(1), seen(blocks * 512);
  CUdeviceptr addresses[] = {arrived.address(), seen.address()};
  void* arguments[] = {&addresses[0], &addresses[1]};
  const auto cooperate = [&](unsigned count) {
    return cuLaunchCooperativeKernel(kernel("grid_barrier"), count, 1, 1, 512, 1, 1, 0, nullptr,
                                     arguments);
  };
  EXPECT_RESULT(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, cooperate(blocks + 1));
  OK(cooperate(blocks));
  EXPECT(seen.read() == std::vector<unsigned>(blocks * 512, blocks));
}

PROGRAM_TEST(launch_shapes_are_checked) {
  const CUfunction bounded = kernel("bounded");
  int grid, block;
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("trap"), nullptr, 0, 0));
  EXPECT(block == 1024 && grid == 264);
  OK(cuFuncGetAttribute(&block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, bounded));
  EXPECT(block == 96);
  for (Shape bad : {Shape{0, 1}, {1, 0}, {1, 97}, {1u << 31, 1}, {1, 1, 49153}})
    EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, launch(bounded, bad));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE,
                cuLaunchKernel(bounded, 1, 65536, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE,
                cuLaunchKernel(kernel("sum"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  const auto dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuFuncSetAttribute(bounded, dynamic, 232449));
  OK(cuFuncSetAttribute(bounded, dynamic, 100000));
  OK(launch(bounded, {1, 96, 100000}));
}

PROGRAM_TEST(a_kernel_belongs_to_its_module_and_context) {
  const CUfunction bounded = kernel("bounded");
  use_device(1);
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, launch(bounded, {1, 1}));
  use_device(0);
  CUfunction missing;
  EXPECT_RESULT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&missing, module, "missing"));
  OK(cuModuleUnload(module));
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, launch(bounded, {1, 1}));
}

template <class... Arguments>
void expect_fault(CUresult result, const char* message, const char* name, Arguments... arguments) {
  EXPECT_RESULT(result, launch(kernel(name), {1, 64}, arguments...));
  EXPECT(contains(captured_stderr(), message));
}

PROGRAM_TEST(an_overrun_is_sticky_and_says_where) {
  const Buffer<double> x(10);
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "at offset 80 of an allocation of 80 bytes", "store_at",
               x.address(), 10ll);
  EXPECT(contains(captured_stderr(), "kernel store_at, line "));
  EXPECT(contains(captured_stderr(), "block (0,0,0), thread (37,0,0): stray store of 8 bytes"));
  CUdeviceptr address;
  EXPECT_RESULT(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemAlloc(&address, 8));
}

PROGRAM_TEST(an_underrun_faults) {
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "at offset -8 ", "store_at",
               Buffer<double>(10).address(), -1ll);
}

PROGRAM_TEST(freed_memory_faults) {
  const Buffer<double> x(10);
  OK(cuMemFree(x.address()));
  const Buffer<double> successor(10);
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "freed", "store_at", x.address(), 0ll);
}

PROGRAM_TEST(memory_of_another_device_faults) {
  use_device(1);
  const Buffer<double> x(10);
  use_device(0);
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "on device 1", "store_at", x.address(), 0ll);
}

PROGRAM_TEST(a_plain_host_pointer_faults) {
  double x = 0;
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "in no allocation", "store_at", &x, 0ll);
}

PROGRAM_TEST(a_misaligned_store_faults) {
  expect_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned store", "store_at",
               Buffer<double>(10).address() + 4, 0ll);
}

PROGRAM_TEST(a_shared_overrun_faults) {
  OK(launch(kernel("store_in_shared"), {1, 1}, 9));
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "at offset 40 of 40 bytes", "store_in_shared", 10);
}

PROGRAM_TEST(a_local_overrun_faults) {
  expect_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "local address", "load_local", Buffer<int>(1).address(),
               1000);
}

PROGRAM_TEST(crossed_barriers_are_a_deadlock) {
  expect_fault(CUDA_ERROR_LAUNCH_FAILED, "deadlock", "crossed_barriers");
}

PROGRAM_TEST(a_shuffle_against_a_barrier_is_a_deadlock) {
  expect_fault(CUDA_ERROR_LAUNCH_FAILED, "16 waiting at line", "shuffle_against_barrier",
               Buffer<int>(1).address());
}

PROGRAM_TEST(a_lane_must_be_in_its_member_mask) {
  expect_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "member mask", "outside_member_mask");
}

PROGRAM_TEST(trap_fails_the_launch) { expect_fault(CUDA_ERROR_LAUNCH_FAILED, ": trap", "trap"); }

PROGRAM_TEST(endless_recursion_overflows_the_stack) {
  expect_fault(CUDA_ERROR_HARDWARE_STACK_ERROR, "stack overflow", "endless_recursion",
               Buffer<int>(1).address());
}

}  // namespace
