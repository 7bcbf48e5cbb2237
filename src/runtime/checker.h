// A dynamic race detector. An instrumented kernel reports each access, and shadow memory finds data
// races and reads of unset shared memory.
//
// Blocks come one after another, on one thread of the host. Two accesses to an element race if they
// are by different threads, one of them writes, they are not both atomic, and nothing puts them in
// order: a barrier, a warp's barrier, or a fence and then an atomic that the other thread has seen.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "ir/observation.h"
#include "runtime/device.h"
#include "runtime/ordering.h"

namespace gk::runtime {

struct Finding {
  struct Accessor {
    ir::Observation event;
    int site;
    ThreadId thread;
  };

  Accessor access;
  std::optional<Accessor>
      earlier;  // The access that it races with. Without one, it is an unset read.
  Slot array = 0;
  std::int64_t offset = 0;
  std::array<std::int64_t, ir::kObservedExtents> extents{};
};

// During its lifetime it receives the events of the kernels that its own thread runs.
class Checker {
 public:
  // The addresses of the kernel's array arguments. Any other array is shared.
  Checker(std::set<Slot> written, std::set<Slot> only_read);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  // The routine that instrumented code calls; see ir/observation.h.
  static std::int32_t observe(std::int64_t event, std::int64_t site, std::int64_t block,
                              std::int64_t thread, Slot array, std::int64_t offset,
                              std::int64_t size, std::int64_t bits, std::int64_t rows,
                              std::int64_t columns, std::int64_t layers) noexcept;

  // Watches only a sample of the next block: it is stopped once it has made this many accesses to
  // what is written, or `overrun` more if it has met no barrier. Reads of other arrays count for
  // less. A sample reports races alone, and lets a thread read an argument that others change
  // atomically.
  void set_allowance(std::int64_t accesses, std::int64_t overrun);
  std::int64_t allowance() const { return allowance_ / kCostOfAccess; }

  // Once the launch has ended. Throws DeviceError if the checker ran out of memory.
  const std::optional<Finding>& finding() const;

 private:
  static constexpr std::int64_t kCostOfAccess = 16;

  struct Epoch {
    Moment moment;
    int site = 0;  // 0 if there is none.
  };
  // Two that are not in order with each other stand for all: the oldest such, and the newest.
  using Epochs = std::array<Epoch, 2>;

  struct Cell {
    Epochs reads, writes, atomics;
    std::int64_t bits = 0;  // That the writes stored.
    Ordering::Channel* channel = nullptr;
  };
  using Shadow = std::unordered_map<Slot, Cell>;

  void access(const Finding& here, std::int64_t size, std::int64_t bits);
  std::optional<Finding::Accessor> find_conflict(const Cell& cell, Slot address,
                                                 ir::Observation event, std::int64_t bits,
                                                 bool allows_stale_reads) const;
  void remember(Epochs& records, int site) const;

  const std::set<Slot> written_;
  const std::set<Slot> only_read_;
  Checker* const outer_;
  Ordering ordering_;
  Shadow global_;
  Shadow shared_;
  // The block's threads that stored what an element already held, since a cell records only two.
  std::set<std::pair<Slot, int>> repeated_writes_;
  std::int64_t allowance_ = INT64_MAX;
  bool is_sample_ = false;
  std::int64_t overrun_ = 0;
  std::int64_t block_ = -1;
  std::optional<Finding> finding_;
  bool is_final_ = false;
  bool is_out_of_memory_ = false;
};

}  // namespace gk::runtime
