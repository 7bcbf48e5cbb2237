// What `gpuProfile()` records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/r_bridge.h"
#include "runtime/device.h"

namespace gk {

// The kind of the step that spans a call of a whole function. Its own time is that of host code.
inline constexpr const char* kHostStep = "host";

struct ProfileRow {
  const char* kind;
  std::string name;
  std::string device;
  std::optional<std::size_t> bytes;  // Only a copy has them.
  int place;                         // Its position among the places, or -1.
  double start;
  double seconds = 0;
  double own_seconds = 0;                 // Without the steps and the R code within it.
  std::optional<std::int64_t> threads{};  // Only a launch has them.
};

// Profiles may nest. Returns the time in seconds.
double begin_profile();
void end_profile();
bool is_profiling();
double profile_time();
std::vector<ProfileRow> profile_rows_since(double time);
std::vector<front::SourceLocation> profile_places();
// The innermost step starts this many threads. Of several launches, the widest counts.
void profile_threads(std::int64_t threads);

// Records its lifetime, if a profile is being taken. `device` is null for work that has none.
class Step {
 public:
  Step(const char* kind, const std::string& name, const runtime::Device* device,
       std::optional<std::size_t> bytes = {}) {
    if (is_profiling()) begin(kind, name, device, bytes);
  }
  // R code that a step calls. It has no row, and its time is not that step's own.
  Step() {
    if (is_profiling()) start_clock();
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    if (start_) end();
  }

 private:
  void begin(const char* kind, const std::string& name, const runtime::Device* device,
             std::optional<std::size_t> bytes);
  void start_clock();
  void end() const noexcept;

  std::optional<double> start_;
  double earlier_seconds_ = 0;  // Of the steps before it, within the same outer step.
  std::ptrdiff_t row_ = -1;
  std::ptrdiff_t outer_row_ = -1;
};

// While it lasts, new steps belong to this place in the user's code.
class ProfiledPlace {
 public:
  explicit ProfiledPlace(const front::SourceLocation& place);
  ProfiledPlace(const ProfiledPlace&) = delete;
  ProfiledPlace& operator=(const ProfiledPlace&) = delete;
  ~ProfiledPlace();

 private:
  int outer_;
};

}  // namespace gk
