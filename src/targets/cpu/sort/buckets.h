// Cuts many unsigned words into buckets of about equal size, each of which is below the next.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "targets/cpu/runtime/chunks.h"
#include "targets/cpu/sort/leaf.h"
#include "targets/cpu/sort/sort.h"

namespace gk::cpu {

// Maps a word to its bucket through a sample's distribution function, taken to be linear within
// each of many equal cells. Doubles crowd into a few of their exponents, so their leading bits
// alone would make a poor digit.
template <class Word>
class Classifier {
 public:
  template <class Source>
  Classifier(const Source& source, std::int64_t n, int buckets) : buckets_(buckets) {
    constexpr int kSamplesPerBucket = 8;
    std::vector<Word> sample(std::max(1024, kSamplesPerBucket * buckets));
    // Scattered places, which no period in the data lines up with.
    std::uint64_t state = n;
    for (Word& word : sample) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      word = source(static_cast<std::int64_t>(static_cast<double>(state >> 12) * 0x1p-52 * n));
    }
    const auto [least, most] = std::minmax_element(sample.begin(), sample.end());
    least_ = *least;
    span_ = *most - *least;
    shift_ = shift_to_fit(span_, kCellBits + kFractionBits);
    // A narrow span is stretched over the cells.
    stretch_ = kCellBits + kFractionBits - shift_to_fit(span_ >> shift_, 0);

    for (const Word word : sample) ++below_[(position(word - least_) >> kFractionBits) + 1];
    const std::uint64_t scale =
        ((static_cast<std::uint64_t>(buckets - 2 * kEdge) << (kFractionBits + 16)) - 1) /
        sample.size();
    std::uint64_t count = 0;
    for (std::uint32_t& cell : below_) {
      count += cell;
      cell = (count * scale >> 16) + (kEdge << kFractionBits);
    }
  }

  int operator()(Word word) const {
    const Word offset = word - least_;
    if (__builtin_expect(offset == 0 || offset >= span_, 0)) {
      if (word <= least_) return word == least_;
      return buckets_ - 1 - (offset == span_);
    }
    const std::uint64_t at = position(offset);
    const std::uint32_t* cell = &below_[at >> kFractionBits];
    const std::uint64_t within = (cell[1] - cell[0]) * (at & ((1 << kFractionBits) - 1));
    return static_cast<int>((cell[0] + (within >> kFractionBits)) >> kFractionBits);
  }

 private:
  static constexpr int kCellBits = 12;
  static constexpr int kFractionBits = 16;
  // At each end, one bucket for the sample's extreme and one for what lies beyond it. So the words
  // are always cut, unless they are all the same, and a very common one is soon on its own.
  static constexpr int kEdge = 2;

  std::uint64_t position(Word offset) const {
    return static_cast<std::uint64_t>(offset >> shift_) << stretch_;
  }

  int buckets_;
  int shift_ = 0;
  int stretch_ = 0;
  Word least_ = 0;
  Word span_ = 0;
  // The bucket, with a fraction, at which each cell begins.
  std::array<std::uint32_t, (1 << kCellBits) + 1> below_{};
};

// The words are source(0) to source(n - 1).
template <class Word, class Source>
class Buckets {
 public:
  Buckets(const SortContext& context, Source source, std::int64_t n)
      : context_(context),
        source_(source),
        n_(n),
        count_(static_cast<int>(std::clamp<std::int64_t>(n / 1024, 32, kMostBuckets))),
        strip_(std::max<std::int64_t>(8 * 1024, n / kMostStrips + 1)),
        strips_((n - 1) / strip_ + 1),
        memory_(context.allocate(strips_ * count_ * sizeof *sizes_ + n * sizeof *labels_)),
        sizes_(reinterpret_cast<std::uint32_t*>(memory_->address())),
        labels_(reinterpret_cast<std::uint16_t*>(sizes_ + strips_ * count_)),
        starts_(count_ + 1) {
    const Classifier<Word> classify(source, n, count_);
    for_each_strip([&](std::int64_t strip, std::int64_t begin, std::int64_t end) {
      const Source word_at = source_;
      std::uint16_t* const labels = labels_;
      std::array<std::uint32_t, kMostBuckets> sizes;
      std::fill_n(sizes.begin(), count_, 0);
#pragma GCC unroll 2
      for (std::int64_t i = begin; i < end; ++i) ++sizes[labels[i] = classify(word_at(i))];
      std::copy_n(sizes.begin(), count_, sizes_ + strip * count_);
    });
    for (std::int64_t strip = 0; strip < strips_; ++strip) {
      for (int bucket = 0; bucket < count_; ++bucket)
        starts_[bucket + 1] += sizes_[strip * count_ + bucket];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // Where each bucket begins among the sorted words, and then n.
  const std::vector<std::int64_t>& starts() const { return starts_; }

  // Writes the words of each bucket, in their order, from `places[bucket]` on, unless that is null.
  void distribute(std::vector<Word*> places) const {
    places.resize(strips_ * count_);
    for (std::size_t k = count_; k < places.size(); ++k) {
      Word* const before = places[k - count_];
      places[k] = before != nullptr ? before + sizes_[k - count_] : nullptr;
    }
    for_each_strip([&](std::int64_t strip, std::int64_t begin, std::int64_t end) {
      const Source word_at = source_;
      const std::uint16_t* const labels = labels_;
      std::array<Word*, kMostBuckets> next;
      std::copy_n(&places[strip * count_], count_, next.begin());
#pragma GCC unroll 4
      for (std::int64_t i = begin; i < end; ++i) {
        Word*& place = next[labels[i]];
        if (place == nullptr) continue;
        // The processor's own prefetcher cannot follow this many streams.
        __builtin_prefetch(place + kCacheLine / sizeof(Word), 1);
        *place++ = word_at(i);
      }
    });
  }

 private:
  static constexpr int kMostBuckets = 2048;
  static constexpr int kMostStrips = 128;

  template <class Work>
  void for_each_strip(const Work& work) const {
    for_each_chunk(strips_, Duration(strip_), 0, context_.interrupter,
                   [&](std::int64_t strip, void* /*workspace*/) {
                     work(strip, strip * strip_, std::min(n_, (strip + 1) * strip_));
                   });
  }

  const SortContext& context_;
  const Source source_;
  const std::int64_t n_;
  const int count_;
  const std::int64_t strip_;  // The words that a thread takes at a time.
  const std::int64_t strips_;
  const runtime::Pool::Lease memory_;
  std::uint32_t* const sizes_;   // Of each bucket's share of each strip.
  std::uint16_t* const labels_;  // Each word's bucket.
  std::vector<std::int64_t> starts_;
};

}  // namespace gk::cpu
