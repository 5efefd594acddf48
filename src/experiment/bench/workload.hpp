#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cohist/axis.hpp"
#include "src/experiment/generator.hpp"
#include "src/experiment/reference.hpp"

namespace cohist::experiment::bench {

struct Case {
  std::string name;
  SampleType type;
  Axis axis;
};

[[nodiscard]] std::vector<Case> all_cases();

/// A case's data: one generated tile, repeated to any size, so that a serial count of the tile
/// checks gigabytes.
class Workload {
 public:
  Workload(Case which, Distribution distribution);

  [[nodiscard]] const Case& which() const { return case_; }
  [[nodiscard]] Distribution distribution() const { return distribution_; }
  [[nodiscard]] std::span<const std::byte> tile() const { return tile_; }

  [[nodiscard]] Samples samples(const void* data, std::uint64_t bytes) const {
    return {data, bytes / size_of(case_.type), case_.type};
  }

  /// Fills host memory.
  void write(std::byte* data, std::uint64_t bytes) const;

  /// The right counts for the first `bytes`.
  [[nodiscard]] const Reference& reference(std::uint64_t bytes) const;

 private:
  Case case_;
  Distribution distribution_;
  std::vector<std::byte> tile_;
  mutable std::uint64_t reference_bytes_ = 0;
  mutable Reference reference_;
};

}  // namespace cohist::experiment::bench
