// Bindings for the disk cache, and the settings that turn it off.
#include <cstdlib>

#include "api.h"
#include "runtime/disk_cache.h"

namespace gk {
namespace {

bool is_flag(SEXP option, bool value) {
  return TYPEOF(option) == LGLSXP && XLENGTH(option) == 1 &&
         LOGICAL(option)[0] == static_cast<int>(value);
}

bool is_disk_cache_wanted() {
  static SEXP cache_symbol = Rf_install("gpukernel.cache");
  static SEXP dump_symbol = Rf_install("gpukernel.dump");
  SEXP cache = Rf_GetOption1(cache_symbol);
  if (cache != R_NilValue && !is_flag(cache, true) && !is_flag(cache, false))
    throw ArgumentError("The option `gpukernel.cache` must be TRUE or FALSE.");
  // Passes that do not run could not be shown.
  SEXP dump = Rf_GetOption1(dump_symbol);
  if (dump != R_NilValue && !is_flag(dump, false)) return false;
  // `R CMD check` sets this for all that it runs.
  const char* checked = std::getenv("_R_CHECK_PACKAGE_NAME_");
  return !is_flag(cache, false) && (checked == nullptr || *checked == '\0');
}

}  // namespace
}  // namespace gk

// The files are stamped as the package is loaded, since it may be installed again while R runs.
// [[Rcpp::export(rng = false)]]
void open_disk_cache(std::string versions, std::string r_code) {
  namespace disk = gk::runtime::disk;
  const auto* own_code = reinterpret_cast<const void*>(&gk::is_disk_cache_wanted);
  disk::open(versions + disk::file_stamp(r_code) + disk::library_stamp(own_code),
             gk::is_disk_cache_wanted);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List describe_disk_cache(bool clear) {
  return gk::with_conditions([&] {
    namespace disk = gk::runtime::disk;
    using Rcpp::Named;
    if (clear) disk::clear();
    const disk::Usage usage = disk::usage();
    return Rcpp::List::create(Named("path") = disk::folder(), Named("enabled") = disk::is_enabled(),
                              Named("files") = static_cast<int>(usage.files),
                              Named("bytes") = static_cast<double>(usage.bytes),
                              Named("limit") = static_cast<double>(disk::kCapacityBytes));
  });
}
