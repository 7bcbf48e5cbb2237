// What a kernel's hidden last parameter points to.
#pragma once

#include <cstdint>

#include "runtime/report.h"

namespace gk::nvidia {

// It lies in device memory, where atomics always work. A thread that writes to the report also
// raises a flag in host memory, so a launch with nothing to report needs no copy in either
// direction.
struct Mailbox {
  runtime::Report report;
  std::uint64_t flag_address = 0;  // Of an int32, as the device sees it.
};

}  // namespace gk::nvidia
