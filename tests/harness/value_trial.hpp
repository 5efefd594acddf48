// Seeded values for property tests, and what a sort makes of them.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <utility>
#include <vector>

#include "src/engine/engine_impl.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {

/// Values of any type and of awkward distributions, with or without rows, labels and a mask, and
/// with weights that NumPy would add up exactly. All
/// the arrays lie in one block of `bytes`.
class ValueTrial {
 public:
  explicit ValueTrial(std::uint64_t seed);

  [[nodiscard]] Options options(bool with_gpu, Memory memory = Memory::pageable);

  /// Of the values in `bytes`, or in a copy of it.
  [[nodiscard]] testing::AssertionResult quantiles_are_right(engine::EngineImpl& engine,
                                                             const Options& options,
                                                             const void* copy = nullptr);
  [[nodiscard]] testing::AssertionResult statistics_are_right(engine::EngineImpl& engine,
                                                              const Options& options,
                                                              const void* copy = nullptr) const;

  [[nodiscard]] testing::AssertionResult weighted_answers_are_right(engine::EngineImpl& engine,
                                                                    const Options& options,
                                                                    const void* copy = nullptr);

  /// Takes the values as labels.
  [[nodiscard]] testing::AssertionResult labels_are_right(engine::EngineImpl& engine,
                                                          const Options& options,
                                                          const void* copy = nullptr) const;

  Dice dice;
  std::vector<std::byte> bytes;

 private:
  [[nodiscard]] std::vector<std::uint64_t> draw_bits(std::size_t count);
  [[nodiscard]] GroupedValues input(const void* copy, bool has_weights = false) const;
  void store(std::size_t offset, std::uint64_t bits, SampleType type);

  Trial first_;
  SampleType type_;
  std::uint64_t rows_ = 1;
  std::uint64_t length_ = 1;
  std::uint64_t labels_ = 0;  // none if 0
  bool has_mask_ = false;
  bool rows_interleave_ = false;
  std::vector<std::vector<Number>> sorted_;  // each group's numbers
  std::vector<std::uint64_t> nans_;
  SampleType weight_type_ = SampleType::u8;
  std::vector<std::vector<std::pair<Number, double>>> weighted_;  // the same with their weights
  std::map<std::uint64_t, std::uint64_t> occurrences_;            // by the bits of unmasked values
};

}  // namespace cohist::test
