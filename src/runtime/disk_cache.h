// The disk cache: bytes under a key, shared by the processes of one user and one build of the
// package. No fault of the disk is an error. An entry that cannot be trusted is missing, and one
// that cannot be written is dropped. Only R's thread may use it.
#pragma once

#include <optional>
#include <string>

#include "ir/archive.h"
#include "ir/fingerprint.h"
#include "runtime/digest.h"

namespace gk::runtime::disk {

// Beyond this, the entries that were used least recently are removed.
inline constexpr std::int64_t kCapacityBytes = std::int64_t{256} << 20;

// The cache is off until this is called. `build` identifies the package's code, and `is_wanted` is
// asked at each use, and may throw.
void open(std::string build, bool (*is_wanted)());
bool is_enabled();

// Empty if the user has no home.
std::string folder();

std::optional<std::string> read(const Digest& key);
void write(const Digest& key, std::string_view bytes);

struct Usage {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};
Usage usage();
void clear();

// For keys: text that changes when this file is replaced, or the library that has this address.
std::string file_stamp(const std::string& path);
std::string library_stamp(const void* address);

// The numbers of a function's values depend on how it was made, so they are no part of a key.
class KeyWriter final : public ir::BasicWriter<KeyWriter> {
 public:
  explicit KeyWriter(std::string_view name) { write(name); }

  using BasicWriter::write;
  void write(const ir::Value& value) = delete;
  void write(const ir::Function& function) {
    write_all(ir::fingerprint(function), function.name);
    for (const ir::Parameter& parameter : function.parameters) write(parameter.name);
  }
};

// What `make()` gives, or once gave. It must depend on the `inputs` alone, and `name` tells it from
// other functions of those.
template <class Make, class... Inputs>
auto memoise(std::string_view name, const Make& make, const Inputs&... inputs) {
  if (!is_enabled()) return make();
  KeyWriter writer(name);
  writer.write_all(inputs...);
  const Digest key = digest_of({writer.bytes});
  if (const std::optional<std::string> bytes = read(key))
    return ir::from_bytes<decltype(make())>(*bytes);
  auto made = make();
  write(key, ir::to_bytes(made));
  return made;
}

}  // namespace gk::runtime::disk
