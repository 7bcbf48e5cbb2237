// Sorts unsigned words that fit in a core's cache. They are spread over as many bins as there are
// words, which leaves each within a few places of its own, and one pass then settles them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace gk::cpu {

// The counters have 16 bits.
inline constexpr std::int64_t kLargestLeaf = UINT16_MAX;

template <class Word>
constexpr std::size_t leaf_workspace_bytes(std::int64_t n) {
  return n * (sizeof(Word) + 2 * sizeof(std::uint16_t));
}

// How far a number must be shifted right to have at most `bits` bits.
inline int shift_to_fit(std::uint64_t number, int bits) {
  return std::max(0, 64 - __builtin_clzll(number | 1) - bits);
}

// An insertion sort, which may be in place. The three largest words so far stay in registers, so
// only a word that goes back further than those costs a branch.
template <class Word>
void settle(const Word* from, int n, Word* to) {
  const auto insert = [to](int place, Word word) {
    for (; place > 0 && word < to[place - 1]; --place) to[place] = to[place - 1];
    to[place] = word;
  };
  const int first = std::min(n, 3);
  for (int i = 0; i < first; ++i) insert(i, from[i]);
  if (n == first) return;
  // GCC makes branches of std::min() and std::max() here, as they return references.
  const auto lesser = [](Word a, Word b) { return a < b ? a : b; };
  const auto greater = [](Word a, Word b) { return a < b ? b : a; };
  Word low = to[0], middle = to[1], high = to[2];
  Word last = 0;  // The greatest that has left the registers.
  for (int i = 3; i < n; ++i) {
    const Word word = from[i];
    const Word least = lesser(low, word);
    low = greater(low, lesser(middle, word));
    middle = greater(middle, lesser(high, word));
    high = greater(high, word);
    if (__builtin_expect(least < last, 0)) {
      insert(i - 3, least);
    } else {
      to[i - 3] = last = least;
    }
  }
  to[n - 3] = low;
  to[n - 2] = middle;
  to[n - 1] = high;
}

// `spare`, `bins` and `places` each hold n elements.
template <class Word>
void sort_leaf(Word* words, int n, Word* spare, std::uint16_t* bins, std::uint16_t* places) {
  constexpr int kCrowd = 12;
  if (n <= kCrowd) return settle(words, n, words);

  Word least = words[0], most = words[0];
#pragma GCC unroll 4
  for (int i = 0; i < n; ++i) {
    least = std::min(least, words[i]);
    most = std::max(most, words[i]);
  }
  if (least == most) return;
  const int shift = shift_to_fit(most - least, 32);
  const std::uint64_t scale = (static_cast<std::uint64_t>(n) << 32) /
                              (static_cast<std::uint64_t>((most - least) >> shift) + 1);
  const auto bin_of = [=](Word word) {
    return static_cast<std::uint16_t>(((word - least) >> shift) * scale >> 32);
  };

  std::memset(places, 0, n * sizeof *places);
#pragma GCC unroll 4
  for (int i = 0; i < n; ++i) ++places[bins[i] = bin_of(words[i])];
  unsigned place = 0;
#pragma GCC unroll 4
  for (int bin = 0; bin < n; ++bin) {
    const unsigned size = places[bin];
    places[bin] = place;
    place += size;
  }
#pragma GCC unroll 4
  for (int i = 0; i < n; ++i) spare[places[bins[i]]++] = words[i];

  // This finds every bin with at least twice `kCrowd` words. Each has at most 1/n of the range,
  // which bounds the depth.
  for (int i = 0; i + kCrowd < n;) {
    const std::uint16_t bin = bin_of(spare[i]);
    int begin = i;
    i += kCrowd;
    if (bin_of(spare[i]) != bin) continue;
    while (begin > 0 && bin_of(spare[begin - 1]) == bin) --begin;
    while (i + kCrowd < n && bin_of(spare[i + kCrowd]) == bin) i += kCrowd;
    while (i < n && bin_of(spare[i]) == bin) ++i;
    sort_leaf(spare + begin, i - begin, words, bins, places);
  }
  settle(spare, n, words);
}

template <class Word>
void sort_leaf(Word* words, std::int64_t n, void* workspace) {
  auto* spare = static_cast<Word*>(workspace);
  auto* bins = reinterpret_cast<std::uint16_t*>(spare + n);
  sort_leaf(words, static_cast<int>(n), spare, bins, bins + n);
}

}  // namespace gk::cpu
