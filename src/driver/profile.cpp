#include "driver/profile.h"

#include <algorithm>
#include <chrono>

namespace gk {
namespace {

int depth = 0;
std::vector<ProfileRow> rows;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

bool is_profiling() { return depth > 0; }

void Step::begin(const char* kind, const std::string& name, const runtime::Device* device,
                 std::optional<std::size_t> bytes) {
  rows.push_back({kind, name, device != nullptr ? device->info().id : "host", bytes, now()});
  row_ = static_cast<std::ptrdiff_t>(rows.size()) - 1;
}

void Step::end() const noexcept { rows[row_].seconds = now() - rows[row_].start; }

double begin_profile() {
  ++depth;
  return now();
}

void end_profile() {
  if (--depth == 0) rows = {};
}

std::vector<ProfileRow> profile_rows_since(double time) {
  const auto is_since = [&](const ProfileRow& row) { return row.start >= time; };
  return {std::find_if(rows.begin(), rows.end(), is_since), rows.end()};
}

}  // namespace gk
