// `.gpu()`, from its arguments to its result or its error.
#pragma once

#include "driver/kernel/streams.h"

namespace gk {

enum class RaceCheck : std::uint8_t { None, Sampled, Full };

struct LaunchOptions {
  runtime::LaunchRequest shape;
  SEXP device_name;              // Or NULL.
  std::shared_ptr<Queue> queue;  // Null for a launch that is waited for.
  RaceCheck races;
};

// `given` is a list of the kernel's arguments. Returns the arrays that it wrote, not protected.
SEXP launch(SEXP kernel, SEXP given, const LaunchOptions& options);

}  // namespace gk
