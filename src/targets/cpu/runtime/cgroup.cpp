// The files are those of cgroups(7), in both versions, and `mountinfo` is as in proc(5).
#include "targets/cpu/runtime/cgroup.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace gk::cpu {
namespace {

// Tests have a folder stand in for /proc/self.
std::ifstream open_process_file(const std::string& name) {
  const char* folder = std::getenv("GPUKERNEL_TEST_PROC");
  return std::ifstream(std::string(folder != nullptr ? folder : "/proc/self") + "/" + name);
}

bool is_in_list(const std::string& list, const std::string& item) {
  return ("," + list + ",").find("," + item + ",") != std::string::npos;
}

// In version 2 there is one hierarchy, whose list of controllers is empty.
std::optional<std::string> path_of_group(const std::string& controller) {
  std::ifstream file = open_process_file("cgroup");
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    if (is_in_list(controllers, controller)) return path;
  }
  return std::nullopt;
}

// The folders of the process's group and of its ancestors, whose limits apply too.
std::vector<std::string> group_folders(const std::string& controller) {
  std::vector<std::string> folders;
  const std::optional<std::string> path = path_of_group(controller);
  std::ifstream mounts = open_process_file("mountinfo");
  for (std::string line; path && std::getline(mounts, line);) {
    std::istringstream words(line);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    if (controller.empty() ? dash[1] != "cgroup2"
                           : dash[1] != "cgroup" || !is_in_list(dash[3], controller))
      continue;
    // A container may be shown only the part of the hierarchy from its own group down.
    const std::string root = fields[3] == "/" ? "" : fields[3];
    if ((*path + "/").rfind(root + "/", 0) != 0) continue;
    for (std::string rest = path->substr(root.size());; rest.erase(rest.rfind('/'))) {
      folders.push_back(fields[4] + rest);
      if (rest.empty()) break;
    }
  }
  return folders;
}

// The number at this place in the file; 0 if there is none. No limit is written "max" or -1.
double number_in(const std::string& file, int place = 0) {
  std::ifstream words(file);
  std::string word;
  for (int k = 0; k <= place; ++k) {
    if (!(words >> word)) return 0;
  }
  return std::strtod(word.c_str(), nullptr);
}

using ReadLimit = std::function<double(const std::string& folder)>;

std::optional<double> tightest_limit(const std::string& controller, const ReadLimit& in_version_1,
                                     const ReadLimit& in_version_2) {
  constexpr double kUnlimited = 0x1p62;
  double tightest = kUnlimited;
  const auto apply = [&](double limit) {
    if (limit > 0) tightest = std::min(tightest, limit);
  };
  for (const std::string& folder : group_folders(controller)) apply(in_version_1(folder));
  for (const std::string& folder : group_folders("")) apply(in_version_2(folder));
  return tightest < kUnlimited ? std::optional(tightest) : std::nullopt;
}

}  // namespace

std::optional<int> cgroup_cores() {
  const auto share = [](double quota, double period) { return period > 0 ? quota / period : 0; };
  const std::optional<double> cores = tightest_limit(
      "cpu",
      [&](const std::string& folder) {
        return share(number_in(folder + "/cpu.cfs_quota_us"),
                     number_in(folder + "/cpu.cfs_period_us"));
      },
      [&](const std::string& folder) {
        return share(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
      });
  if (!cores) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(*cores), INT32_MAX));
}

std::optional<std::int64_t> cgroup_memory_bytes() {
  const std::optional<double> bytes = tightest_limit(
      "memory",
      [](const std::string& folder) { return number_in(folder + "/memory.limit_in_bytes"); },
      [](const std::string& folder) { return number_in(folder + "/memory.max"); });
  if (!bytes) return std::nullopt;
  return static_cast<std::int64_t>(*bytes);
}

}  // namespace gk::cpu
