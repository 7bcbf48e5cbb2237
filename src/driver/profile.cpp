#include "driver/profile.h"

#include <vector>

#include "driver/r_bridge.h"

namespace gk {
namespace {

struct Row {
  const char* kind;
  std::string name;
  std::string device;
  double bytes;
  double start;
  double seconds = 0;
};

int depth = 0;  // Profiles may nest.
std::vector<Row> rows;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

bool is_profiling() { return depth > 0; }

void Step::begin(const char* kind, const std::string& name, const runtime::Device* device,
                 std::size_t bytes) {
  rows.push_back({kind, name, device != nullptr ? device->info().id : "host",
                  std::string(kind) == "copy" ? static_cast<double>(bytes) : NA_REAL, now()});
  row_ = static_cast<std::ptrdiff_t>(rows.size()) - 1;
}

void Step::end() const noexcept { rows[row_].seconds = now() - rows[row_].start; }

}  // namespace gk

// Gives the time.
// [[Rcpp::export(rng = false)]]
double profile_begin() {
  ++gk::depth;
  return gk::now();
}

// [[Rcpp::export(rng = false)]]
void profile_end() {
  if (--gk::depth == 0) gk::rows = {};
}

// [[Rcpp::export(rng = false)]]
Rcpp::List profile_since(double time) {
  using Rcpp::Named;
  const auto first = std::find_if(gk::rows.begin(), gk::rows.end(),
                                  [&](const gk::Row& row) { return row.start >= time; });
  const R_xlen_t count = gk::rows.end() - first;
  Rcpp::CharacterVector kind(count), name(count), device(count);
  Rcpp::NumericVector start(count), seconds(count), bytes(count);
  for (R_xlen_t k = 0; k < count; ++k) {
    const gk::Row& row = first[k];
    kind[k] = row.kind;
    name[k] = gk::utf8(row.name);
    device[k] = row.device;
    start[k] = row.start - time;
    seconds[k] = row.seconds;
    bytes[k] = row.bytes;
  }
  return Rcpp::List::create(Named("kind") = kind, Named("name") = name, Named("device") = device,
                            Named("start") = start, Named("seconds") = seconds,
                            Named("bytes") = bytes);
}
