#include "cpu/crew.h"

#include <oneapi/tbb/task_arena.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cpu/cpu.h"

namespace gk::cpu {
namespace {

// The last chunks of a job are short, and it takes longer than this to sleep and be woken.
constexpr std::chrono::microseconds kSpinTime{50};

const pid_t kLoadingProcess = getpid();
std::atomic<int> thread_limit{0};

// Never destroyed: a forked child must not touch it, even on its way out.
tbb::task_arena& arena() {
  static auto* const arena = new tbb::task_arena(core_count(), /*reserved_for_masters=*/1);
  return *arena;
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
  static const int count = count_cores();
  return count;
}

void set_thread_limit(int threads) { thread_limit = threads; }

int usable_threads() {
  if (getpid() != kLoadingProcess) return 1;
  const int limit = thread_limit;
  return limit > 0 ? std::min(limit, core_count()) : core_count();
}

// Outlives the job, as a worker may wake long after it has ended.
class Crew::Roster : public std::enable_shared_from_this<Roster> {
 public:
  Roster(int vacancies, std::function<void()> work)
      : work_(std::move(work)), vacancies_(vacancies) {}

  // Each worker calls up two more, so no thread pays for many, and a short job wakes few.
  void recruit() noexcept {
    try {
      for (int i = 0; i < 2 && vacancies_.fetch_sub(1) > 0; ++i) {
        arena().enqueue([self = shared_from_this()] { self->serve(); });
      }
    } catch (const std::exception&) {
      vacancies_ = 0;  // Those already at work will finish the job.
    }
  }

  bool dismiss(std::chrono::nanoseconds patience) {
    dismissed_ = true;
    const auto spin_end = std::chrono::steady_clock::now() + kSpinTime;
    while (present_ != 0) {
      if (std::chrono::steady_clock::now() < spin_end) continue;
      std::unique_lock lock(mutex_);
      return emptied_.wait_for(lock, patience, [this] { return present_ == 0; });
    }
    return true;
  }

 private:
  void serve() {
    // In this order, either the worker sees the dismissal or dismiss() sees the worker.
    ++present_;
    if (!dismissed_) {
      recruit();
      work_();
    }
    if (--present_ == 0) {
      const std::lock_guard lock(mutex_);
      emptied_.notify_one();
    }
  }

  const std::function<void()> work_;
  std::atomic<int> vacancies_;
  std::atomic<int> present_{0};
  std::atomic<bool> dismissed_{false};
  std::mutex mutex_;
  std::condition_variable emptied_;
};

Crew::Crew(int workers, std::function<void()> work)
    : roster_(std::make_shared<Roster>(workers, std::move(work))) {
  roster_->recruit();
}

bool Crew::dismiss(std::chrono::nanoseconds patience) { return roster_->dismiss(patience); }

}  // namespace gk::cpu
