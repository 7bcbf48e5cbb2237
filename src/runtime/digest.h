// A hash that is long enough to stand for its data.
#pragma once

#include <llvm-c/blake3.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gk::runtime {

using Digest = std::array<std::uint8_t, LLVM_BLAKE3_OUT_LEN>;

inline Digest digest_of(std::initializer_list<std::string_view> parts) {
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

inline std::string_view bytes_of(const Digest& digest) {
  return {reinterpret_cast<const char*>(digest.data()), digest.size()};
}

}  // namespace gk::runtime
