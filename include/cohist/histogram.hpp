#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist {

/// The samples that are in no bin.
struct Tallies {
  std::uint64_t underflow = 0;
  std::uint64_t overflow = 0;
  std::uint64_t nan = 0;
};

/// 64-bit counts on an axis. Every sample read is in one bin or one tally.
class Histogram {
 public:
  explicit Histogram(Axis axis);

  /// From counts that were kept. Throws InvalidArgument unless there is one for each bin, and all
  /// add up to less than 2^64.
  Histogram(Axis axis, std::span<const std::uint64_t> counts, const Tallies& tallies = {});

  [[nodiscard]] const Axis& axis() const noexcept { return axis_; }
  [[nodiscard]] std::span<const std::uint64_t> counts() const noexcept;
  [[nodiscard]] std::uint64_t underflow() const noexcept;
  [[nodiscard]] std::uint64_t overflow() const noexcept;
  [[nodiscard]] std::uint64_t nan() const noexcept;

  /// The sum of the counts and the three tallies.
  [[nodiscard]] std::uint64_t samples() const noexcept;

  /// Moves underflow into the first bin and overflow into the last.
  void clamp() noexcept;

  /// Throws InvalidArgument if the axes differ, or the samples would reach 2^64.
  Histogram& operator+=(const Histogram& other);

  [[nodiscard]] bool operator==(const Histogram& other) const = default;

 private:
  friend class Engine;

  Axis axis_;
  std::vector<std::uint64_t> slots_;  // underflow, the bins, overflow, NaN
};

}  // namespace cohist
