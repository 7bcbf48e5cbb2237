// The default check for data races in `.gpu()`. Before a launch whose threads might race,
// the checker runs a sample of its blocks on copies of the data. A kernel's first few launches are
// screened, and after those ever fewer, so that the cost of a launch does not grow.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "driver/kernel/race_risk.h"

namespace gk {

class Arguments;
class KernelSpecialisation;
struct Matched;

class RaceScreen {
 public:
  explicit RaceScreen(const front::Program& program) : risk_(program) {}

  // Raises the checker's error if it finds a race. Changes neither the data nor R's generator.
  void screen(const Matched& matched, const Arguments& arguments,
              const runtime::LaunchShape& shape);

 private:
  bool is_due(const runtime::LaunchShape& shape);
  void run_sample(const Matched& matched, const Arguments& arguments,
                  const runtime::LaunchShape& shape);

  RaceRisk risk_;
  std::shared_ptr<KernelSpecialisation> instrumented_;
  std::vector<ir::Dim3> blocks_;               // The block shapes that have been screened.
  std::array<std::int64_t, 3> max_threads_{};  // The most threads screened along each axis.
  // Since the last race: the launches, and what screening them has cost, in accesses.
  std::uint64_t launches_ = 0;
  double spent_ = 0;
};

}  // namespace gk
