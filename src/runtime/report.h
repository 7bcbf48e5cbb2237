// What a launch reports to the host. Generated code writes this layout.
#pragma once

#include <array>
#include <cstdint>

#include "ir/ir.h"

namespace gk::runtime {

// Sites count from 1, so a report of all zeros says that nothing happened.
struct Report {
  std::int32_t failed_site = 0;
  std::array<std::int32_t, ir::kWarningKinds> warned_sites{};
  std::array<std::int32_t, 3> block{};   // Of the thread that failed, from 0.
  std::array<std::int32_t, 3> thread{};  // Within its block, from 0.
  std::array<double, ir::kMaxDetails> details{};
};

}  // namespace gk::runtime
