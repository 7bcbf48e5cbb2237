// What the host and a worklist program tell each other. Generated code sees it as i64 words.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gk::passes::worklist {

// The items being read, those for the next invocation and those to retry trade buffers as they go.
inline constexpr int kBuffers = 3;

// So that words which many threads change do not share a line of any cache.
inline constexpr std::size_t kCacheLineBytes = 128;

// A round or a pass costs 1 of the budget, and a pass 1 more for each so many items of its list. So
// a budget that was timed on short lists does not last for as many passes over long ones.
inline constexpr std::int64_t kItemsPerBudget = 1 << 15;

// Where a program has got to.
struct Progress {
  std::int64_t pass = 0;
  std::int64_t turn = 0;    // Which of the counters is in use.
  std::int64_t budget = 0;  // It pauses once this is spent. See kItemsPerBudget.
  std::int64_t in_length = 0;
  std::int64_t out_length = 0;
  std::int64_t in = 0;  // These three are buffers.
  std::int64_t out = 1;
  std::int64_t retry = 2;
};

// Of one pass. While one set is in use the next is cleared, and slow threads may read the last.
struct alignas(kCacheLineBytes) Counters {
  static constexpr int kSets = 3;
  static constexpr std::int64_t kInfinityKey = 0x7ff0000000000000;

  std::int64_t pushed = 0;
  std::int64_t retried = 0;
  double sum = 0;
  std::int64_t least = kInfinityKey;  // A double, in a form that integers order alike.
};

enum class Status : std::int64_t { Stopped, Finished, Paused, Overflowed };  // NOLINT: one word

// After it come two words for each of the host's variables, the type plus 1 and the value; then
// what a pause saved; then space for the next pause to save as much.
struct Control {
  // From the host.
  Progress before;
  std::int64_t resume_at = 0;  // A pause, from 1.
  std::array<std::int64_t, kBuffers> capacity{};
  std::int64_t limit = 0;     // On the items of a list.
  std::int64_t generous = 0;  // Capacity for pushes that cannot be counted beforehand.
  std::int64_t lock_token = 0;
  void* runner = nullptr;  // For the CPU's callback.

  // To the host.
  Progress after;
  std::int64_t paused_at = 0;
  Status status = Status::Stopped;
  std::int64_t needed_out = 0;  // After an overflow, what the longer list came to.
  std::int64_t needed_retry = 0;

  // Among the threads.
  alignas(kCacheLineBytes) std::int64_t arrivals = 0;  // At all the barriers so far.
  alignas(kCacheLineBytes) std::int64_t has_failed = 0;
  std::int64_t has_ended = 0;
  std::array<Counters, Counters::kSets> counters{};
};

inline constexpr std::int64_t kWordBytes = 8;
inline constexpr std::int64_t kControlWords = sizeof(Control) / kWordBytes;

}  // namespace gk::passes::worklist
