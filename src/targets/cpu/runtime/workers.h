// Worker threads, lent to a job for as long as it lasts.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace gk::cpu {

// The cores that the process may use, by its affinity and its quota.
int core_count();

class WorkerGroup {
 public:
  // Asks up to `workers` threads to call `work`, which does not throw. Any number of them may never
  // start, so the caller must be ready to do the whole job itself.
  WorkerGroup(int workers, std::function<void()> work);

  // Cancels the workers that have not started, and returns whether the rest finished in time. The
  // job must not end before this has returned true.
  bool join_for(std::chrono::nanoseconds timeout);

 private:
  class State;

  std::shared_ptr<State> state_;
};

}  // namespace gk::cpu
