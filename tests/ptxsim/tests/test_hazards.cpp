// Each mistake that the simulator is meant to expose, beside the right code, which must pass.
#include "harness.h"
#include "hazards.h"

namespace {

// The first call starts the driver, which reads the variables that describe the card.
CUfunction kernel(const char* name) {
  static const CUmodule module = (use_device(0), load_file("hazards.nvcc.ptx"));
  return find_kernel(module, name);
}

int received(Fence writer, Fence reader) {
  const CUfunction pass = kernel("pass_message");
  const Buffer<int> message(1), stage(1), out(2);
  OK(launch(pass, {2, 1}, message.address(), stage.address(), out.address(), writer, reader));
  EXPECT(message.read()[0] == 42);
  return out.read()[1];
}

TEST(a_message_needs_a_fence_on_each_side) {
  const auto suffices = [](Fence kind) { return kind >= Fence::kDevice; };
  const auto kinds = {Fence::kNone, Fence::kBlock, Fence::kDevice, Fence::kInAccess};
  for (const Fence writer : kinds)
    for (const Fence reader : kinds)
      EXPECT(received(writer, reader) == (suffices(writer) && suffices(reader) ? 42 : 0));
}

TEST(strong_memory_needs_no_fence) {
  set_variable("PTXSIM_MEMORY", "strong");
  EXPECT(received(Fence::kNone, Fence::kNone) == 42);
  set_variable("PTXSIM_MEMORY", "firm");
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, launch(kernel("split_barrier"), {1, 1}, false));
}

TEST(blocks_that_share_a_line_keep_their_own_bytes) {
  const CUfunction interleave = kernel("interleave_bytes");
  const int count = 200001;  // More than a cache holds.
  const Buffer<unsigned char> x(count);
  OK(launch(interleave, {3, 64}, x.address(), count));
  const std::vector<unsigned char> bytes = x.read();
  for (int i = 0; i < count; ++i) EXPECT(bytes[i] == i % 3 + 1);
}

TEST(a_thread_sees_its_own_accesses_in_order) {
  const CUfunction mix = kernel("mix_plain_and_atomic");
  const Buffer<int> x(40);
  OK(launch(mix, {4, 10}, x.address()));
  EXPECT(x.read() == std::vector<int>(40, 21));
}

TEST(a_read_only_load_forbids_a_later_write) {
  const CUfunction copy = kernel("read_only_then_write");
  const Buffer<int> x(3);
  OK(launch(copy, {1, 1}, x.address(), 0, 1));
  OK(launch(copy, {1, 1}, x.address(), 1, 0));
  EXPECT(x.read() == std::vector<int>{2, 1, 0});
  EXPECT_RESULT(CUDA_ERROR_LAUNCH_FAILED, launch(copy, {1, 1}, x.address(), 2, 2));
  EXPECT(contains(captured_stderr(), "ld.global.nc"));
}

TEST(a_write_forbids_a_later_read_only_load) {
  const CUfunction both = kernel("write_then_read_only");
  EXPECT_RESULT(CUDA_ERROR_LAUNCH_FAILED,
                launch(both, {1, 2}, Buffer<int>(1).address(), Buffer<int>(1).address()));
  EXPECT(contains(captured_stderr(), "load of 4 bytes"));
}

TEST(a_barrier_cannot_both_count_and_only_wait) {
  const CUfunction mixed = kernel("mixed_barrier");
  OK(launch(mixed, {1, 32}, Buffer<int>(1).address()));
  EXPECT_RESULT(CUDA_ERROR_ILLEGAL_INSTRUCTION, launch(mixed, {1, 64}, Buffer<int>(1).address()));
  EXPECT(contains(captured_stderr(), "for another operation"));
}

TEST(a_barrier_has_one_thread_count) {
  EXPECT_RESULT(CUDA_ERROR_ILLEGAL_INSTRUCTION, launch(kernel("barrier_with_two_counts"), {1, 64}));
  EXPECT(contains(captured_stderr(), "another thread count"));
}

TEST(a_warp_may_split_only_over_unaligned_barriers) {
  OK(launch(kernel("split_barrier"), {1, 64}, false));
  EXPECT_RESULT(CUDA_ERROR_ILLEGAL_INSTRUCTION, launch(kernel("split_barrier"), {1, 64}, true));
  EXPECT(contains(captured_stderr(), "although it is aligned"));
}

TEST(scattered_lanes_need_a_warp_barrier) {
  const CUfunction swap = kernel("swap_within_warp");
  std::vector<int> expected(32 * 20);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = (i ^ 1) % 32;
  const auto is_right = [&](bool with_barrier) {
    const Buffer<int> out(expected.size());
    OK(launch(swap, {20, 32}, out.address(), with_barrier));
    return out.read() == expected;
  };
  EXPECT(is_right(false));
  set_variable("PTXSIM_SCHEDULE", "scattered");
  EXPECT(is_right(true) && !is_right(false));
}

