// What `gpuProfile()` records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk {

struct ProfileRow {
  const char* kind;
  std::string name;
  std::string device;
  std::optional<std::size_t> bytes;  // Only a copy has them.
  double start;
  double seconds = 0;
};

// Profiles may nest. Returns the time in seconds.
double begin_profile();
void end_profile();
bool is_profiling();
std::vector<ProfileRow> profile_rows_since(double time);

// Records its lifetime, if a profile is being taken. `device` is null for work that has none.
class Step {
 public:
  Step(const char* kind, const std::string& name, const runtime::Device* device,
       std::optional<std::size_t> bytes = {}) {
    if (is_profiling()) begin(kind, name, device, bytes);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    if (row_ >= 0) end();
  }

 private:
  void begin(const char* kind, const std::string& name, const runtime::Device* device,
             std::optional<std::size_t> bytes);
  void end() const noexcept;

  std::ptrdiff_t row_ = -1;
};

}  // namespace gk
