// The limits that Linux's control groups put on this process, as in a container or a batch job.
#pragma once

#include <cstdint>
#include <optional>

namespace gk::cpu {

// Its quota of processor time, in cores, rounded up. More threads than that would be throttled.
std::optional<int> cgroup_cores();

std::optional<std::int64_t> cgroup_memory_bytes();

}  // namespace gk::cpu
