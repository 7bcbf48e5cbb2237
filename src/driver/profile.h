// What `gpuProfile()` records.
#pragma once

#include <chrono>
#include <string>

#include "runtime/device.h"

namespace gk {

bool is_profiling();

// Times its own life, if a profile is being taken. `device` is null for work that has none.
class Step {
 public:
  Step(const char* kind, const std::string& name, const runtime::Device* device,
       std::size_t bytes = 0) {
    if (is_profiling()) begin(kind, name, device, bytes);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    if (row_ >= 0) end();
  }

 private:
  void begin(const char* kind, const std::string& name, const runtime::Device* device,
             std::size_t bytes);
  void end() const noexcept;

  std::ptrdiff_t row_ = -1;
};

}  // namespace gk