TEST(a_scattered_schedule_keeps_the_card_full) {
  set_variable("PTXSIM_MULTIPROCESSORS", "2");
  const CUfunction count = kernel("count_live_blocks");
  const auto most_live = [&] {
    const Buffer<int> live(1), most(1);
    OK(launch(count, {100, 1}, live.address(), most.address(), 20000));
    return most.read()[0];
  };
  EXPECT(most_live() == 2);
  set_variable("PTXSIM_SCHEDULE", "scattered");
  EXPECT(most_live() == 2 * 32);
}

template <class... Arguments>
void expect_timeout(const char* name, Shape shape, Arguments... arguments) {
  set_variable("PTXSIM_WATCHDOG", "1e-4");
  const CUfunction iterate = kernel("iterate");
  int has_limit;
  OK(cuDeviceGetAttribute(&has_limit, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 0));
  EXPECT(has_limit);
  const Buffer<double> x(1);
  // The limit is on each launch, not on their sum.
  for (int count = 0; count < 20; ++count) OK(launch(iterate, {1, 32}, x.address(), 1000ull));
  EXPECT_RESULT(CUDA_ERROR_LAUNCH_TIMEOUT, launch(kernel(name), shape, x.address(), arguments...));
  EXPECT_RESULT(CUDA_ERROR_LAUNCH_TIMEOUT, cuCtxSynchronize());
}

TEST(the_watchdog_ends_an_endless_loop) { expect_timeout("iterate", {1, 1}, ~0ull); }

TEST(the_watchdog_ends_an_endless_spin) { expect_timeout("wait_for_ever", {3, 40}); }

TEST(the_watchdog_ends_a_long_grid_of_short_blocks) {
  set_variable("PTXSIM_MULTIPROCESSORS", "1");
  expect_timeout("iterate", {400, 32}, 1000ull);
}

TEST(local_memory_is_reserved_for_every_resident_thread) {
  const CUfunction small = kernel("local_8_kb");
  const Buffer<int> x(1);
  size_t before, after, total;
  OK(cuMemGetInfo(&before, &total));
  OK(launch(small, {1, 1}, x.address()));
  OK(cuMemGetInfo(&after, &total));
  EXPECT(before - after == (8192 - 1024) * size_t{132 * 2048});
  EXPECT_RESULT(CUDA_ERROR_OUT_OF_MEMORY, launch(kernel("local_320_kb"), {1, 1}, x.address()));
  OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1024));
  OK(cuMemGetInfo(&after, &total));
  EXPECT(after == before);
}

TEST(an_older_card_has_its_own_limits) {
  set_variable("PTXSIM_CARD", "t4");
  int blocks;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel("iterate"), 256, 0));
  EXPECT(blocks == 4);
  CUmodule newer;
  EXPECT_RESULT(CUDA_ERROR_INVALID_PTX, cuModuleLoadData(&newer, ".version 7.8\n.target sm_80"));
}

struct Pinned {
  Pinned() {
    OK(cuMemHostAlloc(reinterpret_cast<void**>(&value), sizeof *value, CU_MEMHOSTALLOC_DEVICEMAP));
    *value = 0;
  }
  int* value;
};

CUstream new_stream() {
  CUstream stream;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

TEST(a_launch_returns_before_it_has_run) {
  const CUfunction append = kernel("append_digit");
  const Pinned x;
  OK(enqueue(nullptr, append, {1, 1}, x.value, 7));
  EXPECT_RESULT(CUDA_ERROR_NOT_READY, cuStreamQuery(nullptr));
  EXPECT(*x.value == 0);
  OK(cuStreamSynchronize(nullptr));
  EXPECT(*x.value == 7);
}

TEST(a_pinned_source_is_read_after_the_call_returns) {
  use_device(0);
  const Pinned source;
  const Buffer<int> x(1);
  OK(cuMemcpyHtoDAsync(x.address(), source.value, sizeof(int), nullptr));
  *source.value = 9;
  EXPECT(x.read()[0] == 9);
}

TEST(streams_are_ordered_only_by_events) {
  const CUfunction append = kernel("append_digit");
  const CUstream first = new_stream(), second = new_stream();
  CUevent done;
  OK(cuEventCreate(&done, 0));
  for (const bool waits : {true, false}) {
    const Pinned x;
    OK(enqueue(first, append, {1, 1}, x.value, 1));
    OK(cuEventRecord(done, first));
    if (waits) OK(cuStreamWaitEvent(second, done, 0));
    OK(enqueue(second, append, {1, 1}, x.value, 2));
    OK(cuStreamSynchronize(second));
    OK(cuStreamSynchronize(first));
    EXPECT(*x.value == (waits ? 12 : 21));
  }
}

TEST(captured_work_runs_only_when_its_graph_is_launched) {
  const CUfunction append = kernel("append_digit");
  const CUstream stream = new_stream();
  const Pinned x;
  CUgraph graph;
  CUgraphExec executable;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (const int digit : {1, 2}) OK(enqueue(stream, append, {1, 1}, x.value, digit));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int count = 0; count < 2; ++count) OK(cuGraphLaunch(executable, stream));
  OK(cuStreamSynchronize(stream));
  EXPECT(*x.value == 1212);

  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_RESULT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
  EXPECT_RESULT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
}

}  // namespace
