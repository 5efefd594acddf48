// Seeded inputs for property tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "cohist/cohist.hpp"

namespace cohist::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::uint64_t below(std::uint64_t limit) { return bits() % limit; }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

/// An axis, and samples that include values on and next to each of its edges.
struct Trial {
  explicit Trial(std::uint64_t seed);

  /// The samples, in `bytes` or in a copy of it.
  [[nodiscard]] Samples samples(const void* copy = nullptr) const;

  /// Any options that go together. Only with a GPU does it get a share.
  [[nodiscard]] Options options(bool with_gpu, Memory memory = Memory::pageable);

  Dice dice;
  SampleType type;
  std::endian byte_order;
  std::size_t offset;  ///< of the first sample in `bytes`, which ends with the last
  Axis axis;
  std::vector<std::byte> bytes;
};

/// Whether the workers read each sample once, or in an output partition once for each side.
[[nodiscard]] inline bool read_all(const Report& report, const Options& options,
                                   std::uint64_t count) {
  const std::uint64_t cpu = report.samples(Processor::cpu);
  const std::uint64_t gpu = report.samples(Processor::gpu);
  return cpu + gpu == count ||
         (options.partition == Partition::output && cpu == count && gpu == count);
}

/// COHIST_TRIALS, which can shorten a slow run or lengthen a search, or else `usual`.
[[nodiscard]] std::uint64_t trial_count(std::uint64_t usual);

[[nodiscard]] std::vector<std::uint8_t> random_bytes(std::size_t count);

}  // namespace cohist::test
