#include "targets/nvidia/toolkit/toolkit.h"

#include <glob.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <tuple>
#include <vector>

#include "ir/error.h"
#include "runtime/disk_cache.h"
#include "targets/nvidia/toolkit/installed_driver.h"
#include "targets/nvidia/toolkit/shared_library.h"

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
  const Paths versioned = matches("/usr/local", {"cuda-[0-9]*"});
  roots.insert(roots.end(), versioned.rbegin(), versioned.rend());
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

struct PartInfo {
  const char* title;
  Paths patterns;  // Under a root. Those with ".." serve pip, which had a folder for each wheel.
  const char* conda;
  const char* pip;
  const char* pip_for_12;
};

Paths library_patterns(const std::string& file, const std::string& own_folder) {
  Paths patterns;
  for (const std::string& folder :
       Paths{own_folder, "lib64", "lib", "lib/*-linux-gnu", "targets/*-linux/lib"}) {
    patterns.push_back(folder + "/" + file);
  }
  return patterns;
}

// In the order of ToolkitFile.
const std::vector<PartInfo>& parts() {
  static const std::vector<PartInfo> table = {
      {"libdevice",
       {"nvvm/libdevice/libdevice.10.bc", "lib/libdevice.10.bc",
        "lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"},
       "cuda-nvcc",
       "nvidia-nvvm",
       "nvidia-cuda-nvcc-cu12"},
      {"libNVVM", library_patterns("libnvvm.so*", "nvvm/lib64"), "cuda-nvcc", "nvidia-nvvm",
       "nvidia-cuda-nvcc-cu12"},
      {"NVRTC", library_patterns("libnvrtc.so*", "../cuda_nvrtc/lib"), "cuda-nvrtc",
       "nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12"},
      {"nvJitLink", library_patterns("libnvJitLink.so*", "../nvjitlink/lib"), "libnvjitlink",
       "nvidia-nvjitlink", "nvidia-nvjitlink-cu12"},
      {"headers",
       {"include/cuda_fp16.h", "targets/*-linux/include/cuda_fp16.h",
        "../cuda_runtime/include/cuda_fp16.h"},
       "cuda-cudart-dev cuda-cccl",
       "nvidia-cuda-runtime nvidia-cuda-cccl",
       "nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12"},
      {"cuBLAS", library_patterns("libcublas.so*", "../cublas/lib"), "libcublas", "nvidia-cublas",
       "nvidia-cublas-cu12"}};
  return table;
}

// All parts come from one root, as one release may not read what another has made.
struct Toolkit {
  std::string cuda_home;  // As it was at the search.
  Paths paths = Paths(parts().size());
  int release = 0;  // The major one; 0 if it is not known.

  const std::string& operator[](ToolkitFile part) const { return paths[static_cast<int>(part)]; }
};

// These libraries have it in their names, as in libnvrtc.so.12.
int release_in(const std::string& root) {
  for (const ToolkitFile part : {ToolkitFile::Nvrtc, ToolkitFile::Jitlink, ToolkitFile::Cublas}) {
    for (const std::string& path : matches(root, parts()[static_cast<int>(part)].patterns)) {
      const std::string suffix = path.substr(path.rfind(".so") + 3);
      if (suffix.size() > 1) return static_cast<int>(std::strtol(&suffix[1], nullptr, 10));
    }
  }
  return 0;
}

// A driver runs the code of its own major release, whatever the minor one, and of earlier ones.
bool is_too_new(const Toolkit& toolkit) {
  return driver_release() != 0 && toolkit.release > driver_release();
}

// The first of the best roots. Libdevice counts for most, then suiting the driver, and then the
// number of parts.
Toolkit search(const std::string& cuda_home) {
  Toolkit best{cuda_home};
  std::tuple<bool, bool, std::size_t> best_score;
  for (const std::string& root : cuda_home.empty() ? usual_roots() : Paths{cuda_home}) {
    Toolkit found{cuda_home};
    std::size_t count = 0;
    for (std::size_t k = 0; k < parts().size(); ++k) {
      found.paths[k] = first_match(root, parts()[k].patterns);
      count += found.paths[k].empty() ? 0 : 1;
    }
    if (count == 0) continue;
    found.release = release_in(root);
    const std::tuple score(!found[ToolkitFile::Libdevice].empty(), !is_too_new(found), count);
    if (score <= best_score) continue;
    best = found;
    best_score = score;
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

std::string folder_of(const std::string& path) {
  return std::filesystem::path(path).parent_path().string();
}

std::string how_to_install(ToolkitFile part) {
  const PartInfo& info = parts()[static_cast<int>(part)];
  const bool needs_12 = driver_release() == 12;
  return std::string("Install release 12") + (needs_12 ? "" : " or later") +
         " from NVIDIA's `cuda-toolkit`, conda's `" + info.conda + "` or pip's `" +
         (needs_12 ? info.pip_for_12 : info.pip) +
         "`, or set CUDA_HOME to the folder that holds it.";
}

}  // namespace

bool has_toolkit() { return !toolkit()[ToolkitFile::Libdevice].empty(); }

std::string stamp_of(ToolkitFile part) { return runtime::disk::file_stamp(toolkit()[part]); }

const char* title_of(ToolkitFile part) { return parts()[static_cast<int>(part)].title; }

std::string path_of(ToolkitFile part) {
  const std::string& path = toolkit()[part];
  if (!path.empty()) return part == ToolkitFile::Headers ? folder_of(path) : path;
  const std::string& home = toolkit().cuda_home;
  throw DeviceError(std::string("Could not find the CUDA toolkit's ") + title_of(part) +
                    (home.empty() ? "" : " under CUDA_HOME (" + home + ")") + ". " +
                    how_to_install(part));
}

std::string mismatch_with_driver() {
  if (!is_too_new(toolkit())) return "";
  const std::string supported = std::to_string(driver_release());
  return "It is of CUDA " + std::to_string(toolkit().release) +
         ", and the driver runs nothing later than CUDA " + supported +
         ". Update the driver, or set CUDA_HOME to a toolkit of CUDA " + supported + ".";
}

const std::string& libdevice_bitcode() {
  static std::string loaded_path;
  static std::string bitcode;
  const std::string path = path_of(ToolkitFile::Libdevice);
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

Paths nvrtc_companions() {
  return matches(folder_of(path_of(ToolkitFile::Nvrtc)), {"libnvrtc-builtins.so.*"});
}

Paths include_folders() {
  if (toolkit()[ToolkitFile::Headers].empty()) return {};
  return matches(path_of(ToolkitFile::Headers),
                 {".", "cccl", "../../cuda_cccl/include", "../../cuda_nvcc/include"});
}

}  // namespace gk::nvidia
