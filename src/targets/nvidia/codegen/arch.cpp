#include "targets/nvidia/codegen/arch.h"

#include "ir/error.h"

namespace gk::nvidia {
namespace {

constexpr Arch kArchs[] = {
    {75, 63, 75}, {80, 70, 80},  {86, 71, 86},  {87, 74, 87},  {88, 90, 87},  {89, 78, 89},
    {90, 78, 90}, {100, 86, 90}, {103, 88, 90}, {110, 90, 90}, {120, 87, 90}, {121, 88, 90},
};

}  // namespace

const Arch& find_arch(const std::string& name) {
  std::string known;
  for (const Arch& arch : kArchs) {
    if (arch.name() == name) return arch;
    known += (known.empty() ? "" : ", ") + arch.name();
  }
  throw ArgumentError("`arch` must be one of " + known + ", not \"" + name + "\".");
}

const Arch* newest_arch_for(int number) {
  const Arch* newest = nullptr;
  for (const Arch& arch : kArchs) {
    if (arch.number <= number) newest = &arch;
  }
  return newest;
}

const Arch& oldest_arch() { return kArchs[0]; }

}  // namespace gk::nvidia
