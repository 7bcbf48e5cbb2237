// How often each of the user's calls of `cat()` and its kin has been made by code that is run
// again. They are told apart by their text, so a call that is not counted off never silences
// another.
#pragma once

#include <algorithm>
#include <vector>

#include "driver/r_bridge.h"

namespace gk {

class OutputCounts {
 public:
  void add(SEXP call, std::int64_t count = 1) {
    const auto known = find(call);
    known != counts_.end() ? void(known->second += count) : void(counts_.emplace_back(call, count));
  }

  void add(const OutputCounts& others) {
    for (const auto& [call, count] : others.counts_) add(call, count);
  }

  // Whether there was one to count off.
  bool take(SEXP call) {
    const auto known = find(call);
    if (known == counts_.end()) return false;
    if (--known->second == 0) counts_.erase(known);
    return true;
  }

 private:
  using Counts = std::vector<std::pair<Rcpp::RObject, std::int64_t>>;

  Counts::iterator find(SEXP call) {
    return std::find_if(counts_.begin(), counts_.end(),
                        [&](const auto& entry) { return front::is_same(entry.first, call); });
  }

  Counts counts_;
};

}  // namespace gk
