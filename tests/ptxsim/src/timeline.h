// The modelled clocks of the host's thread and of the devices, and the trace of their steps.
// The host takes no time between its calls of the driver.
#pragma once

#include <cstdio>

#include "step.h"

namespace ptxsim {

class Timeline {
 public:
  // Starts a CSV file, whose clock starts once all earlier work is done. "" ends it.
  void trace_to(const std::string& path);
  bool is_tracing() const { return file_ != nullptr; }

  double now() const { return host_; }

  // The host's part of a step that a device will run.
  void submit(const Step& step);
  // Runs it once it is `ready` and its engine is free. Returns when it ends.
  double run(const Step& step, int device, double ready);
  // A step of the host's alone, which cannot start until `ready`.
  void call(const Step& step, double ready = 0);

 private:
  enum Engine { kMultiprocessors, kToDevice, kToHost, kEngineCount };

  void record(const Step& step, double seconds, double finished);

  double host_ = 0;
  double engines_[kDeviceCount][kEngineCount] = {};
  double origin_ = 0;
  std::FILE* file_ = nullptr;
};

}  // namespace ptxsim
