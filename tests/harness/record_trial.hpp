// Seeded records for property tests, and what the counting rule makes of them.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <span>
#include <vector>

#include "tests/harness/trial.hpp"

namespace cohist::test {

/// Any axes, weights, masks and batch, in arrays of any strides that lie in one block of `bytes`.
class RecordTrial {
 public:
  explicit RecordTrial(std::uint64_t seed);

  /// In `bytes`, or in a copy of it.
  [[nodiscard]] Records records(const void* copy = nullptr) const;
  [[nodiscard]] Options options(bool with_gpu, Memory memory = Memory::pageable);

  /// Whether the histogram holds the records once or twice.
  [[nodiscard]] testing::AssertionResult is_in(const Histogram& histogram, int times = 1) const;
  [[nodiscard]] testing::AssertionResult has(std::span<const Extent> extents) const;

  Dice dice;
  Layout layout;
  std::vector<std::byte> bytes;

 private:
  struct Stored {
    Array array;
    std::size_t offset;          // of the first element in `bytes`
    std::vector<Number> values;  // in C order
  };

  void choose_shape();
  void add_column(std::uint64_t seed);
  void add_weights();
  Stored store(SampleType type, const std::function<std::uint64_t()>& next_bits);
  [[nodiscard]] bool is_counted(std::size_t record) const;
  [[nodiscard]] std::size_t slot_of(std::size_t record) const;

  Trial first_;
  std::vector<std::uint64_t> shape_;
  std::size_t count_ = 1;
  std::size_t rows_ = 1;
  std::size_t row_bins_ = 1;
  bool plain_strides_ = false;
  std::vector<Stored> columns_;
  std::vector<Stored> weights_;
  std::vector<Stored> keep_;
  std::vector<Stored> skip_;
};

}  // namespace cohist::test
