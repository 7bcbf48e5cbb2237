#include "runtime/code_cache.h"

#include <list>
#include <map>
#include <set>

#include "ir/fingerprint.h"
#include "runtime/disk_cache.h"

namespace gk::runtime {
namespace {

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
    key = {device.info().id, digest_of({device.code_target(backend),
                                        std::to_string(static_cast<int>(backend)), bytes})};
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

// Null if it is neither in memory nor on disk.
std::shared_ptr<Executable> find_compiled(Device& device, const CanonicalKernel& kernel) {
  if (std::shared_ptr<Executable> known = code_cache().find(kernel.key)) return known;
  const std::optional<std::string> bytes = disk::read(kernel.key.second);
  if (!bytes) return nullptr;
  std::shared_ptr<Executable> code =
      device.load(kernel.function, ir::from_bytes<MachineCode>(*bytes));
  code_cache().add(kernel, code);
  return code;
}

std::shared_ptr<Executable> load_and_keep(Device& device, const CanonicalKernel& kernel,
                                          const MachineCode& made) {
  std::shared_ptr<Executable> code = device.load(kernel.function, made);
  code_cache().add(kernel, code);
  // Linked C++ may include files that the key does not cover.
  if (kernel.function.linked.empty()) disk::write(kernel.key.second, ir::to_bytes(made));
  return code;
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
  Executable& shared_code() override { return *code_; }
  void translate(Report& report) const override {
    report.failed_site = sites_[report.failed_site];
    if (report.warned_sites == Report().warned_sites) return;
    for (std::int32_t& site : report.warned_sites) site = sites_[site];
  }

 private:
  const std::shared_ptr<Executable> code_;
  const std::vector<int> sites_;
};

}  // namespace

std::shared_ptr<Executable> find_code(Device& device, const ir::Function& kernel, Backend backend,
                                      const CodeOptions& options) {
  CanonicalKernel canonical(device, kernel, backend,
                            options.is_never_queued || !device.info().has_asynchronous_streams);
  std::shared_ptr<Executable> code = find_compiled(device, canonical);
  if (!code) {
    const auto compile = [&] {
      code = load_and_keep(device, canonical, device.compile(canonical.function, backend));
    };
    options.around_compile ? options.around_compile(compile) : compile();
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
    if (!seen.insert(canonical.key).second || find_compiled(device, canonical)) continue;
    batch.push_back(&missing.emplace_back(std::move(canonical)).function);
  }
  if (batch.empty()) return;
  const std::vector<std::optional<MachineCode>> made = compile(batch);
  auto code = made.begin();
  for (const CanonicalKernel& kernel : missing) {
    if (*code) load_and_keep(device, kernel, **code);
    ++code;
  }
}

}  // namespace gk::runtime
