// Every job here is made into one of sorting unsigned words, whose result is the same however the
// work is shared. The words are cut into buckets that fit in the cache, and each is a leaf.
#include "targets/cpu/sort/sort.h"

#include <cmath>
#include <type_traits>

#include "targets/cpu/cpu.h"
#include "targets/cpu/sort/buckets.h"

namespace gk::cpu {
namespace {

// Up to this many, cutting costs more than it saves.
constexpr std::int64_t kOneLeaf = 8192;
constexpr Duration kTimePerWord{3};

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
constexpr WordOf<T> kSignBit = WordOf<T>{1} << (8 * sizeof(T) - 1);

// The bits that differ between a value and its word: of a negative real, all.
template <class T>
WordOf<T> flipped_bits(WordOf<T> value_bits) {
  if constexpr (std::is_integral_v<T>) return kSignBit<T>;
  return -(value_bits >> (8 * sizeof(T) - 1)) | kSignBit<T>;
}

// Words are in the order of their values, with -0 just below 0.
template <class T>
WordOf<T> word_of(T value) {
  WordOf<T> bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ flipped_bits<T>(bits);
}

template <class T>
void store_value(WordOf<T> word, T* place) {
  word ^= flipped_bits<T>(~word);
  std::memcpy(place, &word, sizeof word);
}

template <class T>
struct WordsOfValues {
  const T* values;
  WordOf<T> operator()(std::int64_t i) const { return word_of(values[i]); }
};

template <class T>
class Temporary {
 public:
  Temporary(const SortContext& context, std::int64_t n)
      : memory_(context.allocate(n * sizeof(T))) {}
  T* data() const { return reinterpret_cast<T*>(memory_->address()); }

 private:
  runtime::Pool::Lease memory_;
};

// Called with each range of words once it is sorted, while it is still in the cache. Does not
// throw.
template <class Word>
using Finish = void (*)(Word* words, std::int64_t n);

template <class Word>
void leave(Word* /*words*/, std::int64_t /*n*/) {}

template <class Word>
void sort_in_place(const SortContext& context, Word* words, std::int64_t n,
                   Finish<Word> finish = leave<Word>);

// Sorts source(0) to source(n - 1) into `words`.
template <class Word, class Source>
void sort_words(const SortContext& context, Source source, std::int64_t n, Word* words,
                Finish<Word> finish = leave<Word>) {
  if (n <= kOneLeaf) {
    for (std::int64_t i = 0; i < n; ++i) words[i] = source(i);
    return sort_in_place(context, words, n, finish);
  }
  std::vector<std::int64_t> starts;
  {
    const Buckets<Word, Source> buckets(context, source, n);
    starts = buckets.starts();
    std::vector<Word*> places;
    for (std::size_t k = 0; k + 1 < starts.size(); ++k) places.push_back(words + starts[k]);
    buckets.distribute(std::move(places));
  }
  const auto count = static_cast<std::int64_t>(starts.size()) - 1;
  std::int64_t largest = 0;
  for (std::int64_t k = 0; k < count; ++k) largest = std::max(largest, starts[k + 1] - starts[k]);
  std::vector<char> is_left(count);
  for_each_chunk(count, kTimePerWord * n / count,
                 leaf_workspace_bytes<Word>(std::min(largest, kLargestLeaf)), context.interrupter,
                 [&](std::int64_t k, void* workspace) {
                   Word* const bucket = words + starts[k];
                   const std::int64_t size = starts[k + 1] - starts[k];
                   if (!std::is_sorted(bucket, bucket + size)) {
                     is_left[k] = size > kLargestLeaf;
                     if (is_left[k]) return;
                     sort_leaf(bucket, size, workspace);
                   }
                   finish(bucket, size);
                 });
  for (std::int64_t k = 0; k < count; ++k) {
    if (is_left[k]) sort_in_place(context, words + starts[k], starts[k + 1] - starts[k], finish);
  }
}

template <class Word>
struct StoredWords {
  const Word* words;
  Word operator()(std::int64_t i) const { return words[i]; }
};

template <class Word>
void sort_in_place(const SortContext& context, Word* words, std::int64_t n, Finish<Word> finish) {
  if (n <= kOneLeaf) {
    const Temporary<char> workspace(context, leaf_workspace_bytes<Word>(n));
    sort_leaf(words, n, workspace.data());
    return finish(words, n);
  }
  const Temporary<Word> copy(context, n);
  copy_to_fresh_memory(copy.data(), words, n * sizeof(Word));
  sort_words(context, StoredWords<Word>{copy.data()}, n, words, finish);
}

// The words have put each -0 before each 0.
template <class T>
void restore_order_of_zeros(const T* values, std::int64_t n, T* sorted) {
  const auto [first, end] = std::equal_range(sorted, sorted + n, T{0});
  if (first == end || std::signbit(*first) == std::signbit(end[-1])) return;
  std::copy_if(values, values + n, first, [](T value) { return value == 0; });
}

// To find an order, a value's word is sorted with its offset in the low bits. A double leaves no
// bits for that, so its own low bits are dropped, and a second pass sorts them where the rest tie.
template <class T>
class OrderSorter {
 public:
  OrderSorter(const T* values, std::int64_t n) : values_(values), bits_(shift_to_fit(n - 1, 0)) {}

