// The output and the warnings of one call of a whole function, in R's order.
//
// A call may run the function more than once, so a run's output is buffered until the run is known
// to be the last. If the buffer fills it is shown early, and a later run skips as many messages.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "front/program.h"

namespace gk {

class Transcript {
 public:
  // Begins a run. The program must outlive it.
  void start(const front::Program& program);

  using Details = std::array<double, front::Message::kMaxDetails>;

  void print(int site, const Details& details);
  // Within one iteration of the user's loops a site warns once, however many elements it has.
  void warn(int site);
  void next_iteration() { warned_.clear(); }
  // Fusion may have run code that R, failing at this site, would not have come to.
  void drop_warnings_after(int site);

  // Runs R code.
  void show();

 private:
  struct Event {
    int site;
    bool is_warning;
    Details details;
  };

  // Where the warnings of the current iteration begin.
  std::vector<Event>::iterator latest_warnings();
  void show_if_long();

  const front::Program* program_ = nullptr;
  std::vector<Event> pending_;
  std::vector<int> warned_;  // The sites that have warned in this iteration, since the last output.
  // Of output and of warnings: how many this run has passed on, and how many R has seen.
  std::array<std::int64_t, 2> passed_{};
  std::array<std::int64_t, 2> shown_{};
};

}  // namespace gk
