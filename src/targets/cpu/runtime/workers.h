// Worker threads, lent to a job for as long as it lasts.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace gk::cpu {

// The cores that the process may use.
int core_count();

// How many threads a job may have, its own included. A forked child has inherited no workers, and
// perhaps locks that they held, so there it is 1.
int usable_threads();

class Crew {
 public:
  // Has up to `workers` threads call `work`, which does not throw. Any number of them may never
  // turn up, so the caller must be ready to do the whole job itself.
  Crew(int workers, std::function<void()> work);

  // Turns away those that have not begun, and returns whether the others all left in time. The job
  // must not end before this has returned true.
  bool dismiss(std::chrono::nanoseconds patience);

 private:
  class Roster;

  std::shared_ptr<Roster> roster_;
};

}  // namespace gk::cpu
