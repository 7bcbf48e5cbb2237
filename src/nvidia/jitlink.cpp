#include "nvidia/jitlink.h"

#include <cstddef>
#include <cstdint>

#include "ir/error.h"
#include "nvidia/library.h"
#include "nvidia/toolkit.h"

namespace gk::nvidia {
namespace {

using Result = int;
using Handle = struct OpaqueLink*;

enum class Input : int { Ptx = 2, LtoIr = 3 };  // NOLINT(performance-enum-size): the library's

constexpr Result kSuccess = 0;

// Each row: our name, the symbol, and the parameters.
// clang-format off
#define GK_JITLINK_FUNCTIONS(X)                                                                   \
  X(create, nvJitLinkCreate, (Handle*, std::uint32_t, const char* const*))                        \
  X(destroy, nvJitLinkDestroy, (Handle*))                                                         \
  X(add, nvJitLinkAddData, (Handle, Input, const void*, std::size_t, const char*))                \
  X(complete, nvJitLinkComplete, (Handle))                                                        \
  X(cubin_size, nvJitLinkGetLinkedCubinSize, (Handle, std::size_t*))                              \
  X(cubin, nvJitLinkGetLinkedCubin, (Handle, void*))                                              \
  X(ptx_size, nvJitLinkGetLinkedPtxSize, (Handle, std::size_t*))                                  \
  X(ptx, nvJitLinkGetLinkedPtx, (Handle, char*))                                                  \
  X(log_size, nvJitLinkGetErrorLogSize, (Handle, std::size_t*))                                   \
  X(log, nvJitLinkGetErrorLog, (Handle, char*))
// clang-format on

struct Jitlink {
  Jitlink() {
    const Library library("nvJitLink", path_of(Part::Jitlink));
    // Before CUDA 12.3 there is no nvJitLinkVersion, and each symbol has a release in its name.
    library.bind_if_present(version, "nvJitLinkVersion");
#define GK_BIND(name, symbol, parameters) \
  library.bind(name, version ? #symbol : "__" #symbol "_12_0");
    GK_JITLINK_FUNCTIONS(GK_BIND)
#undef GK_BIND
  }

  Result (*version)(unsigned*, unsigned*);
#define GK_POINTER(name, symbol, parameters) Result(*name) parameters;
  GK_JITLINK_FUNCTIONS(GK_POINTER)
#undef GK_POINTER
};

const Jitlink& jitlink() {
  static const Jitlink functions;
  return functions;
}

class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    if (handle_) jitlink().destroy(&handle_);
  }

  void run(const std::vector<std::string>& options, Input kind,
           const std::vector<std::string>& pieces) {
    check(jitlink().create(&handle_, options.size(), c_strings(options).data()));
    for (const std::string& piece : pieces) {
      const std::size_t size = piece.size() + (kind == Input::Ptx ? 1 : 0);
      check(jitlink().add(handle_, kind, piece.c_str(), size, "code"));
    }
    check(jitlink().complete(handle_));
  }

  template <class Get>
  std::string read(decltype(Jitlink::log_size) get_size, Get get) const {
    std::size_t size = 0;
    check(get_size(handle_, &size));
    std::string bytes(size, '\0');
    check(get(handle_, bytes.data()));
    return bytes;
  }

 private:
  void check(Result result) const {
    if (result == kSuccess) return;
    std::size_t size = 0;
    if (handle_) jitlink().log_size(handle_, &size);
    std::string log(size, '\0');
    if (size > 0) jitlink().log(handle_, log.data());
    throw CompileError("nvJitLink could not link the code (error " + std::to_string(result) +
                       "). " + up_to_null(log));
  }

  Handle handle_ = nullptr;
};

}  // namespace

std::string link_to_ptx(const std::vector<std::string>& pieces, const std::string& arch,
                        bool contract) {
  Link link;
  link.run({"-arch=" + arch, "-lto", "-ptx", contract ? "-fma=1" : "-fma=0"}, Input::LtoIr, pieces);
  return up_to_null(link.read(jitlink().ptx_size, jitlink().ptx));
}

std::string assemble(const std::string& ptx, const std::string& arch) {
  Link link;
  link.run({"-arch=" + arch}, Input::Ptx, {ptx});
  return link.read(jitlink().cubin_size, jitlink().cubin);
}

std::string jitlink_version() {
  if (!jitlink().version) return "12";
  unsigned major = 0;
  unsigned minor = 0;
  jitlink().version(&major, &minor);
  return spell_version(static_cast<int>(major), static_cast<int>(minor));
}

}  // namespace gk::nvidia
