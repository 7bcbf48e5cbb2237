// Privatised accumulators. If a kernel only adds to an array, nothing can read it during the
// launch, so each worker may add to a copy of its own with plain instructions.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/device.h"

namespace gk::cpu {

struct Accumulator {
  int array = 0;  // These two are positions among the kernel's parameters.
  int length = 0;
  ir::Type type = ir::Type::Double;
  int site = 0;  // Of an addition, for the warning of an overflow.
};

// A bit of Context::contended. Accumulators have one each, and all other arrays share the last.
inline constexpr int kMaxAccumulators = 31;
constexpr std::uint32_t contention_bit(std::size_t accumulator) {
  return std::uint32_t{1} << accumulator;
}

std::vector<Accumulator> find_accumulators(const ir::Function& kernel);

// The copies of one launch. The calling thread goes on adding to the arrays themselves.
class PrivateAccumulators {
 public:
  // Chooses the accumulators that are worth copying, if `threads` are to share work that would take
  // one of them `time`. No other thread is running yet. Throws std::bad_alloc.
  PrivateAccumulators(const std::vector<Accumulator>& accumulators, const runtime::Slot* arguments,
                      std::int64_t threads, std::chrono::duration<double, std::nano> time);

  std::uint32_t contended() const { return contended_; }

  // Points a worker's arguments at new copies. Throws std::bad_alloc.
  void redirect(std::vector<runtime::Slot>& arguments);

  // Once the workers have left. Returns the lowest site that overflowed, or 0.
  int merge() const;

 private:
  using Bytes = std::vector<std::byte>;

  struct Copied {
    Accumulator accumulator;
    void* array;
    std::size_t length;
    Bytes start;  // What each copy begins as.
    std::vector<Bytes> copies;
  };

  template <class Real>
  static void merge_reals(const Copied& copied);
  template <class Integer>
  static bool merge_integers(const Copied& copied);

  std::vector<Copied> copied_;
  std::uint32_t contended_ = ~std::uint32_t{0};
  std::mutex mutex_;
};

}  // namespace gk::cpu
