#include "runtime/code_cache.h"

#include <llvm-c/blake3.h>

#include <array>
#include <list>
#include <map>
#include <set>

#include "ir/fingerprint.h"

namespace gk::runtime {
namespace {

using Digest = std::array<std::uint8_t, LLVM_BLAKE3_OUT_LEN>;

Digest digest_of(std::initializer_list<std::string_view> parts) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::string_view part : parts) {
    const std::string length = std::to_string(part.size()) + ':';
    llvm_blake3_hasher_update(&hasher, length.data(), length.size());
    llvm_blake3_hasher_update(&hasher, part.data(), part.size());
  }
  Digest digest{};
  llvm_blake3_hasher_finalize(&hasher, digest.data(), digest.size());
  return digest;
}

// The digest is the same in every process. Loaded code also belongs to one device.
using CodeKey = std::pair<std::string, Digest>;

// A kernel in the form in which it is compiled, so that the code depends on nothing outside the
// key.
struct CanonicalKernel {
  CanonicalKernel(const Device& device, const ir::Function& kernel, Backend backend, bool renumbers)
      : function(kernel) {
    ir::drop_unreported_sites(function);
    if (renumbers) sites = ir::renumber_sites(function);
    const std::string bytes = ir::fingerprint(function);
    key = {device.info().id,
           digest_of({device.code_target(), std::to_string(static_cast<int>(backend)), bytes})};
    constexpr std::size_t kBytesOfPagesAndTables = 32768;
    estimated_bytes = kBytesOfPagesAndTables + 2 * bytes.size();
  }

  ir::Function function;
  std::vector<int> sites;  // The caller's number for each of the function's; empty if the same.
  CodeKey key;
  std::size_t estimated_bytes;  // Of its loaded code.
};

class CodeCache {
 public:
  std::shared_ptr<Executable> find(const CodeKey& key) {
    const auto found = positions_.find(key);
    if (found == positions_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front().code;
  }

  void add(const CanonicalKernel& kernel, std::shared_ptr<Executable> code) {
    // Linked C++ may have variables, which kernels must not come to share. And a compile polls R,
    // which may run code that compiles the same kernel.
    if (!kernel.function.linked.empty() || positions_.count(kernel.key) != 0) return;
    std::list<Entry> added = {{kernel.key, std::move(code), kernel.estimated_bytes}};
    positions_.emplace(kernel.key, added.begin());
    entries_.splice(entries_.begin(), added);
    for (bytes_ += kernel.estimated_bytes; bytes_ > kCapacityBytes; entries_.pop_back()) {
      bytes_ -= entries_.back().bytes;
      positions_.erase(entries_.back().key);
    }
  }

 private:
  static constexpr std::size_t kCapacityBytes = std::size_t{16} << 20;

  struct Entry {
    CodeKey key;
    std::shared_ptr<Executable> code;
    std::size_t bytes;
  };

  std::list<Entry> entries_;  // The most recently used comes first.
  std::map<CodeKey, std::list<Entry>::iterator> positions_;
  std::size_t bytes_ = 0;
};

// It is never destroyed, since a GPU's driver may be gone by the time that static destructors run.
CodeCache& code_cache() {
  static auto* const cache = new CodeCache();
  return *cache;
}

// Shared code, whose reports are translated to the sites of one of the kernels that use it.
class RenumberedCode final : public Executable {
 public:
  RenumberedCode(std::shared_ptr<Executable> code, std::vector<int> sites)
      : code_(std::move(code)), sites_(std::move(sites)) {}

  Report launch(const Dim3& grid, const Slot* arguments, Interrupter& interrupter) override {
    Report report = code_->launch(grid, arguments, interrupter);
    translate(report);
    return report;
  }
  Report launch_resident(std::int64_t blocks, const Slot* arguments,
                         Interrupter& interrupter) override {
    Report report = code_->launch_resident(blocks, arguments, interrupter);
    translate(report);
    return report;
  }
  std::optional<Dim3> better_block(const Dim3& threads) override {
    return code_->better_block(threads);
  }
  std::optional<Resources> resources() const override { return code_->resources(); }

 private:
  void translate(Report& report) const {
    report.failed_site = sites_[report.failed_site];
    if (report.warned_sites == Report().warned_sites) return;
    for (std::int32_t& site : report.warned_sites) site = sites_[site];
  }

  const std::shared_ptr<Executable> code_;
  const std::vector<int> sites_;
};

}  // namespace

std::shared_ptr<Executable> find_code(Device& device, const ir::Function& kernel, Backend backend,
                                      const CodeOptions& options) {
  CanonicalKernel canonical(device, kernel, backend,
                            options.is_never_queued || !device.info().has_asynchronous_streams);
  std::shared_ptr<Executable> code = code_cache().find(canonical.key);
  if (!code) {
    const auto compile = [&] { code = device.compile(canonical.function, backend); };
    options.around_compile ? options.around_compile(compile) : compile();
    code_cache().add(canonical, code);
  }
  if (canonical.sites.size() <= 1) return code;
  return std::make_shared<RenumberedCode>(std::move(code), std::move(canonical.sites));
}

void precompile(Device& device, const std::vector<const ir::Function*>& kernels, Backend backend,
                const BatchCompiler& compile) {
  std::list<CanonicalKernel> missing;
  std::set<CodeKey> seen;
  std::vector<const ir::Function*> batch;
  for (const ir::Function* kernel : kernels) {
    CanonicalKernel canonical(device, *kernel, backend, true);
    if (code_cache().find(canonical.key) || !seen.insert(canonical.key).second) continue;
    batch.push_back(&missing.emplace_back(std::move(canonical)).function);
  }
  if (batch.empty()) return;
  std::vector<std::unique_ptr<Executable>> made = compile(batch);
  auto code = made.begin();
  for (const CanonicalKernel& kernel : missing) {
    if (*code) code_cache().add(kernel, std::move(*code));
    ++code;
  }
}

}  // namespace gk::runtime