  std::uint64_t operator()(std::int64_t i) const { return (key(i) & ~mask()) | i; }

  // `words` are sorted.
  void finish(const SortContext& context, std::uint64_t* words, std::int64_t n,
              std::int32_t* offsets) const {
    // A chunk never splits a tie, so only its last tie can be longer than a chunk.
    constexpr std::int64_t kChunk = 16384;
    std::vector<std::uint64_t*> starts = {words};
    while (starts.back() != words + n) {
      std::uint64_t* const last = starts.back() + std::min(kChunk, words + n - starts.back()) - 1;
      starts.push_back(kIsCut ? std::upper_bound(last, words + n, *last | mask()) : last + 1);
    }
    const auto count = static_cast<std::int64_t>(starts.size()) - 1;
    std::vector<std::uint64_t*> left(count);
    const auto write_offsets = [&](const std::uint64_t* word, const std::uint64_t* end) {
      std::transform(word, end, offsets + (word - words),
                     [mask = mask()](std::uint64_t both) { return both & mask; });
    };
    const auto finish_chunk = [&](std::int64_t k, void* workspace) {
      if (kIsCut) left[k] = break_ties(starts[k], starts[k + 1], workspace);
      write_offsets(starts[k], starts[k + 1]);
    };
    const std::size_t bytes = leaf_workspace_bytes<std::uint64_t>(std::min(n, kLargestLeaf));
    for_each_chunk(count, Duration(kChunk), kIsCut ? bytes : 0, context.interrupter, finish_chunk);
    for (std::int64_t k = 0; k < count; ++k) {
      if (left[k] == nullptr) continue;
      sort_in_place(context, left[k], starts[k + 1] - left[k]);
      write_offsets(left[k], starts[k + 1]);
    }
  }

 private:
  static constexpr bool kIsCut = sizeof(T) == 8;

  std::uint64_t mask() const { return (std::uint64_t{1} << bits_) - 1; }

  // Adding 0 turns -0 into 0.
  std::uint64_t key(std::int64_t i) const {
    return static_cast<std::uint64_t>(word_of<T>(values_[i] + T{0})) << (kIsCut ? 0 : 32);
  }

