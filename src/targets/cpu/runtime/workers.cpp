#include "targets/cpu/runtime/workers.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "codegen/headroom.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/cgroup.h"

namespace gk::cpu {
namespace {

// The last chunks of a job are short, and it takes longer than this to sleep and be woken.
constexpr std::chrono::microseconds kSpinTime{50};
// Workers that another user of oneTBB holds, or has forbidden, are not waited for beyond this.
constexpr std::chrono::milliseconds kStartTime{50};

const pid_t kLoadingProcess = getpid();
std::atomic<int> thread_limit{0};

// Half of the address space that is left stays with R.
int workers_that_fit(int wanted) {
  // Besides its stack, glibc reserves a heap for each thread, and oneTBB some more.
  const std::size_t bytes =
      tbb::global_control::active_value(tbb::global_control::thread_stack_size) +
      68 * codegen::kMebibyte;
  while (wanted > 0 && !codegen::has_headroom(2 * bytes * wanted)) --wanted;
  return wanted;
}

// Tries the limit on threads. If that is met, half are left for others.
int workers_allowed(int wanted) {
  std::shared_mutex gate;
  std::unique_lock closed(gate);
  std::vector<std::thread> trials;
  try {
    while (static_cast<int>(trials.size()) < wanted)
      trials.emplace_back([&] { const std::shared_lock passed(gate); });
  } catch (const std::exception&) {
    wanted = static_cast<int>(trials.size()) / 2;
  }
  closed.unlock();
  for (std::thread& trial : trials) trial.join();
  return wanted;
}

// Has every worker start now, while it is known that they can.
void start_workers(tbb::task_arena& arena, int workers) {
  struct Count {
    std::mutex mutex;
    std::condition_variable completed;
    int started = 0;
  };
  const auto deadline = std::chrono::steady_clock::now() + kStartTime;
  const auto meet = [count = std::make_shared<Count>(), workers, deadline] {
    std::unique_lock lock(count->mutex);
    if (++count->started > workers) count->completed.notify_all();
    count->completed.wait_until(lock, deadline, [&] { return count->started > workers; });
  };
  for (int i = 0; i < workers; ++i) arena.enqueue(meet);
  meet();
}

// oneTBB's workers start each other as they are needed, and end the process if they cannot. So the
// arena has only as many as the process's limits allow, and is null for as long as that is none.
tbb::task_arena* find_arena() {
  // Never destroyed: a forked child must not touch it, even on its way out.
  static tbb::task_arena* arena = nullptr;
  if (arena != nullptr) return arena;
  const int workers = workers_allowed(workers_that_fit(core_count() - 1));
  if (workers == 0) return nullptr;
  arena = new tbb::task_arena(workers + 1, /*reserved_for_masters=*/1);
  start_workers(*arena, workers);
  return arena;
}

int count_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int core_count() {
  static const int count = std::min(count_cores(), cgroup_cores().value_or(INT32_MAX));
  return count;
}

void set_thread_limit(int threads) { thread_limit = threads; }

int usable_threads() {
  if (getpid() != kLoadingProcess) return 1;
  const int limit = thread_limit;
  return limit > 0 ? std::min(limit, core_count()) : core_count();
}

// Outlives the job, as a worker may wake long after it has ended.
class WorkerGroup::State : public std::enable_shared_from_this<State> {
 public:
  State(int unstarted, std::function<void()> work)
      : work_(std::move(work)), unstarted_(unstarted) {}

  // Each worker spawns two more, so no thread pays for many, and a short job wakes few.
  void spawn() noexcept {
    try {
      tbb::task_arena* const arena = find_arena();
      for (int i = 0; i < 2 && arena != nullptr && unstarted_.fetch_sub(1) > 0; ++i) {
        arena->enqueue([self = shared_from_this()] { self->serve(); });
      }
    } catch (const std::exception&) {
      unstarted_ = 0;  // Those already at work will finish the job.
    }
  }

  bool join_for(std::chrono::nanoseconds timeout) {
    is_closed_ = true;
    const auto spin_end = std::chrono::steady_clock::now() + kSpinTime;
    while (present_ != 0) {
      if (std::chrono::steady_clock::now() < spin_end) continue;
      std::unique_lock lock(mutex_);
      return emptied_.wait_for(lock, timeout, [this] { return present_ == 0; });
    }
    return true;
  }

 private:
  void serve() {
    // In this order, either the worker sees `is_closed_` or join_for() sees the worker.
    ++present_;
    if (!is_closed_) {
      spawn();
      work_();
    }
    if (--present_ == 0) {
      const std::lock_guard lock(mutex_);
      emptied_.notify_one();
    }
  }

  const std::function<void()> work_;
  std::atomic<int> unstarted_;
  std::atomic<int> present_{0};
  std::atomic<bool> is_closed_{false};
  std::mutex mutex_;
  std::condition_variable emptied_;
};

WorkerGroup::WorkerGroup(int workers, std::function<void()> work)
    : state_(std::make_shared<State>(workers, std::move(work))) {
  state_->spawn();
}

bool WorkerGroup::join_for(std::chrono::nanoseconds timeout) { return state_->join_for(timeout); }

}  // namespace gk::cpu
