// A point in one of a GPU's streams.
#pragma once

#include "runtime/stream.h"
#include "targets/nvidia/runtime/driver.h"

namespace gk::nvidia {

class GpuEvent final : public runtime::Event {
 public:
  // One that is not timed is cheaper to record.
  GpuEvent(cuda::Context context, bool is_timed);
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  ~GpuEvent() override;

  // It may be recorded again.
  void record(cuda::Stream stream);
  // The stream's later work waits for the event. The stream's context is current.
  void hold_back(cuda::Stream stream) const;
  // Returns at once if it has never been recorded.
  void wait() const override;
  double seconds_since(const Event& start) const override;

 private:
  cuda::Context context_;
  cuda::Event handle_ = nullptr;
  bool is_recorded_ = false;
};

}  // namespace gk::nvidia
