#include "targets/cpu/runtime/scheduler.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include "ir/error.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/workers.h"

namespace gk::cpu {
namespace {

using Clock = std::chrono::steady_clock;
using runtime::Report;

// A launch with less than this to go would be over before a worker had woken.
constexpr std::chrono::microseconds kWorthSharing{30};
// Shorter chunks would have the threads queue for the block counter.
constexpr std::chrono::microseconds kShortestChunk{2};
constexpr std::chrono::milliseconds kInterruptPeriod{20};

// Polls begin close together, so that a launch is soon found to be long, and then thin out.
constexpr std::int32_t kFirstCountdown = 128;
constexpr std::int32_t kLongestCountdown = 1 << 14;

// Leaves the counter room to overshoot.
constexpr std::int64_t kMaxBlocks = std::int64_t{1} << 62;

thread_local std::int64_t polled_serial_iterations = 0;

struct FreeMemory {
  void operator()(void* memory) const { std::free(memory); }
};

std::int64_t count_blocks(const runtime::Dim3& grid) {
  std::int64_t count = 0;
  if (__builtin_mul_overflow(grid[0] * grid[1], grid[2], &count) || count > kMaxBlocks) {
    throw DeviceError("The grid has more than 2^62 blocks, which is more than the CPU can run.");
  }
  return count;
}

// The caller begins with all the blocks as its own. If it spawns workers it keeps only the block
// that it is in, and from then on every thread takes chunks from one counter.
class Launch {
 public:
  Launch(const Job& job, const runtime::Dim3& grid, const runtime::Slot* arguments,
         runtime::Interrupter& interrupter)
      : job_(job),
        grid_(grid),
        arguments_(arguments),
        interrupter_(interrupter),
        blocks_(count_blocks(grid)),
        wanted_end_(blocks_) {}

  Report run(Duration& block_time) {
    Thread caller(*this, poll_caller, kFirstCountdown);
    if (!caller.allocate_workspace()) {
      throw DeviceError("There is not enough memory for the local arrays of a block, which need " +
                        std::to_string(job_.workspace_bytes) + " bytes.");
    }
    caller.end_block = blocks_;
    consider_sharing(caller, block_time);
    start_ = last_asked_ = Clock::now();
    std::int64_t done = run_chunk(caller);
    if (workers_) done += run_chunks(caller);
    if (blocks_ > 1 && done > 0) block_time = Duration(Clock::now() - start_) / done;
    while (workers_ && !workers_->join_for(kInterruptPeriod)) ask_interrupter(Clock::now());
    merge(caller);
    if (copies_) note_warning(static_cast<int>(ir::Warning::IntegerOverflow), copies_->merge());
    return report_;
  }

 private:
  struct Thread : Context {
    Thread(Launch& owner, decltype(poll) callback, std::int32_t first_countdown)
        : launch(owner), arguments(owner.arguments_) {
      for (int axis = 0; axis < 3; ++axis) grid[axis] = static_cast<int>(owner.grid_[axis]);
      poll = callback;
      countdown = first_countdown;
    }

    // Returns whether there was the memory.
    bool allocate_workspace() {
      const std::size_t bytes = launch.job_.workspace_bytes;
      if (bytes != 0) workspace.reset(std::aligned_alloc(kCacheLine, bytes));
      return bytes == 0 || workspace != nullptr;
    }

    Launch& launch;
    const runtime::Slot* arguments;
    std::unique_ptr<void, FreeMemory> workspace;
  };

  static void poll_worker(Context* context) noexcept {
    Thread& worker = *static_cast<Thread*>(context);
    worker.countdown = worker.launch.wants(worker.block) ? kLongestCountdown : 0;
  }

  static void poll_caller(Context* context) noexcept {
    Thread& caller = *static_cast<Thread*>(context);
    Launch& launch = caller.launch;
    const Clock::time_point now = Clock::now();
    launch.consider_sharing(caller, Duration(now - launch.start_) / (caller.block + 1));
    launch.ask_interrupter(now);
    if (launch.blocks_ == 1) polled_serial_iterations += launch.caller_countdown_;
    launch.caller_countdown_ = std::min(2 * launch.caller_countdown_, kLongestCountdown);
    caller.countdown = launch.wants(caller.block) ? launch.caller_countdown_ : 0;
  }

  bool wants(std::int64_t block) const { return block < wanted_end_; }

  void abandon_from(std::int64_t block) {
    std::int64_t end = wanted_end_;
    while (block < end && !wanted_end_.compare_exchange_weak(end, block)) {
    }
  }

  void ask_interrupter(Clock::time_point now) {
    if (interrupted_ || now - last_asked_ < kInterruptPeriod) return;
    last_asked_ = now;
    interrupted_ = interrupter_.should_stop();
    if (interrupted_) abandon_from(0);
  }

