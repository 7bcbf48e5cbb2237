// A launch on one thread of the CPU, with the checker listening.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "driver/device_array.h"
#include "runtime/checker.h"
#include "runtime/launch_shape.h"

namespace gk {

// The program with calls to the checker, but for the accesses at some sites. Its parameters are
// unchanged.
front::Program instrumented(front::Program program, const std::set<int>& unwatched = {});

class Check {
 public:
  enum class Writes : std::uint8_t { Kept, Discarded };

  // Brings the gpuArrays among the inputs to the CPU, for as long as it lives.
  Check(const front::Program& program, const Rcpp::List& objects, Writes writes);

  // Just before the launch.
  runtime::Checker& listen(const runtime::Slot* arguments);

  // Sends back what was written, and raises what was found.
  void finish(const runtime::LaunchShape& shape);

 private:
  class Visit {
   public:
    explicit Visit(DeviceArray& array);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { swap(); }
    void write_back() const;

    bool is_written = false;

   private:
    void swap() noexcept;

    DeviceArray& array_;
    runtime::Device* other_device_;
    Lease other_buffer_;
  };

  const front::Program& program_;
  const Writes writes_;
  std::map<DeviceArray*, Visit> visits_;
  std::map<runtime::Slot, std::string> names_;
  std::optional<runtime::Checker> checker_;
};

}  // namespace gk