  // Gives the start of a last tie that is too long for a leaf and still to be sorted, or null.
  std::uint64_t* break_ties(std::uint64_t* word, std::uint64_t* end, void* workspace) const {
    const std::uint64_t low = mask();
    const auto are_tied = [low](std::uint64_t a, std::uint64_t b) { return (a ^ b) <= low; };
    while ((word = std::adjacent_find(word, end, are_tied)) != end) {
      std::uint64_t* const first = word;
      for (const std::uint64_t tie = *first; word != end && are_tied(tie, *word); ++word) {
        const auto offset = static_cast<std::int64_t>(*word & low);
        *word = (key(offset) & low) << bits_ | offset;
      }
      if (std::is_sorted(first, word)) continue;
      if (word - first > kLargestLeaf) return first;
      sort_leaf(first, word - first, workspace);
    }
    return nullptr;
  }

  const T* values_;
  int bits_;  // Of an offset.
};

}  // namespace

template <class T>
void sort(const SortContext& context, const T* values, std::int64_t n, T* sorted) {
  using Word = WordOf<T>;
  if (std::is_sorted(values, values + n))
    return copy_to_fresh_memory(sorted, values, n * sizeof(T));
  // The words are sorted where their values will be.
  sort_words<Word>(context, WordsOfValues<T>{values}, n, reinterpret_cast<Word*>(sorted),
                   [](Word* words, std::int64_t size) {
#pragma GCC unroll 4
                     for (std::int64_t i = 0; i < size; ++i)
                       store_value(words[i], reinterpret_cast<T*>(words + i));
                   });
  if constexpr (!std::is_integral_v<T>) restore_order_of_zeros(values, n, sorted);
}

template <class T>
void order(const SortContext& context, const T* values, std::int64_t n, std::int32_t* offsets) {
  if (std::is_sorted(values, values + n)) return std::iota(offsets, offsets + n, 0);
  const Temporary<std::uint64_t> words(context, n);
  const OrderSorter<T> ordering(values, n);
  sort_words(context, ordering, n, words.data());
  ordering.finish(context, words.data(), n, offsets);
}

// Only the buckets that hold a rank are gathered and sorted.
template <class T>
void select(const SortContext& context, const T* values, std::int64_t n, const std::int64_t* ranks,
            std::int64_t count, T* chosen) {
  using Word = WordOf<T>;
  if (count == 0) return;
  if (n <= kOneLeaf / 4) {
    const Temporary<Word> words(context, n);
    sort_words(context, WordsOfValues<T>{values}, n, words.data());
    for (std::int64_t k = 0; k < count; ++k) store_value(words.data()[ranks[k]], chosen + k);
    return;
  }
  const Buckets<Word, WordsOfValues<T>> buckets(context, {values}, n);
  const std::vector<std::int64_t>& starts = buckets.starts();
  const auto bucket_of = [&](std::int64_t rank) {
    return std::upper_bound(starts.begin(), starts.end(), rank) - starts.begin() - 1;
  };
  std::vector<std::int64_t> sizes(starts.size() - 1);
  for (std::int64_t k = 0; k < count; ++k) {
    const auto bucket = bucket_of(ranks[k]);
    sizes[bucket] = starts[bucket + 1] - starts[bucket];
  }
  const std::int64_t total = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  const Temporary<Word> words(context, total);
  std::vector<Word*> places;
  Word* place = words.data();
  for (const std::int64_t size : sizes) {
    places.push_back(size != 0 ? place : nullptr);
    place += size;
  }
  buckets.distribute(places);
  if (!std::is_sorted(words.data(), place)) sort_in_place(context, words.data(), total);
  for (std::int64_t k = 0; k < count; ++k) {
    const auto bucket = bucket_of(ranks[k]);
    store_value(places[bucket][ranks[k] - starts[bucket]], chosen + k);
  }
}

#define GK_INSTANTIATE(T)                                                               \
  template void sort(const SortContext&, const T*, std::int64_t, T*);                   \
  template void order(const SortContext&, const T*, std::int64_t, std::int32_t*);       \
  template void select(const SortContext&, const T*, std::int64_t, const std::int64_t*, \
                       std::int64_t, T*);
GK_INSTANTIATE(std::int32_t)
GK_INSTANTIATE(float)
GK_INSTANTIATE(double)
#undef GK_INSTANTIATE

}  // namespace gk::cpu
