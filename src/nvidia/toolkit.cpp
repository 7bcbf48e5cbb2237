#include "nvidia/toolkit.h"

#include <glob.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include "ir/error.h"
#include "nvidia/library.h"
#include "nvidia/nvidia.h"

namespace gk::nvidia {
namespace {

using Paths = std::vector<std::string>;

// The paths under `folder` that match any of `patterns`, in the order of the patterns.
Paths matches(const std::string& folder, const Paths& patterns) {
  std::string literal;
  for (const char c : folder) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') literal += '\\';
    literal += c;
  }
  Paths paths;
  for (const std::string& pattern : patterns) {
    glob_t found{};
    if (glob((literal + "/" + pattern).c_str(), 0, nullptr, &found) == 0) {
      paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
  }
  return paths;
}

std::string first_match(const std::string& folder, const Paths& patterns) {
  const Paths paths = matches(folder, patterns);
  return paths.empty() ? "" : paths.front();
}

std::optional<std::string> root_of_nvcc() {
  std::istringstream path(environment("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    std::error_code error;
    const auto nvcc = std::filesystem::canonical(folder + "/nvcc", error);
    if (!error && access(nvcc.c_str(), X_OK) == 0) return nvcc.parent_path().parent_path().string();
  }
  return std::nullopt;
}

Paths usual_roots() {
  Paths roots;
  if (const auto root = root_of_nvcc()) roots.push_back(*root);
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", "/usr"});
  const std::string conda = environment("CONDA_PREFIX");
  if (!conda.empty()) roots.push_back(conda);
  for (const std::string& prefix :
       Paths{environment("VIRTUAL_ENV"), conda, environment("HOME") + "/.local", "/usr/local"}) {
    if (prefix.empty()) continue;
    const Paths wheels = matches(prefix, {"lib/python3*/*-packages/nvidia/cu[0-9]*",
                                          "lib/python3*/*-packages/nvidia/cuda_nvcc"});
    roots.insert(roots.end(), wheels.begin(), wheels.end());
  }
  return roots;
}

// Both parts come from one root, as a libNVVM may not read another release's libdevice.
struct Toolkit {
  std::string cuda_home;  // As it was at the search.
  std::string libdevice;
  std::string libnvvm;
};

Toolkit search(const std::string& cuda_home) {
  Toolkit best{cuda_home, "", ""};
  for (const std::string& root : cuda_home.empty() ? usual_roots() : Paths{cuda_home}) {
    const Toolkit found{cuda_home,
                        first_match(root, {"nvvm/libdevice/libdevice.10.bc", "lib/libdevice.10.bc",
                                           "lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"}),
                        first_match(root, {"nvvm/lib64/libnvvm.so*", "lib64/libnvvm.so*",
                                           "lib/libnvvm.so*", "lib/*-linux-gnu/libnvvm.so*"})};
    if (found.libdevice.empty()) continue;
    if (!found.libnvvm.empty()) return found;
    if (best.libdevice.empty()) best = found;
  }
  return best;
}

// Searches again when `CUDA_HOME` changes, so that following an error's advice needs no restart.
const Toolkit& toolkit() {
  static std::optional<Toolkit> known;
  const std::string cuda_home = environment("CUDA_HOME");
  if (!known || known->cuda_home != cuda_home) known = search(cuda_home);
  return *known;
}

[[noreturn]] void throw_missing(const std::string& part) {
  const std::string& home = toolkit().cuda_home;
  throw DeviceError(
      "This needs " + part + " from the CUDA toolkit, which was not found" +
      (home.empty() ? "" : " under CUDA_HOME (" + home + ")") +
      ". Install the toolkit (NVIDIA's `cuda-toolkit`, Debian's `nvidia-cuda-toolkit`, conda's "
      "`cuda-nvcc` or pip's `nvidia-cuda-nvcc`), or set CUDA_HOME to the folder that holds it.");
}

}  // namespace

bool has_toolkit() { return !toolkit().libdevice.empty(); }

std::string libnvvm_path() {
  if (toolkit().libnvvm.empty()) throw_missing("libNVVM");
  return toolkit().libnvvm;
}

const std::string& libdevice_bitcode() {
  static std::string loaded_path;
  static std::string bitcode;
  if (!has_toolkit()) throw_missing("the maths library libdevice");
  const std::string& path = toolkit().libdevice;
  if (path != loaded_path) {
    std::ostringstream bytes;
    if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf())) {
      throw DeviceError("Could not read " + path + ". Install the CUDA toolkit again.");
    }
    bitcode = bytes.str();
    loaded_path = path;
  }
  return bitcode;
}

}  // namespace gk::nvidia
