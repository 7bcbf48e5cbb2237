#include "timeline.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "cost_model.h"
#include "error.h"

namespace ptxsim {
namespace {

// By Action.
constexpr const char* kActionNames[] = {"launch", "upload", "download",    "copy",
                                        "fill",   "graph",  "wait",        "allocate",
                                        "free",   "pin",    "instantiate", "update"};

// Calls `cell(name, value)` for each column of the trace.
template <class F>
void for_each_column(const Step& step, double seconds, double finished, F cell) {
  const Demand demand = demand_of(step);
  const Counts& counts = step.counts;
  cell("step", kActionNames[static_cast<int>(step.action)]);
  cell("name", step.name);
  cell("blocks", step.blocks);
  cell("threads", step.blocks * step.block_threads);
  cell("resident", step.resident_blocks * step.block_threads);
  cell("bytes", step.action == Action::kLaunch ? counts.memory_bytes : step.bytes);
  cell("sectors", counts.sectors);
  cell("instructions", counts.total.instructions);
  cell("doubles", counts.total.doubles);
  cell("limit", demand.longest() > 0 ? kLimitNames[demand.limit()] : "");
  cell("seconds", seconds);
  cell("finished", finished);
  for (int limit = 0; limit < kLimitCount; ++limit) cell(kLimitNames[limit], demand.seconds[limit]);
}

// Flushed, so that a forked child has nothing to write again.
void write_line(std::FILE* file, const std::ostringstream& cells) {
  std::fprintf(file, "%s\n", cells.str().c_str() + 1);
  std::fflush(file);
}

}  // namespace

void Timeline::trace_to(const std::string& path) {
  if (file_) std::fclose(std::exchange(file_, nullptr));
  if (path.empty()) return;
  file_ = std::fopen(path.c_str(), "w");
  if (!file_) {
    std::fprintf(stderr, "ptxsim: cannot write the trace to %s\n", path.c_str());
    throw Error{kInvalidValue};
  }
  for (const auto& device : engines_)
    for (const double free : device) host_ = std::max(host_, free);
  origin_ = host_;
  std::ostringstream names;
  for_each_column({Action::kWait}, 0, 0,
                  [&](const char* name, const auto&) { names << ',' << name; });
  write_line(file_, names);
}

void Timeline::submit(const Step& step) { host_ += host_seconds(step); }

double Timeline::run(const Step& step, int device, double ready) {
  const Engine engine = step.action == Action::kUpload     ? kToDevice
                        : step.action == Action::kDownload ? kToHost
                                                           : kMultiprocessors;
  double& free = engines_[device][engine];
  const double seconds = device_seconds(step);
  free = std::max(free, ready) + seconds;
  record(step, seconds, free);
  return free;
}

void Timeline::call(const Step& step, double ready) {
  host_ = std::max(host_, ready) + host_seconds(step);
  record(step, host_seconds(step), host_);
}

void Timeline::record(const Step& step, double seconds, double finished) {
  if (!file_) return;
  std::ostringstream values;
  for_each_column(step, seconds, finished - origin_,
                  [&](const char*, const auto& value) { values << ',' << value; });
  write_line(file_, values);
}

}  // namespace ptxsim
