// Each entry is a file that is named after its key, and holds a checksum and then the bytes. It is
// written under another name and renamed, so no process sees a part of one and no lock is needed.
// The checksum covers the name too, and catches what a crash or a full disk leaves.
#include "runtime/disk_cache.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>

namespace gk::runtime::disk {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kNameLength = 40;
constexpr std::string_view kHexDigits = "0123456789abcdef";

// Listing the folder at each write would be slow. So each write adds a byte to this file for each
// block that it takes, and the folder is listed only when that count passes the capacity.
constexpr const char* kTallyName = "tally";
constexpr std::int64_t kBlockBytes = 4096;

// An entry's time of modification is that of its last use, to within this.
constexpr std::time_t kSecondsBetweenTouches = 600;

std::string build_stamp;
bool (*is_wanted_now)() = nullptr;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  // It follows no link, and waits for no pipe.
  File(const std::string& path, int flags)
      : File(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR)) {
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }
  bool write(std::string_view bytes) const {
    return ::write(descriptor_, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  }

 private:
  int descriptor_;
};

// Machine code is run as it is read, so no one else may have been able to write it.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_folders(const fs::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_relative_path()) return;
  make_folders(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

bool is_private_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_private(status);
}

// Writing past `ulimit -f` would end the process.
bool may_write(std::int64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
         limit.rlim_cur >= static_cast<rlim_t>(bytes + 2 * kCapacityBytes / kBlockBytes);
}

std::string name_of(const Digest& key) {
  const Digest digest = digest_of({build_stamp, bytes_of(key)});
  std::string name;
  for (std::size_t k = 0; k < kNameLength / 2; ++k)
    name += {kHexDigits[digest[k] >> 4], kHexDigits[digest[k] & 15]};
  return name;
}

std::int64_t blocks_for(std::int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

struct Entry {
  fs::path path;
  std::int64_t bytes;
  std::time_t used;
};

// With those that a process left unfinished. Files of other names are not ours to count or remove.
std::vector<Entry> list_entries(const std::string& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    const std::string stem = file->path().stem().string();
    struct stat status{};
    if (stem.size() == kNameLength && stem.find_first_not_of(kHexDigits) == std::string::npos &&
        lstat(file->path().c_str(), &status) == 0)
      entries.push_back({file->path(), status.st_size, status.st_mtime});
  }
  return entries;
}

// Keeps the entries that were used last, and leaves room for many more. Gives the blocks they take.
std::int64_t evict(const std::string& folder) {
  std::vector<Entry> entries = list_entries(folder);
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.used > b.used; });
  std::int64_t seen = 0;
  std::int64_t kept = 0;
  for (const Entry& entry : entries) {
    seen += blocks_for(entry.bytes);
    if (seen <= blocks_for(kCapacityBytes) / 4 * 3 || unlink(entry.path.c_str()) != 0)
      kept += blocks_for(entry.bytes);
  }
  return kept;
}

void count_entry(const std::string& folder, std::int64_t bytes) {
  const File tally(folder + '/' + kTallyName, O_WRONLY | O_CREAT | O_APPEND);
  const std::int64_t blocks = blocks_for(bytes);
  const std::int64_t before = lseek(tally.descriptor(), 0, SEEK_END);
  if (before > 0 && before + blocks <= blocks_for(kCapacityBytes) &&
      tally.write(std::string(blocks, '\0')))
    return;
  // If this fails, the next write lists the folder again.
  [[maybe_unused]] const int failed =
      ftruncate(tally.descriptor(), std::min(evict(folder), blocks_for(kCapacityBytes)));
}

}  // namespace

void open(std::string build, bool (*is_wanted)()) {
  build_stamp = std::move(build);
  is_wanted_now = is_wanted;
}

bool is_enabled() { return is_wanted_now != nullptr && is_wanted_now() && !folder().empty(); }

// It is under `tools::R_user_dir("gpukernel", "cache")`. Loading the package tools to ask would
// take longer than all the rest of a first call that finds its code here.
std::string folder() {
  std::string root = variable("R_USER_CACHE_DIR");
  if (root.empty()) root = variable("XDG_CACHE_HOME");
#ifdef __APPLE__
  if (root.empty()) root = "~/Library/Caches/org.R-project.R";
#else
  if (root.empty()) root = "~/.cache";
#endif
  if (root == "~" || root.rfind("~/", 0) == 0) {
    if (variable("HOME").empty()) return "";
    root.replace(0, 1, variable("HOME"));
  }
  return root + "/R/gpukernel/code";
}

std::optional<std::string> read(const Digest& key) {
  if (!is_enabled()) return std::nullopt;
  const std::string name = name_of(key);
  const File file(folder() + '/' + name, O_RDONLY);
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status) ||
      status.st_size < static_cast<off_t>(sizeof(Digest)) || status.st_size > kCapacityBytes)
    return std::nullopt;
  std::string contents(status.st_size, '\0');
  if (::read(file.descriptor(), contents.data(), contents.size()) != status.st_size)
    return std::nullopt;
  const Digest checksum = digest_of({name, std::string_view(contents).substr(sizeof(Digest))});
  if (contents.compare(0, sizeof(Digest), bytes_of(checksum)) != 0) return std::nullopt;
  if (std::time(nullptr) - status.st_mtime > kSecondsBetweenTouches)
    futimens(file.descriptor(), nullptr);
  contents.erase(0, sizeof(Digest));
  return contents;
}

void write(const Digest& key, std::string_view bytes) {
  const auto size = static_cast<std::int64_t>(sizeof(Digest) + bytes.size());
  if (!is_enabled() || size > kCapacityBytes / 4 || !may_write(size)) return;
  const std::string where = folder();
  make_folders(where);
  if (!is_private_folder(where)) return;
  const std::string name = name_of(key);
  const std::string path = where + '/' + name;
  std::string unfinished = path + ".XXXXXX";
  const File file(mkostemp(unfinished.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return;
  if (file.write(bytes_of(digest_of({name, bytes}))) && file.write(bytes) &&
      rename(unfinished.c_str(), path.c_str()) == 0) {
    count_entry(where, size);
  } else {
    unlink(unfinished.c_str());
  }
}

Usage usage() {
  Usage total;
  for (const Entry& entry : list_entries(folder())) {
    ++total.files;
    total.bytes += entry.bytes;
  }
  return total;
}

void clear() {
  const std::string where = folder();
  if (where.empty()) return;
  for (const Entry& entry : list_entries(where)) unlink(entry.path.c_str());
  unlink((where + '/' + kTallyName).c_str());
}

std::string file_stamp(const std::string& path) {
  std::error_code ignored;
  return ir::to_bytes(path, fs::file_size(path, ignored),
                      fs::last_write_time(path, ignored).time_since_epoch().count());
}

std::string library_stamp(const void* address) {
  Dl_info library;
  return dladdr(address, &library) != 0 ? file_stamp(library.dli_fname) : "";
}

}  // namespace gk::runtime::disk
