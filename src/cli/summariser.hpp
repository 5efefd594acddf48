#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/cli/count_input.hpp"
#include "src/query/selection.hpp"
#include "src/report/summaries.hpp"

namespace cohist::cli {

/// Finds the statistics and percentiles of each channel, or of all together, in a few passes.
class Summariser {
 public:
  enum class Of : std::uint8_t { channels, all, both };

  Summariser(const io::Contents& contents, std::span<const double> percents, Of wanted,
             Engine& engine, const Options& options);

  /// The summaries of the channels come first. Of a pipe that is too long to keep, the percentiles
  /// may be only bounds.
  [[nodiscard]] std::vector<report::Summary> summarise(CountInput& input);

 private:
  struct Group {
    report::Summary summary;
    engine::Selection selection;
    std::vector<std::uint64_t> buckets{};
    std::optional<Histogram> outline{};  // on a floating axis, once a pipe has outgrown the buffer
  };

  template <class Visit>
  void for_each_group(const io::Block& block, const Visit& visit);
  void take_first(const io::Block& block);
  void sift(const io::Block& block);
  void outline(const io::Block& block);
  [[nodiscard]] std::vector<report::Interval> percentiles_of(const Group& group) const;

  std::vector<double> percents_;
  std::size_t channels_;  // that have groups of their own
  Engine& engine_;
  engine::Passes passes_;
  std::vector<Group> groups_;
};

}  // namespace cohist::cli