  void consider_sharing(Thread& caller, Duration block_time) noexcept {
    const std::int64_t rest = blocks_ - caller.block - 1;
    if (threads_ != 0 || block_time * rest < kWorthSharing) return;
    threads_ = std::min<std::int64_t>(usable_threads(), rest + 1);
    if (threads_ == 1) return;
    // The estimate of a block's time may be far too low, so it never leaves a thread few chunks.
    const double shortest = std::min(kShortestChunk / block_time, rest / (4.0 * threads_));
    least_chunk_ = std::max<std::int64_t>(1, static_cast<std::int64_t>(shortest));
    // A plain guided schedule would give all the work to one thread if it lay in the first blocks.
    most_chunk_ = std::max(least_chunk_, rest / (32 * threads_));
    next_block_ = caller.block + 1;
    try {
      copies_.emplace(job_.accumulators, arguments_, threads_, block_time * rest);
      caller.contended = copies_->contended();
      workers_.emplace(static_cast<int>(threads_ - 1), [this] { help(); });
      caller.end_block = caller.block + 1;
    } catch (const std::bad_alloc&) {
      threads_ = 1;
    }
  }

  void help() {
    Thread worker(*this, poll_worker, kLongestCountdown);
    // One that is short of memory leaves the work to the others.
    if (!worker.allocate_workspace()) return;
    std::vector<runtime::Slot> arguments;
    try {
      arguments.assign(arguments_, arguments_ + job_.parameters);
      copies_->redirect(arguments);
    } catch (const std::bad_alloc&) {
      return;
    }
    worker.arguments = arguments.data();
    worker.contended = copies_->contended();
    run_chunks(worker);
    merge(worker);
  }

  // These two return how many blocks they finished.
  std::int64_t run_chunk(Thread& thread) {
    const std::int64_t first = thread.block;
    job_.entry(thread.arguments, &thread, thread.workspace.get());
    if (thread.report.failed_site != 0) abandon_from(thread.block);
    return thread.block - first;
  }

  std::int64_t run_chunks(Thread& thread) {
    std::int64_t done = 0;
    while (thread.report.failed_site == 0) {
      const std::int64_t rest = blocks_ - next_block_.load(std::memory_order_relaxed);
      const std::int64_t size = std::clamp(rest / (2 * threads_), least_chunk_, most_chunk_);
      thread.block = next_block_.fetch_add(size, std::memory_order_relaxed);
      if (!wants(thread.block)) break;
      thread.end_block = std::min(thread.block + size, blocks_);
      done += run_chunk(thread);
    }
    return done;
  }

  void note_warning(int kind, std::int32_t site) {
    std::int32_t& lowest = report_.warned_sites[kind];
    if (site != 0 && (lowest == 0 || site < lowest)) lowest = site;
  }

  void merge(const Thread& thread) {
    const Report& report = thread.report;
    if (report.failed_site == 0 && report.warned_sites == Report().warned_sites) return;
    const std::lock_guard lock(report_mutex_);
    for (int kind = 0; kind < ir::kWarningKinds; ++kind)
      note_warning(kind, report.warned_sites[kind]);
    if (report.failed_site == 0 || thread.block > failed_block_) return;
    failed_block_ = thread.block;
    report_.failed_site = report.failed_site;
    report_.thread = report.thread;
    report_.details = report.details;
    std::int64_t rest = thread.block;
    for (int axis = 0; axis < 3; ++axis) {
      report_.block[axis] = static_cast<std::int32_t>(rest % grid_[axis]);
      rest /= grid_[axis];
    }
  }

  const Job& job_;
  const runtime::Dim3& grid_;
  const runtime::Slot* const arguments_;
  runtime::Interrupter& interrupter_;
  const std::int64_t blocks_;
  // Lowered by a failure or an interrupt. The blocks below it still run to their end.
  std::atomic<std::int64_t> wanted_end_;
  std::int64_t threads_ = 0;  // 0 until sharing has looked worthwhile.
  std::int64_t least_chunk_ = 1;
  std::int64_t most_chunk_ = 1;
  std::optional<PrivateAccumulators> copies_;  // Set once there are workers.

  alignas(kCacheLine) std::atomic<std::int64_t> next_block_{0};

  // The caller's alone.
  alignas(kCacheLine) std::optional<WorkerGroup> workers_;
  Clock::time_point start_;
  Clock::time_point last_asked_;
  std::int32_t caller_countdown_ = kFirstCountdown;
  bool interrupted_ = false;

  std::mutex report_mutex_;
  Report report_;
  std::int64_t failed_block_ = kMaxBlocks;
};

}  // namespace

std::int64_t serial_iterations() { return polled_serial_iterations; }

Report run_blocks(const Job& job, const runtime::Dim3& grid, const runtime::Slot* arguments,
                  runtime::Interrupter& interrupter, Duration& block_time) {
  return Launch(job, grid, arguments, interrupter).run(block_time);
}

}  // namespace gk::cpu
