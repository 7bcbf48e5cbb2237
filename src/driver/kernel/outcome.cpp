#include "driver/kernel/outcome.h"

#include "driver/r_callbacks.h"

namespace gk {

void raise(const front::Program& program, const runtime::Report& report,
           const runtime::LaunchShape& shape, int later_failures) {
  if (report.failed_site != 0) {
    callback::abort_launch(program.sites.at(report.failed_site - 1), report, shape, later_failures);
  }
  for (const int warned : report.warned_sites) {
    if (warned == 0) continue;
    callback::signal_warning(
        callback::make_warning(program.sites.at(warned - 1), report.details.data()));
  }
}

void raise_without_thread(const front::Program& program, const runtime::Report& report) {
  if (report.failed_site == 0) return raise(program, report, {});
  const front::Site& site = program.sites.at(report.failed_site - 1);
  if (program.function.is_whole_function) callback::abort_function(site, report.details.data());
  callback::abort_without_thread(site, report.details.data());
}

void merge(runtime::Report& earlier, const runtime::Report& later) {
  if (earlier.failed_site == 0 && later.failed_site != 0) {
    earlier.failed_site = later.failed_site;
    earlier.details = later.details;
  }
  for (int kind = 0; kind < ir::kWarningKinds; ++kind) {
    if (earlier.warned_sites[kind] == 0) earlier.warned_sites[kind] = later.warned_sites[kind];
  }
}

}  // namespace gk
