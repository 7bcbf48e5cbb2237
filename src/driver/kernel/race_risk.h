// A static test of whether the threads of a kernel could race.
#pragma once

#include <set>

#include "front/program.h"
#include "runtime/launch_shape.h"

namespace gk {

class RaceRisk {
 public:
  // The program is as the front end left it.
  explicit RaceRisk(const front::Program& program);

  // Whether threads of this launch might touch an element that another writes.
  bool may_race(const runtime::LaunchShape& shape) const;

  // The reads that only decide whether to go on, from arrays whose elements have no one writer. The
  // `if (level[v] == 0) level[v] <- k` of a search races, but with the same outcome in any order.
  std::set<int> benign_sites;

 private:
  bool has_shared_arrays_ = false;
  // For each axis, whether threads that differ along it never touch one element that is written.
  std::array<bool, 3> is_separated_ = {true, true, true};
};

}  // namespace gk
