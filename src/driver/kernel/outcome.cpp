#include "driver/kernel/outcome.h"

namespace gk {

void raise(const front::Program& program, const runtime::Report& report,
           const runtime::LaunchShape& shape, int later_failures) {
  if (report.failed_site != 0) {
    const front::Site& site = program.sites.at(report.failed_site - 1);
    package_function("abort_launch")(
        to_r(site.message, report.details.data()), utf8(site.hint), to_r(site.place),
        Rcpp::IntegerVector(report.block.begin(), report.block.end()),
        Rcpp::IntegerVector(report.thread.begin(), report.thread.end()),
        Rcpp::NumericVector(shape.grid.begin(), shape.grid.end()),
        Rcpp::NumericVector(shape.block.begin(), shape.block.end()), later_failures);
  }
  for (const int warned : report.warned_sites) {
    if (warned == 0) continue;
    const front::Site& site = program.sites.at(warned - 1);
    package_function("warn_launch")(to_r(site.message, report.details.data()), to_r(site.place));
  }
}

void raise_without_thread(const front::Program& program, const runtime::Report& report) {
  if (report.failed_site == 0) return raise(program, report, {});
  const front::Site& site = program.sites.at(report.failed_site - 1);
  package_function("abort_without_thread")(to_r(site.message, report.details.data()),
                                           utf8(site.hint), to_r(site.place));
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
