// Reduces a sweep's runs to medians, and compares each point with its rivals.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/experiment/sweep/runs_file.hpp"

namespace cohist::experiment::sweep {

/// A median, between two of the values themselves, so that no distribution is assumed.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;
  double confidence = 0;  ///< 0.95 or more, unless there are under six values
};

[[nodiscard]] Estimate estimate_median(std::vector<double> values);

/// All repetitions of one point. Rates are in GB/s.
struct Outcome {
  Point point;
  std::size_t runs = 0;
  Estimate seconds{};
  double cpu_share = 0;  ///< the median
  std::string sides{};
  std::string worklist_used{};

  /// Medians of the runs that have them.
  std::optional<double> imbalance{};
  std::optional<double> gpu_joules{};
  std::optional<double> cpu_joules{};

  /// The best comparable outcomes. Zero if there is none.
  double cpu_only = 0;
  double gpu_only = 0;
  double best_static = 0;
  std::string best_static_alpha{};

  [[nodiscard]] double rate_at(double time) const {
    return std::stod(point[Setting::size]) / time / 1e9;
  }
  [[nodiscard]] double rate() const { return rate_at(seconds.median); }
  [[nodiscard]] double low_rate() const { return rate_at(seconds.high); }
  [[nodiscard]] double high_rate() const { return rate_at(seconds.low); }

  [[nodiscard]] bool overlaps(const Outcome& other) const {
    return low_rate() <= other.high_rate() && other.low_rate() <= high_rate();
  }

  /// Over the sum of the two sides alone.
  [[nodiscard]] std::optional<double> efficiency() const;

  /// The part of the best static alpha's rate that this lacks. Negative if this is faster.
  [[nodiscard]] std::optional<double> gap_to_best_static() const;
};

/// For those of the points that have runs, in their order.
[[nodiscard]] std::vector<Outcome> summarise(std::span<const Point> points,
                                             std::span<const Run> runs);

/// The fastest ways to count one workload.
struct Verdict {
  const Outcome* fastest = nullptr;
  const Outcome* best_together = nullptr;  ///< these two may be null, and are never automatic
  const Outcome* best_alone = nullptr;
  std::vector<const Outcome*>
      tied;  ///< the others whose intervals overlap the fastest's, fastest first
};

[[nodiscard]] std::vector<Verdict> verdicts_of(std::span<const Outcome> outcomes);

}  // namespace cohist::experiment::sweep
