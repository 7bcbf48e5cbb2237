#include "targets/nvidia/toolkit/jitlink.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "codegen/isolate.h"
#include "ir/error.h"
#include "targets/nvidia/toolkit/shared_library.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using Result = int;
using LinkHandle = struct OpaqueLink*;

enum class Input : int { Ptx = 2, LtoIr = 3 };  // NOLINT(performance-enum-size): the library's

constexpr Result kLinkSuccess = 0;

struct Jitlink {
  // Before CUDA 12.3 there is no nvJitLinkVersion, and each symbol has a release in its name.
  SharedLibrary::Symbol find(const std::string& symbol) const {
    return library.find(version ? symbol : "__" + symbol + "_12_0");
  }

  SharedLibrary library{"nvJitLink", path_of(ToolkitFile::Jitlink)};
  Result (*version)(unsigned*, unsigned*) = library.find_if_present("nvJitLinkVersion");
  Result (*create)(LinkHandle*, std::uint32_t, const char* const*) = find("nvJitLinkCreate");
  Result (*destroy)(LinkHandle*) = find("nvJitLinkDestroy");
  Result (*add)(LinkHandle, Input, const void*, std::size_t,
                const char*) = find("nvJitLinkAddData");
  Result (*complete)(LinkHandle) = find("nvJitLinkComplete");
  Result (*cubin_size)(LinkHandle, std::size_t*) = find("nvJitLinkGetLinkedCubinSize");
  Result (*cubin)(LinkHandle, void*) = find("nvJitLinkGetLinkedCubin");
  Result (*ptx_size)(LinkHandle, std::size_t*) = find("nvJitLinkGetLinkedPtxSize");
  Result (*ptx)(LinkHandle, char*) = find("nvJitLinkGetLinkedPtx");
  Result (*log_size)(LinkHandle, std::size_t*) = find("nvJitLinkGetErrorLogSize");
  Result (*log)(LinkHandle, char*) = find("nvJitLinkGetErrorLog");
};

const Jitlink& jitlink() {
  static const Jitlink functions;
  return functions;
}

// 12.0 stands for any release before 12.3.
std::pair<unsigned, unsigned> jitlink_release() {
  std::pair<unsigned, unsigned> found = {12, 0};
  if (jitlink().version) jitlink().version(&found.first, &found.second);
  return found;
}

class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    if (handle_) jitlink().destroy(&handle_);
  }

  void run(std::vector<std::string> options, Input kind, const std::vector<std::string>& pieces) {
    // The cache is the driver's, which each child would have to start again.
    if (jitlink_release() >= std::pair(12U, 8U)) options.emplace_back("-no-cache");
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
    if (result == kLinkSuccess) return;
    std::size_t size = 0;
    if (handle_) jitlink().log_size(handle_, &size);
    std::string log(size, '\0');
    if (size > 0) jitlink().log(handle_, log.data());
    throw CompileError("nvJitLink could not link the code (error " + std::to_string(result) +
                       "). " + up_to_null(log));
  }

  LinkHandle handle_ = nullptr;
};

std::string link_isolated(const std::function<std::string(Link&)>& use) {
  jitlink();  // Opened once, rather than in every child.
  const auto work = [&] {
    Link link;
    return codegen::Reply{use(link)};
  };
  return codegen::run_isolated(work).front();
}

}  // namespace

std::string link_to_ptx(const std::vector<std::string>& pieces, const std::string& arch,
                        bool contract) {
  return link_isolated([&](Link& link) {
    link.run({"-arch=" + arch, "-lto", "-ptx", contract ? "-fma=1" : "-fma=0"}, Input::LtoIr,
             pieces);
    return up_to_null(link.read(jitlink().ptx_size, jitlink().ptx));
  });
}

std::string assemble(const std::string& ptx, const std::string& arch) {
  return link_isolated([&](Link& link) {
    link.run({"-arch=" + arch}, Input::Ptx, {ptx});
    return link.read(jitlink().cubin_size, jitlink().cubin);
  });
}

std::string jitlink_version() {
  if (!jitlink().version) return "12";
  const auto [major, minor] = jitlink_release();
  return spell_version(static_cast<int>(major), static_cast<int>(minor));
}

}  // namespace gk::nvidia
