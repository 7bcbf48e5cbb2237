// A launch on one thread of the CPU, under the race checker.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "driver/device_array.h"
#include "runtime/checker.h"
#include "runtime/launch_shape.h"

namespace gk {

// The program with a call to the checker before each access, except at the `unwatched` sites. Its
// parameters are unchanged.
front::Program instrumented(front::Program program, const std::set<int>& unwatched = {});

class CheckedLaunch {
 public:
  enum class Writes : std::uint8_t { Kept, Discarded };

  // Moves the gpuArrays among the inputs to the CPU for the lifetime of this object.
  CheckedLaunch(const front::Program& program, const Rcpp::List& objects, Writes writes);

  // Starts the checker. Call it just before the launch.
  runtime::Checker& start_checker(const runtime::Slot* arguments);

  // Copies the written arrays back, and raises any race that was found.
  void finish(const runtime::LaunchShape& shape);

 private:
  class HostCopy {
   public:
    explicit HostCopy(DeviceArray& array);
    HostCopy(const HostCopy&) = delete;
    HostCopy& operator=(const HostCopy&) = delete;
    ~HostCopy() { swap(); }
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
  std::map<DeviceArray*, HostCopy> host_copies_;
  std::map<runtime::Slot, std::string> names_;
  std::optional<runtime::Checker> checker_;
};

}  // namespace gk
