#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cohist/histogram.hpp"
#include "cohist/report.hpp"
#include "src/report/measures.hpp"
#include "src/uhi/uhi.hpp"

namespace cohist::report {

/// A chart draws more channels than this as their sum.
inline constexpr std::size_t most_panels = 8;

/// What people see of a key. An empty one needs a word, and blanks at its ends need quotes.
[[nodiscard]] std::string title_of_key(const std::string& key);

struct Channel {
  std::string name;  ///< empty if the data has only one
  Histogram histogram;
  std::uint64_t ignored = 0;
};

/// What is drawn, saved and merged: a histogram of one row for each channel, all of one layout.
/// An overlay, which is only drawn, may have several layouts of one axis.
struct Result {
  std::vector<Channel> channels;
  std::vector<std::string> labels{"value"};  ///< one for each axis
  bool integers = false;  ///< every sample in a bin is an integer within its edges

  /// Set if the channels are the rows of a batch, and named by their indices.
  std::vector<std::uint64_t> batch{};

  /// For each of the chart's panels, if the samples themselves gave them.
  std::vector<std::optional<Measures>> measures{};

  uhi::Notes notes{};  ///< of a file that was read, for the names that only other programs use

  [[nodiscard]] const Layout& layout() const { return channels.front().histogram.layout(); }
  [[nodiscard]] const Axis& axis() const { return layout().axes.front(); }

  /// Of the channels as an array: no dimension for a single one.
  [[nodiscard]] std::vector<std::uint64_t> channel_shape() const;
  [[nodiscard]] std::vector<std::uint64_t> bin_shape() const;

  [[nodiscard]] bool has_one_layout() const;

  /// What `measures` can be without the samples.
  [[nodiscard]] std::vector<std::optional<Measures>> measures_from_bins() const;

  /// Of all channels.
  [[nodiscard]] Channel total() const;

  /// With that total in their place.
  [[nodiscard]] Result summed() const;

  [[nodiscard]] bool has_groups() const { return !notes.key_columns.empty(); }

  /// Whether each channel is printed under its name.
  [[nodiscard]] bool lists_channels() const { return channels.size() > 1 || has_groups(); }

  /// The name that people see.
  [[nodiscard]] std::string title_of(const Channel& channel) const {
    return has_groups() ? title_of_key(channel.name) : channel.name;
  }

  /// Gives both the groups that either has, in order, if the channels of both are groups.
  void match_groups(Result& other);

  /// Throws an Error that names the difference, if the two cannot be added.
  Result& operator+=(const Result& other);
};

/// Its cells, between commas if they are several.
[[nodiscard]] std::string name_of_group(const std::vector<std::string>& key);

/// That a run counted, with weights or without.
[[nodiscard]] std::uint64_t samples_in(const Result& result, const Report& run);

/// How a result is drawn.
struct View {
  bool log_y = false;  ///< in a heat map, of the colours
  bool cumulative = false;
  std::string title{};
};

}  // namespace cohist::report
