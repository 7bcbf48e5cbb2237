#include "driver/profile.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <string_view>

#include "runtime/work_queue.h"

namespace gk {
namespace {

int depth = 0;
std::vector<ProfileRow> rows;
std::ptrdiff_t innermost_row = -1;
// Of the steps that have ended directly within the innermost step that has not.
double inner_seconds = 0;

// A program may be evicted before the profile ends, so the code and the srcref are protected.
std::vector<std::pair<Rcpp::RObject, Rcpp::RObject>> kept_places;
std::map<std::pair<SEXP, SEXP>, int> place_numbers;
int current_place = -1;

// A GPU's step may end long after the host has given it, so it is timed by events.
struct Timing {
  runtime::WorkQueue* queue;
  std::unique_ptr<runtime::Event> start;
  std::unique_ptr<runtime::Event> end{};
  double inner_seconds = 0;
};
std::map<std::ptrdiff_t, Timing> timings;  // By row.
// For each GPU, an event whose time on the host's clock is known.
std::map<runtime::WorkQueue*, std::pair<std::unique_ptr<runtime::Event>, double>> origins;

void read_timing(const Timing& timing, ProfileRow& row) {
  timing.end->wait();
  const auto& [origin, time] = origins.at(timing.queue);
  row.start = std::max(row.start, time + timing.start->seconds_since(*origin));
  row.seconds = timing.end->seconds_since(*timing.start);
  row.own_seconds = std::max(0.0, row.seconds - timing.inner_seconds);
}

// Waits for the steps that the host has ended, and gives their rows the GPU's times.
void read_timings() {
  for (auto entry = timings.begin(); entry != timings.end();) {
    const Timing& timing = entry->second;
    if (!timing.end) {
      ++entry;
      continue;
    }
    try {
      read_timing(timing, rows[entry->first]);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the row keeps the host's times.
    }
    entry = timings.erase(entry);
  }
}

void start_timing(runtime::WorkQueue& queue, std::ptrdiff_t row) {
  constexpr std::size_t kMaxTimings = 1024;
  if (timings.size() >= kMaxTimings) {
    const Step waiting;
    read_timings();
  }
  if (origins.count(&queue) == 0) {
    std::unique_ptr<runtime::Event> origin = queue.record();
    origin->wait();
    origins[&queue] = {std::move(origin), profile_time()};
  }
  timings.insert_or_assign(row, Timing{&queue, queue.record()});
}

void end_timing(std::ptrdiff_t row, double within) noexcept {
  const auto entry = timings.find(row);
  if (entry == timings.end()) return;
  try {
    entry->second.end = entry->second.queue->record();
    entry->second.inner_seconds = within;
  } catch (...) {
    timings.erase(entry);  // The row keeps the host's times.
  }
}

}  // namespace

bool is_profiling() { return depth > 0; }

double profile_time() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Step::begin(const char* kind, const std::string& name, const runtime::Device* device,
                 std::optional<std::size_t> bytes) {
  runtime::WorkQueue* const queue = device != nullptr ? device->work_queue() : nullptr;
  if (queue != nullptr && std::string_view(kind) != "compile")
    start_timing(*queue, static_cast<std::ptrdiff_t>(rows.size()));
  rows.push_back(
      {kind, name, device != nullptr ? device->info().id : "host", bytes, current_place, 0});
  row_ = static_cast<std::ptrdiff_t>(rows.size()) - 1;
  outer_row_ = std::exchange(innermost_row, row_);
  start_clock();
  rows.back().start = *start_;
}

void Step::start_clock() {
  start_ = profile_time();
  earlier_seconds_ = std::exchange(inner_seconds, 0);
}

void Step::end() const noexcept {
  const double seconds = profile_time() - *start_;
  const double within = std::exchange(inner_seconds, earlier_seconds_ + seconds);
  if (row_ < 0) return;
  innermost_row = outer_row_;
  rows[row_].seconds = seconds;
  rows[row_].own_seconds = std::max(0.0, seconds - within);
  end_timing(row_, within);
}

void profile_threads(std::int64_t threads) {
  if (innermost_row < 0) return;
  std::optional<std::int64_t>& widest = rows[innermost_row].threads;
  widest = std::max(widest.value_or(0), threads);
}

ProfiledPlace::ProfiledPlace(const front::SourceLocation& place) : outer_(current_place) {
  if (!is_profiling()) return;
  const auto [entry, is_new] =
      place_numbers.try_emplace({place.code, place.srcref}, static_cast<int>(kept_places.size()));
  if (is_new) kept_places.emplace_back(place.code, place.srcref);
  current_place = entry->second;
}

ProfiledPlace::~ProfiledPlace() { current_place = outer_; }

double begin_profile() {
  read_timings();
  ++depth;
  return profile_time();
}

void end_profile() {
  if (--depth > 0) return;
  rows = {};
  timings.clear();
  origins.clear();
  kept_places.clear();
  place_numbers.clear();
}

std::vector<ProfileRow> profile_rows_since(double time) {
  read_timings();
  const auto is_since = [&](const ProfileRow& row) { return row.start >= time; };
  return {std::find_if(rows.begin(), rows.end(), is_since), rows.end()};
}

std::vector<front::SourceLocation> profile_places() {
  std::vector<front::SourceLocation> all;
  all.reserve(kept_places.size());
  for (const auto& [code, srcref] : kept_places) all.push_back({code, srcref});
  return all;
}

}  // namespace gk
