// How a Histogram lies in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cohist/histogram.hpp"

namespace cohist::core {

/// A row is underflow, the bins, overflow, NaN, and a slot that masked records go to during a fill.
inline constexpr std::size_t slots_beside_bins = 4;

/// Row follows row. With real weights, all rows follow once more, for the squares.
struct Slots {
  explicit Slots(const Histogram& histogram)
      : data(histogram.slots_.get()),
        weights(histogram.layout_.weights),
        rows(histogram.rows_),
        row_slots(histogram.row_bins_ + slots_beside_bins),
        are_zero(histogram.most_samples_ == 0) {}

  /// For counts that stay on the GPU: see `are_on_device`.
  Slots(void* device_memory, const Layout& layout);

  /// For changing the slots at will. `are_zero` tells whether they were all zero until now.
  [[nodiscard]] static Slots for_writing(Histogram& histogram) {
    const Slots slots(histogram);
    histogram.most_samples_ = ~std::uint64_t{0};
    return slots;
  }

  /// The same, for a fill that adds at most so many samples. Throws Overflow if counts would then
  /// add up to 2^64 or more.
  [[nodiscard]] static Slots for_adding(Histogram& histogram, std::uint64_t samples);

  /// Overwrites all slots. Throws InvalidArgument unless there is a word for each.
  static void assign(Histogram& histogram, std::span<const std::uint64_t> words);

  [[nodiscard]] std::size_t count() const { return rows * row_slots; }
  [[nodiscard]] std::size_t words() const { return count() * (has_squares ? 2 : 1); }

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(data), words()};
  }

  [[nodiscard]] SampleType integer_type() const {
    return weights == Weights::signed_integers ? SampleType::i64 : SampleType::u64;
  }

  void* data;
  Weights weights;
  std::size_t rows;
  std::size_t row_slots;
  bool are_zero;
  bool has_squares = weights == Weights::reals;

  /// Then `data` is in device memory, and has only the bins of each row, which are overwritten.
  bool are_on_device = false;
};

/// Throws the Overflow that goes with integer sums of this kind.
[[noreturn]] void refuse_overflow(Weights weights);

}  // namespace cohist::core
