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
  // Mailboxes are linked in a ring. A cancellable kernel that fails marks all the others, so that
  // later launches return at once. No launch writes its own mark, so all its threads agree on it.
  std::uint64_t next_address = 0;
  std::int32_t is_cancelled = 0;
};

}  // namespace gk::nvidia
